//! How far two calls on one pair differ, and what has to be allowed for that.

use serde::{Deserialize, Serialize};

use super::value::Value;

/// A check allows this many times the usual difference. That is over six standard deviations even at a noise of 5%,
/// where values that have doubled still fail it.
const TOLERATED: f32 = 8.0;
/// A bound from the triangle inequality is lowered by this many times the usual difference. Three noisy values go
/// into its use, so that is about 2.5 standard deviations where all three are large.
const SLACK: f32 = 3.0;
/// Up to this share, noise is little more than the rounding that every answer has.
const LIKE_ROUNDING: f32 = 5e-4;

/// Noise may grow with the value or not. So a pair is taken to differ by a `share` of its value, or of `size` if that is more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Noise {
    /// The root mean square of the difference between two calls.
    pub share: f32,
    /// A usual magnitude of the values.
    pub size: f32,
}

impl Noise {
    /// From the values of repeated calls, a list for each pair. Gaps do not count.
    pub fn of(mut repeats: Vec<Vec<Value>>) -> Self {
        repeats.iter_mut().for_each(|values| values.retain(|value| value.is_match()));
        repeats.retain(|values| values.len() > 1);
        let magnitude_and_variance = |values: &Vec<Value>| {
            let count = values.len() as f64;
            let mean = values.iter().map(|value| f64::from(value.0)).sum::<f64>() / count;
            (mean.abs(), values.iter().map(|value| (f64::from(value.0) - mean).powi(2)).sum::<f64>() / (count - 1.0))
        };
        let mut pairs: Vec<_> = repeats.iter().map(magnitude_and_variance).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let size = (pairs.iter().map(|pair| pair.0 * pair.0 + pair.1).sum::<f64>() / pairs.len() as f64).sqrt();
        if pairs.iter().all(|pair| pair.1 == 0.0) {
            return Self::default();
        }
        // Noise that grows with the value shows in the farther half of the pairs, and any other in the nearer half.
        let share_in = |half: &[(f64, f64)]| {
            let squares = half.iter().map(|&(magnitude, variance)| 2.0 * variance / magnitude.max(size).powi(2));
            (squares.sum::<f64>() / half.len() as f64).sqrt()
        };
        let share = pairs.chunks(pairs.len().div_ceil(2)).map(share_in).fold(0.0, f64::max);
        Self { share: share as f32, size: size as f32 }
    }

    /// The difference that a check puts down to noise, at a value of this magnitude.
    pub fn tolerance(self, magnitude: f32) -> f32 {
        TOLERATED * self.share * magnitude.max(self.size)
    }

    /// The share of a distance, or of `size`, by which a bound that is made of it has to be lowered.
    pub fn slack(self) -> f32 {
        (SLACK * self.share).min(1.0)
    }

    /// Whether another call could well put neighbours in another order, so that no answer is exact.
    pub fn blurs_answers(self) -> bool {
        self.share > LIKE_ROUNDING
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_of_either_kind_is_tolerated_and_a_doubling_is_not() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut normal = || (0..12).map(|_| rng.f32()).sum::<f32>() - 6.0;
        for _ in 0..100 {
            for grows_with_value in [false, true] {
                let mut call = |value: f32| value + 0.05 * normal() * if grows_with_value { value } else { 4.0 };
                let repeats = (1..=8).map(|pair| (0..9).map(|_| Value(call(pair as f32))).collect());
                let noise = Noise::of(repeats.collect());
                for value in [0.5, 4.0, 8.0, 30.0] {
                    let (first, second) = (call(value), call(value));
                    assert!((first - second).abs() <= noise.tolerance(first.min(second)));
                }
                let known = call(8.0);
                assert!(2.0 * call(8.0) - known > noise.tolerance(known));
            }
        }
    }
}
