//! Objects from tables. What a table shows by itself is told in `crate::table`; here the options and
//! the index's memory have their say.

mod columns;
mod down;
mod recall;
mod rows;
mod series;
mod start;

pub use columns::{Columns, column_named, spelled_plainly};
pub use recall::{by_name, named_vector};
pub use rows::read_array;
pub use series::{series, unpadded};
pub use start::{Start, open};

use super::options::SeriesIn;
use super::raw::{Raws, Source};
use super::rules::Rules;
use crate::builtin::Reading;
use crate::error::{Error, Result};
use crate::files::Lines;

pub fn read(source: Source, lines: Lines, rules: &mut Rules) -> Result<Raws> {
    let mut table = open(lines)?;
    if table.preview().is_empty() {
        return Ok(Box::new(std::iter::empty()));
    }
    let (stated, is_series) = (rules.options.header, rules.is(Reading::Series));
    let start = Start::take(&mut table, stated, rules.known.table.as_ref(), is_series);
    let start = start.map_err(|cause| Error::placed(&source.id, cause))?;
    // A single row of numbers is plainly one series, however the index's were laid out.
    let is_one_row = start.header.is_none() && start.rows.len() == 1 && rules.options.series_in.is_none();
    match rules.choices.series_in {
        Some(SeriesIn::Columns | SeriesIn::Files) if !is_one_row => down::read(source, table, start, rules),
        _ => rows::read(source, table, start, rules),
    }
}
