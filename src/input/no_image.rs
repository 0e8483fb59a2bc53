//! What stands in for `image.rs` without the feature `images`.

use super::raw::Content;
use crate::builtin::{AnyMeasure, Object};
use crate::error::Failure;

pub fn measure_for(_: &Content) -> Option<&'static str> {
    None
}

pub fn describe(_: &Content, _: &AnyMeasure, _: bool) -> Result<(Object, Option<Vec<u8>>), Failure> {
    Err("this vindex was built without its `images` feature".into())
}
