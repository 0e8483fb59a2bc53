//! The distances that a commit holds: in its runs, and as links, vantage vectors and probes.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::graph::{Link, Nodes};
use crate::measure::Pair;
use crate::store::{ProbeRef, Snapshot};

/// Which direction the distances in the graph and the probes stand for.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    /// The measure is declared symmetric.
    Both,
    /// Format 1 always measured that way, and has no runs.
    NewerFirst,
    /// They only steer searches. The runs hold the same distances with their directions, or the scores.
    Unknown,
}

pub(crate) struct Committed<'a> {
    snapshot: &'a Snapshot,
    direction: Direction,
    /// By node, each probe and its distances by rising node, once they are needed.
    probes: FxHashMap<u32, (&'a ProbeRef, OnceLock<Vec<Link>>)>,
}

impl<'a> Committed<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let manifest = &snapshot.manifest;
        let direction = match manifest.format {
            _ if manifest.spec.similarity => Direction::Unknown,
            _ if manifest.spec.is_symmetric() => Direction::Both,
            1 => Direction::NewerFirst,
            _ => Direction::Unknown,
        };
        let probes = manifest.probes.iter().filter_map(|probe| Some((probe.node?, (probe, OnceLock::new()))));
        Self { snapshot, direction, probes: probes.collect() }
    }

    /// Whether the runs lack what only the graph and the probes hold.
    pub fn has_no_runs(&self) -> bool {
        self.snapshot.manifest.format == 1
    }

    pub fn len(&self) -> u32 {
        self.snapshot.contents.graph.len() as u32
    }

    /// Under a symmetric measure, the reverse pair has to be asked for too.
    pub fn get(&self, (a, b): Pair) -> Result<Option<f32>> {
        if a.max(b) >= self.len() {
            return Ok(None);
        }
        match self.snapshot.runs.get(a, b)? {
            None if self.direction == Direction::Both => self.held_at(a, b),
            None if self.serves((a, b))? => {
                self.held_at(a, b)?.map_or_else(|| self.held_at(b, a), |held| Ok(Some(held)))
            }
            kept => Ok(kept),
        }
    }

    /// The distances from a node that can be had without looking at other nodes, by rising node.
    pub fn row(&self, node: u32) -> Result<Vec<Link>> {
        let mut row = self.snapshot.runs.row(node)?;
        row.retain(|link| link.node < self.len());
        for link in self.all_held_at(node)? {
            row.extend(self.serves((node, link.node))?.then_some(link));
        }
        row.sort_by_key(|link| link.node);
        row.dedup_by_key(|link| link.node);
        Ok(row)
    }

    /// The rows of these nodes, without the nodes that are `removed`.
    pub fn live_rows(
        &self,
        nodes: impl Iterator<Item = u32>,
        removed: &Nodes,
    ) -> impl Iterator<Item = Result<(u32, Vec<Link>)>> {
        nodes.filter(|&node| !removed.contains(node)).map(|node| {
            let mut row = self.row(node)?;
            row.retain(|link| !removed.contains(link.node));
            Ok((node, row))
        })
    }

    /// Every distance, some of them more than once.
    pub fn for_each(&self, mut each: impl FnMut(Pair, f32) -> Result<()>) -> Result<()> {
        for node in 0..self.len() {
            let kept = self.snapshot.runs.row(node)?.into_iter().filter(|link| link.node < self.len());
            kept.into_iter().try_for_each(|link| each((node, link.node), link.distance))?;
            for link in self.all_held_at(node)? {
                let pair = (node, link.node);
                each(if self.serves(pair)? { pair } else { (link.node, node) }, link.distance)?;
            }
        }
        Ok(())
    }

    /// Whether a distance that either end holds is that of `pair`.
    fn serves(&self, pair: Pair) -> Result<bool> {
        Ok(match self.direction {
            Direction::Both => true,
            Direction::NewerFirst => self.snapshot.contents.catalog.newer_first(pair)? == pair,
            Direction::Unknown => false,
        })
    }

    fn held_at(&self, node: u32, other: u32) -> Result<Option<f32>> {
        let probe = self.probe(node)?;
        let in_probe = probe.binary_search_by_key(&other, |link| link.node).ok().map(|place| probe[place]);
        Ok(self.in_graph(node)?.find(|link| link.node == other).or(in_probe).map(|link| link.distance))
    }

    fn all_held_at(&self, node: u32) -> Result<Vec<Link>> {
        if self.direction == Direction::Unknown {
            return Ok(vec![]);
        }
        let links = self.in_graph(node)?.chain(self.probe(node)?.iter().copied());
        Ok(links.filter(|link| link.node != node && link.node < self.len()).collect())
    }

    fn in_graph(&self, node: u32) -> Result<impl Iterator<Item = Link>> {
        let graph = &self.snapshot.contents.graph;
        let columns = self.snapshot.manifest.vantages.iter().zip(graph.point(node)?.vector);
        let columns = columns.filter(|(vantage, _)| !vantage.retired);
        Ok(columns.map(|(vantage, &distance)| Link { node: vantage.node, distance }).chain(graph.links(node)?))
    }

    fn probe(&self, node: u32) -> Result<&[Link]> {
        let Some((stored, cached)) = self.probes.get(&node) else { return Ok(&[]) };
        if let Some(links) = cached.get() {
            return Ok(links);
        }
        let mut links = self.snapshot.probe_links(stored)?;
        links.sort_unstable_by_key(|link| link.node);
        Ok(cached.get_or_init(|| links))
    }
}
