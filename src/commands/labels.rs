//! Labels that are given beside the objects.

use std::path::PathBuf;

use serde::Deserialize;

use crate::error::Result;
use crate::input::Labels;
use crate::monitor::Monitor;

/// Labels for a command's objects. Labels in memory are read as a column of a file would be.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GivenLabels {
    /// One for each object, in the order of input.
    InOrder(Vec<Option<String>>),
    /// By id, or by unique file name.
    ById(Vec<(String, Option<String>)>),
    /// A table or an array, with the column that holds the labels if it has several.
    File(PathBuf, Option<String>),
}

impl GivenLabels {
    pub(super) fn read(&self) -> Result<Labels> {
        match self {
            Self::InOrder(labels) => Ok(Labels::in_order(labels)),
            Self::ById(labels) => Labels::by_id(labels),
            Self::File(path, column) => Labels::read(path, column.as_deref()),
        }
    }
}

/// A label or none for each of a matrix's rows, or nothing at all if none are `given`.
pub(super) fn of_rows(
    given: Option<GivenLabels>,
    names: impl Iterator<Item = String>,
    monitor: &dyn Monitor,
) -> Result<Vec<Option<String>>> {
    let Some(given) = given else { return Ok(vec![]) };
    given.read()?.assign(names, monitor)
}
