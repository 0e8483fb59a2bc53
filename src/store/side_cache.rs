//! What readers have worked out for one commit, kept beside it so that the next reader need not: a tuning, and the
//! audits of graphs. Losing either costs only time or calls.

use std::io::Write;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::folder::{AUDITS, Folder, SIDE_CACHE};
use super::manifest::{Cache, Manifest};
use crate::files::Replacement;
use crate::format;

/// The recall that was found for one graph.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Audited {
    /// A hash of the graph's limit and filters; 0 if it has none.
    pub restriction: u64,
    pub k: u64,
    pub recall: f64,
    /// The pairs that were known then. With fewer, the journal has lost some, and the recall no longer holds.
    pub known_pairs: u64,
}

impl Folder {
    pub fn read_side_cache(&self, manifest: &Manifest) -> Option<Cache> {
        self.read_beside(SIDE_CACHE, manifest).map(|(version, bytes)| Cache { version, bytes })
    }

    pub fn write_side_cache(&self, manifest: &Manifest, cache: &Cache) {
        self.write_beside(SIDE_CACHE, manifest, &(cache.version, &cache.bytes));
    }

    /// The latest comes last.
    pub fn read_audits(&self, manifest: &Manifest) -> Vec<Audited> {
        self.read_beside(AUDITS, manifest).unwrap_or_default()
    }

    pub fn write_audits(&self, manifest: &Manifest, audits: &[Audited]) {
        self.write_beside(AUDITS, manifest, &audits);
    }

    /// `None` unless the file is sound and was made for this very commit.
    fn read_beside<T: DeserializeOwned>(&self, name: &str, manifest: &Manifest) -> Option<T> {
        let file = std::fs::read(self.0.join(name)).ok()?;
        let (commit, content): (u64, T) = format::decode(format::unframe(&mut &file[..])?).ok()?;
        (commit == manifest.hash()).then_some(content)
    }

    /// A failure is no error.
    fn write_beside(&self, name: &str, manifest: &Manifest, content: &impl Serialize) {
        if self.is_writable() {
            let frame = format::frame(&format::encode(&(manifest.hash(), content)));
            let _ = Replacement::unchecked(&self.0.join(name)).write(|file| file.write_all(&frame));
        }
    }
}
