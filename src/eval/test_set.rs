//! The truth for queries that are not in the index.

use super::truth::{Guest, Population, Truth};
use crate::build::{Entry, check_distances, hint_for};
use crate::distances::Meter;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::measure::{Measure, Oracle};
use crate::monitor::Plan;

/// Pairs that are measured together, so that a small index keeps all threads busy.
const PAIRS_TOGETHER: usize = 1 << 14;

impl Truth {
    /// `tests` are the objects at the places after the index's own.
    pub(super) fn of_tests<M: Measure>(
        index: &Index<M>,
        objects: Population,
        queries: Vec<usize>,
        tests: &[Entry<M::Object>],
    ) -> Result<Self> {
        let (n, monitor, manifest) = (objects.len(), &*index.monitor, &index.snapshot().manifest);
        let mut truth = Self::blank(index, objects, queries.clone())?;
        let removed: Vec<_> =
            index.vantages().into_iter().flatten().filter(|&node| truth.place(node).is_none()).collect();
        let nodes = [&truth.objects.nodes[..], &removed].concat();
        let calls = if manifest.spec.is_matrix() { 0 } else { (queries.len() * nodes.len()) as u64 };
        index.check_once()?;
        monitor.planned(&Plan::new(queries.len(), calls, manifest.profile.seconds_per_call));
        monitor.stage("finding the true neighbours", calls);
        let mut rows = 0..;
        for places in queries.chunks(PAIRS_TOGETHER.div_ceil(nodes.len())) {
            let entries: Vec<_> = places.iter().map(|place| &tests[place - n]).collect();
            let distances = if manifest.spec.is_matrix() {
                brought(index, &entries, &nodes)
            } else {
                measured(index, &entries, &nodes)
            }?;
            for (((&place, entry), distances), row) in
                places.iter().zip(entries).zip(distances.chunks(nodes.len())).zip(&mut rows)
            {
                truth.set_row(row, &distances[..n]);
                let hint =
                    hint_for(&manifest.hints, index.measure(), (&entry.id, &entry.object), entry.hint.as_deref())?;
                truth.guests.insert(
                    place,
                    Guest { hint, to_removed: removed.iter().copied().zip(distances[n..].iter().copied()).collect() },
                );
            }
        }
        index.check_answers().map(|()| truth)
    }
}

fn measured<M: Measure>(index: &Index<M>, entries: &[&Entry<M::Object>], nodes: &[u32]) -> Result<Vec<f32>> {
    let queries = entries.iter().map(|entry| index.as_stored(&entry.id, &entry.object)).collect::<Result<Vec<_>>>()?;
    let operands = index.operands(&queries);
    let numbers = (operands.catalog.len() as u32..).take(queries.len());
    let pairs: Vec<_> = numbers.flat_map(|query| nodes.iter().map(move |&node| (query, node))).collect();
    let distances = Meter::new(&operands, &*index.monitor).distances_with_progress(&pairs, &*index.monitor)?;
    index.note_query_calls(pairs.len() as u64).map(|()| distances)
}

fn brought<M: Measure>(index: &Index<M>, entries: &[&Entry<M::Object>], nodes: &[u32]) -> Result<Vec<f32>> {
    let mut distances = vec![];
    for entry in entries {
        let known: std::collections::HashMap<_, _> =
            check_distances(&entry.id, &entry.distances, index.spec().values())?.into_iter().collect();
        for &node in nodes {
            let id = index.snapshot().contents.catalog.listing(node)?.id;
            distances.push(
                *known.get(id).ok_or_else(|| Error::input(&entry.id, format!("its distance to {id:?} is missing")))?,
            );
        }
    }
    Ok(distances)
}
