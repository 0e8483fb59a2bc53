//! Exact search under a metric: measure by rising lower bound until none is within the answer.
//!
//! For any e, d(q, r) is at least |d(q, e) - d(e, r)|. The vantage objects give that bound for
//! every r, and each object measured tightens it for the objects that it has a link with.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::visited::Visited;
use crate::error::Result;
use crate::graph::{Graph, Link, Norm, Walk};

/// Distances are rounded, so a bound is lowered by this share of the distances that it is made of.
/// It covers the coarsest matrix that a build accepts beside a measure.
const SLACK: f32 = 2e-4;

/// The sign bit, which puts a cell above any bound.
const MEASURED: u32 = 1 << 31;

pub(super) struct Exact<'a> {
    graph: &'a Graph,
    walk: Walk<'a>,
    /// The walk's next node, and what its bounds are lowered by.
    upcoming: Option<Link>,
    walk_slack: f32,
    /// Nodes whose bound has risen since the walk gave them.
    put_back: BinaryHeap<Reverse<u64>>,
    /// For each node, the bits of its bound from links, or `MEASURED` and those of its distance.
    /// Every call reads and writes some fifty of these, which would be most of its time in a map.
    cells: Vec<u32>,
    /// The nodes seen whose links have been used.
    used: usize,
}

impl<'a> Exact<'a> {
    pub fn new(graph: &'a Graph, visited: &Visited<'_>, columns: Vec<(usize, f32)>) -> Result<Self> {
        let walk_slack = SLACK * columns.iter().fold(0.0, |largest: f32, &(_, own)| largest.max(own));
        let mut walk = Walk::new(
            graph,
            Norm::Largest,
            columns.into_iter().map(|(column, own)| (column, own, 1.0 - SLACK)).collect(),
        );
        let mut search = Self {
            graph,
            upcoming: walk.next()?,
            walk,
            walk_slack,
            put_back: BinaryHeap::new(),
            cells: vec![0; graph.len()],
            used: 0,
        };
        for link in visited.all_known() {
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
        let limit = visited.bound();
        for measured in &visited.seen[std::mem::replace(&mut self.used, visited.seen.len())..] {
            self.raise(measured.node, MEASURED | measured.distance.to_bits());
            for link in self.graph.links(measured.node)? {
                self.raise(link.node, triangle_bound(measured.distance, link.distance));
            }
        }
        while let Some(next) = self.pop(limit)? {
            if !visited.may_answer(next.node) || self.cell(next.node) >= MEASURED {
                continue;
            }
            // A link is not always returned, so the node's own links may know more.
            let through = |link: Link| {
                let cell = self.cell(link.node);
                triangle_bound(f32::from_bits(cell & !MEASURED), link.distance) * u32::from(cell >= MEASURED)
            };
            let bound = f32::from_bits(self.graph.links(next.node)?.map(through).fold(self.cell(next.node), u32::max));
            if bound <= next.distance {
                asked.push(next.node);
                if asked.len() >= width {
                    break;
                }
            } else if bound <= limit {
                self.put_back.push(Reverse(Link { distance: bound, ..next }.key()));
            }
        }
        Ok(!asked.is_empty())
    }

    /// The node with the least bound, if that is within `limit`.
    fn pop(&mut self, limit: f32) -> Result<Option<Link>> {
        let fresh = self.upcoming.map(|link| Link { distance: (link.distance - self.walk_slack).max(0.0), ..link });
        let old = self.put_back.peek().map(|&Reverse(key)| Link::from_key(key));
        let least = fresh.into_iter().chain(old).min_by_key(Link::key).filter(|link| link.distance <= limit);
        match least {
            None => {}
            _ if least == fresh => self.upcoming = self.walk.next()?,
            _ => _ = self.put_back.pop(),
        }
        Ok(least)
    }
}

/// As bits, which order as the values do since none is negative.
fn triangle_bound(a: f32, b: f32) -> u32 {
    let bound = (a - b).abs() - SLACK * if a > b { a } else { b };
    if bound > 0.0 { bound.to_bits() } else { 0 }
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
            let bound = f32::from_bits(triangle_bound(side(query, via), side(via, other)));
            assert!(bound <= side(query, other));
            assert!(
                bound >= (side(query, via) - side(via, other)).abs() - 1e-3 * side(query, via).max(side(via, other))
            );
        }
    }
}
