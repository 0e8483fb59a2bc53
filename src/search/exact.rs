//! Exact search under a metric: measure by rising lower bound until none is within the answer.
//!
//! For any e, d(q, r) is at least |d(q, e) - d(e, r)|. The vantage objects give that bound for
//! every r, and each object measured tightens it for the objects that it has a link with.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::tally::Tally;
use crate::error::Result;
use crate::graph::{Graph, Link, Norm, Walk};

/// Distances are rounded, so a bound is lowered by this share of the distances that it is made of.
/// It covers the coarsest matrix that a build accepts beside a measure.
const SLACK: f32 = 2e-4;

pub(super) struct Exact<'a> {
    graph: &'a Graph,
    walk: Walk<'a>,
    /// The walk's next node, and what its bounds are lowered by.
    upcoming: Option<Link>,
    walk_slack: f32,
    /// Nodes whose bound has risen since the walk gave them.
    put_back: BinaryHeap<Reverse<u64>>,
    link_bounds: FxHashMap<u32, f32>,
    /// The nodes seen whose links have been used.
    used: usize,
}

impl<'a> Exact<'a> {
    pub fn new(graph: &'a Graph, columns: Vec<(usize, f32)>) -> Result<Self> {
        let walk_slack = SLACK * columns.iter().fold(0.0, |largest: f32, &(_, own)| largest.max(own));
        let mut walk = Walk::new(
            graph,
            Norm::Largest,
            columns.into_iter().map(|(column, own)| (column, own, 1.0 - SLACK)).collect(),
        );
        Ok(Self {
            graph,
            upcoming: walk.next()?,
            walk,
            walk_slack,
            put_back: BinaryHeap::new(),
            link_bounds: FxHashMap::default(),
            used: 0,
        })
    }

    /// Returns whether it asked for anything.
    pub fn ask(&mut self, tally: &Tally<'_>, width: usize, asked: &mut Vec<u32>) -> Result<bool> {
        let limit = tally.bound();
        for measured in &tally.seen[std::mem::replace(&mut self.used, tally.seen.len())..] {
            for link in self.graph.links(measured.node)? {
                let bound = self.link_bounds.entry(link.node).or_default();
                *bound = bound.max(triangle_bound(measured.distance, link.distance));
            }
        }
        while let Some(next) = self.pop(limit)? {
            if !tally.may_answer(next.node) || tally.distance(next.node).is_some() {
                continue;
            }
            // A link is not always returned, so the node's own links may know more.
            let own = self
                .graph
                .links(next.node)?
                .filter_map(|link| Some(triangle_bound(tally.distance(link.node)?, link.distance)));
            let bound = own.fold(self.link_bounds.get(&next.node).copied().unwrap_or(0.0), f32::max);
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

fn triangle_bound(a: f32, b: f32) -> f32 {
    (a - b).abs() - SLACK * a.max(b)
}
