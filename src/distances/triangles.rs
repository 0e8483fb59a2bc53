//! Holds a declared metric to the triangles that a search has measured anyway.

use rustc_hash::FxHashMap;

use super::operands::Operands;
use crate::error::{Error, Result};
use crate::graph::{Graph, Link};
use crate::measure::{Ceiling, Node};

/// A side may pass the sum of the others by this share of itself, which exact search allows for,
const ROUNDING: f32 = 2e-4;
/// and by this share of the farthest object, since near distances often come from a difference of large terms.
const FLOOR: f32 = 1e-6;

/// Tests `query` with each two `measured` nodes between which the graph has a distance. Gaps show nothing.
pub(crate) fn check_triangles(
    graph: &Graph,
    vantages: &[Option<Node>],
    ceiling: Ceiling,
    query: Node,
    measured: impl FnOnce() -> Vec<Link>,
    operands: &dyn Operands,
) -> Result<()> {
    if !operands.spec().metric || operands.spec().stable {
        return Ok(());
    }
    let mut measured: Vec<_> = measured();
    measured.retain(|link| link.node != query && link.distance != ceiling.height);
    measured.sort_unstable_by_key(Link::key);
    let from_query: FxHashMap<_, _> = measured.iter().map(|link| (link.node, link.distance)).collect();
    let noise = operands.noise().get().copied().unwrap_or_default();
    let floor = FLOOR * measured.last().map_or(0.0, |farthest| farthest.distance);
    for first in &measured {
        for between in graph.distances_from(first.node, vantages)?.filter(|link| link.distance != ceiling.height) {
            let Some(&second) = from_query.get(&between.node) else { continue };
            // Each side, with the corner opposite it.
            let mut sides = [(between.distance, query), (second, first.node), (first.distance, between.node)];
            let longest = sides.iter().fold(0f32, |longest, side| longest.max(side.0));
            let sum: f32 = sides.iter().map(|side| side.0).sum();
            if longest * (1.0 - ROUNDING) - floor - noise.tolerance(longest) > sum - longest {
                sides.sort_by(|a, b| b.0.total_cmp(&a.0));
                let [(direct, via), (last_leg, a), (first_leg, b)] = sides;
                let names = [a, via, b].map(|node| operands.name(node));
                return Err(broken_triangle(names, [direct, first_leg, last_leg]));
            }
        }
    }
    Ok(())
}

pub(crate) fn broken_triangle([a, via, b]: [String; 3], [direct, first, second]: [f32; 3]) -> Error {
    Error::NotMetric(format!(
        "{a:?}, {via:?} and {b:?} break the triangle inequality: the first and the last are {direct} apart, more than {first} + {second} by way of the second"
    ))
}
