//! From a journal's frames to distances between the objects at hand.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::frame::{Author, Frame, Work, frames};
use crate::distances::operands::{Identity, Operands};
use crate::distances::table::Table;
use crate::error::{At, Result};

/// From identities back to numbers. Of copies, the one with the same id is taken, or else the first,
/// unless a program could tell them apart.
#[derive(Default)]
struct Numbers {
    by_identity: FxHashMap<Identity, u32>,
    by_content: FxHashMap<u64, Option<u32>>,
}

impl Numbers {
    fn of(operands: &dyn Operands) -> Result<Self> {
        let mut numbers = Self::default();
        for number in 0..operands.len() {
            let identity = operands.identity(number)?;
            numbers.by_identity.insert(identity, number);
            let first = numbers.by_content.entry(identity.content).or_insert(Some(number));
            *first = first.filter(|&first| first == number || !operands.shows_ids());
        }
        Ok(numbers)
    }

    /// Adds the calls of a frame that are between these objects, and returns how many they are.
    fn take(&self, frame: &Frame, table: &Table) -> usize {
        let number =
            |identity| self.by_identity.get(identity).or_else(|| self.by_content.get(&identity.content)?.as_ref());
        let numbers: Vec<_> = frame.objects.iter().map(number).collect();
        let number = |place: u32| numbers.get(place as usize).copied().flatten().copied();
        let calls = frame.calls.iter().filter_map(|&(a, b, distance)| Some(((number(a)?, number(b)?), distance)));
        calls.filter(|&((a, b), _)| a != b).map(|(pair, distance)| table.insert(pair, distance)).count()
    }
}

/// What earlier runs of one chain have paid for among the objects at hand.
#[derive(Default)]
pub(in crate::distances) struct Chain {
    pub table: Table,
    /// Whether the latest run had the same command line and code as this one.
    pub is_same_revision: bool,
    /// Whether some calls are those of a writer, and of one that had other objects.
    pub has_writer_calls: bool,
    pub has_other_work: bool,
    pub seconds_per_call: f64,
}

/// A journal as a writer has found it.
#[derive(Default)]
pub(in crate::distances) struct Found {
    pub chains: BTreeMap<u64, Chain>,
    pub remains: Remains,
}

/// What of a journal has to outlive the writer's commit.
#[derive(Default)]
pub(in crate::distances) struct Remains {
    /// Frames that end beyond this came later.
    pub(super) length: usize,
    /// Whether an unfinished change is mostly about objects that this one does not have.
    pub(super) keeps_other_work: bool,
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(vec![]),
        other => other.at(path),
    }
}

pub(in crate::distances) fn find(path: &Path, own: Author, operands: &dyn Operands) -> Result<Found> {
    let bytes = read(path)?;
    let mut frames = frames(&bytes).filter(|(_, frame)| frame.author.measure == own.measure).peekable();
    let numbers = if frames.peek().is_some() { Numbers::of(operands)? } else { Numbers::default() };
    let (mut found, mut other_calls, mut other_taken) = (Found::default(), 0, 0);
    for (_, frame) in frames {
        let chain = found.chains.entry(frame.author.chain).or_default();
        let taken = numbers.take(&frame, &chain.table);
        (chain.is_same_revision, chain.seconds_per_call) =
            (frame.author.revision == own.revision, frame.seconds_per_call.into());
        chain.has_writer_calls |= taken > 0 && frame.author.work != Work::Reading;
        if ![Work::Reading, own.work].contains(&frame.author.work) {
            chain.has_other_work |= taken > 0;
            (other_calls, other_taken) = (other_calls + frame.calls.len(), other_taken + taken);
        }
    }
    found.remains = Remains { length: bytes.len(), keeps_other_work: 2 * other_taken < other_calls };
    Ok(found)
}

/// What readers and unfinished changes have paid for beside one commit. A handle reads each frame once.
#[derive(Default)]
pub(crate) struct Journalled {
    pub(in crate::distances) table: Table,
    position: Mutex<Position>,
}

#[derive(Default)]
struct Position {
    /// Holding it open keeps another file from taking its inode.
    file: Option<File>,
    offset: u64,
    numbers: Option<Numbers>,
}

impl Journalled {
    /// Takes in the frames of `own`'s chain that have come since the last time.
    pub(in crate::distances) fn catch_up(&self, path: &Path, own: Author, operands: &dyn Operands) -> Result<()> {
        let mut position = self.position.lock().unwrap_or_else(PoisonError::into_inner);
        // A journal that cannot be read only costs calls.
        let Ok(bytes) = position.read_on(path) else { return Ok(()) };
        let mut end = 0;
        for (range, frame) in frames(&bytes) {
            end = range.end;
            if (frame.author.measure, frame.author.chain) == (own.measure, own.chain) {
                let numbers = position.numbers.take().map_or_else(|| Numbers::of(operands), Ok)?;
                position.numbers.insert(numbers).take(&frame, &self.table);
            }
        }
        position.offset += end as u64;
        Ok(())
    }
}

impl Position {
    fn read_on(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        if !self.file.as_ref().is_some_and(has_name) {
            (self.file, self.offset) = (None, 0);
        }
        let (mut file, mut bytes) = (self.file.take().map_or_else(|| File::open(path), Ok)?, vec![]);
        file.seek(SeekFrom::Start(self.offset))?;
        file.read_to_end(&mut bytes)?;
        self.file = Some(file);
        Ok(bytes)
    }
}

/// False once a writer has taken the journal in, and has removed or replaced it.
pub(super) fn has_name(file: &File) -> bool {
    file.metadata().is_ok_and(|file| file.nlink() > 0)
}
