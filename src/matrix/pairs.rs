//! Lists of `id id distance`, perhaps with other columns, as Mash, BLAST, Foldseek, FastANI and skani print them.

use std::collections::HashMap;
use std::path::Path;

use super::reading::{HOLES_REMEDY, Reading, has_value, has_value_or_hole};
use super::{Draft, Matrix};
use crate::error::{Error, Result};
use crate::files::Lines;
use crate::measure::{Value, ValueKind};
use crate::table::{Row, Spaces, Table, counts_rows, is_missing};

/// Those of its tabular format, which Foldseek, MMseqs2 and DIAMOND share.
const BLAST_COLUMNS: [&str; 12] = [
    "query", "target", "pident", "length", "mismatch", "gapopen", "qstart", "qend", "tstart", "tend", "evalue", "bits",
];
const BLAST_REMEDY: &str = "BLAST's bit score is [--value-column=] 12, and needs [--similarity]";
/// Columns in which more is nearer.
const SCORE_NAMES: [&str; 6] = ["similarity", "ani", "pident", "fident", "bits", "bitscore"];
const VALUE_NAMES: [&str; 8] = ["distance", "dist", "mash-distance", "d", "similarity", "score", "value", "ani"];

/// Opens a matrix's table. BLAST may put more remarks than hits into one, and they would hide its form.
pub fn open_table(path: &Path) -> Result<Table> {
    let mut lines = Lines::open(path)?;
    let has_remarks = lines.peek(1).iter().any(|line| line.starts_with('#') && line.contains("BLAST"));
    Table::new(if has_remarks { lines.without_remarks() } else { lines }, Spaces::Separate)
}

/// Where the two ids start, if the table is such a list. Row numbers may come before them.
pub fn first_id_column(table: &Table, reading: Reading<'_>) -> Option<usize> {
    let width = table.width();
    let rows = table.preview();
    let below_header = rows.get(usize::from(rows.len() > 1)..)?;
    let mostly =
        |test: &dyn Fn(&Row) -> bool| below_header.iter().filter(|row| test(row)).count() * 2 > below_header.len();
    let text_then_number = |column: usize| {
        mostly(&|row| {
            !has_value_or_hole(row, column + 1)
                && !row.cell(column + 1).is_empty()
                && has_value_or_hole(row, column + 2)
        })
    };
    let whole_ids = mostly(&|row| (0..2).all(|column| row.cell(column).parse::<u64>().is_ok()));
    // With numbers for ids, a short list is told from a square by an id that comes twice.
    let cannot_be_square = || match rows {
        [a, b, c] => {
            a.cell(0) == b.cell(0) && b.cell(1) == c.cell(1) && a.cell(1) == c.cell(0) && a.cell(0) != a.cell(1)
        }
        [_, a, _, c] => a.cell(0) != "0" || c.cell(2) != "0",
        _ => rows.len() > 4,
    };
    let has_numbered_pairs = whole_ids && (reading.value_column.is_some() || width == 3 && cannot_be_square());
    if width >= 3 && text_then_number(0) || has_numbered_pairs || mostly(&is_from_mash) {
        return Some(0);
    }
    let has_corner = rows.len() > 4 && rows[0].cell(0).is_empty() && rows[0].cells.len() == 4;
    (width == 4 && (text_then_number(1) || has_corner && counts_rows(below_header, 0))).then_some(1)
}

/// Mash ends a row with its shared hashes.
fn is_from_mash(row: &Row) -> bool {
    row.cells.len() == 5 && row.has_number(2) && row.cell(4).contains('/')
}

/// BLAST gives an alignment's length, its faults and its ends as whole numbers.
fn is_from_blast(row: &Row) -> bool {
    row.cells.len() == BLAST_COLUMNS.len() && row.cells[3..10].iter().all(|cell| cell.parse::<u64>().is_ok())
}

pub struct List<'a> {
    pub path: &'a Path,
    /// Where its two ids start.
    pub id_column: usize,
    pub reading: Reading<'a>,
}

/// Numbers a list's objects in the order in which they first come.
#[derive(Default)]
pub struct Names {
    pub in_order: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl Names {
    pub fn number(&mut self, name: &str) -> usize {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            self.numbers.insert(name.to_owned(), self.in_order.len());
            self.in_order.push(name.to_owned());
            self.in_order.len() - 1
        })
    }
}

impl List<'_> {
    /// The list is read twice, so that a whole one needs no memory but its mapped matrix. Pairs that may be left out
    /// are holes.
    pub fn to_matrix(&self) -> Result<Matrix> {
        let mut names = Names::default();
        let mut listed = 0;
        let mut has_diagonal = false;
        self.for_each_line(|a, b, _| {
            has_diagonal |= names.number(a) == names.number(b);
            listed += 1;
            Ok(())
        })?;
        let len = names.in_order.len();
        let is_whole = !self.reading.takes_holes;
        let incomplete = |what: String| {
            let cause = format!("{what}; a list has to give every pair of its {len} objects");
            Error::input(self.path.display(), cause).remedied(HOLES_REMEDY)
        };
        // A sparse list of many objects must not reserve their whole square unasked.
        if is_whole && len > 2000 && listed < len * (len - 1) / 2 {
            return Err(incomplete(format!("it has only {listed} pairs")));
        }
        const UNSET: f32 = f32::MAX;
        let mut draft = Draft::temporary(len)?;
        draft.cells().fill(UNSET);
        self.for_each_line(|a, b, value| {
            let (&row, &column) = names
                .numbers
                .get(a)
                .zip(names.numbers.get(b))
                .ok_or_else(|| Error::invalid("the file changed while it was read"))?;
            let cell = draft.at(row, column);
            if *cell != UNSET && *cell != value && is_whole && self.reading.value_column.is_none() {
                let fault = Error::invalid(format!("{a:?} to {b:?} is {value} here and {cell} above"));
                return Err(
                    fault.remedied("with [--value-column=] or [--missing=], the nearest of a pair's lines counts")
                );
            }
            *cell = if *cell == UNSET { value } else { self.nearer(*cell, value) };
            Ok(())
        })?;
        for a in 0..len {
            for b in 0..=a {
                match (*draft.at(a, b), *draft.at(b, a)) {
                    (UNSET, UNSET) if a == b => *draft.at(a, a) = 0.0,
                    (UNSET, UNSET) if is_whole => {
                        let (first, second) = (&names.in_order[b], &names.in_order[a]);
                        return Err(incomplete(format!("the distance between {first:?} and {second:?} is missing")));
                    }
                    (UNSET, UNSET) => draft.set_both(a, b, f32::NAN),
                    (UNSET, value) | (value, UNSET) => draft.set_both(a, b, value),
                    _ => {}
                }
            }
        }
        if !has_diagonal {
            self.reading.refuse_identities(self.path, draft.cells().iter().copied())?;
        }
        draft.finish(Some(names.in_order))
    }

    /// Of two lines for one pair, the value that counts. A hole gives way to any value.
    pub fn nearer(&self, a: f32, b: f32) -> f32 {
        let values = self.reading.values;
        values.shown(Value(values.value(a).0.min(values.value(b).0)))
    }

    /// Hands `take` each line's ids and value. Its error is placed at that line.
    pub fn for_each_line(&self, mut take: impl FnMut(&str, &str, f32) -> Result<()>) -> Result<()> {
        let mut table = open_table(self.path)?;
        table.skip_titles();
        let width = table.width();
        let header = if starts_with_names(table.preview(), self.id_column) { table.next().transpose()? } else { None };
        let value_column = self.value_column(&table, header.as_ref())?;
        self.refuse_misread_column(&table, header.as_ref(), value_column)?;
        while let Some(row) = table.next().transpose()? {
            let (a, b) = (row.cell(self.id_column), row.cell(self.id_column + 1));
            // Joined lists have remarks between them.
            if a.starts_with('#') && row.cells.len() < width {
                continue;
            } else if row.cells.len() != width && (row.cells.len() > width || self.reading.takes_holes) {
                let cause = format!("the row has {} cells where the others have {width}", row.cells.len());
                return Err(table.fault(&row, cause));
            } else if a.is_empty() || b.is_empty() {
                return Err(table.fault(&row, "the row lacks one of its two ids"));
            }
            let cell = row.cell(value_column);
            let fault = |cause| table.fault(&row, format!("{a:?} to {b:?}: {cause}"));
            let value = self.reading.cell(cell, table.number(cell), fault)?;
            take(a, b, value).map_err(|error| table.fault(&row, error.facts()).with_remedy_of(&error))?;
        }
        Ok(())
    }

    fn value_column(&self, table: &Table, header: Option<&Row>) -> Result<usize> {
        let first = self.id_column + 2;
        let Some(row) = header.or(table.preview().first()) else { return Ok(first) };
        let among_values = |column: &usize| (first..row.cells.len()).contains(column);
        if let Some(name) = self.reading.value_column {
            let by_number = || name.parse::<usize>().ok()?.checked_sub(1);
            let found = header.and_then(|header| header.column_among(&[name])).or_else(by_number).filter(among_values);
            return found.ok_or_else(|| {
                let cause = format!(
                    "it has no column {name:?} of values; those are columns {} to {}",
                    first + 1,
                    row.cells.len()
                );
                table.fault(row, cause)
            });
        }
        let several = || {
            let fault =
                table.fault(row, format!("it lists pairs with several values ({})", row.cells[first..].join(", ")));
            if is_from_blast(row) {
                return fault.remedied(BLAST_REMEDY);
            }
            fault.remedied("choose one with [--value-column=], by name or by number from 1")
        };
        let has_others = (first + 1..row.cells.len()).any(|column| header.is_some() || has_value(row, column));
        if !has_others || is_from_mash(row) {
            return Ok(first);
        }
        header.and_then(|header| header.column_among(&VALUE_NAMES)).filter(among_values).ok_or_else(several)
    }

    /// A list may have no diagonal to show which way its values point, but what a column is called shows that too.
    fn refuse_misread_column(&self, table: &Table, header: Option<&Row>, column: usize) -> Result<()> {
        let (row, name) = match (header, table.preview().first()) {
            (Some(header), _) => (header, header.cell(column).to_lowercase()),
            (None, Some(row)) if is_from_blast(row) => (row, BLAST_COLUMNS[column].to_owned()),
            _ => return Ok(()),
        };
        let fault = |cause: &str| table.fault(row, format!("column {} ({name}) holds {cause}", column + 1));
        if name == "evalue" {
            Err(fault("e-values, which depend on the database and are 0 for all close pairs").remedied(BLAST_REMEDY))
        } else if SCORE_NAMES.contains(&name.as_str()) && self.reading.values == ValueKind::Distances {
            Err(fault("scores, of which more is nearer").remedied("use [--similarity]"))
        } else {
            Ok(())
        }
    }
}

/// Whether the first row is a header. pandas names an unnamed value 0, beside ids that no pair has.
fn starts_with_names(rows: &[Row], column: usize) -> bool {
    let Some((first, below)) = rows.split_first() else { return false };
    let value = first.cell(column + 2);
    let is_id = |name: &str| below.iter().any(|row| row.cell(column) == name || row.cell(column + 1) == name);
    let is_word = !has_value(first, column + 2) && !is_missing(value);
    let holds_id = (column..column + 2).any(|at| is_id(first.cell(at)));
    let pairs_with_itself = first.cell(column) == first.cell(column + 1) && !first.cell(column).is_empty();
    let is_from_pandas = value == "0" && below.len() > 1 && !holds_id && !pairs_with_itself;
    is_word && first.numbers() == 0 || is_from_pandas
}
