//! What searches share.

use super::exact::Bounds;
use super::guided::model::Model;
use super::tuning::Tuning;
use crate::error::Result;
use crate::graph::{Graph, Norm, Walk};
use crate::hints::{Hints, Shortlist};
use crate::measure::{Cost, Spec};

#[derive(Clone, Copy)]
pub(crate) struct Space<'a> {
    pub graph: &'a Graph,
    /// The node of each column of the vectors, or `None` if it can no longer be measured.
    pub vantages: &'a [Option<u32>],
    pub hints: &'a Hints,
    /// The model in use, and the one that a search with a shortlist takes instead.
    pub(super) model: &'a Model,
    pub(super) hinted: Option<&'a Model>,
    /// See [`Tuning::needs_hints`].
    pub(super) needs_hints: bool,
    /// Whether the measure is declared a metric.
    pub is_metric: bool,
    pub(super) bounds: Bounds,
    /// Whether the stopping rule was calibrated on queries unlike real ones, so that a search also has to converge.
    pub must_converge: bool,
    /// What a search weighs its own work against.
    pub cost: Cost,
}

impl<'a> Space<'a> {
    pub fn new(
        graph: &'a Graph,
        hints: &'a Hints,
        vantages: &'a [Option<u32>],
        tuning: &'a Tuning,
        spec: &Spec,
        bounds: Bounds,
    ) -> Self {
        Self {
            graph,
            hints,
            vantages,
            model: &tuning.plain,
            hinted: tuning.hinted.as_ref(),
            needs_hints: tuning.needs_hints,
            is_metric: spec.metric,
            bounds,
            must_converge: false,
            cost: Cost::UNKNOWN,
        }
    }

    /// This space over a later graph and hints.
    pub fn over(self, graph: &'a Graph, hints: &'a Hints) -> Self {
        Self { graph, hints, ..self }
    }

    pub fn costing(self, cost: Cost) -> Self {
        Self { cost, ..self }
    }

    /// Whether a search would make use of a shortlist.
    pub fn takes_hints(&self) -> bool {
        self.hinted.is_some()
    }

    /// The shortlist of a node's own hint, if that is of use.
    pub fn shortlist_of(&self, node: u32) -> Result<Option<Shortlist>> {
        let shortlist =
            || self.hints.shortlist_of(node, self.graph.len() as u32, |other| !self.graph.removed.contains(other));
        if self.takes_hints() { shortlist() } else { Ok(None) }
    }

    /// The shortlist of a new object's hint, if that is of use.
    pub fn shortlist(&self, hint: Option<&[f32]>) -> Result<Option<Shortlist>> {
        let is_live = |node| !self.graph.removed.contains(node);
        let shortlist = |hint| self.hints.shortlist(self.hints.form.row(hint), self.graph.len() as u32, is_live);
        if self.takes_hints() { hint.map(shortlist).transpose() } else { Ok(None) }
    }

    pub(super) fn under(self, model: &'a Model) -> Self {
        Self { model, hinted: None, ..self }
    }

    /// The columns that a query may pay for.
    pub fn chosen(&self) -> &'a [Option<u32>] {
        &self.vantages[..self.vantages.len().min(self.graph.shape.chosen)]
    }
}

/// A walk by Euclidean distance between vantage vectors, and the power of two by which it scales distances so that their squares fit.
pub(super) fn euclidean_walk<'a>(graph: &'a Graph, columns: &[(usize, f32)]) -> (Walk<'a>, f32) {
    let largest = columns.iter().fold(0.0, |largest: f32, &(_, own)| largest.max(own));
    let factor = if largest > 0.0 { 1.0 / f32::from_bits(largest.to_bits() & 0x7f80_0000) } else { 1.0 };
    (Walk::new(graph, Norm::Squares, columns.iter().map(|&(column, own)| (column, own, factor)).collect()), factor)
}
