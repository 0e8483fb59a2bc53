//! Fits guided search to an index's own data, at no cost in calls.
//!
//! Probes and scans are turned into *trials*: queries of many kinds whose answers are known. Their
//! replays train the net that rates candidates, and then leave *traces* that calibrate the stop.

mod calibrate;
mod estimator;
mod forecast;
mod probe;
mod reach;
mod row;
mod thresholds;
mod trace;
mod train;
mod trial;
mod trials;
mod tune;

pub(crate) use calibrate::FEWEST_PROBES;
pub(crate) use probe::{DEEP, Probe};
pub(crate) use tune::may_serve;
