//! What stands in for this module without the feature `images`.

use super::memo::Described;
use super::raw::Content;
use crate::builtin::{Kind, Viewing};
use crate::error::Failure;

pub fn measure_for(_: &Content) -> Option<&'static str> {
    None
}

pub fn describe(_: &Content, _: &dyn Kind, _: Viewing, _: &mut Vec<String>) -> Result<Described, Failure> {
    Err("this vindex was built without its `images` feature".into())
}
