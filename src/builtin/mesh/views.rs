//! The shape as a whole: which way the edges and slopes run in its depth images.
//!
//! The 48 turns of the axes cut all views into 48 congruent wedges, and each wedge gets a feature vector.
//! So turning the mesh only permutes the vectors.

use glam::{Mat3A, Vec2, Vec3A, vec2, vec3a};

use super::depth::{Depths, cube_axes};
use super::frames::{TURNS, turns};
use super::kernel::{Features, WIDTH, quantized};
use super::pose::Posed;

/// Images are drawn this many times finer than they are read.
const FINE: usize = 2;
const SIDE: usize = 32;
/// Half the width of an image, in units of the root mean square radius.
const HALF_WIDTH: f32 = 2.0;
/// Each axis is divided by this power of its spread, so that thin shapes fill more of an image.
const EVENING: f32 = 0.6;
/// How far the middle of the shape stands out from the background.
const RELIEF: f32 = 0.5;
const CELL: f32 = 0.36;
const DIRECTIONS: usize = 8;
/// The first wedge's views, from a face and from an edge of the cube: the axis, the direction of x, and the cells.
const WEDGE: [(Vec3A, Vec3A, [Vec2; 4]); 2] = [
    (Vec3A::X, Vec3A::Y, [vec2(0.5, 0.5), vec2(1.5, 0.5), vec2(1.5, 1.5), vec2(2.5, 0.5)]),
    (vec3a(1.0, 1.0, 0.0), Vec3A::Z, [vec2(0.5, 0.5), vec2(1.5, 0.5), vec2(0.5, 1.5), vec2(1.5, 1.5)]),
];

/// The gradient of a depth image at one pixel.
struct Slope {
    at: Vec2,
    direction: Vec2,
    /// The square root of the steepness.
    weight: f32,
}

pub fn features(posed: &Posed<'_>, frame: Mat3A) -> [Features; TURNS] {
    let spreads = posed.spreads(frame);
    let evened = (spreads + 0.002).powf(EVENING / 2.0);
    let scales = evened * HALF_WIDTH * (spreads / (evened * evened)).element_sum().sqrt();
    let axes = cube_axes().filter(|axis| axis.length_squared() < 3.0);
    let mut views: Vec<_> = axes.map(|axis| Depths::new(axis, FINE * SIDE)).collect();
    for triangle in posed.triangles_in(Mat3A::from_diagonal(scales.recip().into()) * frame) {
        views.iter_mut().for_each(|view| view.draw(triangle));
    }
    let views: Vec<_> = views.into_iter().map(|view| ([0, 1].map(|side| slopes(&view, side)), view)).collect();
    let mut values = vec![];
    for (turn, (axis, x, cells)) in turns().into_iter().flat_map(|turn| WEDGE.map(|view| (turn, view))) {
        let [axis, x, y] = [axis, x, axis.cross(x)].map(|own| turn * own.normalize());
        for (slopes, view) in views.iter().filter(|(_, view)| view.axis.dot(axis).abs() > 0.99) {
            let in_image = |own: Vec2| view.in_plane(x * own.x + y * own.y);
            let directions = std::array::from_fn(|step| in_image(Vec2::from_angle((45.0 * step as f32).to_radians())));
            let slopes = &slopes[usize::from(view.axis.dot(axis) < 0.0)];
            values.extend(cells.iter().flat_map(|&cell| histogram(slopes, in_image(cell * CELL), directions)));
        }
    }
    let mean = values.iter().map(|value| value.sqrt()).sum::<f32>() / values.len() as f32;
    std::array::from_fn(|row| std::array::from_fn(|column| quantized(values[row * WIDTH + column].sqrt() / mean)))
}

fn slopes(view: &Depths, side: usize) -> Vec<Slope> {
    // The image has a border of background, so that every pixel has four neighbours.
    let mut image = [[0.0; SIDE + 2]; SIDE + 2];
    for (pixel, heights) in view.heights.iter().enumerate().filter(|(_, heights)| heights[side].is_finite()) {
        image[1 + pixel / (FINE * SIDE) / FINE][1 + pixel % (FINE * SIDE) / FINE] += (heights[side] + RELIEF).max(0.05);
    }
    let slope = |(x, y): (usize, usize)| {
        let slope = vec2(image[y][x + 1] - image[y][x - 1], image[y + 1][x] - image[y - 1][x]);
        let at = (vec2(x as f32, y as f32) - 0.5) / (SIDE / 2) as f32 - 1.0;
        Some(Slope { at, direction: slope.try_normalize()?, weight: slope.length().sqrt() })
    };
    (1..=SIDE).flat_map(|y| (1..=SIDE).map(move |x| (x, y))).filter_map(slope).collect()
}

fn histogram(slopes: &[Slope], centre: Vec2, directions: [Vec2; DIRECTIONS]) -> [f32; DIRECTIONS] {
    let radius = 1.2 * CELL;
    let mut sums = [0.0; DIRECTIONS];
    for Slope { at, direction, weight } in slopes.iter().filter(|s| s.at.distance_squared(centre) < radius * radius) {
        let weight = weight * (1.0 - at.distance(centre) / radius).max(0.0);
        sums.iter_mut().zip(directions).for_each(|(sum, own)| *sum += weight * direction.dot(own).max(0.0).powi(8));
    }
    sums
}
