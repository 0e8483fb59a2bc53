//! What a call costs, from a few that are needed anyway.

use std::time::{Duration, Instant};

use super::ledger::Ledger;
use crate::error::Result;
use crate::measure::Oracle;
use crate::monitor::Plan;

/// The pairs among this many objects are timed, until they have taken `ENOUGH`.
pub(crate) const TIMED_OBJECTS: usize = 32;
const TIMED_BATCHES: usize = 4;
const ENOUGH: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    seconds_per_call: f64,
    /// What the first calls took beyond that, such as the start of a server.
    start_up: f64,
}

impl Timing {
    /// Pays for some unknown pairs among the first `objects`, the later one first. The ledger remembers them.
    pub fn of(ledger: &Ledger<'_>, objects: usize) -> Result<Self> {
        let mut unknown = vec![];
        for pair in (0..objects.min(TIMED_OBJECTS) as u32).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let is_known = ledger.known(pair)?.is_some() || ledger.known((pair.1, pair.0))?.is_some();
            unknown.extend((!is_known && ledger.matrix().is_none()).then_some(pair));
        }
        // The first round gives every thread a call, and so starts all that has to start.
        let (mut rest, mut size, mut rounds) = (&unknown[..], rayon::current_num_threads(), vec![]);
        while !rest.is_empty() && rounds.iter().skip(1).sum::<Duration>() < ENOUGH {
            let (pairs, start) = (rest.split_off(..size.min(rest.len())).unwrap_or_default(), Instant::now());
            if rounds.len() == 1 {
                ledger.meter.restart_clock();
            }
            ledger.pay(pairs, true)?;
            rounds.push(start.elapsed());
            size *= if rounds.len() == 1 {
                1
            } else if ledger.cost().is_quick() {
                8
            } else {
                2
            };
        }
        let seconds_per_call = ledger.seconds_per_call().unwrap_or(0.0);
        let start_up = rounds.first().map_or(0.0, |first| (first.as_secs_f64() - seconds_per_call).max(0.0));
        Ok(Self { seconds_per_call, start_up })
    }

    /// Takes an index's own time of a call, where no call was needed to time.
    pub fn or(self, seconds_per_call: f64) -> Self {
        if self.seconds_per_call > 0.0 { self } else { Self { seconds_per_call, ..self } }
    }

    pub fn plan(&self, objects: usize, calls: u64) -> Plan {
        Plan::new(objects, calls, self.seconds_per_call).after(self.start_up)
    }
}

/// The fixed cost of a batch, in pairs. It is timed on pairs of the last of the first `objects`, if those are unknown.
pub(crate) fn batch_overhead(ledger: &Ledger<'_>, objects: usize) -> Result<Option<f32>> {
    let (mut quickest, mut count) = ([f32::INFINITY; 2], 0);
    for a in (TIMED_OBJECTS as u32..objects as u32).rev().filter(|_| ledger.cost().takes_batches()) {
        let pairs: Vec<_> = (0..TIMED_OBJECTS as u32).map(|b| (a, b)).collect();
        if ledger.known(pairs[0])?.is_some() || !ledger.uncommitted().links(a).is_empty() {
            continue;
        }
        for (seconds, pairs) in quickest.iter_mut().zip([&pairs[..1], &pairs[1..]]) {
            let start = Instant::now();
            ledger.distances(pairs)?;
            *seconds = seconds.min(start.elapsed().as_secs_f32());
        }
        count += 1;
        if count == TIMED_BATCHES {
            break;
        }
    }
    let per_pair = (quickest[1] - quickest[0]) / (TIMED_OBJECTS - 2) as f32;
    Ok((count > 0).then(|| (quickest[0] / per_pair.max(1e-9) - 1.0).max(0.0)))
}
