//! What a random sample of the unknown pairs shows of the neighbours that a graph lacks.
//!
//! A drawn pair that would improve an answer stands for as many such pairs as one over its chance of being drawn
//! (Horvitz and Thompson, 1952). That count is unbiased whatever the chances are, as long as none is 0.

use super::question::{Outcome, Question};
use super::standing::Nearest;

#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    /// The unknown pairs that would improve an answer, as a share of its length, in the mean over the answers. While
    /// it is small, it is the share of true neighbours that are missing.
    pub miss: f64,
    /// The standard deviation of that.
    pub deviation: f64,
    /// What one such pair adds to it, on average.
    pub per_pair: f64,
}

impl Estimate {
    pub const UNKNOWN: Self = Self { miss: 1.0, deviation: 0.0, per_pair: 1.0 };

    /// `nearest` gives each object's answer. Each of the `sample` comes with the chance that it had.
    pub fn new(question: &Question, nearest: impl Fn(usize) -> Nearest, sample: &[(Outcome, f32)]) -> Self {
        // An answer that is not full would be longer with the pair.
        let length = |nearest: Nearest| f64::from(nearest.len + u32::from(nearest.bound == question.bound())).max(1.0);
        let answers = (0..question.objects).map(&nearest).filter(|nearest| nearest.len > 0);
        let count = answers.clone().count().max(1) as f64;
        let telling = answers.clone().map(|nearest| f64::from(nearest.telling)).sum::<f64>().max(1.0);
        let mean_share = answers.map(|nearest| 1.0 / length(nearest)).sum::<f64>() / count;

        let mut sum = 0.0;
        let mut variance = 0.0;
        for &(outcome, chance) in sample {
            let ends = outcome.ends().map(|(object, value)| (nearest(object as usize), value));
            let improved = ends.filter(|(nearest, value)| *value < nearest.bound);
            let share: f64 = improved.map(|(nearest, _)| 1.0 / length(nearest)).sum();
            let chance = f64::from(chance);
            // The drawn pair itself is not missing, since it joins the graph at the end.
            sum += share / chance - share;
            variance += (share / chance).powi(2) * (1.0 - chance);
        }
        Self {
            miss: sum / count,
            deviation: variance.sqrt() / count,
            per_pair: (mean_share / count).max(1.0 / telling),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::Value;
    use crate::rounds::Direction;

    #[test]
    fn it_is_right_on_average_and_so_is_its_deviation_whatever_the_chances() {
        let question = Question::plain(100, 10, Direction::Symmetric);
        let nearest = |_| Nearest { bound: Value(1.0), len: 10, telling: 10 };
        let rng = &mut fastrand::Rng::with_seed(1);
        let outcome = |value| Outcome { pair: (1, 0), value: Value(value), reverse: Some(Value(value)) };
        let unknown: Vec<_> = (0..200).map(|_| (outcome(4.0 * rng.f32()), 0.05 + 0.5 * rng.f32())).collect();
        let trials = 4000;
        let mut errors = vec![];
        let mut variance = 0.0;
        for _ in 0..trials {
            let (sample, left): (Vec<_>, Vec<_>) = unknown.iter().copied().partition(|&(_, chance)| rng.f32() < chance);
            // Each near pair that is not drawn costs two of the thousand neighbours.
            let miss = left.iter().filter(|(outcome, _)| outcome.value < Value(1.0)).count() as f64 * 2.0 / 1000.0;
            let estimate = Estimate::new(&question, nearest, &sample);
            errors.push(estimate.miss - miss);
            variance += estimate.deviation.powi(2) / f64::from(trials);
        }
        let mean = |power| errors.iter().map(|error| error.powi(power)).sum::<f64>() / f64::from(trials);
        assert!(mean(1).abs() < 0.002 && (mean(2) / variance - 1.0).abs() < 0.1);
    }
}
