//! All that guided search has learnt about an index. It is a cache: the probes can give it again.

use serde::{Deserialize, Serialize};

use super::features::untrained_net;
use super::net::Net;
use super::stop_rule::StopRule;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tuning {
    /// Gives a candidate's log-odds of being in the answer.
    pub(in crate::search) net: Net,
    /// The vantage objects that a guided search measures before it starts.
    pub prefix: usize,
    /// `None` where too little is known to vouch for a recall.
    pub stop_rule: Option<StopRule>,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { net: untrained_net(), prefix: 16, stop_rule: None }
    }
}

impl Tuning {
    /// Goes up whenever the features, the nets or the stopping rule change.
    pub const VERSION: u32 = 2;
}
