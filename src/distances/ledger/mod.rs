//! The ledger: all that is known of the values between stored objects, and the way to the rest.

mod checks;
mod resume;
mod view;

pub(crate) use checks::{FIRST_CHECK_AFTER, most_check_calls};
pub(crate) use resume::Trust;
pub(crate) use view::View;

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::failed_pairs::read_failed_pairs;
use super::journal::{Journal, Journalled, Remains};
use super::meter::Meter;
use super::operands::Operands;
use super::stored_values::StoredValues;
use super::table::Table;
use crate::error::Result;
use crate::fork::locked;
use crate::graph::Nodes;
use crate::measure::{Measured, Node, Oracle, Pair, Spec, Value};
use crate::monitor::Monitor;
use crate::store::{Folder, Rows};
use checks::Checks;

pub(crate) struct Ledger<'a> {
    pub meter: Meter<'a>,
    /// The nodes that no check may measure.
    pub removed: Option<&'a Nodes>,
    /// Whether what is paid for goes into `uncommitted`. By default it does unless calls are cheap.
    remembers: bool,

    /// What this command has paid for, was given, or has taken over from a journal.
    uncommitted: Table,
    /// What readers have paid for.
    journalled: Option<&'a Journalled>,
    committed: Option<Box<dyn StoredValues + 'a>>,

    /// The pairs that are passed over without a call, and the folder that they are recorded in.
    failed: Table,
    folder: Option<&'a Folder>,
    /// If it counts them: the calls with each node as the first argument.
    calls_by_node: Option<Mutex<FxHashMap<Node, u64>>>,

    checks: Mutex<Checks>,
    /// Where this command's calls are kept until a commit has them.
    journal: Option<Journal>,
    remains: Option<Remains>,
    /// The journal's chains that another measure has paid for. They outlive this command.
    chains_set_aside: Vec<u64>,
    /// Whether the journal held calls of a command on other objects, whose searches this one would not repeat.
    has_other_work: bool,
    /// As the journal has it, for a command that has not measured yet.
    earlier_seconds_per_call: f64,
}

impl Drop for Ledger<'_> {
    fn drop(&mut self) {
        // Work that fails reports its own error; this only saves its last few calls.
        let _ = self.flush();
    }
}

impl<'a> Ledger<'a> {
    pub fn new(
        operands: &'a dyn Operands,
        committed: Option<Box<dyn StoredValues + 'a>>,
        monitor: &'a dyn Monitor,
    ) -> Self {
        let mut ledger = Self {
            meter: Meter::new(operands, monitor),
            removed: None,
            remembers: true,
            uncommitted: Table::default(),
            journalled: None,
            committed,
            failed: Table::default(),
            folder: None,
            calls_by_node: None,
            checks: Mutex::default(),
            journal: None,
            remains: None,
            chains_set_aside: vec![],
            has_other_work: false,
            earlier_seconds_per_call: 0.0,
        };
        ledger.remembers = !ledger.is_cheap();
        ledger
    }

    pub fn spec(&self) -> &'a Spec {
        self.meter.operands.spec()
    }

    pub fn has_stored_values(&self) -> bool {
        self.committed.is_some()
    }

    /// Whether values are neither journalled nor kept. Those of a user's measure always are, since checks need them.
    pub fn is_cheap(&self) -> bool {
        self.spec().stable && self.meter.cost().is_cheap()
    }

    /// The mean time of a call on one thread, in this command or else in the one that it goes on with.
    pub fn seconds_per_call(&self) -> Option<f64> {
        [self.meter.seconds_per_call(), self.earlier_seconds_per_call].into_iter().find(|&seconds| seconds > 0.0)
    }

    /// Takes a value that is never to be paid for.
    pub fn give(&self, (a, b): Pair, value: Value) -> Result<()> {
        if !self.spec().is_symmetric() || self.uncommitted.get((b, a)).is_none() {
            self.uncommitted.insert((a, b), value);
        }
        Ok(())
    }

    /// The value in this direction, if that is known.
    pub fn known(&self, pair: Pair) -> Result<Option<Value>> {
        if self.spec().is_symmetric() { self.known_either_way(pair) } else { self.look_up(pair) }
    }

    pub fn known_either_way(&self, (a, b): Pair) -> Result<Option<Value>> {
        match self.look_up((a, b))? {
            None => self.look_up((b, a)),
            found => Ok(found),
        }
    }

    fn look_up(&self, pair: Pair) -> Result<Option<Value>> {
        match (self.uncommitted.get(pair).or_else(|| self.journalled?.get(pair)), &self.committed) {
            (None, Some(committed)) => committed.get(pair),
            (found, _) => Ok(found),
        }
    }

    /// What the commit holds of a node's row. It does not depend on any journal, so neither does an answer that
    /// starts from it.
    pub fn committed_row(&self, node: Node) -> Result<Vec<Measured>> {
        self.committed.as_ref().map_or(Ok(vec![]), |committed| committed.row(node))
    }

    /// See [`StoredValues::final_row`].
    pub fn final_row(&self, node: Node) -> Result<Option<Vec<Measured>>> {
        self.committed.as_ref().map_or(Ok(None), |committed| committed.final_row(node))
    }

    /// The node's [own row](StoredValues::own_row) with what the journal adds, in the order of the nodes.
    pub fn own_row(&self, node: Node) -> Result<Vec<Measured>> {
        let mut row = self.committed.as_ref().map_or(Ok(vec![]), |committed| committed.own_row(node))?;
        row.extend(self.journalled.map(|journalled| journalled.row(node)).unwrap_or_default());
        row.sort_by_key(|other| other.node);
        row.dedup_by_key(|other| other.node);
        Ok(row)
    }

    /// What an unfinished change of other objects has paid for from a node, in the order of the nodes.
    pub fn inherited_row(&self, node: Node) -> Vec<Measured> {
        let mut row = if self.has_other_work { self.uncommitted.cells(node) } else { vec![] };
        row.sort_by_key(|other| other.node);
        row
    }

    /// Every known value, some more than once. Under a symmetric measure, each may come in one direction only.
    pub fn for_each_known(&self, mut each: impl FnMut(Pair, Value) -> Result<()>) -> Result<()> {
        if let Some(committed) = &self.committed {
            committed.for_each(&mut each)?;
        }
        if let Some(journalled) = self.journalled {
            journalled.for_each(&mut each)?;
        }
        self.uncommitted.for_each(each)
    }

    /// Records failed pairs in this folder. If they may be skipped, it passes over those that are recorded there.
    pub fn keep_failures_in(&mut self, folder: &'a Folder) -> Result<()> {
        self.folder = Some(folder);
        if self.spec().calling.skip_failed {
            read_failed_pairs(folder, self.meter.operands)?.into_keys().for_each(|pair| self.note_failed(pair));
        }
        Ok(())
    }

    /// Measures pairs that have failed before.
    pub fn retry(&self, pairs: &[Pair]) -> Result<Vec<Value>> {
        self.failed.clear();
        self.meter.failures.expect_most_to_fail();
        self.values_with_progress(pairs, self.meter.monitor)
    }

    fn note_failed(&self, (a, b): Pair) {
        self.failed.insert((a, b), Value::FAILED);
        if self.spec().serves_both_directions() {
            self.failed.insert((b, a), Value::FAILED);
        }
    }

    /// The pairs of a node that have failed, and have not been measured since.
    pub fn still_failed(&self, node: Node) -> Result<Vec<Measured>> {
        let unknown = |other: Measured| self.known((node, other.node)).map(|known| known.is_none().then_some(other));
        self.failed.cells(node).into_iter().filter_map(|other| unknown(other).transpose()).collect()
    }

    /// Measures pairs without looking them up first, unless they have failed before.
    pub(super) fn pay(&self, pairs: &[Pair], remembers: bool) -> Result<Vec<Value>> {
        if let Some(value) = pairs.first().and_then(|&pair| self.committed.as_ref()?.in_place_of_call(pair)) {
            return Ok(vec![value?; pairs.len()]);
        } else if !self.spec().calling.skip_failed {
            return self.pay_for_all(pairs, remembers);
        }
        let failed: Vec<_> = pairs.iter().map(|&pair| self.failed.get(pair)).collect();
        let others: Vec<_> =
            pairs.iter().zip(&failed).filter(|(_, failed)| failed.is_none()).map(|(&pair, _)| pair).collect();
        let paid = self.pay_for_all(&others, remembers)?;
        others.iter().zip(&paid).filter(|(_, value)| value.has_failed()).for_each(|(&pair, _)| self.note_failed(pair));
        let mut paid = paid.into_iter();
        Ok(failed.into_iter().filter_map(|failed| failed.or_else(|| paid.next())).collect())
    }

    fn pay_for_all(&self, pairs: &[Pair], remembers: bool) -> Result<Vec<Value>> {
        let values = if self.spec().stable { self.measure(pairs)? } else { self.measure_with_checks(pairs)? };
        if remembers {
            let calls = pairs.iter().zip(&values).filter(|(_, value)| !value.has_failed());
            calls.for_each(|(&pair, &value)| self.uncommitted.insert(pair, value));
        }
        if let Some(mut counts) = self.calls_by_node.as_ref().map(locked) {
            pairs.iter().for_each(|pair| *counts.entry(pair.0).or_default() += 1);
        }
        if !self.meter.cost().is_quick() {
            self.flush()?;
        }
        Ok(values)
    }

    fn measure(&self, pairs: &[Pair]) -> Result<Vec<Value>> {
        let journal = if self.is_cheap() { None } else { self.journal.as_ref() };
        self.meter.pay(pairs, &|pair, value| {
            // A reverse comes only this way, and is likely to be asked for later.
            if self.spec().both_ways {
                self.uncommitted.insert(pair, value);
            }
            journal.map_or(Ok(()), |journal| journal.record(pair, value, &self.meter))
        })
    }

    fn flush(&self) -> Result<()> {
        self.journal.as_ref().map_or(Ok(()), |journal| journal.flush(&self.meter).map(drop))
    }

    /// Makes it remember even cheap values, and count the calls for each node.
    pub fn serve_queries(&mut self) {
        self.remembers = true;
        self.calls_by_node = Some(Mutex::default());
    }

    /// The calls with `node` as the first argument since this was last asked, if it [serves queries](Self::serve_queries).
    pub fn take_calls_of(&self, node: Node) -> u64 {
        self.calls_by_node.as_ref().and_then(|counts| locked(counts).remove(&node)).unwrap_or(0)
    }

    /// Whether this command has a value with `node` as the first argument.
    pub fn has_row(&self, node: Node) -> bool {
        !self.uncommitted.cells(node).is_empty()
    }

    /// Frees what was paid for, if it is cheap or no other node's search can ask for it.
    pub fn forget(&self) {
        if self.is_cheap() || !self.spec().serves_both_directions() {
            self.uncommitted.clear();
        }
    }

    /// What the next commit has to add to the runs. No commit is made without this, so it ends with a check.
    pub fn to_keep(&self) -> Result<&dyn Rows> {
        self.check_latest_calls()?;
        if self.is_cheap() {
            self.uncommitted.clear();
        }
        let rows = self.committed.as_ref().map_or(Ok(None), |committed| committed.rows_to_keep())?;
        Ok(rows.unwrap_or(&self.uncommitted))
    }

    /// Drops from the journal what has been committed, and returns the calls made.
    pub fn finish(&self) -> u64 {
        if let Some(journal) = &self.journal {
            // A journal that stays behind only takes space.
            let _ = journal.close(self.remains.as_ref(), &self.chains_set_aside);
        }
        self.meter.calls()
    }
}
