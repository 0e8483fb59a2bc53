//! The pairs that one command has passed over, and the rule by which it stops all the same.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::operands::Operands;
use crate::error::{Error, Failure, Result, cause_of};
use crate::fork::locked;
use crate::graph::Nodes;
use crate::measure::{Node, Pair, Value};
use crate::monitor::Monitor;

/// While a command runs, it takes this many failures to show that most calls fail. A few bad objects among the
/// first could make fewer look so.
pub(super) const ENOUGH_FAILURES: usize = 32;
/// At its end it takes this many, and so does the finding that all of an object's pairs fail.
const FEW_FAILURES: usize = 4;
const MOST_NAMED: usize = 10;

#[derive(Default)]
pub(crate) struct Failures(Mutex<Tally>);

#[derive(Default)]
struct Tally {
    /// Each pair with its cause, in the order of failing.
    failed: Vec<(Pair, String)>,
    /// How many of those have been recorded, and how many the user has been told of.
    recorded: usize,
    told: usize,
    successes: usize,
    /// The nodes that are in a pair which has not failed.
    working: Nodes,
    /// Whether the pairs are known to have failed before, so that it means nothing if most do.
    is_retry: bool,
}

impl Failures {
    pub fn expect_most_to_fail(&self) {
        locked(&self.0).is_retry = true;
    }

    pub(super) fn note_successes(&self, pairs: &[Pair], values: &[Value]) {
        let mut tally = locked(&self.0);
        for (&(a, b), _) in pairs.iter().zip(values).filter(|(_, value)| !value.has_failed()) {
            tally.successes += 1;
            tally.working.insert(a);
            tally.working.insert(b);
        }
    }

    /// Passes over a pair, unless most calls fail.
    pub(super) fn add(&self, pair: Pair, cause: Failure, operands: &dyn Operands) -> Result<()> {
        let mut tally = locked(&self.0);
        tally.failed.push((pair, cause_of(&cause)));
        tally.refuse_if_most_fail(ENOUGH_FAILURES, operands)
    }

    pub(super) fn count(&self) -> usize {
        locked(&self.0).failed.len()
    }

    /// Those of the first `count` failures that have not been taken yet.
    pub(super) fn take_to_record(&self, count: usize) -> Vec<(Pair, String)> {
        let mut tally = locked(&self.0);
        let new = tally.recorded..count.max(tally.recorded);
        tally.recorded = new.end;
        tally.failed[new].to_vec()
    }

    /// At the end of some work: fails if most calls have, and otherwise tells the user of any that have.
    pub fn conclude(&self, operands: &dyn Operands, monitor: &dyn Monitor) -> Result<()> {
        let mut tally = locked(&self.0);
        tally.refuse_if_most_fail(FEW_FAILURES, operands)?;
        let count = tally.failed.len();
        if std::mem::replace(&mut tally.told, count) < count && !tally.is_retry {
            let ((a, b), cause) = &tally.failed[0];
            let (a, b) = (operands.name(*a), operands.name(*b));
            let objects = tally.hopeless_objects(operands);
            monitor.warning(&format!(
                "passed over {count} failed pairs{objects}. The first is {a:?} against {b:?}: {cause}"
            ));
        }
        Ok(())
    }
}

impl Tally {
    fn refuse_if_most_fail(&self, least: usize, operands: &dyn Operands) -> Result<()> {
        let count = self.failed.len();
        if self.is_retry || count < least || count <= self.successes {
            return Ok(());
        }
        let ((a, b), cause) = &self.failed[count - 1];
        let calls = count + self.successes;
        let cause = format!("{cause}; most calls fail, {count} of {calls}{}", self.hopeless_objects(operands));
        let error = Error::Measure { a: operands.name(*a), b: operands.name(*b), cause: cause.into() };
        Err(error.remedied("mend the measure or those objects; a pair that merely has no value is infinitely far"))
    }

    /// A clause that names the objects whose every pair has failed, if there are any.
    fn hopeless_objects(&self, operands: &dyn Operands) -> String {
        let mut counts = BTreeMap::<Node, usize>::new();
        for node in self.failed.iter().flat_map(|&((a, b), _)| [a, b]).filter(|&node| !self.working.contains(node)) {
            *counts.entry(node).or_default() += 1;
        }
        counts.retain(|_, count| *count >= FEW_FAILURES);
        let names: Vec<_> = counts.keys().take(MOST_NAMED).map(|&node| format!("{:?}", operands.name(node))).collect();
        match counts.len() - names.len() {
            0 if names.is_empty() => String::new(),
            0 => format!(", among them every pair of {}", names.join(", ")),
            more => format!(", among them every pair of {} and {more} more", names.join(", ")),
        }
    }
}
