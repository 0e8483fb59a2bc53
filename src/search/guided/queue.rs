//! The candidates' scores, with quick access to the best.
//!
//! Most steps change dozens of scores and take only one, so a change is a store and a comparison,
//! and the search for the best goes through an upper bound per block.

use fearless_simd::{f32x16, prelude::*};

const BLOCK: usize = 64;
/// Below every score.
const CLOSED: f32 = f32::MIN;
const LAST: f32 = -1e6;

#[derive(Default)]
pub struct Queue {
    scores: Vec<f32>,
    /// No score of a block is above its ceiling.
    ceilings: Vec<f32>,
}

impl Queue {
    pub fn make_room(&mut self, slots: usize) {
        if slots > self.scores.len() {
            let blocks = slots.div_ceil(BLOCK).next_multiple_of(16);
            self.scores.resize(blocks * BLOCK, CLOSED);
            self.ceilings.resize(blocks, CLOSED);
        }
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, slots: &[u32], scores: f32x16<S>) {
        // This also gives a score that is not a number the last place.
        let scores = scores.simd_gt(LAST).select(scores, f32x16::splat(scores.simd, LAST));
        let (all, ceilings) = (&mut self.scores[..], &mut self.ceilings[..]);
        for (&slot, &score) in slots.iter().zip(scores.as_slice()) {
            all[slot as usize] = score;
            let ceiling = &mut ceilings[slot as usize / BLOCK];
            *ceiling = if score > *ceiling { score } else { *ceiling };
        }
    }

    /// By slot. A closed one's is below any floor.
    pub fn scores(&self) -> &[f32] {
        &self.scores
    }

    pub fn get(&self, slot: usize) -> Option<f32> {
        self.scores.get(slot).copied().filter(|&score| score != CLOSED)
    }

    pub fn close(&mut self, slot: usize) {
        self.scores[slot] = CLOSED;
    }

    /// The slot with the highest score, the earliest among equals.
    #[inline(always)]
    pub fn best<S: Simd>(&mut self, simd: S) -> Option<(usize, f32)> {
        loop {
            let (block, ceiling) = highest(simd, &self.ceilings).filter(|&(_, ceiling)| ceiling != CLOSED)?;
            let (offset, score) = highest(simd, &self.scores[block * BLOCK..][..BLOCK])?;
            if score == ceiling {
                return Some((block * BLOCK + offset, score));
            }
            self.ceilings[block] = score;
        }
    }
}

#[inline(always)]
fn highest<S: Simd>(simd: S, values: &[f32]) -> Option<(usize, f32)> {
    let mut lanes = f32x16::splat(simd, CLOSED);
    for chunk in values.chunks_exact(16) {
        lanes = lanes.max(f32x16::from_slice(simd, chunk));
    }
    let highest = lanes.reduce_max();
    for (number, chunk) in values.chunks_exact(16).enumerate() {
        let equal = f32x16::from_slice(simd, chunk).simd_eq(highest).to_bitmask();
        if equal != 0 {
            return Some((number * 16 + equal.trailing_zeros() as usize, highest));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_is_the_earliest_highest_at_every_level() {
        for level in crate::simd::levels() {
            let (mut queue, mut plain, rng) = (Queue::default(), vec![None; 1500], &mut fastrand::Rng::with_seed(1));
            for _ in 0..600 {
                for _ in 0..rng.usize(..4) {
                    let (slot, score) = (rng.usize(..1500), rng.i8(-20..20));
                    queue.make_room(slot + 1);
                    fearless_simd::dispatch!(level, simd => queue.set(&[slot as u32], f32x16::splat(simd, score.into())));
                    plain[slot] = Some(score);
                }
                let best = (0..1500).rev().filter_map(|slot| Some((slot, plain[slot]?))).max_by_key(|best| best.1);
                let found = fearless_simd::dispatch!(level, simd => queue.best(simd));
                assert_eq!(found, best.map(|(slot, score)| (slot, f32::from(score))));
                if let Some((slot, _)) = best {
                    queue.close(slot);
                    plain[slot] = None;
                }
            }
        }
    }
}
