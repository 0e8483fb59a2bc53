//! The vantage objects of a compacted generation.
//!
//! A removed one's bytes have to go, and its column with them. Where that would leave too few, the
//! nearest live object takes each one's place, which keeps their spread and their order.

use crate::build::scan_pair;
use crate::distances::Ledger;
use crate::error::Result;
use crate::graph::Link;
use crate::index::handle::Index;
use crate::measure::{Measure, Oracle};
use crate::monitor::Plan;
use crate::search::Probe;

/// Queries hardly notice the loss of up to this share of the columns.
const SPARE: f64 = 0.25;

/// A column of the new generation, by old node.
pub(super) struct Column {
    pub vantage: u32,
    pub is_scan: bool,
    pub distances: Distances,
}

pub(super) enum Distances {
    /// The old column of this number.
    Old(usize),
    /// For each live node.
    New(Vec<f32>),
}

impl<M: Measure> Index<M> {
    /// For each column that stays, its old number and its vantage object, which may be a successor.
    pub(super) fn successors(&self, may_measure: bool) -> Result<Vec<(usize, u32)>> {
        let (graph, old) = (&self.snapshot().contents.graph, &self.snapshot().manifest.vantages);
        let nodes = old.iter().map(|vantage| vantage.node).enumerate();
        let (lost, mut columns): (Vec<_>, Vec<_>) = nodes.partition(|&(_, node)| graph.removed.contains(node));
        if !may_measure || self.spec().is_matrix() {
            return Ok(columns);
        }
        let (chosen, scans) = lost.split_at(lost.partition_point(|&(column, _)| column < graph.shape.chosen));
        let kinds = [(chosen, graph.shape.chosen), (scans, old.len() - graph.shape.chosen)];
        let missed = kinds.into_iter().filter(|&(lost, all)| lost.len() as f64 > SPARE * all as f64);
        for &(column, _) in missed.flat_map(|(lost, _)| lost) {
            let free = graph.live().filter(|node| columns.iter().all(|taken| taken.1 != *node));
            let links = free.map(|node| Ok(Link { node, distance: graph.point(node)?.vector[column] }));
            // Objects that came after a column was retired have 0 there.
            let rank = |link: &Link| (old[column].retired && link.distance == 0.0, link.key());
            let nearest = links.collect::<Result<Vec<_>>>()?.into_iter().min_by_key(rank);
            columns.extend(nearest.map(|link| (column, link.node)));
        }
        columns.sort_unstable();
        Ok(columns)
    }

    pub(super) fn is_successor(&self, &(column, node): &(usize, u32)) -> bool {
        self.snapshot().manifest.vantages[column].node != node
    }

    /// Measures the successors against the live objects and the probes.
    pub(super) fn fill_columns(
        &self,
        chosen: &[(usize, u32)],
        probes: &mut Vec<Probe>,
        ledger: &Ledger<'_>,
    ) -> Result<Vec<Column>> {
        let (graph, profile) = (&self.snapshot().contents.graph, &self.snapshot().manifest.profile);
        let new = chosen.iter().filter(|column| self.is_successor(column)).count();
        if new > 0 {
            let calls = ledger.meter.calls() + (new * (self.len() + probes.len())) as u64;
            self.monitor.planned(&Plan::new(self.len(), calls, profile.seconds_per_call));
            self.monitor.stage("replacing removed vantage objects", calls);
        }
        let is_two_way = profile.is_two_way(ledger.spec());
        let oracle = self.snapshot().manifest.scale.steering(ledger.steering(is_two_way));
        let mut columns = vec![];
        for &(column, vantage) in chosen {
            let is_scan = column >= graph.shape.chosen;
            if !self.is_successor(&(column, vantage)) {
                columns.push(Column { vantage, is_scan, distances: Distances::Old(column) });
                continue;
            }
            let from = |nodes: Vec<u32>| -> Result<Vec<f32>> {
                let pair = |&node: &u32| if is_scan { scan_pair(vantage, node, is_two_way) } else { (node, vantage) };
                let pairs: Vec<_> = nodes.iter().filter(|&&node| node != vantage).map(pair).collect();
                let mut paid = oracle.distances_with_progress(&pairs, &*self.monitor)?.into_iter();
                Ok(nodes.into_iter().filter_map(|node| if node == vantage { Some(0.0) } else { paid.next() }).collect())
            };
            columns.push(Column { vantage, is_scan, distances: Distances::New(from(graph.live().collect())?) });
            if is_scan {
                continue;
            }
            let from_probes = from(probes.iter().filter_map(|probe| probe.node).collect())?;
            probes.iter_mut().zip(from_probes).for_each(|(probe, distance)| _ = probe.known.insert(vantage, distance));
            // No new object would stand where a vantage object does.
            probes.retain(|probe| probe.node != Some(vantage));
        }
        Ok(columns)
    }
}
