//! Distances among stored objects, of which none is paid for twice: not those that the index
//! holds, and not those that an earlier query of the same run has measured.

use std::sync::{Mutex, MutexGuard};

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::graph::Link;
use crate::measure::{Oracle, Pair};
use crate::store::Snapshot;

/// The most distances that are held for queries still to come, which is about 1 GiB. A full scan of
/// 20,000 objects stays below it. Past it, a pair may be measured from both ends.
const MOST_WAITING: usize = 1 << 27;

pub(super) struct Recalled<'a> {
    snapshot: &'a Snapshot,
    oracle: &'a dyn Oracle,
    /// For each query whose turn is still to come, what others have measured against it.
    waiting: FxHashMap<u32, Vec<Link>>,
    /// The distances that `waiting` can still take.
    room: usize,
    batch: Mutex<Batch>,
}

#[derive(Default)]
struct Batch {
    measured: FxHashMap<Pair, f32>,
    paid_by: FxHashMap<u32, u64>,
}

impl<'a> Recalled<'a> {
    pub fn new(snapshot: &'a Snapshot, oracle: &'a dyn Oracle, queries: &[u32]) -> Result<Self> {
        let waiting = queries.iter().map(|&node| (node, vec![])).collect();
        let mut recalled = Self { snapshot, oracle, waiting, room: MOST_WAITING, batch: Mutex::default() };
        if recalled.is_symmetric() {
            let is_wanted = |node: Option<u32>| queries.len() > 1 || node == queries.first().copied();
            for stored in snapshot.manifest.probes.iter().filter(|stored| is_wanted(stored.node)) {
                for (node, link) in
                    snapshot.probe(stored)?.links().into_iter().filter_map(|link| Some((stored.node?, link)))
                {
                    recalled.note((node, link.node), link.distance);
                }
            }
        }
        Ok(recalled)
    }

    /// Otherwise a stored distance may be that of the other direction, and nothing is recalled.
    fn is_symmetric(&self) -> bool {
        self.snapshot.manifest.profile.is_symmetric()
    }

    fn note(&mut self, (a, b): Pair, distance: f32) {
        for (from, node) in [(a, b), (b, a)] {
            if let Some(known) = self.waiting.get_mut(&from).filter(|_| self.room > 0) {
                known.push(Link { node, distance });
                self.room -= 1;
            }
        }
    }

    /// What is known from a query whose turn has come.
    pub fn start(&mut self, node: u32) -> Result<Vec<Link>> {
        let mut known = self.waiting.remove(&node).unwrap_or_default();
        self.room += known.len();
        if self.is_symmetric() {
            known.extend(self.snapshot.known_distances(&[])(node)?);
        }
        known.push(Link { node, distance: 0.0 });
        Ok(known)
    }

    pub fn paid_by(&self, node: u32) -> u64 {
        self.batch().paid_by.get(&node).copied().unwrap_or(0)
    }

    pub fn finish_batch(&mut self) {
        let batch = std::mem::take(&mut *self.batch());
        if self.is_symmetric() {
            batch.measured.into_iter().for_each(|(pair, distance)| self.note(pair, distance));
        }
    }

    fn batch(&self) -> MutexGuard<'_, Batch> {
        self.batch.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// The distance, if the other end's links or vantage vector hold it.
    fn held(&self, (query, other): Pair) -> Result<Option<f32>> {
        let graph = &self.snapshot.contents.graph;
        match self.snapshot.manifest.vantages.iter().position(|vantage| vantage.node == query && !vantage.retired) {
            _ if !self.is_symmetric() => Ok(None),
            Some(column) => Ok(Some(graph.point(other)?.vector[column])),
            None => Ok(graph.links(other)?.find(|link| link.node == query).map(|link| link.distance)),
        }
    }
}

impl Oracle for Recalled<'_> {
    fn distances(&self, pairs: &[Pair]) -> Result<Vec<f32>> {
        let key = |(a, b): Pair| if self.is_symmetric() { (a.max(b), a.min(b)) } else { (a, b) };
        let (mut batch, mut unknown) = (self.batch(), vec![]);
        for &pair in pairs {
            if let std::collections::hash_map::Entry::Vacant(entry) = batch.measured.entry(key(pair)) {
                let held = self.held(pair)?;
                entry.insert(held.unwrap_or(f32::NAN));
                unknown.extend(held.is_none().then_some(pair));
            }
        }
        for (&pair, distance) in unknown.iter().zip(self.oracle.distances(&unknown)?) {
            batch.measured.insert(key(pair), distance);
            *batch.paid_by.entry(pair.0).or_default() += 1;
        }
        Ok(pairs.iter().map(|&pair| batch.measured[&key(pair)]).collect())
    }
}
