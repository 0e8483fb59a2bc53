//! A net with one hidden layer, whose output is log-odds.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

pub const HIDDEN: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Net {
    /// For each feature, its weight in each hidden unit.
    pub input: Vec<[f32; HIDDEN]>,
    pub hidden_bias: [f32; HIDDEN],
    pub output: [f32; HIDDEN],
    pub output_bias: f32,
}

impl Net {
    pub fn zero(features: usize) -> Self {
        Self {
            input: vec![[0.0; HIDDEN]; features],
            hidden_bias: [0.0; HIDDEN],
            output: [0.0; HIDDEN],
            output_bias: 0.0,
        }
    }

    /// The hidden units from the last features, which many inputs share.
    pub fn start(&self, shared: &[f32]) -> [f32; HIDDEN] {
        let mut units = self.hidden_bias;
        for (feature, weights) in shared.iter().rev().zip(self.input.iter().rev()) {
            units.iter_mut().zip(weights).for_each(|(unit, weight)| *unit += feature * weight);
        }
        units
    }

    pub fn score_one(&self, features: &[f32]) -> f32 {
        let units = self.start(features).into_iter().zip(self.output);
        units.fold(self.output_bias, |score, (unit, weight)| score + unit.max(0.0) * weight)
    }

    /// `own` are the first features, in two parts.
    #[inline(always)]
    pub fn score<S: Simd>(&self, simd: S, start: &[f32; HIDDEN], own: [&[f32x16<S>]; 2]) -> f32x16<S> {
        // Half of the registers hold sums, which hides the latency of each and leaves room for the operands.
        match S::f32s::LEN {
            16.. => self.score_by::<S, 16>(simd, start, own),
            8.. => self.score_by::<S, 4>(simd, start, own),
            _ => self.score_by::<S, 2>(simd, start, own),
        }
    }

    #[inline(always)]
    fn score_by<S: Simd, const TOGETHER: usize>(
        &self,
        simd: S,
        start: &[f32; HIDDEN],
        own: [&[f32x16<S>]; 2],
    ) -> f32x16<S> {
        let mut sums = [f32x16::splat(simd, 0.0); 4];
        for first in (0..HIDDEN).step_by(TOGETHER) {
            let mut units = [sums[0]; TOGETHER];
            for (unit, &start) in units.iter_mut().zip(&start[first..]) {
                *unit = f32x16::splat(simd, start);
            }
            for (features, input) in [(own[0], &self.input[..]), (own[1], &self.input[own[0].len()..])] {
                for (feature, weights) in features.iter().zip(input) {
                    for (unit, &weight) in units.iter_mut().zip(&weights[first..first + TOGETHER]) {
                        *unit = feature.mul_add(weight, *unit);
                    }
                }
            }
            for (place, (unit, &weight)) in units.iter().zip(&self.output[first..]).enumerate() {
                sums[place % 4] = unit.max(0.0).mul_add(weight, sums[place % 4]);
            }
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3]) + self.output_bias
    }
}

#[cfg(test)]
impl Net {
    pub fn random(features: usize, rng: &mut fastrand::Rng) -> Self {
        let mut row = || [(); HIDDEN].map(|()| rng.f32() - 0.5);
        Self { input: (0..features).map(|_| row()).collect(), hidden_bias: row(), output: row(), output_bias: 0.3 }
    }

    pub fn plain_score(&self, features: &[f32]) -> f64 {
        let unit = |unit: usize| {
            let terms = features.iter().zip(&self.input).map(|(&x, weights)| f64::from(x) * f64::from(weights[unit]));
            (terms.sum::<f64>() + f64::from(self.hidden_bias[unit])).max(0.0) * f64::from(self.output[unit])
        };
        (0..HIDDEN).map(unit).sum::<f64>() + f64::from(self.output_bias)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: usize = 18;
    const SHARED: usize = 6;

    #[test]
    fn the_lanes_equal_the_plain_net_at_every_level() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let (model, shared) = (Net::random(OWN + SHARED, rng), [(); SHARED].map(|()| rng.f32()));
        let own = [(); OWN].map(|()| [(); 16].map(|()| 4.0 * rng.f32() - 2.0));
        for level in crate::simd::levels() {
            let scores = fearless_simd::dispatch!(level, simd => {
                let own = own.map(|lanes| f32x16::from_slice(simd, &lanes));
                model.score(simd, &model.start(&shared), [&own[..11], &own[11..]]).to_array()
            });
            for (lane, score) in scores.into_iter().enumerate() {
                let features: [f32; OWN + SHARED] =
                    std::array::from_fn(|i| if i < OWN { own[i][lane] } else { shared[i - OWN] });
                assert!((f64::from(score) - model.plain_score(&features)).abs() < 1e-4, "{level:?}");
                assert!((score - model.score_one(&features)).abs() < 1e-4);
            }
        }
    }
}
