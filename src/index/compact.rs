//! Writes a generation without the removed objects. No call is made.

use super::linker::save_probe;
use super::stage::carry_over;
use super::{Index, Summary};
use crate::error::Result;
use crate::graph::{Link, Nodes};
use crate::measure::Measure;
use crate::monitor::{Monitor, go_on};
use crate::search::{Probe, Space, Tuning};
use crate::store::{Card, Contents, Manifest, Snapshot, Vantage, Writer};

impl<M: Measure> Index<M> {
    /// Frees the space of removed objects, and drops removed vantage objects with their columns.
    /// Readers go on undisturbed.
    pub fn compact(&mut self) -> Result<Summary> {
        self.change(|index, lock| {
            let writer = Writer::replacing(&index.folder, lock, &*index.monitor)?;
            rewrite(&index.snapshot, index.snapshot.probes()?, &Nodes::default(), writer, &*index.monitor).map(|()| 0)
        })
    }
}

/// Commits the live part of `old` as a new generation, leaving out the details of `bare` nodes.
pub(super) fn rewrite(
    old: &Snapshot,
    probes: Vec<Probe>,
    bare: &Nodes,
    mut writer: Writer<'_>,
    monitor: &dyn Monitor,
) -> Result<()> {
    let graph = &old.contents.graph;
    // The new number of each old node, and so also the number of live nodes before it.
    let mut before = vec![0];
    for node in 0..graph.len() as u32 {
        before.push(before[node as usize] + u32::from(!graph.removed.contains(node)));
    }
    let renumbered = |node: u32| before.get(node as usize).copied().filter(|_| !graph.removed.contains(node));
    let moved = |link: Link| Some(Link { node: renumbered(link.node)?, ..link });
    let columns = old.manifest.vantages.iter().enumerate().filter(|(_, vantage)| !vantage.retired);
    let (columns, vantages): (Vec<_>, Vec<_>) =
        columns.filter_map(|(column, vantage)| Some((column, Some(renumbered(vantage.node)?)))).unzip();

    monitor.stage("copying objects", graph.live_len() as u64);
    let mut contents = Contents::new(columns.len());
    for node in graph.live() {
        go_on(monitor)?;
        let (card, vector) = (old.contents.catalog.card(node)?, graph.point(node)?.vector);
        contents.catalog.push(carry_over(
            &old.objects,
            Card { details: card.details.filter(|_| !bare.contains(node)), ..card },
            &mut writer,
        )?)?;
        contents.graph.push(&columns.iter().map(|&column| vector[column]).collect::<Vec<_>>(), &[])?;
        monitor.advance(1);
    }
    for (new, node) in (0..).zip(graph.live()) {
        contents.graph.connect(new, &graph.links(node)?.filter_map(moved).collect::<Vec<_>>())?;
    }
    contents.fold()?;

    let moved_probe = |probe: Probe| Probe {
        node: probe.node.and_then(renumbered),
        horizon: before[(probe.horizon as usize).min(graph.len())],
        known: probe.links().into_iter().filter_map(moved).map(|link| (link.node, link.distance)).collect(),
        ..probe
    };
    let mut probes: Vec<_> = probes.into_iter().map(moved_probe).filter(|probe| !probe.known.is_empty()).collect();
    // In a tiny index the probes of removed objects would be most of what is left.
    probes.sort_by_key(|probe| probe.node.is_some());
    probes.drain(..probes.len().saturating_sub(contents.graph.len()));
    probes.sort_by_key(|probe| probe.horizon);
    let mut manifest = Manifest {
        vantages: vantages.iter().flatten().map(|&node| Vantage { node, retired: false }).collect(),
        probes: probes.iter().map(|probe| save_probe(probe, &vantages, &mut writer)).collect::<Result<_>>()?,
        ..old.manifest.clone()
    };
    if graph.removed.len() > 0 || probes.len() < old.manifest.probes.len() {
        monitor.stage("tuning the search", 0);
        let space = Space { graph: &contents.graph, vantages: &vantages, tuning: &old.manifest.tuning };
        let tuning = Tuning::trained(space, &probes, manifest.settings.seed, monitor)?;
        (manifest.tuning, manifest.upkeep.changes) =
            (Tuning::calibrated(Space { tuning: &tuning, ..space }, &probes)?, 0);
    }
    writer.commit_generation(manifest, &contents)
}
