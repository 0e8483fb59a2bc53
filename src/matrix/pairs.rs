//! Lists of `id id distance`, which is also what `mash dist` prints before its other columns.

use std::collections::HashMap;
use std::path::Path;

use super::{Draft, Matrix, narrowed};
use crate::error::{Error, Result};
use crate::measure::ValueKind;
use crate::table::{Row, Table, counts_rows, is_missing};

const VALUE_NAMES: [&str; 7] = ["distance", "dist", "mash-distance", "d", "similarity", "score", "value"];

/// Where the two ids start, if the table is such a list. Row numbers may come before them.
pub fn first_id_column(table: &Table) -> Option<usize> {
    let width = table.width();
    let rows = table.preview();
    let below_header = rows.get(usize::from(rows.len() > 1)..)?;
    let mostly =
        |test: &dyn Fn(&Row) -> bool| below_header.iter().filter(|row| test(row)).count() * 2 > below_header.len();
    let text_then_number = |column: usize| {
        mostly(&|row| !row.has_number(column + 1) && !row.cell(column + 1).is_empty() && row.has_number(column + 2))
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
    // mash ends a row with its shared hashes.
    let is_mash = width == 5 && mostly(&|row| row.has_number(2) && row.cell(4).contains('/'));
    if width >= 3 && text_then_number(0) || width == 3 && whole_ids && cannot_be_square() || is_mash {
        return Some(0);
    }
    let has_corner = rows.len() > 4 && rows[0].cell(0).is_empty() && rows[0].cells.len() == 4;
    (width == 4 && (text_then_number(1) || has_corner && counts_rows(below_header, 0))).then_some(1)
}

pub fn read(path: &Path, column: usize, values: ValueKind) -> Result<Matrix> {
    let mut names = vec![];
    let mut rows = HashMap::new();
    let listed = each_pair(path, column, values, |a, b, _| {
        for name in [a, b] {
            if !rows.contains_key(name) {
                rows.insert(name.to_owned(), names.len());
                names.push(name.to_owned());
            }
        }
        Ok(())
    })?;
    let len = names.len();
    let incomplete = |what: String| {
        Error::input(path.display(), format!("{what}; a list has to give every pair of its {len} objects"))
    };
    // A sparse list of many objects must not reserve their whole square.
    if len > 2000 && listed < len * (len - 1) / 2 {
        return Err(incomplete(format!("it has only {listed} pairs")));
    }
    const UNSET: f32 = f32::MAX;
    let mut draft = Draft::temporary(len)?;
    draft.cells().fill(UNSET);
    each_pair(path, column, values, |a, b, distance| {
        let (&row, &column) = rows.get(a).zip(rows.get(b)).ok_or("the file changed while it was read")?;
        let before = std::mem::replace(draft.at(row, column), distance);
        if before != UNSET && before != distance {
            return Err(format!("{a:?} to {b:?} is {distance} here and {before} above"));
        }
        Ok(())
    })?;
    for a in 0..len {
        for b in 0..=a {
            match (*draft.at(a, b), *draft.at(b, a)) {
                (UNSET, UNSET) if a == b => *draft.at(a, a) = 0.0,
                (UNSET, UNSET) => {
                    let (first, second) = (&names[b], &names[a]);
                    return Err(incomplete(format!("the distance between {first:?} and {second:?} is missing")));
                }
                (UNSET, distance) | (distance, UNSET) => draft.set_both(a, b, distance),
                _ => {}
            }
        }
    }
    draft.finish(Some(names))
}

/// Whether the first row is a header. pandas names an unnamed value 0, beside ids that no pair has.
fn starts_with_names(rows: &[Row], column: usize) -> bool {
    let Some((first, below)) = rows.split_first() else { return false };
    let value = first.cell(column + 2);
    let is_id = |name: &str| below.iter().any(|row| row.cell(column) == name || row.cell(column + 1) == name);
    let is_word = !first.has_number(column + 2) && !is_missing(value) && !value.eq_ignore_ascii_case("inf");
    let holds_id = (column..column + 2).any(|at| is_id(first.cell(at)));
    let pairs_with_itself = first.cell(column) == first.cell(column + 1) && !first.cell(column).is_empty();
    let is_from_pandas = value == "0" && below.len() > 1 && !holds_id && !pairs_with_itself;
    is_word && first.numbers() == 0 || is_from_pandas
}

fn each_pair(
    path: &Path,
    column: usize,
    values: ValueKind,
    mut take: impl FnMut(&str, &str, f32) -> Result<(), String>,
) -> Result<usize> {
    let mut table = Table::open(path)?;
    table.skip_titles();
    let width = table.width();
    let header = if starts_with_names(table.preview(), column) { table.next().transpose()? } else { None };
    let value_column = match header.filter(|header| header.cells.len() > column + 3) {
        None => column + 2,
        Some(header) => header.column_among(&VALUE_NAMES).filter(|&named| named >= column + 2).ok_or_else(|| {
            let cause = format!("it lists pairs with several values ({})", header.cells[column + 2..].join(", "));
            table.fault(&header, cause).remedied("name one of them `distance` or `score`")
        })?,
    };
    let mut count = 0;
    while let Some(row) = table.next().transpose()? {
        let (a, b) = (row.cell(column), row.cell(column + 1));
        if row.cells.len() > width {
            let cause = format!("the row has {} cells where the others have {width}", row.cells.len());
            return Err(table.fault(&row, cause));
        }
        let distance = table.number(row.cell(value_column)).and_then(|value| narrowed(values, value));
        let distance = distance.map_err(|cause| table.fault(&row, format!("{a:?} to {b:?}: {cause}")))?;
        take(a, b, distance).map_err(|cause| table.fault(&row, cause))?;
        count += 1;
    }
    Ok(count)
}
