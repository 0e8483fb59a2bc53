//! A function as a measure.

use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Failure, Measure, Spec};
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

    /// Declares that the order of the arguments does not matter, so that a distance serves both ways.
    pub fn symmetric(self) -> Self {
        Self { spec: self.spec.symmetric(true), ..self }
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
