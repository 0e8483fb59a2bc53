//! Makes a whole generation from its objects: sample, vantage objects, links and tuning.

use rayon::prelude::*;

use super::access::{Distances, Shelf};
use super::budget::Budget;
use super::known::NodeFinder;
use super::linker::{Depth, Linker, MOST_PROBES, save_probe};
use super::sample::{self, Order};
use super::stage::Staged;
use crate::error::Result;
use crate::graph::{Graph, Link, NEAR};
use crate::matrix::Matrix;
use crate::measure::Measure;
use crate::monitor::{Monitor, Plan};
use crate::search::{DEEP, FEWEST_PROBES, Probe, Tuning};
use crate::select::{Strategy, draw};
use crate::store::{Contents, Folder, Manifest, Snapshot, Upkeep, Vantage, Writer};

/// The model is trained again each time that the graph has grown by this factor.
const TRAINING_GROWTH: usize = 8;
/// A sample of this many objects shows whether the measure is symmetric.
const TELLING_SAMPLE: usize = 16;

pub(super) struct Construction<'a, M> {
    pub measure: &'a M,
    pub folder: &'a Folder,
    /// Its spec and settings say what to build; the rest is filled in.
    pub manifest: Manifest,
    /// The vantage objects of the index that the objects were exported from.
    pub fixed_vantages: Option<Vec<String>>,
    /// Distances that the user brought.
    pub given: Option<&'a Matrix>,
    /// The generation that is being replaced, whose distances are not paid for again.
    pub previous: Option<&'a Snapshot>,
    pub monitor: &'a dyn Monitor,
}

impl<M: Measure> Construction<'_, M> {
    /// Builds and commits. Returns the calls made.
    pub fn run(mut self, staged: Staged, mut writer: Writer<'_>) -> Result<u64> {
        let (monitor, is_matrix) = (self.monitor, self.manifest.spec.is_matrix());
        let objects = writer.objects()?;
        let Staged { cards, brought, next_serial, .. } = staged;
        let mut settings = self.manifest.settings.clone();
        if let Some(ids) = self.fixed_vantages.take() {
            // The manifest keeps the strategy, for the next time that they are chosen.
            settings.p = ids.len();
            settings.strategy = Strategy::Manual(ids);
        }
        let order = Order::new(cards, &settings, is_matrix, self.given, &objects)?;
        let catalog = &order.catalog;
        let budget = Budget::new(&settings, catalog.len(), order.sample, order.is_given || is_matrix);
        let shelf = Shelf { measure: self.measure, catalog, objects: &objects, queries: &[] };
        let mut distances = Distances::new(&shelf, is_matrix, monitor);
        let nodes = NodeFinder::new(catalog)?;
        if let Distances::Measured(meter) = &mut distances {
            meter.keep_journal(&self.folder.journal())?;
            meter.trust(nodes.brought(&brought).map(Ok))?;
            if let Some(previous) = self.previous {
                nodes.trust_previous(previous, meter)?;
            }
        }
        drop(brought);

        let (matrix, seconds) = sample::matrix(&order, self.given, &mut distances, self.folder, monitor, |seconds| {
            monitor.planned(&Plan::new(catalog.len(), if is_matrix { 0 } else { budget.most_calls }, seconds));
        })?;
        let vantages =
            sample::choose_vantages(&matrix, &order, &settings, self.previous.is_some(), self.folder, monitor)?;
        // A sample of a few objects has said too little about the measure.
        let is_unexamined = self.previous.is_none_or(|previous| previous.manifest.upkeep.chosen_at < TELLING_SAMPLE);
        sample::examine(&matrix, &mut self.manifest, &distances, catalog, is_unexamined && budget.has_slack)?;

        let graph = link_sample(&matrix, &vantages)?;
        let usable = vantages.iter().copied().map(Some).collect();
        let mut linker = Linker::new(graph, usable, &self.manifest, catalog, &distances, monitor);
        linker.probes = sample_probes(&matrix, &vantages, self.manifest.settings.seed);
        drop(matrix);
        self.link_the_rest(&mut linker, &budget, &nodes)?;

        let Linker { graph, vantages: usable, tuning, probes, .. } = linker;
        let manifest = &mut self.manifest;
        manifest.probes = probes.iter().map(|probe| save_probe(probe, &usable, &mut writer)).collect::<Result<_>>()?;
        manifest.vantages = vantages.into_iter().map(|node| Vantage { node, retired: false }).collect();
        manifest.tuning = tuning;
        manifest.next_serial = next_serial;
        manifest.upkeep = Upkeep { chosen_at: graph.len(), trained_at: graph.len(), ..Upkeep::default() };
        if let Distances::Measured(meter) = &distances {
            manifest.profile.seconds_per_call = [meter.seconds_per_call(), seconds, manifest.profile.seconds_per_call]
                .into_iter()
                .find(|&time| time > 0.0)
                .unwrap_or(0.0);
        }
        writer.commit_generation(self.manifest, &Contents { graph, catalog: catalog.clone() })?;
        Ok(distances.finish(self.previous.is_some()))
    }

    fn link_the_rest(&self, linker: &mut Linker<'_>, budget: &Budget, nodes: &NodeFinder) -> Result<()> {
        let (sample, len) = (linker.graph.len(), linker.catalog.len());
        let train = |linker: &mut Linker<'_>| {
            self.monitor.stage("tuning the search", 0);
            linker.tuning = Tuning::trained(linker.space(), &linker.probes, self.manifest.settings.seed, self.monitor)?;
            Ok::<_, crate::Error>(())
        };
        while linker.graph.len() < len {
            let linked = linker.graph.len();
            if budget.steps > 0 && linker.kept.is_none() {
                if linked > sample {
                    let limit = linker.spent + budget.for_probes / 8;
                    linker.deepen(0..linker.probes.len().min(MOST_PROBES / 3), DEEP / 3, limit)?;
                }
                train(linker)?;
            }
            // A training shortly before the end would have little left to serve.
            let end = Some(linked.max(1) * TRAINING_GROWTH).filter(|end| end * 2 < len).unwrap_or(len);
            self.monitor.stage("linking objects", len as u64);
            self.monitor.advance(linked as u64);
            linker.link_until(end, Depth::Steps(budget.steps), None)?;
        }
        if let Some(previous) = self.previous {
            nodes.carry_links(previous, &mut linker.graph)?;
        }
        linker.graph.fold()?;
        if sample < len {
            self.monitor.stage("searching deep to calibrate recall", linker.probes.len() as u64);
            let limit = if linker.kept.is_some() { u64::MAX } else { budget.after_sample };
            let done = linker.deepen(0..linker.probes.len(), DEEP, limit)?;
            linker.link_probes()?;
            if done >= 2 * FEWEST_PROBES {
                linker.probes.truncate(done);
            }
        }
        train(linker)?;
        linker.tuning = Tuning::calibrated(linker.space(), &linker.probes)?;
        Ok(())
    }
}

fn row_as_links(matrix: &Matrix, node: usize) -> impl Iterator<Item = Link> {
    matrix
        .row(node)
        .iter()
        .zip(0..)
        .filter(move |&(_, other)| other as usize != node)
        .map(|(&distance, node)| Link { node, distance })
}

/// The graph of the sample, in which each node links to its truly nearest.
fn link_sample(matrix: &Matrix, vantages: &[u32]) -> Result<Graph> {
    let mut graph = Graph::new(vantages.len());
    for node in 0..matrix.len() {
        graph.push(&vantages.iter().map(|&vantage| matrix.row(node)[vantage as usize]).collect::<Vec<_>>(), &[])?;
    }
    let nearest = |node| {
        let mut links: Vec<_> = row_as_links(matrix, node).collect();
        if links.len() > NEAR {
            links.select_nth_unstable_by_key(NEAR, Link::key);
        }
        links[..links.len().min(NEAR)].to_vec()
    };
    for (node, edges) in (0..).zip((0..matrix.len()).into_par_iter().map(nearest).collect::<Vec<_>>()) {
        graph.connect(node, &edges)?;
    }
    graph.fold().map(|()| graph)
}

/// The first probes cost nothing: their rows are in the sample's matrix. A vantage object is none,
/// since no new object would stand where it does.
fn sample_probes(matrix: &Matrix, vantages: &[u32], seed: u64) -> Vec<Probe> {
    let probe = |node: usize| {
        let known = row_as_links(matrix, node).map(|link| (link.node, link.distance)).collect();
        Probe { horizon: matrix.len() as u32, radius: f32::INFINITY, known, ..Probe::unsearched(node as u32) }
    };
    let nodes = draw(matrix.len(), matrix.len(), &mut fastrand::Rng::with_seed(!seed)).into_iter();
    nodes.filter(|&node| !vantages.contains(&(node as u32))).take(MOST_PROBES).map(probe).collect()
}
