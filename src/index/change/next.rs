//! The next commit, as objects make way in it or take new names.

use crate::build::Staged;
use crate::distances::{Trust, Work};
use crate::error::Result;
use crate::format;
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::store::{Change, Contents, Details, LONGEST_TAIL, Listing, Manifest, ObjectMap, Writer};

/// What a staged object does to the index.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Joins,
    /// It is this node's object again, perhaps under another id. The node and its distances stay.
    Keeps(u32),
    Replaces(u32),
    /// It has the id of this node, which stays under another.
    Succeeds(u32),
}

/// The index without the objects that go, and not yet with the new ones.
pub(super) struct NextCommit {
    pub contents: Contents,
    pub changes: Vec<Change>,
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

    pub fn removals(&self) -> usize {
        self.changes.iter().filter(|change| matches!(change, Change::Remove(_))).count()
    }
}

impl<M: Measure> Index<M> {
    pub(super) fn next_commit(&self) -> NextCommit {
        NextCommit { contents: self.snapshot().contents.clone(), changes: vec![] }
    }

    /// Carries out each staged object's fate, and leaves in `staged` those that have to be linked. One that takes
    /// a node's place gets its label and its meta, unless it brings its own, and with the node its hint.
    pub(super) fn make_way(
        &self,
        staged: &mut Staged,
        fates: Vec<Fate>,
        keeps_order: bool,
        writer: &mut Writer<'_>,
    ) -> Result<NextCommit> {
        let (mut next, objects) = (self.next_commit(), writer.objects()?);
        for (encoded, fate) in std::mem::take(&mut staged.listings).into_iter().zip(fates) {
            let (Fate::Keeps(node) | Fate::Replaces(node) | Fate::Succeeds(node)) = fate else {
                staged.listings.push(encoded);
                continue;
            };
            let (mut new, old) = (Listing::decode(&encoded)?, self.snapshot().contents.catalog.listing(node)?);
            new.label =
                new.label.filter(|_| !staged.with_folder_label.contains(new.serial)).or(old.label).or(new.label);
            if let details @ Details { meta: None, .. } = objects.details(new.details)?
                && let meta @ Some(_) = objects.details(old.details)?.meta
            {
                new.details = Some(writer.append(&format::encode(&Details { meta, ..details }))?);
            }
            if fate == Fate::Keeps(node) {
                let serial = if keeps_order { old.serial } else { new.serial };
                next.relist(node, Listing { serial, hint: new.hint.or(old.hint), ..new }.encode());
            } else {
                if fate == Fate::Replaces(node) {
                    next.remove(node);
                }
                staged.listings.push(new.encode());
            }
        }
        Ok(next)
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
        manifest.upkeep.changes += next.removals();
        let NextCommit { mut contents, changes } = next;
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
