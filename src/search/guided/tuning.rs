//! All that guided search has learnt about an index. It is a cache: the probes can give it again.

use serde::{Deserialize, Serialize};

use super::estimate::Estimator;
use super::features::untrained_net;
use super::net::Net;
use super::stop_rule::StopRule;

/// New objects that need this many times the calls of the old ones are of another kind.
const DRIFT: f32 = 1.4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tuning {
    /// Gives a candidate's log-odds of being in the answer.
    pub(in crate::search) net: Net,
    pub(in crate::search) estimator: Estimator,
    /// The vantage objects that a guided search measures before it starts.
    pub prefix: usize,
    /// `None` where too little is known to vouch for a recall.
    pub stop_rule: Option<StopRule>,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { net: untrained_net(), estimator: Estimator { squares: true, noise: 0.01 }, prefix: 16, stop_rule: None }
    }
}

impl Tuning {
    /// Goes up whenever the features, the nets or the stopping rule change.
    pub const VERSION: u32 = 3;

    /// The calls that the newest objects need over those of the oldest, if they are of another kind.
    pub fn drift(&self) -> Option<f32> {
        self.stop_rule.as_ref().map(|rule| rule.drift).filter(|&drift| drift > DRIFT)
    }
}
