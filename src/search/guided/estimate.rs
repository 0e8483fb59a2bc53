//! Guesses at the query's distance to a node, from its vector and what has been measured.
//!
//! Among points in space, the squared distance from a query is a linear function of the squared
//! distances from enough other points. Under other measures that holds roughly and nearby. The
//! function is fitted to the nodes that the search measures, so it needs no call to any column.
//!
//! The fit is a weighted ridge regression, kept up to date by Potter's square-root filter, which is
//! stable in single precision.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::features::LANES;

/// The columns that are used, at most.
const COLUMNS: usize = 64;
const PARTS: usize = COLUMNS / LANES;
/// A fit to fewer distances than this says nothing.
const FEWEST: usize = 4;

type Row = [f32; COLUMNS];

/// What suits an index's measure.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimator {
    /// Whether the squares of the distances are linear in each other, or the distances themselves.
    pub squares: bool,
    /// The variance of what the columns leave unexplained at a random node, where their values are about 1.
    pub noise: f32,
}

pub struct Estimate {
    estimator: Estimator,
    /// What turns a distance into the search's unit, and that into the fit's, in which columns are about 1.
    per_unit: f32,
    scale: f32,
    /// For each column, the product of the two; 0 for one that cannot be used.
    factors: Row,
    /// The same for the one column that holds what a hint says, if there is one.
    hint_factors: Row,
    count: usize,
    /// The largest distance so far, in the search's unit.
    farthest: f32,

    /// The weighted means of the rows and of their values, and the sum of the weights.
    center: Row,
    at_center: f32,
    weight: f32,
    slopes: Row,
    /// A square root of the slopes' covariance, with a row for each column up to the last that is used.
    root: Vec<Row>,

    /// The mean square of the recent errors, each taken before the fit had seen that distance.
    error: f32,
    errors: usize,
}

impl Estimate {
    pub fn new(vantages: &[Option<u32>], estimator: Estimator, per_unit: f32) -> Self {
        let factors: Row = std::array::from_fn(|column| f32::from(vantages.get(column).is_some_and(Option::is_some)));
        let mut root = vec![[0.0; COLUMNS]; vantages.len().min(COLUMNS)];
        root.iter_mut().enumerate().for_each(|(column, row)| row[column] = 1.0);
        let used = factors.iter().sum::<f32>().max(1.0);
        Self {
            estimator,
            per_unit,
            scale: 1.0,
            factors,
            hint_factors: [0.0; COLUMNS],
            count: 0,
            farthest: 0.0,
            center: [0.0; COLUMNS],
            at_center: 0.0,
            weight: 0.0,
            // Until more is known, the query is like the mean of the columns' objects.
            slopes: factors.map(|factor| factor / used),
            root,
            error: 0.0,
            errors: 0,
        }
    }

    /// One that also reads a hint's guess at each distance, and believes it until more is known.
    pub fn hinted(mut self) -> Self {
        let column = self.root.len().min(COLUMNS - 1);
        (self.factors[column], self.hint_factors[column]) = (0.0, 1.0);
        self.root.truncate(column);
        self.root.push(self.hint_factors);
        Self { slopes: self.hint_factors, ..self }
    }

    /// Takes a node's distance, in the search's unit. Returns what had been guessed for it.
    pub fn add(&mut self, vector: &[f32], hint: f32, distance: f32) -> Option<f32> {
        if self.count == 0 {
            let mean = vector.iter().zip(self.factors).map(|(cell, factor)| f64::from(cell * factor)).sum::<f64>()
                / f64::from(self.factors.iter().sum::<f32>());
            let factor = Some((1.0 / mean) as f32).filter(|factor| factor.is_normal()).unwrap_or(self.per_unit);
            (self.factors, self.scale) = (self.factors.map(|used| used * factor), factor / self.per_unit);
            self.hint_factors = self.hint_factors.map(|used| used * factor);
        }
        let guess = dispatch!(Level::new(), simd => {
            let lanes = self.offset(simd, vector, hint);
            let guess = self.guess_at(simd, lanes);
            self.update(simd, lanes, distance);
            guess
        });
        self.count += 1;
        if let Some(guess) = guess {
            self.errors += 1;
            self.error += ((guess - distance).powi(2) - self.error) * (4.0 / (self.errors + 3) as f32);
        }
        guess
    }

    /// The fitted distance, in the search's unit.
    #[inline(always)]
    pub fn guess<S: Simd>(&self, simd: S, vector: &[f32], hint: f32) -> Option<f32> {
        self.guess_at(simd, self.offset(simd, vector, hint))
    }

    #[inline(always)]
    fn guess_at<S: Simd>(&self, simd: S, offset: [f32x16<S>; PARTS]) -> Option<f32> {
        let value = self.at_center + dot(offset, load(simd, &self.slopes));
        let distance = if self.estimator.squares { value.max(0.0).sqrt() } else { value.max(0.0) };
        (self.count >= FEWEST && value.is_finite()).then_some(distance / self.scale)
    }

    /// How far off the guesses have been of late, once that is known.
    pub fn error(&self) -> Option<f32> {
        (self.errors >= 3).then(|| self.error.sqrt())
    }

    /// A node's row, less the centre.
    #[inline(always)]
    fn offset<S: Simd>(&self, simd: S, vector: &[f32], hint: f32) -> [f32x16<S>; PARTS] {
        let mut row = match vector.first_chunk() {
            Some(whole) => load(simd, whole),
            None => {
                let mut padded = [0.0; COLUMNS];
                padded[..vector.len()].copy_from_slice(vector);
                load(simd, &padded)
            }
        };
        let (factors, center) = (load(simd, &self.factors), load(simd, &self.center));
        let hint_factors = load(simd, &self.hint_factors);
        for part in 0..PARTS {
            let cells = hint_factors[part].mul_add(hint, row[part] * factors[part]);
            row[part] = if self.estimator.squares { cells * cells } else { cells } - center[part];
        }
        row
    }

    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, lanes: [f32x16<S>; PARTS], distance: f32) {
        let value = (distance * self.scale).powi(if self.estimator.squares { 2 } else { 1 });
        let mut offset = [0.0; COLUMNS];
        store(lanes, &mut offset);
        let surprise = value - self.at_center - dot(load(simd, &offset), load(simd, &self.slopes));
        // What the columns leave out grows with the distance, and the search's unit is as near as matters.
        self.farthest = self.farthest.max(distance);
        let weight = ((self.farthest + 1.0) / (distance + 1.0)).min(1e3).powi(2) / self.estimator.noise;
        // Its difference from the mean of the earlier rows is independent of theirs, and needs no intercept.
        let noise = 1.0 / weight + 1.0 / self.weight;
        let mut seen = [f32x16::splat(simd, 0.0); PARTS];
        for (row, &cell) in self.root.iter().zip(&offset) {
            seen = add_scaled(seen, load(simd, row), cell);
        }
        let variance = dot(seen, seen) + noise;
        if !surprise.is_finite() || self.count > 0 && !variance.is_finite() {
            return;
        }
        let (step, shrink) = (surprise / variance, -1.0 / (variance + (noise * variance).sqrt()));
        for (row, slope) in self.root.iter_mut().zip(&mut self.slopes) {
            let lanes = load(simd, row);
            let gain = dot(lanes, seen);
            *slope += gain * step;
            store(add_scaled(lanes, seen, gain * shrink), row);
        }
        self.weight += weight;
        self.at_center += (value - self.at_center) * (weight / self.weight);
        store(add_scaled(load(simd, &self.center), load(simd, &offset), weight / self.weight), &mut self.center);
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, row: &Row) -> [f32x16<S>; PARTS] {
    let mut parts = [f32x16::splat(simd, 0.0); PARTS];
    for (part, cells) in parts.iter_mut().zip(row.chunks_exact(LANES)) {
        *part = f32x16::from_slice(simd, cells);
    }
    parts
}

#[inline(always)]
fn store<S: Simd>(parts: [f32x16<S>; PARTS], row: &mut Row) {
    for (part, cells) in parts.iter().zip(row.chunks_exact_mut(LANES)) {
        part.store_slice(cells);
    }
}

#[inline(always)]
fn dot<S: Simd>(a: [f32x16<S>; PARTS], b: [f32x16<S>; PARTS]) -> f32 {
    (a[0].mul_add(b[0], a[1] * b[1]) + a[2].mul_add(b[2], a[3] * b[3])).reduce_sum()
}

#[inline(always)]
fn add_scaled<S: Simd>(mut sum: [f32x16<S>; PARTS], terms: [f32x16<S>; PARTS], factor: f32) -> [f32x16<S>; PARTS] {
    for (sum, term) in sum.iter_mut().zip(terms) {
        *sum = term.mul_add(factor, *sum);
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    fn distance(a: &[f32], b: &[f32]) -> f32 {
        a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
    }

    #[test]
    fn among_points_the_guess_is_the_distance_although_the_query_meets_no_column() {
        let mut rng = fastrand::Rng::with_seed(1);
        let points: Vec<_> = (0..400).map(|_| [(); 10].map(|()| rng.f32())).collect();
        let query = [(); 10].map(|()| 4.0 * rng.f32() - 2.0);
        for (columns, unit, squares) in [(20, 1.0, true), (64, 1e-30, true), (70, 1e30, false)] {
            let measure = |a: &[f32], b: &[f32]| distance(a, b).powi(if squares { 1 } else { 2 });
            let vector = |point: &[f32]| {
                let cells = points[1..columns].iter().map(|column| unit * measure(point, column));
                // A retired column holds anything.
                [1e6 * point[0].powi(9)].into_iter().chain(cells).collect::<Vec<_>>()
            };
            let vantages = [vec![None], vec![Some(0); columns - 1]].concat();
            let mut estimate = Estimate::new(&vantages, Estimator { squares, noise: 1e-5 }, 1.0 / unit);
            let guesses: Vec<_> =
                points[100..].iter().map(|at| estimate.add(&vector(at), 0.0, measure(&query, at))).collect();
            assert!(guesses[0].is_none() && estimate.error().unwrap() < 0.01);
            for level in crate::simd::levels() {
                for point in &points[70..100] {
                    let guess = dispatch!(level, simd => estimate.guess(simd, &vector(point), 0.0)).unwrap();
                    assert!((guess / measure(&query, point) - 1.0).abs() < 2e-3, "{columns} columns at {level:?}");
                }
            }
        }
    }

    #[test]
    fn with_one_column_the_filter_gives_the_plain_weighted_ridge_regression() {
        let rows = [(1.0, 9.0), (0.2, 1.0), (0.5, 2.5), (0.9, 4.0), (0.4, 0.5), (0.7, 6.0f32)];
        let mut estimate = Estimate::new(&[Some(0)], Estimator { squares: false, noise: 0.5 }, 1.0);
        rows.iter().for_each(|&(x, y)| _ = estimate.add(&[x], 0.0, y));
        let sum = |term: &dyn Fn(f32, f32) -> f32| {
            rows.iter().map(|&(x, y)| (10.0 / (y + 1.0)).powi(2) / 0.5 * term(x, y)).sum::<f32>()
        };
        let (mean_x, mean_y) = (sum(&|x, _| x) / sum(&|_, _| 1.0), sum(&|_, y| y) / sum(&|_, _| 1.0));
        // The prior is a slope of 1, with a variance of 1.
        let slope = (sum(&|x, y| (x - mean_x) * (y - mean_y)) + 1.0) / (sum(&|x, _| (x - mean_x).powi(2)) + 1.0);
        let guess = dispatch!(Level::new(), simd => estimate.guess(simd, &[2.0], 0.0)).unwrap();
        assert!((guess - (mean_y + slope * (2.0 - mean_x))).abs() < 1e-3, "{guess}");
    }
}
