//! What a query's hint tells a search: where to look, each candidate's rank, and a second estimate.

use fearless_simd::{f32x16, prelude::*};

use super::estimate::{Estimate, NO_GUESS};
use super::evidence::HintClues;
use super::model::HintUse;
use super::rows::Row;
use crate::error::Result;
use crate::hints::{Hints, Shortlist};
use crate::lanes::LANES;
use crate::search::space::Space;
use crate::search::visited::Goal;

/// Candidates taken from the shortlist at the start, and with each step.
const STARTS: usize = 48;
const PER_STEP: usize = 3;

pub(in crate::search) struct Guide<'a> {
    hints: &'a Hints,
    shortlist: &'a Shortlist,
    goal: Goal<'a>,
    ratio: f32,
    pub estimate: Estimate,
    taken: usize,
}

impl<'a> Guide<'a> {
    /// `None` if the goal has no shortlist.
    pub fn new(space: Space<'a>, goal: Goal<'a>, usage: &HintUse, per_unit: f32) -> Option<Self> {
        let columns = &space.vantages[..goal.regressors.min(space.vantages.len())];
        let estimate = Estimate::new(columns, usage.estimator, per_unit).hinted();
        Some(Self { hints: space.hints, shortlist: goal.shortlist?, goal, ratio: usage.ratio, estimate, taken: 0 })
    }

    /// The nodes that become candidates by this step.
    pub fn due(&mut self, steps: usize) -> Vec<u32> {
        let end = self.shortlist.nearest.len().min(STARTS + PER_STEP * steps);
        let links = &self.shortlist.nearest[std::mem::replace(&mut self.taken, end)..end];
        links.iter().map(|link| link.node).filter(|&node| !self.goal.hides_hint(node)).collect()
    }

    pub fn clues(&self, node: u32) -> Result<HintClues> {
        let Some(gap) = self.hints.gap(self.shortlist, node)?.filter(|_| !self.goal.hides_hint(node)) else {
            return Ok(HintClues::default());
        };
        // Ties share their ranks.
        let below = self.shortlist.nearest.partition_point(|link| link.distance < gap);
        let up_to = self.shortlist.nearest.partition_point(|link| link.distance <= gap);
        Ok(HintClues { rank: ((below + up_to) as f32 / 2.0).max(0.5), gap: gap * self.ratio })
    }

    /// Takes a node's distance, in the search's unit. Returns what had been guessed for it.
    pub fn learn(&mut self, node: u32, vector: &[f32], distance: f32) -> Result<Option<f32>> {
        let clues = self.clues(node)?;
        Ok(if clues.rank > 0.0 { self.estimate.add(vector, clues.gap, distance) } else { None })
    }

    /// The candidates' ranks, and the guesses at their distances.
    #[inline(always)]
    pub fn lanes<S: Simd>(&self, simd: S, rows: &[&Row; LANES], clues: [HintClues; LANES]) -> [f32x16<S>; 2] {
        let ranks = f32x16::from_fn(simd, |lane| clues[lane].rank);
        let guesses = self.estimate.guesses(simd, rows, f32x16::from_fn(simd, |lane| clues[lane].gap));
        [ranks, ranks.simd_gt(0.0).select(guesses, f32x16::splat(simd, NO_GUESS))]
    }
}
