//! Distances that are known before a build: brought by entries, or held by the last generation.

use std::collections::HashMap;

use crate::error::Result;
use crate::format;
use crate::graph::{Graph, Link};
use crate::measure::{Measure, Meter, Pair};
use crate::store::{Catalog, Snapshot};

/// Finds the new generation's nodes by what stays the same across generations.
pub(super) struct NodeFinder {
    by_serial: rustc_hash::FxHashMap<u32, u32>,
    by_id_hash: HashMap<u64, (u32, u32)>,
}

impl NodeFinder {
    pub fn new(catalog: &Catalog) -> Result<Self> {
        let mut finder = Self { by_serial: Default::default(), by_id_hash: HashMap::new() };
        for node in 0..catalog.len() as u32 {
            let card = catalog.card(node)?;
            finder.by_serial.insert(card.serial, node);
            finder.by_id_hash.insert(format::hash(card.id.as_bytes()), (card.serial, node));
        }
        Ok(finder)
    }

    pub fn brought(&self, brought: &[(u32, u64, f32)]) -> impl Iterator<Item = (Pair, f32)> {
        brought.iter().filter_map(|&(serial, other, distance)| {
            let (node, (other_serial, other)) = (*self.by_serial.get(&serial)?, *self.by_id_hash.get(&other)?);
            Some((if serial > other_serial { (node, other) } else { (other, node) }, distance))
        })
    }

    /// For each of the previous generation's nodes that is still there, its serial and new node.
    fn renumbering(&self, previous: &Snapshot) -> Result<Vec<Option<(u32, u32)>>> {
        let find = |node| {
            previous.contents.catalog.card(node).map(|card| Some((card.serial, *self.by_serial.get(&card.serial)?)))
        };
        (0..previous.contents.graph.len() as u32).map(find).collect()
    }

    pub fn trust_previous<M: Measure>(&self, previous: &Snapshot, meter: &mut Meter<'_, M>) -> Result<()> {
        let (renumbered, probes) = (self.renumbering(previous)?, previous.probes()?);
        let known = previous.known_distances(&probes);
        let pairs = (0..renumbered.len() as u32).flat_map(|node| match known(node) {
            Err(error) => vec![Err(error)],
            Ok(links) => {
                let pair = |link: Link| {
                    let (a, b) = (renumbered[node as usize]?, (*renumbered.get(link.node as usize)?)?);
                    Some(Ok(((a.max(b).1, a.min(b).1), link.distance)))
                };
                links.into_iter().filter_map(pair).collect()
            }
        });
        meter.trust(pairs)
    }

    /// Old links stay candidates, so that building again can only improve them.
    pub fn carry_links(&self, previous: &Snapshot, graph: &mut Graph) -> Result<()> {
        let renumbered = self.renumbering(previous)?;
        for (old, &(_, node)) in (0..).zip(&renumbered).filter_map(|(old, new)| Some((old, new.as_ref()?))) {
            let links = previous.contents.graph.near_links(old)?.into_iter();
            graph.connect(
                node,
                &links
                    .filter_map(|link| Some(Link { node: renumbered[link.node as usize]?.1, ..link }))
                    .collect::<Vec<_>>(),
            )?;
        }
        Ok(())
    }
}
