//! Dynamic time warping: the root of the least sum of squared differences along a warping path.
//!
//! A path keeps |i - j| within the window. Between series of unequal length the band also covers
//! the difference, since no path would exist otherwise.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::series::Series;
use crate::error::Failure;

/// How many pairs of one size are warped side by side.
pub const LANES: usize = 8;

pub fn distance(a: &Series, b: &Series, window: Option<usize>) -> Result<f64, Failure> {
    if a.channels != b.channels {
        return Err(format!("their series have {} and {} channels", a.channels, b.channels).into());
    }
    let [distance] = warp::<1>(a.values.as_chunks().0, b.values.as_chunks().0, a.channels, window);
    Ok(distance)
}

/// The distances of up to `LANES` pairs, bit for bit as [`distance`] gives them, if all pairs
/// have the same sizes.
pub fn in_lanes(pairs: &[(&Series, &Series)], window: Option<usize>) -> Option<[f64; LANES]> {
    let sizes = |(a, b): &(&Series, &Series)| (a.values.len(), b.values.len(), a.channels, b.channels);
    let (a_len, b_len, channels, b_channels) = sizes(pairs.first()?);
    if pairs.len() < 2 || channels != b_channels || pairs.iter().any(|pair| sizes(pair) != sizes(&pairs[0])) {
        return None;
    }
    let (mut a_lanes, mut b_lanes) = (vec![[0.0; LANES]; a_len], vec![[0.0; LANES]; b_len]);
    for (lane, (a, b)) in pairs.iter().enumerate() {
        for (lanes, series) in [(&mut a_lanes, a), (&mut b_lanes, b)] {
            lanes.iter_mut().zip(series.values.iter()).for_each(|(step, &value)| step[lane] = value);
        }
    }
    Some(dispatch!(Level::new(), _ => warp(&a_lanes, &b_lanes, channels, window)))
}

/// The columns of row `i` that lie within the window.
fn band(i: usize, rows: usize, columns: usize, window: Option<usize>) -> Range<usize> {
    let window = window.map_or(rows + columns, |window| window.min(rows + columns));
    i.saturating_sub(window + rows.saturating_sub(columns))..columns.min(i + 1 + window + columns.saturating_sub(rows))
}

#[inline(always)]
fn warp<const N: usize>(a: &[[f64; N]], b: &[[f64; N]], channels: usize, window: Option<usize>) -> [f64; N] {
    // A constant count of channels lets the common case lose its inner loop.
    if channels == 1 { warp_rows(a, b, 1, window) } else { warp_rows(a, b, channels, window) }
}

#[inline(always)]
fn warp_rows<const N: usize>(a: &[[f64; N]], b: &[[f64; N]], channels: usize, window: Option<usize>) -> [f64; N] {
    let least = |x: f64, y: f64| if x < y { x } else { y };
    let (n, m) = (a.len() / channels, b.len() / channels);
    // `row[j + 1]` holds column `j`; `row[0]` lets the first cell, and only that, start a path.
    let mut row = vec![[f64::INFINITY; N]; m + 1];
    row[0] = [0.0; N];
    for (i, a_step) in a.chunks_exact(channels).enumerate() {
        let band = band(i, n, m, window);
        let mut left = [f64::INFINITY; N];
        let mut diagonal = std::mem::replace(&mut row[band.start], left);
        let cells = &mut row[band.start + 1..=band.end];
        for (cell, b_step) in cells.iter_mut().zip(b[band.start * channels..].chunks_exact(channels)) {
            let mut cost = [0.0; N];
            for (x, y) in a_step.iter().zip(b_step) {
                for lane in 0..N {
                    cost[lane] += (x[lane] - y[lane]) * (x[lane] - y[lane]);
                }
            }
            for lane in 0..N {
                left[lane] = cost[lane] + least(least(diagonal[lane], cell[lane]), left[lane]);
            }
            diagonal = std::mem::replace(cell, left);
        }
    }
    row[m].map(f64::sqrt)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(a: &Series, b: &Series, window: Option<usize>) -> f64 {
        let (a, b): (Vec<_>, Vec<_>) = (a.steps().collect(), b.steps().collect());
        let (longer_by, window) = (a.len() as i64 - b.len() as i64, window.map_or(1000, |w| w as i64));
        let mut table = vec![vec![f64::INFINITY; b.len() + 1]; a.len() + 1];
        table[0][0] = 0.0;
        for (i, j) in (0..a.len()).flat_map(|i| (0..b.len()).map(move |j| (i, j))) {
            if (longer_by.min(0) - window..=longer_by.max(0) + window).contains(&(i as i64 - j as i64)) {
                let cost: f64 = a[i].iter().zip(b[j]).map(|(x, y)| (x - y) * (x - y)).sum();
                table[i + 1][j + 1] = cost + table[i][j].min(table[i][j + 1]).min(table[i + 1][j]);
            }
        }
        table[a.len()][b.len()].sqrt()
    }

    #[test]
    fn one_pair_and_many_equal_the_full_table() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (channels, lengths) = (rng.usize(1..4), [rng.usize(1..25), rng.usize(1..25)]);
            let window = rng.bool().then(|| rng.usize(0..6));
            let mut series = |steps| Series::new((0..steps * channels).map(|_| rng.f64()).collect(), channels).unwrap();
            let owned: Vec<_> = (0..5).map(|_| lengths.map(&mut series)).collect();
            let pairs: Vec<_> = owned.iter().map(|[a, b]| (a, b)).collect();
            for ((a, b), together) in pairs.iter().zip(in_lanes(&pairs, window).unwrap()) {
                assert_eq!(together, plain(a, b, window));
                assert_eq!(together, distance(a, b, window).unwrap());
                assert_eq!(together, distance(b, a, window).unwrap());
            }
        }
    }
}
