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

    /// Scales each channel to a mean of 0 and a standard deviation of 1. A constant channel becomes zeros.
    pub(super) fn z_normalized(&self) -> Self {
        /// A smaller deviation, as a share of the largest value, is rounding.
        const FLAT: f64 = 1e-12;
        let mut values = self.values.clone();
        let steps = self.steps().count() as f64;
        for channel in 0..self.channels.min(values.len()) {
            let original = || self.values[channel..].iter().step_by(self.channels);
            // Scaled first, so that no square overflows.
            let scale = 1.0 / original().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
            let mean = original().map(|value| value * scale).sum::<f64>() / steps;
            let deviation = (original().map(|value| (value * scale - mean).powi(2)).sum::<f64>() / steps).sqrt();
            let factor = if deviation > FLAT { 1.0 / deviation } else { 0.0 };
            for value in values[channel..].iter_mut().step_by(self.channels) {
                *value = (*value * scale - mean) * factor;
            }
        }
        Self { values, channels: self.channels }
    }

    pub(in crate::builtin) fn check(&self) -> Result<(), Failure> {
        check_numbers(&self.values)?;
        if !self.values.len().is_multiple_of(self.channels) {
            return Err(format!("{} values do not make steps of {} channels", self.values.len(), self.channels).into());
        }
        Ok(())
    }
}
