//! Runs many searches together, so that their calls make batches.

use rayon::prelude::*;

use super::machine::Search;
use crate::error::Result;
use crate::measure::{Node, Oracle, Pair};

/// Runs searches to their end. `pair` gives the oracle's pair for a search's place and a node.
pub(crate) fn drive(
    searches: &mut [Search<'_>],
    oracle: &dyn Oracle,
    pair: impl Fn(usize, Node) -> Pair + Sync,
) -> Result<()> {
    if !oracle.cost().is_quick() {
        return in_lockstep(searches, oracle, pair);
    }
    // One at a time, a search's state stays in its core's cache.
    let alone = |(place, search): (usize, &mut Search<'_>)| {
        let mut values = vec![];
        loop {
            search.advance(&values)?;
            if search.asked.is_empty() {
                return Ok(());
            }
            values = oracle.values(&search.asked.iter().map(|&node| pair(place, node)).collect::<Vec<_>>())?;
        }
    };
    searches.par_iter_mut().enumerate().try_for_each(alone)
}

/// Runs searches in rounds, even under a quick measure: two searches then never pay for one pair.
pub(crate) fn in_lockstep(
    searches: &mut [Search<'_>],
    oracle: &dyn Oracle,
    pair: impl Fn(usize, Node) -> Pair,
) -> Result<()> {
    let mut active: Vec<_> = searches.iter_mut().enumerate().map(|(place, search)| (place, search, 0)).collect();
    let mut values = vec![];
    loop {
        active.par_iter_mut().try_for_each(|(_, search, start)| search.advance(&values[*start..]))?;
        active.retain(|(_, search, _)| !search.asked.is_empty());
        if active.is_empty() {
            return Ok(());
        }
        let mut pairs = vec![];
        for (place, search, start) in &mut active {
            *start = pairs.len();
            pairs.extend(search.asked.iter().map(|&node| pair(*place, node)));
        }
        values = oracle.values(&pairs)?;
    }
}
