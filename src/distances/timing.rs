//! What a call costs, from a few that are needed anyway.

use std::time::{Duration, Instant};

use super::ledger::Ledger;
use crate::error::Result;
use crate::measure::Oracle;
use crate::monitor::Plan;

/// The pairs among this many objects are timed, until they have taken `ENOUGH`.
pub(crate) const TIMED_OBJECTS: usize = 32;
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
            } else if ledger.is_quick() {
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
