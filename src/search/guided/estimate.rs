//! Guesses at the query's distance to a node, from its vantage vector and what has been measured.
//!
//! They read the stored vectors alone, so they use columns for which the query has not paid.

/// The columns that are used, at most.
const COLUMNS: usize = 16;
/// A fit to fewer distances than this says nothing.
const FEWEST: usize = 8;
/// The weight of the prior that no column matters, in measured nodes.
const RIDGE: f64 = 0.1;
/// Each is compared with every candidate.
const MOST_LANDMARKS: usize = 128;

/// The usable part of a vantage vector, in the search's unit.
pub(super) type Place = [f32; COLUMNS];

/// The landmark whose place is most like a node's.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Lookalike {
    /// The mean of the squared gaps between the two places.
    pub squared_gap: f32,
    pub distance: f32,
}

impl Lookalike {
    pub const NONE: Self = Self { squared_gap: 1e12, distance: 0.0 };

    #[inline(always)]
    pub fn new(landmark: &Place, distance: f32, place: &Place) -> Self {
        Self { squared_gap: sum(|column| (landmark[column] - place[column]).powi(2)) / COLUMNS as f32, distance }
    }
}

pub(super) struct Estimate {
    /// For each column, what turns it into the search's unit; 0 for one that cannot be used.
    per_unit: Place,
    measured: Vec<(Place, f32)>,
    /// Measured nodes that nothing had linked to. They speak for groups too large for links.
    landmarks: Vec<(Place, f32)>,
    slopes: Place,
    center: Place,
    at_center: f32,
    /// The mean square of the recent errors, each taken before the fit had seen that distance.
    error: f32,
    errors: usize,
}

impl Estimate {
    pub fn new(vantages: &[Option<u32>], per_unit: f32) -> Self {
        Self {
            per_unit: std::array::from_fn(|column| vantages.get(column).copied().flatten().map_or(0.0, |_| per_unit)),
            measured: vec![],
            landmarks: vec![],
            slopes: [0.0; COLUMNS],
            center: [0.0; COLUMNS],
            at_center: f32::NAN,
            error: 0.0,
            errors: 0,
        }
    }

    #[inline(always)]
    pub fn place(&self, vector: &[f32]) -> Place {
        let whole = vector.first_chunk().copied();
        let whole: Place = whole.unwrap_or_else(|| std::array::from_fn(|i| vector.get(i).copied().unwrap_or(0.0)));
        std::array::from_fn(|column| whole[column] * self.per_unit[column])
    }

    /// Takes a node's distance, in the search's unit.
    pub fn add(&mut self, place: Place, distance: f32) {
        if let Some(guess) = self.guess(&place) {
            self.errors += 1;
            self.error += ((guess - distance).powi(2) - self.error) * (4.0 / (self.errors + 3) as f32);
        }
        self.measured.push((place, distance));
    }

    /// Returns whether there was room.
    pub fn add_landmark(&mut self, place: Place, distance: f32) -> bool {
        (self.landmarks.len() < MOST_LANDMARKS).then(|| self.landmarks.push((place, distance))).is_some()
    }

    #[inline(always)]
    pub fn lookalike(&self, place: &Place) -> Lookalike {
        let all = self.landmarks.iter().map(|(landmark, distance)| Lookalike::new(landmark, *distance, place));
        all.fold(Lookalike::NONE, |best, next| if next.squared_gap < best.squared_gap { next } else { best })
    }

    /// The fitted distance. `None` before the first fit.
    #[inline(always)]
    pub fn guess(&self, place: &Place) -> Option<f32> {
        let square = self.at_center + sum(|column| (place[column].powi(2) - self.center[column]) * self.slopes[column]);
        square.is_finite().then(|| square.max(0.0).sqrt())
    }

    /// How far off the guesses have been of late, once that is known.
    pub fn error(&self) -> Option<f32> {
        (self.errors >= 3).then(|| self.error.sqrt())
    }

    /// Among points in space, the squared distance from a query is a linear function of the squared
    /// distances to enough vantage objects. Under other measures that holds roughly and nearby, so
    /// the nodes within `radius` count most.
    pub fn refit(&mut self, radius: f32) {
        if self.measured.len() < FEWEST {
            return;
        }
        let rows = self.measured.iter().map(|(place, distance)| {
            let row: Row = std::array::from_fn(|i| f64::from(*place.get(i).unwrap_or(distance)).powi(2));
            (row, f64::from(radius / distance.max(radius)).powi(4))
        });
        let (mean, slopes) = ridge_regression(rows, RIDGE / self.measured.len() as f64);
        self.slopes = slopes.map(|slope| slope as f32);
        (self.center, self.at_center) = (std::array::from_fn(|column| mean[column] as f32), mean[COLUMNS] as f32);
    }
}

/// Summed by halves, which the compiler does in lanes.
#[inline(always)]
fn sum(term: impl Fn(usize) -> f32) -> f32 {
    let terms: Place = std::array::from_fn(term);
    let quarters: [f32; 4] = std::array::from_fn(|i| (terms[i] + terms[i + 8]) + (terms[i + 4] + terms[i + 12]));
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
}

/// The columns, and then the value to be predicted.
type Row = [f64; COLUMNS + 1];

/// The weighted mean of the rows, and the slopes. `ridge` is a share of the columns' mean variance.
fn ridge_regression(rows: impl Iterator<Item = (Row, f64)> + Clone, ridge: f64) -> (Row, [f64; COLUMNS]) {
    let (mut total, mut mean) = (0.0, [0.0; COLUMNS + 1]);
    for (row, weight) in rows.clone() {
        total += weight;
        mean = std::array::from_fn(|i| mean[i] + weight * row[i]);
    }
    mean = mean.map(|sum| sum / total);
    let mut factor = [[0.0; COLUMNS]; COLUMNS + 1];
    for (row, weight) in rows {
        let row: Row = std::array::from_fn(|i| row[i] - mean[i]);
        for (products, cell) in factor.iter_mut().zip(row) {
            *products = std::array::from_fn(|i| products[i] + weight * cell * row[i]);
        }
    }
    let ridge = (ridge * (0..COLUMNS).map(|i| factor[i][i]).sum::<f64>() / COLUMNS as f64).max(1e-30);
    // A Cholesky factor, in place. Its last row is the forward substitution.
    for column in 0..COLUMNS {
        let known = factor[column];
        let rest =
            |row: &[f64; COLUMNS]| row[column] - row[..column].iter().zip(known).map(|(a, b)| a * b).sum::<f64>();
        let pivot = (rest(&known) + ridge).max(ridge).sqrt();
        factor[column][column] = pivot;
        factor[column + 1..].iter_mut().for_each(|row| row[column] = rest(row) / pivot);
    }
    let mut slopes = factor[COLUMNS];
    for column in (0..COLUMNS).rev() {
        slopes[column] /= factor[column][column];
        let slope = slopes[column];
        slopes[..column].iter_mut().zip(factor[column]).for_each(|(other, cell)| *other -= slope * cell);
    }
    (mean, slopes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn among_points_the_guess_is_the_distance_although_the_query_meets_no_vantage_object() {
        let mut rng = fastrand::Rng::with_seed(1);
        let points: Vec<_> = (0..400).map(|_| [(); 6].map(|()| rng.f32())).collect();
        let distance = |a: &[f32; 6], b: &[f32; 6]| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt();
        let (query, vantages) = ([2.0, -1.0, 0.5, 0.0, 1.0, 3.0], [vec![None], vec![Some(0); 11]].concat());
        let mut estimate = Estimate::new(&vantages, 1.0);
        let place = |estimate: &Estimate, point: &[f32; 6]| {
            let mut vector: Vec<_> = points[..12].iter().map(|vantage| distance(point, vantage)).collect();
            // A retired column holds anything.
            vector[0] = 1e6 * point[0].powi(9);
            estimate.place(&vector)
        };
        assert_eq!(estimate.guess(&place(&estimate, &points[20])), None);
        for point in &points[100..] {
            estimate.add(place(&estimate, point), distance(&query, point));
            estimate.refit(10.0);
        }
        for point in &points[12..100] {
            assert!((estimate.guess(&place(&estimate, point)).unwrap() - distance(&query, point)).abs() < 0.02);
        }
        assert!(estimate.error().unwrap() < 0.02);
    }
}
