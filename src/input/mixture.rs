//! The error for inputs of several kinds.

use crate::builtin::AnyMeasure;
use crate::error::{Error, Failure};
use crate::measure::Measure;

/// One object calls for a `fitting` measure, and those before it have chosen `guessed`.
pub fn mixture(guessed: &AnyMeasure, fitting: &[&str]) -> Failure {
    let (fitting, guessed) = (fitting.join("` or `"), guessed.spec());
    let cause =
        format!("the inputs are a mixture: this one calls for the measure `{fitting}`, and others for `{guessed}`");
    Error::invalid(cause).remedied("choose with [--measure=]").into()
}
