//! A photo's dominant colours: weighted k-means in CIELAB over its colour histogram.
//!
//! Only the histogram is used, so the order of the pixels, and with it orientation, cannot matter.

use crate::builtin::emd::points::Points;
use crate::error::Failure;

const COLORS: usize = 16;
const ROUNDS: usize = 12;

type Lab = [f64; 3];

/// The dominant colours of RGBA pixels, as CIELAB points weighted by the area that they cover.
pub fn dominant_colors(pixels: &[[u8; 4]]) -> Result<Points, Failure> {
    // Each bin sums red, green, blue and 1 over its pixels, weighted by their opacity.
    let mut bins = vec![[0u64; 4]; 1 << 15];
    for &[r, g, b, alpha] in pixels {
        let bin = &mut bins[usize::from(r >> 3) << 10 | usize::from(g >> 3) << 5 | usize::from(b >> 3)];
        for (sum, value) in bin.iter_mut().zip([r, g, b, 1]) {
            *sum += u64::from(value) * u64::from(alpha);
        }
    }
    let mean = |bin: &[u64; 4]| (lab([0, 1, 2].map(|channel| bin[channel] as f64 / bin[3] as f64)), bin[3] as f64);
    let colors: Vec<(Lab, f64)> = bins.iter().filter(|bin| bin[3] > 0).map(mean).collect();
    if colors.is_empty() {
        return Err("the image is blank: every pixel is transparent".into());
    }
    let mut centres = spread_centres(&colors);
    let mut weights = vec![];
    for _ in 0..ROUNDS {
        let mut sums = vec![([0.0; 3], 0.0); centres.len()];
        for (color, weight) in &colors {
            let gaps = centres.iter().map(|centre| squared_gap(centre, color)).enumerate();
            let nearest = gaps.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(centre, _)| centre);
            let (sum, total) = &mut sums[nearest];
            *sum = [0, 1, 2].map(|axis| sum[axis] + color[axis] * weight);
            *total += weight;
        }
        let occupied = sums.into_iter().filter(|sum| sum.1 > 0.0);
        (centres, weights) = occupied.map(|(sum, weight)| (sum.map(|axis| axis / weight), weight)).unzip();
    }
    let total: f64 = weights.iter().sum();
    let single = |value: f64| f64::from(value as f32);
    let coordinates = centres.as_flattened().iter().copied().map(single).collect();
    Points::new(coordinates, weights.iter().map(|weight| single(weight / total)).collect())
}

/// The starting centres. Each is the colour with the largest weighted distance from the centres before it.
fn spread_centres(colors: &[(Lab, f64)]) -> Vec<Lab> {
    let mut gaps = vec![1e6; colors.len()];
    let mut next = || {
        let unserved = |i: usize| gaps[i] * colors[i].1;
        let centre = colors[(0..colors.len()).max_by(|&a, &b| unserved(a).total_cmp(&unserved(b))).unwrap_or(0)].0;
        gaps.iter_mut().zip(colors).for_each(|(gap, (color, _))| *gap = squared_gap(&centre, color).min(*gap));
        centre
    };
    (0..COLORS.min(colors.len())).map(|_| next()).collect()
}

fn squared_gap(a: &Lab, b: &Lab) -> f64 {
    a.iter().zip(b).map(|(x, y)| (x - y) * (x - y)).sum()
}

/// Converts sRGB to CIELAB, under the white point D65.
fn lab(rgb: [f64; 3]) -> Lab {
    let linear =
        rgb.map(|value| value / 255.0).map(|v| if v <= 0.04045 { v / 12.92 } else { ((v + 0.055) / 1.055).powf(2.4) });
    let to_xyz = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]];
    let [x, y, z] = to_xyz.map(|row| {
        let share = row.iter().zip(linear).map(|(weight, value)| weight * value).sum::<f64>() / row.iter().sum::<f64>();
        if share > 216.0 / 24389.0 { share.cbrt() } else { (share * 24389.0 / 27.0 + 16.0) / 116.0 }
    });
    [116.0 * y - 16.0, 500.0 * (x - y), 200.0 * (y - z)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn red_and_white_have_their_published_coordinates_and_shares() {
        let colors =
            dominant_colors(&[[255, 0, 0, 255], [255; 4], [255, 0, 0, 255], [255, 0, 0, 255], [0, 255, 0, 0]]).unwrap();
        assert_eq!(colors.weights(), [0.75, 0.25]);
        for (found, published) in colors.coordinates().iter().zip([53.24, 80.09, 67.20, 100.0, 0.0, 0.0]) {
            assert!((found - published).abs() < 0.05, "{found} is not {published}");
        }
    }
}
