//! All that the engine sees of a measure: numbered objects, and values for pairs of them.

use std::time::{Duration, Instant};

use super::cost::Cost;
use super::value::Value;
use crate::error::Result;
use crate::monitor::Monitor;

/// The pairs in a part of a long batch. The largest bounds the memory that looking them up takes.
const SMALLEST_PART: usize = 256;
const LARGEST_PART: usize = 1 << 18;
const SHORT_PART: Duration = Duration::from_secs(2);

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
    fn values_with_progress(&self, pairs: &[Pair], monitor: &dyn Monitor) -> Result<Vec<Value>> {
        self.values_in_parts(pairs, monitor, &mut 0)
    }

    /// The same, for one of many batches. They share the `part_size`, which starts at 0. It doubles while a part is
    /// over soon, so that a slow measure shows signs of life, and a cluster seldom waits for a part's last call.
    fn values_in_parts(&self, mut pairs: &[Pair], monitor: &dyn Monitor, part_size: &mut usize) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(pairs.len());
        *part_size = self.full_batch().max(SMALLEST_PART).max(*part_size);
        while !pairs.is_empty() {
            // A small last part would leave most of a cluster idle.
            let (part, rest) = pairs.split_at(if pairs.len() < 2 * *part_size { pairs.len() } else { *part_size });
            let start = Instant::now();
            values.extend(self.values(part)?);
            monitor.advance(part.len() as u64);
            if part.len() >= *part_size && *part_size < LARGEST_PART && start.elapsed() < SHORT_PART {
                *part_size *= 2;
            }
            pairs = rest;
        }
        Ok(values)
    }
}
