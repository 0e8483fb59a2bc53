//! Changes that add to a generation.

mod commit;
mod insert;
mod renames;
mod succession;
mod sync;
mod update;
mod upkeep;

pub use insert::Existing;
pub(crate) use sync::{Coverage, unmounted};
pub use sync::{SyncOptions, Synced};
pub use update::Update;
