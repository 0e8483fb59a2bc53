//! The [`Measure`] trait: how two objects are compared, and how one is stored.
//!
//! The built-in measures are in [`measures`](crate::measures). For a function of your own, see
//! [`from_fn`].

mod batch;
mod calling;
mod cost;
mod function;
mod noise;
mod oracle;
mod profile;
mod scale;
mod spec;
mod value;

pub use batch::Batch;
pub(crate) use batch::{Report, ReportReverse};
pub use calling::{Calling, Fatal};
pub use cost::Cost;
pub use function::{BothWays, FromFn, Many, from_batch_fn, from_both_ways_fn, from_fn};
pub(crate) use noise::Noise;
pub(crate) use oracle::{Call, Measured, Node, Oracle, Pair};
pub use profile::Profile;
pub(crate) use scale::{Ceiling, Origin, Scale};
pub use spec::Spec;
pub use value::NO_MATCH;
pub(crate) use value::{SCORES_REMEDY, Value, ValueKind};

pub use crate::error::Failure;

/// A dissimilarity between objects: 0 for the same, larger for less alike.
///
/// It need not be symmetric or satisfy the triangle inequality. The query, or the object whose
/// neighbours are sought, is always `a`. Distances are kept in single precision, and must be 0 or lie in 1e-37..1e37.
/// A [similarity](Spec::similarity) gives scores instead. A pair may also be [no match](NO_MATCH) at all.
pub trait Measure: Send + Sync {
    /// What is compared.
    type Object: Send + Sync;

    /// The identity that is stored with an index and checked when it is opened.
    fn spec(&self) -> Spec;

    /// Compares two objects.
    fn distance(&self, a: &Self::Object, b: &Self::Object) -> Result<f64, Failure>;

    /// Measures many pairs, and reports each result as soon as it is known. The default spreads
    /// them over rayon's threads; override it to fill SIMD lanes or a cluster.
    fn distances(&self, batch: &Batch<'_, Self::Object>) {
        batch.one_by_one(|_, a, b| self.distance(a, b));
    }

    /// Each of `rows` against each of `columns`, row by row, under a built-in measure whose calls can take less time
    /// than handing over their pairs.
    #[doc(hidden)]
    fn block(&self, _rows: &[&Self::Object], _columns: &[&Self::Object]) -> Option<Vec<f32>> {
        None
    }

    /// What a call costs among objects like this one. The index takes the mean over a few of its objects, and decides
    /// by that how much work a call is worth saving.
    fn cost(&self, _object: &Self::Object) -> Cost {
        Cost::UNKNOWN
    }

    /// The processes that take turns at answering, each of which can go wrong by itself. A check makes so many calls
    /// in a row.
    #[doc(hidden)]
    fn processes(&self) -> usize {
        1
    }

    /// False for what only stands in for a measure, and so fails at every call.
    #[doc(hidden)]
    fn can_be_called(&self) -> bool {
        true
    }

    /// A cheap vector whose Euclidean distances roughly follow this measure. It serves in an index
    /// whose entries bring no [hints](crate::Entry::hint) of their own.
    fn hint(&self, _object: &Self::Object) -> Option<Vec<f32>> {
        None
    }

    /// The bytes to store for an object, or the reason why this measure cannot take it.
    fn encode(&self, object: &Self::Object) -> Result<Vec<u8>, Failure>;

    /// The object that [`encode`](Self::encode) gave these bytes for.
    fn decode(&self, bytes: &[u8]) -> Result<Self::Object, Failure>;

    /// Fails if a stored object is no longer what its distances were measured on. Only objects that
    /// refer to something outside the index, such as a file, can fail this.
    fn confirm(&self, _object: &Self::Object) -> Result<(), Failure> {
        Ok(())
    }
}
