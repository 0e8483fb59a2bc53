//! A table in memory, such as a data frame. It is written as CSV and read back, so that it means what its file would.

use std::borrow::Cow;

use super::raw::{Raw, Raws, Source};
use super::rules::Rules;
use super::table;
use crate::error::{Error, Failure, Result};
use crate::files::{Lines, Stream};
use crate::store::Naming;
use crate::table::Table;

/// What messages call a frame of many objects.
pub(super) const FRAME: &str = "the frame";

/// The cells of one column. NaN and the empty text stand for a missing value.
#[derive(Clone, Debug)]
#[expect(missing_docs)]
pub enum Cells {
    Numbers(Vec<f64>),
    Texts(Vec<String>),
}

/// Named columns of equal length. A first column with an empty name holds the names of the rows.
///
/// ```
/// use vindex::input::{Cells, Entries, Frame, Options};
/// let frame = Frame(vec![("x".into(), Cells::Numbers(vec![0.5, 2.0])), ("id".into(), Cells::Numbers(vec![7.0, 9.0]))]);
/// let entry = Entries::of_frame(frame, None, &Options::default(), &())?.next().unwrap()?;
/// assert_eq!((entry.id.as_str(), entry.object), ("7", vec![0.5].into()));
/// # Ok::<(), vindex::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Frame(pub Vec<(String, Cells)>);

impl Frame {
    /// Reads the frame's objects. An object that has no id of its own is given its number, counted from 0.
    pub(super) fn read(self, name: &str, rules: &mut Rules) -> Result<Raws> {
        let bytes = self.to_csv().map_err(|cause| Error::input(name, cause))?;
        let source = Source { id: name.into(), is_piped: true, is_alone: true, ..Source::default() };
        let csv = Table::of_plain_csv(Lines::new(Stream::of_bytes(name, bytes)?))?;
        let raws = table::read(source, csv, Some(true), rules)?;
        let numbered = |(row, raw): (usize, Result<Raw>)| {
            let raw = raw?;
            let id = if raw.provenance.naming == Naming::Row { row.to_string() } else { raw.id };
            Ok(Raw { id, has_piped_id: false, ..raw })
        };
        Ok(Box::new(raws.enumerate().map(numbered)))
    }

    fn to_csv(&self) -> Result<Vec<u8>, Failure> {
        let columns = || self.0.iter().map(|(_, cells)| cells);
        let mut csv = csv::Writer::from_writer(vec![]);
        csv.write_record(self.0.iter().map(|(name, _)| name))?;
        for row in 0..columns().map(Cells::len).max().unwrap_or(0) {
            let mut cells: Vec<_> = columns().map(|cells| cells.text(row)).collect();
            // An empty row would be passed over, and the rows after it would shift.
            if cells.iter().all(|cell| cell.trim().is_empty()) {
                let number = columns().position(|cells| matches!(cells, Cells::Numbers(_)));
                cells[number.ok_or_else(|| format!("its row {row} is empty"))?] = "NaN".into();
            }
            csv.write_record(cells.iter().map(|cell| cell.as_bytes()))?;
        }
        Ok(csv.into_inner().map_err(|error| error.into_error())?)
    }
}

impl Cells {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Texts(texts) => texts.len(),
        }
    }

    fn text(&self, row: usize) -> Cow<'_, str> {
        let text = match self {
            Self::Numbers(numbers) => numbers.get(row).filter(|x| !x.is_nan()).map(|x| x.to_string().into()),
            Self::Texts(texts) => texts.get(row).map(Into::into),
        };
        text.unwrap_or_default()
    }
}
