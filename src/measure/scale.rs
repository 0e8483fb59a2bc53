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

/// The order of values is kept, though near ones may come to tie. So answers are ranked by the values themselves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Scale {
    /// The values are distances.
    #[default]
    Plain,
    /// A value's excess over `zero`. Around there it bends, and what lies below only comes ever nearer to 0.
    Shifted { zero: f64, bend: f64 },
}

impl Scale {
    /// Puts the zero at a usual object's score with itself, or else at the highest with another.
    pub fn of_scores(scores: ArrayView2<'_, f32>, own_scores: &[f32]) -> Self {
        let mut best = vec![];
        let mut least = vec![];
        for (row, cells) in scores.rows().into_iter().enumerate().step_by(scores.nrows().div_ceil(MOST_ROWS).max(1)) {
            let others = || cells.iter().enumerate().filter(|cell| cell.0 != row).map(|cell| *cell.1);
            best.extend(others().reduce(f32::max));
            least.extend(others().reduce(f32::min));
        }
        let highest: f64 = best.iter().copied().reduce(f32::max).unwrap_or(0.0).into();
        let [own, best, least] = [own_scores.to_vec(), best, least].map(median);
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

    /// Roughly the value behind a distance.
    pub fn value(self, distance: f32) -> Value {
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
    fn one_less_a_cosine_comes_back_and_no_two_values_swap_at_any_size() {
        let scale =
            Scale::of_scores(ndarray::array![[0.0, 0.5, -0.2], [0.5, 0.0, 0.1], [-0.2, 0.1, 0.0]].view(), &[1.0]);
        assert!((scale.distance(Value(-0.7)) - 0.3).abs() < 1e-5 && (scale.distance(Value(0.9)) - 1.9).abs() < 1e-5);
        assert!(
            [-3.0, -1.0, 0.4].iter().all(|&value| (scale.value(scale.distance(Value(value))).0 - value).abs() < 1e-4)
        );
        let with_a_pole =
            Scale::of_scores(ndarray::array![[0.0, 5.0, 1.0], [5.0, 0.0, 2.0], [1.0, 2.0, 0.0]].view(), &[1e9]);
        assert!(with_a_pole.distance(Value(-1.0)) > 1.2 * with_a_pole.distance(Value(-2.0)));
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut values: Vec<_> = (0..20_000).map(|_| (rng.f32() - 0.5) * 10f32.powi(rng.i32(-37..38))).collect();
        values.extend((0..2000).map(|step| -1.001 + step as f32 * 1e-6).chain([f32::MIN, f32::INFINITY]));
        values.sort_by_key(|&value| Value(value).ordinal());
        let distances: Vec<_> = values.iter().map(|&value| scale.distance(Value(value))).collect();
        assert!(values.is_sorted() && distances.is_sorted() && distances[0] > 0.0);
    }
}
