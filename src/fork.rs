//! What a process has to know of `fork`. A child has only the thread that forked, a copy of each
//! mutex as it stood, and a share in each open file and its lock.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};

/// A host that may fork calls this before each use of the crate, on the thread that is to use it.
///
/// rayon's threads do not live on in a forked child, where work would wait for them for ever. So in
/// the child of a process that has called this, each calling thread does its work by itself.
///
/// ```
/// vindex::ready_thread();
/// assert!(vindex::Index::open_stored("nowhere").is_err());
/// ```
pub fn ready_thread() {
    static POOL: Owner = Owner::nobody();
    if !POOL.claim() && rayon::current_thread_index().is_none() {
        // The thread belongs to this pool for good. With no other thread in it, it can fork again.
        std::mem::forget(rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build());
        fastrand::seed(unique_number());
    }
}

/// Runs `work` on as many threads again as rayon has. A long change that runs so leaves rayon's own threads to queries.
///
/// ```
/// assert_eq!(vindex::on_own_threads(rayon::current_num_threads), rayon::current_num_threads());
/// ```
pub fn on_own_threads<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

/// A random number that differs between processes, even if they were forked or a host has seeded them alike.
pub(crate) fn unique_number() -> u64 {
    RandomState::new().hash_one((process::id(), std::time::Instant::now()))
}

/// The process that has started some threads of a library.
pub(crate) struct Owner(AtomicU32);

impl Owner {
    pub const fn nobody() -> Self {
        Self(AtomicU32::new(0))
    }

    /// False if a process that this one was forked from came first.
    pub fn claim(&self) -> bool {
        let own = process::id();
        self.0.compare_exchange(0, own, Relaxed, Relaxed).err().is_none_or(|owner| owner == own)
    }
}

/// A value that a forked child starts afresh. It neither touches its parent's nor drops it.
pub(crate) struct PerProcess<T> {
    owner: u32,
    value: Option<T>,
    heir: OnceLock<Box<Self>>,
}

impl<T: Default> Default for PerProcess<T> {
    fn default() -> Self {
        Self { owner: process::id(), value: Some(T::default()), heir: OnceLock::new() }
    }
}

impl<T: Default> std::ops::Deref for PerProcess<T> {
    type Target = T;

    fn deref(&self) -> &T {
        match &self.value {
            Some(value) if self.owner == process::id() => value,
            _ => self.heir.get_or_init(Box::default),
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        std::mem::forget(self.value.take_if(|_| self.owner != process::id()));
    }
}

/// While this lives, a forked child lets go of the file or folder at a path. It would else keep a lock
/// on that alive after the parent has closed it, or has been killed.
pub(crate) struct Unshared(PathBuf);

static UNSHARED: Mutex<Vec<PathBuf>> = Mutex::new(vec![]);

thread_local! {
    /// Held across a fork, so that the child finds the list whole.
    static FORKING: Cell<Option<MutexGuard<'static, Vec<PathBuf>>>> = const { Cell::new(None) };
}

/// Takes a mutex even if a thread has panicked under it. That panic is reported where it arose.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Unshared {
    pub fn new(path: &Path) -> Self {
        static HANDLERS: Once = Once::new();
        // SAFETY: the handlers do not unwind, and take no lock but the one that the first has taken.
        HANDLERS.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) });
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        locked(&UNSHARED).push(path.clone());
        Self(path)
    }
}

impl Drop for Unshared {
    fn drop(&mut self) {
        let mut paths = locked(&UNSHARED);
        if let Some(place) = paths.iter().position(|path| *path == self.0) {
            paths.swap_remove(place);
        }
    }
}

extern "C" fn before_fork() {
    let _ = FORKING.try_with(|held| held.set(Some(locked(&UNSHARED))));
}

extern "C" fn in_parent() {
    let _ = FORKING.try_with(Cell::take);
}

/// sled does not tell which descriptor it locks, so all are looked at.
extern "C" fn in_child() {
    let Ok(Some(mut paths)) = FORKING.try_with(Cell::take) else { return };
    let files: Vec<_> = paths.drain(..).filter_map(|path| path.metadata().ok()).collect();
    if files.is_empty() {
        return;
    }
    let (Ok(nothing), Ok(open)) = (File::open("/dev/null"), std::fs::read_dir("/dev/fd")) else { return };
    for descriptor in open.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()) {
        if files.iter().any(|file| identity(descriptor) == Some((file.dev(), file.ino()))) {
            // SAFETY: the descriptor stays open, so whatever owns it can still close it.
            unsafe { libc::dup2(nothing.as_raw_fd(), descriptor) };
        }
    }
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ among systems")]
fn identity(descriptor: RawFd) -> Option<(u64, u64)> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: `fstat` takes any number, and fills in the status where it succeeds.
    let status = unsafe { (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }?;
    Some((status.st_dev as u64, status.st_ino as u64))
}
