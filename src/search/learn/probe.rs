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

/// An object that has been measured against every node. Unlike a probe's, its neighbours do not
/// come from the search that they are to judge.
#[derive(Clone)]
pub(crate) struct Scan {
    pub node: Option<u32>,
    /// By node, as far as the index went at the time. Removed nodes may have infinity.
    pub distances: Vec<f32>,
}

impl Scan {
    /// To the other nodes, as far as they are known.
    pub fn links(&self) -> Vec<Link> {
        let links = (0..).zip(&self.distances).map(|(node, &distance)| Link { node, distance });
        links.filter(|link| Some(link.node) != self.node && link.distance.is_finite()).collect()
    }
}

/// All that a search is tuned on.
#[derive(Clone, Default)]
pub(crate) struct Examples {
    pub probes: Vec<Probe>,
    pub scans: Vec<Scan>,
}
