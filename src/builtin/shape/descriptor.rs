//! Height functions: Wang, Bai, You, Liu and Latecki, Pattern Recognition Letters 33 (2012).
//!
//! Each point of a contour is described by the heights of the other points over its tangent. Two
//! contours are aligned in order, from every start point and mirrored too, and the cost of the
//! best alignment is divided by the shapes' complexity.

use serde::{Deserialize, Serialize};

use super::heights::{Heights, POINTS, RUN, RUNS, UNIT};
use super::{align, contour};
use crate::error::Failure;

/// Keeps the division by complexity from favouring intricate shapes too much.
const BASE_COMPLEXITY: f64 = 1.0;

/// What the `shape` measure keeps of a contour.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Shape {
    heights: Box<Heights>,
    complexity: f32,
    outline: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    #[serde(with = "crate::format::bytes")]
    heights: Vec<u8>,
    complexity: f32,
    #[serde(with = "crate::format::bytes")]
    outline: Vec<u8>,
}

impl From<Shape> for Stored {
    fn from(shape: Shape) -> Self {
        let heights = bytemuck::cast_slice(shape.heights.as_flattened()).to_vec();
        Self { heights, complexity: shape.complexity, outline: shape.outline }
    }
}

impl TryFrom<Stored> for Shape {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let mut heights = Box::new([[0; POINTS]; RUNS]);
        if stored.heights.len() != size_of::<Heights>() || !(0.0..=1.0).contains(&stored.complexity) {
            return Err("these bytes are no shape descriptor");
        }
        bytemuck::cast_slice_mut(heights.as_flattened_mut()).copy_from_slice(&stored.heights);
        // No weight reaches a fifth, and the kernels' sums rely on that to stay within 16 bits.
        let largest = heights.as_flattened().iter().fold(0, |largest, height: &i16| largest.max(height.unsigned_abs()));
        if f64::from(largest) > UNIT / 5.0 {
            return Err("a height of the shape descriptor is out of range");
        }
        Ok(Self { heights, complexity: stored.complexity, outline: stored.outline })
    }
}

impl Shape {
    /// Describes a polygon. Its direction, its first point and repeated points do not matter.
    pub(crate) fn from_contour(contour: &[[f64; 2]]) -> Result<Self, Failure> {
        let points = contour::resample(contour)?;
        let mut heights = [[0.0; POINTS]; RUNS];
        for (i, [x, y]) in points.iter().enumerate() {
            let (before, after) = (points[(i + POINTS - 1) % POINTS], points[(i + 1) % POINTS]);
            let (dx, dy) = (after[0] - before[0], after[1] - before[1]);
            let length = dx.hypot(dy).max(1e-9);
            for step in 1..POINTS {
                let other = points[(i + step) % POINTS];
                heights[(step - 1) / RUN][i] += (dx * (other[1] - y) - dy * (other[0] - x)) / length;
            }
        }
        for run in &mut heights {
            let largest = run.iter().fold(1e-9, |largest: f64, height| largest.max(height.abs()));
            run.iter_mut().for_each(|height| *height /= largest);
        }
        let spread_at = |i: usize| {
            let mean = heights.iter().map(|run| run[i]).sum::<f64>() / RUNS as f64;
            (heights.iter().map(|run| (run[i] - mean).powi(2)).sum::<f64>() / RUNS as f64).sqrt()
        };
        let complexity = ((0..POINTS).map(spread_at).sum::<f64>() / POINTS as f64) as f32;

        // Near runs say most about a point.
        let weight = |run: usize| 1.0 / (run + 1).min(RUNS - run) as f64;
        let scale = UNIT / (0..RUNS).map(weight).sum::<f64>();
        let weighted = |run: usize| heights[run].map(|height| (height * weight(run) * scale).round() as i16);
        let outline =
            points.as_flattened().iter().map(|coordinate| (127.5 + coordinate * 255.0).round() as u8).collect();
        Ok(Self { heights: Box::new(std::array::from_fn(weighted)), complexity, outline })
    }

    /// The contour for drawing, centred in a square of 0 to 255.
    pub(crate) fn outline(&self) -> &[[u8; 2]] {
        self.outline.as_chunks().0
    }

    /// The dissimilarity: 0 for the same shape, and exactly symmetric.
    pub(crate) fn distance(&self, other: &Self) -> f64 {
        self.distance_by(other, align::best_gain)
    }

    /// Computes the distance under `shape` without vector instructions, as a reference.
    pub fn plain_distance(&self, other: &Self) -> f64 {
        self.distance_by(other, align::plain_best_gain)
    }

    fn distance_by(&self, other: &Self, best_gain: fn(&Heights, &Heights) -> i16) -> f64 {
        // Only one shape's start point varies, so a fixed order is what makes this symmetric.
        let (a, b) = if self.heights <= other.heights { (self, other) } else { (other, self) };
        let gain = best_gain(&a.heights, &b.heights).max(best_gain(&mirrored(&a.heights), &b.heights));
        let cost = (f64::from(align::MATCH) - f64::from(gain) / POINTS as f64) / UNIT;
        cost / (BASE_COMPLEXITY + (f64::from(self.complexity) + f64::from(other.complexity)))
    }
}

fn mirrored(heights: &Heights) -> Heights {
    let mut mirrored = *heights;
    mirrored.reverse();
    mirrored.iter_mut().for_each(|run| run[1..].reverse());
    mirrored
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blob(rng: &mut fastrand::Rng) -> Vec<[f64; 2]> {
        let corners = rng.usize(5..40);
        let corner = |i| {
            let (angle, radius) = (i as f64 / corners as f64 * std::f64::consts::TAU, 0.3 + rng.f64());
            [radius * angle.cos(), radius * angle.sin()]
        };
        (0..corners).map(corner).collect()
    }

    #[test]
    fn the_kernel_is_symmetric_and_equals_the_plain_version() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let [a, b] = [(); 2].map(|()| Shape::from_contour(&blob(rng)).unwrap());
            assert!(a.distance(&b) > 0.0);
            assert_eq!(a.distance(&b), a.plain_distance(&b));
            assert_eq!(a.distance(&b), b.distance(&a));
            assert_eq!(a.distance(&a), 0.0);
        }
    }

    #[test]
    fn pose_direction_start_and_repeats_do_not_matter() {
        let rng = &mut fastrand::Rng::with_seed(2);
        for scale in [1e-200, 0.01, 1.0, 3e7, 1e200] {
            let contour = blob(rng);
            let (sin, cos) = (rng.f64() * 6.0).sin_cos();
            let mut moved: Vec<_> = contour
                .iter()
                .map(|[x, y]| [(x * cos - y * sin + 5.0) * scale, -(x * sin + y * cos) * scale])
                .collect();
            moved.rotate_left(3);
            moved.insert(2, moved[2]);
            moved.push(moved[0]);
            let original = Shape::from_contour(&contour).unwrap();
            for _ in 0..2 {
                assert!(original.distance(&Shape::from_contour(&moved).unwrap()) < 1e-4);
                moved.reverse();
            }
        }
    }

    #[test]
    fn a_contour_without_area_is_refused() {
        for contour in [
            &[][..],
            &[[1.0, 1.0]; 5],
            &[[0.0, 0.0], [1.0, 1.0], [2.0, 2.0]],
            &[[0.0, 0.0], [1.0, f64::NAN], [2.0, 0.0]],
        ] {
            assert!(Shape::from_contour(contour).is_err());
        }
    }
}
