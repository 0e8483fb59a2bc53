//! What the user says of a matrix's file, and how one of its cells is read.

use std::path::Path;

use crate::error::{Error, Result};
use crate::measure::{Value, ValueKind};
use crate::table::{Row, is_missing};

pub(super) const HOLES_REMEDY: &str = "if such pairs do not match at all, use [--missing=] no-match";
/// Tools for genomes give no identity below about 70%.
const PERCENT_IDENTITIES: std::ops::RangeInclusive<f32> = 60.0..=100.0;

#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub values: ValueKind,
    /// Whether holes, and pairs that a list leaves out, are no match. Otherwise they are faults.
    pub takes_holes: bool,
    /// The column of a list's values, by name or by number from 1.
    pub value_column: Option<&'a str>,
}

impl Reading<'_> {
    pub const DISTANCES: Self = Self { values: ValueKind::Distances, takes_holes: false, value_column: None };

    /// The value of a cell, or NaN for a hole that is allowed. `parsed` is what its text gives as a number.
    pub(super) fn cell(self, text: &str, parsed: Result<f64, String>, fault: impl Fn(String) -> Error) -> Result<f32> {
        match parsed.and_then(|number| narrowed(self.values, number)) {
            Ok(value) => Ok(value),
            Err(_) if self.takes_holes && is_missing(text) => Ok(f32::NAN),
            Err(cause) if is_missing(text) => Err(fault(cause).remedied(HOLES_REMEDY)),
            Err(cause) => Err(fault(cause)),
        }
    }

    /// What a cell holds for no match.
    pub(super) fn no_match(self) -> f32 {
        self.values.shown(Value::NO_MATCH)
    }

    /// For a file with no diagonal, which would show that its values are scores.
    pub(super) fn refuse_identities(self, path: &Path, values: impl Iterator<Item = f32>) -> Result<()> {
        let mut count = 0;
        // skani writes 0 for genomes that are unrelated.
        let mut others = values.filter(|&value| value.is_finite() && value != 0.0).inspect(|_| count += 1);
        if self.values == ValueKind::Scores || !others.all(|value| PERCENT_IDENTITIES.contains(&value)) || count < 3 {
            return Ok(());
        }
        let fault = Error::input(path.display(), "all its values lie between 60 and 100, as percent identities do");
        Err(fault
            .remedied("if more is nearer, use [--similarity]; if they are distances, give each object a 0 with itself"))
    }
}

/// A value from a file in single precision. What is no distance passes, for `checked` to name.
pub(super) fn narrowed(values: ValueKind, value: f64) -> Result<f32, String> {
    let is_in_question = value.is_finite() && (value > 0.0 || values == ValueKind::Scores);
    if is_in_question {
        Ok(values.shown(values.checked(value).map_err(|error| error.facts())?))
    } else {
        Ok(value as f32)
    }
}

/// Whether a cell holds a number or an infinity.
pub(super) fn has_value(row: &Row, column: usize) -> bool {
    row.has_number(column) || row.cell(column).parse().is_ok_and(f64::is_infinite)
}

/// Whether a cell holds a value, or a word for a missing one. Such a cell is no name.
pub(super) fn has_value_or_hole(row: &Row, column: usize) -> bool {
    has_value(row, column) || !row.cell(column).is_empty() && is_missing(row.cell(column))
}
