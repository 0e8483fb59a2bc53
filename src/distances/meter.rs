//! The one way to the measure: every call is counted, timed and checked here, and tried again if it fails.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::failures::{ENOUGH_FAILURES, Failures};
use super::operands::Operands;
use crate::error::{Error, Failure, Result};
use crate::fork::locked;
use crate::measure::{Calling, Cost, Fatal, Noise, Oracle, Pair, Value};
use crate::monitor::{Monitor, go_on};

/// Most failures are by chance, and a whole batch waits for its last pair. So the first pause is short. The later
/// ones double, for a service that is overloaded.
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const SECOND_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A pause looks this often whether the work has been cancelled.
const NAP: Duration = Duration::from_millis(20);
/// Where failures are expected, one that hits a check by chance must not end the work.
const LEAST_RETRIES_OF_CHECK: u32 = 3;
const MOST_PARALLEL_CALLS: usize = 1024;
/// Threads fall idle at the end of a batch, for the time of two calls or so. With this many calls for each, that
/// costs a twentieth of the time.
const CALLS_PER_THREAD: usize = 40;
/// The bits of a pair's value until it has a result. No value has them.
const UNREPORTED: u32 = u32::MAX;

/// It gets each value as soon as that is known, even if another pair fails.
type Keep<'a> = &'a (dyn Fn(Pair, Value) -> Result<()> + Sync);

pub(crate) struct Meter<'a> {
    pub operands: &'a dyn Operands,
    pub monitor: &'a dyn Monitor,
    pub failures: Failures,
    /// Whether there is no index yet whose values a very noisy measure could spoil.
    pub accepts_any_noise: bool,
    calls: AtomicU64,
    /// The calls since the clock was started, and their time on all threads together.
    timed_calls: AtomicU64,
    thread_nanos: AtomicU64,
}

/// What one batch has come to. A pair that has neither a value nor a failure was not reached.
struct Attempt {
    values: Vec<Value>,
    failures: Vec<(usize, Failure)>,
}

impl<'a> Meter<'a> {
    pub fn new(operands: &'a dyn Operands, monitor: &'a dyn Monitor) -> Self {
        let failures = Failures::default();
        Self {
            operands,
            monitor,
            failures,
            accepts_any_noise: false,
            calls: 0.into(),
            timed_calls: 0.into(),
            thread_nanos: 0.into(),
        }
    }

    pub fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }

    /// The measure's noise, or none while that is unknown.
    pub fn noise(&self) -> Noise {
        self.operands.noise().get().copied().unwrap_or_default()
    }

    /// The mean time of a call on one thread; 0 before the first.
    pub fn seconds_per_call(&self) -> f64 {
        self.thread_nanos.load(Relaxed) as f64 * 1e-9 / self.timed_calls.load(Relaxed).max(1) as f64
    }

    pub fn restart_clock(&self) {
        self.timed_calls.store(0, Relaxed);
        self.thread_nanos.store(0, Relaxed);
    }

    /// The threads of its own on which it keeps calls under way, if it has been asked to.
    pub fn own_threads(&self) -> Option<usize> {
        let spec = self.operands.spec();
        let is_wanted = spec.calling.parallel_calls > 1 && !spec.built_in && !self.cost().takes_batches();
        is_wanted.then_some(spec.calling.parallel_calls.min(MOST_PARALLEL_CALLS))
    }

    /// Measures `pairs`. One that fails and may be passed over has the value [`Value::FAILED`], which `keep` never gets.
    pub fn pay(&self, pairs: &[Pair], keep: Keep<'_>) -> Result<Vec<Value>> {
        self.measure(pairs, keep, self.operands.spec().calling)
    }

    /// Measures pairs for a check, which cannot pass over any.
    pub fn values_for_check(&self, pairs: &[Pair]) -> Result<Vec<Value>> {
        let mut calling = self.operands.spec().calling;
        if !std::mem::take(&mut calling.skip_failed) {
            return self.values(pairs);
        }
        calling.retries = calling.retries.max(LEAST_RETRIES_OF_CHECK);
        self.measure(pairs, &|_, _| Ok(()), calling).map_err(|error| match error {
            Error::Measure { .. } => {
                error.remedied("that pair has worked before, so mend the measure and run the same command again")
            }
            other => other,
        })
    }

    /// Measures a pair that the work can do without. `None` if it fails or is no match.
    pub fn value_if_any(&self, pair: Pair) -> Result<Option<Value>> {
        // With retries to come, an attempt reports a failure and does not stop at it.
        let attempt = self.attempt(&[pair], &|_, _| Ok(()), Calling { retries: 1, ..Calling::default() })?;
        Ok(Some(attempt.values[0]).filter(|value| value.is_match()))
    }

    fn measure(&self, pairs: &[Pair], keep: Keep<'_>, calling: Calling) -> Result<Vec<Value>> {
        go_on(self.monitor)?;
        match (pairs.len(), self.own_threads()) {
            (0, _) => Ok(vec![]),
            (count @ 2.., Some(threads)) => self.measure_on_threads(pairs, keep, calling, threads.min(count)),
            _ => self.measure_with_retries(pairs, keep, calling),
        }
    }

    /// Each thread takes one pair after another, so a slow call or a pause holds up no other. The calling thread is
    /// among them, since it alone may be able to see an interrupt.
    fn measure_on_threads(
        &self,
        pairs: &[Pair],
        keep: Keep<'_>,
        calling: Calling,
        threads: usize,
    ) -> Result<Vec<Value>> {
        let values = Mutex::new(vec![Value::FAILED; pairs.len()]);
        let next = AtomicUsize::new(0);
        let error = OnceLock::new();
        let work = || {
            while error.get().is_none() {
                let place = next.fetch_add(1, Relaxed);
                let Some(&pair) = pairs.get(place) else { break };
                match self.measure_with_retries(&[pair], keep, calling) {
                    Ok(value) => locked(&values)[place] = value[0],
                    Err(cause) => _ = error.set(cause),
                }
            }
        };
        std::thread::scope(|scope| {
            // If the system gives fewer threads, those do all the work.
            (1..threads).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, work));
            work();
        });
        go_on(self.monitor)?;
        error.into_inner().map_or_else(|| Ok(std::mem::take(&mut *locked(&values))), Err)
    }

    fn measure_with_retries(&self, pairs: &[Pair], keep: Keep<'_>, calling: Calling) -> Result<Vec<Value>> {
        let mut attempt = self.attempt(pairs, keep, calling)?;
        if attempt.failures.is_empty() {
            return Ok(attempt.values);
        }
        let mut values = attempt.values.clone();
        let mut tries = vec![0; pairs.len()];
        // The places in `pairs` of those in the attempt.
        let mut places: Vec<_> = (0..pairs.len()).collect();
        loop {
            let mut again = vec![];
            for (within, cause) in attempt.failures {
                let place = places[within];
                tries[place] += 1;
                if tries[place] <= calling.retries {
                    again.push(place);
                } else if !calling.skip_failed {
                    return Err(self.blame(pairs[place], cause));
                } else if self.cost().takes_batches() && places.len() > 1 {
                    // Another pair of its call may have been the cause.
                    values[place] =
                        self.measure_with_retries(&[pairs[place]], keep, Calling { retries: 0, ..calling })?[0];
                } else {
                    self.failures.add(pairs[place], cause, self.operands)?;
                }
            }
            self.pause(again.iter().map(|&place| tries[place]).max())?;
            again.extend(places.into_iter().filter(|&place| values[place].0.to_bits() == UNREPORTED));
            if again.is_empty() {
                return Ok(values);
            }
            places = again;
            attempt = self.attempt(&places.iter().map(|&place| pairs[place]).collect::<Vec<_>>(), keep, calling)?;
            places.iter().zip(&attempt.values).for_each(|(&place, &value)| values[place] = value);
        }
    }

    /// Waits before a pair that has had so many `tries` is tried again.
    fn pause(&self, tries: Option<u32>) -> Result<()> {
        let length = match tries {
            None => return Ok(()),
            Some(..=1) => FIRST_PAUSE,
            Some(tries) => SECOND_PAUSE.saturating_mul(2u32.saturating_pow(tries - 2)).min(LONGEST_PAUSE),
        };
        let end = Instant::now() + length;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            std::thread::sleep(left.min(NAP));
            go_on(self.monitor)?;
        }
        Ok(())
    }

    /// Hands the measure one batch. That is broken off at a failure that nothing can mend, or once failures pile up.
    fn attempt(&self, pairs: &[Pair], keep: Keep<'_>, calling: Calling) -> Result<Attempt> {
        let spec = self.operands.spec();
        let results: Vec<_> = pairs.iter().map(|_| AtomicU32::new(UNREPORTED)).collect();
        let failures = Mutex::new(vec![]);
        let error = OnceLock::new();
        let has_piled_up = AtomicBool::new(false);
        let take = |place: usize, result: Result<f64, Failure>| {
            let cause = match result.and_then(|result| Ok(spec.values().checked(result)?)) {
                Ok(value) => {
                    results[place].store(value.0.to_bits(), Relaxed);
                    return keep(pairs[place], value).and_then(|()| go_on(self.monitor));
                }
                Err(cause) => cause,
            };
            if cause.is::<Fatal>() || calling.retries == 0 && !calling.skip_failed {
                return Err(self.blame(pairs[place], cause));
            }
            results[place].store(Value::FAILED.0.to_bits(), Relaxed);
            let mut failures = locked(&failures);
            failures.push((place, cause));
            has_piled_up.store(failures.len() >= ENOUGH_FAILURES.max(pairs.len() / 32), Relaxed);
            go_on(self.monitor)
        };
        let report = |place, result| {
            if let Err(cause) = take(place, result) {
                let _ = error.set(cause);
            }
            let is_over = error.get().is_some() || has_piled_up.load(Relaxed);
            if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        // A reverse that is no value is left to fail when it is asked for.
        let report_reverse = |place: usize, result: f64| {
            let (a, b) = pairs[place];
            if let Ok(Err(cause)) = spec.values().checked(result).map(|value| keep((b, a), value)) {
                let _ = error.set(cause);
            }
        };
        let start = Instant::now();
        self.operands.measure(pairs, &report, if spec.both_ways { Some(&report_reverse) } else { None })?;

        let values: Vec<_> = results.iter().map(|bits| Value(f32::from_bits(bits.load(Relaxed)))).collect();
        let unreported = || (0..pairs.len()).filter(|&place| values[place].0.to_bits() == UNREPORTED);
        self.count(pairs.len() - unreported().count(), start);
        // An interrupt also breaks the calls under way, and is then the true cause.
        go_on(self.monitor)?;
        if let Some(error) = error.into_inner() {
            return Err(error);
        }
        let mut failures = std::mem::take(&mut *locked(&failures));
        if let (Some(place), true) = (unreported().next(), failures.is_empty()) {
            return Err(self.blame(pairs[place], "the batch ended without a result for this pair".into()));
        }
        if calling.skip_failed {
            self.failures.note_successes(pairs, &values);
        }
        failures.sort_by_key(|failure| failure.0);
        Ok(Attempt { values, failures })
    }

    fn count(&self, calls: usize, start: Instant) {
        // A quick measure's small batch stays on the thread of its search.
        let threads = if self.cost().is_quick() && calls <= 64 { 1 } else { rayon::current_num_threads().min(calls) };
        self.thread_nanos.fetch_add(start.elapsed().as_nanos() as u64 * threads as u64, Relaxed);
        self.timed_calls.fetch_add(calls as u64, Relaxed);
        self.calls.fetch_add(calls as u64, Relaxed);
    }

    fn blame(&self, (a, b): Pair, cause: Failure) -> Error {
        let cause = cause.downcast::<Fatal>().map_or_else(|cause| cause, |fatal| fatal.0);
        Error::Measure { a: self.operands.name(a), b: self.operands.name(b), cause }
    }
}

/// Measures every pair, known or not, and keeps nothing: for new objects' queries.
impl Oracle for Meter<'_> {
    fn cost(&self) -> Cost {
        self.operands.cost()
    }

    fn full_batch(&self) -> usize {
        self.own_threads().unwrap_or(0) * CALLS_PER_THREAD
    }

    fn values(&self, pairs: &[Pair]) -> Result<Vec<Value>> {
        self.pay(pairs, &|_, _| Ok(()))
    }
}
