//! Whether a square of numbers is a dissimilarity matrix, and if not, where and why.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::Path;

use rayon::prelude::*;

use super::reading::HOLES_REMEDY;
use super::{Draft, Matrix};
use crate::error::{Error, Result};
use crate::measure::{SCORES_REMEDY, Value};

/// What counts as rounding: around 0 as a share of the objects' [sizes](Matrix::sizes), and between
/// the two directions of a pair as a share of that pair.
const NOISE_AT_ZERO: f32 = 1e-6;
const NOISE_ON_DIAGONAL: f32 = 1e-4;
const NOISE_IN_PAIR: f32 = 1e-4;
/// A row's size is estimated from `SAMPLED` entries, and is at most `MOST_SPREAD` times their lower quartile.
const SAMPLED: usize = 64;
const MOST_SPREAD: f32 = 10.0;
const TILE: usize = 64;

/// A cell, and by how much more than rounding it differs from its mirror image.
#[derive(Clone, Copy)]
struct Asymmetry {
    excess: f32,
    row: usize,
    column: usize,
}

impl Matrix {
    /// Refuses faults, and removes rounding noise.
    pub(super) fn checked(self, source: &Path) -> Result<Self> {
        let fault = |row, column, cause: String| fault_at(source.display(), self.names(), row, column, cause);
        distinct(self.names().unwrap_or_default()).map_err(|cause| Error::input(source.display(), cause))?;
        let sizes = self.sizes();
        let is_similarity = self.is_similarity();

        let diagonal = |row: usize| self.row(row)[row];
        if let Some(row) = (0..self.len).find(|&row| !is_similarity && diagonal(row) > sizes[row] * NOISE_ON_DIAGONAL) {
            let fault = fault(row, row, format!("the diagonal holds {} where a distance must be 0", diagonal(row)));
            let may_be_scores = (0..self.len).all(|row| diagonal(row) > 0.0);
            return Err(if may_be_scores { fault.remedied(SCORES_REMEDY) } else { fault });
        }
        let no_match = self.values.shown(Value::NO_MATCH);
        let is_sound = |row, column, cell: f32| {
            cell == no_match
                || cell.abs() <= 1e37 && (cell >= 0.0 || is_similarity || -cell <= zero_noise(&sizes, row, column))
        };
        let unsound = |row| Some((row, (0..).zip(self.row(row)).position(|(at, &cell)| !is_sound(row, at, cell))?));
        if let Some((row, column)) = (0..self.len).into_par_iter().find_map_first(unsound) {
            let cell = self.row(row)[column];
            let hint = if cell == -1.0 { " (PHYLIP writes -1 for a distance that is undefined)" } else { "" };
            return Err(match self.values.checked(cell.into()) {
                Err(error) if cell.is_nan() => fault(row, column, error.facts()).remedied(HOLES_REMEDY),
                Err(error) if is_similarity || !(f32::MIN..0.0).contains(&cell) => fault(row, column, error.facts()),
                _ => fault(row, column, format!("the distance {cell} is negative{hint}")).remedied(SCORES_REMEDY),
            });
        }

        let Asymmetry { excess, row, column } = self.worst_pair(&sizes);
        // Distances are ordered by their bits, so -0 is noise too.
        let is_clean =
            excess == f32::NEG_INFINITY && (is_similarity || (0..self.len).all(|row| diagonal(row).to_bits() == 0));
        let matrix = if is_clean { self } else { self.cleaned(excess <= 0.0)? };
        Ok(Self { asymmetry: (excess > 0.0).then(|| (row, column, source.display().to_string())), ..matrix })
    }

    /// Fills each hole with the pair's other direction, or else with `no_match`.
    pub(super) fn without_holes(self, no_match: f32) -> Result<Self> {
        if !self.cells().par_iter().any(|cell| cell.is_nan()) {
            return Ok(self);
        }
        self.rewritten(|matrix, row, column| {
            let unknown = if row == column && !matrix.is_similarity() { 0.0 } else { no_match };
            [matrix.row(row)[column], matrix.row(column)[row]]
                .into_iter()
                .find(|cell| !cell.is_nan())
                .unwrap_or(unknown)
        })
    }

    /// Finds out whether a matrix that was measured in both directions is symmetric.
    pub(crate) fn compared_both_ways(self) -> Self {
        let Asymmetry { excess, row, column } = self.worst_pair(&self.sizes());
        Self { asymmetry: (excess > 0.0).then(|| (row, column, "the matrix".into())), ..self }
    }

    pub(crate) fn require_symmetry(&self) -> Result<()> {
        let Some(&(row, column, ref source)) = self.asymmetry.as_ref() else { return Ok(()) };
        let (there, back) = (self.row(row)[column], self.row(column)[row]);
        let cause = format!("the matrix is not symmetric, most of all here: {there} one way and {back} the other");
        Err(fault_at(source, self.names(), row, column, cause).remedied("[--symmetrize] takes their mean"))
    }

    /// How large each object's entries are. A value that stands for "unreachable" counts once however
    /// often it comes, so that it cannot make real faults look like rounding.
    fn sizes(&self) -> Vec<f32> {
        let largest = self.largest().min(f32::MAX);
        let size = |row: usize| {
            let cells = self.row(row).iter().step_by(self.len.div_ceil(SAMPLED)).map(|cell| cell.abs());
            let mut cells: Vec<_> =
                cells.filter(|&cell| cell.is_finite() && cell > NOISE_AT_ZERO * largest.min(1.0)).collect();
            cells.sort_by(f32::total_cmp);
            cells.dedup();
            cells.get(cells.len() / 4).map_or(largest.min(1.0), |quartile| largest.min(quartile * MOST_SPREAD))
        };
        (0..self.len).into_par_iter().map(size).collect()
    }

    /// The pair whose directions differ most. The excess is minus infinity if no pair differs at all or lies below 0.
    fn worst_pair(&self, sizes: &[f32]) -> Asymmetry {
        let none = Asymmetry { excess: f32::NEG_INFINITY, row: 0, column: 0 };
        let worse = |a: Asymmetry, b: Asymmetry| if b.excess > a.excess { b } else { a };
        let cells = self.cells();
        let n = self.len;
        let is_below_zero = |cell: f32| !self.is_similarity() && cell.is_sign_negative();
        let in_band = |top: usize| {
            let mut worst = none;
            for left in (top..n).step_by(TILE) {
                for row in top..n.min(top + TILE) {
                    for column in left.max(row + 1)..n.min(left + TILE) {
                        let (there, back) = (cells[row * n + column], cells[column * n + row]);
                        if there != back || is_below_zero(there) || is_below_zero(back) {
                            let pair_noise = NOISE_IN_PAIR * there.abs().max(back.abs()).min(f32::MAX);
                            let excess = (there - back).abs() - pair_noise - zero_noise(sizes, row, column);
                            worst = worse(worst, Asymmetry { excess, row, column });
                        }
                    }
                }
            }
            worst
        };
        (0..n).into_par_iter().step_by(TILE).map(in_band).reduce(|| none, worse)
    }

    /// A copy with no noise around 0, and if it `takes_means`, with the mean of each pair's two directions.
    pub(super) fn cleaned(self, takes_means: bool) -> Result<Self> {
        self.rewritten(|matrix, row, column| {
            let cell = matrix.row(row)[column];
            let value = if takes_means { mean(cell, matrix.row(column)[row]) } else { cell };
            if matrix.is_similarity() || value > 0.0 && column != row { value } else { 0.0 }
        })
    }

    /// A copy whose cells are `value(self, row, column)`.
    pub(super) fn rewritten(self, value: impl Fn(&Self, usize, usize) -> f32 + Sync) -> Result<Self> {
        let mut draft = Draft::temporary(self.len)?;
        draft.rows().enumerate().for_each(|(row, cells)| {
            for (column, cell) in cells.iter_mut().enumerate() {
                *cell = value(&self, row, column);
            }
        });
        Ok(draft.finish(self.names)?.of(self.values).noting(self.notes))
    }
}

fn zero_noise(sizes: &[f32], row: usize, column: usize) -> f32 {
    sizes[row].min(sizes[column]) * NOISE_AT_ZERO
}

/// An error in one cell of the matrix from `source`.
pub(super) fn fault_at(source: impl Display, names: Option<&[String]>, row: usize, col: usize, cause: String) -> Error {
    Error::input(format!("{source}, {}", place(names, row, col)), cause)
}

/// A cell's place for a message, counted from 1 as a spreadsheet does.
pub(super) fn place(names: Option<&[String]>, row: usize, column: usize) -> String {
    let name =
        |index: usize| names.and_then(|names| names.get(index)).map_or(String::new(), |name| format!(" ({name})"));
    format!("row {}{}, column {}{}", row + 1, name(row), column + 1, name(column))
}

pub(super) fn names_for(names: &[String], objects: usize) -> Result<()> {
    if names.len() != objects {
        return Err(Error::invalid(format!("there are {} names for a matrix of {objects} objects", names.len())));
    }
    distinct(names).map_err(Error::Invalid)
}

/// Whether a pair's two directions differ by more than rounding.
pub(super) fn differ(there: f32, back: f32) -> bool {
    (there - back).abs() > NOISE_IN_PAIR * there.abs().min(back.abs())
}

/// The mean of a pair's two directions. Where only one is a match, that one counts.
pub(super) fn mean(there: f32, back: f32) -> f32 {
    match (there.is_finite(), back.is_finite()) {
        (true, true) => there.midpoint(back),
        (true, false) => there,
        (false, _) => back,
    }
}

fn distinct(names: &[String]) -> Result<(), String> {
    let mut seen = HashSet::new();
    for (row, name) in names.iter().enumerate() {
        if name.is_empty() {
            return Err(format!("object {} has no name", row + 1));
        } else if !seen.insert(name) {
            return Err(format!("the name {name:?} stands for more than one object"));
        }
    }
    Ok(())
}
