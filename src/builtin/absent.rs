//! What stands in where there is nothing to measure with.

use super::kind::{Kind, Mismatch, Reading};
use super::object::Object;
use crate::error::{Error, Failure};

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

    fn reading(&self) -> Reading {
        Reading::Distances
    }
}

/// The function of this name in a Rust or Python program, whose stored bytes are passed through.
pub struct Function(pub String);

impl Function {
    fn absence(&self) -> Error {
        Error::invalid(format!("this index measures with the function `{}`", self.0))
            .remedied("open it from the Rust or Python program that has it")
    }
}

impl Kind for Function {
    fn check(&self, object: &Object) -> Result<(), Failure> {
        if let Object::Opaque(_) = object { Ok(()) } else { Err(Mismatch.into()) }
    }

    fn distance(&self, _: &Object, _: &Object) -> Result<f64, Failure> {
        Err(self.absence().into())
    }

    fn decode(&self, bytes: &[u8]) -> Option<Object> {
        Some(Object::Opaque(bytes.to_vec()))
    }

    fn why_absent(&self) -> Option<Error> {
        Some(self.absence())
    }
}
