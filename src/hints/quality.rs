//! How well hints point to the true neighbours.

use rayon::prelude::*;

use super::Hints;
use crate::error::Result;
use crate::graph::Link;
use crate::least::least_by_key;

/// The true neighbours that count, by how much nearer they are than the one at `BASELINE_RANK`.
const NEIGHBORS: usize = 10;
const BASELINE_RANK: usize = 30;
/// A copy counts no more than a neighbour that is this much nearer: any hint finds copies.
const LARGEST_GAIN: f32 = 0.3;
/// The nodes that a hint may name, up to a size beyond which any search needs more calls.
const NAMED: f32 = 30.0;
const SMALL: f32 = 10_000.0;
/// Hints are read in another way if that leaves this much less of the neighbours unfound, or finds
/// about as many and sets them this much further apart from the rest.
const CLEARLY_LESS: f32 = 0.8;
const ABOUT_AS_MANY: f32 = 0.98;
const CLEARLY_CLOSER: f32 = 0.95;

#[derive(Clone, Copy)]
pub(crate) struct Rating {
    /// From 0 to 1: what the first few nodes by hint gain of what the true neighbours do.
    pub quality: f32,
    /// The neighbours' gaps over that of the last of those nodes. It foretells misses too rare for a few
    /// reference objects to show.
    closeness: f32,
}

impl Rating {
    pub fn beats(&self, other: &Self) -> bool {
        1.0 - self.quality < CLEARLY_LESS * (1.0 - other.quality)
            || self.quality >= ABOUT_AS_MANY * other.quality && self.closeness < CLEARLY_CLOSER * other.closeness
    }
}

/// Sums of gains over the neighbours of one reference object.
#[derive(Default)]
struct Gains {
    found: f32,
    all: f32,
    /// Like `all`, with each gain multiplied by its neighbour's closeness.
    closeness: f32,
}

impl Hints {
    /// Each reference object is a node with its distances by node. `None` if no neighbour of theirs stands out.
    pub fn rating(&self, references: &[(u32, &[f32])], is_live: impl Fn(u32) -> bool + Sync) -> Result<Option<Rating>> {
        let gains = |&(own, distances): &(u32, &[f32])| {
            let len = distances.len() as u32;
            let link = |node| Link { node, distance: distances[node as usize] };
            let Some(shortlist) = self.shortlist_of(own, len, &is_live)? else { return Ok(Gains::default()) };
            let named = &shortlist.nearest
                [..shortlist.nearest.len().min((NAMED * (len as f32 / SMALL).max(1.0).sqrt()) as usize)];
            let found = least_by_key(named.iter().map(|named| link(named.node)).collect(), NEIGHBORS, Link::key);
            let others = (0..len).filter(|&node| node != own && is_live(node));
            let truth = least_by_key(others.map(link).collect(), BASELINE_RANK, Link::key);
            let baseline = truth.last().map_or(0.0, |last| last.distance);
            let last_gap = named.last().map_or(0.0, |last| last.distance);
            let is_near = |link: &&Link| link.distance < baseline;
            let gain = |link: &Link| (1.0 - link.distance / baseline).min(LARGEST_GAIN);
            let mut sums = Gains::default();
            found.iter().filter(is_near).for_each(|link| sums.found += gain(link));
            for link in truth.iter().take(NEIGHBORS).filter(is_near) {
                let closeness = self.gap(&shortlist, link.node)?.map_or(1.0, |gap| (gap / last_gap).min(2.0));
                sums.all += gain(link);
                sums.closeness += gain(link) * closeness;
            }
            Ok(sums)
        };
        let gains = references.par_iter().map(gains).collect::<Result<Vec<_>>>()?;
        let total = |part: fn(&Gains) -> f32| gains.iter().map(part).sum::<f32>();
        let all = total(|gains| gains.all);
        let quality = total(|gains| gains.found) / all;
        Ok((all > 0.0).then_some(Rating { quality, closeness: total(|gains| gains.closeness) / all }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hints::Form;

    /// The ratings by distance and by angle, under `distance` between objects' numbers.
    fn ratings(all: &[Vec<f32>], distance: impl Fn(usize, usize) -> f32) -> [Rating; 2] {
        let rows: Vec<Vec<_>> = (0..10).map(|a| (0..all.len()).map(|b| distance(a, b)).collect()).collect();
        [false, true].map(|by_angle| {
            let mut hints = Hints::new(Form { length: all[0].len(), is_own: false, by_angle });
            (0..).zip(all).for_each(|(node, hint)| hints.set(node, Some(hint)).unwrap());
            hints.rating(&(0..).zip(rows.iter().map(Vec::as_slice)).collect::<Vec<_>>(), |_| true).unwrap().unwrap()
        })
    }

    #[test]
    fn counts_of_unequal_length_are_read_by_angle_before_any_miss_shows_and_places_by_distance() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut member = |number: usize| {
            let (mut family, mut counts) = (fastrand::Rng::with_seed(number as u64 % 200), vec![0.0; 1000]);
            let length = if number % 200 < 10 { 300 } else { family.usize(80..300) };
            for shared in (0..length).map(|_| family.usize(..1000)) {
                counts[if rng.u8(..5) == 0 { rng.usize(..1000) } else { shared }] += 1.0;
            }
            counts
        };
        let counts: Vec<_> = (0..800).map(&mut member).collect();
        let [plain, by_angle] = ratings(&counts, |a, b| if a % 200 == b % 200 { 0.5 } else { 1.0 });
        assert!(plain.quality == 1.0 && by_angle.beats(&plain));

        let places: Vec<_> = (0..800).map(|_| vec![rng.f32(), rng.f32()]).collect();
        let [plain, by_angle] =
            ratings(&places, |a, b| (places[a][0] - places[b][0]).hypot(places[a][1] - places[b][1]));
        assert!(plain.quality == 1.0 && by_angle.quality < 0.7 && !by_angle.beats(&plain));
    }
}
