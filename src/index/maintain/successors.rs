//! The vantage objects of a compacted generation.
//!
//! A removed one's bytes have to go, and its column with them. Where that would leave too few, the
//! nearest live object takes each one's place, which keeps their spread and their order.

use crate::build::reference_pair;
use crate::distances::Ledger;
use crate::error::Result;
use crate::graph::Link;
use crate::measure::{Node, Oracle};
use crate::monitor::Plan;
use crate::search::Probe;
use crate::store::Snapshot;
use crate::transaction::Transaction;

/// Queries hardly notice the loss of up to this share of the columns.
const SPARE: f64 = 0.25;

/// A column of the new generation.
pub(super) struct Column {
    /// Its place in the old vectors, and the old node of its object.
    place: usize,
    pub node: Node,
    pub is_reference: bool,
    /// Whether that object takes the place of a removed one, and so has to be measured.
    pub is_successor: bool,
}

impl Column {
    /// The columns of live objects, and if the caller `may_measure` those of the successors that are needed.
    pub fn staying(old: &Snapshot, may_measure: bool) -> Result<Vec<Self>> {
        let graph = &old.contents.graph;
        let all = old.manifest.vantages.iter().enumerate().map(|(place, vantage)| Self {
            place,
            node: vantage.node,
            is_reference: place >= graph.shape.chosen,
            is_successor: false,
        });
        let (lost, mut columns): (Vec<_>, Vec<_>) = all.partition(|column| graph.removed.contains(column.node));
        for column in &lost {
            let of_kind =
                if column.is_reference { graph.shape.columns - graph.shape.chosen } else { graph.shape.chosen };
            let lost_of_kind = lost.iter().filter(|other| other.is_reference == column.is_reference).count();
            if !may_measure || lost_of_kind as f64 <= SPARE * of_kind as f64 {
                continue;
            }
            let free = graph.live().filter(|&node| columns.iter().all(|taken| taken.node != node));
            let links = free.map(|node| Ok(Link { node, distance: graph.point(node)?.vector[column.place] }));
            // Objects that came after a column was retired have 0 there.
            let rank = |link: &Link| (old.manifest.vantages[column.place].retired && link.distance == 0.0, link.key());
            let nearest = links.collect::<Result<Vec<_>>>()?.into_iter().min_by_key(rank);
            columns.extend(nearest.map(|link| Self { node: link.node, is_successor: true, ..*column }));
        }
        columns.sort_unstable_by_key(|column| column.place);
        Ok(columns)
    }
}

/// The vector of each live object. For those, the successors are measured against all, and the `probes` are told.
pub(super) fn vectors<'a>(
    columns: &'a [Column],
    old: &'a Snapshot,
    probes: &mut Vec<Probe>,
    next: &Transaction<'_>,
    ledger: &Ledger<'_>,
) -> Result<impl Iterator<Item = Result<Vec<f32>>> + use<'a>> {
    let monitor = next.site.monitor;
    let len = next.contents.catalog.len();
    let successors = columns.iter().filter(|column| column.is_successor).count();
    if successors > 0 {
        let calls = ledger.meter.calls() + (successors * len) as u64;
        monitor.planned(&Plan::new(len, calls, old.manifest.profile.seconds_per_call));
        monitor.stage("replacing removed vantage objects", calls);
    }
    let is_two_way = old.manifest.profile.is_two_way(ledger.spec());
    let oracle = ledger.steering(old.manifest.scale, is_two_way);
    let mut measured = vec![vec![]; columns.len()];
    for (column, distances) in columns.iter().zip(&mut measured) {
        let (true, Some(own)) = (column.is_successor, next.new_node(column.node)) else { continue };
        let pair = |node| if column.is_reference { reference_pair(own, node, is_two_way) } else { (node, own) };
        let pairs: Vec<_> = (0..len as Node).filter(|&node| node != own).map(pair).collect();
        distances.extend(oracle.values_with_progress(&pairs, monitor)?.into_iter().map(|distance| distance.0));
        distances.insert(own as usize, 0.0);
        if !column.is_reference {
            // No new object would stand where a vantage object does.
            probes.retain(|probe| probe.node != Some(own));
            for probe in probes.iter_mut() {
                probe.known.extend(probe.node.map(|node| (own, distances[node as usize])));
            }
        }
    }
    Ok(old.contents.graph.live().enumerate().map(move |(new, node)| {
        let vector = old.contents.graph.point(node)?.vector;
        let cell = |(column, measured): (&Column, &Vec<f32>)| *measured.get(new).unwrap_or(&vector[column.place]);
        Ok(columns.iter().zip(&measured).map(cell).collect())
    }))
}
