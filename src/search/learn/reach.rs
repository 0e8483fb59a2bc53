//! Up to what distance the hints' order can be relied on.

use super::probe::DEEP;
use super::trial::Trial;
use crate::search::guided::reach::{PATIENCES, Reach};
use crate::search::guided::stop_rule::MISSES;
use crate::search::space::Space;

/// Fewer pairs show nothing.
const FEWEST_PAIRS: usize = 24;
/// A search is this many times as patient as the trials needed, and these may miss that much less.
const MARGIN: usize = 2;

/// A trial's neighbour: its distance, and how many that are no nearer its shortlist names before it.
type Pair = (f32, usize);

pub(super) fn reach(space: Space<'_>, trials: &[Trial<'_>]) -> Reach {
    let (mut all, mut of_scans, mut ends) = (vec![], vec![], vec![]);
    for trial in trials {
        let pairs = pairs(space, trial);
        ends.extend(pairs.last().map(|last| last.0));
        // A deep search follows the hints too, so the scans have to agree by themselves.
        of_scans.extend(pairs.iter().filter(|_| trial.is_whole()));
        all.extend(pairs);
    }
    [&mut all, &mut of_scans].into_iter().for_each(|pairs| pairs.sort_by(|a, b| a.0.total_cmp(&b.0)));
    ends.sort_by(f32::total_cmp);
    // Beyond this most trials do not know their neighbours.
    let known = ends.get(ends.len() / 2).copied().unwrap_or(0.0);
    Reach(MISSES.map(|miss| {
        PATIENCES.map(|patience| limit(&all, patience, miss).min(limit(&of_scans, patience, miss)).min(known))
    }))
}

fn pairs(space: Space<'_>, trial: &Trial<'_>) -> Vec<Pair> {
    let named = trial.shortlist.iter().flat_map(|shortlist| &shortlist.nearest);
    let named: Vec<_> = named.map(|link| (link.node, trial.row.distance(link.node))).collect();
    let has_hint = |node| space.hints.has(node).unwrap_or(false);
    let neighbors = trial.row.nearest(DEEP, |node| trial.shows(space, node) && has_hint(node));
    let in_vain = |node, distance| {
        let place = named.iter().position(|named| named.0 == node);
        place.map_or(usize::MAX, |place| named[..place].iter().filter(|named| named.1 >= distance).count())
    };
    neighbors.into_iter().map(|link| (link.distance, in_vain(link.node, link.distance))).collect()
}

/// The largest distance below which few enough of these rising pairs would be missed.
fn limit(pairs: &[Pair], patience: usize, miss: f32) -> f32 {
    let (mut count, mut missed, mut limit) = (0, 0, 0.0);
    for ties in pairs.chunk_by(|a, b| a.0 == b.0) {
        if count >= FEWEST_PAIRS && (missed * MARGIN) as f32 <= miss * count as f32 {
            limit = ties[0].0;
        }
        count += ties.len();
        missed += ties.iter().filter(|pair| pair.1 >= patience / MARGIN).count();
    }
    limit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_lies_at_the_far_side_of_a_gap_and_needs_enough_pairs() {
        let relatives = (0..300).map(|number| (0.2 + number as f32 * 0.001, if number == 7 { 40 } else { 2 }));
        let pairs: Vec<_> = relatives.chain([(0.97, 900); 50]).chain([(1.0, 0); 99]).collect();
        assert_eq!([limit(&pairs, 64, 0.01), limit(&pairs, 64, 0.002), limit(&pairs, 128, 0.002)], [0.97, 0.0, 0.97]);
        assert_eq!([limit(&pairs[290..], 64, 0.01), limit(&pairs, 64, 0.5)], [0.0, 1.0]);
    }
}
