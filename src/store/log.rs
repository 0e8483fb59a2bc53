//! The log in sled: batches of changes under their commit's number, and the last manifests.
//!
//! This file is the only user of sled, and holds what is needed to rely on it. sled's `flush` does
//! not survive a loss of power, so its files are synced here. Damage to what it wrote since it was
//! last opened can be lost silently, so it is opened once more after writing.

use std::fs;
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::contents::{Change, Contents};
use super::folder::names;
use super::manifest::Manifest;
use crate::error::{At, Error, Result};
use crate::files::sync;
use crate::fork::Unshared;
use crate::format;

const CHANGES: u8 = b'c';
const MANIFESTS: u8 = b'm';
/// Changes to a value: enough to keep sled's own index small, and too few for its blob files.
const CHANGES_PER_VALUE: usize = 16;
/// sled holds a batch in memory several times over.
const VALUES_PER_BATCH: usize = 64;
const CACHE_BYTES: u64 = 4 << 20;
/// sled fails badly on a full disk, so it is given no work without this much room.
const SPARE_BYTES: u64 = 4 << 20;

pub(crate) struct Log {
    path: PathBuf,
    db: sled::Db,
    /// The file that sled locks.
    unshared: Unshared,
}

fn key(kind: u8, commit: u64, part: u32) -> Vec<u8> {
    [&[kind][..], &commit.to_be_bytes(), &part.to_be_bytes()].concat()
}

fn chain(hash: u64, batch: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(batch, hash)
}

/// Runs sled, and turns its errors and its panics into errors that name its folder.
fn guarded<T>(path: &Path, work: impl FnOnce() -> sled::Result<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(sled::Error::Io(error))) if !matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::NotFound) => {
            Err(error).at(path)
        }
        Ok(Err(error)) => Err(Error::damaged(path, error)),
        Err(_) => Err(Error::damaged(path, "sled cannot make sense of it")),
    }
}

fn need_room(path: &Path) -> Result<()> {
    let space = rustix::fs::statvfs(path).at(path)?;
    if space.f_bavail.saturating_mul(space.f_frsize) < SPARE_BYTES {
        return Err(io::Error::new(ErrorKind::StorageFull, "no space left on the disk (a change needs 4 MB to spare)"))
            .at(path);
    }
    Ok(())
}

impl Log {
    pub fn create(path: &Path) -> Result<Self> {
        fs::create_dir(path).at(path)?;
        Self::open_files(path, path)
    }

    /// Opens the log for the commit after `manifest`, and discards what an unfinished one left.
    pub fn resume(path: &Path, manifest: &Manifest) -> Result<Self> {
        let log = Self::open_existing(path, path)?;
        log.confirm(manifest)?;
        guarded(path, || {
            for kind in [MANIFESTS, CHANGES] {
                for unfinished in log.db.range(key(kind, manifest.commit + 1, 0)..vec![kind + 1]).keys() {
                    log.db.remove(unfinished?)?;
                }
            }
            Ok(())
        })?;
        Ok(log)
    }

    /// Reads the log at `path` through a copy, since opening sled writes. It is read up to
    /// `manifest`, or else up to its own last one, which is returned.
    pub fn read(path: &Path, manifest: Option<&Manifest>) -> Result<(Contents, Manifest)> {
        let copy = tempfile::tempdir().at(&std::env::temp_dir())?;
        for entry in walkdir::WalkDir::new(path).min_depth(1).into_iter().flatten() {
            let target = copy.path().join(entry.path().strip_prefix(path).unwrap_or(entry.path()));
            let copy_file = || io::copy(&mut fs::File::open(entry.path())?, &mut fs::File::create(&target)?).map(drop);
            if entry.file_type().is_dir() { fs::create_dir(&target) } else { copy_file() }.at(entry.path())?;
        }
        let log = Self::open_existing(copy.path(), path)?;
        let manifest = match manifest {
            Some(manifest) => log.confirm(manifest).map(|()| manifest.clone())?,
            None => {
                let last = guarded(path, || log.db.scan_prefix([MANIFESTS]).values().next_back().transpose())?;
                Manifest::decode(&last.ok_or_else(|| Error::damaged(path, "it holds no commit"))?, path)?
            }
        };
        let mut contents = Contents::new(manifest.shape());
        let mut hash = 0;
        let mut batches = log.db.range(key(CHANGES, 0, 0)..key(CHANGES, manifest.commit.saturating_add(1), 0)).values();
        while let Some(batch) = guarded(path, || batches.next().transpose())? {
            hash = chain(hash, &batch);
            contents.apply(&batch, path).map_err(|_| Error::damaged(path, "changes are missing from it"))?;
            // Folding now and then keeps the tail's maps small.
            if contents.graph.tail_len() >= 100_000 {
                contents.fold()?;
            }
        }
        if hash != manifest.files.log_hash {
            return Err(Error::damaged(path, "changes are missing from it"));
        }
        // Some damage leaves all that readable, and swallows whatever is written next.
        drop(batches);
        log.finish_in(copy.path(), &Manifest { commit: manifest.commit.saturating_add(1), ..manifest.clone() })?;
        contents.fold()?;
        Ok((contents, manifest))
    }

    /// `name` is the folder that errors speak of.
    fn open_existing(path: &Path, name: &Path) -> Result<Self> {
        // sled would create what is missing.
        match ["conf", "db"].into_iter().find(|file| !path.join(file).exists()) {
            Some(file) => Err(Error::damaged(&name.join(file), "it is missing")),
            None => Self::open_files(path, name),
        }
    }

    fn open_files(path: &Path, name: &Path) -> Result<Self> {
        need_room(path)?;
        // A kill during an open can leave such a file, which would block every later one.
        for unfinished in names(path).filter(|name| name.ends_with(".generating")) {
            fs::remove_file(path.join(&unfinished)).at(&path.join(unfinished))?;
        }
        let unshared = Unshared::new(&path.join("db"));
        let config = || sled::Config::new().path(path).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let mut tries = 0;
        loop {
            match guarded(name, || config().open()) {
                // sled's threads can hold its lock for a moment after it is dropped.
                Err(Error::Io { cause, .. }) if cause.to_string().contains("acquire lock") && tries < 5000 => {
                    tries += 1
                }
                db => return Ok(Self { path: name.to_owned(), db: db?, unshared }),
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Fails if the log has lost the manifest's commit.
    fn confirm(&self, manifest: &Manifest) -> Result<()> {
        let logged = guarded(&self.path, || self.db.get(key(MANIFESTS, manifest.commit, 0)))?;
        let logged = logged.and_then(|bytes| Manifest::decode(&bytes, &self.path).ok());
        if !logged.is_some_and(|logged| logged.is_same_commit(manifest)) {
            return Err(Error::damaged(&self.path, format!("it has lost commit {}", manifest.commit)));
        }
        Ok(())
    }

    /// Writes a commit's changes and chains them into its manifest.
    pub fn write_changes(&self, manifest: &mut Manifest, changes: impl Iterator<Item = Result<Change>>) -> Result<()> {
        let mut changes = changes.peekable();
        let mut part = 0;
        while changes.peek().is_some() {
            let mut batch = sled::Batch::default();
            let some = changes.by_ref().take(CHANGES_PER_VALUE * VALUES_PER_BATCH).collect::<Result<Vec<_>>>()?;
            for value in some.chunks(CHANGES_PER_VALUE).map(format::encode) {
                manifest.files.log_hash = chain(manifest.files.log_hash, &value);
                batch.insert(key(CHANGES, manifest.commit, part), value);
                part += 1;
            }
            need_room(&self.path)?;
            guarded(&self.path, || self.db.apply_batch(batch).and_then(|()| self.db.flush()))?;
        }
        Ok(())
    }

    /// Writes the manifest after its changes, and returns once all is on disk.
    pub fn finish(self, manifest: &Manifest) -> Result<()> {
        // sled's threads can hold its lock for a moment after it is dropped.
        let _unshared = Unshared::new(&self.path.join("db"));
        let path = self.path.clone();
        self.finish_in(&path, manifest).and_then(|()| sync_all(&path))
    }

    /// `folder` is where sled's files are, which for a copy is not where errors say.
    fn finish_in(self, folder: &Path, manifest: &Manifest) -> Result<()> {
        let Self { path, db, unshared: _until_reopened } = self;
        guarded(&path, move || {
            db.insert(key(MANIFESTS, manifest.commit, 0), manifest.encode())?;
            // The one before stays: it is the current one until the rename.
            db.remove(key(MANIFESTS, manifest.commit.wrapping_sub(2), 0))?;
            db.flush()
        })?;
        // Opening writes a snapshot, which must not reach the disk ahead of what it sums up.
        if folder == path {
            sync_all(folder)?;
        }
        let reopened = Self::open_existing(folder, &path)?;
        reopened.confirm(manifest).map_err(|_| Error::damaged(&path, "it loses what is written to it"))?;
        guarded(&path, move || reopened.db.flush()).map(drop)
    }
}

fn sync_all(folder: &Path) -> Result<()> {
    walkdir::WalkDir::new(folder).contents_first(true).into_iter().flatten().try_for_each(|entry| {
        match sync(entry.path()) {
            // sled's threads delete old snapshots and blobs in their own time.
            Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        }
    })
}
