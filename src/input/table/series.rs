//! Series from values that may be padded at their end.

use crate::builtin::{Object, Series};
use crate::error::{Error, Failure};

/// Drops the steps at the end in which every channel is NaN.
pub fn unpadded(mut values: Vec<f64>, channels: usize) -> Vec<f64> {
    let padding = values.iter().rev().take_while(|value| value.is_nan()).count();
    values.truncate(values.len() - padding / channels.max(1) * channels);
    values
}

/// A series of a single channel becomes a vector, which every measure of numbers takes.
pub fn series(values: Vec<f64>, channels: usize) -> Result<Object, Failure> {
    let values = unpadded(values, channels);
    if let Some(gap) = values.iter().position(|value| value.is_nan()) {
        let remedy = "fill gaps first, as by interpolation, or leave such series out with [--skip-bad]";
        let fault = Error::invalid(format!("the series has a gap at step {}", gap / channels + 1));
        return Err(fault.remedied(remedy).into());
    }
    Ok(if channels == 1 { Object::Vector(values) } else { Object::Series(Series::new(values, channels)?) })
}
