//! Whether a square of numbers is a dissimilarity matrix, and if not, where and why.

use std::collections::HashSet;
use std::path::Path;

use rayon::prelude::*;

use super::{Draft, Matrix};
use crate::error::{Error, Result};
use crate::measure::SCORES_REMEDY;

/// What counts as rounding: around 0 as a share of the largest entry, and between the two
/// directions of a pair as a share of that pair.
const NOISE_AT_ZERO: f32 = 1e-6;
const NOISE_ON_DIAGONAL: f32 = 1e-4;
const NOISE_IN_PAIR: f32 = 1e-4;
const TILE: usize = 64;

impl Matrix {
    /// Refuses faults, and removes rounding noise.
    pub(super) fn checked(self, source: &Path, symmetrize: bool) -> Result<Self> {
        let fault = |row, column, cause: String| {
            Error::input(format!("{}, {}", source.display(), self.place(row, column)), cause)
        };
        self.names().map_or(Ok(()), distinct).map_err(|cause| Error::input(source.display(), cause))?;
        let (largest, is_similarity) = (self.largest(), self.is_similarity());
        let zero_noise = if largest.is_finite() { largest * NOISE_AT_ZERO } else { 0.0 };

        let diagonal = |row: usize| self.row(row)[row];
        if let Some(row) = (0..self.len).find(|&row| !is_similarity && diagonal(row) > largest * NOISE_ON_DIAGONAL) {
            let fault = fault(row, row, format!("the diagonal holds {} where a distance must be 0", diagonal(row)));
            return Err(if (0..self.len).all(|row| diagonal(row) > 0.0) {
                fault.remedied(SCORES_REMEDY)
            } else {
                fault
            });
        }
        let is_sound = |cell: &f32| (if is_similarity { -1e37 } else { -zero_noise }..=1e37).contains(cell);
        let unsound = |row| Some((row, self.row(row).iter().position(|cell| !is_sound(cell))?));
        if let Some((row, column)) = (0..self.len).into_par_iter().find_map_first(unsound) {
            let cell = self.row(row)[column];
            let hint = if cell == -1.0 { " (PHYLIP writes -1 for a distance that is undefined)" } else { "" };
            return Err(match self.values.checked(cell.into()) {
                Err(error) if is_similarity || !(f32::MIN..0.0).contains(&cell) => fault(row, column, error.facts()),
                _ => fault(row, column, format!("the distance {cell} is negative{hint}")).remedied(SCORES_REMEDY),
            });
        }

        let (excess, row, column) = self.worst_pair(zero_noise);
        if excess > 0.0 && !symmetrize {
            let (there, back) = (self.row(row)[column], self.row(column)[row]);
            let cause = format!("the matrix is not symmetric, most of all here: {there} one way and {back} the other");
            return Err(fault(row, column, cause).remedied("[--symmetrize] takes their mean"));
        }
        // Distances are ordered by their bits, so -0 is noise too.
        let is_clean =
            excess == f32::NEG_INFINITY && (is_similarity || (0..self.len).all(|row| diagonal(row).to_bits() == 0));
        if is_clean { Ok(self) } else { self.cleaned() }
    }

    /// The pair whose directions differ most beyond rounding. The excess is minus infinity if
    /// no pair differs at all or lies below 0.
    fn worst_pair(&self, zero_noise: f32) -> (f32, usize, usize) {
        let none = (f32::NEG_INFINITY, 0, 0);
        let worse = |a: (f32, usize, usize), b: (f32, usize, usize)| if b.0 > a.0 { b } else { a };
        let (cells, n) = (self.cells(), self.len);
        let in_band = |top: usize| {
            let mut worst = none;
            for left in (top..n).step_by(TILE) {
                for row in top..n.min(top + TILE) {
                    for column in left.max(row + 1)..n.min(left + TILE) {
                        let (there, back) = (cells[row * n + column], cells[column * n + row]);
                        if there != back
                            || !self.is_similarity() && (there.is_sign_negative() || back.is_sign_negative())
                        {
                            let excess =
                                (there - back).abs() - NOISE_IN_PAIR * there.abs().max(back.abs()) - zero_noise;
                            worst = worse(worst, (excess, row, column));
                        }
                    }
                }
            }
            worst
        };
        (0..n).into_par_iter().step_by(TILE).map(in_band).reduce(|| none, worse)
    }

    fn cleaned(self) -> Result<Self> {
        let mut draft = Draft::temporary(self.len)?;
        draft.rows().enumerate().for_each(|(row, cells)| {
            for (column, cell) in cells.iter_mut().enumerate() {
                let mean = self.row(row)[column].midpoint(self.row(column)[row]);
                *cell = if self.is_similarity() || mean > 0.0 && column != row { mean } else { 0.0 };
            }
        });
        Ok(draft.finish(self.names)?.of(self.values))
    }

    fn place(&self, row: usize, column: usize) -> String {
        place(self.names(), row, column)
    }
}

/// A cell's place for a message, counted from 1 as a spreadsheet does.
pub(super) fn place(names: Option<&[String]>, row: usize, column: usize) -> String {
    let name =
        |index: usize| names.and_then(|names| names.get(index)).map_or(String::new(), |name| format!(" ({name})"));
    format!("row {}{}, column {}{}", row + 1, name(row), column + 1, name(column))
}

pub(super) fn distinct(names: &[String]) -> Result<(), String> {
    let mut seen = HashSet::new();
    match names.iter().position(|name| name.is_empty() || !seen.insert(name)) {
        Some(row) if names[row].is_empty() => Err(format!("object {} has no name", row + 1)),
        Some(row) => Err(format!("the name {:?} stands for more than one object", names[row])),
        None => Ok(()),
    }
}
