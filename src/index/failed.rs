//! The pairs that have failed and were passed over: listing them, and measuring them again.

use serde::Serialize;

use super::handle::Index;
use crate::build::Summary;
use crate::distances::{Operands, read_failed_pairs};
use crate::error::Result;
use crate::graph::Link;
use crate::measure::{Calling, Measure, Pair};

/// A pair of stored objects that the measure has failed on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FailedPair {
    /// The id of the measure's first argument.
    pub a: String,
    /// The id of its second.
    pub b: String,
    /// What went wrong the last time.
    pub cause: String,
}

/// The recorded pairs that still have no value. It needs no measure.
pub fn failed<M: Measure>(index: &Index<M>) -> Result<Vec<FailedPair>> {
    let operands = index.operands(&[]);
    let named = |((a, b), cause)| FailedPair { a: operands.name(a), b: operands.name(b), cause };
    Ok(open_pairs(index)?.into_iter().map(named).collect())
}

/// Measures the [`failed`] pairs again, and stores the values that it gets. Those that fail again stay recorded.
pub fn retry_failed<M: Measure>(index: &mut Index<M>) -> Result<Summary> {
    let mut skipping = index.clone().calling(Calling { skip_failed: true, ..index.own_spec.calling });
    let summary = skipping.change(|index, lock| {
        let pairs: Vec<_> = open_pairs(index)?.into_iter().map(|(pair, _)| pair).collect();
        if pairs.is_empty() {
            return Ok(0);
        }
        let mut transaction = index.begin(lock)?;
        index.note_check(&mut transaction, index.check()?);
        transaction.commit(index.measure(), |transaction, ledger| {
            index.monitor.stage("measuring failed pairs", pairs.len() as u64);
            for (&(a, b), value) in pairs.iter().zip(ledger.retry(&pairs)?) {
                if value.is_match() {
                    transaction.link(a, &[Link { node: b, distance: transaction.manifest.scale.distance(value) }])?;
                }
            }
            Ok(())
        })
    })?;
    index.refresh().map(|_| summary)
}

fn open_pairs<M: Measure>(index: &Index<M>) -> Result<Vec<(Pair, String)>> {
    let operands = index.operands(&[]);
    let ledger = index.known_values(&operands)?;
    let removed = &index.snapshot().contents.graph.removed;
    let recorded = read_failed_pairs(&index.folder, &operands)?;
    let serves_both = index.spec().serves_both_directions();
    let mut open = vec![];
    for (&(a, b), cause) in &recorded {
        let is_repeat = serves_both && a < b && recorded.contains_key(&(b, a));
        if !is_repeat && !removed.contains(a) && !removed.contains(b) && ledger.known((a, b))?.is_none() {
            open.push(((a, b), cause.clone()));
        }
    }
    Ok(open)
}
