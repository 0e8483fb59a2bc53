//! How an index reads its hints, and the rows that it makes of them.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

const LANES: usize = 16;
/// A longer hint is folded onto so many values, which changes its distances by about 2%.
const WIDEST: usize = 1024;
pub(crate) const LONGEST_HINT: usize = 1 << 20;
/// The sum of a row's squares has to fit an `f32`.
const LARGEST: f32 = 1e15;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Form {
    /// The values in each hint; 0 before the first.
    pub length: usize,
    /// Whether the measure makes the hints, or objects bring them.
    pub is_own: bool,
    /// Whether only a hint's direction counts.
    pub by_angle: bool,
}

impl Form {
    pub fn check(&self, hint: &[f32]) -> Result<(), String> {
        let length = hint.len();
        if let Some(place) = hint.iter().position(|value| value.is_nan() || value.abs() > LARGEST) {
            let fault = if hint[place].is_nan() { "NaN (not a number)" } else { "infinite, or beyond 1e15" };
            Err(format!("value {} of its hint is {fault}", place + 1))
        } else if self.length > 0 && length != self.length {
            Err(format!("its hint has {length} values where the others have {}", self.length))
        } else if !(1..=LONGEST_HINT).contains(&length) {
            Err(format!("its hint has {length} values, and a hint has 1 to {LONGEST_HINT}"))
        } else {
            Ok(())
        }
    }

    pub fn width(&self) -> usize {
        self.length.min(WIDEST).next_multiple_of(LANES)
    }

    /// Values past the first round go to random places with random signs, so they cancel on average.
    pub fn row(&self, hint: &[f32]) -> Vec<f32> {
        let mut row = vec![0.0; self.width()];
        row.iter_mut().zip(hint).for_each(|(cell, &value)| *cell = value);
        for (place, &value) in hint.iter().enumerate().take(self.length).skip(WIDEST) {
            let lot = crate::format::lot(place) as usize;
            row[lot / 2 % WIDEST] += if lot.is_multiple_of(2) { value } else { -value };
        }
        let norm = row.iter().map(|&cell| f64::from(cell).powi(2)).sum::<f64>().sqrt();
        if self.by_angle && norm > 0.0 {
            row.iter_mut().for_each(|cell| *cell = (f64::from(*cell) / norm) as f32);
        }
        row
    }
}

/// The squared distance between two rows.
#[inline(always)]
pub(super) fn squared_gap<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [f32x16::splat(simd, 0.0); 2];
    for (a, b) in a.chunks_exact(LANES).zip(b.chunks_exact(LANES)) {
        let gap = f32x16::from_slice(simd, a) - f32x16::from_slice(simd, b);
        sums = [sums[1], gap.mul_add(gap, sums[0])];
    }
    (sums[0] + sums[1]).reduce_sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_keep_the_distances_of_their_hints_and_those_of_long_ones_nearly() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for (length, tolerance) in [(1, 1e-5), (50, 1e-5), (1024, 1e-5), (8000, 0.07)] {
            let [a, b] = [(); 2].map(|()| (0..length).map(|_| rng.f32()).collect::<Vec<_>>());
            let plain = a.iter().zip(&b).map(|(a, b)| (a - b).powi(2)).sum::<f32>();
            let form = Form { length, ..Form::default() };
            for level in crate::simd::levels() {
                let found = fearless_simd::dispatch!(level, simd => squared_gap(simd, &form.row(&a), &form.row(&b)));
                assert!(((found / plain).sqrt() - 1.0).abs() < tolerance, "{length} values at {level:?}");
            }
        }
        assert_eq!(Form { length: 2, is_own: false, by_angle: true }.row(&[3.0, -4.0])[..3], [0.6, -0.8, 0.0]);
    }
}
