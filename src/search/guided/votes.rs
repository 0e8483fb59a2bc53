//! What measured nodes say of the nodes that they link to, by their rank and not their distance.
//!
//! Far from the data all distances are nearly equal, and only their order tells anything.

use super::evidence::Clues;
use crate::graph::Link;

/// A link longer than this many times its node's reach carries no vote.
const LONGEST: f32 = 1.5;

#[derive(Default)]
pub(super) struct Votes {
    /// Each voter's distance, and the end of its ballots.
    voters: Vec<(f32, usize)>,
    /// A candidate's slot, and how close it is to the voter, from 0 to 1.
    ballots: Vec<(u32, f32)>,
    /// The distances seen at the last count, in order, and how many of them were near.
    ranking: Vec<f32>,
    near: usize,
    /// The weight of all voters as near ones.
    pub total: f32,
}

impl Votes {
    /// Takes a measured node's links, as slots and lengths.
    pub fn add(&mut self, distance: f32, reach: f32, links: &[(usize, f32)], clues: &mut [Clues]) {
        let first = self.ballots.len();
        let ballot = |&(slot, length): &(usize, f32)| (slot as u32, (1.0 - length / (reach + 1e-20)).max(0.0));
        self.ballots.extend(links.iter().filter(|link| link.1 <= LONGEST * reach).map(ballot));
        self.voters.push((distance, self.ballots.len()));
        self.cast(self.voters.len() - 1, first, clues);
    }

    /// Counts all votes again, now that the first `near` of `seen` are the near ones.
    pub fn recount(&mut self, seen: &[Link], near: usize, clues: &mut [Clues]) {
        self.ranking.clear();
        self.ranking.extend(seen.iter().map(|link| link.distance).filter(|distance| distance.is_finite()));
        self.ranking.sort_unstable_by(f32::total_cmp);
        (self.near, self.total) = (near, 0.0);
        clues.iter_mut().for_each(|clues| clues.tally = Default::default());
        (0..self.voters.len()).fold(0, |first, voter| self.cast(voter, first, clues));
    }

    /// How much the distances differ around the last near one.
    pub fn spread(&self) -> f32 {
        let at = |rank: usize| self.ranking.get(rank).or(self.ranking.last()).copied().unwrap_or(0.0);
        let (rank, margin) = (self.near - 1, (self.near - 1) / 4 + 2);
        at(rank + margin) - at(rank.saturating_sub(margin))
    }

    /// Returns the end of the voter's ballots.
    fn cast(&mut self, voter: usize, first: usize, clues: &mut [Clues]) -> usize {
        let (distance, end) = self.voters[voter];
        // Ties share their ranks.
        let below = self.ranking.partition_point(|&other| other < distance);
        let up_to = self.ranking.partition_point(|&other| other <= distance);
        let rank = ((below + up_to) as f32 / 2.0 + 0.25) / self.near as f32;
        let (near, wide, log_rank) = (1.0 / (1.0 + rank * rank), 1.0 / (1.0 + rank * rank / 16.0), rank.ln_1p());
        self.total += near;
        for &(slot, closeness) in &self.ballots[first..end] {
            let tally = &mut clues[slot as usize].tally;
            tally.voters += 1.0;
            tally.near += near;
            tally.wide += wide;
            tally.log_ranks += log_rank;
            tally.close += near * closeness;
        }
        end
    }
}
