//! A function as a measure.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::batch::one_each;
use super::{Batch, Calling, Cost, Failure, Measure, Spec};
use crate::format;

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
    FromFn { spec: Spec::new(name), function: Arc::new(function), cost: Cost::UNKNOWN, hint: None }
}

/// Makes a measure of a function of one object against many, which returns a result for each.
///
/// ```
/// use vindex::Measure;
/// let products = |a: &f64, others: &[&f64]| Ok(others.iter().map(|b| a * *b).collect());
/// let product = vindex::measure::from_batch_fn("product/1", products).similarity();
/// assert_eq!(product.distance(&2.0, &-4.0).unwrap(), -8.0);
/// ```
pub fn from_batch_fn<O, F>(name: impl Into<String>, function: F) -> FromFn<O, Many<F>>
where
    F: Fn(&O, &[&O]) -> Result<Vec<f64>, Failure>,
{
    FromFn { spec: Spec::new(name), function: Arc::new(Many(function)), cost: Cost::BATCHED, hint: None }
}

/// Makes a measure of a function that returns the results for `(a, b)` and for `(b, a)`, so that one call serves both.
///
/// ```
/// use vindex::Measure;
/// let climb = |a: &f64, b: &f64| Ok(((b - a).max(0.0), (a - b).max(0.0)));
/// assert_eq!(vindex::measure::from_both_ways_fn("climb/1", climb).distance(&1.0, &4.0).unwrap(), 3.0);
/// ```
pub fn from_both_ways_fn<O, F>(name: impl Into<String>, function: F) -> FromFn<O, BothWays<F>>
where
    F: Fn(&O, &O) -> Result<(f64, f64), Failure>,
{
    let spec = Spec { both_ways: true, ..Spec::new(name) };
    FromFn { spec, function: Arc::new(BothWays(function)), cost: Cost::UNKNOWN, hint: None }
}

/// A function that answers for both directions of a pair.
pub struct BothWays<F>(F);

/// A function of one object against many.
pub struct Many<F>(F);

/// A function of any of these kinds.
pub trait Function<O>: Send + Sync {
    fn one(&self, a: &O, b: &O) -> Result<f64, Failure>;
    fn all(&self, batch: &Batch<'_, O>);
}

impl<O: Sync, F: Fn(&O, &O) -> Result<f64, Failure> + Send + Sync> Function<O> for F {
    fn one(&self, a: &O, b: &O) -> Result<f64, Failure> {
        self(a, b)
    }

    fn all(&self, batch: &Batch<'_, O>) {
        batch.one_by_one(|_, a, b| self(a, b));
    }
}

impl<O: Sync, F: Fn(&O, &[&O]) -> Result<Vec<f64>, Failure> + Send + Sync> Function<O> for Many<F> {
    fn one(&self, a: &O, b: &O) -> Result<f64, Failure> {
        Ok(one_each(self.0(a, &[b])?, 1)?[0])
    }

    fn all(&self, batch: &Batch<'_, O>) {
        batch.one_against_many(&self.0);
    }
}

impl<O: Sync, F: Fn(&O, &O) -> Result<(f64, f64), Failure> + Send + Sync> Function<O> for BothWays<F> {
    fn one(&self, a: &O, b: &O) -> Result<f64, Failure> {
        Ok(self.0(a, b)?.0)
    }

    fn all(&self, batch: &Batch<'_, O>) {
        batch.one_by_one(|index, a, b| {
            let (there, back) = self.0(a, b)?;
            batch.report_reverse(index, back);
            Ok(there)
        });
    }
}

type Hint<O> = Arc<dyn Fn(&O) -> Vec<f32> + Send + Sync>;

/// The measure that [`from_fn`] and its kin return.
pub struct FromFn<O, F> {
    spec: Spec,
    function: Arc<F>,
    cost: Cost,
    hint: Option<Hint<O>>,
}

impl<O, F> FromFn<O, F> {
    /// Declares the function a metric, which makes exact queries cheap and the default.
    pub fn metric(self) -> Self {
        Self { spec: self.spec.metric(true), ..self }
    }

    /// Declares that the order of the arguments does not matter, so that a distance serves both ways.
    pub fn symmetric(self) -> Self {
        Self { spec: self.spec.symmetric(true), ..self }
    }

    /// Declares that the function gives scores, of which more is nearer.
    pub fn similarity(self) -> Self {
        Self { spec: self.spec.similarity(true), ..self }
    }

    /// States what a call costs.
    pub fn costing(self, cost: Cost) -> Self {
        Self { cost, ..self }
    }

    /// Says how to call it, and what to do when a call fails.
    pub fn calling(self, calling: Calling) -> Self {
        Self { spec: Spec { calling, ..self.spec }, ..self }
    }

    /// Gives each object a [hint](Measure::hint).
    pub fn hinted(self, hint: impl Fn(&O) -> Vec<f32> + Send + Sync + 'static) -> Self {
        Self { hint: Some(Arc::new(hint)), ..self }
    }
}

impl<O, F> Clone for FromFn<O, F> {
    fn clone(&self) -> Self {
        Self { spec: self.spec.clone(), function: self.function.clone(), cost: self.cost, hint: self.hint.clone() }
    }
}

impl<O, F> Measure for FromFn<O, F>
where
    O: Serialize + DeserializeOwned + Send + Sync,
    F: Function<O>,
{
    type Object = O;

    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn distance(&self, a: &O, b: &O) -> Result<f64, Failure> {
        self.function.one(a, b)
    }

    fn distances(&self, batch: &Batch<'_, O>) {
        self.function.all(batch);
    }

    fn cost(&self, _: &O) -> Cost {
        self.cost
    }

    fn hint(&self, object: &O) -> Option<Vec<f32>> {
        self.hint.as_ref().map(|hint| hint(object))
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
