//! When a search may stop: once its doubt is below what replays have shown to be safe.

use serde::{Deserialize, Serialize};

use super::signs::{SIGNS, Signs};
use crate::net::Net;

/// The shares of the answer missed for which thresholds are kept.
pub const MISSES: [f32; 14] = [0.9, 0.5, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002, 0.0005];
const HIGHEST_RECALL: f32 = 1.0 - MISSES[MISSES.len() - 1];
/// A search unlike every replay goes on until it has this many times the steps of its last find.
const PATIENCE: f32 = 3.0;
/// Few replays go on for longer than this many times the steps of their last find.
const STALEST_LEARNT: f32 = 8.0;
const SLIGHT_DOUBT: f32 = -4.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StopRule {
    pub net: Doubter,
    /// The live objects at the time.
    pub objects: u64,
    /// By rising k.
    pub bands: Vec<Band>,
    /// The calls that the newest probes need, over those of the oldest.
    pub drift: f32,
}

/// What the replays with a range of k have shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band {
    pub largest_k: usize,
    /// The remoteness up to which a query is like a stored object, and the largest replayed.
    pub edge: f32,
    pub farthest: f32,
    /// For each of the `MISSES`.
    pub thresholds: [Thresholds; MISSES.len()],
    /// What a query like a stored object takes at the default recall.
    pub calls_per_neighbor: f32,
}

/// Of doubt, for searches within the edge and beyond it. So easy queries pay for no miss of hard ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thresholds {
    pub near: f32,
    pub far: f32,
}

impl Thresholds {
    pub fn at(self, remoteness: f32, edge: f32) -> f32 {
        if remoteness <= edge { self.near } else { self.far }
    }
}

/// The rule for one search.
#[derive(Clone, Copy)]
pub(crate) struct Limits<'a> {
    net: &'a Doubter,
    edge: f32,
    farthest: f32,
    thresholds: Thresholds,
    /// As the signs have it. A search of few calls can afford a margin that no sample could justify.
    least_steps_per_neighbor: f32,
    /// The patience of a far search, whose neighbours may be odder than any replay's.
    /// With many of them, it sees sooner that finds have dried up.
    far_patience: f32,
    pub usual_calls: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubter {
    /// Gives the log-odds of a true neighbour's being missing, from the signs.
    pub net: Net,
    /// The least and the largest of each sign that it has learnt from. Beyond those it would say anything.
    pub ranges: [[f32; 2]; SIGNS],
}

impl Doubter {
    /// What is likely to be missing, with some weight on what the next call is likely to gain.
    pub fn doubt(&self, signs: &Signs) -> f32 {
        let mut values = signs.values();
        values.iter_mut().zip(self.ranges).for_each(|(value, [least, largest])| *value = value.max(least).min(largest));
        let doubt = 0.7 * self.net.score_one(&values) + 0.3 * (signs.score - signs.k);
        // A slight doubt levels off, and one just above the threshold would never get below it.
        let (overdue, slightness) = (signs.staleness - STALEST_LEARNT.ln(), (SLIGHT_DOUBT - doubt) / 2.0);
        doubt - overdue.max(0.0) * slightness.clamp(0.0, 1.0)
    }
}

impl StopRule {
    /// For a search for the `k` nearest of `objects`. `None` where only an exact search can be vouched for.
    pub fn limits(&self, k: usize, recall: f32, objects: usize) -> Option<Limits<'_>> {
        let miss = Some(1.0 - recall).filter(|&miss| miss >= MISSES[MISSES.len() - 1] * 0.999)?;
        let band = self.bands.iter().find(|band| k <= band.largest_k).or(self.bands.last())?;
        // Without structure, the odds of a hit move in step with the size of the index.
        let change = (objects.max(1) as f32 / self.objects.max(1) as f32).ln().abs();
        let at_miss = |side: fn(Thresholds) -> f32| {
            interpolate(&MISSES.map(|miss| -miss.ln()), &band.thresholds.map(side), -miss.ln()) - change
        };
        Some(Limits {
            net: &self.net,
            edge: band.edge,
            farthest: if k > band.largest_k { f32::MIN } else { band.farthest },
            thresholds: Thresholds { near: at_miss(|both| both.near), far: at_miss(|both| both.far) },
            least_steps_per_neighbor: (1.0 + (1.0 - miss.ln()) / k as f32).ln(),
            far_patience: 1.0 - 0.7 * miss.ln() / (k as f32).sqrt(),
            usual_calls: band.calls_per_neighbor * k as f32,
        })
    }
}

impl Limits<'_> {
    pub fn allow_stop(&self, signs: &Signs) -> bool {
        let remoteness = signs.answer.remoteness;
        (remoteness <= self.farthest || signs.staleness > PATIENCE.ln())
            && (remoteness <= self.edge || signs.staleness >= self.far_patience.ln())
            && signs.steps_per_neighbor >= self.least_steps_per_neighbor
            && self.net.doubt(signs) < self.thresholds.at(remoteness, self.edge)
    }
}

/// The k to search for when so many are within a radius. It is overstated, since those may lie at the far end.
pub fn padded_k(within: usize) -> usize {
    within + within / 2 + 2
}

/// The recall of such a k that keeps `recall` within the radius. Under ties the padding has none of the misses.
pub fn padded_recall(k: usize, recall: f32) -> f32 {
    let share = (k.saturating_sub(2) as f32 / 1.5).max(1.0) / k as f32;
    (1.0 - (1.0 - recall) * share).min(HIGHEST_RECALL).max(recall)
}

/// The value at `x` of the broken line through rising `xs`, level beyond its ends.
fn interpolate(xs: &[f32], ys: &[f32], x: f32) -> f32 {
    let after = xs.partition_point(|&known| known < x - 1e-4);
    match (after.checked_sub(1), xs.get(after)) {
        (Some(before), Some(&next)) if next > x + 1e-4 => {
            let share = (x - xs[before]) / (next - xs[before]);
            ys[before] * (1.0 - share) + ys[after] * share
        }
        _ => ys[after.min(ys.len() - 1)],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_padded_search_may_miss_no_more_neighbours_than_those_within_its_radius_allow() {
        for within in [0, 1, 2, 3, 10, 501] {
            let k = padded_k(within);
            let (missed, allowed) = ((1.0 - padded_recall(k, 0.9)) * k as f32, 0.1 * within.max(1) as f32);
            assert!(missed <= 1.001 * allowed && missed > 0.8 * allowed, "{missed} for {within}");
        }
        assert_eq!(padded_recall(3, 0.999), HIGHEST_RECALL);
    }

    #[test]
    fn a_search_stops_later_the_farther_it_is_and_the_more_the_index_has_changed() {
        let thresholds = MISSES.map(|miss| Thresholds { near: miss.ln(), far: miss.ln() - 2.0 });
        let band = Band { largest_k: 10, edge: 0.5, farthest: 2.0, thresholds, calls_per_neighbor: 5.0 };
        let stops = |wanted_doubt: f32, remoteness, staleness: f32, k, objects| {
            let mut signs = Signs::default();
            (signs.score, signs.answer.remoteness, signs.staleness) = (wanted_doubt, remoteness, staleness.ln());
            signs.steps_per_neighbor = 1.0;
            let net = Doubter { net: Net { output_bias: wanted_doubt, ..Net::zero(SIGNS) }, ranges: [[0.0; 2]; SIGNS] };
            let rule = StopRule { net, objects: 1000, bands: vec![band.clone()], drift: 1.0 };
            assert!(rule.limits(k, 0.9999, objects).is_none());
            rule.limits(k, 0.96, objects).unwrap().allow_stop(&signs)
        };
        // The threshold of 0.96 is between two that are kept: ln 0.04 = -3.22.
        assert!(stops(-3.25, 0.0, 1.0, 10, 1000) && !stops(-3.2, 0.0, 1.0, 10, 1000));
        assert!(
            stops(-5.25, 1.0, 1.8, 10, 1000) && !stops(-5.2, 1.0, 1.8, 10, 1000) && !stops(-9.0, 1.0, 1.6, 10, 1000)
        );
        assert!(!stops(-3.9, 0.0, 1.0, 10, 2000) && !stops(-3.9, 0.0, 1.0, 10, 500) && stops(-4.0, 0.0, 1.0, 10, 500));
        // A slight doubt counts for less and less, the longer nothing is found. A grave one stays.
        assert!(!stops(-6.0, 1.0, 28.0, 10, 8000) && stops(-6.0, 1.0, 31.0, 10, 8000));
        assert!(!stops(-3.0, 0.0, 1e6, 10, 1000));
        for (remoteness, k) in [(2.1, 10), (0.0, 11)] {
            assert!(!stops(-14.0, remoteness, 2.9, k, 1000) && stops(-14.0, remoteness, 3.1, k, 1000));
        }
    }
}
