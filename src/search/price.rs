//! Weighs a search's own work against calls that take next to no time.
//!
//! All figures are rough nanoseconds, and none is timed, so that no answer depends on the machine.

use super::guided::care::Care;
use crate::measure::Pace;

/// What a call adds to the measure's time: finding, checking and decoding its object.
const FETCH: f32 = 200.0;
/// The own work for a call of a guided search, and for a node whose links an exact one reads.
const GUIDED_STEP: f32 = 4000.0;
const CAREFUL_STEP: f32 = 1000.0;
/// A guided search is tried if it usually takes at most this share of a scan's time.
const USUAL_SHARE: f32 = 0.5;
/// It gives way to a scan after this many times its usual calls, within these shares of a scan's time.
const UNUSUAL: f32 = 5.0;
const WASTED_SHARES: [f32; 2] = [0.15, 1.0];
/// The share that an exact search may spend on links.
const CAREFUL_SHARE: f32 = 0.1;
/// An exact search may always spend this much, which nobody notices.
const UNNOTICED: f32 = 50_000.0;
/// In a large index, each also maps and checks a part of the file that nothing else needs.
const MOST_CAREFUL_STEPS: usize = 128;
/// Fewer objects are linked in seconds anyway.
const FEWEST_FOR_HASTE: usize = 10_000;

/// What a call costs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Price {
    in_scan: f32,
    /// What it takes more by itself, with no others to fill SIMD lanes.
    if_alone: f32,
}

impl Price {
    /// Any work is worth one call less.
    pub const DEAR: Self = Self { in_scan: f32::INFINITY, if_alone: 0.0 };

    pub fn new(pace: Option<Pace>) -> Self {
        pace.map_or(Self::DEAR, |pace| Self { in_scan: FETCH + pace.in_batch, if_alone: pace.alone - pace.in_batch })
    }

    /// The care that a build's searches for links are worth, once it has linked so many objects.
    pub fn care_for_links(self, objects: usize) -> Care {
        let is_quick = self.in_scan + self.if_alone < GUIDED_STEP;
        if is_quick && objects >= FEWEST_FOR_HASTE { Care::HASTY } else { Care::FULL }
    }

    /// The calls of a guided search for which its own work is as much as a scan.
    fn calls_per_scan(self, objects: usize) -> f32 {
        objects.max(1) as f32 * self.in_scan / (GUIDED_STEP + self.if_alone)
    }

    /// Whether a guided search that usually makes so many calls gains too little on a scan.
    pub fn prefers_scan(self, usual_calls: f32, objects: usize) -> bool {
        usual_calls > USUAL_SHARE * self.calls_per_scan(objects)
    }

    /// The calls after which it gives way to one.
    pub(super) fn most_guided_calls(self, usual_calls: f32, objects: usize) -> usize {
        let [least, most] = WASTED_SHARES.map(|share| share * self.calls_per_scan(objects));
        (UNUSUAL * usual_calls).min(most).max(least) as usize
    }

    /// The nodes whose links an exact search reads, before it does with the vantage objects' bounds alone.
    pub(super) fn careful_steps(self, objects: usize) -> usize {
        let (step, allowed) = (CAREFUL_STEP + self.if_alone, CAREFUL_SHARE * self.in_scan);
        if step <= allowed {
            return usize::MAX;
        }
        let steps = ((allowed * objects as f32).max(UNNOTICED) / step) as usize;
        // A call that is slower than the step is worth it for as long as the time lasts.
        if self.in_scan > 4.0 * step { steps } else { steps.min(MOST_CAREFUL_STEPS) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_sought_in_haste_only_among_many_objects_whose_calls_are_quick() {
        let price = |nanoseconds| Price::new(Some(Pace::even(nanoseconds)));
        let cases = [(price(100.0), 19_200), (price(100.0), 2400), (price(9000.0), 19_200), (Price::DEAR, 1 << 30)];
        let is_hasty = cases.map(|(price, objects)| price.care_for_links(objects).rounds == Care::HASTY.rounds);
        assert_eq!(is_hasty, [true, false, false, false]);
    }
}
