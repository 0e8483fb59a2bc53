//! What the user should hear of how something was read.

use crate::monitor::Monitor;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    pub text: String,
    /// Whether a part of the input was left out.
    pub is_warning: bool,
}

impl Note {
    pub fn warning(text: String) -> Self {
        Self { text, is_warning: true }
    }

    pub fn tell(&self, opening: &str, monitor: &dyn Monitor) {
        let message = format!("{opening}: {}", self.text);
        if self.is_warning { monitor.warning(&message) } else { monitor.notice(&message) }
    }
}
