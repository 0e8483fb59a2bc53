//! Objects from tables. What a table shows by itself is told in `crate::table`; here the options and
//! the index's memory have their say.

mod columns;
mod down;
mod recall;
mod rows;
mod series;
mod start;

pub use columns::{Columns, column_named, spelled_plainly};
pub use recall::by_name;
pub use rows::read_array;
pub use series::{series, unpadded};
pub use start::{Start, open};

use super::options::SeriesIn;
use super::raw::{Raws, Source};
use super::rules::Rules;
use crate::builtin::Reading;
use crate::error::{Error, Result};
use crate::table::Table;

/// `has_header` is `None` where the content has to tell.
pub fn read(source: Source, mut table: Table, has_header: Option<bool>, rules: &mut Rules) -> Result<Raws> {
    if table.preview().is_empty() {
        return Ok(Box::new(std::iter::empty()));
    }
    let start = Start::take(&mut table, has_header, rules.known.table.as_ref(), rules.is(Reading::Series));
    let start = start.map_err(|cause| Error::placed(&source.id, cause))?;
    // A single row of numbers is plainly one series, however the index's were laid out.
    let is_one_row = start.header.is_none() && start.rows.len() == 1 && rules.options.series_in.is_none();
    match rules.choices.series_in {
        Some(SeriesIn::Columns | SeriesIn::Files) if !is_one_row => down::read(source, table, start, rules),
        _ => rows::read(source, table, start, rules),
    }
}
