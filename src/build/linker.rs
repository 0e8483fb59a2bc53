//! Links nodes into the graph. An insert is a search, and its links are what that search measured.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::budget::Steps;
use crate::distances::{Ledger, check_triangles};
use crate::error::Result;
use crate::graph::{Graph, Link};
use crate::hints::{Hints, Lead};
use crate::measure::{Oracle, Pair, Scale};
use crate::search::{Goal, Method, Probe, Search, Space, Stop, Tuning, drive};
use crate::store::{Catalog, Change, Manifest};

/// The neighbours that an insert's search is after.
const LINKING_K: usize = 20;
/// Calls that each search has under way. Fixed, so that the index does not depend on the threads.
const WIDTH: usize = 4;
const BATCH_WIDTH: usize = 12;
/// Nodes linked together do not meet each other, so a batch is a small share of the graph.
const BATCH_SHARE: usize = 48;
const LARGEST_BATCH: usize = 128;
const PROBES_TOGETHER: usize = 32;
const QUICK_PAIRS_TOGETHER: usize = 1024;
/// The tail takes several times the memory of the base, so it is folded at this length.
const LONGEST_TAIL: usize = 60_000;

pub(crate) struct Linker<'a, 'l> {
    pub graph: Graph,
    pub hints: &'a Hints,
    pub vantages: Vec<Option<u32>>,
    pub tuning: Tuning,
    /// Every distance to a probe is noted, so that a deep search pays for none twice.
    pub probes: Vec<Probe>,
    /// The distances asked for so far, whether they were paid for or known.
    pub spent: u64,
    pub catalog: &'a Catalog,
    ledger: &'a Ledger<'l>,
    /// Whether a pair's reverse is as good for steering as the pair itself.
    is_two_way: bool,
    scale: Scale,
    width: usize,
}

/// How far the search for a new node's links goes.
#[derive(Clone, Copy)]
pub(crate) enum Depth {
    Steps(Steps),
    /// It meets every node before it.
    Everything,
}

/// A scan stands in for a query, so it comes first. Where either way serves, the node's own pairs stay together.
pub(crate) fn scan_pair(scan: u32, node: u32, is_two_way: bool) -> Pair {
    if is_two_way { (node, scan) } else { (scan, node) }
}

impl<'a, 'l> Linker<'a, 'l> {
    /// It starts with no probes.
    pub fn new(
        (graph, hints, catalog): (Graph, &'a Hints, &'a Catalog),
        vantages: Vec<Option<u32>>,
        tuning: Tuning,
        manifest: &Manifest,
        ledger: &'a Ledger<'l>,
    ) -> Self {
        let (is_two_way, scale) = (manifest.profile.is_two_way(ledger.spec()), manifest.scale);
        let width = if ledger.cost().takes_batches() { BATCH_WIDTH } else { WIDTH };
        Self { graph, hints, vantages, tuning, probes: vec![], spent: 0, catalog, ledger, is_two_way, scale, width }
    }

    fn oracle(&self) -> impl Oracle + use<'a, 'l> {
        self.scale.steering(self.ledger.steering(self.is_two_way))
    }

    /// The part of a row of values that lies before `end`, as distances.
    fn steering_row(&self, row: Vec<Link>, end: u32) -> Vec<Link> {
        let row = row.into_iter().filter(|link| link.node < end);
        row.map(|link| Link { distance: self.scale.distance(link.distance), ..link }).collect()
    }

    pub fn space(&self) -> Space<'_> {
        Space::new(&self.graph, self.hints, &self.vantages, &self.tuning)
            .metric(self.ledger.spec().metric)
            .costing(self.ledger.cost())
    }

    /// The leads of nodes among those that are linked.
    fn leads(&self, nodes: impl IntoParallelIterator<Item = u32>) -> Result<Vec<Option<Lead>>> {
        nodes.into_par_iter().map(|node| self.space().lead_of(node)).collect()
    }

    /// Links the nodes up to `end`. `changes` is given a row for each.
    pub fn link_until(&mut self, end: usize, depth: Depth, mut changes: Option<&mut Vec<Change>>) -> Result<()> {
        let probe_places: FxHashMap<_, _> =
            self.probes.iter().enumerate().filter_map(|(place, probe)| Some((probe.node?, place))).collect();
        while self.graph.len() < end {
            let first = self.graph.len();
            let (share, steps) = match depth {
                Depth::Steps(steps) => ((self.graph.live_len() / BATCH_SHARE).clamp(1, LARGEST_BATCH), steps),
                Depth::Everything => (1, Steps { hinted: usize::MAX, unhinted: usize::MAX }),
            };
            let nodes = first as u32..end.min(first + share) as u32;
            let rows = self.measure_new(nodes.clone(), steps)?;
            let edges = rows
                .par_iter()
                .map(|(_, measured)| self.graph.worth_linking(self.live_only(measured)))
                .collect::<Result<Vec<_>>>()?;
            self.graph.extend(rows.iter().zip(&edges).map(|((vector, _), edges)| (&vector[..], &edges[..])))?;
            for ((node, (vector, measured)), edges) in nodes.clone().zip(rows).zip(edges) {
                for link in &measured {
                    for (from, to) in
                        [(node, link.node), (link.node, node)].into_iter().take(1 + usize::from(self.is_two_way))
                    {
                        if let Some(&place) = probe_places.get(&from) {
                            self.probes[place].known.insert(to, link.distance);
                        }
                    }
                }
                if let Some(changes) = &mut changes {
                    changes.push(Change::Add { listing: self.catalog.encoded(node)?.to_vec(), vector, edges });
                }
            }
            if self.graph.tail_len() > (self.graph.len() / 8).clamp(32, LONGEST_TAIL) {
                self.graph.fold()?;
            } else {
                self.graph.index_tail()?;
            }
            self.ledger.meter.monitor.advance(nodes.len() as u64);
        }
        Ok(())
    }

    fn live_only(&self, links: &[Link]) -> Vec<Link> {
        links.iter().copied().filter(|link| !self.graph.removed.contains(link.node)).collect()
    }

    /// The vector of each new node, and all distances known from it.
    fn measure_new(&mut self, nodes: Range<u32>, steps: Steps) -> Result<Vec<(Vec<f32>, Vec<Link>)>> {
        let from_scans = self.measure_from_scans(nodes.clone())?;
        let leads = self.leads(nodes.clone())?;
        let search = |(node, from_scans): (u32, &Vec<Link>)| {
            let goal = Goal { lead: leads[(node - nodes.start) as usize].as_ref(), ..Goal::nearest(LINKING_K) };
            let steps = if goal.lead.is_some() { steps.hinted } else { steps.unhinted };
            let inherited = self.steering_row(self.ledger.inherited_row(node)?, nodes.start);
            // A search that was cut short is made again, mostly from what it has paid for.
            let is_enough =
                self.ledger.matrix().is_some() || inherited.len() > steps.saturating_add(self.vantages.len()) / 3 * 2;
            let (steps, known) = if is_enough { (0, inherited) } else { (steps, vec![]) };
            Ok(Search::new(self.space(), goal, Method::Guided(Stop::Steps(steps)), self.width)
                .knowing(from_scans.iter().copied().filter(|_| self.is_two_way).chain(known)))
        };
        let mut searches = nodes.clone().zip(&from_scans).map(search).collect::<Result<Vec<_>>>()?;
        drive(&mut searches, &self.oracle(), |place, node| (nodes.start + place as u32, node))?;
        let row = |(search, from_scans): (Search<'_>, &Vec<Link>)| {
            let (mut vector, mut from_scans) = (search.vector(), from_scans.iter());
            let scans = self.vantages[self.graph.shape.chosen..].iter();
            vector.extend(scans.map(|scan| scan.and_then(|_| from_scans.next()).map_or(0.0, |link| link.distance)));
            (vector, search.measured())
        };
        let rows: Vec<_> = searches.into_par_iter().zip(&from_scans).map(row).collect();
        for ((node, (_, measured)), from_scans) in nodes.zip(&rows).zip(&from_scans) {
            self.check_triangles(node, measured)?;
            self.spent += (measured.len() + if self.is_two_way { 0 } else { from_scans.len() }) as u64;
        }
        Ok(rows)
    }

    /// For each new node, its distances from the scans that can be measured.
    fn measure_from_scans(&self, nodes: Range<u32>) -> Result<Vec<Vec<Link>>> {
        let scans = self.vantages[self.graph.shape.chosen..].iter().flatten();
        let pairs =
            nodes.clone().flat_map(|node| scans.clone().map(move |&scan| scan_pair(scan, node, self.is_two_way)));
        let (pairs, oracle): (Vec<_>, _) = (pairs.collect(), self.oracle());
        // Under a quick measure, handing the pairs over takes as long as their calls.
        let shares = pairs.par_chunks(QUICK_PAIRS_TOGETHER).map(|pairs| oracle.distances(pairs));
        let distances = if oracle.cost().is_quick() {
            shares.collect::<Result<Vec<_>>>()?.concat()
        } else {
            oracle.distances(&pairs)?
        };
        let mut distances = distances.into_iter();
        let row = |_| scans.clone().zip(&mut distances).map(|(&node, distance)| Link { node, distance }).collect();
        Ok(nodes.map(row).collect())
    }

    fn check_triangles(&self, node: u32, measured: &[Link]) -> Result<()> {
        check_triangles(
            self.ledger.spec(),
            &self.graph,
            &self.vantages,
            node,
            || measured.to_vec(),
            self.ledger.meter.operands,
        )
    }

    /// Searches deep for the `k` nearest of these probes, in order, until `spent` reaches
    /// `limit`. Returns how many were done.
    pub fn deepen(&mut self, places: Range<usize>, k: usize, limit: u64) -> Result<usize> {
        let mut done = 0;
        while done < places.len() {
            // A probe costs at most a full scan, so the last one passes the limit by no more than that.
            let affordable = (limit.saturating_sub(self.spent) / self.graph.len().max(1) as u64) as usize;
            let count = affordable.clamp(usize::from(self.spent < limit), PROBES_TOGETHER).min(places.len() - done);
            if count == 0 {
                break;
            }
            self.deepen_together(places.start + done..places.start + done + count, k)?;
            self.ledger.meter.monitor.advance(count as u64);
            done += count;
        }
        Ok(done)
    }

    fn deepen_together(&mut self, places: Range<usize>, k: usize) -> Result<()> {
        let horizon = self.graph.len() as u32;
        let nodes: Vec<_> = self.probes[places.clone()].iter().filter_map(|probe| probe.node).collect();
        let results = match self.ledger.matrix() {
            Some(_) => nodes.iter().map(|&node| self.row_of_matrix(node)).collect(),
            None => self.search_deep(places.clone(), &nodes, k),
        };
        for ((place, node), (radius, links)) in places.zip(nodes).zip(results?) {
            let known = links.iter().map(|link| (link.node, link.distance)).collect();
            self.probes[place] = Probe { node: Some(node), horizon, radius, known };
            let probes = &mut self.probes;
            for other in (0..probes.len()).filter(|_| self.is_two_way) {
                let distance = probes[other].node.and_then(|other| probes[place].known.get(&other).copied());
                probes[other].known.extend(distance.map(|distance| (node, distance)));
            }
        }
        Ok(())
    }

    /// A probe's radius and distances.
    fn row_of_matrix(&self, node: u32) -> Result<(f32, Vec<Link>)> {
        let links = self.steering_row(self.ledger.committed_row(node)?, self.graph.len() as u32);
        Ok((if links.len() + 1 == self.graph.len() { f32::INFINITY } else { Probe::NO_RADIUS }, links))
    }

    fn search_deep(&mut self, places: Range<usize>, nodes: &[u32], k: usize) -> Result<Vec<(f32, Vec<Link>)>> {
        let oracle = self.oracle();
        // Two probes that are searched together would each pay for the pair between them.
        let probes = &mut self.probes[places.clone()];
        let among = (0..nodes.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let among: Vec<_> =
            among.filter(|&(a, b)| self.is_two_way && !probes[a].known.contains_key(&nodes[b])).collect();
        let distances = oracle.distances(&among.iter().map(|&(a, b)| (nodes[a], nodes[b])).collect::<Vec<_>>())?;
        for (&(a, b), distance) in among.iter().zip(distances) {
            probes[a].known.insert(nodes[b], distance);
            probes[b].known.insert(nodes[a], distance);
        }
        let leads = self.leads(nodes.to_vec())?;
        let search = |(place, probe): (usize, &Probe)| {
            Search::new(
                self.space(),
                Goal { hidden: probe.node, lead: leads[place].as_ref(), ..Goal::nearest(k) },
                Method::Guided(Stop::Converged),
                self.width,
            )
            .knowing(probe.links())
        };
        let mut searches: Vec<_> = self.probes[places].iter().enumerate().map(search).collect();
        drive(&mut searches, &oracle, |place, node| (nodes[place], node))?;
        let spent = among.len() + searches.iter().map(Search::calls).sum::<usize>();
        let result = |(search, &node): (&Search<'_>, &u32)| {
            let (found, measured) = (search.found()?, search.measured());
            self.check_triangles(node, &measured)?;
            Ok((
                found
                    .ranked
                    .iter()
                    .map(|link| link.distance)
                    .reduce(f32::max)
                    .filter(|_| !found.exact)
                    .unwrap_or(f32::INFINITY),
                measured,
            ))
        };
        let results = searches.iter().zip(nodes).map(result).collect();
        drop(searches);
        self.spent += spent as u64;
        results
    }

    /// Gives the graph what the deep searches found.
    pub fn link_probes(&mut self) -> Result<()> {
        for probe in &self.probes {
            if let Some(node) = probe.node {
                self.graph.connect(node, &self.graph.worth_linking(probe.links())?)?;
            }
        }
        self.graph.fold()
    }
}
