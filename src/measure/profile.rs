//! What a sample shows of a measure: its cost, its asymmetry and its triangles.

use ndarray::ArrayView2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::noise::Noise;
use super::scale::Ceiling;
use super::spec::Spec;

/// All triples of this many objects are tested.
const TRIANGLE_OBJECTS: usize = 400;
/// A side may pass the sum of the others by this share and still count as rounding.
const TRIANGLE_TOLERANCE: f32 = 1e-5;

/// What the build's sample showed of the measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// The mean time of a call on one thread.
    pub seconds_per_call: f64,
    /// The largest difference found between d(a, b) and d(b, a), relative to the larger;
    /// `None` if no pair was measured both ways.
    pub asymmetry: Option<f64>,
    /// The share of triples in which one distance is more than the sum of the other two.
    pub triangle_violations: f64,
}

impl Profile {
    /// Whether a pair's reverse is as good for steering as the pair itself. This may be a guess, and never
    /// stands behind an answer.
    pub(crate) fn is_two_way(&self, spec: &Spec) -> bool {
        spec.is_symmetric() || self.asymmetry.is_some_and(|asymmetry| asymmetry <= 1e-5)
    }

    /// Counts the broken triangles, and returns the worst as `[a, via, b]`. One with a gap shows nothing.
    pub(crate) fn test_triangles(
        &mut self,
        matrix: ArrayView2<'_, f32>,
        ceiling: Ceiling,
        noise: Noise,
    ) -> Option<[usize; 3]> {
        let n = matrix.nrows();
        let objects: Vec<_> = (0..n).step_by(n.div_ceil(TRIANGLE_OBJECTS).max(1)).collect();
        let n = objects.len();
        // Every comparison with NaN is false.
        let side = |a: usize, b: usize| if matrix[[a, b]] == ceiling.height { f32::NAN } else { matrix[[a, b]] };
        let rows: Vec<Vec<f32>> = objects.iter().map(|&a| objects.iter().map(|&b| side(a, b)).collect()).collect();
        let broken_sides =
            (0..n).into_par_iter().flat_map_iter(|a| (0..a).map(move |b| (a, b))).filter_map(|(a, b)| {
                let detour = |via: usize| rows[a][via] + rows[b][via];
                let limit = rows[a][b] * (1.0 - TRIANGLE_TOLERANCE) - noise.tolerance(rows[a][b]);
                let count = rows[a].iter().zip(&rows[b]).filter(|&(x, y)| x + y < limit).count();
                let via = (0..n).take_while(|_| count > 0).min_by(|&x, &y| detour(x).total_cmp(&detour(y)))?;
                Some((count, detour(via) / rows[a][b], [objects[a], objects[via], objects[b]]))
            });
        let broken_sides: Vec<_> = broken_sides.collect();
        let triples = n * n.saturating_sub(1) * n.saturating_sub(2) / 6;
        self.triangle_violations = broken_sides.iter().map(|side| side.0).sum::<usize>() as f64 / triples.max(1) as f64;
        broken_sides.into_iter().min_by(|x, y| x.1.total_cmp(&y.1)).map(|side| side.2)
    }
}
