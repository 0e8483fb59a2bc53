//! The shape in parts: how the surface lies around each of some points. A bent limb changes few of them.

use super::kernel::{Features, WIDTH, quantized};
use super::pose::Sample;

pub const PATCHES: usize = 64;
/// The radius of a patch and the radius of the whole shape, in units of the root mean square radius.
const NEAR: f32 = 0.6;
const FAR: f32 = 3.0;

/// Describes the surface around each of the points that lie farthest apart.
pub fn features(outside: &[Sample]) -> [Features; PATCHES] {
    let mut gaps: Vec<_> = outside.iter().map(|sample| 1e6 * sample.at.length()).collect();
    std::array::from_fn(|_| {
        let farthest = (0..gaps.len()).fold(0, |best, next| if gaps[next] > gaps[best] { next } else { best });
        let centre = outside[farthest];
        let mut bends = Histogram::<4, 8>::new();
        let mut slants = Histogram::<8, 4>::new();
        for (other, gap) in outside.iter().zip(&mut gaps) {
            let distance = other.at.distance(centre.at);
            *gap = gap.min(distance);
            if distance > 0.0 {
                slants.add(distance / FAR, other.normal.dot(other.at - centre.at).abs() / distance, 1.0);
            }
            // A ring has more points the wider it is.
            if let ring @ ..1.0 = distance / NEAR {
                bends.add(ring, 0.5 + 0.5 * other.normal.dot(centre.normal), (1.0 - ring) / (ring + 0.1));
            }
        }
        let mut features = [0; WIDTH];
        features.iter_mut().zip(bends.roots().chain(slants.roots())).for_each(|(cell, root)| *cell = quantized(root));
        features
    })
}

/// A histogram over two values from 0 to 1. A sample is shared among the four bins around it.
struct Histogram<const ROWS: usize, const COLUMNS: usize>([[f32; COLUMNS]; ROWS]);

impl<const ROWS: usize, const COLUMNS: usize> Histogram<ROWS, COLUMNS> {
    fn new() -> Self {
        Self([[0.0; COLUMNS]; ROWS])
    }

    fn add(&mut self, down: f32, across: f32, weight: f32) {
        let shares = |value: f32, bins: usize| {
            let place = (value * bins as f32 - 0.5).clamp(0.0, bins as f32 - 1.001);
            let bin = place as u8;
            [(usize::from(bin), 1.0 + f32::from(bin) - place), (usize::from(bin) + 1, place - f32::from(bin))]
        };
        for (row, share) in shares(down, ROWS) {
            shares(across, COLUMNS).into_iter().for_each(|(column, own)| self.0[row][column] += weight * share * own);
        }
    }

    /// The square root of each bin's ratio to the mean bin.
    fn roots(&self) -> impl Iterator<Item = f32> {
        let mean = self.0.as_flattened().iter().sum::<f32>() / (ROWS * COLUMNS) as f32;
        self.0.as_flattened().iter().map(move |sum| (sum / mean).sqrt())
    }
}
