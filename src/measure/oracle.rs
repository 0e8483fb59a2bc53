//! All that the engine sees of a measure.

use std::time::Instant;

use super::cost::Cost;
use crate::error::Result;
use crate::monitor::Monitor;

/// The numbers of two objects, in the order of the measure's arguments.
pub(crate) type Pair = (u32, u32);

/// A pair and its value.
pub(crate) type Call = (Pair, f32);

/// Distances between numbered objects, or under a similarity their [values](super::Values).
pub(crate) trait Oracle: Sync {
    fn distances(&self, pairs: &[Pair]) -> Result<Vec<f32>>;

    fn cost(&self) -> Cost {
        Cost::UNKNOWN
    }

    /// The same for a long batch, with a step of progress per pair.
    fn distances_with_progress(&self, pairs: &[Pair], monitor: &dyn Monitor) -> Result<Vec<f32>> {
        // Parts double while they are quick, so that a slow measure shows signs of life.
        let (mut distances, mut part) = (Vec::with_capacity(pairs.len()), 256);
        while distances.len() < pairs.len() {
            let (start, pairs) = (Instant::now(), &pairs[distances.len()..pairs.len().min(distances.len() + part)]);
            distances.extend(self.distances(pairs)?);
            monitor.advance(pairs.len() as u64);
            part *= if start.elapsed().as_secs() < 1 { 2 } else { 1 };
        }
        Ok(distances)
    }
}
