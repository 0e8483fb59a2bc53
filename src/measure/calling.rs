//! How a measure is called, and what becomes of a call that fails.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::Failure;

/// How a measure is called. An index does not record it.
///
/// ```
/// let mut calling = vindex::measure::Calling::default();
/// calling.retries = 3;
/// calling.parallel_calls = 50;
/// let judge = vindex::measure::from_fn("judge/1", |a: &f64, b: &f64| Ok((a - b).abs())).calling(calling);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Calling {
    /// How often a call that fails is tried again, after pauses that grow from 0.02 to 30 seconds.
    pub retries: u32,
    /// Record a pair that still fails, and go on without it. Otherwise it stops the work.
    pub skip_failed: bool,
    /// The calls to keep under way, each on a thread of its own, for a measure that mostly waits. Up to 1, calls
    /// are spread as the measure sees fit. At most 1,024 count.
    pub parallel_calls: usize,
}

/// A failure that is not a pair's own, such as an interrupt. It is never tried again or passed over.
#[derive(Debug)]
pub struct Fatal(pub Failure);

impl fmt::Display for Fatal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Fatal {}
