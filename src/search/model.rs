//! The net that rates candidates: one hidden layer, and the log-odds of being in the answer.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::features::FEATURES;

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

    #[inline(always)]
    pub fn score<S: Simd>(&self, simd: S, features: &[f32x16<S>; FEATURES]) -> f32x16<S> {
        // Eight sums at a time are enough to hide the latency of each, and fit the registers.
        const TOGETHER: usize = 8;
        let mut score = f32x16::splat(simd, self.output_bias);
        for first in (0..HIDDEN).step_by(TOGETHER) {
            let mut units = [score; TOGETHER];
            for (unit, &bias) in units.iter_mut().zip(&self.hidden_bias[first..]) {
                *unit = f32x16::splat(simd, bias);
            }
            for (feature, weights) in features.iter().zip(&self.input) {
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
