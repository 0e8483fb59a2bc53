//! Objects that have many copies, in a graph of the k nearest under a metric.
//!
//! Copies are equally far from everything, and ties go by the order of input. So only the first k + 1 copies of an
//! object can be in any answer, and all later ones have the same answer. Without this, an exact search would measure
//! every copy to find that out, from every other.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::graph::{Graph, Nodes};
use crate::store::Catalog;

pub(super) struct Copies {
    /// The nodes that may still be in an answer.
    pub among: Nodes,
    /// For each of the later copies, a node that stands for all of its copies.
    pub original: FxHashMap<u32, u32>,
}

impl Copies {
    /// `None` if no object has that many copies `among` those that may answer. `in_order` are the live nodes.
    pub fn find(
        graph: &Graph,
        catalog: &Catalog,
        in_order: &[u32],
        among: Option<&Nodes>,
        k: usize,
    ) -> Result<Option<Self>> {
        let mut classes = classes(graph, catalog)?;
        let mut copies = Self { among: Nodes::default(), original: FxHashMap::default() };
        let mut counts = FxHashMap::<_, usize>::default();
        for &node in in_order {
            let original = root(&mut classes, node);
            let count = counts.entry(original).or_default();
            if *count > k {
                copies.original.insert(node, original);
            } else if among.is_none_or(|among| among.contains(node)) {
                copies.among.insert(node);
                *count += 1;
            }
        }
        Ok((!copies.original.is_empty()).then_some(copies))
    }
}

/// A forest in which copies have one root. Objects are copies if they are stored alike, or if a link of length 0
/// joins them and their vectors are equal too: a near pair may have been rounded to 0.
fn classes(graph: &Graph, catalog: &Catalog) -> Result<Vec<u32>> {
    let mut parents: Vec<_> = (0..graph.len() as u32).collect();
    let mut first_stored = FxHashMap::default();
    for node in graph.live() {
        let first = *first_stored.entry(catalog.listing(node)?.descriptor.hash).or_insert(node);
        join(&mut parents, first, node);
        for link in graph.links(node)?.filter(|link| link.distance == 0.0) {
            if graph.point(link.node)?.vector == graph.point(node)?.vector {
                join(&mut parents, link.node, node);
            }
        }
    }
    Ok(parents)
}

fn join(parents: &mut [u32], a: u32, b: u32) {
    let (a, b) = (root(parents, a), root(parents, b));
    parents[a.max(b) as usize] = a.min(b);
}

fn root(parents: &mut [u32], mut node: u32) -> u32 {
    while parents[node as usize] != node {
        parents[node as usize] = parents[parents[node as usize] as usize];
        node = parents[node as usize];
    }
    node
}
