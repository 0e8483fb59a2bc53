//! Distances in memory, at about 9 bytes each, which any thread may add to.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::graph::Link;
use crate::measure::Pair;
use crate::store::Rows;

const SHARDS: usize = 32;

/// Sorted by node, but for the latest few.
#[derive(Default)]
struct Row {
    links: Vec<Link>,
    sorted: usize,
}

impl Row {
    fn get(&self, node: u32) -> Option<f32> {
        let (sorted, latest) = self.links.split_at(self.sorted);
        let found = sorted.binary_search_by_key(&node, |link| link.node).ok().map(|place| &sorted[place]);
        found.or_else(|| latest.iter().find(|link| link.node == node)).map(|link| link.distance)
    }

    fn push(&mut self, link: Link) {
        if self.links.len() == self.links.capacity() {
            self.links.reserve_exact(self.links.len() / 4 + 8);
        }
        let is_in_order = self.sorted == self.links.len() && self.links.last().is_none_or(|last| last.node < link.node);
        self.links.push(link);
        // Looking through the latest and merging them in then cost about the same.
        if !is_in_order && (self.links.len() - self.sorted).pow(2) <= 16 * self.links.len() {
            return;
        }
        if !is_in_order {
            self.links.sort_by_key(|link| link.node);
        }
        self.sorted = self.links.len();
    }
}

/// A pair and its reverse are two entries.
#[derive(Default)]
pub(crate) struct Table {
    shards: [Mutex<FxHashMap<u32, Row>>; SHARDS],
    len: AtomicU64,
    /// No node from this one on is in any pair.
    end: AtomicU32,
}

impl Table {
    fn shard(&self, node: u32) -> MutexGuard<'_, FxHashMap<u32, Row>> {
        self.shards[node as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, (a, b): Pair) -> Option<f32> {
        if a.max(b) >= self.end.load(Relaxed) { None } else { self.shard(a).get(&a)?.get(b) }
    }

    /// The first distance of a pair stays.
    pub fn insert(&self, (a, b): Pair, distance: f32) {
        self.end.fetch_max(a.max(b).saturating_add(1), Relaxed);
        let mut shard = self.shard(a);
        let row = shard.entry(a).or_default();
        if row.get(b).is_none() {
            row.push(Link { node: b, distance });
            self.len.fetch_add(1, Relaxed);
        }
    }

    /// The distances from a node, in no order.
    pub fn links(&self, node: u32) -> Vec<Link> {
        self.shard(node).get(&node).map_or(vec![], |row| row.links.clone())
    }

    pub fn is_empty(&self) -> bool {
        self.count() == 0
    }

    /// Goes by rising pair, whichever threads have added them.
    pub fn for_each(&self, mut each: impl FnMut(Pair, f32) -> Result<()>) -> Result<()> {
        self.nodes().into_iter().try_for_each(|a| {
            let mut links = self.links(a);
            links.sort_by_key(|link| link.node);
            links.into_iter().try_for_each(|link| each((a, link.node), link.distance))
        })
    }

    pub fn clear(&self) {
        (0..SHARDS as u32).for_each(|shard| self.shard(shard).clear());
        self.len.store(0, Relaxed);
    }
}

impl Rows for Table {
    fn count(&self) -> u64 {
        self.len.load(Relaxed)
    }

    fn nodes(&self) -> Vec<u32> {
        let mut nodes = vec![];
        (0..SHARDS as u32).for_each(|shard| nodes.extend(self.shard(shard).keys()));
        nodes.sort_unstable();
        nodes
    }

    fn row(&self, node: u32) -> Result<Vec<Link>> {
        Ok(self.links(node))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_what_a_plain_map_does_in_any_order_of_adding() {
        let (table, rng) = (Table::default(), &mut fastrand::Rng::with_seed(1));
        let mut plain = std::collections::BTreeMap::new();
        for step in 0..6000 {
            let pair = if step % 2 == 0 { (70, step / 2) } else { (rng.u32(..3) * 32, rng.u32(..1500)) };
            assert_eq!(table.get(pair), plain.get(&pair).copied());
            table.insert(pair, step as f32);
            plain.entry(pair).or_insert(step as f32);
        }
        let mut all = vec![];
        table
            .for_each(|pair, distance| {
                all.push((pair, distance));
                Ok(())
            })
            .unwrap();
        assert_eq!((table.count() as usize, all), (plain.len(), plain.into_iter().collect()));
    }
}
