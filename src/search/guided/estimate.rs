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

use super::rows::{COLUMNS, Row, padded};
use crate::lanes::{LANES, sums};

const PARTS: usize = COLUMNS / LANES;
/// A fit to fewer distances than this says nothing.
const FEWEST: usize = 4;

/// Stands for a distance of which nothing can be said yet.
pub const NO_GUESS: f32 = -1.0;

/// On whole cache lines, it loads and stores in half the time.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned(Row);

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
    /// The one column that holds what a hint says, if there is one, and the same for it.
    hint_column: usize,
    hint_factor: f32,
    count: usize,
    /// The largest distance so far, in the search's unit.
    farthest: f32,

    /// The weighted means of the rows and of their values, and the sum of the weights.
    center: Row,
    at_center: f32,
    weight: f32,
    slopes: Row,
    /// A square root of the slopes' covariance, with a row for each column of each part that is used.
    root: Vec<[Aligned; LANES]>,

    /// The mean square of the recent errors, each taken before the fit had seen that distance.
    error: f32,
    errors: usize,
}

impl Estimate {
    pub fn new(vantages: &[Option<u32>], estimator: Estimator, per_unit: f32) -> Self {
        let factors: Row = std::array::from_fn(|column| f32::from(vantages.get(column).is_some_and(Option::is_some)));
        let hint_column = vantages.len().min(COLUMNS - 1);
        let mut root = vec![[Aligned([0.0; COLUMNS]); LANES]; hint_column / LANES + 1];
        root.as_flattened_mut().iter_mut().enumerate().for_each(|(column, row)| row.0[column] = 1.0);
        let used = factors.iter().sum::<f32>().max(1.0);
        Self {
            estimator,
            per_unit,
            scale: 1.0,
            factors,
            hint_column,
            hint_factor: 0.0,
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
        self.factors[self.hint_column] = 0.0;
        Self { slopes: std::array::from_fn(|column| f32::from(column == self.hint_column)), hint_factor: 1.0, ..self }
    }

    /// Takes a node's distance, in the search's unit. Returns what had been guessed for it.
    pub fn add(&mut self, vector: &[f32], hint: f32, distance: f32) -> Option<f32> {
        if self.count == 0 {
            let mean = vector.iter().zip(self.factors).map(|(cell, factor)| f64::from(cell * factor)).sum::<f64>()
                / f64::from(self.factors.iter().sum::<f32>());
            let factor = Some((1.0 / mean) as f32).filter(|factor| factor.is_normal()).unwrap_or(self.per_unit);
            (self.factors, self.scale) = (self.factors.map(|used| used * factor), factor / self.per_unit);
            self.hint_factor *= factor;
        }
        let guess = dispatch!(Level::new(), simd => {
            let mut offset = padded(vector);
            offset.iter_mut().zip(&self.factors).for_each(|(cell, factor)| *cell *= factor);
            offset[self.hint_column] += hint * self.hint_factor;
            for (cell, center) in offset.iter_mut().zip(&self.center) {
                *cell = if self.estimator.squares { *cell * *cell } else { *cell } - center;
            }
            let fitted = self.at_center + products(load(simd, &offset), load(simd, &self.slopes)).reduce_sum();
            self.update(simd, &offset, fitted, distance);
            Some(self.as_distances(f32x16::splat(simd, fitted))[0]).filter(|&guess| guess != NO_GUESS)
        });
        self.count += 1;
        if let Some(guess) = guess {
            self.errors += 1;
            self.error += ((guess - distance).powi(2) - self.error) * (4.0 / (self.errors + 3) as f32);
        }
        guess
    }

    /// The fitted distances, in the search's unit.
    #[inline(always)]
    pub fn guesses<S: Simd>(&self, simd: S, rows: &[&Row; LANES], hints: f32x16<S>) -> f32x16<S> {
        let (factors, center, slopes) = (load(simd, &self.factors), load(simd, &self.center), load(simd, &self.slopes));
        let (mut terms, squares) = ([hints; LANES], self.estimator.squares);
        for (term, row) in terms.iter_mut().zip(rows) {
            let mut offset = load(simd, row);
            for part in 0..PARTS {
                let cells = offset[part] * factors[part];
                offset[part] = if squares { cells.mul_sub(cells, center[part]) } else { cells - center[part] };
            }
            *term = products(offset, slopes);
        }
        let hints = hints * self.hint_factor;
        let of_hints = if squares { hints * hints } else { hints } * self.slopes[self.hint_column];
        self.as_distances(sums(terms) + of_hints + self.at_center)
    }

    #[inline(always)]
    fn as_distances<S: Simd>(&self, fitted: f32x16<S>) -> f32x16<S> {
        let none = f32x16::splat(fitted.simd, NO_GUESS);
        if self.count < FEWEST {
            return none;
        }
        let distances = if self.estimator.squares { fitted.max(0.0).sqrt() } else { fitted.max(0.0) };
        fitted.is_finite().select(distances / self.scale, none)
    }

    /// How far off the guesses have been of late, once that is known.
    pub fn error(&self) -> Option<f32> {
        (self.errors >= 3).then(|| self.error.sqrt())
    }

    /// `offset` is a node's row less the centre, and `fitted` what the fit has made of it.
    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, offset: &Row, fitted: f32, distance: f32) {
        let value = (distance * self.scale).powi(if self.estimator.squares { 2 } else { 1 });
        let (surprise, zero) = (value - fitted, f32x16::splat(simd, 0.0));
        // What the columns leave out grows with the distance, and the search's unit is as near as matters.
        self.farthest = self.farthest.max(distance);
        let weight = ((self.farthest + 1.0) / (distance + 1.0)).min(1e3).powi(2) / self.estimator.noise;
        // Its difference from the mean of the earlier rows is independent of theirs, and needs no intercept.
        let noise = 1.0 / weight + 1.0 / self.weight;
        // Two sums, so that neither waits for its last term.
        let (mut even, mut odd) = ([zero; PARTS], [zero; PARTS]);
        for ([a, b], &[at_a, at_b]) in self.root.as_flattened().as_chunks().0.iter().zip(offset.as_chunks().0) {
            (even, odd) = (add_scaled(even, load(simd, &a.0), at_a), add_scaled(odd, load(simd, &b.0), at_b));
        }
        let seen = add_scaled(even, odd, 1.0);
        let variance = products(seen, seen).reduce_sum() + noise;
        if !surprise.is_finite() || self.count > 0 && !variance.is_finite() {
            return;
        }
        let (step, shrink) = (surprise / variance, -1.0 / (variance + (noise * variance).sqrt()));
        for (rows, slopes) in self.root.iter_mut().zip(self.slopes.chunks_exact_mut(LANES)) {
            let mut terms = [zero; LANES];
            for (term, row) in terms.iter_mut().zip(&*rows) {
                *term = products(load(simd, &row.0), seen);
            }
            let gains = sums(terms);
            gains.mul_add(step, f32x16::from_slice(simd, slopes)).store_slice(slopes);
            for (row, &gain) in rows.iter_mut().zip((gains * shrink).as_slice()) {
                store(add_scaled(load(simd, &row.0), seen, gain), &mut row.0);
            }
        }
        self.weight += weight;
        self.at_center += (value - self.at_center) * (weight / self.weight);
        store(add_scaled(load(simd, &self.center), load(simd, offset), weight / self.weight), &mut self.center);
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

/// Lanes whose sum is the dot product.
#[inline(always)]
fn products<S: Simd>(a: [f32x16<S>; PARTS], b: [f32x16<S>; PARTS]) -> f32x16<S> {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2].mul_add(b[2], a[3] * b[3])))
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

    fn guessed(level: Level, estimate: &Estimate, rows: [Row; LANES], hint: f32) -> [f32; LANES] {
        dispatch!(level, simd => estimate.guesses(simd, &rows.each_ref(), f32x16::splat(simd, hint)).to_array())
    }

    #[test]
    fn a_hint_that_tells_the_distance_is_learnt_beside_any_number_of_columns() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for (columns, squares) in [(3, true), (16, false), (70, true)] {
            let mut vector = || (0..columns).map(|_| 1.0 + rng.f32()).collect::<Vec<_>>();
            let mut estimate = Estimate::new(&vec![Some(0); columns], Estimator { squares, noise: 1e-4 }, 1.0).hinted();
            (1..200u8)
                .map(|step| f32::from(step) / 99.0)
                .for_each(|hint| _ = estimate.add(&vector(), hint, 3.0 * hint));
            let guesses = guessed(Level::new(), &estimate, [(); LANES].map(|()| padded(&vector())), 0.5);
            assert!(guesses.iter().all(|guess| (guess - 1.5).abs() < 0.01), "{guesses:?}");
        }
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
                let rows: [_; LANES] = std::array::from_fn(|lane| padded(&vector(&points[70 + lane])));
                for (guess, point) in guessed(level, &estimate, rows, 0.0).into_iter().zip(&points[70..]) {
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
        let [guess, ..] = guessed(Level::new(), &estimate, [padded(&[2.0]); LANES], 0.0);
        assert!((guess - (mean_y + slope * (2.0 - mean_x))).abs() < 1e-3, "{guess}");
    }
}
