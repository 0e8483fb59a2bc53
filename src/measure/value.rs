//! What a measure may return. Past this point every result is a *value*, of which less is nearer:
//! a distance, or a score with its sign turned.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};

/// The range of distances other than 0: what `f32` holds at full precision, with room for sums.
const RANGE: RangeInclusive<f64> = 1e-37..=1e37;
/// A distance this little below 0 is rounding.
const ROUNDING_BELOW_ZERO: f64 = -1e-6;

pub(crate) const SCORES_REMEDY: &str = "if these are scores, of which more is nearer, use [--similarity]";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Values {
    Distances,
    Scores,
}

impl Values {
    /// The value of a measure's result, or why it has none.
    pub fn checked(self, result: f64) -> Result<f32> {
        let noun = self.noun();
        let fault = |cause: String| Err(Error::invalid(cause));
        match (self, result) {
            _ if result.is_nan() => fault(format!("the {noun} is NaN (not a number)")),
            _ if result.is_infinite() => fault(format!("the {noun} is infinite")),
            (Self::Scores, _) if result.abs() <= *RANGE.end() => Ok(self.turned(result as f32)),
            (Self::Scores, _) => fault(format!("the score {result:e} is beyond 1e37; rescale the scores")),
            (_, ROUNDING_BELOW_ZERO..=0.0) => Ok(0.0),
            _ if RANGE.contains(&result) => Ok(result as f32),
            (_, ..0.0) => Err(Error::invalid(format!("the distance {result} is negative")).remedied(SCORES_REMEDY)),
            _ => fault(format!("the distance {result:e} is outside the range 1e-37 to 1e37; rescale the distances")),
        }
    }

    /// From a value to what the user knows it as, and back. Neither is ever -0.
    pub fn turned(self, value: f32) -> f32 {
        if self == Self::Scores { 0.0 - value } else { value }
    }

    pub fn noun(self) -> &'static str {
        if self == Self::Scores { "score" } else { "distance" }
    }

    /// What stands for an object's value with itself, which nothing is nearer than.
    pub fn nearest_possible(self) -> f32 {
        if self == Self::Scores { f32::MIN } else { 0.0 }
    }
}

/// Whether two measurements of a pair are the same but for rounding.
pub(crate) fn agree(a: f32, b: f32) -> bool {
    (a - b).abs() <= 1e-4 * a.abs().max(b.abs())
}

/// A number that orders as values of either sign do.
pub(crate) fn ordinal(value: f32) -> u32 {
    if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | 1 << 31 }
}
