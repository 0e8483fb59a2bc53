//! A time limit that does not run while vindex is stopped, as by Ctrl-Z, or the machine sleeps.

use std::time::{Duration, Instant};

const SHORTEST_WAIT: Duration = Duration::from_millis(1);
const LONGEST_WAIT: Duration = Duration::from_millis(250);

/// Time is handed out in short waits, and none counts for more than it was meant to take.
pub struct Clock {
    pub limit: Duration,
    spent: Duration,
    /// When the current wait began.
    wait_start: Instant,
    wait_length: Duration,
}

impl Clock {
    pub fn new(limit: Duration) -> Self {
        Self { limit, spent: Duration::ZERO, wait_start: Instant::now(), wait_length: Duration::ZERO }
    }

    /// How long to wait next; `None` once the time is up.
    pub fn next_wait(&mut self) -> Option<Duration> {
        let now = Instant::now();
        self.spent += (now - self.wait_start).min(self.wait_length);
        let left = self.limit.saturating_sub(self.spent);
        self.wait_start = now;
        self.wait_length = (self.limit / 8).clamp(SHORTEST_WAIT, LONGEST_WAIT).min(left);
        (!left.is_zero()).then_some(self.wait_length)
    }
}
