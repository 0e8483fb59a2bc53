//! A small shaded picture of a surface. It is drawn from points, so its cost does not depend on the faces.

use glam::{Mat3A, Vec3A, vec3a};

use super::pose::{Posed, Sample};

pub const SIDE: usize = 96;
/// The picture is drawn at twice its size, for smooth edges.
const FINE: usize = 2 * SIDE;
/// The direction to the viewer, on the principal axes. It mostly faces the broad side.
const EYE: Vec3A = vec3a(0.35, 0.5, 1.0);
/// The side that the viewer is on, on the file's axes: above and in front, where y is up.
const USUAL_SIDE: Vec3A = vec3a(0.3, 1.0, 0.5);
/// The direction to the light, on the viewer's axes.
const LIGHT: Vec3A = vec3a(-0.36, 0.48, 0.8);

/// A byte for each pixel: how much of it is covered, of 4, and in the lower five bits its brightness.
pub fn drawn(posed: &Posed<'_>, dense: &[Sample]) -> Vec<u8> {
    let eye = EYE.copysign(posed.turn() * USUAL_SIDE).normalize();
    let right = (posed.turn() * Vec3A::Y).cross(eye).normalize_or(eye.any_orthonormal_vector());
    let view = Mat3A::from_cols(right, eye.cross(right), eye).transpose();
    let points = || dense.iter().map(|sample| view * sample.at);
    let (low, high) = (points().fold(Vec3A::MAX, Vec3A::min), points().fold(Vec3A::MIN, Vec3A::max));
    let zoom = (FINE - 10) as f32 / (high - low).truncate().max_element();
    let radius = (1.1 * zoom * (posed.area() / dense.len() as f32).sqrt()).clamp(0.8, 3.5);

    let mut fine = vec![(f32::NEG_INFINITY, 0.0); FINE * FINE];
    for (at, sample) in points().zip(dense) {
        let at = (at - (low + high) / 2.0) * zoom + (FINE / 2) as f32;
        let normal = view * sample.normal;
        let brightness = (normal.dot(LIGHT) * normal.z.signum()).max(0.0);
        let around = |centre: f32| (centre - radius).ceil() as usize..((centre + radius + 1.0) as usize).min(FINE);
        for (x, y) in around(at.y).flat_map(|y| around(at.x).map(move |x| (x, y))) {
            // Each point is a disc in its face's plane.
            let (across, up) = (x as f32 - at.x, y as f32 - at.y);
            let rise = (-(across * normal.x + up * normal.y) / normal.z).clamp(-radius, radius);
            let pixel = &mut fine[(FINE - 1 - y) * FINE + x];
            if across * across + up * up <= radius * radius && at.z + rise > pixel.0 {
                *pixel = (at.z + rise, brightness);
            }
        }
    }
    let pixel = |number: usize| {
        let parts = [0, 1, FINE, FINE + 1].map(|step| fine[2 * (number / SIDE * FINE + number % SIDE) + step]);
        let covered = parts.iter().filter(|part| part.0.is_finite()).count() as u8;
        covered << 5 | (31.0 * parts.iter().map(|part| part.1).sum::<f32>() / f32::from(covered.max(1))) as u8
    };
    (0..SIDE * SIDE).map(pixel).collect()
}

/// Colours the pixels so that they show on a light page and on a dark one.
#[cfg(feature = "report")]
pub fn colored(pixels: &[u8; SIDE * SIDE]) -> image::RgbaImage {
    let color = |pixel: u8| {
        let [red, green, blue] =
            vec3a(52.0, 68.0, 92.0).lerp(vec3a(196.0, 212.0, 230.0), f32::from(pixel & 31) / 31.0).to_array();
        [red, green, blue, f32::from(pixel >> 5) * 63.75].map(|value| value as u8).into()
    };
    image::RgbaImage::from_fn(SIDE as u32, SIDE as u32, |x, y| color(pixels[y as usize * SIDE + x as usize]))
}
