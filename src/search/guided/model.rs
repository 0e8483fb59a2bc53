//! The net that rates candidates: one hidden layer, and the log-odds of being in the answer.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::features::{FEATURES, OWN, SHARED};

pub const HIDDEN: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// For each feature, its weight in each hidden unit.
    pub input: [[f32; HIDDEN]; FEATURES],
    pub hidden_bias: [f32; HIDDEN],
    pub output: [f32; HIDDEN],
    pub output_bias: f32,
}

impl Model {
    pub const ZERO: Self =
        Self { input: [[0.0; HIDDEN]; FEATURES], hidden_bias: [0.0; HIDDEN], output: [0.0; HIDDEN], output_bias: 0.0 };

    /// The rule before any training: prefer a like vantage vector, and links from near objects.
    pub fn untrained() -> Self {
        const LOG_VECTOR_GAP: usize = 0;
        const SHARE_OF_WEIGHT: usize = 15;
        let mut model = Self::ZERO;
        (model.input[LOG_VECTOR_GAP][0], model.input[SHARE_OF_WEIGHT][0]) = (-1.0, 5.0);
        (model.hidden_bias[0], model.output[0], model.output_bias) = (20.0, 1.0, -23.0);
        model
    }

    /// The hidden units before any candidate's own features.
    pub fn start(&self, shared: [f32; SHARED]) -> [f32; HIDDEN] {
        let weighted = |unit: usize| shared.iter().zip(&self.input[OWN..]).map(move |(x, weights)| x * weights[unit]);
        std::array::from_fn(|unit| weighted(unit).fold(self.hidden_bias[unit], |sum, term| sum + term))
    }

    #[inline(always)]
    pub fn score<S: Simd>(&self, simd: S, start: &[f32; HIDDEN], own: &[f32x16<S>; OWN]) -> f32x16<S> {
        // Eight registers of sums hide the latency of each, and leave room for the operands.
        match S::f32s::LEN {
            16.. => self.score_by::<S, 8>(simd, start, own),
            8.. => self.score_by::<S, 4>(simd, start, own),
            _ => self.score_by::<S, 2>(simd, start, own),
        }
    }

    #[inline(always)]
    fn score_by<S: Simd, const TOGETHER: usize>(
        &self,
        simd: S,
        start: &[f32; HIDDEN],
        own: &[f32x16<S>; OWN],
    ) -> f32x16<S> {
        let mut score = f32x16::splat(simd, self.output_bias);
        for first in (0..HIDDEN).step_by(TOGETHER) {
            let mut units = [score; TOGETHER];
            for (unit, &start) in units.iter_mut().zip(&start[first..]) {
                *unit = f32x16::splat(simd, start);
            }
            for (feature, weights) in own.iter().zip(&self.input) {
                for (unit, &weight) in units.iter_mut().zip(&weights[first..first + TOGETHER]) {
                    *unit = feature.mul_add(weight, *unit);
                }
            }
            for (unit, &weight) in units.iter().zip(&self.output[first..]) {
                score = unit.max(0.0).mul_add(weight, score);
            }
        }
        score
    }
}

#[cfg(test)]
impl Model {
    pub fn random(rng: &mut fastrand::Rng) -> Self {
        let mut row = || [(); HIDDEN].map(|()| rng.f32() - 0.5);
        Self { input: [(); FEATURES].map(|()| row()), hidden_bias: row(), output: row(), output_bias: 0.3 }
    }

    pub fn plain_score(&self, features: &[f32; FEATURES]) -> f64 {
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

    #[test]
    fn the_lanes_equal_the_plain_net_at_every_level() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let (model, shared) = (Model::random(rng), [(); SHARED].map(|()| rng.f32()));
        let own = [(); OWN].map(|()| [(); 16].map(|()| 4.0 * rng.f32() - 2.0));
        for level in crate::simd::levels() {
            let scores = fearless_simd::dispatch!(level, simd => {
                model.score(simd, &model.start(shared), &own.map(|lanes| f32x16::from_slice(simd, &lanes))).to_array()
            });
            for (lane, score) in scores.into_iter().enumerate() {
                let features = std::array::from_fn(|i| if i < OWN { own[i][lane] } else { shared[i - OWN] });
                assert!((f64::from(score) - model.plain_score(&features)).abs() < 1e-4, "{level:?}");
            }
        }
    }
}
