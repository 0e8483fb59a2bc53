//! Labels as the Python half hands them over. The library reads them as it does a file of labels.

use std::path::PathBuf;

use serde::Deserialize;
use vindex::input::Labels;
use vindex::{Matrix, Result};

use crate::watch::Watch;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GivenLabels {
    InOrder(Vec<Option<String>>),
    ById(Vec<(String, Option<String>)>),
    /// With the column of the labels.
    File(PathBuf, Option<String>),
}

impl GivenLabels {
    pub fn read(self) -> Result<Labels> {
        match self {
            Self::InOrder(labels) => Ok(Labels::in_order(labels)),
            Self::ById(labels) => Labels::by_id(labels),
            Self::File(path, column) => Labels::read(&path, column.as_deref()),
        }
    }
}

/// A label or none for each of a matrix's rows, or nothing at all if none are `given`.
pub fn of_rows(given: Option<GivenLabels>, matrix: &Matrix, watch: &Watch) -> Result<Vec<Option<String>>> {
    let Some(given) = given else { return Ok(vec![]) };
    given.read()?.assign((0..matrix.len()).map(|row| matrix.name(row)), watch)
}
