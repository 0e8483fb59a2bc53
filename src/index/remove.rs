//! Removes objects. Their nodes stay in the graph, hidden, until it is compacted.

use std::collections::BTreeSet;

use super::{Index, Summary};
use crate::error::Result;
use crate::measure::Measure;
use crate::store::{Change, Writer};

impl<M: Measure> Index<M> {
    /// Removes objects, all or none. Their space is freed by [`compact`](Self::compact).
    pub fn remove(&mut self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Summary> {
        let summary = self.change(|index, lock| {
            let nodes = ids.into_iter().map(|id| index.node(id.as_ref())).collect::<Result<BTreeSet<_>>>()?;
            let mut manifest = index.snapshot.manifest.clone();
            let mut contents = index.snapshot.contents.clone();
            let writer = Writer::appending(&index.folder, lock, &manifest, &*index.monitor)?;
            for &node in &nodes {
                contents.graph.removed.insert(node);
            }
            manifest.upkeep.changes += nodes.len();
            let vantages = index.retire_unusable(&mut manifest, &contents.graph.removed)?;
            index.keep_tuned(&mut manifest, &contents, &vantages, &[])?;
            writer.commit_changes(manifest, contents, nodes.into_iter().map(Change::Remove).collect())?;
            Ok(0)
        })?;
        self.advise();
        Ok(summary)
    }
}
