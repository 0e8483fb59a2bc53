//! What measured nodes say of the nodes that they link to, by their rank and not their distance.
//!
//! Far from the data all distances are nearly equal, and only their order tells anything.

use fearless_simd::{f32x8, prelude::*};

use super::evidence::{CLUES, Clues, Tally};
use crate::graph::Link;
use crate::lanes::extend_where;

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
    /// The nodes seen by then.
    ranked: usize,
    /// The weight of all voters as near ones.
    pub total: f32,
}

impl Votes {
    /// Takes a measured node's links, with slots in the place of their nodes.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, distance: f32, reach: f32, links: &[Link], clues: &mut [Clues]) {
        let (first, per_reach) = (self.ballots.len(), 1.0 / (reach + 1e-20));
        let ballot = |link: &Link| (link.node, (1.0 - link.distance * per_reach).max(0.0));
        extend_where(&mut self.ballots, links.iter().map(|link| (ballot(link), link.distance <= LONGEST * reach)));
        self.voters.push((distance, self.ballots.len()));
        self.cast(simd, self.voters.len() - 1, first, clues);
    }

    /// Counts all votes again, now that the first `near` of `seen` are the near ones.
    #[inline(always)]
    pub fn recount<S: Simd>(&mut self, simd: S, seen: &[Link], near: usize, clues: &mut [Clues]) {
        let news = seen[std::mem::replace(&mut self.ranked, seen.len())..].iter().map(|link| link.distance);
        self.ranking.extend(news.filter(|distance| distance.is_finite()));
        self.ranking.sort_by_key(|distance| distance.to_bits());
        (self.near, self.total) = (near, 0.0);
        clues.iter_mut().for_each(|clues| clues.tally = Tally::default());
        let mut first = 0;
        for voter in 0..self.voters.len() {
            first = self.cast(simd, voter, first, clues);
        }
    }

    /// How much the distances differ around the last near one.
    pub fn spread(&self) -> f32 {
        let at = |rank: usize| self.ranking.get(rank).or(self.ranking.last()).copied().unwrap_or(0.0);
        let (rank, margin) = (self.near - 1, (self.near - 1) / 4 + 2);
        at(rank + margin) - at(rank.saturating_sub(margin))
    }

    /// Returns the end of the voter's ballots.
    #[inline(always)]
    fn cast<S: Simd>(&mut self, simd: S, voter: usize, first: usize, clues: &mut [Clues]) -> usize {
        let (distance, end) = self.voters[voter];
        // Ties share their ranks.
        let below = self.ranking.partition_point(|&other| other < distance);
        let has_ties = self.ranking.get(below + 1) == Some(&distance);
        let rest = &self.ranking[below..if has_ties { self.ranking.len() } else { self.ranking.len().min(below + 1) }];
        let up_to = below + rest.partition_point(|&other| other <= distance);
        let rank = ((below + up_to) as f32 / 2.0 + 0.25) / self.near as f32;
        let (near, wide) = (1.0 / (1.0 + rank * rank), 1.0 / (1.0 + rank * rank / 16.0));
        self.total += near;
        let vote = Tally { voters: 1.0, near, wide, log_ranks: (1.0 + rank).ln(), close: 0.0 };
        let (vote, per_closeness) = (vote.among_clues(), Tally { close: near, ..Tally::default() }.among_clues());
        let (vote, per_closeness) = (f32x8::from_slice(simd, &vote), f32x8::from_slice(simd, &per_closeness));
        for &(slot, closeness) in &self.ballots[first..end] {
            let row = bytemuck::cast_mut::<_, [f32; CLUES]>(&mut clues[slot as usize]);
            (per_closeness.mul_add(closeness, vote) + f32x8::from_slice(simd, row)).store_slice(row);
        }
        end
    }
}
