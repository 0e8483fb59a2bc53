//! Adds to a journal, and drops from it what has been committed.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::frame::{Author, Frame, Work, frames};
use super::read::{Remains, has_name, read};
use crate::distances::meter::Meter;
use crate::error::{At, Result};
use crate::files::Replacement;
use crate::format;
use crate::measure::Pair;

/// At most this much work is lost when the process is killed.
const WRITE_EVERY: Duration = Duration::from_millis(10);
/// At most this much is lost with the power.
const SYNC_EVERY: Duration = Duration::from_secs(5);

/// Appends one command's calls. The file is created by the first that is written.
pub(in crate::distances) struct Journal {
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
                && remains.is_some_and(|remains| range.end > remains.length || is_unfinished(remains))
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
