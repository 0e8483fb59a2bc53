//! Distances that are known before a build: those of an export, and of the last generation.

use rustc_hash::FxHashMap;

use crate::distances::{CHECKED_PAIRS, Committed, Journalled, Ledger, Reference, Table};
use crate::error::Result;
use crate::graph::{Graph, Link};
use crate::measure::Pair;
use crate::store::{Catalog, Snapshot};

/// A serial number is what stays the same across generations.
fn nodes_by_serial(catalog: &Catalog) -> Result<FxHashMap<u32, u32>> {
    (0..catalog.len() as u32).map(|node| Ok((catalog.listing(node)?.serial, node))).collect()
}

/// Gives the ledger an export's distances, unless the measure has changed in a way that its seals cannot show.
pub(crate) fn give_exported(ledger: &Ledger<'_>, catalog: &Catalog, exported: Vec<(Pair, f32)>) -> Result<()> {
    if exported.is_empty() {
        return Ok(());
    }
    let (nodes, table) = (nodes_by_serial(catalog)?, Table::default());
    let by_node = |((a, b), distance): (Pair, f32)| Some(((*nodes.get(&a)?, *nodes.get(&b)?), distance));
    exported.into_iter().filter_map(by_node).for_each(|(pair, distance)| table.insert(pair, distance));
    if !ledger.spec().stable
        && let Some(difference) =
            Reference::in_table(&table, CHECKED_PAIRS, &ledger.meter)?.first_change(&ledger.meter)?
    {
        let change = difference.as_change();
        ledger.meter.monitor.warning(&format!("the measure has changed since the export ({change}): measuring afresh"));
        return Ok(());
    }
    table.for_each(|pair, distance| ledger.give(pair, distance))
}

/// The last generation, and the new node of each of its nodes that is still there.
pub(super) struct Renumbering<'a> {
    previous: &'a Snapshot,
    nodes: Vec<Option<u32>>,
}

impl<'a> Renumbering<'a> {
    /// `old` lists the previous nodes, with any new serial numbers.
    pub fn new(previous: &'a Snapshot, old: &Catalog, catalog: &Catalog) -> Result<Self> {
        let by_serial = nodes_by_serial(catalog)?;
        let nodes = (0..old.len() as u32).map(|node| Ok(by_serial.get(&old.listing(node)?.serial).copied()));
        Ok(Self { previous, nodes: nodes.collect::<Result<_>>()? })
    }

    /// Those of the commit, and those that were `journalled` beside it.
    pub fn give_distances(&self, journalled: &Journalled, ledger: &Ledger<'_>) -> Result<()> {
        let give = |(a, b): Pair, distance| {
            self.nodes[a as usize].zip(self.nodes[b as usize]).map_or(Ok(()), |pair| ledger.give(pair, distance))
        };
        Committed::new(self.previous).for_each(give)?;
        journalled.for_each(give)
    }

    /// Old links stay candidates, so that building again can only improve them.
    pub fn offer_links(&self, graph: &mut Graph) -> Result<()> {
        for (old, node) in (0..).zip(&self.nodes).filter_map(|(old, &new)| Some((old, new?))) {
            let links = self.previous.contents.graph.near_links(old)?.into_iter();
            let moved = links.filter_map(|link| Some(Link { node: self.nodes[link.node as usize]?, ..link }));
            graph.connect(node, &moved.collect::<Vec<_>>())?;
        }
        Ok(())
    }
}
