//! What stands in for the measure of an index of a matrix. Its objects have no content, and bring their distances.

use super::kind::{Kind, Name, Parsed, Reading, found};
use super::object::Object;
use crate::error::Failure;
use crate::measure::{Cost, Spec};

pub(crate) const MATRIX: &str = "matrix";

pub(crate) fn is_matrix(spec: &Spec) -> bool {
    spec.built_in && spec.name == MATRIX
}

/// Only an index or its objects can name it, and no user.
pub fn parse(name: &Name<'_>) -> Parsed {
    match name.recorded {
        Some(recorded) if name.is(MATRIX, "") => {
            found(Spec::built_in(MATRIX).similarity(recorded.similarity), NoMeasure)
        }
        _ => Ok(None),
    }
}

struct NoMeasure;

impl Kind for NoMeasure {
    fn check(&self, object: &Object) -> Result<(), Failure> {
        match object {
            Object::Nothing => Ok(()),
            _ => Err("an index built from a matrix has no measure; give the object's \"distances\"".into()),
        }
    }

    fn distance(&self, _: &Object, _: &Object) -> Result<f64, Failure> {
        Err("an index built from a matrix has no measure".into())
    }

    /// What is stored is the object's row of the matrix.
    fn decode(&self, _: &[u8]) -> Option<Object> {
        Some(Object::Nothing)
    }

    fn cost(&self, _: &Object) -> Cost {
        Cost::nanoseconds(0.0)
    }

    fn can_be_called(&self) -> bool {
        false
    }

    fn reading(&self) -> Reading {
        Reading::Distances
    }
}
