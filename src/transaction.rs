//! One change to an index, from its first write to its commit. A build, an insert, a sync, an update, a removal,
//! `optimize`, `compact` and `repair` are each one transaction. Dropped before its commit, it leaves only its journal.
//!
//! It has two phases. First the objects are written and listed. Then [`Transaction::commit`] opens a ledger over them,
//! and lends it to the work that links them.

use crate::distances::{Committed, Journalled, Ledger, Numbered, Trust, Work, mean_cost, stored_values};
use crate::error::Result;
use crate::format;
use crate::graph::Link;
use crate::measure::{Measure, Node, Spec};
use crate::monitor::Monitor;
use crate::store::{Catalog, Change, Contents, Folder, LONGEST_TAIL, Lock, Manifest, Snapshot, Writer};

/// Where a transaction takes place, and under which measure.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub folder: &'a Folder,
    pub lock: &'a Lock,
    /// The spec of the measure at hand, with the claims of the index.
    pub spec: &'a Spec,
    pub monitor: &'a dyn Monitor,
}

/// What checking the measure against the index has shown, and what that took.
#[derive(Clone, Copy)]
pub(crate) struct Check {
    pub trust: Trust,
    pub calls: u64,
    pub seconds: f64,
}

pub(crate) struct Transaction<'a> {
    pub site: Site<'a>,
    pub writer: Writer<'a>,
    /// The manifest and the contents of the commit that is being made.
    pub manifest: Manifest,
    pub contents: Contents,
    /// The commit that it adds to or replaces. A build has none.
    pub previous: Option<&'a Snapshot>,
    pub check: Check,
    /// Calls between previous nodes that the journal knows only under names which this change takes away.
    pub journalled: Option<&'a Journalled>,
    /// What turns the previous contents into these. `None` if this is a new generation.
    changes: Option<Vec<Change>>,
    /// In a new generation, the new node of each previous one that stays.
    new_nodes: Vec<Option<Node>>,
}

impl<'a> Transaction<'a> {
    /// Adds to the current generation.
    pub fn appending(site: Site<'a>, previous: &'a Snapshot, manifest: Manifest) -> Result<Self> {
        let writer = Writer::appending(site.folder, site.lock, previous, site.monitor)?;
        let blank = Self::new(site, writer, Some(previous), manifest);
        Ok(Self { contents: previous.contents.clone(), changes: Some(vec![]), ..blank })
    }

    /// Starts an empty generation, which will take the place of any that is there.
    pub fn replacing(site: Site<'a>, previous: Option<&'a Snapshot>, manifest: Manifest) -> Result<Self> {
        Ok(Self::new(site, Writer::replacing(site.folder, site.lock, site.monitor)?, previous, manifest))
    }

    fn new(site: Site<'a>, writer: Writer<'a>, previous: Option<&'a Snapshot>, manifest: Manifest) -> Self {
        let trust = previous.map_or(Trust::Nothing, |previous| Trust::OnlyLineage(previous.manifest.lineage));
        let check = Check { trust, calls: 0, seconds: 0.0 };
        let contents = Contents::default();
        Self { site, writer, manifest, contents, previous, check, journalled: None, changes: None, new_nodes: vec![] }
    }

    fn log(&mut self, change: Change) {
        if let Some(changes) = &mut self.changes {
            changes.push(change);
        }
    }

    pub fn has_changes(&self) -> bool {
        self.changes.as_ref().is_none_or(|changes| !changes.is_empty())
    }

    /// Lists the objects of a new generation. They are matched to the `previous` listings by serial number.
    pub fn list(&mut self, catalog: Catalog, previous: &Catalog) -> Result<()> {
        let by_serial = catalog.nodes_by_serial()?;
        let new_node = |node| Ok(by_serial.get(&previous.listing(node)?.serial).copied());
        self.new_nodes = (0..previous.len() as Node).map(new_node).collect::<Result<_>>()?;
        self.contents.catalog = catalog;
        Ok(())
    }

    /// The node that a previous one has become, unless that is gone.
    pub fn new_node(&self, previous: Node) -> Option<Node> {
        if self.changes.is_some() { Some(previous) } else { *self.new_nodes.get(previous as usize)? }
    }

    /// Puts the next listed objects into the graph, each with its vector and its edges to earlier nodes.
    pub fn add(&mut self, nodes: Vec<(Vec<f32>, Vec<Link>)>) -> Result<()> {
        let first = self.contents.graph.len() as Node;
        self.contents.graph.extend(nodes.iter().map(|(vector, edges)| (&vector[..], &edges[..])))?;
        if let Some(changes) = &mut self.changes {
            for (node, (vector, edges)) in (first..).zip(nodes) {
                changes.push(Change::Add { listing: self.contents.catalog.encoded(node)?.to_vec(), vector, edges });
            }
        }
        Ok(())
    }

    /// Puts all listed objects into a graph that has no columns, with no edges.
    pub fn add_unlinked(&mut self) -> Result<()> {
        self.add(vec![(vec![], vec![]); self.contents.catalog.len() - self.contents.graph.len()])?;
        self.contents.graph.index_tail()
    }

    /// Adds edges between nodes that are in the graph, new or old.
    pub fn link(&mut self, node: Node, edges: &[Link]) -> Result<()> {
        let new = self.contents.graph.connect(node, edges)?;
        if !new.is_empty() {
            self.log(Change::Link(node, new));
        }
        Ok(())
    }

    /// Offers a node of a new generation the `links` that it had as the `previous` node, as far as both ends stay.
    pub fn link_as_before(&mut self, previous: Node, links: impl IntoIterator<Item = Link>) -> Result<()> {
        let Some(node) = self.new_node(previous) else { return Ok(()) };
        let moved = links.into_iter().filter_map(|link| Some(Link { node: self.new_node(link.node)?, ..link }));
        self.link(node, &moved.collect::<Vec<_>>())
    }

    pub fn remove(&mut self, node: Node) {
        self.log(Change::Remove(node));
        self.contents.graph.removed.insert(node);
    }

    /// Gives a node another listing, of the same object.
    pub fn relist(&mut self, node: Node, listing: Box<[u8]>) {
        self.log(Change::Relist(node, listing.to_vec()));
        self.contents.catalog.relist(node, listing);
    }

    /// The nodes that this transaction removes.
    pub fn removed(&self) -> Vec<Node> {
        let removed = |change: &Change| if let Change::Remove(node) = change { Some(*node) } else { None };
        self.changes.iter().flatten().filter_map(removed).collect()
    }

    /// Reads the hints of the objects that are newly listed, and of those whose hint has changed. Returns how many
    /// have changed.
    pub fn read_hints(&mut self) -> Result<usize> {
        let hint = |contents: &Contents, node| contents.catalog.listing(node).map(|it| it.hint.map(|hint| hint.hash));
        let mut changed = vec![];
        for change in self.changes.iter().flatten() {
            if let (&Change::Relist(node, _), Some(previous)) = (change, self.previous)
                && hint(&self.contents, node)? != hint(&previous.contents, node)?
            {
                changed.push(node);
            }
        }
        let new = self.contents.graph.len() as Node..self.contents.catalog.len() as Node;
        self.contents.hints.form = self.manifest.hints;
        self.contents.take_hints(changed.iter().copied().chain(new), &self.writer.objects()?)?;
        if self.contents.hints.tail_len() > LONGEST_TAIL as usize {
            self.contents.hints.fold()?;
        }
        Ok(changed.len())
    }

    /// Runs `work` with a ledger of all that is known of the listed objects, and commits the result with the values
    /// that were paid for. Returns all calls of the transaction.
    pub fn commit<M: Measure>(
        mut self,
        measure: &M,
        work: impl FnOnce(&mut Self, &Ledger<'_>) -> Result<()>,
    ) -> Result<u64> {
        let Site { folder, spec, monitor, .. } = self.site;
        let added_to = if self.changes.is_some() { self.previous } else { None };
        let first_new = self.contents.graph.len();
        let catalog = match added_to {
            // The journal knows objects by their previous names, which a change that measures nothing can keep to.
            Some(previous) if first_new == self.contents.catalog.len() => previous.contents.catalog.clone(),
            _ => self.contents.catalog.clone(),
        };
        let objects = self.writer.objects()?;
        let removed = self.contents.graph.removed.clone();
        let operands = Numbered::stored(measure, spec, mean_cost(measure, &catalog, &objects), &catalog, &objects);
        if let Some(noise) = self.manifest.noise {
            operands.noise.get_or_init(|| noise);
        }
        let mut ledger = Ledger::new(&operands, stored_values(spec, &catalog, &objects, added_to)?, monitor);
        ledger.removed = Some(&removed);
        ledger.keep_failures_in(folder)?;
        let journal = if self.previous.is_some() { folder.index_journal() } else { folder.build_journal() };
        ledger.resume(journal, work_of(&catalog, first_new)?, self.check.trust)?;
        self.give_previous_values(&ledger)?;

        work(&mut self, &ledger)?;
        let values = ledger.to_keep()?;
        self.manifest.noise = operands.noise.get().copied();
        self.writer.commit(self.manifest, self.contents, self.changes.unwrap_or_default(), values)?;
        Ok(self.check.calls + ledger.finish())
    }

    /// Gives the ledger the previous commit's values that it cannot look up by itself.
    fn give_previous_values(&self, ledger: &Ledger<'_>) -> Result<()> {
        let give =
            |(a, b), value| self.new_node(a).zip(self.new_node(b)).map_or(Ok(()), |pair| ledger.give(pair, value));
        if let (Some(previous), None) = (self.previous, &self.changes)
            && !ledger.has_stored_values()
        {
            Committed::open(previous).for_each(give)?;
        }
        self.journalled.map_or(Ok(()), |journalled| journalled.for_each(give))
    }
}

/// What tells the linking of the nodes from `first` on from any other, in a journal.
fn work_of(catalog: &Catalog, first: usize) -> Result<Work> {
    let hashes = (first as Node..catalog.len() as Node).map(|node| Ok(catalog.listing(node)?.descriptor.hash));
    Ok(Work::Writing(format::hash(bytemuck::cast_slice(&hashes.collect::<Result<Vec<_>>>()?))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{AnyMeasure, Builder, Entry};

    #[test]
    fn a_link_between_old_nodes_is_in_the_tail_and_in_the_log() {
        let (path, measure) = (tempfile::tempdir().unwrap(), "l1".parse::<AnyMeasure>().unwrap());
        let entries = (0..80).map(|n| Entry::new(n.to_string(), vec![f64::from(n)].into()));
        Builder::new(measure.clone()).build(path.path(), entries).unwrap();
        let folder = &Folder(path.path().to_owned());
        let linked = |snapshot: &Snapshot| snapshot.contents.graph.near_links(79).unwrap()[0];

        let (before, lock) = (Snapshot::open(folder).unwrap(), folder.lock(&()).unwrap());
        let site = Site { folder, lock: &lock, spec: &measure.spec(), monitor: &() };
        let transaction = Transaction::appending(site, &before, before.manifest.clone()).unwrap();
        transaction
            .commit(&measure, |transaction, _| transaction.link(0, &[Link { node: 79, distance: 0.5 }]))
            .unwrap();
        drop(lock);
        assert_eq!([linked(&before).node, linked(&Snapshot::open(folder).unwrap()).node], [78, 0]);
        // This compares the log with the files that readers map.
        assert_eq!(crate::verify(path.path(), &()).unwrap(), 80);
    }
}
