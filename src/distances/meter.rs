//! The one way to the measure: every call is counted, timed and checked here.

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::operands::Operands;
use crate::error::{Error, Failure, Result};
use crate::measure::{Cost, Oracle, Pair, Value};
use crate::monitor::{Monitor, go_on};

pub(crate) struct Meter<'a> {
    pub operands: &'a dyn Operands,
    pub monitor: &'a dyn Monitor,
    calls: AtomicU64,
    /// The calls since the clock was started, and their time on all threads together.
    timed_calls: AtomicU64,
    thread_nanos: AtomicU64,
}

impl<'a> Meter<'a> {
    pub fn new(operands: &'a dyn Operands, monitor: &'a dyn Monitor) -> Self {
        Self { operands, monitor, calls: 0.into(), timed_calls: 0.into(), thread_nanos: 0.into() }
    }

    pub fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }

    /// The mean time of a call on one thread; 0 before the first.
    pub fn seconds_per_call(&self) -> f64 {
        self.thread_nanos.load(Relaxed) as f64 * 1e-9 / self.timed_calls.load(Relaxed).max(1) as f64
    }

    pub fn restart_clock(&self) {
        self.timed_calls.store(0, Relaxed);
        self.thread_nanos.store(0, Relaxed);
    }

    /// Measures `pairs`. `keep` gets each value as soon as it is known, even if another pair fails.
    pub fn pay(&self, pairs: &[Pair], keep: &(dyn Fn(Pair, Value) -> Result<()> + Sync)) -> Result<Vec<Value>> {
        const UNREPORTED: u32 = u32::MAX;
        go_on(self.monitor)?;
        if pairs.is_empty() {
            return Ok(vec![]);
        }
        let results: Vec<_> = pairs.iter().map(|_| AtomicU32::new(UNREPORTED)).collect();
        let failure = OnceLock::new();
        let values = self.operands.spec().values();
        let take = |index: usize, result: Result<f64, Failure>| {
            let value = result
                .and_then(|result| Ok(values.checked(result)?))
                .map_err(|cause| self.blame(pairs[index], cause))?;
            results[index].store(value.0.to_bits(), Relaxed);
            keep(pairs[index], value)?;
            go_on(self.monitor)
        };
        let report = |index, result| {
            if let Err(error) = take(index, result) {
                let _ = failure.set(error);
            }
            if failure.get().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let start = Instant::now();
        self.operands.measure(pairs, &report)?;
        self.count(pairs.len(), start);

        // An interrupt also breaks the calls under way, and is then the true cause.
        go_on(self.monitor)?;
        if let Some(error) = failure.into_inner() {
            return Err(error);
        }
        let result = |(result, &pair): (AtomicU32, _)| match result.into_inner() {
            UNREPORTED => Err(self.blame(pair, "the batch ended without a result for this pair".into())),
            bits => Ok(Value(f32::from_bits(bits))),
        };
        results.into_iter().zip(pairs).map(result).collect()
    }

    fn count(&self, calls: usize, start: Instant) {
        // A quick measure's small batch stays on the thread of its search.
        let threads = if self.cost().is_quick() && calls <= 64 { 1 } else { rayon::current_num_threads().min(calls) };
        self.thread_nanos.fetch_add(start.elapsed().as_nanos() as u64 * threads as u64, Relaxed);
        self.timed_calls.fetch_add(calls as u64, Relaxed);
        self.calls.fetch_add(calls as u64, Relaxed);
    }

    fn blame(&self, (a, b): Pair, cause: Failure) -> Error {
        Error::Measure { a: self.operands.name(a), b: self.operands.name(b), cause }
    }
}

/// Measures every pair, known or not, and keeps nothing: for new objects' queries, and for checks.
impl Oracle for Meter<'_> {
    fn cost(&self) -> Cost {
        self.operands.cost()
    }

    fn values(&self, pairs: &[Pair]) -> Result<Vec<Value>> {
        self.pay(pairs, &|_, _| Ok(()))
    }
}
