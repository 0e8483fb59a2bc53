//! Removes objects. Their nodes stay in the graph, hidden, until it is compacted.

use std::collections::BTreeSet;

use crate::build::Summary;
use crate::error::Result;
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::store::Writer;

impl<M: Measure> Index<M> {
    /// Removes objects, all or none. Their space is freed by [`compact`](Self::compact).
    pub fn remove(&mut self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Summary> {
        let summary = self.change(|index, lock| {
            let nodes = ids.into_iter().map(|id| index.node(id.as_ref())).collect::<Result<BTreeSet<_>>>()?;
            let writer = Writer::appending(&index.folder, lock, index.snapshot(), &*index.monitor)?;
            let mut next = index.next_commit();
            nodes.into_iter().for_each(|node| next.remove(node));
            index.commit_unmeasured(writer, index.next_manifest(false)?, next)
        })?;
        self.advise();
        Ok(summary)
    }
}
