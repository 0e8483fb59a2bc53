//! How long work reports to its caller. The library itself never prints.

use crate::error::{Error, Result};

/// Receives progress and advice, and can cancel. A warning is a notice by default, and the other
/// methods do nothing. `()` is the monitor that ignores everything.
///
/// ```
/// struct Deadline(std::time::Instant);
/// impl vindex::Monitor for Deadline {
///     fn cancelled(&self) -> bool {
///         std::time::Instant::now() > self.0
///     }
/// }
/// ```
pub trait Monitor: Send + Sync {
    /// A stage of `total` steps begins; 0 means that their number is unknown.
    fn stage(&self, _name: &str, _total: u64) {}
    /// The current stage is `steps` further on.
    fn advance(&self, _steps: u64) {}
    /// Expensive work is about to start.
    fn planned(&self, _plan: &Plan) {}
    /// Something that the user would want to know, in one sentence.
    fn notice(&self, _message: &str) {}
    /// A notice on which the user may have to act: something was left out or removed, or will work badly.
    fn warning(&self, message: &str) {
        self.notice(message);
    }
    /// Polled often, from any thread. True stops the work with [`Error::Cancelled`].
    fn cancelled(&self) -> bool {
        false
    }
}

impl Monitor for () {}

/// What a piece of work will cost.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// The objects concerned.
    pub objects: usize,
    /// The most calls to the measure that it will take.
    pub calls: u64,
    /// The time that those calls take on all threads, judged from a few of them.
    pub seconds: f64,
}

impl Plan {
    pub(crate) fn new(objects: usize, calls: u64, seconds_per_call: f64) -> Self {
        let seconds = calls as f64 * seconds_per_call / rayon::current_num_threads() as f64;
        Self { objects, calls, seconds }
    }

    /// Adds the time that the measure takes to start.
    pub(crate) fn after(self, seconds: f64) -> Self {
        Self { seconds: self.seconds + seconds, ..self }
    }
}

pub(crate) fn go_on(monitor: &dyn Monitor) -> Result<()> {
    if monitor.cancelled() { Err(Error::Cancelled) } else { Ok(()) }
}
