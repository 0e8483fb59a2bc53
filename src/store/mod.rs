//! The index on disk. `docs/format.md` gives the layout, the order of a commit and why it is safe.
//!
//! sled holds the *record*: every change, numbered by its commit. Readers never open it. They map
//! the *read files* that the writer publishes, which the *manifest* names; renaming a new manifest
//! into place is the commit.

mod catalog;
mod folder;
mod manifest;
mod objects;
mod record;
mod snapshot;
mod writer;

pub(crate) use catalog::{Card, Catalog};
pub(crate) use folder::{Folder, Lock};
pub(crate) use manifest::{Manifest, ProbeRef, Settings, Upkeep, Vantage};
pub(crate) use objects::{Details, Extent, ObjectMap};
pub(crate) use record::Record;
pub(crate) use snapshot::{Change, Contents, Snapshot};
pub(crate) use writer::Writer;
