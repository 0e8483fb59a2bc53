//! Checks of a user's measure while a command runs, and at its end.
//!
//! A measure can go wrong at any time: a server runs out of memory, or a file that it reads is replaced. A check
//! measures a pair whose value is trusted, and one of the latest pairs again. If both are as they were, it *vouches*
//! for the calls so far. Only such calls enter a commit, or the answers of another command.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Ledger;
use crate::distances::checks::{REVERSED_PAIRS, Reference, is_telling, spread};
use crate::error::{Error, Result};
use crate::measure::{Call, Oracle, Pair};

/// The calls between two checks are a quarter of those so far, within these limits. So a fault costs a fifth of
/// the work at most, and checks take 0.2% of the calls at first and 0.01% in the end.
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

#[derive(Default)]
pub(super) struct Checks(Mutex<State>);

#[derive(Default)]
struct State {
    /// The calls that have been paid for, those that are vouched for, and those at the last check that was due.
    paid: u64,
    vouched: u64,
    last_due: u64,
    /// Whether what was known before this command has been searched for a trusted call.
    has_searched: bool,
    trusted: Option<Call>,
    /// Whether the trusted call can show a difference. Until then, the first that can takes its place.
    is_trusted_telling: bool,
    /// The latest call that can show a difference, since the last check.
    latest: Option<Call>,
    largest: Option<f32>,
    scale: f32,
}

impl Checks {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The calls that may be made before the next check.
    pub fn room(&self) -> usize {
        let state = self.state();
        next_check(state.last_due).saturating_sub(state.paid).max(1) as usize
    }

    /// Takes note of calls, and returns whether a check is due.
    pub fn note(&self, pairs: &[Pair], values: &[f32]) -> bool {
        let mut state = self.state();
        let largest = values.iter().copied().chain(state.largest).fold(f32::MIN, f32::max);
        state.largest = Some(largest);
        state.scale = values.iter().fold(state.scale, |scale, value| value.abs().max(scale));
        let calls = || pairs.iter().copied().zip(values.iter().copied());
        let mut telling = calls().filter(|call| is_telling(call.1, largest));
        if !state.is_trusted_telling {
            let first = telling.clone().next();
            state.is_trusted_telling = first.is_some();
            state.trusted = first.or(state.trusted).or(calls().next());
        }
        state.latest = telling.next_back().or(state.latest).or(calls().next_back());
        state.paid += pairs.len() as u64;
        let due = next_check(state.last_due);
        if state.paid >= due {
            state.last_due = due;
        }
        state.paid >= due
    }
}

impl Ledger<'_> {
    /// Looks for a trusted call among the distances that were known before this command paid for any.
    pub(super) fn find_trusted_call(&self) -> Result<()> {
        if std::mem::replace(&mut self.checks.state().has_searched, true) {
            return Ok(());
        }
        let reference = match &self.committed {
            Some(committed) => {
                let nodes = spread(committed.len() as usize).take(MOST_ROWS);
                Reference::among(committed.live_rows(nodes, &self.removed), 2, &self.meter)?
            }
            None => Reference::in_table(&self.uncommitted, 2, &self.meter)?,
        };
        let mut state = self.checks.state();
        state.trusted = reference.first();
        state.is_trusted_telling = reference.is_telling();
        state.scale = reference.scale();
        Ok(())
    }

    /// Measures some of this command's pairs in reverse. Under a measure that is declared symmetric, a difference is
    /// an error. Returns the largest difference, and whether the pairs could have shown one.
    pub fn test_symmetry(&self) -> Result<(Option<f32>, bool)> {
        let reference = Reference::in_table(&self.uncommitted, REVERSED_PAIRS, &self.meter)?;
        Ok((self.test_symmetry_on(&reference)?, reference.is_telling()))
    }

    pub(in crate::distances) fn test_symmetry_on(&self, reference: &Reference) -> Result<Option<f32>> {
        if !self.spec.is_symmetric() {
            return Ok(reference.largest_gap(&self.distances(&reference.reversed())?));
        }
        // The ledger would answer from the claim that is being checked.
        let back = self.meter.distances(&reference.reversed())?;
        match reference.first_difference(&back, &self.meter) {
            Some(difference) => {
                // A measure that has gone wrong differs in both directions.
                self.vouch()?;
                Err(difference.as_asymmetry(self.spec.metric))
            }
            None => Ok(reference.largest_gap(&back)),
        }
    }

    /// Checks the measure if anything has been paid for since the last check. Every command ends with this.
    pub fn vouch(&self) -> Result<()> {
        let is_due = {
            let state = self.checks.state();
            state.paid > state.vouched
        };
        if is_due { self.check(0) } else { Ok(()) }
    }

    /// Checks the measure now. `other_calls` have been made past this ledger since the last check.
    pub fn check(&self, other_calls: u64) -> Result<()> {
        self.find_trusted_call()?;
        // Other threads may go on paying. This check speaks only for the calls that came before it.
        let (paid, unvouched, calls, scale) = {
            let mut state = self.checks.state();
            let trusted = std::iter::repeat_n(state.trusted, self.meter.operands.processes());
            let calls: Vec<_> = trusted.chain([state.latest.take()]).flatten().collect();
            (state.paid, state.paid - state.vouched, calls, state.scale)
        };
        let last_frame = self.journal.as_ref().map(|journal| journal.flush(&self.meter)).transpose()?;
        let pairs: Vec<_> = calls.iter().map(|call| call.0).collect();
        // One request for many would reach only one process.
        let at_once = if self.cost().takes_batches() { 1 } else { pairs.len().max(1) };
        let measured = pairs.chunks(at_once).map(|pairs| self.meter.distances(pairs)).collect::<Result<Vec<_>>>()?;
        let difference = Reference::of(calls, scale).first_difference(&measured.concat(), &self.meter);
        if let Some((journal, last_frame)) = self.journal.as_ref().zip(last_frame) {
            journal.close_stretch(last_frame, difference.is_none())?;
        }
        if let Some(difference) = difference {
            let evidence = difference.as_change();
            return Err(Error::MeasureChanged { evidence, set_aside: unvouched + other_calls });
        }
        let mut state = self.checks.state();
        state.vouched = state.vouched.max(paid);
        Ok(())
    }
}
