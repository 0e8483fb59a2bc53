//! `l2`, `l1` and `cosine`, between vectors.

mod sums;

use super::kind::{Kind, Mismatch, Name, Parsed, Picture, found};
use super::numbers::check_numbers;
use super::object::Object;
use crate::error::Failure;
use crate::measure::{Cost, Spec};

pub fn parse(name: &Name<'_>) -> Parsed {
    let kind = match (name.family.as_str(), name.key.as_str()) {
        ("l2", "") => Vectors::L2,
        ("l1", "") => Vectors::L1,
        ("cosine", "") => Vectors::Cosine,
        _ => return Ok(None),
    };
    found(Spec::built_in(&name.family).metric(kind != Vectors::Cosine), kind)
}

#[derive(PartialEq)]
pub enum Vectors {
    L2,
    L1,
    Cosine,
}

impl Kind for Vectors {
    fn convert(&self, object: &Object) -> Result<Option<Object>, Failure> {
        Ok(match object {
            Object::Series(series) if series.channels == 1 => Some(Object::Vector(series.values.clone())),
            _ => None,
        })
    }

    fn check(&self, object: &Object) -> Result<(), Failure> {
        let Object::Vector(values) = object else { return Err(Mismatch.into()) };
        if *self == Self::Cosine && values.iter().all(|&value| value == 0.0) {
            return Err("a vector of zeros has no direction for `cosine` to compare".into());
        }
        check_numbers(values)
    }

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        let (Object::Vector(a), Object::Vector(b)) = (a, b) else { return Err(Mismatch.into()) };
        match self {
            Self::L2 => sums::l2(a, b),
            Self::L1 => sums::l1(a, b),
            Self::Cosine => sums::cosine(a, b),
        }
    }

    fn cost(&self, object: &Object) -> Cost {
        let Object::Vector(values) = object else { return Cost::UNKNOWN };
        Cost::nanoseconds(values.len() as f32 * if *self == Self::Cosine { 0.7 } else { 0.35 })
    }

    fn pairs_per_task(&self) -> usize {
        32
    }

    fn picture<'a>(&self, object: &'a Object) -> Option<Picture<'a>> {
        let Object::Vector(values) = object else { return None };
        Some(Picture::Values(values))
    }
}
