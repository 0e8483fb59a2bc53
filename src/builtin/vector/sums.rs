//! `l2`, `l1` and `cosine`, summed in a fixed order so that every processor gives the same bits.

use fearless_simd::{Level, dispatch};

use crate::error::Failure;

const LANES: usize = 16;

pub fn l2(a: &[f64], b: &[f64]) -> Result<f64, Failure> {
    Ok(sum(a, b, |x, y| (x - y) * (x - y))?.sqrt())
}

pub fn l1(a: &[f64], b: &[f64]) -> Result<f64, Failure> {
    sum(a, b, |x, y| (x - y).abs())
}

pub fn cosine(a: &[f64], b: &[f64]) -> Result<f64, Failure> {
    let dot = |a: &[f64], b: &[f64]| sum(a, b, |x, y| x * y);
    let from_squares = |a, b, [aa, bb]: [f64; 2]| Ok(1.0 - dot(a, b)? / (aa * bb).sqrt());
    let squares = [dot(a, a)?, dot(b, b)?];
    if squares.iter().all(|square| (1e-150..1e150).contains(square)) {
        return from_squares(a, b, squares);
    }
    // Their product would overflow or vanish, and the angle does not depend on the lengths.
    let [a, b] = [a, b].map(|values| {
        let largest = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
        values.iter().map(|value| value / largest).collect::<Vec<_>>()
    });
    from_squares(&a, &b, [dot(&a, &a)?, dot(&b, &b)?])
}

fn sum(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> Result<f64, Failure> {
    if a.len() != b.len() {
        return Err(format!("their vectors have {} and {} values", a.len(), b.len()).into());
    }
    Ok(dispatch!(Level::new(), _ => sum_in_lanes(a, b, &term)))
}

#[inline(always)]
fn sum_in_lanes(a: &[f64], b: &[f64], term: &impl Fn(f64, f64) -> f64) -> f64 {
    let (a, a_rest) = a.as_chunks::<LANES>();
    let (b, b_rest) = b.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(&x, &y)| term(x, y)).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_equals_its_plain_formula() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for length in 1..70 {
            let [a, b] = [(); 2].map(|()| (0..length).map(|_| rng.f64() - 0.3).collect::<Vec<_>>());
            let plain = |term: fn(f64, f64) -> f64| a.iter().zip(&b).map(|(&x, &y)| term(x, y)).sum::<f64>();
            let angle = plain(|x, y| x * y) / plain(|x, _| x * x).sqrt() / plain(|_, y| y * y).sqrt();
            assert!((l2(&a, &b).unwrap() - plain(|x, y| (x - y).powi(2)).sqrt()).abs() < 1e-12);
            assert!((l1(&a, &b).unwrap() - plain(|x, y| (x - y).abs())).abs() < 1e-12);
            assert!((cosine(&a, &b).unwrap() - (1.0 - angle)).abs() < 1e-12);
            assert_eq!(cosine(&a, &a).unwrap(), 0.0);
            for scale in [1e-300, 1e-90, 1e80, 1e300] {
                let scaled: Vec<_> = a.iter().map(|value| value * scale).collect();
                assert!((cosine(&scaled, &b).unwrap() - (1.0 - angle)).abs() < 1e-12);
                assert_eq!(cosine(&scaled, &scaled).unwrap(), 0.0);
            }
        }
    }
}
