//! An open index: one [`Index`] for every measure.

mod change;
mod checking;
mod entries;
mod export;
mod failed;
mod forget;
mod handle;
mod info;
mod maintain;
mod measuring;
mod query;
mod shared;
mod state;
mod transactions;

pub(crate) use change::{Coverage, unmounted};
pub use change::{Existing, SyncOptions, Synced, Update};
pub use failed::{FailedPair, failed, retry_failed};
pub use handle::Index;
pub use info::{HintInfo, Info};
pub use maintain::{Repair, repair, verify};
pub use query::{Answer, Condition, Filter, GraphPlan, Mode, Neighbor, Query, QueryOptions, Vote};
pub use shared::SharedIndex;
