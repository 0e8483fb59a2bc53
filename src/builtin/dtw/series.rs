//! What `dtw` compares.

use serde::{Deserialize, Serialize};

use crate::builtin::numbers::{check_numbers, compact};
use crate::error::Failure;

/// A series of one or more channels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    #[serde(with = "compact")]
    pub(in crate::builtin) values: Vec<f64>,
    pub(in crate::builtin) channels: usize,
}

impl Series {
    /// `values` holds the channels of the first step, then those of the second, and so on.
    pub fn new(values: Vec<f64>, channels: usize) -> Result<Self, Failure> {
        let series = Self { values, channels };
        series.check().map(|()| series)
    }

    /// The values of each step.
    pub fn steps(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks(self.channels.max(1))
    }

    pub(in crate::builtin) fn check(&self) -> Result<(), Failure> {
        check_numbers(&self.values)?;
        if !self.values.len().is_multiple_of(self.channels) {
            return Err(format!("{} values do not make steps of {} channels", self.values.len(), self.channels).into());
        }
        Ok(())
    }
}
