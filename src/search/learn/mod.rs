//! Fits guided search to an index's own data, from replays of its probes and at no cost in calls.

mod calibrate;
mod probe;
mod train;
mod tune;

pub(crate) use calibrate::FEWEST_PROBES;
pub(crate) use probe::Probe;
