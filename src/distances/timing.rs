//! What a call costs, from a few that are needed anyway.

use std::time::{Duration, Instant};

use super::ledger::Ledger;
use crate::error::Result;
use crate::measure::{Node, Oracle, Pair};
use crate::monitor::Plan;

/// The pairs among this many objects are timed, until they have taken `ENOUGH`.
pub(crate) const TIMED_OBJECTS: usize = 32;
const TIMED_BATCHES: usize = 4;
const ENOUGH: Duration = Duration::from_millis(100);

/// All pairs among the first `objects`, with the later one first.
pub(crate) fn pairs_among(objects: usize) -> impl Iterator<Item = Pair> {
    (0..objects as Node).flat_map(|a| (0..a).map(move |b| (a, b)))
}

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub seconds_per_call: f64,
    /// What the first calls took beyond that, such as the start of a server.
    start_up: f64,
    /// The calls that are under way at once.
    threads: usize,
}

impl Timing {
    /// Pays for some unknown pairs among the first `objects`. The ledger remembers them.
    pub fn of(ledger: &Ledger<'_>, objects: usize) -> Result<Self> {
        let mut unknown = vec![];
        for pair in pairs_among(objects.min(TIMED_OBJECTS)) {
            if ledger.known_either_way(pair)?.is_none() {
                unknown.push(pair);
            }
        }
        // The first round gives every thread a call, and so starts all that has to start.
        let threads = ledger.meter.own_threads().unwrap_or_else(rayon::current_num_threads);
        let mut size = threads;
        let mut rest = &unknown[..];
        let mut rounds = vec![];
        while !rest.is_empty() && rounds.iter().skip(1).sum::<Duration>() < ENOUGH {
            if rounds.len() == 1 {
                ledger.meter.restart_clock();
            }
            let start = Instant::now();
            ledger.pay(rest.split_off(..size.min(rest.len())).unwrap_or_default(), true)?;
            rounds.push(start.elapsed());
            if rounds.len() > 1 {
                size *= if ledger.cost().is_quick() { 8 } else { 2 };
            }
        }
        let seconds_per_call = ledger.seconds_per_call().unwrap_or(0.0);
        let start_up = rounds.first().map_or(0.0, |first| (first.as_secs_f64() - seconds_per_call).max(0.0));
        Ok(Self { seconds_per_call, start_up, threads })
    }

    pub fn plan(&self, objects: usize, calls: u64) -> Plan {
        Plan { objects, calls, seconds: self.start_up + calls as f64 * self.seconds_per_call / self.threads as f64 }
    }
}

/// The fixed cost of a batch, in calls. It is timed on pairs of the last of the first `objects`, if those are unknown.
pub(crate) fn batch_overhead(ledger: &Ledger<'_>, objects: usize) -> Result<Option<f32>> {
    if !ledger.cost().takes_batches() {
        return Ok(None);
    }
    let seconds = |pairs: &[Pair]| {
        let start = Instant::now();
        ledger.values(pairs).map(|_| start.elapsed().as_secs_f32())
    };
    let (mut for_one, mut for_many) = (f32::INFINITY, f32::INFINITY);
    let mut timed = 0;
    for a in (TIMED_OBJECTS as Node..objects as Node).rev() {
        if timed < TIMED_BATCHES && ledger.known((a, 0))?.is_none() && !ledger.has_row(a) {
            let pairs: Vec<_> = (0..TIMED_OBJECTS as Node).map(|b| (a, b)).collect();
            for_one = for_one.min(seconds(&pairs[..1])?);
            for_many = for_many.min(seconds(&pairs[1..])?);
            timed += 1;
        }
    }
    let per_pair = (for_many - for_one) / (TIMED_OBJECTS - 2) as f32;
    Ok((timed > 0).then(|| (for_one / per_pair.max(1e-9) - 1.0).max(0.0)))
}
