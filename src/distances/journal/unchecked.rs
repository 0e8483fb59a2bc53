//! Calls in a journal that may not be used before some of them have been measured again.

use std::collections::BTreeMap;

use crate::distances::table::Table;
use crate::measure::Call;

#[derive(Default)]
pub(in crate::distances) struct Unchecked {
    /// By command, the calls since its last check. It was stopped, or is still going on.
    pub by_command: BTreeMap<u64, Stretch>,
    /// Calls on objects that have another name now, under a measure that is shown names and may read them.
    pub renamed: Vec<Call>,
}

/// Some frames of one command, in order. Each has its number and its calls, and each call says whether it is on a
/// renamed object.
#[derive(Default)]
pub(in crate::distances) struct Stretch(Vec<(u64, Vec<(Call, bool)>)>);

impl Stretch {
    pub fn calls(&self) -> impl Iterator<Item = (Call, bool)> {
        self.0.iter().flat_map(|(_, calls)| calls).copied()
    }

    pub fn first_frame(&self) -> u64 {
        self.0.first().map_or(0, |frame| frame.0)
    }

    pub fn last_frame(&self) -> u64 {
        self.0.last().map_or(0, |frame| frame.0)
    }

    /// Hands on the calls once a check has passed.
    pub fn accept(self, table: &Table, renamed: &mut Vec<Call>) {
        for ((pair, value), is_renamed) in self.calls() {
            if is_renamed { renamed.push((pair, value)) } else { table.insert(pair, value) }
        }
    }
}

impl Unchecked {
    pub(super) fn add(&mut self, command: u64, frame: u64, calls: Vec<(Call, bool)>) {
        if !calls.is_empty() {
            self.by_command.entry(command).or_default().0.push((frame, calls));
        }
    }

    /// Takes the verdict on a command's frames up to `last`. If they have `passed`, their calls go into `table`.
    pub(super) fn decide(&mut self, command: u64, last: u64, passed: bool, table: &Table) {
        let Some(Stretch(mut frames)) = self.by_command.remove(&command) else { return };
        let later = frames.split_off(frames.partition_point(|frame| frame.0 <= last));
        if !later.is_empty() {
            self.by_command.insert(command, Stretch(later));
        }
        if passed {
            Stretch(frames).accept(table, &mut self.renamed);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_command.is_empty() && self.renamed.is_empty()
    }

    pub fn calls(&self) -> impl Iterator<Item = Call> {
        let unchecked = self.by_command.values().flat_map(Stretch::calls).map(|(call, _)| call);
        unchecked.chain(self.renamed.iter().copied())
    }

    pub fn to_table(&self) -> Table {
        let table = Table::default();
        self.calls().for_each(|(pair, value)| table.insert(pair, value));
        table
    }
}
