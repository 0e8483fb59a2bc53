//! Writes a generation without the removed objects.

use super::successors::{Column, Distances};
use crate::build::{Summary, cached, carry_over, load_probes, save_probes};
use crate::distances::{Ledger, Numbered, StoredMatrix, Trust, Work};
use crate::error::Result;
use crate::graph::{Graph, Link, Nodes, Shape};
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::monitor::go_on;
use crate::search::{Probe, Tuning};
use crate::store::{Contents, Listing, Vantage, Writer};

/// The new number of each live node.
struct Renumbering<'a> {
    removed: &'a Nodes,
    /// For each old node and for their end, the live nodes before it.
    before: Vec<u32>,
}

impl<'a> Renumbering<'a> {
    fn of(graph: &'a Graph) -> Self {
        let mut before = vec![0];
        for node in 0..graph.len() as u32 {
            before.push(before[node as usize] + u32::from(!graph.removed.contains(node)));
        }
        Self { removed: &graph.removed, before }
    }

    fn node(&self, old: u32) -> Option<u32> {
        self.before.get(old as usize).copied().filter(|_| !self.removed.contains(old))
    }

    fn link(&self, link: Link) -> Option<Link> {
        Some(Link { node: self.node(link.node)?, ..link })
    }

    /// Those of live nodes. A removed object's distances to many others would give away what it was.
    fn probes(&self, probes: Vec<Probe>) -> Vec<Probe> {
        let moved = |probe: Probe| {
            Some(Probe {
                node: Some(self.node(probe.node?)?),
                horizon: self.before[(probe.horizon as usize).min(self.before.len() - 1)],
                known: probe.known.iter().filter_map(|(&node, &distance)| Some((self.node(node)?, distance))).collect(),
                ..probe
            })
        };
        let mut probes: Vec<_> = probes.into_iter().filter_map(moved).filter(|probe| !probe.known.is_empty()).collect();
        probes.sort_by_key(|probe| probe.horizon);
        probes
    }
}

impl<M: Measure> Index<M> {
    /// Frees the space of removed objects, and leaves nothing of them. Readers go on undisturbed.
    ///
    /// Removed vantage objects and scans go too. If more than a quarter of either are gone, each is replaced,
    /// for a call per object, so that queries cost what they did.
    pub fn compact(&mut self) -> Result<Summary> {
        let summary = self.change(|index, lock| {
            let writer = Writer::replacing(&index.folder, lock, &*index.monitor)?;
            let calls = index.rewrite(writer, &Nodes::default(), index.can_measure)?;
            for folder in index.folder.discard_set_aside()? {
                index.monitor.warning(&format!("deleted {}, which a repair had set aside", folder.display()));
            }
            Ok(calls)
        })?;
        self.advise();
        Ok(summary)
    }

    /// Commits the live part as a new generation, without the damaged details and hints of `bare` nodes.
    /// Returns the calls made.
    pub(super) fn rewrite(&self, mut writer: Writer<'_>, bare: &Nodes, may_measure: bool) -> Result<u64> {
        let (old, monitor, operands) = (self.snapshot(), &*self.monitor, self.operands(&[]));
        let chosen = self.successors(may_measure)?;
        let check = chosen.iter().any(|column| self.is_successor(column)).then(|| self.check()).transpose()?;
        let mut ledger = Ledger::new(&self.own_spec, &operands, monitor)?.over(old);
        let trust = check.map_or(Trust::OnlyLineage(old.manifest.lineage), |check| check.trust);
        ledger.resume(self.folder.index_journal(), Work::Writing(0), trust)?;
        let mut probes = load_probes(old, &old.manifest)?;
        probes.retain(|probe| probe.node.is_some_and(|node| !old.contents.graph.removed.contains(node)));
        let columns = self.fill_columns(&chosen, &mut probes, &ledger)?;
        ledger.vouch()?;

        let renumbering = Renumbering::of(&old.contents.graph);
        let Contents { mut graph, catalog, hints } = self.copy_live(&columns, &renumbering, bare, &mut writer)?;
        let objects = writer.objects()?;
        let moved = Numbered { catalog: &catalog, objects: &objects, ..self.operands(&[]) };
        let next_ledger = Ledger::new(&self.own_spec, &moved, monitor)?.with_matrix(&catalog, &objects, None)?;
        let has_lost_links = old.contents.graph.removed.len() > 0;
        ledger.for_each_known(|(a, b), value| {
            let Some((a, b)) = renumbering.node(a).zip(renumbering.node(b)) else { return Ok(()) };
            let distance = old.manifest.scale.distance(value);
            // Known pairs take the places of links that led to removed objects.
            if has_lost_links && (distance < graph.point(a)?.reach || distance < graph.point(b)?.reach) {
                graph.connect(a, &[Link { node: b, distance }])?;
            }
            if next_ledger.is_cheap() { Ok(()) } else { next_ledger.give((a, b), value) }
        })?;
        if has_lost_links {
            graph.fold()?;
        }

        let vantages: Vec<_> = columns.iter().map(|column| renumbering.node(column.vantage)).collect();
        let probes = renumbering.probes(probes);
        let mut manifest = self.next_manifest(check.is_some())?;
        manifest.vantages = vantages.iter().flatten().map(|&node| Vantage { node, retired: false }).collect();
        (manifest.chosen, manifest.hints, manifest.probes) = (graph.shape.chosen, hints.form, vec![]);
        manifest.renamed = manifest.renamed.iter().filter_map(|&node| renumbering.node(node)).collect();
        self.forget_names(&mut manifest, &old.contents, old.contents.graph.removed.iter())?;
        save_probes(&probes, &mut manifest, &mut writer)?;
        if has_lost_links || hints.form != old.manifest.hints || probes.len() < old.manifest.probes.len() {
            monitor.stage("tuning the search", 0);
            let space = self.space(&vantages)?.over(&graph, &hints);
            manifest.tuning = cached(&Tuning::fitted(space, &probes, self.state.settings.seed, monitor)?);
            manifest.upkeep.changes = 0;
        }
        writer.commit_generation(
            manifest,
            &Contents { graph, catalog: catalog.clone(), hints },
            next_ledger.to_keep()?,
        )?;
        let calls = ledger.finish() + check.map_or(0, |check| check.calls);
        self.forget_beside_commit(&old.contents)?;
        let descriptors = (0..catalog.len() as u32).map(|node| Ok(catalog.listing(node)?.descriptor.hash));
        self.folder.keep_sightings_of(&descriptors.collect::<Result<_>>()?)?;
        Ok(calls)
    }

    fn copy_live(
        &self,
        columns: &[Column],
        renumbering: &Renumbering<'_>,
        bare: &Nodes,
        writer: &mut Writer<'_>,
    ) -> Result<Contents> {
        let (old, graph) = (self.snapshot(), &self.snapshot().contents.graph);
        let stored_matrix = || StoredMatrix::new(&old.contents.catalog, &old.objects, None);
        let matrix = self.spec().is_matrix().then(stored_matrix).transpose()?;
        self.monitor.stage("copying objects", graph.live_len() as u64);
        let chosen = columns.iter().filter(|column| !column.is_scan).count();
        let mut contents = Contents::new(Shape { chosen, columns: columns.len() });
        for (new, node) in graph.live().enumerate() {
            go_on(&*self.monitor)?;
            let (listing, vector) = (old.contents.catalog.listing(node)?, graph.point(node)?.vector);
            let stays = |&piece: &_| !bare.contains(node) || old.objects.get(piece).is_ok();
            let listing =
                Listing { details: listing.details.filter(stays), hint: listing.hint.filter(stays), ..listing };
            let row = matrix.as_ref().map(|matrix| matrix.row_without(node, &graph.removed)).transpose()?;
            contents.catalog.push(carry_over(&old.objects, listing, row.as_deref(), writer)?)?;
            let cell = |column: &Column| match &column.distances {
                Distances::Old(number) => vector[*number],
                Distances::New(distances) => distances[new],
            };
            contents.graph.push(&columns.iter().map(cell).collect::<Vec<_>>(), &[])?;
            self.monitor.advance(1);
        }
        for (new, node) in (0..).zip(graph.live()) {
            contents
                .graph
                .connect(new, &graph.links(node)?.filter_map(|link| renumbering.link(link)).collect::<Vec<_>>())?;
        }
        contents.hints.form = old.manifest.hints;
        contents.take_hints(0..contents.catalog.len() as u32, &writer.objects()?)?;
        if contents.hints.count()? == 0 {
            contents.hints.form = Default::default();
        }
        contents.fold().map(|()| contents)
    }
}
