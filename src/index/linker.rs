//! Links nodes into the graph. An insert is a search, and its links are what that search measured.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::access::Distances;
use super::kept::KeptMatrix;
use crate::error::Result;
use crate::graph::{Graph, Link};
use crate::measure::{Measure, Oracle, Pair};
use crate::monitor::Monitor;
use crate::search::{DEEP, Goal, Method, Probe, Search, Space, Stop, Tuning, drive};
use crate::store::{Catalog, Change, Manifest, ProbeRef, Writer};

/// The probes that an index keeps.
pub(super) const MOST_PROBES: usize = 300;
/// The neighbours that an insert's search is after.
const LINKING_K: usize = 20;
/// Calls that each search has under way. Fixed, so that the index does not depend on the threads.
const WIDTH: usize = 4;
/// Nodes linked together do not meet each other, so a batch is a small share of the graph.
const BATCH_SHARE: usize = 48;
const LARGEST_BATCH: usize = 128;
const PROBES_TOGETHER: usize = 32;
/// The tail takes several times the memory of the base, so it is folded at this length.
const LONGEST_TAIL: usize = 60_000;

pub(super) struct Linker<'a> {
    pub graph: Graph,
    pub vantages: Vec<Option<u32>>,
    pub tuning: Tuning,
    /// Every distance to one of these is noted, so that a deep search pays for none twice.
    pub probes: Vec<Probe>,
    /// The distances asked for so far, whether they were paid for or known.
    pub spent: u64,
    pub catalog: &'a Catalog,
    oracle: NewerFirst<'a>,
    /// Where there is no measure, links come from here instead of from searches.
    pub kept: Option<&'a KeptMatrix<'a>>,
    monitor: &'a dyn Monitor,
}

/// How far the search for a new node's links goes.
#[derive(Clone, Copy)]
pub(super) enum Depth {
    /// This many calls beyond its vantage vector.
    Steps(usize),
    /// It meets every node before it.
    Everything,
}

/// Puts the newer object of each pair first, unless the measure is known to be symmetric.
struct NewerFirst<'a> {
    oracle: &'a dyn Oracle,
    catalog: &'a Catalog,
    is_symmetric: bool,
}

impl Oracle for NewerFirst<'_> {
    fn is_quick(&self) -> bool {
        self.oracle.is_quick()
    }

    fn distances(&self, pairs: &[Pair]) -> Result<Vec<f32>> {
        if self.is_symmetric {
            return self.oracle.distances(pairs);
        }
        self.oracle.distances(&pairs.iter().map(|&pair| self.catalog.newer_first(pair)).collect::<Result<Vec<_>>>()?)
    }
}

impl<'a> Linker<'a> {
    /// It starts with the manifest's tuning, and with no probes.
    pub fn new<M: Measure>(
        graph: Graph,
        vantages: Vec<Option<u32>>,
        manifest: &Manifest,
        catalog: &'a Catalog,
        distances: &'a Distances<'a, M>,
        monitor: &'a dyn Monitor,
    ) -> Self {
        Self {
            graph,
            vantages,
            tuning: manifest.tuning.clone(),
            probes: vec![],
            spent: 0,
            catalog,
            oracle: NewerFirst { oracle: distances, catalog, is_symmetric: manifest.spec.is_built_in() },
            kept: if let Distances::Kept(kept) = distances { Some(kept) } else { None },
            monitor,
        }
    }

    pub fn space(&self) -> Space<'_> {
        Space { graph: &self.graph, vantages: &self.vantages, tuning: &self.tuning }
    }

    /// Links the nodes up to `end`. `changes` is given a row for each.
    pub fn link_until(&mut self, end: usize, depth: Depth, mut changes: Option<&mut Vec<Change>>) -> Result<()> {
        let probe_places: FxHashMap<_, _> =
            self.probes.iter().enumerate().filter_map(|(place, probe)| Some((probe.node?, place))).collect();
        while self.graph.len() < end {
            let first = self.graph.len();
            let (share, steps) = match depth {
                Depth::Steps(steps) => ((self.graph.live_len() / BATCH_SHARE).clamp(1, LARGEST_BATCH), steps),
                Depth::Everything => (1, usize::MAX),
            };
            let nodes = first as u32..end.min(first + share) as u32;
            let rows = self.measure_new(nodes.clone(), steps)?;
            let edges = rows
                .par_iter()
                .map(|(_, measured)| self.graph.worth_linking(self.live_only(measured)))
                .collect::<Result<Vec<_>>>()?;
            for ((node, (vector, measured)), edges) in nodes.clone().zip(rows).zip(edges) {
                self.graph.push(&vector, &edges)?;
                for link in &measured {
                    for (from, to) in [(node, link.node), (link.node, node)] {
                        if let Some(&place) = probe_places.get(&from) {
                            self.probes[place].known.insert(to, link.distance);
                        }
                    }
                }
                if let Some(changes) = &mut changes {
                    changes.push(Change::Add { card: self.catalog.encoded(node)?.to_vec(), vector, edges });
                }
            }
            if self.graph.tail_len() > (self.graph.len() / 8).clamp(32, LONGEST_TAIL) {
                self.graph.fold()?;
            } else {
                self.graph.plant()?;
            }
            self.monitor.advance(nodes.len() as u64);
        }
        Ok(())
    }

    fn live_only(&self, links: &[Link]) -> Vec<Link> {
        links.iter().copied().filter(|link| !self.graph.removed.contains(link.node)).collect()
    }

    /// The vantage vector of each new node, and all distances known from it.
    fn measure_new(&mut self, nodes: std::ops::Range<u32>, steps: usize) -> Result<Vec<(Vec<f32>, Vec<Link>)>> {
        if let Some(kept) = self.kept {
            let row = |node| {
                let column = |vantage: &Option<u32>| {
                    vantage.map_or(Ok(0.0), |vantage| Ok(kept.distances(&[(node, vantage)])?[0]))
                };
                Ok((self.vantages.iter().map(column).collect::<Result<_>>()?, kept.known(node, self.graph.len())?))
            };
            return nodes.map(row).collect();
        }
        let mut searches: Vec<_> = nodes
            .clone()
            .map(|_| Search::new(self.space(), Goal::nearest(LINKING_K), Method::Guided(Stop::Steps(steps)), WIDTH))
            .collect();
        drive(&mut searches, &self.oracle, |place, node| (nodes.start + place as u32, node))?;
        let spent: usize = searches.iter().map(Search::calls).sum();
        let rows = searches.into_par_iter().map(|search| (search.vector(), search.measured())).collect();
        self.spent += spent as u64;
        Ok(rows)
    }

    /// Searches deep for the `k` nearest of these probes, in order, until `spent` reaches
    /// `limit`. Returns how many were done.
    pub fn deepen(&mut self, places: std::ops::Range<usize>, k: usize, limit: u64) -> Result<usize> {
        let (horizon, start) = (self.graph.len() as u32, self.spent);
        let mut done = 0;
        while done < places.len() {
            // A probe costs at most a full scan; after a few, their mean is the better guide.
            let each = if done < PROBES_TOGETHER { horizon.into() } else { 2 * (self.spent - start) / done as u64 };
            let affordable = (limit.saturating_sub(self.spent) / each.max(1)) as usize;
            let count = affordable.clamp(usize::from(self.spent < limit), PROBES_TOGETHER).min(places.len() - done);
            if count == 0 {
                break;
            }
            self.deepen_together(places.start + done..places.start + done + count, k)?;
            self.monitor.advance(count as u64);
            done += count;
        }
        Ok(done)
    }

    fn deepen_together(&mut self, places: std::ops::Range<usize>, k: usize) -> Result<()> {
        let horizon = self.graph.len() as u32;
        let nodes: Vec<_> = self.probes[places.clone()].iter().filter_map(|probe| probe.node).collect();
        let mut results = vec![];
        if let Some(kept) = self.kept {
            for &node in &nodes {
                let links = kept.known(node, horizon as usize)?;
                results
                    .push((if links.len() + 1 == horizon as usize { f32::INFINITY } else { Probe::NO_RADIUS }, links));
            }
        } else {
            // Two probes that are searched together would each pay for the pair between them.
            let among = (0..nodes.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
            let among: Vec<_> =
                among.filter(|&(a, b)| !self.probes[places.start + a].known.contains_key(&nodes[b])).collect();
            let distances =
                self.oracle.distances(&among.iter().map(|&(a, b)| (nodes[a], nodes[b])).collect::<Vec<_>>())?;
            for (&(a, b), distance) in among.iter().zip(distances) {
                self.probes[places.start + a].known.insert(nodes[b], distance);
                self.probes[places.start + b].known.insert(nodes[a], distance);
            }
            let search = |probe: &Probe| {
                Search::new(self.space(), Goal { horizon, ..probe.goal(k) }, Method::Guided(Stop::Converged), WIDTH)
                    .knowing(probe.links())
            };
            let mut searches: Vec<_> = self.probes[places.clone()].iter().map(search).collect();
            drive(&mut searches, &self.oracle, |place, node| (nodes[place], node))?;
            let spent = among.len() + searches.iter().map(Search::calls).sum::<usize>();
            for search in searches {
                let found = search.found()?;
                results.push((
                    found.ranked.last().filter(|_| !found.exact).map_or(f32::INFINITY, |last| last.distance),
                    search.measured(),
                ));
            }
            self.spent += spent as u64;
        }
        for ((place, node), (radius, links)) in places.zip(nodes).zip(results) {
            self.probes[place] = Probe {
                node: Some(node),
                horizon,
                radius,
                known: links.iter().map(|link| (link.node, link.distance)).collect(),
            };
            for other in 0..self.probes.len() {
                let distance = self.probes[other].node.and_then(|other| self.probes[place].known.get(&other).copied());
                self.probes[other].known.extend(distance.map(|distance| (node, distance)));
            }
        }
        Ok(())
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

/// Stores a probe. Of a full row in a large index, the far part would never be replayed.
pub(super) fn save_probe(probe: &Probe, vantages: &[Option<u32>], writer: &mut Writer<'_>) -> Result<ProbeRef> {
    const MOST_LINKS: usize = 200 * DEEP;
    let mut links = probe.links();
    let radius =
        links.get(MOST_LINKS).map_or(probe.radius, |first_cut| probe.radius.min(first_cut.distance.next_down()));
    let far = links.split_off(links.len().min(MOST_LINKS));
    links.extend(far.into_iter().filter(|link| vantages.contains(&Some(link.node))));
    Ok(ProbeRef {
        node: probe.node,
        horizon: probe.horizon,
        radius,
        links: writer.append(bytemuck::cast_slice(&links))?,
    })
}
