//! A file of hints: a `.npy` array in the order of input, or a table in that order or by id.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::keys::Keyed;
use super::rows::{ID_NAMES, LABEL_NAMES, column_among, is_missing, open_table, starts_with_header};
use crate::error::{At, Error, Result};
use crate::files::Npy;
use crate::monitor::Monitor;

type Hint = Vec<f32>;

enum Rows {
    Array(Npy),
    /// A table is read with the first object at hand, whose id may show that it has ids.
    Unread,
    InOrder(Vec<Hint>),
    ById(Keyed<Hint>),
}

pub struct HintFile {
    path: PathBuf,
    rows: Rows,
    asked: usize,
    given: usize,
    first_unhinted: Option<String>,
}

impl HintFile {
    pub fn read(path: &Path) -> Result<Self> {
        let rows = if path.metadata().at(path)?.is_file() && Npy::is_npy(path)? {
            Rows::Array(Npy::open(path)?)
        } else {
            Rows::Unread
        };
        Ok(Self { path: path.to_owned(), rows, asked: 0, given: 0, first_unhinted: None })
    }

    /// The number of hints, if they are in order. An array with one axis is one hint.
    fn len(&self) -> Option<usize> {
        match &self.rows {
            Rows::Array(array) => Some(if array.shape.len() < 2 { 1 } else { array.shape[0] }),
            Rows::InOrder(hints) => Some(hints.len()),
            Rows::Unread | Rows::ById(_) => None,
        }
    }

    /// The hint of the next object, which has no id if it could not be read.
    pub fn next(&mut self, id: Option<&str>) -> Result<Option<Hint>> {
        if let (Rows::Unread, Some(id)) = (&self.rows, id) {
            self.rows = table(&self.path, id)?;
        }
        let (row, len) = (self.asked, self.len().unwrap_or(usize::MAX));
        self.asked += 1;
        let (Some(id), fault) = (id, |cause| Error::input(self.path.display(), cause)) else { return Ok(None) };
        let hint = match &mut self.rows {
            _ if row >= len => return Err(fault(format!("its {len} hints, one a row, end before the object {id:?}"))),
            Rows::Array(array) => {
                let width = array.shape.iter().product::<usize>() / len;
                Some((row * width..(row + 1) * width).map(|cell| array.value(cell) as f32).collect())
            }
            Rows::Unread => None,
            Rows::InOrder(hints) => Some(std::mem::take(&mut hints[row])),
            Rows::ById(hints) => hints.claim(id).map_err(fault)?.cloned(),
        };
        match hint {
            Some(_) => self.given += 1,
            None => _ = self.first_unhinted.get_or_insert(id.to_owned()),
        }
        Ok(hint)
    }

    pub fn finish(self, monitor: &dyn Monitor) -> Result<()> {
        let (path, Self { asked, given, .. }) = (self.path.display(), &self);
        match (self.len(), &self.first_unhinted) {
            (Some(len), _) if len != *asked => {
                Err(Error::input(path, format!("it has {len} hints, one a row, for {asked} objects")))
            }
            (_, Some(id)) if *given == 0 => {
                Err(Error::input(path, format!("none of its ids is that of an object, such as {id:?}")))
            }
            (_, Some(id)) => {
                monitor.notice(&format!("{path} has hints for {given} of {asked} objects, and not for {id:?}"));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

fn table(path: &Path, first_id: &str) -> Result<Rows> {
    let mut table = open_table(path)?;
    let width = table.width();
    // Row numbers as column names are no hint.
    let mut header = if starts_with_header(table.preview()).unwrap_or(true) { table.next().transpose()? } else { None };
    // R leaves out the corner above its row names.
    if let Some(header) = header.as_mut().filter(|header| header.cells.len() + 1 == width) {
        header.cells.insert(0, String::new());
    }
    let has_corner = header.as_ref().is_some_and(|header| header.cell(0).is_empty());
    let (named_id, label) = (column_among(&ID_NAMES, header.as_ref()), column_among(&LABEL_NAMES, header.as_ref()));
    let mut rows = vec![];
    while let Some(mut row) = table.next().transpose()? {
        // A missing value is refused where the object's name is known.
        let value = |column: usize| match row.cell(column) {
            cell if is_missing(cell) => Ok(f32::NAN),
            cell => table
                .number(cell)
                .map(|value| value as f32)
                .map_err(|cause| table.fault(&row, format!("column {}: {cause}", column + 1))),
        };
        let first = value(0);
        let rest = (1..row.cells.len()).filter(|&column| ![named_id, label].contains(&Some(column))).map(value);
        let rest = rest.collect::<Result<Hint>>()?;
        row.cells = vec![row.cell(named_id.unwrap_or(0)).to_owned()];
        rows.push((row, first, rest));
    }
    // Numbers are ids if they are distinct, the first object's is among them, and pandas or R has not counted rows.
    let firsts: HashSet<_> = rows.iter().map(|(row, ..)| row.cell(0)).collect();
    let has_text = label != Some(0) && rows.iter().filter(|(_, first, _)| first.is_err()).count() * 2 > rows.len();
    let counts_from = |start: usize| (start..).zip(&rows).all(|(count, (row, ..))| row.cell(0) == count.to_string());
    let has_row_numbers = has_corner && (counts_from(0) || counts_from(1));
    let has_numbers = width > 1 && !has_row_numbers && firsts.len() == rows.len() && firsts.contains(first_id);
    let has_ids = named_id.is_some() || has_text || has_numbers;
    let is_first_a_value = !has_corner && label != Some(0) && named_id.map_or(!has_ids, |column| column > 0);
    let (mut in_order, mut by_id) = (vec![], Keyed::default());
    for (row, first, mut hint) in rows {
        if is_first_a_value {
            hint.insert(0, first?);
        }
        if !has_ids {
            in_order.push(hint);
        } else if by_id.insert(row.cell(0), hint.clone()).is_some_and(|other| other != hint) {
            return Err(table.fault(&row, format!("{:?} has another hint above", row.cell(0))));
        }
    }
    Ok(if has_ids { Rows::ById(by_id) } else { Rows::InOrder(in_order) })
}
