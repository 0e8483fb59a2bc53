//! Rates every object's candidates, and picks the pairs of a round.
//!
//! A large graph has too many candidates to hold. So a *pilot* of a few objects first shows how good a pair has to be.

use std::sync::Mutex;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::audit::{Expectation, Sampling};
use super::candidates::Candidates;
use super::features::{Block, FEATURES, Features, GUESS, HINT_RANK};
use super::leaves::{Leaf, split};
use super::ring::Ring;
use super::scene::{RUNNERS_UP, RunnersUp, Scene};
use crate::fork::locked;
use crate::lanes::LANES;
use crate::least::least_by_key;
use crate::measure::{Node, Pair};
use crate::net::Net;

/// An object's candidates: at least so many, and so many for each pair that it may propose.
const FEWEST_CANDIDATES: usize = 64;
const CANDIDATES_PER_PROPOSAL: usize = 6;
/// An object proposes at most this many times its share of a round, since its first results may change its mind.
const MOST_SHARES: f32 = 2.0;
/// A hard object, which has won many of the last rounds' calls, may propose this many times as many as it won. That is
/// at most this share of all its calls so far, and this many shares of a round.
const PROPOSALS_PER_LATE_CALL: f32 = 2.0;
const PROPOSALS_PER_OWN_CALL: f32 = 0.5;
const MOST_SHARES_IF_HARD: f32 = 40.0;
/// Pairs that are proposed for each one that is wanted. Many are proposed by both ends.
const PROPOSALS_PER_CALL: f32 = 1.3;
/// This share of a round goes to pairs with lower odds. Otherwise the net would never learn where it underrates.
const EXPLORING_SHARE: f32 = 0.06;
/// About so many of a round's pairs keep their features, for the net to learn from.
const LESSONS: f32 = 8000.0;
/// The objects of the pilot, and the most leaves that they are taken from.
const PILOT_OBJECTS: usize = 256;
const PILOT_LEAVES: usize = 32;
/// The objects that a thread takes at a time.
const TOGETHER: usize = 32;
/// Without a net, a pair's rank by hint counts this many times as much as its guess.
const TRUST_IN_HINTS: f32 = 8.0;
/// Odds of 0 are kept for pairs that certainly improve nothing.
const LEAST_ODDS: f32 = 1e-12;

/// A pair that a row needs to hold an answer at all has a priority above this, and so above any odds.
pub(super) const NEEDED: f32 = 1.0;

/// What the pilot has shown of all objects' candidates.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pilot {
    /// The least odds of a pair of this round.
    threshold: f32,
    pub left: Expectation,
}

#[derive(Default)]
pub(super) struct Picks {
    /// Each with its priority, which is its odds unless it is [needed](NEEDED). A pair may come twice.
    pub chosen: Vec<(Pair, f32)>,
    /// Each with the chance that it had of being drawn.
    pub audited: Vec<(Pair, f32)>,
    pub lessons: Vec<(Pair, [f32; FEATURES])>,
    pub runners_up: Vec<(Node, RunnersUp)>,
}

/// Where the kinds of an object's rated pairs end. It may propose the first ones. The others are there for the audit
/// alone: plausible ones with lots below its ceiling, and then all with lots below its floor.
struct Rated {
    proposed: usize,
    plausible: usize,
}

struct Scratch {
    candidates: Candidates,
    features: Features,
    odds: Vec<f32>,
}

pub(super) struct Picker<'a> {
    scene: Scene<'a>,
    net: Option<&'a Net>,
    ring: &'a Ring,
    leaves: Vec<&'a [Node]>,
    calls_per_object: f32,
    seed: u64,
    /// Those that no thread is using.
    scratches: Mutex<Vec<Scratch>>,
}

impl<'a> Picker<'a> {
    /// `objects` are all of them, in any order.
    pub fn new(
        scene: Scene<'a>,
        objects: &'a mut [Node],
        net: Option<&'a Net>,
        ring: &'a Ring,
        calls_per_object: f32,
        seed: u64,
    ) -> Self {
        let leaves = split(objects, &scene, seed);
        Self { scene, net, ring, leaves, calls_per_object, seed, scratches: Mutex::default() }
    }

    pub fn pilot(&self) -> Pilot {
        let leaves: Vec<_> = self.leaves.iter().step_by(self.leaves.len().div_ceil(PILOT_LEAVES)).copied().collect();
        let step = leaves.iter().map(|leaf| leaf.len()).sum::<usize>().div_ceil(PILOT_OBJECTS);
        let tried = self.over(&leaves, step, |all: &mut Vec<_>, scratch, leaf, object| {
            self.rate(scratch, leaf, object, Sampling::default(), &mut self.rng_of(object));
            let mut odds = scratch.odds.clone();
            odds.sort_unstable_by(|a, b| b.total_cmp(a));
            all.push((odds.split_off(self.most_proposals(object).min(odds.len())), odds));
        });
        let (others, proposals): (Vec<_>, Vec<_>) = tried.into_iter().flatten().unzip();
        let scale = self.scene.question.objects as f64 / proposals.len() as f64;
        let wanted = (self.calls_per_object * PROPOSALS_PER_CALL * proposals.len() as f32) as usize;
        let mut proposals = proposals.concat();
        proposals.sort_unstable_by(|a, b| b.total_cmp(a));
        let left = proposals.iter().skip(wanted).chain(others.iter().flatten()).map(|&odds| f64::from(odds));
        Pilot {
            threshold: if self.net.is_some() { proposals.get(wanted).copied().unwrap_or(0.0) } else { 0.0 },
            left: Expectation {
                finds: scale * left.clone().sum::<f64>(),
                roots: scale * left.map(f64::sqrt).sum::<f64>(),
            },
        }
    }

    pub fn picks(&self, pilot: Pilot, sampling: Sampling) -> Vec<Picks> {
        let calls = self.calls_per_object * self.scene.question.objects as f32;
        let exploring =
            if self.net.is_some() { EXPLORING_SHARE * calls / pilot.left.roots.max(1.0) as f32 } else { 0.0 };
        self.over(&self.leaves, 1, |picks: &mut Picks, scratch, leaf, object| {
            let rng = &mut self.rng_of(object);
            let Rated { proposed, plausible } = self.rate(scratch, leaf, object, sampling, rng);
            let Scratch { candidates, features, odds } = scratch;
            let priorities = self.priorities(object, &odds[..proposed], pilot.threshold);
            let left = (0..proposed).filter(|&place| priorities[place] == 0.0).collect();
            let best = least_by_key(left, RUNNERS_UP, |&place| !odds[place].to_bits());
            let runners_up =
                std::array::from_fn(|rank| best.get(rank).map_or(object, |&place| candidates.found[place]));
            picks.runners_up.push((object, runners_up));
            let teaches = rng.f32() < LESSONS / calls;
            for (place, (&other, &odds)) in candidates.found.iter().zip(odds.iter()).enumerate() {
                let pair = self.scene.question.ordered((object, other));
                let priority = priorities.get(place).copied().unwrap_or(0.0);
                let chance = if place < proposed {
                    sampling.chance(odds)
                } else if place < plausible {
                    sampling.chance(odds).min(sampling.ceiling)
                } else {
                    sampling.floor
                };
                if priority > 0.0 {
                    picks.chosen.push((pair, priority));
                } else if place < proposed && rng.f32() < exploring * odds.sqrt() {
                    picks.chosen.push((pair, odds));
                } else if odds > 0.0 && self.ring.lot(pair) <= chance {
                    picks.audited.push((pair, chance));
                } else {
                    continue;
                }
                if teaches {
                    picks.lessons.push((pair, features.blocks[place / LANES].map(|lanes| lanes[place % LANES])));
                }
            }
        })
    }

    /// For each of an object's candidates, its priority if the object proposes it for this round, and otherwise 0.
    fn priorities(&self, object: Node, odds: &[f32], threshold: f32) -> Vec<f32> {
        let lacking = self.scene.standings[object as usize].lacking as usize;
        let needed = lacking.min(self.calls_per_object.ceil() as usize);
        let places = (0..odds.len()).filter(|&place| needed > 0 || odds[place] >= threshold).collect();
        let best =
            least_by_key(places, self.most_proposals(object).max(needed), |&place| (!odds[place].to_bits(), place));
        let mut priorities = vec![0.0; odds.len()];
        for (rank, place) in best.into_iter().enumerate() {
            if rank < needed {
                priorities[place] = NEEDED + (lacking - rank) as f32;
            } else if odds[place] >= threshold {
                priorities[place] = odds[place];
            }
        }
        priorities
    }

    fn most_proposals(&self, object: Node) -> usize {
        let Scene { question, rows, standings, luck, .. } = self.scene;
        let by_share = if self.net.is_some() {
            let if_hard = (PROPOSALS_PER_LATE_CALL * luck[object as usize].calls)
                .min(PROPOSALS_PER_OWN_CALL * rows.of(object).measured.len() as f32);
            if_hard.clamp(MOST_SHARES * self.calls_per_object, MOST_SHARES_IF_HARD * self.calls_per_object)
        } else {
            self.calls_per_object
        };
        // An answer within a limit may be of any length, so it may grow by half in each round.
        let growth = if question.limit.is_some() { standings[object as usize].asked.len / 2 } else { 0 };
        (by_share as usize).max(growth as usize).max(1)
    }

    fn rng_of(&self, object: Node) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.seed ^ u64::from(object) << 32)
    }

    /// Runs `work` on every `step`-th object of these leaves. The results come in an order that no thread changes.
    fn over<T: Default + Send>(
        &self,
        leaves: &[&[Node]],
        step: usize,
        work: impl Fn(&mut T, &mut Scratch, &Leaf, Node) + Sync,
    ) -> Vec<T> {
        let new_scratch = || Scratch {
            candidates: Candidates::new(self.scene.question.objects),
            features: Features::default(),
            odds: vec![],
        };
        let of_leaf = |objects: &&[Node]| {
            let leaf = Leaf::new(objects, &self.scene);
            let of_chunk = |objects: &[Node]| {
                let spare = locked(&self.scratches).pop();
                let mut scratch = spare.unwrap_or_else(new_scratch);
                let mut result = T::default();
                objects.iter().step_by(step).for_each(|&object| work(&mut result, &mut scratch, &leaf, object));
                locked(&self.scratches).push(scratch);
                result
            };
            objects.par_chunks(TOGETHER * step).map(of_chunk).collect::<Vec<_>>()
        };
        leaves.par_iter().flat_map(of_leaf).collect()
    }

    /// Finds an object's candidates and their odds.
    fn rate(
        &self,
        scratch: &mut Scratch,
        leaf: &Leaf,
        object: Node,
        sampling: Sampling,
        rng: &mut fastrand::Rng,
    ) -> Rated {
        let Scene { question, standings, .. } = self.scene;
        let Scratch { candidates, features, odds } = scratch;
        let count = FEWEST_CANDIDATES.max(CANDIDATES_PER_PROPOSAL * self.most_proposals(object));
        // One end is enough to bring a pair into the audit.
        let is_own = |&other: &Node| question.is_target(other) && question.ordered((object, other)) == (object, other);
        let below = |chance| self.ring.around(object, chance).filter(is_own);
        odds.clear();
        let rated = dispatch!(Level::new(), simd => {
            let proposed = candidates.find(simd, &self.scene, leaf, object, count, rng);
            let plausible = candidates.add_plausible(simd, &self.scene, object, below(sampling.ceiling));
            candidates.finish(&self.scene, object, below(sampling.floor));
            features.work_out(simd, &self.scene, object, candidates);
            for block in &features.blocks {
                odds.extend(scores(simd, self.net, block).to_array());
            }
            Rated { proposed, plausible }
        });
        odds.truncate(candidates.found.len());
        // Nothing can improve an answer that consists of copies.
        let is_closed = |object: Node| standings[object as usize].widened.bound <= question.least_value;
        for (odds, &other) in odds.iter_mut().zip(&candidates.found) {
            let is_useless = is_closed(object) && (is_closed(other) || !question.serves_both((object, other)));
            *odds = if is_useless { 0.0 } else { (1.0 / (1.0 + (-*odds).exp())).max(LEAST_ODDS) };
        }
        rated
    }
}

/// The log-odds of sixteen pairs.
#[inline(always)]
fn scores<S: Simd>(simd: S, net: Option<&Net>, block: &Block) -> f32x16<S> {
    let mut features = [f32x16::splat(simd, 0.0); FEATURES];
    for (feature, lanes) in features.iter_mut().zip(block) {
        *feature = f32x16::from_slice(simd, lanes);
    }
    match net {
        Some(net) => net.score(simd, &net.hidden_bias, [&features, &[]]),
        None => -features[GUESS] - (features[HINT_RANK] - 1.0) * TRUST_IN_HINTS,
    }
}
