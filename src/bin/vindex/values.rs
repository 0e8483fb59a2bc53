//! The values that options take, and wrong usage.

use std::time::Duration;

use clap::builder::RangedU64ValueParser;

/// Wrong usage that clap cannot see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

pub fn count_up_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

pub fn count() -> RangedU64ValueParser<usize> {
    count_up_to(u32::MAX.into())
}

pub fn not_negative(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| *number >= 0.0).ok_or("it has to be a number that is not negative")
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|share| *share > 0.0 && *share <= 1.0);
    share.ok_or("it has to be above 0 and at most 1, such as 0.95")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("it has to be a positive number of seconds")
}
