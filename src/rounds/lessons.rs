//! The net that rates pairs, and the latest results that it learns from.

use super::features::FEATURES;
use super::question::Outcome;
use super::standing::Standing;
use crate::net::{Example, Net, fit, refit};

/// The results that are remembered, and the passes over them after each round.
const REMEMBERED: usize = 40_000;
const PASSES: usize = 2;
/// A net that has seen only one kind of result would rate at random. So the first one waits for both.
const FEWEST_FINDS: usize = 30;
const MOST_FINDS_PER_OTHER: usize = 3;

#[derive(Default)]
pub(super) struct Lessons {
    /// `None` until there is enough to learn from.
    pub net: Option<Net>,
    examples: Vec<Example<FEATURES>>,
    outcomes: Vec<Outcome>,
}

impl Lessons {
    /// Takes a pair's features from before its call.
    pub fn note(&mut self, features: [f32; FEATURES], outcome: Outcome, is_find: bool) {
        let example = Example { features, target: f32::from(is_find) };
        if example.is_finite() {
            self.examples.push(example);
            self.outcomes.push(outcome);
        }
    }

    pub fn learn(&mut self, standings: &[Standing], seed: u64) {
        let forgotten = self.examples.len().saturating_sub(REMEMBERED);
        self.examples.drain(..forgotten);
        self.outcomes.drain(..forgotten);
        // A find that nearer ones have pushed out since was not worth its call.
        for (example, outcome) in self.examples.iter_mut().zip(&self.outcomes) {
            if !outcome.ends().any(|(object, value)| value <= standings[object as usize].aim) {
                example.target = 0.0;
            }
        }
        let finds = self.examples.iter().filter(|example| example.target > 0.0).count();
        let others = self.examples.len() - finds;
        if let Some(net) = self.net.take() {
            self.net = Some(refit(net, &self.examples, PASSES, seed));
        } else if finds >= FEWEST_FINDS && others * MOST_FINDS_PER_OTHER >= finds {
            self.net = Some(fit(&self.examples, seed));
        }
    }
}
