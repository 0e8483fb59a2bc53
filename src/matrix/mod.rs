//! The dissimilarity matrix: square, `f32`, and always in a mapped file.

mod check;
mod pairs;
mod phylip;
mod read;
mod reading;
mod sparse;
mod square;
mod triangle;
mod write;

pub(crate) use read::{Contents, open};
pub(crate) use reading::Reading;
pub(crate) use sparse::Sparse;
pub(crate) use write::Destination;

use std::path::Path;
use std::sync::Arc;

use memmap2::{Mmap, MmapMut};
use ndarray::{ArrayView2, ArrayViewMut1};
use rayon::prelude::*;

use crate::error::{At, Error, Result};
use crate::format;
use crate::measure::{Ceiling, Origin, Scale, Value, ValueKind};

/// The most objects in a matrix, which then takes 160 GB.
const MOST_OBJECTS: usize = 200_000;

/// All distances among some objects. It is checked when it is read: no holes, nothing negative,
/// zeros on the diagonal, and symmetric. Or it holds scores, which have any sign and any diagonal. One that is
/// [measured](Self::compute) has each direction's own value. A pair that is no match is infinitely far.
///
/// ```
/// let matrix = vindex::Matrix::from_fn(3, |a, b| a.abs_diff(b) as f64)?;
/// assert_eq!(matrix.view()[[0, 2]], 2.0);
/// assert_eq!(matrix.name(2), "2");
/// # Ok::<(), vindex::Error>(())
/// ```
#[derive(Clone)]
pub struct Matrix {
    map: Arc<Mmap>,
    start: usize,
    len: usize,
    names: Option<Vec<String>>,
    values: ValueKind,
    notes: Vec<String>,
    /// If it is not symmetric, the row and the column where that shows most, and its source's name.
    asymmetry: Option<(usize, usize, String)>,
}

impl Matrix {
    fn mapped(map: Mmap, start: usize, len: usize) -> Self {
        Self { map: map.into(), start, len, names: None, values: ValueKind::Distances, notes: vec![], asymmetry: None }
    }

    /// Reads a matrix in any format that `docs/matrices.md` lists. A square `f32` `.npy` file is
    /// mapped in place; the others go into a file in the temporary folder.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let matrix = open(path.as_ref(), Reading::DISTANCES)?.into_matrix()?;
        matrix.require_symmetry()?;
        Ok(matrix)
    }

    /// The matrix with the mean of each pair's two directions.
    pub(crate) fn symmetrized(self) -> Result<Self> {
        if self.is_directed() { self.cleaned(true) } else { Ok(self) }
    }

    /// Whether the two directions of some pair differ by more than rounding.
    pub(crate) fn is_directed(&self) -> bool {
        self.asymmetry.is_some()
    }

    /// What was made of its file that the user should hear of, such as a title that was passed over.
    pub(crate) fn notes(&self) -> &[String] {
        &self.notes
    }

    fn noting(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    pub(crate) fn of(self, values: ValueKind) -> Self {
        Self { values, ..self }
    }

    /// Whether it holds scores, and not distances.
    pub(crate) fn is_similarity(&self) -> bool {
        self.values == ValueKind::Scores
    }

    pub(crate) fn value(&self, row: usize, column: usize) -> Value {
        self.values.value(self.row(row)[column])
    }

    /// Where its distances start. For scores, that goes by its own diagonal.
    pub(crate) fn origin(&self) -> Origin {
        if self.is_similarity() { Origin::of_scores(self.view(), &self.view().diag().to_vec()) } else { Origin::Plain }
    }

    /// The scale with this origin, and a ceiling that suits its values.
    pub(crate) fn scale_from(&self, origin: Origin) -> Scale {
        let farthest_in = |row: usize| {
            let values = (0..self.len).filter(|&column| column != row).map(|column| self.value(row, column));
            values.filter(|value| value.is_match()).fold(f32::MIN, |farthest, value| farthest.max(value.0))
        };
        let farthest = (0..self.len).into_par_iter().map(farthest_in).reduce(|| f32::MIN, f32::max);
        let largest = if farthest > f32::MIN { origin.distance(Value(farthest)) } else { 0.0 };
        Scale { origin, ceiling: Ceiling::above(largest, self.has_gaps()) }
    }

    fn has_gaps(&self) -> bool {
        self.cells().par_chunks(1 << 16).any(|cells| !cells.iter().fold(true, |all, cell| all & cell.is_finite()))
    }

    /// It holds only finite distances, as selection needs.
    fn is_plain(&self) -> bool {
        !self.is_similarity() && !self.has_gaps()
    }

    /// The matrix on the scale that suits it.
    pub(crate) fn as_distances(&self) -> Result<Self> {
        if self.is_plain() {
            Ok(self.clone())
        } else {
            self.on_scale(self.scale_from(self.origin()), &std::env::temp_dir())
        }
    }

    /// The matrix with distances in place of its scores and its gaps.
    pub(crate) fn on_scale(&self, scale: Scale, folder: &Path) -> Result<Self> {
        if self.is_plain() {
            return Ok(self.clone());
        }
        let mut draft = Draft::new(folder, self.len)?;
        draft.rows().enumerate().for_each(|(row, cells)| {
            cells.iter_mut().enumerate().for_each(|(column, cell)| *cell = scale.distance(self.value(row, column)));
            cells[row] = 0.0;
        });
        draft.finish(self.names.clone())
    }

    /// The matrix of `distance(row, column)`.
    pub fn from_fn(len: usize, distance: impl Fn(usize, usize) -> f64 + Sync) -> Result<Self> {
        let source = Path::new("the matrix");
        let matrix = read::from_fn(source, ValueKind::Distances, len, distance)?.checked(source)?;
        matrix.require_symmetry().map(|()| matrix)
    }

    /// Names the objects.
    pub(crate) fn named(self, names: Vec<String>) -> Result<Self> {
        check::names_for(&names, self.len).map(|()| self.with_names(names))
    }

    pub(crate) fn with_names(self, names: Vec<String>) -> Self {
        Self { names: Some(names), ..self }
    }

    /// The number of objects.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no objects.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The distances, or the scores.
    pub fn view(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((self.len, self.len), self.cells()).expect("the cells are len by len")
    }

    /// The distances or the scores from one object.
    pub(crate) fn row(&self, row: usize) -> &[f32] {
        &self.cells()[row * self.len..][..self.len]
    }

    /// The objects' names, if the file had any.
    pub(crate) fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// An object's name, or else its row number from 0.
    pub fn name(&self, row: usize) -> String {
        self.names().map_or_else(|| row.to_string(), |names| names[row].clone())
    }

    /// A symmetric copy with these objects in this order. Each pair has the value of its later row.
    pub(crate) fn subset(&self, rows: &[usize], folder: &Path) -> Result<Self> {
        let mut draft = Draft::new(folder, rows.len())?;
        draft.rows().zip(rows).for_each(|(cells, &row)| {
            for (cell, &column) in cells.iter_mut().zip(rows) {
                *cell = if self.is_directed() && column > row { self.row(column)[row] } else { self.row(row)[column] };
            }
        });
        Ok(draft.finish(Some(rows.iter().map(|&row| self.name(row)).collect()))?.of(self.values))
    }

    pub(crate) fn largest(&self) -> f32 {
        self.cells()
            .par_chunks(1 << 16)
            .map(|cells| {
                cells
                    .iter()
                    .fold(0.0, |largest, &cell| if cell > largest && cell < f32::INFINITY { cell } else { largest })
            })
            .reduce(|| 0.0, f32::max)
    }

    fn cells(&self) -> &[f32] {
        bytemuck::cast_slice(&self.map[self.start..][..self.len * self.len * size_of::<f32>()])
    }
}

/// A matrix that is being filled. It starts as zeros.
pub(crate) struct Draft {
    map: MmapMut,
    len: usize,
}

impl Draft {
    pub fn new(folder: &Path, len: usize) -> Result<Self> {
        if len > MOST_OBJECTS {
            return Err(Error::invalid(format!("a matrix of {len} objects is over the limit of {MOST_OBJECTS}")));
        }
        Ok(Self { map: format::scratch_map(folder, ((len * len).max(1) * size_of::<f32>()) as u64)?, len })
    }

    fn temporary(len: usize) -> Result<Self> {
        Self::new(&std::env::temp_dir(), len)
    }

    fn cells(&mut self) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(&mut self.map)[..self.len * self.len]
    }

    fn rows(&mut self) -> rayon::slice::ChunksMut<'_, f32> {
        let len = self.len.max(1);
        self.cells().par_chunks_mut(len)
    }

    pub fn at(&mut self, row: usize, column: usize) -> &mut f32 {
        let len = self.len;
        &mut self.cells()[row * len + column]
    }

    pub fn set_both(&mut self, a: usize, b: usize, distance: f32) {
        *self.at(a, b) = distance;
        *self.at(b, a) = distance;
    }

    /// Sets a block and its mirror image.
    pub fn set_block(&mut self, (top, left): (usize, usize), block: ArrayView2<'_, f32>) {
        let len = self.len;
        for (top, left, block) in [(top, left, block), (left, top, block.t())] {
            for (cells, row) in self.cells()[top * len..].chunks_mut(len).zip(block.rows()) {
                ArrayViewMut1::from(&mut cells[left..][..row.len()]).assign(&row);
            }
        }
    }

    pub fn finish(self, names: Option<Vec<String>>) -> Result<Matrix> {
        let map = self.map.make_read_only().at(Path::new("the matrix"))?;
        Ok(Matrix { names, ..Matrix::mapped(map, 0, self.len) })
    }
}
