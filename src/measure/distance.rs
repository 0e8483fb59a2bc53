//! What counts as a distance, and all that the engine sees of a measure.

use std::time::Instant;

use crate::error::Result;
use crate::monitor::Monitor;

/// The numbers of two objects, in the order of the measure's arguments.
pub(crate) type Pair = (u32, u32);

/// The range of distances other than 0: what `f32` holds at full precision, with room for sums.
const RANGE: std::ops::RangeInclusive<f64> = 1e-37..=1e37;
/// A distance this little below 0 is rounding.
const ROUNDING_BELOW_ZERO: f64 = -1e-6;

/// A measure's result as a distance, or why it is none.
pub(crate) fn checked(value: f64) -> Result<f32, String> {
    match value {
        ROUNDING_BELOW_ZERO..=0.0 => Ok(0.0),
        _ if RANGE.contains(&value) => Ok(value as f32),
        _ if value.is_nan() => Err("the distance is NaN (not a number)".into()),
        _ if value.is_infinite() => Err("the distance is infinite".into()),
        _ if value < 0.0 => Err(format!("the distance {value} is negative")),
        _ => Err(format!("the distance {value:e} is outside the range 1e-37 to 1e37; rescale the distances")),
    }
}

/// Whether two measurements of a pair are the same but for rounding.
pub(crate) fn agree(a: f32, b: f32) -> bool {
    (a - b).abs() <= 1e-4 * a.max(b)
}

/// Distances between numbered objects.
pub(crate) trait Oracle: Sync {
    fn distances(&self, pairs: &[Pair]) -> Result<Vec<f32>>;

    /// See [`Measure::is_quick`](super::Measure::is_quick).
    fn is_quick(&self) -> bool {
        false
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
