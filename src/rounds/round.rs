//! The pairs of one round, each once.

use rayon::prelude::*;

use super::features::FEATURES;
use super::picks::{NEEDED, Picks};
use super::scene::RunnersUp;
use crate::measure::Pair;

pub(super) struct Round {
    /// By pair, each with its priority.
    pub chosen: Vec<(Pair, f32)>,
    /// The audit's sample of the other pairs: by pair, each with the chance that it had.
    pub sample: Vec<(Pair, f32)>,
    pub lessons: Vec<(Pair, [f32; FEATURES])>,
}

impl Round {
    /// It also replaces each object's `runners_up`.
    pub fn new(picks: Vec<Picks>, runners_up: &mut [RunnersUp]) -> Self {
        let mut round = Self { chosen: vec![], sample: vec![], lessons: vec![] };
        for picks in picks {
            round.chosen.extend(picks.chosen);
            round.sample.extend(picks.audited);
            round.lessons.extend(picks.lessons);
            picks.runners_up.into_iter().for_each(|(object, own)| runners_up[object as usize] = own);
        }
        // Both ends of a pair draw it by the same lot, so its chance was the higher of theirs.
        for pairs in [&mut round.chosen, &mut round.sample] {
            pairs.par_sort_unstable_by_key(|&(pair, number)| (pair, !number.to_bits()));
            pairs.dedup_by_key(|&mut (pair, _)| pair);
        }
        round.sample.retain(|&(pair, _)| place_of(&round.chosen, pair).is_none());
        round
    }

    /// Keeps at most `most` of the chosen pairs. It keeps `reserved` of those calls for pairs that are needed.
    pub fn trim(&mut self, most: usize, reserved: usize) {
        let needed = self.chosen.iter().filter(|&&(_, priority)| priority > NEEDED).count();
        let kept = most.min(needed + most.saturating_sub(reserved));
        if self.chosen.len() > kept {
            self.chosen.select_nth_unstable_by_key(kept, |&(pair, priority)| (!priority.to_bits(), pair));
            self.chosen.truncate(kept);
            self.chosen.sort_unstable_by_key(|&(pair, _)| pair);
        }
    }

    /// The chosen pairs, and then the sample.
    pub fn pairs(&self) -> impl Iterator<Item = Pair> {
        self.chosen.iter().chain(&self.sample).map(|&(pair, _)| pair)
    }

    /// A pair's place among the [`pairs`](Self::pairs).
    pub fn place_of(&self, pair: Pair) -> Option<usize> {
        place_of(&self.chosen, pair).or_else(|| Some(self.chosen.len() + place_of(&self.sample, pair)?))
    }
}

fn place_of(pairs: &[(Pair, f32)], wanted: Pair) -> Option<usize> {
    pairs.binary_search_by_key(&wanted, |&(pair, _)| pair).ok()
}
