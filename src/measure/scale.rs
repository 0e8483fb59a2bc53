//! From values to the distances that steer a search. Scores have no zero, and a search needs one.

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::value::Value;

/// The bend is this share of the way from an object to a usual other.
const BEND: f64 = 1e-3;
/// From a zero that is farther than this many times their range, all scores would look alike.
const LONGEST_GAP: f64 = 30.0;
/// A larger matrix is read at so many rows.
const MOST_ROWS: usize = 300;

/// The ceiling is this many times the sample's largest distance: if the sample has gaps, and if it has none.
const CEILING_AMONG_GAPS: f32 = 1.25;
const DISTANT_CEILING: f32 = 2.0;

/// The order of values is kept, though near ones may come to tie. So answers are ranked by the values themselves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Scale {
    pub origin: Origin,
    pub ceiling: Ceiling,
}

impl Scale {
    /// It leaves every value as it is.
    pub const PLAIN: Self = Self { origin: Origin::Plain, ceiling: Ceiling::NONE };

    pub fn distance(self, value: Value) -> f32 {
        if self.ceiling == Ceiling::NONE {
            return self.origin.distance(value);
        }
        if value.is_match() { self.ceiling.squeezed(self.origin.distance(value)) } else { self.ceiling.height }
    }

    /// Roughly the value behind a distance.
    pub fn value(self, distance: f32) -> Value {
        if distance == self.ceiling.height { Value::NO_MATCH } else { self.origin.value(distance) }
    }
}

/// The distance that stands for a gap in vectors and links, which have to be finite. To a guided search, gaps are then
/// like the ties of a measure that never goes above some value. An exact search takes no bound from them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ceiling {
    pub height: f32,
    /// Distances above this are squeezed in below the height, so that every match is nearer than a gap. Where the
    /// sample had no gap it is infinite, and no distance is changed.
    knee: f32,
}

impl Default for Ceiling {
    fn default() -> Self {
        Self::NONE
    }
}

impl Ceiling {
    pub const NONE: Self = Self { height: f32::INFINITY, knee: f32::INFINITY };

    /// For a sample with this `largest` distance.
    pub fn above(largest: f32, has_gaps: bool) -> Self {
        let largest = if largest > 0.0 { largest } else { 1.0 };
        let factor = if has_gaps { CEILING_AMONG_GAPS } else { DISTANT_CEILING };
        // A round number could be a true distance.
        Self { height: (factor * largest).next_up(), knee: if has_gaps { largest } else { f32::INFINITY } }
    }

    /// Whether a distance is neither a gap nor squeezed.
    pub fn leaves_alone(self, distance: f32) -> bool {
        distance != self.height && distance <= self.knee
    }

    /// The curve is concave, so a metric stays one.
    fn squeezed(self, distance: f32) -> f32 {
        if distance <= self.knee {
            return distance;
        }
        let room = self.height - self.knee;
        (self.height - room * (room / (room + distance - self.knee))).min(self.height.next_down())
    }
}

/// Where distances start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Origin {
    /// The values are distances.
    #[default]
    Plain,
    /// A value's excess over `zero`. Around there it bends, and what lies below only comes ever nearer to 0.
    Shifted { zero: f64, bend: f64 },
}

impl Origin {
    /// Puts the zero at a usual object's score with itself, or else at the highest with another.
    pub fn of_scores(scores: ArrayView2<'_, f32>, own_scores: &[f32]) -> Self {
        let mut best = vec![];
        let mut least = vec![];
        for (row, cells) in scores.rows().into_iter().enumerate().step_by(scores.nrows().div_ceil(MOST_ROWS).max(1)) {
            let others =
                || cells.iter().enumerate().filter(|cell| cell.0 != row && cell.1.is_finite()).map(|cell| *cell.1);
            best.extend(others().reduce(f32::max));
            least.extend(others().reduce(f32::min));
        }
        let highest: f64 = best.iter().copied().reduce(f32::max).unwrap_or(0.0).into();
        let [own, best, least] =
            [own_scores.iter().copied().filter(|own| own.is_finite()).collect(), best, least].map(median);
        let farthest = highest + LONGEST_GAP * (highest - least.unwrap_or(highest));
        let top = own.filter(|&own| Some(own) > best && (own <= farthest || farthest == highest)).unwrap_or(highest);
        let bend = Some(BEND * (top - least.unwrap_or(top))).filter(|&bend| bend > 0.0);
        Self::Shifted { zero: -top, bend: bend.unwrap_or(BEND) }
    }

    pub fn distance(self, Value(value): Value) -> f32 {
        let Self::Shifted { zero, bend } = self else { return value };
        let excess = f64::from(value) - zero;
        let sum = (excess * excess + bend * bend).sqrt() + excess.abs();
        ((if excess < 0.0 { bend * bend / sum } else { sum } / 2.0) as f32).max(1e-37)
    }

    fn value(self, distance: f32) -> Value {
        let Self::Shifted { zero, bend } = self else { return Value(distance) };
        let distance = f64::from(distance).max(1e-37);
        Value(((zero + distance - bend * bend / (4.0 * distance)) as f32).max(f32::MIN))
    }
}

fn median(mut values: Vec<f32>) -> Option<f64> {
    values.sort_unstable_by(f32::total_cmp);
    values.get(values.len() / 2).copied().map(f64::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn among_gaps_every_match_is_nearer_than_a_gap_and_a_metric_stays_one() {
        let scale = Scale { ceiling: Ceiling::above(3.0, true), ..Scale::PLAIN };
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let [a, b] = [(); 2].map(|()| rng.f32() * 10f32.powi(rng.i32(-1..30)));
            let [first, second, sum] = [a, b, a + b].map(|value| scale.distance(Value(value)));
            assert!(first.max(second) <= sum && sum <= (first + second) * 1.000_001);
            assert!(sum < scale.distance(Value::NO_MATCH) && sum < scale.distance(Value::FAILED));
            assert_eq!(scale.ceiling.leaves_alone(first), a <= 3.0);
        }
    }

    #[test]
    fn one_less_a_cosine_comes_back_and_no_two_values_swap_at_any_size() {
        let scale =
            Origin::of_scores(ndarray::array![[0.0, 0.5, -0.2], [0.5, 0.0, 0.1], [-0.2, 0.1, 0.0]].view(), &[1.0]);
        assert!((scale.distance(Value(-0.7)) - 0.3).abs() < 1e-5 && (scale.distance(Value(0.9)) - 1.9).abs() < 1e-5);
        assert!(
            [-3.0, -1.0, 0.4].iter().all(|&value| (scale.value(scale.distance(Value(value))).0 - value).abs() < 1e-4)
        );
        let with_a_pole =
            Origin::of_scores(ndarray::array![[0.0, 5.0, 1.0], [5.0, 0.0, 2.0], [1.0, 2.0, 0.0]].view(), &[1e9]);
        assert!(with_a_pole.distance(Value(-1.0)) > 1.2 * with_a_pole.distance(Value(-2.0)));
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut values: Vec<_> = (0..20_000).map(|_| (rng.f32() - 0.5) * 10f32.powi(rng.i32(-37..38))).collect();
        values.extend((0..2000).map(|step| -1.001 + step as f32 * 1e-6).chain([f32::MIN, f32::INFINITY]));
        values.sort_by_key(|&value| Value(value).ordinal());
        let distances: Vec<_> = values.iter().map(|&value| scale.distance(Value(value))).collect();
        assert!(values.is_sorted() && distances.is_sorted() && distances[0] > 0.0);
    }
}
