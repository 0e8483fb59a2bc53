//! The best in-order matching of two contours, over all start points of the second.
//!
//! Matching two points gains `MATCH` less the L1 distance of their heights, and a skipped point
//! gains nothing. That is the usual edit cost turned round, and needs one addition per cell.

use fearless_simd::{Level, dispatch, i16x32, prelude::*};

use super::heights::{Heights, POINTS, UNIT};

/// What a match saves: two skipped points at a quarter each.
pub const MATCH: i16 = (UNIT / 2.0) as i16;
/// How far the matching may run ahead or behind.
const BAND: usize = 12;
const WIDTH: usize = 2 * BAND + 1;
const LANES: usize = 32;
const VECTORS: usize = POINTS / LANES;
/// Rows of gains computed ahead of their use, so that loads do not wait on the stores.
const ROWS_AHEAD: usize = 8;

pub fn best_gain(a: &Heights, b: &Heights) -> i16 {
    dispatch!(Level::new(), simd => best_gain_in_lanes(simd, a, b))
}

/// One start point per lane. `band[o]` is the cell of row `i` and column `i + o - BAND`.
#[inline(always)]
fn best_gain_in_lanes<S: Simd>(simd: S, a: &Heights, b: &Heights) -> i16 {
    let zeros = [i16x32::splat(simd, 0); VECTORS];
    let mut band = [zeros; WIDTH + 1];
    // Each row stands twice, so that any rotation of it is contiguous.
    let mut gains = [[0; 2 * POINTS]; ROWS_AHEAD];
    for first in (0..POINTS).step_by(ROWS_AHEAD) {
        for (i, row) in (first..).zip(&mut gains) {
            let mut gain = [i16x32::splat(simd, MATCH); VECTORS];
            for (a_run, b_run) in a.iter().zip(b) {
                for (gain, b_heights) in gain.iter_mut().zip(b_run.chunks_exact(LANES)) {
                    *gain -= (i16x32::from_slice(simd, b_heights) - a_run[i]).abs();
                }
            }
            for (v, lanes) in row.chunks_exact_mut(LANES).enumerate() {
                gain[v % VECTORS].store_slice(lanes);
            }
        }
        for (i, row) in (first..).zip(&gains) {
            let mut left = zeros;
            for o in BAND.saturating_sub(i)..WIDTH.min(POINTS + BAND - i) {
                let rotated = &row[i + o - BAND..][..POINTS];
                for (v, gain) in rotated.chunks_exact(LANES).enumerate() {
                    let matched = band[o][v] + i16x32::from_slice(simd, gain);
                    left[v] = matched.max(band[o + 1][v]).max(left[v]);
                    band[o][v] = left[v];
                }
            }
        }
    }
    let [x, y, z] = band[BAND];
    x.max(y).max(z).reduce_max()
}

pub fn plain_best_gain(a: &Heights, b: &Heights) -> i16 {
    let gain = |i: usize, j: usize| MATCH - a.iter().zip(b).map(|(a, b)| (a[i] - b[j]).abs()).sum::<i16>();
    let gains: Vec<Vec<i16>> = (0..POINTS).map(|i| (0..POINTS).map(|j| gain(i, j)).collect()).collect();
    let mut table = [[0; POINTS + 1]; POINTS + 1];
    let from_start = |start: usize| {
        for i in 0..POINTS {
            for j in i.saturating_sub(BAND)..POINTS.min(i + BAND + 1) {
                let matched = table[i][j] + gains[i][(j + start) % POINTS];
                table[i + 1][j + 1] = matched.max(table[i][j + 1]).max(table[i + 1][j]);
            }
        }
        table[POINTS][POINTS]
    };
    (0..POINTS).map(from_start).fold(0, i16::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_equals_the_plain_version() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let [a, b]: [Heights; 2] = [(); 2].map(|()| std::array::from_fn(|_| [(); POINTS].map(|()| rng.i16(-20..20))));
        for level in crate::simd::levels() {
            let found = dispatch!(level, simd => best_gain_in_lanes(simd, &a, &b));
            assert_eq!(found, plain_best_gain(&a, &b), "{level:?}");
        }
    }
}
