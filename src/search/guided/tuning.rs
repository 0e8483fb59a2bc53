//! All that guided search has learnt about an index. It is a cache: the probes can give it again.

use serde::{Deserialize, Serialize};

use super::limits::Calibration;
use super::model::Model;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tuning {
    pub(in crate::search) model: Box<Model>,
    /// The vantage objects that a guided search measures before it starts.
    pub prefix: usize,
    pub calibration: Calibration,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { model: Box::new(Model::untrained()), prefix: 16, calibration: Calibration::default() }
    }
}

impl Tuning {
    /// Goes up whenever the features, the net or the stopping rule change.
    pub const VERSION: u32 = 1;
}
