//! All that search has learnt about an index. It is a cache: the probes can give it again.

use serde::{Deserialize, Serialize};

use super::guided::model::Model;

/// New objects that need this many times the calls of the old ones are of another kind.
const DRIFT: f32 = 1.4;

/// The neighbours of a query that names no number, and its recall if the measure is no metric.
pub(crate) const DEFAULT_K: usize = 10;
pub(crate) const DEFAULT_RECALL: f32 = 0.99;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tuning {
    pub plain: Model,
    /// For queries with a hint, if that saves them calls.
    pub hinted: Option<Model>,
    /// See [`Hints::quality`](crate::hints::Hints::quality).
    pub hint_quality: Option<f32>,
    /// The mean calls of a default query, with a hint where those serve; `None` for a scan.
    pub expected_calls: Option<f32>,
}

impl Tuning {
    /// Goes up whenever the features, the nets or the stopping rule change.
    pub const VERSION: u32 = 4;

    /// The calls that the newest objects need over those of the oldest, if they are of another kind.
    pub fn drift(&self) -> Option<f32> {
        let rule = self.hinted.as_ref().unwrap_or(&self.plain).stop_rule.as_ref();
        rule.map(|rule| rule.drift).filter(|&drift| drift > DRIFT)
    }
}
