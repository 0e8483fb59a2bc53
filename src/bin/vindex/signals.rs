//! Ends the program by the signal that interrupted it, which is how a shell knows to leave a loop.

use std::io::Write;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::console::{Console, worded};

/// How long interrupted work has to tidy up, should a call be slow to return.
const GRACE: Duration = Duration::from_secs(1);

/// Ending at any point is safe: calls are in the journal, and a commit is atomic.
pub fn watch(console: Arc<Console>) -> std::io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)))?;
    let wait = move || {
        if let Some(signal) = signals.forever().next() {
            console.interrupt(signal);
            std::thread::sleep(GRACE);
            // This bypasses the console, since a blocked write may be holding its progress bar.
            let _ = writeln!(std::io::stderr(), "\nerror: {}", worded(&vindex::Error::Cancelled));
            end_if_interrupted(&console);
        }
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}

pub fn end_if_interrupted(console: &Console) {
    if let Some(signal) = console.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

/// A signal that is ignored at the start, as under nohup, stays ignored.
fn is_ignored(signal: i32) -> bool {
    let mut action = MaybeUninit::uninit();
    // SAFETY: with no new action this only reads, and it fills in the old one where it succeeds.
    unsafe {
        libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr()) == 0
            && action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
