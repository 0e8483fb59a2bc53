//! File locks that hold on network file systems too.
//!
//! NFS passes a lock on to other machines only if it is on a regular file, and grants an exclusive one only if that
//! file is open for writing. Some mounts grant every lock and tell no other machine of it.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::{Error, Result};

/// The user sets this variable to say that only one machine writes to the file system.
const ONE_MACHINE: &str = "VINDEX_ONE_MACHINE";

/// The mount options under which NFS, Lustre and SMB keep locks on the machine that takes them.
const LOCAL_LOCK_OPTIONS: [&str; 5] = ["nolock", "local_lock=all", "local_lock=flock", "localflock", "nobrl"];
/// This file system keeps locks on one machine under any options.
const SSHFS: &str = "fuse.sshfs";

/// Whether `path` still leads to this open file. NFS renames a file that is deleted while it is open, so its count of
/// links does not tell.
pub(crate) fn is_at(file: &File, path: &Path) -> bool {
    match (file.metadata(), path.metadata()) {
        (Ok(open), Ok(named)) => (open.dev(), open.ino()) == (named.dev(), named.ino()),
        _ => false,
    }
}

/// The error for a lock that the file system does not give.
pub(crate) fn lock_refused(path: &Path, cause: &io::Error) -> Error {
    Error::input(path.display(), format!("this file system gives no locks, which keep two writers apart ({cause})"))
        .remedied("work on a local disk and copy the result, or have the file system mounted with locks")
}

/// Fails if other machines would not see a lock on `file`. Only Linux says how a file system is mounted.
pub(crate) fn refuse_local_locks(file: &File, path: &Path) -> Result<()> {
    let (Ok(mounts), Ok(metadata)) = (std::fs::read_to_string("/proc/self/mountinfo"), file.metadata()) else {
        return Ok(());
    };
    let device = format!("{}:{}", rustix::fs::major(metadata.dev() as _), rustix::fs::minor(metadata.dev() as _));
    let Some(reason) = reason_for_local_locks(&mounts, &device) else { return Ok(()) };
    if std::env::var_os(ONE_MACHINE).is_some() {
        return Ok(());
    }
    Err(Error::input(path.display(), format!("other machines do not see locks on this file system ({reason})"))
        .remedied("work on a local disk, or set VINDEX_ONE_MACHINE=1 if no other machine ever changes this index"))
}

/// A line of `mounts` has the device as its third field. After a dash come the file system, its source and its options.
fn reason_for_local_locks<'a>(mounts: &'a str, device: &str) -> Option<&'a str> {
    let line = mounts.lines().find(|line| line.split(' ').nth(2) == Some(device))?;
    let mut fields = line.split_once(" - ")?.1.split(' ');
    let system = fields.next()?;
    let options = fields.nth(1)?;
    if system == SSHFS {
        return Some(system);
    }
    options.split(',').find(|option| LOCAL_LOCK_OPTIONS.contains(option))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mounts_that_keep_their_locks_to_themselves_are_told_from_others() {
        let mounts = "\
            28 1 254:0 / / rw,relatime shared:1 - ext4 /dev/vda rw\n\
            90 28 0:50 / /home rw shared:9 - nfs4 files:/home rw,vers=4.2,hard,local_lock=none\n\
            91 28 0:51 / /old rw - nfs files:/old rw,vers=3,nolock,local_lock=all\n\
            92 28 0:5 / /scratch rw - lustre mds@tcp:/scratch rw,localflock\n\
            93 28 0:53 / /far rw - fuse.sshfs files:/ rw,user_id=0\n";
        let reasons =
            ["254:0", "0:50", "0:51", "0:5", "0:53", "9:9"].map(|device| reason_for_local_locks(mounts, device));
        assert_eq!(reasons, [None, None, Some("nolock"), Some("localflock"), Some("fuse.sshfs"), None]);
    }
}
