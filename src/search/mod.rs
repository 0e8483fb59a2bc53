//! Searches, as state machines that ask for nodes and are told their values. No I/O is done here.
//!
//! Many searches advance in lockstep under [`drive`], which hands their pairs to the measure in
//! batches. What a search asks never depends on threads or timing, so neither does its result.

mod drive;
mod exact;
mod guided;
mod learn;
mod machine;
mod rerank;
mod space;
mod tuning;
mod visited;

pub(crate) use drive::{drive, in_lockstep};
pub(crate) use exact::Bounds;
pub(crate) use guided::Stop;
pub(crate) use learn::{DEEP, FEWEST_PROBES, Probe, may_serve};
pub(crate) use machine::{Found, Method, Search};
pub(crate) use space::Space;
pub(crate) use tuning::{DEFAULT_K, DEFAULT_RECALL, Tuning};
pub(crate) use visited::Goal;
