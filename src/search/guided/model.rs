//! What guided search has learnt of one kind of query: those with a hint, or those without.

use serde::{Deserialize, Serialize};

use super::estimate::Estimator;
use super::features::untrained_net;
use super::reach::Reach;
use super::stop_rule::StopRule;
use crate::net::Net;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Model {
    /// Gives a candidate's log-odds of being in the answer.
    pub(in crate::search) net: Net,
    pub(in crate::search) estimator: Estimator,
    /// The vantage objects that a guided search measures before it starts.
    pub prefix: usize,
    /// `None` where too little is known to vouch for a recall.
    pub stop_rule: Option<StopRule>,
    pub(in crate::search) hint_use: Option<HintUse>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HintUse {
    /// For a second estimate, which starts from the distance between the hints times `ratio`.
    pub estimator: Estimator,
    pub ratio: f32,
    pub reach: Reach,
}

const FIRST_ESTIMATOR: Estimator = Estimator { squares: true, noise: 0.01 };

impl Default for Model {
    fn default() -> Self {
        Self { net: untrained_net(), estimator: FIRST_ESTIMATOR, prefix: 16, stop_rule: None, hint_use: None }
    }
}

impl Model {
    /// Before any training.
    pub(in crate::search) fn hinted() -> Self {
        let hint_use = HintUse { estimator: FIRST_ESTIMATOR, ratio: 1.0, reach: Reach::default() };
        Self { hint_use: Some(hint_use), ..Self::default() }
    }
}
