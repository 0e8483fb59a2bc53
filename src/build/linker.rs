//! Links nodes into the graph. An insert is a search, and its links are what that search measured.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::budget::Steps;
use crate::distances::{Ledger, View, check_triangles};
use crate::error::Result;
use crate::graph::{Graph, Link};
use crate::hints::Shortlist;
use crate::measure::{Ceiling, Measured, Node, Oracle, Pair};
use crate::search::{Bounds, Goal, Method, Probe, Search, Space, Stop, Tuning, drive};
use crate::transaction::Transaction;

/// The neighbours that an insert's search is after.
const LINKING_K: usize = 20;
/// Calls that each search has under way, unless the user asks for many. Fixed, so that the index does not depend on the threads.
const WIDTH: usize = 4;
const BATCH_WIDTH: usize = 12;
/// A search that has the measure's threads nearly to itself asks for at most this many calls for each.
const WIDEST_PER_THREAD: usize = 2;
/// Nodes linked together do not meet each other, so a batch is a small share of the graph.
const BATCH_SHARE: usize = 48;
const WIDE_BATCH_SHARE: usize = 4;
const LARGEST_BATCH: usize = 128;
/// The probes that are searched for together, and the quick calls that are worth handing to another thread.
const PROBES_TOGETHER: usize = 32;
const QUICK_PAIRS_TOGETHER: usize = 1024;
/// The tail takes several times the memory of the base, so it is folded at this length.
const MOST_UNFOLDED_NODES: usize = 60_000;

pub(crate) struct Linker<'a, 't> {
    pub transaction: &'a mut Transaction<'t>,
    ledger: &'a Ledger<'a>,
    oracle: View<'a>,
    /// The node of each column that can be measured.
    pub vantages: Vec<Option<Node>>,
    pub tuning: Tuning,
    /// Every distance to a probe is noted, so that a deep search pays for none twice.
    pub probes: Vec<Probe>,
    /// The distances asked for so far, whether they were paid for or known.
    pub spent: u64,
    /// Whether a pair's reverse is as good for steering as the pair itself.
    is_two_way: bool,
}

/// How far the search for a new node's links goes.
#[derive(Clone, Copy)]
pub(crate) enum Depth {
    Steps(Steps),
    /// It meets every node before it.
    Everything,
}

/// A reference object stands in for a query, so it comes first. Where either way serves, the node's own pairs stay
/// together.
pub(crate) fn reference_pair(reference: Node, node: Node, is_two_way: bool) -> Pair {
    if is_two_way { (node, reference) } else { (reference, node) }
}

impl<'a, 't> Linker<'a, 't> {
    /// It starts with no probes.
    pub fn new(
        transaction: &'a mut Transaction<'t>,
        ledger: &'a Ledger<'a>,
        vantages: Vec<Option<Node>>,
        tuning: Tuning,
    ) -> Self {
        let is_two_way = transaction.manifest.profile.is_two_way(ledger.spec());
        let oracle = ledger.steering(transaction.manifest.scale, is_two_way);
        Self { transaction, ledger, oracle, vantages, tuning, probes: vec![], spent: 0, is_two_way }
    }

    pub fn graph(&self) -> &Graph {
        &self.transaction.contents.graph
    }

    fn ceiling(&self) -> Ceiling {
        self.transaction.manifest.scale.ceiling
    }

    fn check_triangles(&self, node: Node, measured: impl FnOnce() -> Vec<Link>) -> Result<()> {
        check_triangles(self.graph(), &self.vantages, self.ceiling(), node, measured, self.ledger.meter.operands)
    }

    pub fn space(&self) -> Space<'_> {
        let hints = &self.transaction.contents.hints;
        Space::new(
            self.graph(),
            hints,
            &self.vantages,
            &self.tuning,
            self.ledger.spec(),
            Bounds::new(self.ceiling(), self.ledger.meter.noise()),
        )
        .costing(self.ledger.cost())
    }

    /// Starts one of so many searches that run `together`.
    fn search<'s>(
        &'s self,
        goal: Goal<'s>,
        stop: Stop,
        together: usize,
        known: impl IntoIterator<Item = Link>,
    ) -> Search<'s> {
        let width = if self.ledger.cost().takes_batches() { BATCH_WIDTH } else { WIDTH };
        let widest = WIDEST_PER_THREAD * self.ledger.meter.own_threads().unwrap_or(0);
        let width = width.max(self.ledger.full_batch().div_ceil(together).min(widest));
        Search::new(self.space(), goal, Method::Guided(stop), width).knowing(known.into_iter().map(Measured::from))
    }

    /// The part of a row that is in the graph, as distances.
    fn linked_part(&self, row: Vec<Measured>) -> Vec<Link> {
        let scale = self.transaction.manifest.scale;
        let row = row.into_iter().filter(|other| (other.node as usize) < self.graph().len());
        row.map(|Measured { node, value }| Link { node, distance: scale.distance(value) }).collect()
    }

    /// The shortlists of these nodes, among those that are linked.
    fn shortlists(&self, nodes: impl IntoParallelIterator<Item = Node>) -> Result<Vec<Option<Shortlist>>> {
        nodes.into_par_iter().map(|node| self.space().shortlist_of(node)).collect()
    }

    /// The nodes to link together. To keep many calls under way, it takes more nodes sooner than wider searches.
    fn batch_size(&self) -> usize {
        let live = self.graph().live_len();
        (live / BATCH_SHARE)
            .clamp(1, LARGEST_BATCH)
            .max((self.ledger.full_batch() / WIDTH).min(live / WIDE_BATCH_SHARE))
    }

    /// Links the listed objects up to the node `end`.
    pub fn link_until(&mut self, end: usize, depth: Depth) -> Result<()> {
        let probe_places: FxHashMap<_, _> =
            self.probes.iter().enumerate().filter_map(|(place, probe)| Some((probe.node?, place))).collect();
        while self.graph().len() < end {
            let first = self.graph().len();
            let (batch_size, steps) = match depth {
                Depth::Steps(steps) => (self.batch_size(), steps),
                Depth::Everything => (1, Steps { hinted: usize::MAX, unhinted: usize::MAX }),
            };
            let nodes = first as Node..end.min(first + batch_size) as Node;
            let rows = self.measure_new(nodes.clone(), steps)?;
            let mut note = |from, to, distance| {
                if let Some(&place) = probe_places.get(&from) {
                    self.probes[place].known.insert(to, distance);
                }
            };
            for (node, (_, links)) in nodes.clone().zip(&rows) {
                for link in links {
                    note(node, link.node, link.distance);
                    if self.is_two_way {
                        note(link.node, node, link.distance);
                    }
                }
            }
            let with_edges = rows.into_par_iter().map(|(vector, mut links)| {
                links.retain(|link| !self.graph().removed.contains(link.node));
                Ok((vector, self.graph().worth_linking(links)?))
            });
            self.transaction.add(with_edges.collect::<Result<_>>()?)?;

            let graph = &mut self.transaction.contents.graph;
            if graph.tail_len() > (graph.len() / 8).clamp(32, MOST_UNFOLDED_NODES) {
                graph.fold()?;
            } else {
                graph.index_tail()?;
            }
            self.ledger.meter.monitor.advance(nodes.len() as u64);
        }
        Ok(())
    }

    /// The vector of each new node, and all distances known from it.
    fn measure_new(&mut self, nodes: Range<Node>, steps: Steps) -> Result<Vec<(Vec<f32>, Vec<Link>)>> {
        let to_references = self.measure_references(nodes.clone())?;
        let shortlists = self.shortlists(nodes.clone())?;
        let mut searches = vec![];
        for (place, node) in nodes.clone().enumerate() {
            let goal = Goal { shortlist: shortlists[place].as_ref(), ..Goal::nearest(LINKING_K) };
            let steps = if goal.shortlist.is_some() { steps.hinted } else { steps.unhinted };
            let mut known = if self.is_two_way { to_references[place].clone() } else { vec![] };
            let ready = self.ready_row(node, steps)?;
            let stop = Stop::Steps(if ready.is_some() { 0 } else { steps });
            known.extend(ready.unwrap_or_default());
            searches.push(self.search(goal, stop, nodes.len(), known));
        }
        drive(&mut searches, &self.oracle, |place, node| (nodes.start + place as Node, node))?;
        let row = |(search, to_references): (Search<'_>, &Vec<Link>)| {
            let mut measured = to_references.iter().map(|link| link.distance);
            let mut vector = search.vector();
            let references = &self.vantages[self.graph().shape.chosen..];
            vector.extend(references.iter().map(|node| node.and_then(|_| measured.next()).unwrap_or(0.0)));
            (vector, search.known_distances())
        };
        let rows: Vec<_> = searches.into_par_iter().zip(&to_references).map(row).collect();
        for ((node, (_, links)), to_references) in nodes.zip(&rows).zip(&to_references) {
            self.check_triangles(node, || links.clone())?;
            self.spent += (links.len() + if self.is_two_way { 0 } else { to_references.len() }) as u64;
        }
        Ok(rows)
    }

    /// The known distances of a new node, if they take the place of a search of so many `steps`.
    fn ready_row(&self, node: Node, steps: usize) -> Result<Option<Vec<Link>>> {
        if let Some(row) = self.ledger.final_row(node)? {
            return Ok(Some(self.linked_part(row)));
        }
        // A search that was cut short is made again, mostly from what it has paid for.
        let inherited = self.linked_part(self.ledger.inherited_row(node));
        Ok((inherited.len() > steps.saturating_add(self.vantages.len()) / 3 * 2).then_some(inherited))
    }

    /// For each new node, its distances to the reference objects that can be measured.
    fn measure_references(&self, nodes: Range<Node>) -> Result<Vec<Vec<Link>>> {
        let references = self.vantages[self.graph().shape.chosen..].iter().flatten();
        let pairs_of = |node| references.clone().map(move |&other| reference_pair(other, node, self.is_two_way));
        let pairs: Vec<_> = nodes.clone().flat_map(pairs_of).collect();
        let distances = if self.oracle.cost().is_quick() {
            // Handing the pairs over takes as long as their calls, so threads share that too.
            let shares = pairs.par_chunks(QUICK_PAIRS_TOGETHER).map(|pairs| self.oracle.values(pairs));
            shares.collect::<Result<Vec<_>>>()?.concat()
        } else {
            self.oracle.values(&pairs)?
        };
        let mut distances = distances.into_iter().map(|value| value.0);
        let row = |_| references.clone().zip(&mut distances).map(|(&node, distance)| Link { node, distance }).collect();
        Ok(nodes.map(row).collect())
    }

    /// Searches deep for the `k` nearest of these probes, in order, until `spent` reaches
    /// `limit`. Returns how many were done.
    pub fn deepen(&mut self, places: Range<usize>, k: usize, limit: u64) -> Result<usize> {
        let mut next = places.start;
        while next < places.end && self.spent < limit {
            // A probe costs at most a scan, so the last one passes the limit by no more than that.
            let affordable = (limit - self.spent) / self.graph().len().max(1) as u64;
            let count = (affordable as usize).clamp(1, PROBES_TOGETHER).min(places.end - next);
            self.deepen_together(next..next + count, k)?;
            self.ledger.meter.monitor.advance(count as u64);
            next += count;
        }
        Ok(next - places.start)
    }

    fn deepen_together(&mut self, places: Range<usize>, k: usize) -> Result<()> {
        let horizon = self.graph().len() as u32;
        let nodes: Vec<_> = self.probes[places.clone()].iter().filter_map(|probe| probe.node).collect();
        let final_rows = nodes.iter().map(|&node| self.ledger.final_row(node)).collect::<Result<Option<Vec<_>>>>()?;
        let with_radius = |links: Vec<Link>| {
            (if links.len() + 1 == horizon as usize { f32::INFINITY } else { Probe::NO_RADIUS }, links)
        };
        let results = match final_rows {
            Some(rows) => rows.into_iter().map(|row| with_radius(self.linked_part(row))).collect(),
            None => self.search_deep(places.clone(), &nodes, k)?,
        };
        for ((place, node), (radius, links)) in places.zip(nodes).zip(results) {
            let known: FxHashMap<_, _> = links.iter().map(|link| (link.node, link.distance)).collect();
            if self.is_two_way {
                for other in &mut self.probes {
                    other.known.extend(other.node.and_then(|other| Some((node, *known.get(&other)?))));
                }
            }
            self.probes[place] = Probe { node: Some(node), horizon, radius, known };
        }
        Ok(())
    }

    /// For each of these probes, the radius within which it is taken to know every node, and its distances.
    fn search_deep(&mut self, places: Range<usize>, nodes: &[Node], k: usize) -> Result<Vec<(f32, Vec<Link>)>> {
        // Two probes that are searched together would each pay for the pair between them.
        let probes = &mut self.probes[places.clone()];
        let among = (0..nodes.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let among: Vec<_> =
            among.filter(|&(a, b)| self.is_two_way && !probes[a].known.contains_key(&nodes[b])).collect();
        let distances = self.oracle.values(&among.iter().map(|&(a, b)| (nodes[a], nodes[b])).collect::<Vec<_>>())?;
        for (&(a, b), distance) in among.iter().zip(distances) {
            probes[a].known.insert(nodes[b], distance.0);
            probes[b].known.insert(nodes[a], distance.0);
        }
        let shortlists = self.shortlists(nodes.to_vec())?;
        let search = |(place, probe): (usize, &Probe)| {
            let goal = Goal { hidden: probe.node, shortlist: shortlists[place].as_ref(), ..Goal::nearest(k) };
            self.search(goal, Stop::Converged, nodes.len(), probe.links())
        };
        let mut searches: Vec<_> = self.probes[places].iter().enumerate().map(search).collect();
        drive(&mut searches, &self.oracle, |place, node| (nodes[place], node))?;
        let mut spent = among.len();
        let mut results = vec![];
        for (search, &node) in searches.into_iter().zip(nodes) {
            self.check_triangles(node, || search.known_distances())?;
            let farthest = search.found()?.iter().filter_map(|found| Some(found.value?.0)).reduce(f32::max);
            let radius = if search.is_exact() { None } else { farthest };
            results.push((radius.unwrap_or(f32::INFINITY), search.known_distances()));
            spent += search.calls();
        }
        self.spent += spent as u64;
        Ok(results)
    }

    /// Gives the graph what the deep searches found.
    pub fn link_probes(&mut self) -> Result<()> {
        for probe in &self.probes {
            if let Some(node) = probe.node {
                self.transaction.link(node, &self.transaction.contents.graph.worth_linking(probe.links())?)?;
            }
        }
        self.transaction.contents.graph.fold()
    }
}
