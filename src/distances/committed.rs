//! The values that a commit holds in its runs, and as links, vantage vectors and probes.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::stored_values::StoredValues;
use crate::error::Result;
use crate::graph::Link;
use crate::measure::{Measured, Node, Pair, Value};
use crate::store::{ProbeRef, Snapshot};

pub(crate) struct Committed<'a> {
    snapshot: &'a Snapshot,
    /// Whether the distances in the graph and the probes are the measure's own values. If it has a direction or gives
    /// scores, they only steer searches, and the runs hold the values.
    reads_graph: bool,
    vantages: Vec<Option<Node>>,
    /// Each probe by its node, with its distances by rising node once they are needed.
    probes: FxHashMap<Node, (&'a ProbeRef, OnceLock<Vec<Link>>)>,
}

impl<'a> Committed<'a> {
    pub fn open(snapshot: &'a Snapshot) -> Box<dyn StoredValues + 'a> {
        let manifest = &snapshot.manifest;
        let probes = manifest.probes.iter().filter_map(|probe| Some((probe.node?, (probe, OnceLock::new()))));
        let reads_graph = manifest.spec.is_symmetric() && !manifest.spec.similarity;
        Box::new(Self { snapshot, reads_graph, vantages: manifest.vantages_in_use(), probes: probes.collect() })
    }

    fn is_value(&self, link: &Link) -> bool {
        self.snapshot.manifest.scale.ceiling.leaves_alone(link.distance)
    }

    fn probe(&self, node: Node) -> Result<&[Link]> {
        let Some((stored, cached)) = self.probes.get(&node) else { return Ok(&[]) };
        if let Some(links) = cached.get() {
            return Ok(links);
        }
        let mut links = self.snapshot.probe_links(stored)?;
        links.sort_unstable_by_key(|link| link.node);
        Ok(cached.get_or_init(|| links))
    }
}

impl StoredValues for Committed<'_> {
    fn len(&self) -> u32 {
        self.snapshot.contents.graph.len() as u32
    }

    fn get(&self, (a, b): Pair) -> Result<Option<Value>> {
        if a.max(b) >= self.len() {
            return Ok(None);
        }
        let kept = self.snapshot.runs.get(a, b)?;
        if kept.is_some() || !self.reads_graph {
            return Ok(kept);
        }
        let in_graph = self.snapshot.contents.graph.distances_from(a, &self.vantages)?.find(|link| link.node == b);
        let probe = self.probe(a)?;
        let in_probe = probe.binary_search_by_key(&b, |link| link.node).ok().map(|place| probe[place]);
        Ok(in_graph.or(in_probe).filter(|link| self.is_value(link)).map(|link| Value(link.distance)))
    }

    /// It is in the order of the nodes.
    fn row(&self, node: Node) -> Result<Vec<Measured>> {
        let mut row = self.snapshot.runs.row(node)?;
        if self.reads_graph {
            let links = self.snapshot.contents.graph.distances_from(node, &self.vantages)?;
            let links = links.chain(self.probe(node)?.iter().copied());
            row.extend(links.filter(|link| link.node != node && self.is_value(link)).map(Measured::from));
        }
        row.retain(|other| other.node < self.len());
        row.sort_by_key(|other| other.node);
        row.dedup_by_key(|other| other.node);
        Ok(row)
    }
}
