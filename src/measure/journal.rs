//! Calls that unfinished work has paid for, keyed by the content of both objects.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::error::{At, Result};
use crate::format;

/// At most this much work is lost when the process is killed.
const WRITE_EVERY: Duration = Duration::from_millis(10);
/// At most this much is lost with the power.
const SYNC_EVERY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
struct Call {
    key: u64,
    distance: f32,
}

/// Known distances by key, at 12 bytes each.
#[derive(Default)]
pub(crate) struct PairTable(Vec<Call>);

impl PairTable {
    /// The key of an ordered pair of content hashes, under the measure that `salt` stands for.
    pub fn key(salt: u64, a: u64, b: u64) -> u64 {
        format::hash(bytemuck::bytes_of(&[salt, a, b]))
    }

    /// Adds a pair. [`sort`](Self::sort) must follow before any look-up.
    pub fn push(&mut self, key: u64, distance: f32) {
        self.0.push(Call { key, distance });
    }

    pub fn sort(&mut self) {
        self.0.par_sort_unstable_by_key(|call| (call.key, call.distance.to_bits()));
        self.0.dedup_by_key(|call| call.key);
    }

    pub fn get(&self, key: u64) -> Option<f32> {
        let found = self.0.binary_search_by_key(&key, |call| call.key);
        found.ok().map(|index| self.0[index].distance)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

/// An append-only file of calls. It is created by the first call that is written.
pub(crate) struct Journal {
    path: PathBuf,
    /// Stands for the measure's command line and revision, and starts each frame.
    author: [u8; 8],
    /// Whether the calls that were taken over are another author's.
    is_borrowed: bool,
    /// The bytes that earlier runs left.
    inherited: u64,
    pending: Mutex<Pending>,
}

struct Pending {
    file: Option<File>,
    calls: Vec<Call>,
    written: Instant,
    synced: Instant,
}

impl Drop for Journal {
    fn drop(&mut self) {
        // Work that fails reports its own error; this only saves its last few calls.
        let _ = self.flush();
    }
}

impl Journal {
    /// Opens a journal, and returns this author's calls or else the last author's. Calls of two
    /// authors are never mixed, so one check speaks for all. A torn end is cut off.
    pub fn open(path: &Path, author: u64) -> Result<(Self, PairTable)> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => vec![],
            other => other.at(path)?,
        };
        let (mut table, mut rest) = (PairTable::default(), &bytes[..]);
        let frames: Vec<_> =
            std::iter::from_fn(|| format::unframe(&mut rest)).filter_map(<[u8]>::split_first_chunk::<8>).collect();
        let author = author.to_le_bytes();
        let source = frames.iter().find(|frame| *frame.0 == author).or(frames.last()).map_or(author, |frame| *frame.0);
        for (_, payload) in frames.iter().filter(|frame| *frame.0 == source) {
            table.0.extend(payload.chunks_exact(size_of::<Call>()).map(bytemuck::pod_read_unaligned::<Call>));
        }
        table.sort();
        let now = Instant::now();
        let pending = Mutex::new(Pending { file: None, calls: vec![], written: now, synced: now });
        let journal = Self {
            path: path.to_owned(),
            author,
            is_borrowed: source != author,
            inherited: (bytes.len() - rest.len()) as u64,
            pending,
        };
        if !rest.is_empty() {
            journal.cut_back()?;
        }
        Ok((journal, table))
    }

    pub fn record(&self, key: u64, distance: f32) -> Result<()> {
        let mut pending = self.lock();
        pending.calls.push(Call { key, distance });
        if pending.written.elapsed() >= WRITE_EVERY { self.write(&mut pending) } else { Ok(()) }
    }

    pub fn flush(&self) -> Result<()> {
        self.write(&mut self.lock())
    }

    /// Makes calls that have passed their check this author's own.
    pub fn adopt(&self, inherited: &PairTable) -> Result<()> {
        self.lock().calls.extend(inherited.0.iter().filter(|_| self.is_borrowed));
        self.flush()
    }

    /// Moves the calls of a measure that has since changed out of the way, and says where to.
    pub fn set_aside(&self) -> Result<PathBuf> {
        let aside = self.aside();
        self.lock().file = None;
        fs::rename(&self.path, &aside).at(&self.path)?;
        Ok(aside)
    }

    /// Drops this run's calls. What earlier runs left goes too, unless it is to be kept.
    pub fn close(&self, keep_inherited: bool) {
        self.lock().calls.clear();
        // The work is committed: a journal that stays behind only takes space.
        if keep_inherited && self.inherited > 0 {
            let _ = self.cut_back();
        } else {
            let _ = (fs::remove_file(&self.path), fs::remove_file(self.aside()));
        }
    }

    fn aside(&self) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(".old");
        name.into()
    }

    fn cut_back(&self) -> Result<()> {
        File::options().write(true).open(&self.path).and_then(|file| file.set_len(self.inherited)).at(&self.path)
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn write(&self, pending: &mut Pending) -> Result<()> {
        if pending.calls.is_empty() {
            return Ok(());
        }
        let file = match &mut pending.file {
            Some(file) => file,
            none => none.insert(File::options().append(true).create(true).open(&self.path).at(&self.path)?),
        };
        file.write_all(&format::frame(&[&self.author[..], bytemuck::cast_slice(&pending.calls)].concat()))
            .at(&self.path)?;
        pending.calls.clear();
        pending.written = Instant::now();
        if pending.synced.elapsed() >= SYNC_EVERY {
            file.sync_data().at(&self.path)?;
            pending.synced = Instant::now();
        }
        Ok(())
    }
}
