//! Measured nodes that nothing had linked to. They speak for groups too large for links.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use super::rows::Row;
use crate::lanes::{LANES, transposed};
use crate::simd::bits;

/// The columns by which nodes are compared.
const COLUMNS: usize = 16;
/// Each is compared with every candidate.
const MOST: usize = 128;

/// The start of a vector, in the search's unit.
type Place = [f32; COLUMNS];

/// The landmark whose place is most like a node's.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Lookalike {
    /// The mean of the squared gaps between the two places.
    pub squared_gap: f32,
    pub distance: f32,
}

impl Lookalike {
    pub const NONE: Self = Self { squared_gap: 1e12, distance: 0.0 };
}

/// Candidates that were placed together, a lane each.
#[repr(align(64))]
struct Group {
    columns: [[f32; LANES]; COLUMNS],
    /// Those of their lookalikes. Spare lanes hold 0, which no landmark improves on.
    squared_gaps: [f32; LANES],
    first_slot: usize,
}

pub(super) struct Landmarks {
    /// For each column, what turns it into the search's unit; 0 for one that cannot be used.
    per_unit: Place,
    all: Vec<(Place, f32)>,
    groups: Vec<Group>,
}

impl Landmarks {
    pub fn new(vantages: &[Option<u32>], per_unit: f32, candidates: usize) -> Self {
        let per_unit = std::array::from_fn(|column| vantages.get(column).copied().flatten().map_or(0.0, |_| per_unit));
        Self { per_unit, all: vec![], groups: Vec::with_capacity(candidates / LANES * 3 / 2) }
    }

    /// Takes the candidates in these slots, which are at most 16, and gives their lookalikes.
    #[inline(always)]
    pub fn place<S: Simd>(&mut self, simd: S, slots: Range<usize>, rows: &[&Row; LANES]) -> [Lookalike; LANES] {
        let mut places = [f32x16::from_slice(simd, &self.per_unit); LANES];
        for (place, row) in places.iter_mut().zip(rows) {
            *place *= f32x16::from_slice(simd, &row[..COLUMNS]);
        }
        let (mut columns, zero) = ([[0.0; LANES]; COLUMNS], f32x16::splat(simd, 0.0));
        for (column, lanes) in columns.iter_mut().zip(transposed(places)) {
            *column = lanes.to_array();
        }
        let (mut least, mut distances) = (zero + Lookalike::NONE.squared_gap, zero + Lookalike::NONE.distance);
        for (landmark, distance) in &self.all {
            let gaps = squared_gaps(simd, &columns, landmark);
            let is_less = gaps.simd_lt(least);
            (least, distances) = (is_less.select(gaps, least), is_less.select(zero + *distance, distances));
        }
        let is_used = f32x16::from_fn(simd, |lane| lane as f32).simd_lt(slots.len() as f32);
        self.groups.push(Group {
            columns,
            squared_gaps: is_used.select(least, zero).to_array(),
            first_slot: slots.start,
        });
        let (first, second) = least.interleave(distances);
        bytemuck::cast([first.to_array(), second.to_array()])
    }

    /// Adds a landmark if there is room. `improve` gets the slots whose lookalike it becomes.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, row: &Row, distance: f32, mut improve: impl FnMut(usize, Lookalike)) {
        if self.all.len() == MOST {
            return;
        }
        let landmark = std::array::from_fn(|column| row[column] * self.per_unit[column]);
        self.all.push((landmark, distance));
        for group in &mut self.groups {
            let gaps = squared_gaps(simd, &group.columns, &landmark);
            for lane in bits(gaps.simd_lt(f32x16::from_slice(simd, &group.squared_gaps)).to_bitmask()) {
                group.squared_gaps[lane] = gaps[lane];
                improve(group.first_slot + lane, Lookalike { squared_gap: gaps[lane], distance });
            }
        }
    }
}

#[inline(always)]
fn squared_gaps<S: Simd>(simd: S, columns: &[[f32; LANES]; COLUMNS], landmark: &Place) -> f32x16<S> {
    let mut sums = [f32x16::splat(simd, 0.0); 2];
    for column in 0..COLUMNS {
        let gap = f32x16::from_slice(simd, &columns[column]) - landmark[column];
        sums[column % 2] = gap.mul_add(gap, sums[column % 2]);
    }
    (sums[0] + sums[1]) * (1.0 / COLUMNS as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lookalike_is_the_landmark_with_the_least_gaps_in_the_usable_columns() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let [rows, marks] = [(); 2].map(|()| [(); LANES].map(|()| -> Row { std::array::from_fn(|_| rng.f32()) }));
        for level in crate::simd::levels() {
            let mut landmarks = Landmarks::new(&[None, Some(0), Some(0), Some(0)], 2.0, 0);
            let mut found = vec![];
            for (number, mark) in (0u8..).zip(&marks) {
                fearless_simd::dispatch!(level, simd => {
                    if number == 3 {
                        found = landmarks.place(simd, 0..13, &rows.each_ref())[..13].to_vec();
                    }
                    landmarks.add(simd, mark, number.into(), |slot, lookalike| found[slot] = lookalike);
                });
            }
            for (row, found) in rows.iter().zip(found) {
                let gap = |mark: usize| (1..4).map(|i| (2.0 * (row[i] - marks[mark][i])).powi(2) / 16.0).sum::<f32>();
                let best = (0..LANES).min_by(|&a, &b| gap(a).total_cmp(&gap(b))).unwrap();
                assert!(found.distance == best as f32 && (found.squared_gap - gap(best)).abs() < 1e-6);
            }
        }
    }
}
