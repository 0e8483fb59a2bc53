//! The [`Measure`] trait: how two objects are compared, and how one is stored.
//!
//! The built-in measures are in [`measures`](crate::measures). For a function of your own, see
//! [`from_fn`].

mod journal;
mod meter;
mod profile;

pub(crate) use journal::{Journal, PairTable};
pub(crate) use meter::{Loaded, Meter, Objects, Oracle, Pair, agree, checked};
pub use profile::Profile;

use std::fmt;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::sync::Arc;

use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use crate::error::Failure;
use crate::format;

/// A dissimilarity between objects: 0 for the same, larger for less alike.
///
/// It need not be symmetric or satisfy the triangle inequality. The query, or the newer object, is
/// always `a`. Distances are kept in single precision, and must be 0 or lie in 1e-37..1e37.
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
        let each = |(index, (a, b)): (usize, &(_, _))| batch.report(index, self.distance(*a, *b));
        let _ = batch.pairs().par_iter().enumerate().try_for_each(each);
    }

    /// Whether a call takes only microseconds, in this process. Each thread then runs whole
    /// searches by itself, with small batches, instead of pooling its calls with the others'.
    fn is_quick(&self) -> bool {
        false
    }

    /// The bytes to store for an object, or the reason why this measure cannot take it.
    fn encode(&self, object: &Self::Object) -> Result<Vec<u8>, Failure>;

    /// The object that [`encode`](Self::encode) gave these bytes for.
    fn decode(&self, bytes: &[u8]) -> Result<Self::Object, Failure>;

    /// Whether a stored object can still be measured. Only objects that refer to something outside
    /// the index can fail this. It decides whether a removed vantage object keeps serving.
    fn is_available(&self, _object: &Self::Object) -> bool {
        true
    }
}

/// Pairs to measure, and the way to hand back their distances.
pub struct Batch<'a, O> {
    pairs: &'a [(&'a O, &'a O)],
    report: &'a (dyn Fn(usize, Result<f64, Failure>) -> ControlFlow<()> + Sync),
}

impl<'a, O> Batch<'a, O> {
    /// A batch whose results go to `report`, for measures that wrap other measures.
    pub fn new(
        pairs: &'a [(&'a O, &'a O)],
        report: &'a (dyn Fn(usize, Result<f64, Failure>) -> ControlFlow<()> + Sync),
    ) -> Self {
        Self { pairs, report }
    }

    /// The pairs. Those of one query stand next to each other.
    pub fn pairs(&self) -> &'a [(&'a O, &'a O)] {
        self.pairs
    }

    /// Hands back the result for `pairs()[index]`, from any thread and in any order.
    /// After `Break`, start no more calls.
    pub fn report(&self, index: usize, result: Result<f64, Failure>) -> ControlFlow<()> {
        (self.report)(index, result)
    }
}

/// What an index remembers of its measure.
///
/// ```
/// let spec = vindex::Spec::new("my-alignment/1").metric(true);
/// assert!(spec.metric);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spec {
    /// The name with its parameters, such as `dtw:window=5`. An index opens only under that name.
    pub name: String,
    /// Whether it is symmetric and satisfies the triangle inequality. Exact search relies on it.
    pub metric: bool,
    /// The command line, for a measure that is a program. It is recorded and never run unasked.
    pub program: Option<String>,
    /// A hash of the measure's code, where there is one. When it or `program` differs from the
    /// stored one, a few known pairs are measured again before the index answers.
    pub revision: u64,
    /// Built-in measures are symmetric and never change, so no calls are spent on checking that.
    pub(crate) built_in: bool,
    /// What a built-in measure needs beyond its name.
    #[serde(with = "format::bytes")]
    pub(crate) setup: Vec<u8>,
}

impl Spec {
    const MATRIX: &str = "matrix";

    /// A measure that is no metric. Put a version in the name, and change it with the measure.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), metric: false, program: None, revision: 0, built_in: false, setup: vec![] }
    }

    /// Declares it a metric or not. A build checks the claim on its sample.
    pub fn metric(self, metric: bool) -> Self {
        Self { metric, ..self }
    }

    /// Sets the hash of the measure's code.
    pub fn revision(self, revision: u64) -> Self {
        Self { revision, ..self }
    }

    pub(crate) fn built_in(name: impl Into<String>, metric: bool) -> Self {
        Self { built_in: true, ..Self::new(name).metric(metric) }
    }

    pub(crate) fn matrix() -> Self {
        Self::built_in(Self::MATRIX, false)
    }

    /// Whether this is one of the crate's own measures.
    pub fn is_built_in(&self) -> bool {
        self.built_in
    }

    /// Whether there is no measure at all, and objects bring their distances.
    pub fn is_matrix(&self) -> bool {
        self.built_in && self.name == Self::MATRIX
    }

    /// Whether both name the same measure, whatever its revision.
    pub(crate) fn names_same(&self, other: &Self) -> bool {
        (&self.name, self.built_in, &self.setup) == (&other.name, other.built_in, &other.setup)
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.program.as_ref().unwrap_or(&self.name))
    }
}

/// Makes a measure of a function. Objects are stored with serde, in a format that is not
/// self-describing: untagged enums and flattened fields need a [`Measure`] of their own.
///
/// ```
/// use vindex::Measure;
/// let gap = vindex::measure::from_fn("gap/1", |a: &f64, b: &f64| Ok((a - b).abs())).metric();
/// assert_eq!(gap.distance(&1.0, &4.0).unwrap(), 3.0);
/// ```
pub fn from_fn<O, F>(name: impl Into<String>, function: F) -> FromFn<O, F>
where
    F: Fn(&O, &O) -> Result<f64, Failure>,
{
    FromFn { spec: Spec::new(name), function: Arc::new(function), object: PhantomData }
}

/// The measure that [`from_fn`] returns.
pub struct FromFn<O, F> {
    spec: Spec,
    function: Arc<F>,
    object: PhantomData<fn(&O)>,
}

impl<O, F> FromFn<O, F> {
    /// Declares the function a metric, which makes exact queries cheap and the default.
    pub fn metric(self) -> Self {
        Self { spec: self.spec.metric(true), ..self }
    }
}

impl<O, F> Clone for FromFn<O, F> {
    fn clone(&self) -> Self {
        Self { spec: self.spec.clone(), function: self.function.clone(), object: PhantomData }
    }
}

impl<O, F> Measure for FromFn<O, F>
where
    O: Serialize + DeserializeOwned + Send + Sync,
    F: Fn(&O, &O) -> Result<f64, Failure> + Send + Sync,
{
    type Object = O;

    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn distance(&self, a: &O, b: &O) -> Result<f64, Failure> {
        (self.function)(a, b)
    }

    fn encode(&self, object: &O) -> Result<Vec<u8>, Failure> {
        let bytes = format::try_encode(object)?;
        // A type that can be written and not read back must fail now, not in a stored index.
        self.decode(&bytes).map_err(|cause| format!("it could not be read back: {cause}"))?;
        Ok(bytes)
    }

    fn decode(&self, bytes: &[u8]) -> Result<O, Failure> {
        format::decode(bytes)
    }
}
