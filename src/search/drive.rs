//! Runs many searches together, so that their calls make batches.

use rayon::prelude::*;

use super::machine::Search;
use crate::error::Result;
use crate::measure::{Oracle, Pair};

/// Runs searches to their end. `pair` gives the oracle's pair for a search's place and a node.
pub(crate) fn drive(
    searches: &mut [Search<'_>],
    oracle: &dyn Oracle,
    pair: impl Fn(usize, u32) -> Pair + Sync,
) -> Result<()> {
    if !oracle.cost().is_quick() {
        return in_lockstep(searches, oracle, pair);
    }
    // One at a time, a search's state stays in its core's cache.
    let alone = |(place, search): (usize, &mut Search<'_>)| {
        let (mut pairs, mut distances) = (vec![], vec![]);
        loop {
            search.advance(&distances)?;
            if search.asked.is_empty() {
                return Ok(());
            }
            pairs.clear();
            pairs.extend(search.asked.iter().map(|&node| pair(place, node)));
            distances = oracle.distances(&pairs)?;
        }
    };
    searches.par_iter_mut().enumerate().try_for_each(alone)
}

/// The same in rounds, even under a quick measure: two searches then never pay for one pair.
pub(crate) fn in_lockstep(
    searches: &mut [Search<'_>],
    oracle: &dyn Oracle,
    pair: impl Fn(usize, u32) -> Pair,
) -> Result<()> {
    let mut active: Vec<_> = searches.iter_mut().enumerate().map(|(place, search)| (place, search, 0)).collect();
    let (mut pairs, mut distances) = (vec![], vec![]);
    loop {
        active.par_iter_mut().try_for_each(|(_, search, start)| search.advance(&distances[*start..]))?;
        active.retain(|(_, search, _)| !search.asked.is_empty());
        if active.is_empty() {
            return Ok(());
        }
        pairs.clear();
        for (place, search, start) in &mut active {
            *start = pairs.len();
            pairs.extend(search.asked.iter().map(|&node| pair(*place, node)));
        }
        distances = oracle.distances(&pairs)?;
    }
}
