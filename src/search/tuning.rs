//! All that search has learnt about an index. It is a cache: the probes can give it again.

use serde::{Deserialize, Serialize};

use super::guided::model::Model;
use super::guided::stop_rule::StopRule;

/// New objects that need this many times the calls of the old ones are of another kind.
const DRIFT: f32 = 1.4;
const BETTER_HINTS: f32 = 0.05;

/// The neighbours of a query that names no number, and its recall if the measure is no metric.
pub(crate) const DEFAULT_K: usize = 10;
pub(crate) const DEFAULT_RECALL: f32 = 0.99;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tuning {
    pub plain: Model,
    /// For queries with a hint, if that saves them calls.
    pub hinted: Option<Model>,
    /// Whether only hints lead to neighbours. A query without one is then exact. An object without one has
    /// no links worth the name, and every search for a recall measures it.
    pub needs_hints: bool,
    /// The hints' [rating](crate::hints::Hints::rating).
    pub hint_quality: Option<f32>,
    /// The mean calls of a default query, with a hint where those serve; `None` for a scan.
    pub expected_calls: Option<f32>,
}

impl Tuning {
    /// Goes up whenever the features, the nets or the stopping rule change.
    pub const VERSION: u32 = 5;

    /// The rule for the queries that the index serves best.
    pub fn stop_rule(&self) -> Option<&StopRule> {
        self.hinted.as_ref().unwrap_or(&self.plain).stop_rule.as_ref()
    }

    /// The mean calls of a search for the `k` nearest of `objects` at the default recall, roughly.
    pub fn usual_calls(&self, k: usize, objects: usize) -> Option<f32> {
        let in_band = |k| Some(self.stop_rule()?.limits(k, DEFAULT_RECALL, objects)?.usual_calls);
        Some(self.expected_calls? * in_band(k)? / in_band(DEFAULT_K)?)
    }

    /// Whether hints that it does without have become worth another training.
    pub fn has_better_hints_than(&self, earlier: &Self) -> bool {
        let quality = |tuning: &Self| tuning.hint_quality.unwrap_or(0.0);
        self.hinted.is_none() && quality(self) > quality(earlier) + BETTER_HINTS
    }

    /// The calls that the newest objects need over those of the oldest, if they are of another kind.
    pub fn drift(&self) -> Option<f32> {
        self.stop_rule().map(|rule| rule.drift).filter(|&drift| drift > DRIFT)
    }
}
