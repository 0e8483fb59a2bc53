//! One half of a matrix, whose other half is left out or filled with NA or zeros.

use std::path::Path;

use super::reading::{HOLES_REMEDY, Reading, has_value};
use super::square::{count_rows, normalized};
use super::{Draft, Matrix, check};
use crate::error::{Error, Result};
use crate::measure::ValueKind;
use crate::table::{Row, Table, is_missing};

/// A table in which each row has one value more than the row above, or one fewer.
pub struct Triangle {
    is_lower: bool,
    has_diagonal: bool,
    /// 1 if rows start with their names.
    margin: usize,
    /// Empty if there is no header.
    column_names: Vec<String>,
}

fn is_blank(cell: &str) -> bool {
    is_missing(cell) || ["-", "*"].contains(&cell)
}

fn filled(row: &Row, margin: usize) -> impl DoubleEndedIterator<Item = &String> {
    row.cells.iter().skip(margin).filter(|cell| !is_blank(cell))
}

impl Triangle {
    /// Recognises a triangle. If it finds one, it leaves the table at the first row below the header.
    pub fn find(table: &mut Table, values: ValueKind) -> Option<Self> {
        let rows = table.preview();
        let [.., before_last, last] = rows else { return None };
        let is_named = |row: &Row| !has_value(row, 0) && !is_blank(row.cell(0));
        // Names may be numbers. They are then recognised by standing both in a header and at the start of each row.
        let names_rows = |&header: &usize| {
            let (names, below) = (&rows[header].cells, &rows[header + 1..]);
            let has_them =
                |skipped| below.iter().zip(names.iter().skip(skipped)).all(|(row, name)| row.cell(0) == name);
            (1..=2).any(|skipped| {
                names.len() >= skipped + 2 && names.len() + 1 >= skipped + below.len() && has_them(skipped)
            })
        };
        // The first row of a whole matrix can look like such a header, but it starts with 0.
        let may_be_header = |&header: &usize| last.has_number(0) && rows[header].cell(0).parse() != Ok(0.0);
        let numbered = (0..rows.len().saturating_sub(2)).filter(may_be_header).find(names_rows);
        let margin = usize::from(is_named(last) || is_named(before_last) || numbered.is_some());
        let count = |row: &Row| filled(row, margin).count();
        let counts_columns = |row: &Row| row.cell(0).is_empty() && row.counts_up() && margin > 0;
        let holds_numbers =
            |row: &Row| (0..row.cells.len()).filter(|&column| has_value(row, column)).count() >= count(row);
        let first = numbered.map(|header| header + 1).or_else(|| {
            let first = rows.iter().position(|row| count(row) > 0 && holds_numbers(row) && !counts_columns(row))?;
            // Without a diagonal, the first object has only its name.
            let has_name_alone = first > 0 && count(&rows[first - 1]) == 0 && count(&rows[first]) == 1;
            Some(first - usize::from(has_name_alone))
        })?;
        let body = &rows[first..];
        let is_lower = count(last) > count(&rows[first.min(rows.len() - 1)]);
        let is_step = |pair: &[Row]| count(&pair[usize::from(is_lower)]) == count(&pair[usize::from(!is_lower)]) + 1;
        // A hole spoils two steps, and is named when its row is read.
        let missteps = body.windows(2).filter(|pair| !is_step(pair)).count();
        let is_irregular = missteps > 0 && missteps * 2 >= body.len() - 1;
        if body.len() + margin < 3 || is_irregular || is_lower && count(&body[0]) > 1 {
            return None;
        }
        let has_diagonal = has_diagonal(body, is_lower, margin, values, table);
        let widest = body.iter().map(count).max()?;
        let header = first.checked_sub(1).map(|header| &rows[header]).filter(|row| row.cells.len() >= widest.max(2));
        let column_names = header.map_or(vec![], |header| header.cells.clone());
        (usize::from(header.is_some())..first).for_each(|_| table.skip_title());
        if !column_names.is_empty() {
            table.next();
        }
        Some(Self { is_lower, has_diagonal, margin, column_names })
    }

    pub fn read(self, path: &Path, mut table: Table, reading: Reading<'_>) -> Result<Matrix> {
        let Self { is_lower, has_diagonal, margin, .. } = self;
        let first = table.preview()[0].clone();
        let first_count = filled(&first, margin).count();
        // How far from the diagonal the values start.
        let offset = usize::from(!has_diagonal);
        // Without a diagonal, the one object that has no values may have no row either.
        let mut index = if is_lower && (first_count > 0 || margin == 0) { offset } else { 0 };
        let len = if is_lower { index + count_rows(path, first.line, is_blank)? } else { first_count + offset };
        let mut draft = None;
        let mut row_names = vec![None; len];
        while let Some(row) = table.next().transpose()? {
            let columns = if is_lower { 0..index + 1 - offset } else { index + offset..len };
            let mut cells: Vec<_> = filled(&row, margin).collect();
            let in_place = row.cells.get(margin + columns.start..margin + columns.end).unwrap_or_default();
            let has_holes =
                cells.len() < in_place.len() && in_place.iter().filter(|cell| !is_blank(cell)).count() == cells.len();
            if has_holes && reading.takes_holes {
                cells = in_place.iter().collect();
            }
            let found = cells.len();
            if found == 0 && margin == 0 {
                continue;
            } else if found != columns.len() || index >= len {
                let cause = format!("the row has {found} values where the triangle has {}", columns.len());
                let fault = table.fault(&row, cause);
                return Err(if has_holes { fault.remedied(HOLES_REMEDY) } else { fault });
            }
            row_names[index] = (margin > 0).then(|| row.cell(0).to_owned());
            let draft = match &mut draft {
                Some(draft) => draft,
                none => none.insert(Draft::temporary(len)?),
            };
            for (column, cell) in columns.zip(cells) {
                let fault = |cause| table.fault(&row, format!("{}: {cause}", check::place(None, index, column)));
                draft.set_both(index, column, reading.cell(cell, table.number(cell), fault)?);
            }
            index += 1;
        }
        let ended = || Error::input(path.display(), format!("it ends after {index} of its {len} rows"));
        if !is_lower && index + offset < len {
            return Err(ended());
        }
        let mut draft = draft.ok_or_else(ended)?;
        if !has_diagonal {
            reading.refuse_identities(path, draft.cells().iter().copied())?;
        }
        let names = self.names(row_names).map_err(|cause| Error::input(path.display(), cause))?;
        let titles = table.titles().map(|titles| format!("took {titles}"));
        Ok(draft.finish(names)?.noting(titles).noting([mirror_note(is_lower)]))
    }

    /// The rows' names, and the header's for an object that has no row.
    fn names(&self, row_names: Vec<Option<String>>) -> Result<Option<Vec<String>>, String> {
        let len = row_names.len();
        // The header may have a corner, and may lack the column that has no values.
        let agree = |&(corner, lacking): &(usize, usize)| {
            let names = self.column_names.get(corner..).unwrap_or_default();
            let is_same = |(row, column): (&Option<String>, &String)| {
                row.as_ref().is_none_or(|row| normalized(row) == normalized(column))
            };
            (len - 1..=len).contains(&names.len())
                && lacking + names.len() <= len
                && row_names[lacking..].iter().zip(names).all(is_same)
        };
        let has_corner = self.column_names.first().is_some_and(String::is_empty);
        let fit =
            [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().filter(|&(corner, _)| corner == 1 || !has_corner).find(agree);
        if self.column_names.is_empty() && self.margin == 0 {
            return Ok(None);
        } else if fit.is_none() && self.column_names.len() + 1 >= len {
            return Err("it holds one triangle, and its rows are not named as its columns are, in that order".into());
        }
        let name = |(index, name): (usize, Option<String>)| {
            let column = fit.and_then(|(corner, lacking)| self.column_names.get(corner + index.checked_sub(lacking)?));
            name.or(column.cloned()).ok_or_else(|| format!("object {} has no name", index + 1))
        };
        row_names.into_iter().enumerate().map(name).collect::<Result<_, _>>().map(Some)
    }
}

/// Whether the rows' values at the edge of the triangle are those of each object with itself.
fn has_diagonal(body: &[Row], is_lower: bool, margin: usize, values: ValueKind, table: &Table) -> bool {
    // The edge's value, and the largest of the rest.
    let ends = |row: &Row| {
        let mut numbers = filled(row, margin).filter_map(|cell| table.number(cell).ok());
        let edge = if is_lower { numbers.next_back() } else { numbers.next() }?;
        Some((edge, numbers.fold(f64::MIN, f64::max)))
    };
    let Some(ends) = body.iter().map(ends).collect::<Option<Vec<_>>>() else { return false };
    let are_highest = ends.iter().filter(|(edge, rest)| edge >= rest).count() * 10 > ends.len() * 9;
    // A diagonal of ones means scores, and numbers above a blank are a header. `Matrix::checked` refuses both.
    let are_ones = ends.iter().all(|&(edge, rest)| edge == 1.0 && rest <= 1.0);
    let starts_in_corner =
        !is_lower && margin == 0 && !table.has_margin() && !body[0].cell(0).is_empty() && body[1].cell(0).is_empty();
    let are_zeros = ends.iter().all(|(edge, _)| edge.abs() < 1e-6);
    are_zeros || are_ones || starts_in_corner || values == ValueKind::Scores && are_highest
}

fn mirror_note(is_lower: bool) -> String {
    format!("it holds only the {} triangle, which is mirrored", if is_lower { "lower" } else { "upper" })
}

impl Matrix {
    /// Mirrors a triangle if the other is all zeros or NaN.
    pub(super) fn whole(self) -> Result<Self> {
        let is_void = |cells: &[f32]| cells.iter().all(|cell| *cell == 0.0 || cell.is_nan());
        let is_lower = (0..self.len).all(|row| is_void(&self.row(row)[row + 1..]));
        let is_upper = (0..self.len).all(|row| is_void(&self.row(row)[..row]));
        if is_lower == is_upper {
            return Ok(self);
        }
        let whole = self.rewritten(|matrix, row, column| {
            let value = if (column < row) == is_lower { matrix.row(row)[column] } else { matrix.row(column)[row] };
            if column == row && value.is_nan() && !matrix.is_similarity() { 0.0 } else { value }
        })?;
        Ok(whole.noting([mirror_note(is_lower)]))
    }
}
