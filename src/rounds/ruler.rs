//! From values to the distances that steer rounds, on which a far pair is about 1 apart.

use super::rows::Rows;
use crate::measure::Value;

/// The known values are sampled at so many rows, and so many cells of each.
const SAMPLED_ROWS: usize = 400;
const SAMPLED_CELLS: usize = 200;
/// The shares of the known values at which a ruler of ranks has its marks.
const MARKS: [f32; 16] = [0.0, 0.001, 0.003, 0.01, 0.03, 0.06, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.85, 0.93, 0.98, 1.0];
/// A plain ruler ends at this many times the distance of a far pair, so that an outlier cannot tear the coordinates.
const LONGEST: f32 = 3.0;
/// A gap is this many times the largest distance.
const GAP: f32 = 1.2;

/// A rising curve, which is straight between its marks and level beyond them.
pub(super) struct Ruler {
    /// Each is a value and its distance.
    marks: Vec<(f32, f32)>,
    gap: f32,
}

impl Ruler {
    /// If values `are_lengths`, it only scales them. Otherwise, as for scores or squared distances, it goes by their
    /// ranks among the known ones, so that any measure with the same order gives the same distances.
    pub fn new(rows: &Rows, are_lengths: bool) -> Self {
        let sampled = rows.all.iter().step_by(rows.all.len().div_ceil(SAMPLED_ROWS).max(1));
        let cells = sampled.flat_map(|row| row.cells.iter().step_by(row.cells.len().div_ceil(SAMPLED_CELLS).max(1)));
        let mut values: Vec<_> = cells.filter(|cell| cell.value.is_match()).map(|cell| cell.value.0).collect();
        values.sort_unstable_by(f32::total_cmp);
        let Some(&largest) = values.last() else { return Self { marks: vec![(0.0, 0.0)], gap: 1.0 } };
        let quantile = |share: f32| values[((values.len() - 1) as f32 * share) as usize];

        let mut marks = if are_lengths && quantile(0.99) > 0.0 {
            vec![(0.0, 0.0), (LONGEST * quantile(0.99), LONGEST)]
        } else {
            // The first term is the radius of a ball in three dimensions. The second leaves room between far pairs.
            MARKS.map(|share| (quantile(share), (share + 1e-4).cbrt() + 0.8 * share.powi(4))).to_vec()
        };
        marks.dedup_by_key(|mark| mark.0);
        let mut ruler = Self { marks, gap: 0.0 };
        ruler.gap = (GAP * ruler.distance(Value(largest))).max(1.0);
        ruler
    }

    pub fn distance(&self, value: Value) -> f32 {
        if !value.is_match() {
            return self.gap;
        }
        let above = self.marks.partition_point(|mark| mark.0 < value.0);
        let low = self.marks[above.saturating_sub(1)];
        match self.marks.get(above) {
            Some(high) if above > 0 => low.1 + (high.1 - low.1) * ((value.0 - low.0) / (high.0 - low.0)),
            _ => low.1,
        }
    }
}
