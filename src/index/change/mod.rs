//! Changes that add to a generation.

mod insert;
mod remove;
mod upkeep;

pub use insert::Existing;
