//! What a call to a measure costs, and all that follows from that: what to keep, to journal, to batch and to scan.
//!
//! A measure states its cost, and nothing here is timed. So no answer depends on the machine. The times below are
//! rough nanoseconds from profiles of `benches/scans.rs`, and only their proportions matter.

use std::time::Duration;

/// A call under this long is *quick*: handing it to another thread, or journalling it, would take a large part of its time.
const QUICK: f32 = 1e6;
/// A call under this long is *cheap*: it is quicker than storing its value and looking that up later.
const CHEAP: f32 = 2500.0;
/// The time that it takes to find, check and decode a call's object.
const FETCH: f32 = 200.0;
/// A guided search's own work for each call.
const GUIDED_STEP: f32 = 4000.0;
/// An exact search's own work for each node whose links it reads.
const EXACT_STEP: f32 = 1000.0;
/// A guided search is tried if it usually takes at most this share of a scan's time.
const USUAL_SHARE: f32 = 0.5;
/// It gives way to a scan after this many times its usual calls, but within these shares of a scan's time.
const UNUSUAL: f32 = 5.0;
const WASTED_SHARES: [f32; 2] = [0.15, 1.0];
/// The share of a scan's time that an exact search may spend on reading links.
const LINKS_SHARE: f32 = 0.1;
/// An exact search may always spend this long on links, which nobody notices.
const UNNOTICED: f32 = 50_000.0;
/// In a large index, each node's links lie in a part of the file that has to be mapped and checked first.
const MOST_EXACT_STEPS: usize = 128;
/// The fixed cost of a batch, in calls, until a build has timed it.
const UNTIMED_OVERHEAD: f32 = 4.0;

/// What a call to a measure [costs](super::Measure::cost). The default is [`UNKNOWN`](Self::UNKNOWN).
///
/// ```
/// use std::time::Duration;
/// use vindex::measure::{Cost, from_fn};
/// let gap = from_fn("gap/1", |a: &f64, b: &f64| Ok((a - b).abs())).costing(Cost::of(Duration::from_nanos(2)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    /// The nanoseconds of a call that is one of many.
    in_batch: f32,
    /// The nanoseconds that it takes more by itself, with no others to fill SIMD lanes.
    extra_if_alone: f32,
    /// The fixed cost of a batch in calls, under a measure that takes one object against many.
    batch_overhead: Option<f32>,
}

impl Default for Cost {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

impl Cost {
    /// So much that any work is worth one call less.
    pub const UNKNOWN: Self = Self { in_batch: f32::INFINITY, extra_if_alone: 0.0, batch_overhead: None };
    /// Unknown, and largely the same for one object against many as for one pair. Searches then ask for several
    /// objects at a time, and a build times how many are best.
    pub const BATCHED: Self = Self { batch_overhead: Some(UNTIMED_OVERHEAD), ..Self::UNKNOWN };

    /// A call takes about this long. Within a factor of three is near enough.
    ///
    /// Under a millisecond, calls are made on all of rayon's threads at once, and queries do not keep theirs. Under
    /// a few microseconds, a default or exact query makes more calls where that saves time.
    pub fn of(call: Duration) -> Self {
        Self::nanoseconds(call.as_nanos() as f32)
    }

    pub(crate) fn nanoseconds(in_batch: f32) -> Self {
        Self { in_batch, ..Self::UNKNOWN }
    }

    /// Says that a call by itself takes `nanoseconds`.
    pub(crate) fn alone(self, nanoseconds: f32) -> Self {
        Self { extra_if_alone: nanoseconds - self.in_batch, ..self }
    }

    /// The mean. It reads no further than the first that is unknown.
    pub(crate) fn mean(costs: impl Iterator<Item = Self>) -> Self {
        let mut known = vec![];
        for cost in costs {
            if cost.in_batch.is_infinite() {
                return cost;
            }
            known.push(cost);
        }
        if known.is_empty() {
            return Self::UNKNOWN;
        }
        let mean = |part: fn(&Self) -> f32| known.iter().map(part).sum::<f32>() / known.len() as f32;
        Self { in_batch: mean(|cost| cost.in_batch), extra_if_alone: mean(|cost| cost.extra_if_alone), ..known[0] }
    }

    /// Takes the fixed cost of a batch as a build has `timed` it.
    pub(crate) fn with_overhead(self, timed: Option<f32>) -> Self {
        Self { batch_overhead: self.batch_overhead.map(|untimed| timed.unwrap_or(untimed)), ..self }
    }

    pub(crate) fn takes_batches(self) -> bool {
        self.batch_overhead.is_some()
    }

    /// The fixed cost of a batch, in calls.
    pub(crate) fn batch_overhead(self) -> f32 {
        self.batch_overhead.unwrap_or(0.0)
    }

    /// Whether each thread should run whole searches by itself, and readers should not journal their calls.
    pub(crate) fn is_quick(self) -> bool {
        self.in_batch < QUICK
    }

    /// Whether a pair is better measured again than kept.
    pub(crate) fn is_cheap(self) -> bool {
        self.in_batch < CHEAP
    }

    /// The time that a scan takes for each object.
    fn in_scan(self) -> f32 {
        FETCH + self.in_batch
    }

    /// The calls after which a guided search has worked for as long as a scan takes.
    fn calls_per_scan(self, objects: usize) -> f32 {
        objects.max(1) as f32 * self.in_scan() / (GUIDED_STEP + self.extra_if_alone)
    }

    /// Whether a guided search that usually makes so many calls gains too little on a scan. Nothing gains on calls
    /// that cost nothing.
    pub(crate) fn prefers_scan(self, usual_calls: Option<f32>, objects: usize) -> bool {
        self.in_batch == 0.0 || usual_calls.is_some_and(|calls| calls > USUAL_SHARE * self.calls_per_scan(objects))
    }

    /// The calls after which a guided search gives way to a scan.
    pub(crate) fn most_guided_calls(self, usual_calls: f32, objects: usize) -> usize {
        let [least, most] = WASTED_SHARES.map(|share| share * self.calls_per_scan(objects));
        (UNUSUAL * usual_calls).min(most).max(least) as usize
    }

    /// The nodes whose links an exact search reads, before it goes on with the vantage objects' bounds alone.
    pub(crate) fn most_exact_steps(self, objects: usize) -> usize {
        let step = EXACT_STEP + self.extra_if_alone;
        let allowed_per_object = LINKS_SHARE * self.in_scan();
        if step <= allowed_per_object {
            return usize::MAX;
        }
        let steps = ((allowed_per_object * objects as f32).max(UNNOTICED) / step) as usize;
        // A call that is much slower than the step is worth saving for as long as the time lasts.
        if self.in_scan() > 4.0 * step { steps } else { steps.min(MOST_EXACT_STEPS) }
    }
}
