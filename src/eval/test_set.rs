//! The truth for queries that are not in the index.

use super::truth::{Population, TestObject, Truth};
use crate::build::{Entry, hint_for};
use crate::error::Result;
use crate::index::Index;
use crate::measure::Measure;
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
        let n = objects.len();
        let manifest = &index.snapshot().manifest;
        let mut truth = Self::blank(index, objects, queries.clone())?;
        let removed: Vec<_> =
            index.vantages().into_iter().flatten().filter(|&node| truth.place(node).is_none()).collect();
        let nodes = [&truth.objects.nodes[..], &removed].concat();
        let calls = if index.measure().can_be_called() { (queries.len() * nodes.len()) as u64 } else { 0 };
        index.check_once()?;
        index.monitor.planned(&Plan::new(queries.len(), calls, manifest.profile.seconds_per_call));
        index.monitor.stage("finding the true neighbours", calls);
        for places in queries.chunks(PAIRS_TOGETHER.div_ceil(nodes.len())) {
            let entries: Vec<_> = places.iter().map(|place| &tests[place - n]).collect();
            let values = index.values_from(&entries, &nodes)?;
            for ((&place, entry), values) in places.iter().zip(entries).zip(values.chunks(nodes.len())) {
                truth.set_row(place, &values[..n]);
                let hint = hint_for(&manifest.hints, index.measure(), &entry.id, &entry.object, entry.hint.as_deref())?;
                let to_removed = removed.iter().copied().zip(values[n..].iter().copied()).collect();
                truth.tests.insert(place, TestObject { hint, to_removed });
            }
        }
        index.check_answers().map(|()| truth)
    }
}
