//! Changes that write a new generation, and the check of a whole index.

mod compact;
mod optimize;
mod repair;
mod successors;

pub use repair::{Repair, repair, verify};
