//! Checks of a user's measure while a command runs, and at its end.
//!
//! A measure can go wrong at any time: a server runs out of memory, or a file that it reads is replaced. A check
//! measures a pair whose value is trusted, and one of the latest pairs again. If both are as they were, the calls so
//! far count as *checked*. Only such calls enter a commit, or the answers of another command.

use super::Ledger;
use crate::distances::failed_pairs::record_failed_pairs;
use crate::distances::failures::ENOUGH_FAILURES;
use crate::distances::known_pairs::{KnownPairs, NOISE_PAIRS, REVERSED_PAIRS, is_informative, spread};
use crate::error::{Error, Result};
use crate::fork::locked;
use crate::graph::Nodes;
use crate::measure::{Call, Oracle, Pair, Value};
use crate::monitor::go_on;

/// The calls between two checks are a quarter of those so far, within these limits. So a fault usually costs at most a
/// fifth of the work, and checks take 0.2% of the calls at first and 0.01% in the end.
pub(crate) const FIRST_CHECK_AFTER: u64 = 1000;
const LONGEST_INTERVAL: u64 = 20_000;
const CALLS_PER_CHECK: u64 = 2;
/// The search for a trusted pair reads no more rows of a commit, since each query for a stored object makes one.
const MOST_ROWS: usize = 1024;

fn next_check(calls: u64) -> u64 {
    calls + (calls / 4).clamp(FIRST_CHECK_AFTER, LONGEST_INTERVAL)
}

/// The calls that the checks of a command with so many calls take, where one process answers them.
pub(crate) fn most_check_calls(calls: u64) -> u64 {
    let dues = std::iter::successors(Some(0), |&due| Some(next_check(due)));
    CALLS_PER_CHECK * dues.take_while(|&due| due < calls).count() as u64
}

/// What a test of symmetry has found.
pub(crate) struct Symmetry {
    /// The largest relative difference between a pair and its reverse; `None` if there was no pair.
    pub largest_difference: Option<f32>,
    /// Whether the pairs could have shown a difference.
    pub is_informative: bool,
}

#[derive(Default)]
pub(super) struct Checks {
    /// Counts of calls: all that are paid for, those that are checked, and those at which a check was last due.
    paid: u64,
    checked: u64,
    last_due: u64,
    /// Whether what was known before this command has been searched for a trusted call.
    has_searched: bool,
    trusted: Option<Call>,
    /// Whether the trusted call can show a difference. Until then, the first that can takes its place.
    is_trusted_informative: bool,
    /// The latest call that can show a difference, since the last check.
    latest: Option<Call>,
    /// The largest value among this command's calls, and among those that were known before.
    largest: Option<f32>,
    largest_known: Option<f32>,
    magnitude: f32,
}

impl Checks {
    /// Takes note of calls, and returns whether a check is due.
    fn note(&mut self, pairs: &[Pair], values: &[Value]) -> bool {
        let matches = || values.iter().filter(|value| value.is_match()).map(|value| value.0);
        let largest = matches().chain(self.largest).fold(f32::MIN, f32::max);
        self.largest = Some(largest);
        self.magnitude = matches().map(f32::abs).fold(self.magnitude, f32::max);
        let calls = || pairs.iter().copied().zip(values.iter().copied()).filter(|call| !call.1.has_failed());
        let mut informative = calls().filter(|call| is_informative(call.1, Value(largest)));
        if !self.is_trusted_informative {
            let first = informative.clone().next();
            self.is_trusted_informative = first.is_some();
            self.trusted = first.or(self.trusted).or_else(|| calls().find(|call| call.1.is_match()));
        }
        self.latest = informative.next_back().or(self.latest).or(calls().next_back());
        self.paid += pairs.len() as u64;
        let due = next_check(self.last_due);
        if self.paid >= due {
            self.last_due = due;
        }
        self.paid >= due
    }

    /// How many of the `wanted` calls may be made before the next check. Parallel calls have to drain at each cut, so
    /// a check waits for the end of a batch, unless the one after it would be due by then.
    fn room_for(&self, wanted: usize) -> usize {
        let due = next_check(self.last_due);
        if self.paid + (wanted as u64) < next_check(due) {
            wanted
        } else {
            due.saturating_sub(self.paid).max(1) as usize
        }
    }
}

impl Ledger<'_> {
    /// A long batch is cut where a check is due, so the number of checks does not depend on the sizes of batches.
    pub(super) fn measure_with_checks(&self, mut pairs: &[Pair]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(pairs.len());
        while !pairs.is_empty() {
            self.find_trusted_call()?;
            let (part, rest) = pairs.split_at(locked(&self.checks).room_for(pairs.len()));
            let paid = self.measure(part)?;
            // The measure itself may have broken down, or only an object may be at fault. A check tells which.
            let has_mostly_failed =
                paid.iter().filter(|value| value.has_failed()).count() > (part.len() / 2).max(ENOUGH_FAILURES);
            if locked(&self.checks).note(part, &paid) || has_mostly_failed {
                self.check(0)?;
            }
            values.extend(paid);
            pairs = rest;
        }
        go_on(self.meter.monitor).map(|()| values)
    }

    /// Looks for a trusted call among the values that were known before this command paid for any.
    fn find_trusted_call(&self) -> Result<()> {
        if std::mem::replace(&mut locked(&self.checks).has_searched, true) {
            return Ok(());
        }
        // Noise hides a change in a near pair sooner than in a far one. Of three pairs, the middle one is farther.
        let count = if self.meter.noise().blurs_answers() { 3 } else { 2 };
        let known = match &self.committed {
            Some(committed) => {
                let nodes = spread(committed.len() as usize).take(MOST_ROWS);
                let none = Nodes::default();
                KnownPairs::among(committed.live_rows(nodes, self.removed.unwrap_or(&none)), count, &self.meter)?
            }
            None => KnownPairs::in_table(&self.uncommitted, count, &self.meter)?,
        };
        let mut state = locked(&self.checks);
        // The farthest pair may be at a ceiling, or at the limit of what matches.
        state.trusted = known.matches_from_farthest().take(2).last();
        state.is_trusted_informative = known.is_informative();
        state.magnitude = known.magnitude;
        state.largest_known = state.trusted.map(|_| known.largest);
        Ok(())
    }

    /// Measures some of this command's pairs again, unless the measure's noise is known.
    pub fn learn_noise(&self) -> Result<()> {
        if self.spec().stable || self.meter.operands.noise().get().is_some() {
            return Ok(());
        }
        KnownPairs::in_table(&self.uncommitted, NOISE_PAIRS, &self.meter)?.learn_noise(&self.meter)?;
        // Under noise, it matters more which call is trusted.
        if self.meter.noise().blurs_answers() && self.committed.is_none() {
            locked(&self.checks).has_searched = false;
        }
        Ok(())
    }

    /// Measures some of this command's pairs in reverse. Under a measure that is declared symmetric, a difference is
    /// an error.
    pub fn test_symmetry(&self) -> Result<Symmetry> {
        self.test_symmetry_on(&KnownPairs::in_table(&self.uncommitted, REVERSED_PAIRS, &self.meter)?)
    }

    pub(in crate::distances) fn test_symmetry_on(&self, known: &KnownPairs) -> Result<Symmetry> {
        let is_claimed = self.spec().is_symmetric();
        // The ledger would answer from the very claim that is being checked.
        let back =
            if is_claimed { self.meter.values_for_check(&known.reversed())? } else { self.values(&known.reversed())? };
        if is_claimed && let Some(difference) = known.first_difference(&back, &self.meter)? {
            // A measure that has gone wrong differs in both directions.
            self.check_latest_calls()?;
            return Err(difference.as_asymmetry(self.spec().metric));
        }
        Ok(Symmetry {
            largest_difference: known.differences(&back, self.meter.noise()).reduce(f32::max),
            is_informative: known.is_informative(),
        })
    }

    /// Checks the measure if anything has been paid for since the last check. Every command ends with this.
    pub fn check_latest_calls(&self) -> Result<()> {
        let state = locked(&self.checks);
        let is_due = state.paid > state.checked;
        drop(state);
        self.meter.failures.conclude(self.meter.operands, self.meter.monitor)?;
        if is_due { self.check(0) } else { Ok(()) }
    }

    /// Checks the measure now. `other_calls` have been made past this ledger since the last check.
    pub fn check(&self, other_calls: u64) -> Result<()> {
        self.find_trusted_call()?;
        // Other threads may go on paying. This check speaks only for the calls that came before it.
        let mut state = locked(&self.checks);
        let Checks { paid, checked, trusted, magnitude, largest, largest_known, .. } = *state;
        let calls = std::iter::repeat_n(trusted, self.meter.operands.processes()).chain([state.latest.take()]);
        let known = KnownPairs::new(
            calls.flatten().collect(),
            magnitude,
            largest.into_iter().chain(largest_known).reduce(f32::max),
        );
        drop(state);
        let failures = self.meter.failures.count();

        let last_frame = self.journal.as_ref().map(|journal| journal.flush(&self.meter)).transpose()?;
        // One request for many would reach only one process.
        let at_once = if self.cost().takes_batches() { 1 } else { known.calls.len().max(1) };
        let measured = known
            .pairs()
            .chunks(at_once)
            .map(|pairs| self.meter.values_for_check(pairs))
            .collect::<Result<Vec<_>>>()?;
        let difference = known.first_difference(&measured.concat(), &self.meter)?;
        if let Some((journal, last_frame)) = self.journal.as_ref().zip(last_frame) {
            journal.record_verdict(last_frame, difference.is_none())?;
        }
        if let Some(difference) = difference {
            let set_aside = paid - checked + other_calls;
            return Err(Error::MeasureChanged { evidence: difference.as_change(), set_aside });
        }
        let mut state = locked(&self.checks);
        state.checked = state.checked.max(paid);
        drop(state);
        // Only now is it clear that these pairs failed under a measure that works.
        let failed = self.meter.failures.take_to_record(failures);
        self.folder.map_or(Ok(()), |folder| record_failed_pairs(folder, &failed, self.meter.operands))
    }
}
