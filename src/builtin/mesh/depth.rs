//! Depth images, and the part of a surface that can be seen from outside.

use glam::{Vec2, Vec3A, vec2, vec3a};

use super::pose::Sample;

/// The side, in pixels, of the depth images that decide what is hidden.
const SIDE: usize = 64;
/// A point this far behind the nearest in its pixel is hidden.
const SLACK: f32 = 3.0 / SIDE as f32;
/// The images cover at most this radius, so that a stray part does not shrink the rest.
const FARTHEST: f32 = 3.0;
/// A point is outside if this share of the views on its more open side can see it.
const LEAST_OPEN: f32 = 0.03;

/// A depth image along an axis, of the space between -1 and 1.
pub struct Depths {
    pub axis: Vec3A,
    plane: [Vec3A; 2],
    side: usize,
    /// For each pixel, the greatest height towards the axis and away from it; infinite where there is nothing.
    pub heights: Vec<[f32; 2]>,
}

/// The 13 axes through a cube's faces, edges and corners. They are not normalised.
pub fn cube_axes() -> impl Iterator<Item = Vec3A> {
    (14..27u8).map(|cell| vec3a((cell / 9).into(), (cell / 3 % 3).into(), (cell % 3).into()) - 1.0)
}

impl Depths {
    pub fn new(axis: Vec3A, side: usize) -> Self {
        let axis = axis.normalize();
        let across = axis.cross(Vec3A::Z).normalize_or(Vec3A::X);
        Self { axis, plane: [across, axis.cross(across)], side, heights: vec![[f32::NEG_INFINITY; 2]; side * side] }
    }

    fn raise(&mut self, pixel: usize, height: f32) {
        let [front, back] = self.heights[pixel];
        self.heights[pixel] = [front.max(height), back.max(-height)];
    }

    /// Draws a triangle at the centres of pixels, so that it makes no difference how a surface is cut up.
    pub fn draw(&mut self, triangle: [Vec3A; 3]) {
        let half = self.side as f32 / 2.0;
        let [a, b, c] = triangle.map(|at| ((self.in_plane(at) + 1.0) * half - 0.5).extend(at.dot(self.axis)));
        let side = self.side;
        // The pixels between two coordinates, with a little margin so that no crack opens between triangles.
        let between = |low: f32, high: f32| (low + 0.9999) as usize..((high + 1.0001) as usize).min(side);
        for y in between(a.y.min(b.y).min(c.y), a.y.max(b.y).max(c.y)) {
            let (mut left, mut right) = (vec2(f32::INFINITY, 0.0), vec2(f32::NEG_INFINITY, 0.0));
            for (from, to) in [(a, b), (b, c), (c, a)] {
                if let share @ -0.001..=1.001 = (y as f32 - from.y) / (to.y - from.y) {
                    let crossing = vec2(from.x, from.z).lerp(vec2(to.x, to.z), share);
                    left = if crossing.x < left.x { crossing } else { left };
                    right = if crossing.x > right.x { crossing } else { right };
                }
            }
            let slope = (right.y - left.y) / (right.x - left.x).max(0.01);
            between(left.x, right.x).for_each(|x| self.raise(y * side + x, left.y + slope * (x as f32 - left.x)));
        }
    }

    pub fn in_plane(&self, at: Vec3A) -> Vec2 {
        vec2(at.dot(self.plane[0]), at.dot(self.plane[1]))
    }

    /// What lies beyond the image falls on its border.
    fn pixel(&self, at: Vec3A) -> usize {
        let pixel = ((self.in_plane(at) + 1.0) * (self.side / 2) as f32).min(Vec2::splat((self.side - 1) as f32));
        pixel.y as usize * self.side + pixel.x as usize
    }
}

/// The `samples` that are not hidden behind the `dense` points, with their normals turned outwards. So
/// neither inner parts nor the order of a face's corners count.
pub fn outside(samples: Vec<Sample>, dense: &[Sample]) -> Vec<Sample> {
    let radius = dense.iter().map(|sample| sample.at.length()).fold(0.0, f32::max).min(FARTHEST);
    let points: Vec<_> = dense.iter().map(|sample| sample.at / radius).collect();
    let mut views: Vec<_> = cube_axes().map(|axis| Depths::new(axis, SIDE)).collect();
    for view in &mut views {
        points.iter().for_each(|&at| view.raise(view.pixel(at), at.dot(view.axis)));
    }
    let seen = |&Sample { at, normal }: &Sample| {
        // How much of the views sees the sample, from the side of its normal and from the other side.
        let mut open = [0.0; 2];
        let mut all = 0.0;
        let mut lean = 0.0;
        for view in &views {
            let facing = normal.dot(view.axis);
            let height = at.dot(view.axis) / radius;
            let [front, back] = view.heights[view.pixel(at / radius)];
            for (facing, cover) in [(facing, front - height), (-facing, back + height)] {
                open[usize::from(facing < 0.0)] += if cover < SLACK { facing.abs() } else { 0.0 };
                lean += facing * (-cover.max(0.0) / SLACK).exp();
            }
            all += facing.abs();
        }
        (open[usize::from(lean < 0.0)] > LEAST_OPEN * all).then(|| Sample { at, normal: normal * f32::signum(lean) })
    };
    let outside: Vec<_> = samples.iter().filter_map(seen).collect();
    if outside.len() * 50 < samples.len() { samples } else { outside }
}
