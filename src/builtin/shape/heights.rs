//! The size and the unit of a descriptor.

/// The paper takes 100 points. 96 fill SIMD lanes exactly, and the 95 others of each point make whole runs,
/// so that mirroring a shape only reverses its descriptor.
pub const POINTS: usize = 96;
pub const RUN: usize = 5;
pub const RUNS: usize = (POINTS - 1) / RUN;
/// Heights are integers, this many to a unit of cost: sums are then exact in any order.
pub const UNIT: f64 = 640.0;

/// Weighted heights, a row per run and a column per point.
pub type Heights = [[i16; POINTS]; RUNS];
