//! Tells a matrix file's format from its content, and reads the binary ones.

use std::path::Path;

use rayon::prelude::*;

use super::triangle::Triangle;
use super::{Draft, MOST_OBJECTS, Matrix, check, narrowed, pairs, phylip, square};
use crate::error::{At, Error, Result};
use crate::files::{Archive, Array, Stream};
use crate::measure::ValueKind;
use crate::table::Table;

pub fn any(path: &Path, values: ValueKind) -> Result<Matrix> {
    if !path.metadata().at(path)?.is_file() {
        return Err(Error::input(path.display(), "a matrix has to be a file, not a folder or a pipe"));
    }
    let stream = Stream::open(path)?;
    let most_values = MOST_OBJECTS * MOST_OBJECTS / 2;
    if stream.head().starts_with(Array::SIGNATURE) {
        return of_array(path, Array::open(stream, most_values)?, values);
    } else if stream.head().starts_with(Archive::SIGNATURE) {
        let array = Archive::open(stream)?.array(None, most_values);
        return of_array(path, array.map_err(|error| error.remedied("save the matrix alone"))?, values);
    }
    if let Some(matrix) = phylip::read(path, values)? {
        return Ok(matrix);
    }
    let mut table = Table::open(path)?;
    if let Some(triangle) = Triangle::find(&mut table, values) {
        return triangle.read(path, table, values);
    }
    table.skip_titles();
    let titles = table.titles();
    let matrix = match pairs::first_id_column(&table) {
        Some(column) => pairs::read(path, column, values),
        None => square::read(path, table, values),
    };
    Ok(matrix?.noting(titles.map(|titles| format!("took {titles}"))))
}

pub fn from_fn(
    source: &Path,
    values: ValueKind,
    len: usize,
    distance: impl Fn(usize, usize) -> f64 + Sync,
) -> Result<Matrix> {
    let mut draft = Draft::temporary(len)?;
    let fault = draft.rows().enumerate().find_map_first(|(row, cells)| {
        for (column, cell) in cells.iter_mut().enumerate() {
            match narrowed(values, distance(row, column)) {
                Ok(value) => *cell = value,
                Err(cause) => return Some(check::fault_at(source.display(), None, row, column, cause)),
            }
        }
        None
    });
    if let Some(fault) = fault { Err(fault) } else { draft.finish(None) }
}

fn of_array(path: &Path, array: Array, values: ValueKind) -> Result<Matrix> {
    let array = array.of_numbers(path.display())?;
    let fault = |cause: String| Error::input(path.display(), cause);
    match array.shape[..] {
        [len, columns] if len == columns => match array.into_native_f32() {
            Ok((map, start)) => Ok(Matrix::mapped(map, start, len)),
            Err(array) => from_fn(path, values, len, |row, column| array.value(row * len + column)),
        },
        // SciPy's condensed form: the upper triangle, row by row.
        [pairs] => {
            let len = (2 * pairs).isqrt() + 1;
            if len * (len - 1) / 2 != pairs {
                return Err(fault(format!("its {pairs} values are not the n(n - 1)/2 of a condensed matrix")));
            }
            let above = |a: usize, b: usize| array.value(a * len - a * (a + 1) / 2 + b - a - 1);
            from_fn(path, values, len, |a, b| if a == b { 0.0 } else { above(a.min(b), a.max(b)) })
        }
        _ => Err(fault(format!("its shape is {:?}, which is neither square nor condensed", array.shape))),
    }
}
