//! Writes a generation without the removed objects.

use super::successors::{Column, vectors};
use crate::build::{Summary, cached, carry_over, load_probes, save_probes};
use crate::distances::{Ledger, stored_values};
use crate::error::Result;
use crate::graph::{Graph, Link, Nodes, VectorShape};
use crate::index::handle::Index;
use crate::measure::{Measure, Node};
use crate::monitor::go_on;
use crate::search::{Probe, Tuning};
use crate::store::{Catalog, Listing, Snapshot, Vantage};
use crate::transaction::Transaction;

impl<M: Measure> Index<M> {
    /// Frees the space of removed objects, and leaves nothing of them. Readers go on undisturbed.
    ///
    /// Removed vantage objects and reference objects go too. If more than a quarter of either are gone, each is
    /// replaced, for a call per object, so that queries cost what they did.
    pub fn compact(&mut self) -> Result<Summary> {
        self.change(|index, lock| {
            let transaction = Transaction::replacing(index.site(lock), Some(index.snapshot()), index.next_manifest()?)?;
            let calls = index.rewrite(transaction, &Nodes::default(), index.measure.can_be_called())?;
            for folder in index.folder.discard_set_aside()? {
                index.monitor.warning(&format!("deleted {}, which a repair had set aside", folder.display()));
            }
            Ok(calls)
        })
    }

    /// Commits the live part as a new generation, without the damaged details and hints of `bare` nodes.
    /// Returns the calls made.
    pub(super) fn rewrite(&self, mut transaction: Transaction<'_>, bare: &Nodes, may_measure: bool) -> Result<u64> {
        let old = self.snapshot();
        let columns = Column::staying(old, may_measure)?;
        if columns.iter().any(|column| column.is_successor) {
            self.note_check(&mut transaction, self.check()?);
        }
        let catalog = copy_live(old, bare, &mut transaction)?;
        let descriptors = (0..catalog.len() as Node).map(|node| Ok(catalog.listing(node)?.descriptor.hash));
        let descriptors = descriptors.collect::<Result<_>>()?;
        transaction.list(catalog, &old.contents.catalog)?;
        let renamed = transaction.manifest.renamed.iter().filter_map(|&node| transaction.new_node(node));
        transaction.manifest.renamed = renamed.collect();
        self.forget_names(&mut transaction.manifest, &old.contents, old.contents.graph.removed.iter())?;
        let calls =
            transaction.commit(self.measure(), |transaction, ledger| self.relink(&columns, transaction, ledger))?;
        self.forget_beside_commit(&old.contents)?;
        self.folder.keep_sightings_of(&descriptors).map(|()| calls)
    }

    /// Gives the new generation the graph, the hints and the probes of the live objects.
    fn relink(&self, columns: &[Column], next: &mut Transaction<'_>, ledger: &Ledger<'_>) -> Result<()> {
        let old = self.snapshot();
        next.read_hints()?;
        if next.contents.hints.count()? == 0 {
            next.manifest.hints = Default::default();
            next.contents.hints = Default::default();
        }
        let mut probes = live_probes(old, next)?;
        let chosen = columns.iter().filter(|column| !column.is_reference).count();
        next.contents.graph = Graph::new(VectorShape { chosen, columns: columns.len() });
        for vector in vectors(columns, old, &mut probes, next, ledger)? {
            next.contents.graph.push(&vector?, &[])?;
        }
        for node in old.contents.graph.live() {
            next.link_as_before(node, old.contents.graph.links(node)?)?;
        }
        next.contents.fold()?;
        let has_lost_links = old.contents.graph.removed.len() > 0;
        if has_lost_links && !self.is_lazy() {
            // Known pairs take the places of links that led to removed objects.
            ledger.for_each_known(|(a, b), value| {
                let distance = old.manifest.scale.distance(value);
                let graph = &next.contents.graph;
                let is_near = distance < graph.point(a)?.reach || distance < graph.point(b)?.reach;
                if is_near { next.link(a, &[Link { node: b, distance }]) } else { Ok(()) }
            })?;
            next.contents.graph.fold()?;
        }

        let vantages: Vec<_> = columns.iter().map(|column| next.new_node(column.node)).collect();
        next.manifest.vantages = vantages.iter().flatten().map(|&node| Vantage { node, retired: false }).collect();
        next.manifest.chosen = chosen;
        next.manifest.probes.clear();
        if has_lost_links || next.manifest.hints != old.manifest.hints || probes.len() < old.manifest.probes.len() {
            self.monitor.stage("tuning the search", 0);
            let space = self.space(&vantages)?.over(&next.contents.graph, &next.contents.hints);
            next.manifest.tuning = cached(&Tuning::fitted(space, &probes, self.state.settings.seed, &*self.monitor)?);
            next.manifest.upkeep.changes = 0;
        }
        save_probes(&probes, next)
    }
}

/// Copies the live objects into the new generation, in the order of their nodes, and returns their listings.
fn copy_live(old: &Snapshot, bare: &Nodes, next: &mut Transaction<'_>) -> Result<Catalog> {
    let graph = &old.contents.graph;
    let source = stored_values(next.site.spec, &old.contents.catalog, &old.objects, None)?;
    let mut catalog = Catalog::default();
    next.site.monitor.stage("copying objects", graph.live_len() as u64);
    for node in graph.live() {
        go_on(next.site.monitor)?;
        let listing = old.contents.catalog.listing(node)?;
        let stays = |&piece: &_| !bare.contains(node) || old.objects.get(piece).is_ok();
        let listing = Listing { details: listing.details.filter(stays), hint: listing.hint.filter(stays), ..listing };
        let descriptor = source.as_ref().map_or(Ok(None), |source| source.descriptor_without(node, &graph.removed))?;
        catalog.push(carry_over(&old.objects, listing, descriptor.as_deref(), &mut next.writer)?.encode())?;
        next.site.monitor.advance(1);
    }
    catalog.fold(&Nodes::default()).map(|()| catalog)
}

/// The probes of live objects, by their new nodes. A removed object's distances to many others would give it away.
fn live_probes(old: &Snapshot, next: &Transaction<'_>) -> Result<Vec<Probe>> {
    let graph = &old.contents.graph;
    let moved = |probe: Probe| {
        let horizon = probe.horizon.min(graph.len() as u32);
        Some(Probe {
            node: Some(next.new_node(probe.node?)?),
            horizon: horizon - graph.removed.count_below(horizon) as u32,
            known: probe.known.iter().filter_map(|(&node, &distance)| Some((next.new_node(node)?, distance))).collect(),
            ..probe
        })
    };
    let mut probes: Vec<_> = load_probes(old, &old.manifest)?.into_iter().filter_map(moved).collect();
    probes.retain(|probe| !probe.known.is_empty());
    probes.sort_by_key(|probe| probe.horizon);
    Ok(probes)
}
