//! Stored objects whose distances are known well enough to replay a search for them at no cost.

use rustc_hash::FxHashMap;

use crate::graph::Link;

/// The neighbours that a deep search is after.
pub(crate) const DEEP: usize = 64;

/// An object that has been searched much deeper than a query would be.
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

    pub fn links(&self) -> Vec<Link> {
        let mut links: Vec<_> = self.known.iter().map(|(&node, &distance)| Link { node, distance }).collect();
        links.sort_unstable_by_key(Link::key);
        links
    }
}
