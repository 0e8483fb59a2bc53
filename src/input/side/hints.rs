//! A file of hints: a `.npy` array in the order of input, or a table in that order or by id.

use std::collections::HashSet;
use std::path::Path;

use super::items::{Items, Lookup};
use super::keys::Keyed;
use crate::error::{Error, Result};
use crate::files::{Archive, Array, Lines, Stream, too_many_values};
use crate::hints::LONGEST_HINT;
use crate::input::rules::Rules;
use crate::input::table::{self, Columns, Start, by_name};
use crate::table::{Header, Look, Row, Table, counts_rows, starts_with_header};

type Hint = Vec<f32>;

pub struct HintFile {
    /// A table is read with the first object at hand, whose id may show that it has ids.
    unread: Option<Table>,
    pub items: Items<Hint>,
}

impl HintFile {
    pub fn open(path: &Path) -> Result<Self> {
        let stream = Stream::open(path)?;
        let mut unread = None;
        let lookup = if stream.head().starts_with(Array::SIGNATURE) {
            of_array(Array::open(stream, LONGEST_HINT)?, path)?
        } else if stream.head().starts_with(Archive::SIGNATURE) {
            of_array(Archive::open(stream)?.array(None, LONGEST_HINT)?, path)?
        } else {
            unread = Some(table::open(Lines::new(stream))?);
            Lookup::ById(Keyed::default())
        };
        Ok(Self { unread, items: Items::new(path.to_owned(), "hints", lookup) })
    }

    /// The hint of the next object, which has no id if it could not be read.
    pub fn next(&mut self, id: Option<&str>, rules: &mut Rules) -> Result<Option<Hint>> {
        if let Some(id) = id
            && let Some(table) = self.unread.take()
        {
            self.items.lookup = of_table(table, &self.items.path, id, rules)?;
        }
        self.items.next(id)
    }
}

/// An array with one axis is one hint.
fn of_array(array: Array, path: &Path) -> Result<Lookup<Hint>> {
    let array = array.of_numbers(path.display())?;
    let count = if array.shape.len() < 2 { 1 } else { array.shape[0] };
    let width = array.len() / count.max(1);
    let hint = move |row: usize| (row * width..(row + 1) * width).map(|at| array.value(at) as f32).collect();
    Ok(Lookup::InOrder(count, Box::new(hint)))
}

fn of_table(mut table: Table, path: &Path, first_id: &str, rules: &mut Rules) -> Result<Lookup<Hint>> {
    let in_file = |cause| Error::placed(path.display(), cause);
    // Row numbers as column names are no hint.
    let stated = (starts_with_header(table.preview()) == Header::Unclear).then_some(true);
    let start = Start::take(&mut table, stated, None, false).map_err(in_file)?;
    let mut columns = Columns::of(&start, &[None, None], None).map_err(in_file)?;
    let rest: Vec<_> = columns.values.iter().copied().filter(|&column| column > 0).collect();
    // Only all rows together show whether the first column holds ids or values. So `hints` lack that column at first,
    // and `rows` keep two cells each: the first, and the id.
    let mut hints = vec![];
    let mut rows = vec![];
    while let Some(row) = table.next().transpose()? {
        // One cell may be its id.
        if row.cells.len() > LONGEST_HINT + 1 {
            return Err(table.fault(&row, too_many_values(row.cells.len(), LONGEST_HINT)));
        }
        let columns_here = rest.iter().copied().chain(start.width..).take_while(|&column| column < row.cells.len());
        hints.push(columns_here.map(|column| value(&table, &row, column)).collect::<Result<Hint>>()?);
        let cells = vec![row.cell(0).to_owned(), row.cell(columns.id.unwrap_or(0)).to_owned()];
        rows.push(Row { line: row.line, cells });
    }
    // Numbers are ids if they are distinct and the first object's is among them, unless pandas or R has counted rows.
    let firsts: HashSet<_> = rows.iter().map(|row| row.cell(0)).collect();
    let has_numbers = start.width > 1 && firsts.len() == rows.len() && firsts.contains(first_id);
    if columns.id == Some(0) && start.has_corner() && counts_rows(&rows, 0) {
        columns.id = None;
    } else if columns.id.is_none() && columns.label != Some(0) && (has_numbers || Look::of(&rows, 0) == Look::Text) {
        columns.id = Some(0);
        columns.values = rest;
    }
    if columns.values.first() == Some(&0) {
        for (hint, row) in hints.iter_mut().zip(&rows) {
            hint.insert(0, value(&table, row, 0)?);
        }
    }
    if !rules.choices.by_position
        && let Some(names) = start.names(&columns.values)
        && let Some(places) = by_name(rules.known.hint_names.get_or_insert(names.clone()), &names).map_err(in_file)?
    {
        for hint in &mut hints {
            *hint = places.iter().map(|&place| hint.get(place).copied().unwrap_or(f32::NAN)).collect();
        }
    }
    if columns.id.is_none() {
        return Ok(hints.into());
    }
    let mut by_id = Keyed::default();
    for (row, hint) in rows.iter().zip(hints) {
        if by_id.insert(row.cell(1), hint.clone()).is_some_and(|other| other != hint) {
            return Err(table.fault(row, format!("{:?} has another hint above", row.cell(1))));
        }
    }
    Ok(Lookup::ById(by_id))
}

/// A missing value becomes NaN. It is refused later, when the error can name the object.
fn value(table: &Table, row: &Row, column: usize) -> Result<f32> {
    let number = table.number_or_nan(row.cell(column));
    Ok(number.map_err(|cause| table.fault(row, format!("column {}: {cause}", column + 1)))? as f32)
}
