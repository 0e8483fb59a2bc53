//! A square table of text, with or without names above it and beside it.

use std::collections::HashMap;
use std::path::Path;

use super::reading::{Reading, has_value_or_hole};
use super::{Draft, Matrix, check};
use crate::error::{Error, Result};
use crate::files::Lines;
use crate::measure::ValueKind;
use crate::table::{Row, Table};

pub fn read(path: &Path, mut table: Table, reading: Reading<'_>) -> Result<Matrix> {
    let file_fault = |cause: String| Error::input(path.display(), cause);
    let width = table.width();
    let first = table.preview().first().cloned().ok_or_else(|| file_fault("the file holds no matrix".into()))?;
    let rows = count_rows(path, first.line, str::is_empty)?.max(1);
    let (has_header, has_row_names) = names_present(table.preview(), width, rows, reading.values);
    let margin = usize::from(has_row_names);
    let header = has_header.then(|| {
        let corner = usize::from(has_row_names && (first.cells.len() >= width || first.cell(0).is_empty()));
        first.cells[corner..].to_vec()
    });
    let len = header.as_ref().map_or(width - margin, Vec::len);
    if has_header {
        table.next();
    }
    let rows = rows - usize::from(has_header);
    let wrong_width = |found: usize| format!("the row has {found} values where the matrix has {len} columns");
    if rows != len {
        // A row that is ragged or no row at all is the likelier cause, so that is looked for first.
        while let Some(row) = table.next().transpose()? {
            if row.cells.len() != len + margin {
                return Err(table.fault(&row, wrong_width(row.cells.len() - margin)));
            }
        }
        let forms = "a matrix of distances is square, and a list of pairs starts each row with two ids";
        return Err(file_fault(format!("it has {rows} rows and {len} columns; {forms}")));
    }

    let mut draft = Draft::temporary(len)?;
    let mut row_names = vec![];
    let columns: HashMap<_, _> = header.iter().flatten().zip(0..).collect();
    let mut filled = vec![false; len];
    for position in 0..len {
        let row = table.next().transpose()?;
        let row = row.ok_or_else(|| file_fault(format!("it ends after {position} of its {len} rows")))?;
        let name = row.cell(0);
        // Rows may come in another order than the columns.
        let index = match &header {
            Some(header) if has_row_names && header[position] != name => match columns.get(&name.to_owned()) {
                Some(&index) => index,
                None if normalized(&header[position]) == normalized(name) => position,
                None => return Err(table.fault(&row, format!("the row is named {name:?}, but no column is"))),
            },
            _ => position,
        };
        if std::mem::replace(&mut filled[index], true) {
            return Err(table.fault(&row, format!("there is a second row named {name:?}")));
        }
        let fault = |column: usize, cause| {
            table.fault(&row, format!("{}: {cause}", check::place(header.as_deref(), index, column)))
        };
        if row.cells.len() != len + margin {
            let found = row.cells.len() - margin;
            return Err(fault(found.min(len), wrong_width(found)));
        }
        for (column, cell) in row.cells[margin..].iter().enumerate() {
            *draft.at(index, column) = reading.cell(cell, table.number(cell), |cause| fault(column, cause))?;
        }
        row_names.push((index, name.to_owned()));
    }
    if let Some(row) = table.next().transpose()? {
        return Err(table.fault(&row, format!("there is more after the {len} rows of the matrix")));
    }
    row_names.sort_unstable();
    draft.finish(if has_row_names { Some(row_names.into_iter().map(|(_, name)| name).collect()) } else { header })
}

/// Counts the lines from `first` on that hold anything but separators and blanks.
pub fn count_rows(path: &Path, first: usize, is_blank: fn(&str) -> bool) -> Result<usize> {
    let holds_a_row = |(number, line): (usize, String)| {
        number >= first && !line.split(|c: char| c.is_whitespace() || ",;|\"\x1a".contains(c)).all(is_blank)
    };
    Lines::open(path)?.map(|line| line.map(holds_a_row).map(usize::from)).sum()
}

/// Whether there are names above and beside the matrix. Names may be numbers; then the count of
/// rows and the place of the diagonal's zeros tell.
fn names_present(preview: &[Row], width: usize, rows: usize, values: ValueKind) -> (bool, bool) {
    let (first, below) = (&preview[0], &preview[1..]);
    let is_zero = |row: Option<&Row>, column| {
        row.is_some_and(|row| row.has_number(column) && !row.cell(column).contains(|c| ('1'..='9').contains(&c)))
    };
    let is_name = |row: &Row, column| !row.cell(column).is_empty() && !has_value_or_hole(row, column);
    let text_beside = below.iter().filter(|row| is_name(row, 0)).count() * 2 > below.len();
    let text_above = (1..first.cells.len()).filter(|&column| is_name(first, column)).count() * 2 >= first.cells.len();
    let zeros_from = |row: usize, column: usize| {
        let is_diagonal = |i| is_zero(preview.get(row + i), column + i);
        values == ValueKind::Scores || (0..3.min(preview.len().saturating_sub(row))).all(is_diagonal)
    };
    let has_corner =
        rows == width && width > 1 && (!first.has_number(0) || first.cells.len() + 1 == width) && zeros_from(1, 1);
    let has_header = text_above
        || has_corner
        || first.cell(0).is_empty() && first.counts_up()
        || rows == width + 1 && zeros_from(1, 0)
        || width == 1 && !first.has_number(0);
    let numbered_beside = rows - usize::from(has_header) + 1 == width && zeros_from(has_header.into(), 1);
    (has_header, width > 1 && (text_beside || numbered_beside || has_header && first.cell(0).is_empty()))
}

/// Strips from a name what R and spreadsheets change in column names, so that two spellings compare equal.
pub fn normalized(name: &str) -> String {
    name.trim_start_matches(['X', 'V']).to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}
