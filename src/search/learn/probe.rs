//! Probes: stored objects whose nearest neighbours are known well, from a much deeper search.
//!
//! A search for a probe can be replayed at no cost, with the probe hidden as if it were new.
//! Training and calibration are done on such replays.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::graph::{Graph, Link};
use crate::search::guided::limits::DEEP;
use crate::search::guided::{Guided, Stop};
use crate::search::machine::{Method, Search};
use crate::search::space::Space;
use crate::search::visited::{Goal, Visited};

#[derive(Clone)]
pub(crate) struct Probe {
    /// `None` once the object has been compacted away. It is a fair query all the same.
    pub node: Option<u32>,
    /// The number of nodes that the index had at the time of the deep search.
    pub horizon: u32,
    /// The deep search is taken to have found everything within this distance.
    pub radius: f32,
    pub known: FxHashMap<u32, f32>,
}

impl Probe {
    /// The radius of a probe whose neighbours are not known.
    pub const NO_RADIUS: f32 = -1.0;

    pub fn unsearched(node: u32) -> Self {
        Self { node: Some(node), horizon: 0, radius: Self::NO_RADIUS, known: FxHashMap::default() }
    }

    pub fn is_searched(&self) -> bool {
        self.radius != Self::NO_RADIUS
    }

    pub fn goal(&self, k: usize) -> Goal<'static> {
        Goal { hidden: self.node, horizon: self.horizon, ..Goal::nearest(k) }
    }

    pub fn links(&self) -> Vec<Link> {
        let mut links: Vec<_> = self.known.iter().map(|(&node, &distance)| Link { node, distance }).collect();
        links.sort_unstable_by_key(Link::key);
        links
    }

    /// The distances of its true nearest neighbours that are still there, in order.
    pub(super) fn truth(&self, graph: &Graph) -> Vec<f32> {
        let visited = Visited::new(graph, self.goal(0));
        let trusted = self.links().into_iter().take_while(|link| link.distance <= self.radius);
        trusted.filter(|link| visited.is_visible(link.node)).map(|link| link.distance).take(DEEP).collect()
    }

    /// Replays a search. `watch` sees each node as it is asked for, with its distance, and says
    /// whether to go on. A distance that the deep search never needed counts as infinite.
    pub(super) fn replay(
        &self,
        space: Space<'_>,
        k: usize,
        mut watch: impl FnMut(Option<&Guided<'_>>, &Visited<'_>, Link) -> bool,
    ) -> Result<()> {
        let mut search = Search::new(space, self.goal(k), Method::Guided(Stop::Never), 1);
        let mut distances = vec![];
        loop {
            search.advance(&distances)?;
            let guided = search.guided();
            distances.clear();
            for &node in &search.asked {
                distances.push(self.distance(node));
                if !watch(guided, &search.visited, Link { node, distance: self.distance(node) }) {
                    return Ok(());
                }
            }
            if distances.is_empty() {
                return Ok(());
            }
        }
    }

    pub(super) fn distance(&self, node: u32) -> f32 {
        self.known.get(&node).copied().unwrap_or(f32::INFINITY)
    }
}
