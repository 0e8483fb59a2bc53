//! Decides when a graph has its recall, from a random sample of the pairs that the rounds have left.
//!
//! Every unknown pair has at least one chance of being drawn, the *floor*, so the [`Estimate`] holds however wrong the
//! net is. The net's odds only raise some chances, which makes it steadier.
//!
//! A pair is drawn if its [lot](super::ring) is below its chance. Lots stay the same, so each round draws nearly the
//! same pairs and pays only for the new ones. For that, the drawn pairs that are near stay *hidden* from the rounds,
//! which have to find them as they would any other.

use rustc_hash::FxHashMap;

use super::estimate::Estimate;
use super::question::{Outcome, Question};
use super::standing::{Nearest, Standing};
use super::trend::Trend;
use crate::measure::Pair;

/// If all the miss that is allowed were hidden at random, the floor alone would draw it this many times on average.
/// That takes 5 calls an object for 15 neighbours and a recall of 0.99, whatever the number of objects.
const LEAST_HITS: f64 = 1.5;
/// Data that takes more calls than so many for each neighbour hides its last ones well. The floor then takes this
/// share of the calls beyond those.
const CALLS_PER_EASY_NEIGHBOR: f64 = 4.0;
const SHARE_OF_HARD_CALLS: f64 = 0.2;
/// Near the end, this share of the calls is drawn by the odds.
const SHARE_BY_ODDS: f64 = 0.03;
/// For each object, so many random pairs that are no candidates are looked at, and may be drawn by their odds too.
const LOOKED_AT: f64 = 100.0;
/// The allowed miss has to be this many deviations above the estimate.
const DEVIATIONS: f64 = 0.3;
/// If only the sample speaks against a stop, the floor grows until the same hits would pass with this margin. It grows
/// by at most the next factor in a round, and until it takes that share of the calls.
const GROWTH_MARGIN: f64 = 1.1;
const MOST_GROWTH: f64 = 2.0;
const LARGEST_SHARE: f64 = 0.2;
/// The trend counts as much as a sample that would draw the allowed miss so many times, at the usual chance.
const TREND_IN_HITS: f64 = 6.0;
/// The joint miss of both has to be under this share of the allowed one, since the first round that passes was
/// probably a lucky one. The end is near from the second share on.
const JOINT_SHARE: f64 = 0.85;
const SHARE_NEAR_THE_END: f64 = 1.1;
/// A sample that has found nothing is reported as if it had found this many.
const UNSEEN_HITS: f64 = 0.3;

/// What the net expects of the candidates that a round leaves.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Expectation {
    /// The sum of their odds.
    pub finds: f64,
    /// The sum of the square roots of their odds. Chances that follow those roots give the least deviation.
    pub roots: f64,
}

/// How pairs are drawn in one round. The default draws none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sampling {
    pub floor: f32,
    /// The highest chance of a pair that is no candidate. Only pairs with lower lots are looked at.
    pub ceiling: f32,
    factor: f32,
}

impl Sampling {
    /// The chance of a candidate.
    pub fn chance(self, odds: f32) -> f32 {
        (self.floor + self.factor * odds.sqrt()).min(1.0)
    }
}

/// Counts of pairs.
#[derive(Clone, Copy)]
pub(super) struct Spending {
    pub all: f64,
    pub known: f64,
    /// Those that the rounds are taken to have cost.
    pub paid: f64,
}

/// The evidence on one graph.
struct Tally {
    estimate: Estimate,
    trend: Trend,
}

impl Tally {
    fn note(&mut self, before: impl Fn(usize) -> Nearest, chosen: impl ExactSizeIterator<Item = Outcome>) {
        let calls = chosen.len();
        let finds = chosen.flat_map(Outcome::ends).filter(|&(object, value)| value < before(object as usize).bound);
        self.trend.note_round(calls, finds.count());
    }

    fn cautious_miss(&self) -> f64 {
        self.estimate.miss + DEVIATIONS * self.estimate.deviation
    }

    fn trend_miss(&self) -> f64 {
        self.trend.finds_to_come() * self.estimate.per_pair
    }
}

/// A graph within a small limit may have so few pairs that no sample short of all would show one missing. So the audit
/// also watches the [widened](Standing::widened) graph. If that is whole, the nearer pairs are taken to be too.
pub(super) struct Audit {
    /// The drawn pairs that would improve an answer.
    pub hidden: FxHashMap<Pair, Outcome>,
    /// The share of the true neighbours that may be missing.
    allowed: f64,
    least_hits: f64,
    objects: f64,
    /// 0 until it has begun.
    floor: f64,
    /// The chance of being drawn that the missing neighbours usually have, if the net's odds are right.
    usual_chance: f64,
    /// Whether the estimates rest on a sample.
    has_counted: bool,
    asked: Tally,
    widened: Tally,
}

impl Audit {
    pub fn new(question: &Question, allowed: f64, known_pairs: u64) -> Self {
        let tally = || Tally { estimate: Estimate::UNKNOWN, trend: Trend::new(known_pairs) };
        let least_hits = if question.trusts_hints { 0.0 } else { LEAST_HITS };
        Self {
            hidden: FxHashMap::default(),
            allowed,
            least_hits,
            objects: question.objects as f64,
            floor: 0.0,
            usual_chance: 0.0,
            has_counted: false,
            asked: tally(),
            widened: tally(),
        }
    }

    pub fn has_begun(&self) -> bool {
        self.floor > 0.0
    }

    fn floor_needed(&self, tally: &Tally) -> f64 {
        (self.least_hits * tally.estimate.per_pair / self.allowed).min(1.0)
    }

    /// The sample of a round that works towards a recall.
    pub fn sampling(&mut self, left: Expectation, spending: Spending) -> Sampling {
        let Estimate { miss, per_pair, .. } = self.widened.estimate;
        // The floor never costs more than what is known already.
        let affordable = spending.known / spending.all;
        let mut floor = self.floor_needed(&self.widened).min(affordable);
        if self.floor_needed(&self.asked) <= affordable {
            floor = floor.max(self.floor_needed(&self.asked));
        }
        floor = floor.max(SHARE_OF_HARD_CALLS * (spending.paid - CALLS_PER_EASY_NEIGHBOR / per_pair) / spending.all);
        let excess = self.widened.cautious_miss() / self.allowed;
        if self.has_counted && excess > 1.0 && self.widened.trend_miss() <= self.allowed {
            let growth = (GROWTH_MARGIN * excess).min(MOST_GROWTH);
            floor = floor.max((growth * self.floor).min(LARGEST_SHARE * spending.paid / spending.all));
        }
        self.floor = self.floor.max(floor).clamp(1.0 / spending.all, 1.0);

        // A round leaves at least about half of the miss.
        let next_miss = (left.finds * per_pair).max(miss).max(2.0 * self.allowed) / 2.0;
        let calls = SHARE_BY_ODDS * spending.paid * self.allowed / next_miss;
        let ceiling = (LOOKED_AT * self.objects / spending.all).clamp(self.floor, 1.0);
        let roots = left.roots.max(1e-9);
        let factor = calls / roots;
        self.usual_chance = (self.floor + factor * left.finds / roots).min(1.0);
        Sampling { floor: self.floor as f32, ceiling: ceiling as f32, factor: factor as f32 }
    }

    /// A sample that costs about so many `calls` in the first round, and none later.
    pub fn fixed_sampling(&mut self, calls: f64, spending: Spending) -> Sampling {
        if !self.has_begun() {
            self.floor = (calls / (spending.all - spending.known)).min(1.0);
            self.usual_chance = self.floor;
        }
        Sampling { floor: self.floor as f32, ceiling: 0.0, factor: 0.0 }
    }

    /// Takes a round's results, with the standings from `before` and `after` it.
    pub fn note_round(
        &mut self,
        question: &Question,
        [before, after]: [&[Standing]; 2],
        chosen: impl ExactSizeIterator<Item = Outcome> + Clone,
        sample: &[(Outcome, f32)],
    ) {
        self.has_counted = self.has_begun();
        self.asked.note(|object| before[object].asked, chosen.clone());
        self.widened.note(|object| before[object].widened, chosen);
        self.asked.estimate = Estimate::new(question, |object| after[object].asked, sample);
        self.widened.estimate = Estimate::new(question, |object| after[object].widened, sample);
    }

    /// The mean of the trend's miss and the sample's, in which a larger sample counts for more.
    fn joint_miss(&self, tally: &Tally) -> f64 {
        let expected_hits = self.usual_chance * self.allowed / tally.estimate.per_pair;
        (TREND_IN_HITS * tally.trend_miss() + expected_hits * tally.estimate.miss) / (TREND_IN_HITS + expected_hits)
    }

    /// Whether the rounds find so little for the asked graph that they would stop, if the sample agreed.
    pub fn has_dried_up(&self) -> bool {
        self.asked.trend_miss() <= self.allowed
    }

    /// Whether a small round may be enough for a stop.
    pub fn is_near_the_end(&self) -> bool {
        let miss = self.widened.trend_miss().min(self.joint_miss(&self.widened));
        self.has_begun() && miss <= SHARE_NEAR_THE_END * self.allowed
    }

    fn holds(&self, tally: &Tally) -> bool {
        // The floor was set a round ago, when the answers may have been a little different.
        let is_large_enough = self.has_begun() && self.floor >= 0.95 * self.floor_needed(tally);
        is_large_enough && tally.cautious_miss() <= self.allowed && self.joint_miss(tally) <= JOINT_SHARE * self.allowed
    }

    pub fn vouches(&self) -> bool {
        self.holds(&self.asked) || self.holds(&self.widened) && self.asked.estimate.miss <= self.allowed
    }

    /// Whether the recall will take at least half of the `unknown` pairs: the rounds do little better than chance, or
    /// so little has been found that only a sample of that size could vouch for it.
    pub fn needs_most_of(&self, unknown: u64) -> bool {
        let is_hopeless = |tally: &Tally| {
            let missing =
                (tally.estimate.miss - 2.0 * tally.estimate.deviation - self.allowed) / tally.estimate.per_pair;
            self.floor_needed(tally) >= 0.5 || missing > 0.5 * unknown as f64 * tally.trend.latest_rate().max(1e-3)
        };
        self.has_counted && is_hopeless(&self.asked) && is_hopeless(&self.widened)
    }

    /// The share of the true neighbours that have been found, as far as it can tell.
    pub fn recall(&self) -> Option<f64> {
        if !self.has_counted {
            return None;
        }
        let basis = if self.holds(&self.asked) { &self.asked } else { &self.widened };
        let unseen = (UNSEEN_HITS * basis.estimate.per_pair * (1.0 - self.floor) / self.floor).min(self.allowed);
        // Where many pairs would improve an answer, they would also push each other out.
        Some(1.0 / (1.0 + self.asked.estimate.miss.max(self.joint_miss(basis).min(self.allowed)).max(unseen)))
    }
}
