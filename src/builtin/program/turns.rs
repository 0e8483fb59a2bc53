//! Keeps the programs of all threads within the limit on open files.

use std::io;
use std::process::{Child, Command};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};

use rustix::process::{Resource, getrlimit};

use crate::fork::PerProcess;

/// A call holds open a program's three pipes, its watchdog's pipe, and a file that is being hashed.
const FILES_PER_CALL: u64 = 5;
/// The files set aside for the index, the inputs, and the other ends of the pipes of a program that is starting.
const OTHER_FILES: u64 = 40;

static TURNS: LazyLock<PerProcess<Turns>> = LazyLock::new(PerProcess::default);

struct Turns {
    free: Mutex<u64>,
    freed: Condvar,
    spawning: Mutex<()>,
}

impl Default for Turns {
    fn default() -> Self {
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let free = (files.saturating_sub(OTHER_FILES) / FILES_PER_CALL).max(1);
        Self { free: Mutex::new(free), freed: Condvar::new(), spawning: Mutex::new(()) }
    }
}

/// The right to have a call under way.
pub struct Turn(&'static Turns);

impl Turn {
    pub fn wait() -> Self {
        let turns: &Turns = &TURNS;
        let free = turns.free.lock().unwrap_or_else(PoisonError::into_inner);
        *turns.freed.wait_while(free, |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        Self(turns)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *self.0.free.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.0.freed.notify_one();
    }
}

/// Starts one program at a time. Where there is no `pipe2`, as on macOS, a program that started meanwhile
/// would inherit this one's pipes and keep them from ending.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    let _alone = TURNS.spawning.lock().unwrap_or_else(PoisonError::into_inner);
    command.spawn()
}
