//! Calls that are paid for and not yet part of a commit, in a file that any process may append to.
//!
//! Objects are known there by their content, so the calls outlive any change of the inputs. Frames
//! belong to a *chain*: runs that have been found to share one measure, so that one check speaks for
//! all of them. A torn frame is stepped over.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::meter::Meter;
use super::operands::{Identity, Operands};
use super::table::Table;
use crate::error::{At, Result};
use crate::files::Replacement;
use crate::format;
use crate::measure::{Pair, Spec};

/// At most this much work is lost when the process is killed.
const WRITE_EVERY: Duration = Duration::from_millis(10);
/// At most this much is lost with the power.
const SYNC_EVERY: Duration = Duration::from_secs(5);

/// Tells the calls of one command on given objects from those of any other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Work {
    Reading,
    /// A hash of the objects that are being linked, in order.
    Writing(u64),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Author {
    /// Hashes of the measure's name, and of its command line and code.
    pub measure: u64,
    pub revision: u64,
    pub chain: u64,
    pub work: Work,
}

impl Author {
    pub fn new(spec: &Spec, chain: u64, work: Work) -> Self {
        let measure = format::hash(&format::encode(&(&spec.name, format::hash(&spec.setup))));
        Self { measure, revision: format::hash(&format::encode(&(&spec.program, spec.revision))), chain, work }
    }
}

#[derive(Serialize, Deserialize)]
struct Frame {
    author: Author,
    seconds_per_call: f32,
    objects: Vec<Identity>,
    /// Two places in `objects`, and their distance.
    calls: Vec<(u32, u32, f32)>,
}

/// The whole frames in `bytes`, each with the range that it takes.
fn frames(bytes: &[u8]) -> impl Iterator<Item = (std::ops::Range<usize>, Frame)> {
    let mut rest = bytes;
    std::iter::from_fn(move || {
        while !rest.is_empty() {
            let start = bytes.len() - rest.len();
            match format::unframe(&mut rest).map(format::decode) {
                Some(Ok(frame)) => return Some((start..bytes.len() - rest.len(), frame)),
                Some(Err(_)) => {}
                None => rest = &rest[1..],
            }
        }
        None
    })
}

/// From identities back to numbers. Of copies, the one with the same id is taken, or else the first.
#[derive(Default)]
struct Numbers {
    by_identity: FxHashMap<Identity, u32>,
    by_content: FxHashMap<u64, u32>,
}

impl Numbers {
    fn of(operands: &dyn Operands) -> Result<Self> {
        let mut numbers = Self::default();
        for number in 0..operands.len() {
            let identity = operands.identity(number)?;
            numbers.by_identity.insert(identity, number);
            numbers.by_content.entry(identity.content).or_insert(number);
        }
        Ok(numbers)
    }

    /// Adds the calls of a frame that are between these objects, and returns how many they are.
    fn take(&self, frame: &Frame, table: &Table) -> usize {
        let number = |identity| self.by_identity.get(identity).or_else(|| self.by_content.get(&identity.content));
        let numbers: Vec<_> = frame.objects.iter().map(number).collect();
        let number = |place: u32| numbers.get(place as usize).copied().flatten().copied();
        let calls = frame.calls.iter().filter_map(|&(a, b, distance)| Some(((number(a)?, number(b)?), distance)));
        calls.filter(|&((a, b), _)| a != b).map(|(pair, distance)| table.insert(pair, distance)).count()
    }
}

/// What earlier runs of one chain have paid for among the objects at hand.
#[derive(Default)]
pub(super) struct Chain {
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
pub(super) struct Found {
    pub chains: BTreeMap<u64, Chain>,
    pub remains: Remains,
}

/// What of a journal has to outlive the writer's commit.
#[derive(Default)]
pub(super) struct Remains {
    /// Frames from here on came later.
    length: usize,
    /// Whether an unfinished change is mostly about objects that this one does not have.
    keeps_other_work: bool,
}

fn read(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(vec![]),
        other => other.at(path),
    }
}

pub(super) fn find(path: &Path, own: Author, operands: &dyn Operands) -> Result<Found> {
    let bytes = read(path)?;
    let mut frames = frames(&bytes).filter(|(_, frame)| frame.author.measure == own.measure).peekable();
    let numbers = if frames.peek().is_some() { Numbers::of(operands)? } else { Numbers::default() };
    let (mut found, mut other_calls, mut other_taken) = (Found::default(), 0, 0);
    for (range, frame) in frames {
        let chain = found.chains.entry(frame.author.chain).or_default();
        let taken = numbers.take(&frame, &chain.table);
        (chain.is_same_revision, chain.seconds_per_call) =
            (frame.author.revision == own.revision, frame.seconds_per_call.into());
        chain.has_writer_calls |= taken > 0 && frame.author.work != Work::Reading;
        if ![Work::Reading, own.work].contains(&frame.author.work) {
            chain.has_other_work |= taken > 0;
            (other_calls, other_taken) = (other_calls + frame.calls.len(), other_taken + taken);
        }
        found.remains.length = range.end;
    }
    found.remains.keeps_other_work = 2 * other_taken < other_calls;
    Ok(found)
}

/// What readers and unfinished changes have paid for beside one commit. A handle reads each frame once.
#[derive(Default)]
pub(crate) struct Journalled {
    pub(super) table: Table,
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
    pub(super) fn catch_up(&self, path: &Path, own: Author, operands: &dyn Operands) -> Result<()> {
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
fn has_name(file: &File) -> bool {
    file.metadata().is_ok_and(|file| file.nlink() > 0)
}

/// Appends one command's calls. The file is created by the first that is written.
pub(super) struct Journal {
    path: PathBuf,
    author: Author,
    pending: Mutex<Pending>,
}

struct Pending {
    file: Option<File>,
    calls: Vec<(Pair, f32)>,
    written: Instant,
    synced: Instant,
}

impl Journal {
    pub fn new(path: PathBuf, author: Author) -> Self {
        let now = Instant::now();
        Self { path, author, pending: Mutex::new(Pending { file: None, calls: vec![], written: now, synced: now }) }
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn record(&self, pair: Pair, distance: f32, meter: &Meter<'_>) -> Result<()> {
        let mut pending = self.pending();
        pending.calls.push((pair, distance));
        if pending.written.elapsed() >= WRITE_EVERY { self.write(&mut pending, meter) } else { Ok(()) }
    }

    pub fn flush(&self, meter: &Meter<'_>) -> Result<()> {
        self.write(&mut self.pending(), meter)
    }

    fn write(&self, pending: &mut Pending, meter: &Meter<'_>) -> Result<()> {
        if pending.calls.is_empty() {
            return Ok(());
        }
        let (mut numbers, mut places) = (vec![], FxHashMap::default());
        let mut place = |number| {
            *places.entry(number).or_insert_with(|| {
                numbers.push(number);
                numbers.len() as u32 - 1
            })
        };
        let calls = pending.calls.drain(..).map(|((a, b), distance)| (place(a), place(b), distance)).collect();
        let objects = numbers.into_iter().map(|number| meter.operands.identity(number)).collect::<Result<_>>()?;
        let frame = Frame { author: self.author, seconds_per_call: meter.seconds_per_call() as f32, objects, calls };
        let appended = self.append(pending, &format::frame(&format::encode(&frame)));
        pending.written = Instant::now();
        // A reader does not need the right to write.
        if self.author.work == Work::Reading { Ok(()) } else { appended.at(&self.path) }
    }

    /// The shared lock keeps a writer from replacing the file between the look at it and the write.
    fn append(&self, pending: &mut Pending, frame: &[u8]) -> io::Result<()> {
        loop {
            let mut file = pending.file.take().map_or_else(|| open_to_append(&self.path), Ok)?;
            file.lock_shared()?;
            let written = has_name(&file).then(|| file.write_all(frame));
            file.unlock()?;
            if written.transpose()?.is_some() {
                if pending.synced.elapsed() >= SYNC_EVERY {
                    file.sync_data()?;
                    pending.synced = Instant::now();
                }
                pending.file = Some(file);
                return Ok(());
            }
        }
    }

    /// Drops what a commit has taken in. With no `remains`, that is everything.
    pub fn close(&self, remains: Option<&Remains>) -> Result<()> {
        self.pending().calls.clear();
        let Ok(file) = File::open(&self.path) else { return Ok(()) };
        file.lock().at(&self.path)?;
        let closed = self.drop_frames(remains);
        file.unlock().at(&self.path).and(closed)
    }

    fn drop_frames(&self, remains: Option<&Remains>) -> Result<()> {
        let bytes = remains.map_or(Ok(vec![]), |_| read(&self.path))?;
        let stays = |(range, frame): &(std::ops::Range<usize>, Frame)| {
            let is_unfinished = |remains: &Remains| remains.keeps_other_work && frame.author.work != Work::Reading;
            frame.author.work != self.author.work
                && remains.is_some_and(|remains| range.start >= remains.length || is_unfinished(remains))
        };
        let staying: Vec<_> = frames(&bytes).filter(stays).map(|(range, _)| &bytes[range]).collect();
        if staying.is_empty() {
            fs::remove_file(&self.path).at(&self.path)
        } else {
            Replacement::unchecked(&self.path).write(|file| staying.iter().try_for_each(|frame| file.write_all(frame)))
        }
    }
}

/// A journal in an index takes the manifest's owner and mode, so that a reader never locks the writer out.
fn open_to_append(path: &Path) -> io::Result<File> {
    let (file, manifest) = match File::options().append(true).create_new(true).open(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            return File::options().append(true).create(true).open(path);
        }
        file => (file?, path.with_file_name(format::MANIFEST).metadata()),
    };
    if let Ok(manifest) = manifest {
        file.set_permissions(fs::Permissions::from_mode(manifest.mode() & 0o666 | 0o200))?;
        // Only root may give a file away.
        let _ = std::os::unix::fs::fchown(&file, Some(manifest.uid()), Some(manifest.gid()));
    }
    Ok(file)
}
