//! Any built-in measure, as a [`Measure`].

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::kind::{Kind, Mismatch};
use super::object::Object;
use super::program::external::External;
use super::program::tagged;
use crate::error::{Failure, Result};
use crate::format;
use crate::measure::{Batch, Cost, Measure, Spec};

/// A built-in measure, a user's [`Program`](crate::measures::Program), or the stand-in for a
/// measure that is not at hand.
///
/// Parse one from a name that `docs/measures.md` lists, such as `shape` or `dtw:window=5,normalize=z`.
#[derive(Clone)]
pub struct AnyMeasure {
    pub(crate) spec: Arc<Spec>,
    pub(crate) kind: Arc<dyn Kind>,
    pub(super) runner: Option<Runner>,
}

/// A host's way to make the calls.
#[derive(Clone)]
pub(super) struct Runner {
    run: Arc<Run>,
    cost: Cost,
}

type Run = dyn Fn(&Batch<'_, Object>) + Send + Sync;

impl AnyMeasure {
    /// This measure with its calls left to `run`, as to [`Measure::distances`]. That makes a function
    /// of a stand-in, or takes a built-in measure to other machines. It runs on the thread that uses the index,
    /// unless its `cost` says that calls are [quick](Cost::of).
    ///
    /// ```
    /// use vindex::{AnyMeasure, Measure, Object, Spec, measure::Cost};
    /// let measure = AnyMeasure::from_spec(&Spec::new("constant/1"))?.run_by(Cost::UNKNOWN, |batch| {
    ///     let _ = (0..batch.pairs().len()).try_for_each(|pair| batch.report(pair, Ok(1.0)));
    /// });
    /// assert_eq!(measure.distance(&Object::Opaque(vec![1]), &Object::Opaque(vec![2])).unwrap(), 1.0);
    /// # Ok::<(), vindex::Error>(())
    /// ```
    pub fn run_by(self, cost: Cost, run: impl Fn(&Batch<'_, Object>) + Send + Sync + 'static) -> Self {
        Self { runner: Some(Runner { run: Arc::new(run), cost }), ..self }
    }

    /// What can be shown of an object as the fields of a record: also a file's path, and a Python function's
    /// texts and numbers.
    pub(crate) fn fields_of(object: &Object) -> serde_json::Map<String, serde_json::Value> {
        let record = match object {
            Object::External(external) => Some(external.to_json()),
            Object::Opaque(bytes) => tagged::external(bytes).ok().as_ref().map(External::to_json),
            object => object.to_json().map(|record| record.to_string()),
        };
        let mut fields: serde_json::Map<_, _> =
            record.and_then(|record| serde_json::from_str(&record).ok()).unwrap_or_default();
        fields.shift_remove("id");
        fields
    }

    /// A file or a record as a server is sent it. A file that has changed or gone is an error.
    pub fn json_of(&self, object: &External) -> Result<String, Failure> {
        let mut json = String::new();
        object.write_json(self.kind.finder(), &mut json).map(|()| json)
    }

    /// Fails if this is a stand-in for a program or a function, and says how to supply that.
    pub fn require_usable(&self) -> Result<()> {
        if self.runner.is_some() { Ok(()) } else { self.kind.why_absent().map_or(Ok(()), Err) }
    }

    fn converted<'a>(&self, object: &'a Object) -> Result<Cow<'a, Object>, Failure> {
        Ok(self.kind.convert(object)?.map_or(Cow::Borrowed(object), Cow::Owned))
    }

    fn check(&self, object: &Object) -> Result<(), Failure> {
        self.kind.check(object).map_err(|cause| self.explain(cause, &[object]))
    }

    /// Converts and checks an object, as storing it would.
    pub(crate) fn accept(&self, object: Object) -> Result<Object, Failure> {
        let object = self.kind.convert(&object)?.unwrap_or(object);
        self.check(&object).map(|()| object)
    }

    fn explain(&self, cause: Failure, objects: &[&Object]) -> Failure {
        if !cause.is::<Mismatch>() {
            return cause;
        }
        let kinds: Vec<_> = objects.iter().map(|object| object.kind()).collect();
        format!("the measure `{}` cannot compare {}", self.spec, kinds.join(" with ")).into()
    }
}

impl Measure for AnyMeasure {
    type Object = Object;

    fn spec(&self) -> Spec {
        Spec::clone(&self.spec)
    }

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        let (a, b) = (self.converted(a)?, self.converted(b)?);
        if let Some(runner) = &self.runner {
            let result = OnceLock::new();
            (runner.run)(&Batch::new(&[(&*a, &*b)], &|_, found| {
                let _ = result.set(found);
                ControlFlow::Break(())
            }));
            return result.into_inner().unwrap_or_else(|| Err("the pair got no result".into()));
        }
        self.kind.distance(&a, &b).map_err(|cause| self.explain(cause, &[&a, &b]))
    }

    fn distances(&self, batch: &Batch<'_, Object>) {
        if let Some(runner) = &self.runner {
            return (runner.run)(batch);
        } else if batch.pairs().first().is_some_and(|pair| self.kind.cost(pair.0).takes_batches()) {
            return batch.one_against_many(|a, others| {
                let others = others.iter().map(|b| self.converted(b)).collect::<Result<Vec<_>, _>>()?;
                self.kind.against(
                    &*self.converted(a)?,
                    &others.iter().map(|b| &**b).collect::<Vec<_>>(),
                    batch.reverse.is_some(),
                )
            });
        } else if batch.reverse.is_some() {
            return batch.one_by_one(|index, a, b| {
                let results = self.kind.against(&*self.converted(a)?, &[&*self.converted(b)?], true)?;
                results[1..].iter().for_each(|&reverse| batch.report_reverse(index, reverse));
                Ok(results[0])
            });
        }
        let per_task = self.kind.pairs_per_task();
        let run = |(task, pairs): (usize, &[(&Object, &Object)])| {
            let report = |place, result| batch.report(task * per_task + place, result);
            let one_by_one = || (0..).zip(pairs).try_for_each(|(place, (a, b))| report(place, self.distance(a, b)));
            if pairs.len() > 1 { self.kind.distances(pairs, &report) } else { None }.unwrap_or_else(one_by_one)
        };
        let _ = match batch.pairs() {
            pairs if pairs.len() <= per_task => run((0, pairs)),
            pairs => pairs.par_chunks(per_task).enumerate().try_for_each(run),
        };
    }

    fn block(&self, rows: &[&Object], columns: &[&Object]) -> Option<Vec<f32>> {
        if self.runner.is_some() {
            return None;
        }
        let objects = rows.iter().chain(columns).map(|object| self.converted(object).ok());
        let objects = objects.collect::<Option<Vec<_>>>()?;
        let objects: Vec<_> = objects.iter().map(|object| &**object).collect();
        self.kind.block(&objects[..rows.len()], &objects[rows.len()..])
    }

    fn cost(&self, object: &Object) -> Cost {
        match &self.runner {
            Some(runner) => runner.cost,
            None => self.kind.cost(object),
        }
    }

    fn processes(&self) -> usize {
        self.kind.processes()
    }

    fn can_be_called(&self) -> bool {
        self.runner.is_some() || self.kind.can_be_called()
    }

    fn hint(&self, object: &Object) -> Option<Vec<f32>> {
        self.kind.hint(&*self.converted(object).ok()?)
    }

    fn encode(&self, object: &Object) -> Result<Vec<u8>, Failure> {
        let object = self.converted(object)?;
        self.check(&object)?;
        match &*object {
            Object::Opaque(bytes) => Ok(bytes.clone()),
            object => format::try_encode(object),
        }
    }

    fn decode(&self, bytes: &[u8]) -> Result<Object, Failure> {
        let object = self.kind.decode(bytes).map_or_else(|| format::decode(bytes), Ok)?;
        // The kernels index by these sizes.
        match &object {
            Object::Series(series) => series.check()?,
            Object::Points(points) => points.check()?,
            _ => {}
        }
        Ok(object)
    }

    fn confirm(&self, object: &Object) -> Result<(), Failure> {
        match (object, self.kind.finder()) {
            (Object::External(external), Some(finder)) if external.path().is_some() => {
                external.argument(finder).map(drop)
            }
            (Object::Nothing, _) => Err("it has no content to measure".into()),
            _ => Ok(()),
        }
    }
}
