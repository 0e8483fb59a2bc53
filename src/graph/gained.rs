//! The nearest links that each node has gained since the last fold.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Link, NEAR};

/// Threads take whole shards.
const SHARDS: usize = 8;
/// Fewer offers are not worth another thread.
const FEWEST_TO_SHARE: usize = 1024;

#[derive(Clone, Default)]
pub(super) struct Gained([FxHashMap<u32, Vec<Link>>; SHARDS]);

impl Gained {
    /// By distance.
    #[inline]
    pub fn of(&self, node: u32) -> &[Link] {
        self.0[node as usize % SHARDS].get(&node).map_or(&[], Vec::as_slice)
    }

    /// Offers each edge to both of its ends. Their order does not matter.
    pub fn offer(&mut self, edges: &[(u32, Link)]) {
        let offers = edges.iter().flat_map(|&(node, edge)| [(node, edge), (edge.node, Link { node, ..edge })]);
        if edges.len() < FEWEST_TO_SHARE {
            return offers.for_each(|(node, link)| keep_if_near(&mut self.0[node as usize % SHARDS], node, link));
        }
        let mut by_shard: [Vec<_>; SHARDS] = Default::default();
        offers.for_each(|offer| by_shard[offer.0 as usize % SHARDS].push(offer));
        self.0.par_iter_mut().zip(by_shard).for_each(|(shard, offers)| {
            offers.into_iter().for_each(|(node, link)| keep_if_near(shard, node, link));
        });
    }
}

fn keep_if_near(shard: &mut FxHashMap<u32, Vec<Link>>, node: u32, link: Link) {
    let gained = shard.entry(node).or_default();
    if let Err(place @ ..NEAR) = gained.binary_search_by_key(&link.key(), Link::key) {
        gained.truncate(NEAR - 1);
        gained.insert(place, link);
    }
}
