//! The t-SNE map, from the true distances between near neighbours.

use bhtsne::{Neighbor, tSNE};
use rayon::prelude::*;

use crate::eval::Truth;

const PERPLEXITY: usize = 30;

/// A position for each query.
pub fn positions(truth: &Truth, seed: u64) -> Vec<[f32; 2]> {
    let (dots, n) = (&truth.queries, truth.queries.len());
    let perplexity = PERPLEXITY.min(n / 8);
    if perplexity == 0 {
        return (0..n).map(|dot| (dot as f32 / n as f32 * std::f32::consts::TAU).sin_cos().into()).collect();
    }
    let neighbors_of = |&dot: &usize| {
        let nearest = truth.ranking_among(dot, 3 * perplexity, dots.iter().copied());
        let distance = |place: usize| truth.scale.distance(truth.row(dot)[place]);
        // t-SNE sets a scale for each point anyway. This one keeps its search for it in range.
        let farthest = nearest.last().map_or(1.0, |&place| distance(place)).max(f32::MIN_POSITIVE);
        let neighbor = |&place: &usize| Neighbor {
            index: dots.partition_point(|&other| other < place),
            distance: f64::from(distance(place) / farthest),
        };
        nearest.iter().map(neighbor).collect()
    };
    let neighbors: Vec<Vec<_>> = dots.par_iter().map(neighbors_of).collect();
    let rng = &mut fastrand::Rng::with_seed(seed);
    let start: Vec<_> = (0..2 * n).map(|_| (rng.f64() - 0.5) * 1e-3).collect();
    let embed = || {
        let mut map: tSNE<'_, f64, usize, 2> = tSNE::new(dots);
        map.perplexity(perplexity as f64)
            .epochs(750)
            .learning_rate((n as f64 / 12.0).max(20.0))
            .initial_embedding(start.clone());
        map.barnes_hut_with_neighbors(0.5, &neighbors).embedding()
    };
    // On one thread its sums have one order, and so the seed gives one map.
    let flat =
        rayon::ThreadPoolBuilder::new().num_threads(1).build().map_or_else(|_| embed(), |pool| pool.install(embed));
    flat.as_chunks::<2>().0.iter().map(|point| point.map(|coordinate| coordinate as f32)).collect()
}
