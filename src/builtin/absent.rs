//! What stands in where there is no measure at all.

use super::kind::{Kind, Reading};
use super::object::Object;
use crate::error::Failure;
use crate::measure::Cost;

/// An index of a matrix: objects have no content, and bring their distances.
pub struct NoMeasure;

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

    fn reading(&self) -> Reading {
        Reading::Distances
    }
}
