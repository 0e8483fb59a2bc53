//! The lock that lets one process at a time change an index. It ends with that process.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use super::folder::{Folder, LOCK};
use crate::error::{At, Error, Result};
use crate::files::{is_at, lock_refused, refuse_local_locks};
use crate::fork::{Owner, Unshared};
use crate::monitor::{Monitor, go_on};

const POLL: Duration = Duration::from_millis(20);

/// Held for the length of one change.
pub(crate) struct Lock {
    file: File,
    _unshared: Unshared,
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a program that is just being started shares the lock for a moment.
        let _ = self.file.unlock();
    }
}

impl Folder {
    /// Waits until no other process changes the index.
    pub fn lock(&self, monitor: &dyn Monitor) -> Result<Lock> {
        let open = |path: &Path| {
            if !path.exists() && !self.holds_index() {
                return Err(Error::NoIndex(self.0.clone()));
            }
            self.open_lock_file(path)
        };
        self.wait_for_lock(open, File::try_lock, monitor)
    }

    /// Takes the lock for a build, which makes the folder if there is none.
    pub fn lock_to_build(&self, monitor: &dyn Monitor) -> Result<Lock> {
        let open = |path: &Path| {
            fs::create_dir_all(&self.0).at(&self.0)?;
            self.open_lock_file(path)
        };
        self.wait_for_lock(open, File::try_lock, monitor)
    }

    /// Keeps writers out while the index is read, and writes nothing itself. A copy that no writer has used yet may
    /// have no lock file, and a file system with no locks has no writers. There is no lock to hold then.
    pub fn lock_to_read(&self, monitor: &dyn Monitor) -> Result<Option<Lock>> {
        claim_sled()?;
        let can_be_locked = |file: File| !matches!(file.try_lock_shared(), Err(TryLockError::Error(_)));
        if !File::open(self.0.join(LOCK)).is_ok_and(can_be_locked) {
            return Ok(None);
        }
        self.wait_for_lock(|path| File::open(path).at(path), File::try_lock_shared, monitor).map(Some)
    }

    /// Takes away what a first build has made before it failed, unless that holds paid calls.
    pub fn abandon(&self, lock: Lock, removes_folder: bool) {
        if !self.holds_index() {
            let _ = fs::remove_file(self.0.join(LOCK));
        }
        // On NFS a deleted file takes up a name until it is closed.
        drop(lock);
        if removes_folder {
            let _ = fs::remove_dir(&self.0);
        }
    }

    fn open_lock_file(&self, path: &Path) -> Result<File> {
        let file = self.open_shared_file(path).at(path)?;
        refuse_local_locks(&file, &self.0)?;
        Ok(file)
    }

    fn wait_for_lock(
        &self,
        open: impl Fn(&Path) -> Result<File>,
        try_lock: impl Fn(&File) -> Result<(), TryLockError>,
        monitor: &dyn Monitor,
    ) -> Result<Lock> {
        claim_sled()?;
        let path = self.0.join(LOCK);
        let _unshared = Unshared::new(&path);
        let mut has_said = false;
        loop {
            let file = open(&path)?;
            match try_lock(&file) {
                // A first build that fails removes the file, and with it the meaning of its lock.
                Ok(()) if is_at(&file, &path) => {
                    // Opening the folder makes NFS drop the names that it has cached, so the latest manifest shows.
                    File::open(&self.0).at(&self.0)?;
                    return Ok(Lock { file, _unshared });
                }
                Ok(()) | Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(cause)) => return Err(lock_refused(&self.0, &cause)),
            }
            if !std::mem::replace(&mut has_said, true) {
                monitor.notice(&format!("waiting for another writer to finish with {}", self.0.display()));
            }
            go_on(monitor)?;
            std::thread::sleep(POLL);
        }
    }

    /// Opens a file that all users of the index lock and append to. A new one takes the manifest's owner and mode,
    /// so that whoever makes it never locks the writer out.
    pub fn open_shared_file(&self, path: &Path) -> io::Result<File> {
        let mut options = File::options();
        options.read(true).append(true);
        let file = match options.clone().create_new(true).open(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return options.create(true).open(path),
            file => file?,
        };
        if let Ok(manifest) = self.manifest().metadata() {
            file.set_permissions(fs::Permissions::from_mode(manifest.mode() & 0o666 | 0o200))?;
            // Only root may give a file away.
            let _ = std::os::unix::fs::fchown(&file, Some(manifest.uid()), Some(manifest.gid()));
        }
        Ok(file)
    }
}

/// Whoever takes the lock goes on to open sled, whose threads cannot be started again after a fork.
fn claim_sled() -> Result<()> {
    static SLED: Owner = Owner::nobody();
    if SLED.claim() { Ok(()) } else { Err(Error::Forked) }
}
