//! Adds one command's calls and verdicts to a journal.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::frame::{Author, Ending, Frame, Work};
use super::rewrite::{Remains, rewrite};
use crate::distances::meter::Meter;
use crate::distances::operands::distinct_nodes;
use crate::error::{At, Result};
use crate::files::is_at;
use crate::fork::locked;
use crate::measure::{Call, Pair, Value};
use crate::store::Folder;

/// At most this much work is lost when the process is killed.
const WRITE_EVERY: Duration = Duration::from_millis(10);
/// At most this much is lost with the power.
const SYNC_EVERY: Duration = Duration::from_secs(5);

/// The file is created by the first frame that is written.
pub(in crate::distances) struct Journal {
    path: PathBuf,
    author: Author,
    command: u64,
    pending: Mutex<Pending>,
}

struct Pending {
    file: Option<File>,
    calls: Vec<Call>,
    /// The frames of calls so far, which are numbered from 1.
    frames: u64,
    /// Once a check has failed, the calls that other threads still make are not written.
    has_failed: bool,
    written: Instant,
    synced: Instant,
}

impl Journal {
    pub fn new(path: PathBuf, author: Author) -> Self {
        let now = Instant::now();
        let pending = Pending { file: None, calls: vec![], frames: 0, has_failed: false, written: now, synced: now };
        Self { path, author, command: crate::fork::unique_number(), pending: Mutex::new(pending) }
    }

    pub fn record(&self, pair: Pair, value: Value, meter: &Meter<'_>) -> Result<()> {
        let mut pending = locked(&self.pending);
        pending.calls.push((pair, value));
        if pending.written.elapsed() >= WRITE_EVERY { self.write_calls(&mut pending, meter) } else { Ok(()) }
    }

    /// Writes all calls so far, and returns the number of the last frame.
    pub fn flush(&self, meter: &Meter<'_>) -> Result<u64> {
        let mut pending = locked(&self.pending);
        self.write_calls(&mut pending, meter).map(|()| pending.frames)
    }

    /// Writes the verdict of a check on this command's frames up to `last`. A failure also holds for the later ones.
    pub fn record_verdict(&self, last: u64, passed: bool) -> Result<()> {
        locked(&self.pending).has_failed |= !passed;
        self.record_verdict_on(self.command, if passed { last } else { u64::MAX }, passed)
    }

    /// Writes a verdict on the frames of any command.
    pub fn record_verdict_on(&self, command: u64, last: u64, passed: bool) -> Result<()> {
        let ending = Ending { fingerprints: vec![], command, number: last, verdict: Some(passed) };
        let frame = Frame { author: self.author, seconds_per_call: 0.0, objects: vec![], calls: vec![], ending };
        self.write(&mut locked(&self.pending), &frame)
    }

    fn write_calls(&self, pending: &mut Pending, meter: &Meter<'_>) -> Result<()> {
        if pending.calls.is_empty() || pending.has_failed {
            return Ok(());
        }
        let (nodes, places) = distinct_nodes(pending.calls.iter().map(|&(pair, _)| pair));
        let calls = places.into_iter().zip(pending.calls.drain(..)).map(|((a, b), (_, value))| (a, b, value)).collect();
        let hashes = nodes.into_iter().map(|node| meter.operands.hashes(node)).collect::<Result<Vec<_>>>()?;
        let (objects, fingerprints) = hashes.into_iter().map(|hashes| (hashes.identity, hashes.fingerprint)).unzip();
        pending.frames += 1;
        let ending = Ending { fingerprints, command: self.command, number: pending.frames, verdict: None };
        let seconds_per_call = meter.seconds_per_call() as f32;
        self.write(pending, &Frame { author: self.author, seconds_per_call, objects, calls, ending })
    }

    fn write(&self, pending: &mut Pending, frame: &Frame) -> Result<()> {
        let appended = self.append(pending, &frame.encode());
        pending.written = Instant::now();
        // A reader does not need the right to write.
        if self.author.work == Work::Reading { Ok(()) } else { appended.at(&self.path) }
    }

    /// The lock keeps a writer from replacing the file between the look at it and the write. It is exclusive, since
    /// on NFS two appends at once can overwrite each other.
    fn append(&self, pending: &mut Pending, frame: &[u8]) -> io::Result<()> {
        let folder = || Folder(self.path.with_file_name(""));
        loop {
            let mut file = pending.file.take().map_or_else(|| folder().open_shared_file(&self.path), Ok)?;
            file.lock()?;
            let written = is_at(&file, &self.path).then(|| file.write_all(frame));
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

    /// Drops what a commit has taken in. With no `remains`, that is all but the chains that are `set_aside`.
    pub fn close(&self, remains: Option<&Remains>, set_aside: &[u64]) -> Result<()> {
        let mut pending = locked(&self.pending);
        pending.calls.clear();
        pending.file = None;
        match remains {
            Some(remains) => {
                rewrite(&self.path, |range, frame| remains.holds(range, &frame, self.author.work).then_some(frame))
            }
            None if set_aside.is_empty() => fs::remove_file(&self.path).at(&self.path),
            None => rewrite(&self.path, |_, frame| set_aside.contains(&frame.author.chain).then_some(frame)),
        }
    }
}
