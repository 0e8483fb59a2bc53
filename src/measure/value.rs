//! What a measure may return, and the *value* that the engine makes of it.

use std::ops::RangeInclusive;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The range of distances other than 0: what `f32` holds at full precision, with room for sums.
const RANGE: RangeInclusive<f64> = 1e-37..=1e37;
/// A distance this little below 0 is rounding.
const ROUNDING_BELOW_ZERO: f64 = -1e-6;

/// What a measure returns for a pair that does not match at all. Such a pair is farther than any other, and is in no
/// answer. An infinite distance means the same, and so does a score of minus infinity.
pub const NO_MATCH: f64 = f64::MAX;

pub(crate) const SCORES_REMEDY: &str = "if these are scores, of which more is nearer, use [--similarity]";

/// A measure's result, turned so that less is nearer: a distance, or a score with its sign changed. Values are kept
/// and rank answers. A plain `f32` is a distance, which a [`Scale`](super::Scale) has made of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub(crate) struct Value(pub f32);

impl Value {
    pub const NO_MATCH: Self = Self(f32::INFINITY);
    /// What a search is told of a pair that has failed and is passed over. It is never kept.
    pub const FAILED: Self = Self(f32::NAN);

    /// False for a *gap*: no match, or a failure.
    pub fn is_match(self) -> bool {
        self.0.is_finite()
    }

    pub fn has_failed(self) -> bool {
        self.0.is_nan()
    }

    /// A number that orders as the values do, whatever their signs.
    pub fn ordinal(self) -> u32 {
        if self.0.is_sign_negative() { !self.0.to_bits() } else { self.0.to_bits() | 1 << 31 }
    }
}

/// What a measure returns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ValueKind {
    Distances,
    Scores,
}

impl ValueKind {
    /// The value of a measure's result, or why it has none.
    pub fn checked(self, result: f64) -> Result<Value> {
        let noun = self.noun();
        let fault = |cause: String| Err(Error::invalid(cause));
        if result.is_nan() {
            fault(format!("the {noun} is NaN (not a number)"))
        } else if result == NO_MATCH || result == f64::from(self.shown(Value::NO_MATCH)) {
            Ok(Value::NO_MATCH)
        } else if result.is_infinite() {
            fault(format!("the {noun} is {result}, which is infinitely near; no match is {}", -result))
        } else if self == Self::Scores && result.abs() > *RANGE.end() {
            fault(format!("the score {result:e} is beyond 1e37; rescale the scores"))
        } else if self == Self::Scores || RANGE.contains(&result) {
            Ok(self.value(result as f32))
        } else if (ROUNDING_BELOW_ZERO..=0.0).contains(&result) {
            Ok(Value(0.0))
        } else if result < 0.0 {
            Err(Error::invalid(format!("the distance {result} is negative")).remedied(SCORES_REMEDY))
        } else {
            fault(format!("the distance {result:e} is outside the range 1e-37 to 1e37; rescale the distances"))
        }
    }

    /// The value of a distance or a score. Subtracting from 0 never gives -0.
    pub fn value(self, shown: f32) -> Value {
        Value(if self == Self::Scores { 0.0 - shown } else { shown })
    }

    /// The distance or the score that the user knows a value as.
    pub fn shown(self, value: Value) -> f32 {
        self.value(value.0).0
    }

    pub fn noun(self) -> &'static str {
        if self == Self::Scores { "score" } else { "distance" }
    }

    /// What stands for an object's value with itself, which nothing is nearer than.
    pub fn nearest_possible(self) -> Value {
        Value(if self == Self::Scores { f32::MIN } else { 0.0 })
    }
}
