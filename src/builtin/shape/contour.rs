//! A polygon in standard form: equal steps, fixed direction, fixed start, unit size.

use super::heights::POINTS;
use crate::error::Failure;

type Point = [f64; 2];

/// Points at equal arc length, anticlockwise from the corner farthest from the centre, and inside
/// the square from -0.5 to 0.5.
pub fn resample(contour: &[Point]) -> Result<[Point; POINTS], Failure> {
    if contour.as_flattened().iter().any(|coordinate| !coordinate.is_finite()) {
        return Err("the contour has a coordinate that is not a finite number".into());
    }
    let mut corners = fit_to_unit_square(contour);
    corners.dedup();
    let cross = |(a, b): (Point, Point)| a[0] * b[1] - a[1] * b[0];
    let swept: f64 = sides(&corners).map(|side| cross(side).abs()).sum();
    if corners.len() < 3 || !swept.is_finite() || swept < 1e-12 {
        return Err("the contour encloses no area; it needs three points that are not on a line".into());
    }
    if sides(&corners).map(cross).sum::<f64>() < 0.0 {
        corners.reverse();
    }
    let perimeter: f64 = sides(&corners).map(|(a, b)| gap(a, b)).sum();
    let centre = [0, 1]
        .map(|axis| sides(&corners).map(|(a, b)| gap(a, b) * (a[axis] + b[axis])).sum::<f64>() / (2.0 * perimeter));
    // Corners that tie but for rounding are told apart by position, not by their place in the list.
    let rank = |corner: Point| ((gap(corner, centre) * 1e9).round(), corner);
    let start = (0..corners.len()).reduce(|best, i| if rank(corners[i]) > rank(corners[best]) { i } else { best });
    corners.rotate_left(start.unwrap_or(0));

    let mut points = [corners[0]; POINTS];
    let mut placed = 0;
    let mut walked = 0.0;
    for (a, b) in sides(&corners) {
        let length = gap(a, b);
        while placed < POINTS {
            let along = placed as f64 * perimeter / POINTS as f64 - walked;
            if along >= length {
                break;
            }
            points[placed] = [0, 1].map(|axis| a[axis] + (b[axis] - a[axis]) * along / length);
            placed += 1;
        }
        walked += length;
    }
    Ok(points)
}

fn fit_to_unit_square(contour: &[Point]) -> Vec<Point> {
    let bound =
        |axis: usize, pick: fn(f64, f64) -> f64| contour.iter().map(|point| point[axis]).reduce(pick).unwrap_or(0.0);
    let (low, high) = ([0, 1].map(|axis| bound(axis, f64::min)), [0, 1].map(|axis| bound(axis, f64::max)));
    let size = (high[0] - low[0]).max(high[1] - low[1]);
    contour.iter().map(|point| [0, 1].map(|axis| (point[axis] - low[axis].midpoint(high[axis])) / size)).collect()
}

fn sides(corners: &[Point]) -> impl Iterator<Item = (Point, Point)> {
    corners.iter().copied().zip(corners.iter().copied().cycle().skip(1))
}

fn gap(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}
