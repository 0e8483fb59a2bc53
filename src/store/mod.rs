//! The index on disk. `docs/format.md` gives the layout, the order of a commit and why it is safe.
//!
//! sled holds the *log*: every change, numbered by its commit. Readers never open it. They map
//! the *read files* that the writer publishes, which the *manifest* names; renaming a new manifest
//! into place is the commit.

mod catalog;
mod contents;
mod exported;
mod folder;
mod format_1;
mod format_2;
mod lock;
mod log;
mod manifest;
mod objects;
mod provenance;
mod runs;
mod sections;
mod side_cache;
mod sightings;
mod snapshot;
mod sorted_calls;
mod writer;

pub(crate) use catalog::{Catalog, Listing};
pub(crate) use contents::{Change, Contents};
pub(crate) use exported::{FirstArgument, export_checksum};
pub(crate) use folder::Folder;
pub(crate) use lock::Lock;
pub(crate) use log::Log;
pub(crate) use manifest::{Cache, Manifest, ProbeRef, Upkeep, Vantage};
pub(crate) use objects::{Details, Extent, ObjectMap};
pub(crate) use provenance::{Naming, Provenance, Source, file_key};
pub(crate) use runs::{Rows, Runs};
pub(crate) use side_cache::Audited;
pub(crate) use sightings::Sighting;
pub(crate) use snapshot::Snapshot;
pub(crate) use writer::{LONGEST_TAIL, Writer};
