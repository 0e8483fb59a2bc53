//! Fits a net to examples, by the logistic loss and Adam.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::layers::{HIDDEN, Net};
use crate::lanes::LANES;

const BATCH: usize = 128;
/// Examples shown in all, and the most passes over them.
const PRESENTATIONS: usize = 600_000;
const MOST_PASSES: usize = 12;
const LEARNING_RATE: f32 = 0.01;
const WEIGHT_DECAY: f32 = 0.02;

#[derive(Clone)]
pub(crate) struct Example<const FEATURES: usize> {
    pub features: [f32; FEATURES],
    /// From 0 to 1.
    pub target: f32,
}

impl<const FEATURES: usize> Example<FEATURES> {
    pub fn is_finite(&self) -> bool {
        self.features.iter().all(|feature| feature.is_finite())
    }
}

/// A new net.
pub(crate) fn fit<const FEATURES: usize>(examples: &[Example<FEATURES>], seed: u64) -> Net {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let mut model = Net::zero(FEATURES);
    for weight in model.input.as_flattened_mut().iter_mut().chain(&mut model.output) {
        *weight = (rng.f32() - 0.5) * 0.5;
    }
    model.output_bias = -2.0;
    let passes = PRESENTATIONS.div_ceil(examples.len()).min(MOST_PASSES);
    trained(model, examples, &Standard::of(examples), passes, rng)
}

/// Trains a net further, in so many `passes` over the examples.
pub(crate) fn refit<const FEATURES: usize>(
    mut model: Net,
    examples: &[Example<FEATURES>],
    passes: usize,
    seed: u64,
) -> Net {
    let standards = Standard::of(examples);
    for (weights, standard) in model.input.iter_mut().zip(&standards) {
        for (weight, bias) in weights.iter_mut().zip(&mut model.hidden_bias) {
            *bias += *weight * standard.mean;
            *weight /= standard.factor;
        }
    }
    trained(model, examples, &standards, passes, &mut fastrand::Rng::with_seed(seed))
}

/// What gives a feature a mean of 0 and a spread of 1.
struct Standard {
    mean: f32,
    factor: f32,
}

impl Standard {
    fn of<const FEATURES: usize>(examples: &[Example<FEATURES>]) -> [Self; FEATURES] {
        let mut sums = [0.0; FEATURES];
        let mut squares = [0.0; FEATURES];
        for example in examples {
            for ((sum, square), &feature) in sums.iter_mut().zip(&mut squares).zip(&example.features) {
                *sum += f64::from(feature);
                *square += f64::from(feature).powi(2);
            }
        }
        std::array::from_fn(|feature| {
            let mean = sums[feature] / examples.len() as f64;
            let spread = (squares[feature] / examples.len() as f64 - mean * mean).max(0.0).sqrt();
            Self { mean: mean as f32, factor: 1.0 / (spread as f32).max(0.05) }
        })
    }
}

/// Takes a net of standardised features, and returns one of the features as they are.
fn trained<const FEATURES: usize>(
    mut model: Net,
    examples: &[Example<FEATURES>],
    standards: &[Standard; FEATURES],
    passes: usize,
    rng: &mut fastrand::Rng,
) -> Net {
    let standardised = |example: &Example<FEATURES>| Example::<FEATURES> {
        features: std::array::from_fn(|i| (example.features[i] - standards[i].mean) * standards[i].factor),
        ..*example
    };
    let mut examples: Vec<_> = examples.iter().map(standardised).collect();
    let mut adam = Adam {
        mean: Net::zero(FEATURES),
        square: Net::zero(FEATURES),
        step: 0,
        steps: passes * examples.len().div_ceil(BATCH),
    };
    for _ in 0..passes {
        rng.shuffle(&mut examples);
        for batch in examples.chunks(BATCH) {
            let gradient = dispatch!(Level::new(), simd => gradient(simd, &model, batch));
            adam.update(&mut model, gradient);
        }
    }
    for (weights, standard) in model.input.iter_mut().zip(standards) {
        for (weight, bias) in weights.iter_mut().zip(&mut model.hidden_bias) {
            *weight *= standard.factor;
            *bias -= *weight * standard.mean;
        }
    }
    model
}

/// The hidden units are in the lanes.
#[inline(always)]
fn gradient<S: Simd, const FEATURES: usize>(simd: S, model: &Net, batch: &[Example<FEATURES>]) -> Net {
    const VECTORS: usize = HIDDEN / LANES;
    let (mut gradient, zero) = (Net::zero(FEATURES), f32x16::splat(simd, 0.0));
    let mut hidden = [[zero; VECTORS]; BATCH];
    for (example, hidden) in batch.iter().zip(&mut hidden) {
        let mut score = zero;
        for (vector, unit) in hidden.iter_mut().enumerate() {
            *unit = lanes(simd, &model.hidden_bias, vector);
            for (&feature, weights) in example.features.iter().zip(&model.input) {
                *unit = lanes(simd, weights, vector).mul_add(feature, *unit);
            }
            score = unit.max(zero).mul_add(lanes(simd, &model.output, vector), score);
        }
        let score = (model.output_bias + score.reduce_sum()).clamp(-20.0, 20.0);
        let error = (1.0 / (1.0 + (-score).exp()) - example.target) / BATCH as f32;
        gradient.output_bias += error;
        // From here on `hidden` holds each unit's error.
        for (vector, unit) in hidden.iter_mut().enumerate() {
            unit.max(zero)
                .mul_add(error, lanes(simd, &gradient.output, vector))
                .store_slice(&mut gradient.output[vector * LANES..][..LANES]);
            *unit = unit.simd_gt(zero).select(lanes(simd, &model.output, vector) * error, zero);
        }
    }
    for vector in 0..VECTORS {
        let (mut bias, mut input) = (zero, [zero; FEATURES]);
        for (example, errors) in batch.iter().zip(&hidden) {
            bias += errors[vector];
            for (sum, &feature) in input.iter_mut().zip(&example.features) {
                *sum = errors[vector].mul_add(feature, *sum);
            }
        }
        for (sum, weights) in
            input.iter().chain([&bias]).zip(gradient.input.iter_mut().chain([&mut gradient.hidden_bias]))
        {
            sum.store_slice(&mut weights[vector * LANES..][..LANES]);
        }
    }
    gradient
}

#[inline(always)]
fn lanes<S: Simd>(simd: S, weights: &[f32; HIDDEN], vector: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &weights[vector * LANES..][..LANES])
}

struct Adam {
    mean: Net,
    square: Net,
    step: usize,
    steps: usize,
}

impl Adam {
    fn update(&mut self, model: &mut Net, mut gradient: Net) {
        self.step += 1;
        let warm_up = (self.step as f32 / 50.0).min(1.0);
        let rate = LEARNING_RATE * warm_up * (1.0 - self.step as f32 / (self.steps + 1) as f32);
        let parts =
            parts(model).into_iter().zip(parts(&mut gradient)).zip(parts(&mut self.mean)).zip(parts(&mut self.square));
        for (((weights, gradients), means), squares) in parts {
            for (((weight, gradient), mean), square) in weights.iter_mut().zip(gradients).zip(means).zip(squares) {
                // The constants keep a dead unit's averages from decaying into slow subnormals.
                *mean += 0.1 * (*gradient - *mean) + 1e-20;
                *square += 0.01 * (*gradient * *gradient - *square) + 1e-20;
                *weight -= rate * (*mean / (square.sqrt() + 1e-6) + WEIGHT_DECAY * *weight);
            }
        }
    }
}

fn parts(model: &mut Net) -> [&mut [f32]; 4] {
    [
        model.input.as_flattened_mut(),
        &mut model.hidden_bias,
        &mut model.output,
        std::slice::from_mut(&mut model.output_bias),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    const FEATURES: usize = 24;
    type Example = super::Example<FEATURES>;

    fn random_examples(count: usize, rng: &mut fastrand::Rng) -> Vec<Example> {
        let example =
            |features: [f32; FEATURES]| Example { features, target: f32::from(features[3].abs() < features[7]) };
        (0..count).map(|_| example([(); FEATURES].map(|()| 2.0 * rng.f32() - 1.0))).collect()
    }

    fn loss(model: &Net, examples: &[Example]) -> f64 {
        let loss = |example: &Example| {
            (model.plain_score(&example.features) * if example.target > 0.5 { -1.0 } else { 1.0 }).exp().ln_1p()
        };
        examples.iter().map(loss).sum::<f64>() / examples.len() as f64
    }

    #[test]
    fn the_gradient_is_the_slope_of_the_loss_at_every_level() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let (mut model, batch) = (Net::random(FEATURES, rng), random_examples(BATCH, rng));
        let mut slopes = vec![];
        for part in 0..4 {
            for place in 0..parts(&mut model)[part].len() {
                let [below, above] = [-1e-4, 1e-4].map(|step| {
                    let mut moved = model.clone();
                    parts(&mut moved)[part][place] += step;
                    loss(&moved, &batch)
                });
                slopes.push((above - below) / 2e-4);
            }
        }
        for level in crate::simd::levels() {
            let mut found = dispatch!(level, simd => gradient(simd, &model, &batch));
            let found = parts(&mut found).map(|part| part.to_vec()).concat();
            assert!(
                found.iter().zip(&slopes).all(|(&found, slope)| (f64::from(found) - slope).abs() < 2e-3),
                "{level:?}"
            );
        }
    }

    #[test]
    fn a_fit_learns_a_rule_that_is_not_linear() {
        let rng = &mut fastrand::Rng::with_seed(2);
        let model = fit(&random_examples(8000, rng), 0);
        assert!(loss(&model, &random_examples(1000, rng)) < 0.1);
    }
}
