//! How well hints point to the true neighbours.

use rayon::prelude::*;

use super::Hints;
use crate::error::Result;

/// The true neighbours that count, by how much nearer they are than the one of the second rank.
const NEIGHBORS: usize = 10;
const REFERENCE: usize = 30;
/// A copy counts no more than a neighbour that is this much nearer: any hint finds copies.
const LARGEST_GAIN: f32 = 0.3;
/// The nodes that a hint may name, up to a size beyond which any search needs more calls.
const NAMED: f32 = 30.0;
const SMALL: f32 = 10_000.0;

impl Hints {
    /// From 0 to 1: what the first few nodes by hint gain of what the true neighbours do. Each scan is a
    /// node with its distances by node. `None` if no neighbour of theirs stands out.
    pub fn quality(&self, scans: &[(u32, &[f32])], is_live: impl Fn(u32) -> bool + Sync) -> Result<Option<f32>> {
        let gains = |&(own, distances): &(u32, &[f32])| {
            let len = distances.len() as u32;
            let Some(lead) = self.lead_of(own, len, &is_live)? else { return Ok([0.0; 2]) };
            let named = lead.nearest.iter().take((NAMED * (len as f32 / SMALL).max(1.0).sqrt()) as usize);
            let found = least(named.map(|link| distances[link.node as usize]));
            let truth =
                least((0..len).filter(|&node| node != own && is_live(node)).map(|node| distances[node as usize]));
            let reference = truth.last().copied().unwrap_or(0.0);
            let gain = |distance: &f32| (1.0 - distance / reference).min(LARGEST_GAIN);
            let nearer =
                |all: &[f32]| all.iter().take(NEIGHBORS).filter(|&&near| near < reference).map(gain).sum::<f32>();
            Ok([nearer(&found), nearer(&truth)])
        };
        let gains = scans.par_iter().map(gains).collect::<Result<Vec<_>>>()?;
        let [found, all] = [0, 1].map(|part| gains.iter().map(|gains| gains[part]).sum::<f32>());
        // The sum of nothing is -0.
        Ok((all > 0.0).then_some((found + 0.0) / all))
    }
}

fn least(distances: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut distances: Vec<_> = distances.collect();
    if distances.len() > REFERENCE {
        distances.select_nth_unstable_by(REFERENCE, f32::total_cmp);
        distances.truncate(REFERENCE);
    }
    distances.sort_unstable_by(f32::total_cmp);
    distances
}
