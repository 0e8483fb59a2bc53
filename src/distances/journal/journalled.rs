//! What readers and unfinished changes have paid for beside one commit, as a reader looks it up.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use super::frame::{Author, frames};
use super::read::Numbers;
use super::unchecked::Unchecked;
use crate::distances::operands::Operands;
use crate::distances::table::Table;
use crate::error::Result;
use crate::files::is_at;
use crate::fork::locked;
use crate::measure::{Measured, Node, Pair, Value};
use crate::store::{Folder, Manifest, Rows, Runs};

/// A reader that has to go through more of the journal than this sorts it for the next, which takes about as long.
const LONGEST_UNSORTED: u64 = 1 << 20;

/// The calls that have been checked. A handle reads each frame once.
///
/// Sorted calls that turn out to be damaged count as unknown, which only costs calls.
#[derive(Default)]
pub(crate) struct Journalled {
    /// The start of the journal as earlier readers have sorted it, and the calls of the frames after that.
    sorted: OnceLock<Runs>,
    pub(in crate::distances) table: Table,
    position: Mutex<Position>,
}

#[derive(Default)]
struct Position {
    /// Holding it open keeps another file from taking its inode.
    file: Option<File>,
    offset: u64,
    numbers: Option<Numbers>,
    unchecked: Unchecked,
}

impl Journalled {
    pub fn get(&self, (a, b): Pair) -> Option<Value> {
        self.table.get((a, b)).or_else(|| self.sorted.get()?.get(a, b).ok()?)
    }

    /// A node's row, in no order. Some cells may come twice.
    pub fn row(&self, node: Node) -> Vec<Measured> {
        let sorted = self.sorted.get().and_then(|runs| runs.row(node).ok());
        [sorted.unwrap_or_default(), self.table.cells(node)].concat()
    }

    pub fn for_each(&self, mut each: impl FnMut(Pair, Value) -> Result<()>) -> Result<()> {
        let mut nodes = self.table.nodes();
        nodes.extend(self.sorted.get().and_then(|runs| runs.nodes().ok()).unwrap_or_default());
        nodes.sort_unstable();
        nodes.dedup();
        for node in nodes {
            self.row(node).into_iter().try_for_each(|other| each((node, other.node), other.value))?;
        }
        Ok(())
    }

    /// Takes in the frames of `own`'s chain that have come since the last time.
    pub(in crate::distances) fn catch_up(
        &self,
        folder: &Folder,
        manifest: &Manifest,
        own: Author,
        operands: &dyn Operands,
    ) -> Result<()> {
        let position = &mut *locked(&self.position);
        // A journal that cannot be read only costs calls.
        let Ok(file) = position.open(&folder.index_journal()) else { return Ok(()) };
        let is_first_reading = self.sorted.get().is_none();
        let sorted = self.sorted.get_or_init(|| {
            let (runs, length) = folder.read_sorted_calls(manifest, &file).unwrap_or_default();
            position.offset = length;
            runs
        });
        let start = position.offset;
        let file = &*position.file.insert(file);
        let Ok(bytes) = read_from(file, start) else { return Ok(()) };
        // Up to here, no call is waiting for a verdict.
        let mut settled = start;
        for (range, frame) in frames(&bytes) {
            position.offset = start + range.end as u64;
            if (frame.author.measure, frame.author.chain) == (own.measure, own.chain) {
                let numbers = position.numbers.take().map_or_else(|| Numbers::of(operands), Ok)?;
                position.numbers.insert(numbers).take(&frame, &self.table, &mut position.unchecked);
            }
            if position.unchecked.is_empty() {
                settled = position.offset;
            }
        }
        if is_first_reading && settled - start > LONGEST_UNSORTED && folder.is_writable() {
            // It only saves time, so a failure is no error.
            let _ = folder.write_sorted_calls(manifest, file, settled, sorted, &self.table);
        }
        Ok(())
    }

    pub(in crate::distances) fn take_unchecked(&self) -> Unchecked {
        std::mem::take(&mut locked(&self.position).unchecked)
    }
}

impl Position {
    /// A writer that has taken the journal in removes or replaces it. The new one is read from its start.
    fn open(&mut self, path: &Path) -> io::Result<File> {
        if let Some(file) = self.file.take().filter(|file| is_at(file, path)) {
            return Ok(file);
        }
        self.offset = 0;
        self.unchecked = Unchecked::default();
        File::open(path)
    }
}

fn read_from(mut file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
