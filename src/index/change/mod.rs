//! Changes that add to a generation.

mod insert;
mod matching;
mod next;
mod remove;
mod sync;
mod update;
mod upkeep;

pub use insert::Existing;
pub use sync::Synced;
pub use update::Update;
