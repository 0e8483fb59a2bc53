//! From a journal's frames to values between the objects at hand.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::frame::{Author, Frame, Work, frames};
use super::rewrite::Remains;
use super::unchecked::Unchecked;
use crate::distances::operands::{Identity, Operands};
use crate::distances::table::Table;
use crate::error::{At, Result};
use crate::measure::Value;
use crate::store::Rows;

/// From a frame's objects back to numbers. The object with the same content and id is taken, or else the first with
/// the same fingerprint. Among copies whose names the measure is shown, only the name can tell.
#[derive(Default)]
pub(super) struct Numbers {
    by_identity: FxHashMap<Identity, u32>,
    /// Each number, with whether the measure is shown that object's name.
    by_fingerprint: FxHashMap<u64, Option<(u32, bool)>>,
    is_stable: bool,
}

impl Numbers {
    pub fn of(operands: &dyn Operands) -> Result<Self> {
        let mut numbers = Self { is_stable: operands.spec().stable, ..Self::default() };
        for number in 0..operands.len() {
            let hashes = operands.hashes(number)?;
            numbers.by_identity.insert(hashes.identity, number);
            let first = numbers.by_fingerprint.entry(hashes.fingerprint);
            let first = first.and_modify(|first| _ = first.take_if(|_| hashes.shows_name));
            first.or_insert(Some((number, hashes.shows_name)));
        }
        Ok(numbers)
    }

    /// The number of the frame's object at `place`, and whether the measure may tell it from what it was then.
    fn find(&self, frame: &Frame, place: usize) -> Option<(u32, bool)> {
        let identity = frame.objects[place];
        let fingerprint = frame.ending.fingerprints.get(place).unwrap_or(&identity.content);
        let same = self.by_identity.get(&identity).map(|&number| (number, false));
        same.or_else(|| *self.by_fingerprint.get(fingerprint)?)
    }

    /// Takes in a frame, and returns how many of its calls are between the objects at hand. A built-in measure needs
    /// no check, so its calls go into the table at once.
    pub fn take(&self, frame: &Frame, table: &Table, unchecked: &mut Unchecked) -> usize {
        let found: Vec<_> = (0..frame.objects.len()).map(|place| self.find(frame, place)).collect();
        let call = |&(a, b, value): &(u32, u32, Value)| {
            let (a, is_a_renamed) = (*found.get(a as usize)?)?;
            let (b, is_b_renamed) = (*found.get(b as usize)?)?;
            (a != b).then_some((((a, b), value), is_a_renamed || is_b_renamed))
        };
        let calls: Vec<_> = frame.calls.iter().filter_map(call).collect();
        let count = calls.len();
        unchecked.add(frame.ending.command, frame.ending.number, calls);
        if let Some(passed) = frame.ending.verdict.or(self.is_stable.then_some(true)) {
            unchecked.decide(frame.ending.command, frame.ending.number, passed, table);
        }
        count
    }
}

/// What earlier commands of one chain have paid for among the objects at hand.
#[derive(Default)]
pub(in crate::distances) struct Chain {
    /// The calls that have been checked.
    pub table: Table,
    pub unchecked: Unchecked,
    /// Whether the latest command had the same command line and code as this one.
    pub is_same_revision: bool,
    /// Whether some calls are those of a writer, and of one that had other objects.
    pub has_writer_calls: bool,
    pub has_other_work: bool,
    pub seconds_per_call: f64,
}

impl Chain {
    pub fn calls(&self) -> u64 {
        self.table.count() + self.unchecked.calls().count() as u64
    }
}

/// A journal as a writer has found it.
#[derive(Default)]
pub(in crate::distances) struct Chains {
    pub chains: BTreeMap<u64, Chain>,
    pub remains: Remains,
}

pub(in crate::distances) fn find(path: &Path, own: Author, operands: &dyn Operands) -> Result<Chains> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => vec![],
        other => other.at(path)?,
    };
    let mut frames = frames(&bytes).filter(|(_, frame)| frame.author.measure == own.measure).peekable();
    let numbers = if frames.peek().is_some() { Numbers::of(operands)? } else { Numbers::default() };
    let mut found = Chains::default();
    // The calls of changes that had other objects, and those of them that serve here.
    let (mut other_calls, mut other_taken) = (0, 0);
    for (_, frame) in frames {
        let chain = found.chains.entry(frame.author.chain).or_default();
        let taken = numbers.take(&frame, &chain.table, &mut chain.unchecked);
        if frame.calls.is_empty() {
            continue;
        }
        chain.is_same_revision = frame.author.revision == own.revision;
        chain.seconds_per_call = frame.seconds_per_call.into();
        chain.has_writer_calls |= taken > 0 && frame.author.work != Work::Reading;
        if ![Work::Reading, own.work].contains(&frame.author.work) {
            chain.has_other_work |= taken > 0;
            other_calls += frame.calls.len();
            other_taken += taken;
        }
    }
    found.remains.length = bytes.len();
    found.remains.keeps_other_work = 2 * other_taken < other_calls;
    Ok(found)
}
