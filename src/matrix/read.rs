//! Tells a matrix file's format from its content, and reads the binary ones.

use std::path::Path;

use rayon::prelude::*;

use super::pairs::{List, first_id_column, open_table};
use super::reading::{Reading, narrowed};
use super::sparse::Sparse;
use super::triangle::Triangle;
use super::{Draft, MOST_OBJECTS, Matrix, check, phylip, square};
use crate::error::{At, Error, Result};
use crate::files::{Archive, Array, Stream};
use crate::measure::ValueKind;

/// A matrix's file, as far as it has to be read to know its format.
pub(crate) struct Contents<'a> {
    path: &'a Path,
    reading: Reading<'a>,
    form: Form<'a>,
    /// The note on any title that was passed over.
    titles: Option<String>,
}

enum Form<'a> {
    Cells(Matrix),
    List(List<'a>),
}

impl Contents<'_> {
    /// The whole matrix, which need not be symmetric. Each row's object is `a`.
    pub fn into_matrix(self) -> Result<Matrix> {
        let Self { path, reading, form, titles } = self;
        let matrix = match form {
            Form::Cells(matrix) => matrix.of(reading.values).whole()?,
            Form::List(list) => list.to_matrix()?.of(reading.values),
        };
        let matrix = if reading.takes_holes { matrix.without_holes(reading.no_match())? } else { matrix };
        matrix.noting(titles).checked(path)
    }

    /// Its matches alone, if it is a list that may leave out the other pairs.
    pub fn to_sparse(&self, takes_means: bool) -> Result<Option<Sparse>> {
        match &self.form {
            Form::List(list) if self.reading.takes_holes => Sparse::of(list, takes_means).map(Some),
            _ => Ok(None),
        }
    }
}

pub(crate) fn open<'a>(path: &'a Path, reading: Reading<'a>) -> Result<Contents<'a>> {
    let values = reading.values;
    let cells = |matrix, titles| match reading.value_column {
        Some(_) => Err(Error::input(path.display(), "it is no list of pairs").remedied("leave out [--value-column=]")),
        None => Ok(Contents { path, reading, form: Form::Cells(matrix), titles }),
    };
    if !path.metadata().at(path)?.is_file() {
        return Err(Error::input(path.display(), "a matrix has to be a file, not a folder or a pipe"));
    }
    let stream = Stream::open(path)?;
    let most_values = MOST_OBJECTS * MOST_OBJECTS / 2;
    if stream.head().starts_with(Array::SIGNATURE) {
        return cells(of_array(path, Array::open(stream, most_values)?, values)?, None);
    } else if stream.head().starts_with(Archive::SIGNATURE) {
        let array = Archive::open(stream)?.array(None, most_values);
        return cells(of_array(path, array.map_err(|error| error.remedied("save the matrix alone"))?, values)?, None);
    } else if let Some(matrix) = phylip::read(path, reading)? {
        return cells(matrix, None);
    }
    let mut table = open_table(path)?;
    if let Some(triangle) = Triangle::find(&mut table, values) {
        return cells(triangle.read(path, table, reading)?, None);
    }
    table.skip_titles();
    let titles = table.titles().map(|titles| format!("took {titles}"));
    match first_id_column(&table, reading) {
        Some(id_column) => Ok(Contents { path, reading, form: Form::List(List { path, id_column, reading }), titles }),
        None => cells(square::read(path, table, reading)?, titles),
    }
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
