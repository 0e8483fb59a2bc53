//! The exact earth mover's distance, between histograms or weighted point sets of total mass 1.

use std::cmp::Ordering;

use super::points::{Points, check_size, check_weights};
use super::transport::{least_cost, masses};
use crate::error::Failure;

/// A histogram with fewer bins is measured too quickly to gain from a hint.
const FEWEST_FOR_HINT: usize = 144;
const HINT_BINS: usize = 128;
/// The standard deviation of a hint's blur, as a share of the mean cost.
const BLUR: f64 = 0.2;

/// The cost of moving mass between the bins of a histogram.
#[derive(Clone, Debug)]
pub struct Ground {
    bins: usize,
    costs: Vec<f32>,
    metric: bool,
}

impl Ground {
    /// Euclidean distances between the cells of a grid whose last side varies fastest.
    pub fn grid(sides: &[usize]) -> Result<Self, Failure> {
        let bins = sides.iter().fold(1, |bins: usize, &side| bins.saturating_mul(side));
        check_size(bins)?;
        let coordinate = |cell: usize, axis: usize| cell / sides[axis + 1..].iter().product::<usize>() % sides[axis];
        let point = |cell| (0..sides.len()).rev().map(|axis| coordinate(cell, axis) as f64).collect();
        let cells: Vec<Vec<f64>> = (0..bins).map(point).collect();
        let costs = cells.iter().flat_map(|a| cells.iter().map(|b| euclidean(a, b) as f32)).collect();
        Ok(Self { bins, costs, metric: true })
    }

    /// A symmetric table of costs, row by row, and whether they obey the triangle inequality.
    pub fn table(costs: Vec<f32>, metric: Option<bool>) -> Result<Self, Failure> {
        let bins = costs.len().isqrt();
        check_size(bins)?;
        if bins * bins != costs.len() || !costs.iter().all(|cost| (0.0..=1e37).contains(cost)) {
            return Err("the costs are no square table of distances".into());
        }
        let row = |bin: usize| &costs[bin * bins..][..bins];
        let is_direct = |a: usize, b: usize| row(a).iter().zip(row(b)).all(|(x, y)| x + y >= row(a)[b] * (1.0 - 1e-6));
        let metric = metric.unwrap_or_else(|| (0..bins).all(|a| (0..a).all(|b| is_direct(a, b))));
        Ok(Self { bins, costs, metric })
    }

    pub fn is_metric(&self) -> bool {
        self.metric
    }

    pub fn check(&self, histogram: &[f64]) -> Result<(), Failure> {
        if histogram.len() != self.bins {
            let cause = format!("the histogram has {} bins, and the measure takes {}", histogram.len(), self.bins);
            return Err(cause.into());
        }
        check_weights(histogram)
    }

    /// The values of the blurred histogram at a fixed random choice of its bins.
    pub fn hint(&self, histogram: &[f64]) -> Option<Vec<f32>> {
        if self.bins < FEWEST_FOR_HINT || histogram.len() != self.bins {
            return None;
        }
        let total: f64 = histogram.iter().sum();
        let mut bins: Vec<_> = (0..self.bins).collect();
        bins.sort_by_cached_key(|&bin| crate::format::lot(bin));
        bins.truncate(HINT_BINS);
        let costs = |bin: usize| self.costs[bin * self.bins..][..self.bins].iter().map(|&cost| f64::from(cost));
        let width = BLUR * bins.iter().flat_map(|&bin| costs(bin)).sum::<f64>() / (bins.len() * self.bins) as f64;
        let blurred = |&bin: &usize| {
            let occupied = histogram.iter().zip(costs(bin)).filter(|(mass, _)| **mass > 0.0);
            occupied.map(|(mass, cost)| mass / total * (-0.5 * (cost / width).powi(2)).exp()).sum::<f64>() as f32
        };
        let hint: Vec<f32> = bins.iter().map(blurred).collect();
        hint.iter().all(|value| value.is_finite()).then_some(hint)
    }

    pub fn distance(&self, a: &[f64], b: &[f64]) -> Result<f64, Failure> {
        self.check(a)?;
        self.check(b)?;
        // A fixed order makes the result symmetric to the last bit.
        let (mut from, mut to) = if a <= b { (masses(a), masses(b)) } else { (masses(b), masses(a)) };
        if self.metric {
            // Under a metric, mass that both have in a bin can stay there.
            for (from, to) in from.iter_mut().zip(&mut to) {
                let shared = (*from).min(*to);
                (*from, *to) = (*from - shared, *to - shared);
            }
        }
        Ok(least_cost(&occupied(from), &occupied(to), |from, to| self.costs[from * self.bins + to].into()))
    }
}

pub fn between_points(a: &Points, b: &Points) -> Result<f64, Failure> {
    if a.dimensions() != b.dimensions() {
        return Err(format!("their points have {} and {} coordinates", a.dimensions(), b.dimensions()).into());
    }
    let order = (a.weights(), a.coordinates()).partial_cmp(&(b.weights(), b.coordinates()));
    let (a, b) = if order == Some(Ordering::Greater) { (b, a) } else { (a, b) };
    let (from, to) = (occupied(masses(a.weights())), occupied(masses(b.weights())));
    Ok(least_cost(&from, &to, |from, to| euclidean(a.point(from), b.point(to))))
}

fn occupied(masses: Vec<i64>) -> Vec<(usize, i64)> {
    let mut occupied = Vec::with_capacity(masses.len());
    occupied.extend(masses.into_iter().enumerate().filter(|&(_, mass)| mass > 0));
    occupied
}

fn euclidean(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(x, y)| (x - y) * (x - y)).sum::<f64>().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_a_line_it_is_the_area_between_the_cumulative_sums() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for bins in 2..60 {
            let [a, b] = [(); 2].map(|()| {
                (0..bins).map(|bin| if bin == 0 { 1.0 } else { f64::from(rng.u8(0..4)) }).collect::<Vec<_>>()
            });
            let below = |h: &[f64], bin: usize| h[..bin].iter().sum::<f64>() / h.iter().sum::<f64>();
            let area: f64 = (0..bins).map(|bin| (below(&a, bin) - below(&b, bin)).abs()).sum();
            let ground = Ground::grid(&[1, bins]).unwrap();
            assert!((ground.distance(&a, &b).unwrap() - area).abs() < 1e-9);
            assert_eq!(ground.distance(&a, &a).unwrap(), 0.0);
            let on_line =
                |weights: &[f64]| Points::new((0..bins).map(|x| x as f64).collect(), weights.to_vec()).unwrap();
            assert!((between_points(&on_line(&a), &on_line(&b)).unwrap() - area).abs() < 1e-9);
            assert_eq!(between_points(&on_line(&a), &on_line(&a)).unwrap(), 0.0);
        }
    }

    #[test]
    fn a_ground_cost_that_is_no_metric_may_move_shared_mass() {
        let squared = Ground::table(vec![0.0, 1.0, 4.0, 1.0, 0.0, 1.0, 4.0, 1.0, 0.0], None).unwrap();
        assert!(!squared.is_metric());
        assert_eq!(squared.distance(&[1.0, 1.0, 0.0], &[0.0, 1.0, 1.0]).unwrap(), 1.0);
    }
}
