//! The next commit, as objects make way in it or take new names.

use std::collections::HashSet;

use crate::build::Staged;
use crate::distances::{Journalled, Trust, Work};
use crate::error::Result;
use crate::format;
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::store::{Change, Contents, Details, LONGEST_TAIL, Listing, Manifest, ObjectMap, Source, Writer};

/// What a staged object takes over. With neither part, it is simply new.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Fate {
    /// The node of the object that it is a later state of. It gets that one's label and meta, unless it brings its own.
    pub predecessor: Option<u32>,
    /// The node of an object that the measure cannot tell from it. That node stays, with its distances.
    pub twin: Option<u32>,
}

/// The index without the objects that go, and not yet with the new ones.
pub(super) struct NextCommit {
    pub contents: Contents,
    pub changes: Vec<Change>,
    /// The nodes that stay, although their objects are stored with another id or path than before.
    pub renamed: Vec<u32>,
}

impl NextCommit {
    pub fn remove(&mut self, node: u32) {
        self.changes.push(Change::Remove(node));
        self.contents.graph.removed.insert(node);
    }

    pub fn relist(&mut self, node: u32, listing: Box<[u8]>) {
        self.changes.push(Change::Relist(node, listing.to_vec()));
        self.contents.catalog.relist(node, listing);
    }

    /// The nodes that it removes.
    pub fn removed(&self) -> impl Iterator<Item = u32> {
        self.changes.iter().filter_map(|change| if let Change::Remove(node) = change { Some(*node) } else { None })
    }
}

impl<M: Measure> Index<M> {
    pub(super) fn next_commit(&self) -> NextCommit {
        NextCommit { contents: self.snapshot().contents.clone(), changes: vec![], renamed: vec![] }
    }

    /// Carries out each staged object's fate, and leaves in `staged` those that have to be linked. One that keeps a
    /// node also keeps its hint, unless it brings another. A predecessor's node goes unless some object keeps it.
    pub(super) fn make_way(
        &self,
        staged: &mut Staged,
        fates: &[Fate],
        keeps_order: bool,
        writer: &mut Writer<'_>,
    ) -> Result<NextCommit> {
        let (mut next, objects, catalog) = (self.next_commit(), writer.objects()?, &self.snapshot().contents.catalog);
        let kept: HashSet<_> = fates.iter().filter_map(|fate| fate.twin).collect();
        for (encoded, fate) in std::mem::take(&mut staged.listings).into_iter().zip(fates) {
            let mut new = Listing::decode(&encoded)?;
            if let Some(node) = fate.predecessor {
                let old = catalog.listing(node)?;
                if new.label.is_none() || staged.with_folder_label.contains(new.serial) {
                    new.label = old.label.or(new.label);
                }
                if let details @ Details { meta: None, .. } = objects.details(new.details)?
                    && let meta @ Some(_) = objects.details(old.details)?.meta
                {
                    new.details = Some(writer.append(&format::encode(&Details { meta, ..details }))?);
                }
                if !kept.contains(&node) {
                    next.remove(node);
                } else if fate.twin == Some(node) && new.provenance.source == Source::Inserted {
                    // Its source still holds this very object.
                    new.provenance = old.provenance;
                }
            }
            let Some(node) = fate.twin else {
                staged.listings.push(new.encode());
                continue;
            };
            let old = catalog.listing(node)?;
            if old.descriptor.hash != new.descriptor.hash {
                next.renamed.push(node);
            }
            let serial = if keeps_order { old.serial } else { new.serial };
            next.relist(node, Listing { serial, hint: new.hint.or(old.hint), ..new }.encode());
        }
        Ok(next)
    }

    /// Calls of the journal, by this commit's nodes. The journal knows objects by their old names, so it is read
    /// under those if the `next` commit renames any.
    pub(super) fn journalled_before(&self, next: &NextCommit) -> Result<&Journalled> {
        if !next.renamed.is_empty() {
            let operands = self.operands(&[]);
            self.known_distances(&operands)?;
        }
        Ok(&self.state.journalled)
    }

    /// Reads the hints of the new and the relisted nodes. Returns how many of the relisted have another than before.
    pub(super) fn take_new_hints(
        &self,
        contents: &mut Contents,
        manifest: &Manifest,
        changes: &[Change],
        objects: &ObjectMap,
    ) -> Result<usize> {
        let mut nodes = vec![];
        for change in changes {
            if let &Change::Relist(node, _) = change {
                let hash = |contents: &Contents| {
                    contents.catalog.listing(node).map(|listing| listing.hint.map(|hint| hint.hash))
                };
                nodes.extend((hash(contents)? != hash(&self.snapshot().contents)?).then_some(node));
            }
        }
        let (changed, new) = (nodes.len(), contents.graph.len() as u32..contents.catalog.len() as u32);
        contents.hints.form = manifest.hints;
        contents.take_hints(nodes.into_iter().chain(new), objects)?;
        if contents.hints.tail_len() > LONGEST_TAIL as usize {
            contents.hints.fold()?;
        }
        Ok(changed)
    }

    /// Commits changes that bring no new object, and so need no measure.
    pub(super) fn commit_unmeasured(
        &self,
        mut writer: Writer<'_>,
        mut manifest: Manifest,
        next: NextCommit,
    ) -> Result<u64> {
        manifest.upkeep.changes += next.removed().count();
        self.forget_names(&mut manifest, &next.contents, next.removed())?;
        let NextCommit { mut contents, changes, .. } = next;
        manifest.upkeep.changes += self.take_new_hints(&mut contents, &manifest, &changes, &writer.objects()?)?;
        let vantages = self.retire_unusable(&mut manifest, &contents.graph.removed);
        self.keep_tuned(&mut manifest, &contents, &vantages, &[])?;
        let operands = self.operands(&[]);
        let mut ledger = self.ledger(&operands)?;
        ledger.resume(self.folder.index_journal(), Work::Writing(0), Trust::OnlyLineage(manifest.lineage))?;
        writer.commit_changes(manifest, contents, changes, ledger.to_keep()?)?;
        Ok(ledger.finish())
    }
}
