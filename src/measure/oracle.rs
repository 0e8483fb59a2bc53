//! All that the engine sees of a measure: numbered objects, and values for pairs of them.

use std::time::Instant;

use super::cost::Cost;
use super::value::Value;
use crate::error::Result;
use crate::monitor::Monitor;

/// An object's number. Stored objects are numbered as they were linked in, and queries after them.
pub(crate) type Node = u32;

/// Two objects, in the order of the measure's arguments.
pub(crate) type Pair = (Node, Node);

/// A pair and its value.
pub(crate) type Call = (Pair, Value);

/// A node that some object has been measured against. A list of these is that object's *row*.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Measured {
    pub node: Node,
    pub value: Value,
}

pub(crate) trait Oracle: Sync {
    fn values(&self, pairs: &[Pair]) -> Result<Vec<Value>>;

    fn cost(&self) -> Cost {
        Cost::UNKNOWN
    }

    /// The calls that a batch needs to keep a measure's [parallel calls](super::Calling::parallel_calls) busy; 0 if it has none.
    fn full_batch(&self) -> usize {
        0
    }

    /// The values of a long batch, with a step of progress for each pair.
    fn values_with_progress(&self, mut pairs: &[Pair], monitor: &dyn Monitor) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(pairs.len());
        // Parts double while they take under a second, so that a slow measure shows signs of life.
        let mut part_size = self.full_batch().max(256);
        while !pairs.is_empty() {
            let (part, rest) = pairs.split_at(part_size.min(pairs.len()));
            let start = Instant::now();
            values.extend(self.values(part)?);
            monitor.advance(part.len() as u64);
            if start.elapsed().as_secs() < 1 {
                part_size *= 2;
            }
            pairs = rest;
        }
        Ok(values)
    }
}
