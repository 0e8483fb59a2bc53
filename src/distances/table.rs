//! Values in memory, at about 9 bytes each, which any thread may add to.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::fork::locked;
use crate::measure::{Measured, Node, Pair, Value};
use crate::store::Rows;

const SHARDS: usize = 32;

/// A row that is sorted by node, but for its latest few cells.
#[derive(Default)]
struct SortedRow {
    cells: Vec<Measured>,
    sorted: usize,
}

impl SortedRow {
    fn get(&self, node: Node) -> Option<Value> {
        let (sorted, latest) = self.cells.split_at(self.sorted);
        let found = sorted.binary_search_by_key(&node, |cell| cell.node).ok().map(|place| &sorted[place]);
        found.or_else(|| latest.iter().find(|cell| cell.node == node)).map(|cell| cell.value)
    }

    fn push(&mut self, cell: Measured) {
        if self.cells.len() == self.cells.capacity() {
            self.cells.reserve_exact(self.cells.len() / 4 + 8);
        }
        let is_in_order = self.sorted == self.cells.len() && self.cells.last().is_none_or(|last| last.node < cell.node);
        self.cells.push(cell);
        // Looking through the latest and merging them in then cost about the same.
        if !is_in_order && (self.cells.len() - self.sorted).pow(2) <= 16 * self.cells.len() {
            return;
        }
        if !is_in_order {
            self.cells.sort_by_key(|cell| cell.node);
        }
        self.sorted = self.cells.len();
    }
}

/// A pair and its reverse are two entries.
#[derive(Default)]
pub(crate) struct Table {
    shards: [Mutex<FxHashMap<u32, SortedRow>>; SHARDS],
    len: AtomicU64,
    /// No node from this one on is in any pair.
    end: AtomicU32,
}

impl Table {
    fn shard(&self, node: Node) -> MutexGuard<'_, FxHashMap<u32, SortedRow>> {
        locked(&self.shards[node as usize % SHARDS])
    }

    pub fn get(&self, (a, b): Pair) -> Option<Value> {
        if a.max(b) >= self.end.load(Relaxed) { None } else { self.shard(a).get(&a)?.get(b) }
    }

    /// The first value of a pair stays.
    pub fn insert(&self, (a, b): Pair, value: Value) {
        self.end.fetch_max(a.max(b).saturating_add(1), Relaxed);
        let mut shard = self.shard(a);
        let row = shard.entry(a).or_default();
        if row.get(b).is_none() {
            row.push(Measured { node: b, value });
            self.len.fetch_add(1, Relaxed);
        }
    }

    /// A node's row, in no order.
    pub fn cells(&self, node: Node) -> Vec<Measured> {
        self.shard(node).get(&node).map_or(vec![], |row| row.cells.clone())
    }

    pub fn is_empty(&self) -> bool {
        self.count() == 0
    }

    /// Goes by rising pair, whichever threads have added them.
    pub fn for_each(&self, mut each: impl FnMut(Pair, Value) -> Result<()>) -> Result<()> {
        self.nodes().into_iter().try_for_each(|a| {
            let mut cells = self.cells(a);
            cells.sort_by_key(|cell| cell.node);
            cells.into_iter().try_for_each(|cell| each((a, cell.node), cell.value))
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

    fn row(&self, node: Node) -> Result<Vec<Measured>> {
        Ok(self.cells(node))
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
            table.insert(pair, Value(step as f32));
            plain.entry(pair).or_insert(Value(step as f32));
        }
        let mut all = vec![];
        table
            .for_each(|pair, value| {
                all.push((pair, value));
                Ok(())
            })
            .unwrap();
        assert_eq!((table.count() as usize, all), (plain.len(), plain.into_iter().collect()));
    }
}
