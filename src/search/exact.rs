//! Exact search under a metric: measure by rising lower bound until none is within the answer.
//!
//! For any e, d(q, r) is at least |d(q, e) - d(e, r)|. The vantage objects give that bound for
//! every r, and each object measured tightens it for the objects that it has a link with.
//! Where calls are quicker than reading links, a long search goes on with the first kind alone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::visited::Visited;
use crate::error::Result;
use crate::graph::{Graph, Link, Norm, Rated, Walk};
use crate::measure::{Ceiling, Noise};

/// Distances are rounded, so a bound is lowered by this share of the distances that it is made of.
/// It covers the coarsest matrix that a build accepts beside a measure.
const SLACK: f32 = 2e-4;

/// Without links, a batch is this share of the calls so far, so that few are made for a limit that has since fallen.
const CALLS_PER_BATCHED: usize = 4;
const LARGEST_BATCH: usize = 512;

/// The sign bit, which puts a cell above any bound.
const MEASURED: u32 = 1 << 31;

/// How far the triangle inequality can be relied on.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    /// The distance that stands for a gap, and gives no bound.
    gap: f32,
    /// A bound is lowered by this share of the larger distance that it is made of, or of `least_size`.
    slack: f32,
    least_size: f32,
}

impl Bounds {
    pub fn new(ceiling: Ceiling, noise: Noise) -> Self {
        Self { gap: ceiling.height, slack: SLACK.max(noise.slack()), least_size: noise.size }
    }

    /// The least third side of a triangle, as bits, which order as the values do since none is negative.
    fn third_side(self, a: f32, b: f32) -> u32 {
        let larger = if a > b { a } else { b };
        let bound = (a - b).abs() - self.slack * if larger > self.least_size { larger } else { self.least_size };
        if bound > 0.0 && a != self.gap && b != self.gap { bound.to_bits() } else { 0 }
    }
}

pub(super) struct Exact<'a> {
    graph: &'a Graph,
    bounds: Bounds,
    walk: Walk<'a>,
    /// The walk's next node, and what its bounds are lowered by.
    upcoming: Option<Rated>,
    walk_slack: f32,
    /// Nodes whose bound has risen since the walk gave them.
    put_back: BinaryHeap<Reverse<Rated>>,
    /// For each node, the bits of its bound from links, or `MEASURED` and those of its distance.
    /// Every call reads and writes some fifty of these, which would be most of its time in a map.
    cells: Vec<u32>,
    /// The nodes seen whose links have been used.
    used: usize,
    /// The nodes whose links may still be read.
    steps_left: usize,
}

impl<'a> Exact<'a> {
    pub fn new(
        bounds: Bounds,
        visited: &Visited<'a>,
        mut columns: Vec<(usize, f32)>,
        steps_left: usize,
    ) -> Result<Self> {
        let graph = visited.graph;
        columns.retain(|&(_, own)| own != bounds.gap);
        let walk_slack = bounds.slack * columns.iter().fold(bounds.least_size, |largest, &(_, own)| largest.max(own));
        let terms = columns.into_iter().map(|(column, own)| (column, own, 1.0 - bounds.slack));
        let mut walk = Walk::new(graph, Norm::Largest, terms.collect());
        walk.gap = bounds.gap;
        let mut search = Self {
            graph,
            bounds,
            upcoming: walk.next()?,
            walk,
            walk_slack,
            put_back: BinaryHeap::new(),
            cells: vec![0; graph.len()],
            used: 0,
            steps_left,
        };
        for link in visited.links() {
            search.raise(link.node, MEASURED | link.distance.to_bits());
        }
        Ok(search)
    }

    fn cell(&self, node: u32) -> u32 {
        self.cells.get(node as usize).copied().unwrap_or(0)
    }

    fn raise(&mut self, node: u32, bits: u32) {
        if let Some(cell) = self.cells.get_mut(node as usize) {
            *cell = bits.max(*cell);
        }
    }

    /// Returns whether it asked for anything.
    pub fn ask(&mut self, visited: &Visited<'_>, width: usize, asked: &mut Vec<u32>) -> Result<bool> {
        let limit = visited.bound_of_matches();
        if self.steps_left == 0 {
            let count = (visited.calls / CALLS_PER_BATCHED).clamp(width.min(LARGEST_BATCH), LARGEST_BATCH);
            return self.sweep(visited, count, asked);
        }
        for measured in &visited.seen[std::mem::replace(&mut self.used, visited.seen.len())..] {
            self.raise(measured.node, MEASURED | measured.distance.to_bits());
            for link in self.graph.links(measured.node)? {
                self.raise(link.node, self.bounds.third_side(measured.distance, link.distance));
            }
        }
        while let Some(next) = self.pop(limit)? {
            let node = next.number();
            if !visited.may_answer(node) || self.cell(node) >= MEASURED {
                continue;
            }
            self.steps_left = self.steps_left.saturating_sub(1);
            // A link is not always returned, so the node's own links may know more.
            let through = |link: Link| {
                let cell = self.cell(link.node);
                self.bounds.third_side(f32::from_bits(cell & !MEASURED), link.distance) * u32::from(cell >= MEASURED)
            };
            let bound = f32::from_bits(self.graph.links(node)?.map(through).fold(self.cell(node), u32::max));
            if bound <= next.rating() {
                asked.push(node);
                if asked.len() >= width {
                    break;
                }
            } else if bound <= limit {
                self.put_back.push(Reverse(Rated::new(node, bound)));
            }
            if self.steps_left == 0 {
                return self.sweep(visited, width, asked);
            }
        }
        Ok(!asked.is_empty())
    }

    /// Asks for about `count` nodes that may be within the answer, leaf by leaf.
    fn sweep(&mut self, visited: &Visited<'_>, count: usize, asked: &mut Vec<u32>) -> Result<bool> {
        let limit = visited.bound_of_matches();
        let put_back = self.put_back.drain().map(|Reverse(rated)| rated).filter(|rated| rated.rating() <= limit);
        let mut nodes: Vec<_> = put_back.chain(self.upcoming.take()).map(Rated::number).collect();
        loop {
            let is_open = |&node: &u32| self.cell(node) <= limit.to_bits() && visited.may_answer(node);
            asked.extend(nodes.drain(..).filter(is_open));
            // The sum is rounded up, so that no node is lost to it.
            if asked.len() >= count || !self.walk.next_leaf((limit + self.walk_slack).next_up(), &mut nodes)? {
                return Ok(!asked.is_empty());
            }
        }
    }

    /// The node with the least bound, if that is within `limit`.
    fn pop(&mut self, limit: f32) -> Result<Option<Rated>> {
        let fresh = self.upcoming.map(|next| Rated::new(next.number(), (next.rating() - self.walk_slack).max(0.0)));
        let old = self.put_back.peek().map(|&Reverse(rated)| rated);
        let Some(least) = fresh.into_iter().chain(old).min().filter(|least| least.rating() <= limit) else {
            return Ok(None);
        };
        if Some(least) == fresh {
            self.upcoming = self.walk.next()?;
        } else {
            self.put_back.pop();
        }
        Ok(Some(least))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_never_passes_the_third_side_whatever_the_rounding() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            // On a line every triangle is flat, so the bound is as tight as it can be.
            let [query, via, other] = [(); 3].map(|()| rng.f64() * 10f64.powi(rng.i32(-3..4)));
            let side = |a: f64, b: f64| (a - b).abs() as f32;
            let bound = f32::from_bits(
                Bounds::new(Ceiling::NONE, Noise::default()).third_side(side(query, via), side(via, other)),
            );
            assert!(bound <= side(query, other));
            assert!(
                bound >= (side(query, via) - side(via, other)).abs() - 1e-3 * side(query, via).max(side(via, other))
            );
        }
    }
}
