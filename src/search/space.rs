//! What searches share.

use super::guided::tuning::Tuning;
use crate::graph::{Graph, Norm, Walk};

#[derive(Clone, Copy)]
pub(crate) struct Space<'a> {
    pub graph: &'a Graph,
    /// The node of each column of the vectors, or `None` if it can no longer be measured.
    pub vantages: &'a [Option<u32>],
    pub tuning: &'a Tuning,
    /// Whether the measure is declared to be one.
    pub is_metric: bool,
    /// Whether replays cannot vouch for a stop alone, so that a search also has to converge.
    pub is_wary: bool,
}

impl<'a> Space<'a> {
    /// The columns that a query may pay for.
    pub fn chosen(&self) -> &'a [Option<u32>] {
        &self.vantages[..self.vantages.len().min(self.graph.shape.chosen)]
    }
}

/// A walk by d_V, and the power of two by which it scales distances so that their squares fit.
pub(super) fn euclidean_walk<'a>(graph: &'a Graph, columns: &[(usize, f32)]) -> (Walk<'a>, f32) {
    let largest = columns.iter().fold(0.0, |largest: f32, &(_, own)| largest.max(own));
    let factor = if largest > 0.0 { 1.0 / f32::from_bits(largest.to_bits() & 0x7f80_0000) } else { 1.0 };
    (Walk::new(graph, Norm::Squares, columns.iter().map(|&(column, own)| (column, own, factor)).collect()), factor)
}
