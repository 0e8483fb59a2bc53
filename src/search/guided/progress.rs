//! The nearest nodes that a search has found, and when it found them.

use std::collections::BinaryHeap;

use crate::graph::Link;
use crate::search::visited::keep_least;

#[derive(Default)]
pub(super) struct Progress {
    pub steps: usize,
    /// The number of nearest nodes that the search is after at present, and the best of them.
    pub k: usize,
    nearest: BinaryHeap<u64>,
    /// The steps that improved on those, with what they found.
    finds: Vec<(usize, f32)>,
}

impl Progress {
    pub fn count(&mut self, link: Link) {
        if keep_least(&mut self.nearest, self.k, link.key()) {
            self.finds.push((self.steps, link.distance));
        }
    }

    pub fn aim_at(&mut self, k: usize, seen: &[Link]) {
        self.k = k;
        self.nearest.clear();
        seen.iter().for_each(|link| _ = keep_least(&mut self.nearest, k, link.key()));
    }

    /// In no order.
    pub fn nearest(&self) -> impl Iterator<Item = Link> {
        self.nearest.iter().copied().map(Link::from_key)
    }

    /// The distance of the k-th nearest, once there are k.
    pub fn radius(&self) -> Option<f32> {
        self.nearest.peek().filter(|_| self.nearest.len() >= self.k).map(|&key| Link::from_key(key).distance)
    }

    /// Changes whenever the nearest do.
    pub fn edition(&self) -> (usize, usize) {
        (self.finds.len(), self.k)
    }

    pub fn last_find(&self) -> usize {
        self.finds.last().map_or(0, |find| find.0)
    }

    /// The logarithm of the steps so far over the steps until the last find.
    pub fn staleness(&self) -> f32 {
        ((self.steps + 1) as f32 / (self.last_find() + 1) as f32).ln()
    }

    /// The finds in the last third of the steps.
    pub fn recent_finds(&self) -> usize {
        self.finds.iter().rev().take_while(|find| find.0 * 3 > self.steps * 2).count()
    }

    /// Those of the nearest that the second half of the steps has found.
    pub fn late_finds(&self) -> usize {
        let radius = self.radius().unwrap_or(f32::INFINITY);
        self.finds.iter().rev().take_while(|find| find.0 * 2 > self.steps).filter(|find| find.1 <= radius).count()
    }

    /// Whether doubling the steps has added next to nothing.
    pub fn has_converged(&self) -> bool {
        self.steps >= 4 * self.k + 50 && self.late_finds() <= self.k / 50
    }
}
