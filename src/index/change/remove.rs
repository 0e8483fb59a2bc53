//! Removes objects. Their nodes stay in the graph, hidden, until it is compacted.

use std::collections::BTreeSet;

use crate::build::Summary;
use crate::distances::{Trust, Work};
use crate::error::Result;
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::store::{Change, Writer};

impl<M: Measure> Index<M> {
    /// Removes objects, all or none. Their space is freed by [`compact`](Self::compact).
    pub fn remove(&mut self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Summary> {
        let summary = self.change(|index, lock| {
            let nodes = ids.into_iter().map(|id| index.node(id.as_ref())).collect::<Result<BTreeSet<_>>>()?;
            let mut manifest = index.next_manifest(false)?;
            let mut contents = index.snapshot().contents.clone();
            let writer = Writer::appending(&index.folder, lock, index.snapshot(), &*index.monitor)?;
            for &node in &nodes {
                contents.graph.removed.insert(node);
            }
            manifest.upkeep.changes += nodes.len();
            let vantages = index.retire_unusable(&mut manifest, &contents.graph.removed);
            index.keep_tuned(&mut manifest, &contents, &vantages, &[])?;
            let operands = index.operands(&[]);
            let mut ledger = index.ledger(&operands)?;
            ledger.resume(index.folder.index_journal(), Work::Writing(0), Trust::OnlyLineage(manifest.lineage))?;
            writer.commit_changes(
                manifest,
                contents,
                nodes.into_iter().map(Change::Remove).collect(),
                ledger.to_keep()?,
            )?;
            Ok(ledger.finish())
        })?;
        self.advise();
        Ok(summary)
    }
}
