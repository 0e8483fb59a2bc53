//! A built-in measure or a Python callable, either of which an executor may run.

use std::collections::HashMap;
use std::sync::Arc;

use pyo3::exceptions::{PyBaseException, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use vindex::measure::{Batch, Failure};
use vindex::{AnyMeasure, Measure as _, Object, Spec};

use crate::watch::{VindexError, Watch, raise};

#[pyclass(frozen, from_py_object)]
#[derive(Clone)]
pub struct Measure {
    /// For a callable, the stand-in that passes stored bytes through.
    pub inner: AnyMeasure,
    /// Given encoded objects and pairs of their places, yields each pair's number with its
    /// distance or its exception.
    runner: Option<Arc<Py<PyAny>>>,
    takes_batches: bool,
}

#[pymethods]
impl Measure {
    #[staticmethod]
    fn built_in(py: Python<'_>, name: &str) -> PyResult<Self> {
        let watch = Watch::new();
        watch.run(py, || AnyMeasure::load(name, &*watch).map(Self::new))
    }

    /// The built-in measure that an index records.
    #[staticmethod]
    fn stored(path: std::path::PathBuf) -> PyResult<Self> {
        let index = vindex::Index::open_stored(&path).map_err(raise)?;
        let (path, spec) = (path.display(), index.spec());
        match &spec.program {
            _ if spec.is_built_in() => Ok(Self::new(index.measure().clone())),
            Some(line) => Err(VindexError::new_err(format!(
                "{path} was built with the program `{line}` as its measure, which only the vindex command runs"
            ))),
            None => {
                Err(VindexError::new_err(format!("{path} was built with the measure '{spec}'; pass that as measure=")))
            }
        }
    }

    /// All that a worker needs to know of a built-in measure, a matrix of costs included.
    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        bincode::serialize(&self.inner.spec()).map_err(|cause| PyValueError::new_err(cause.to_string()))
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        let spec = bincode::deserialize(bytes).map_err(|cause| PyValueError::new_err(cause.to_string()))?;
        AnyMeasure::from_spec(&spec).map(Self::new).map_err(raise)
    }

    #[staticmethod]
    fn function(name: &str, claims: (bool, bool, bool, bool), revision: u64) -> PyResult<Self> {
        let (metric, symmetric, similarity, takes_batches) = claims;
        let spec = Spec::new(name).metric(metric).symmetric(symmetric).similarity(similarity).revision(revision);
        Ok(Self { takes_batches, ..Self::new(AnyMeasure::from_spec(&spec).map_err(raise)?) })
    }

    fn run_by(&self, runner: Py<PyAny>) -> Self {
        Self { runner: Some(Arc::new(runner)), ..self.clone() }
    }

    #[getter]
    fn name(&self) -> String {
        self.inner.spec().name
    }

    #[getter]
    fn metric(&self) -> bool {
        self.inner.spec().metric
    }

    /// What a worker runs for a built-in measure.
    fn between(&self, py: Python<'_>, a: &[u8], b: &[u8]) -> PyResult<f64> {
        let distance = py.detach(|| self.inner.distance(&self.inner.decode(a)?, &self.inner.decode(b)?));
        distance.map_err(|cause| PyValueError::new_err(cause.to_string()))
    }
}

impl Measure {
    pub fn new(inner: AnyMeasure) -> Self {
        Self { inner, runner: None, takes_batches: false }
    }

    fn run(&self, py: Python<'_>, runner: &Py<PyAny>, batch: &Batch<'_, Object>) -> Result<(), Failure> {
        let (mut places, mut encoded, mut pairs) = (HashMap::new(), vec![], vec![]);
        let mut place = |object: &Object| -> Result<usize, Failure> {
            let place = *places.entry(std::ptr::from_ref(object)).or_insert(encoded.len());
            if place == encoded.len() {
                encoded.push(PyBytes::new(py, &self.inner.encode(object)?));
            }
            Ok(place)
        };
        for (a, b) in batch.pairs() {
            pairs.push((place(a)?, place(b)?));
        }
        for item in runner.bind(py).call1((encoded, pairs))?.try_iter()? {
            let (number, value): (usize, Bound<'_, PyAny>) = item?.extract()?;
            let distance =
                if value.is_instance_of::<PyBaseException>() { Err(PyErr::from_value(value)) } else { value.extract() };
            if batch.report(number, distance.map_err(Failure::from)).is_break() {
                break;
            }
        }
        Ok(())
    }
}

impl vindex::Measure for Measure {
    type Object = Object;

    fn spec(&self) -> Spec {
        self.inner.spec()
    }

    /// The index measures only in batches.
    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        self.inner.distance(a, b)
    }

    fn distances(&self, batch: &Batch<'_, Object>) {
        match &self.runner {
            None => self.inner.distances(batch),
            Some(_) if batch.pairs().is_empty() => {}
            Some(runner) => {
                Python::attach(|py| self.run(py, runner, batch)).unwrap_or_else(|cause| _ = batch.report(0, Err(cause)))
            }
        }
    }

    fn takes_batches(&self) -> bool {
        self.takes_batches
    }

    fn hint(&self, object: &Object) -> Option<Vec<f32>> {
        self.inner.hint(object)
    }

    fn is_quick(&self) -> bool {
        self.runner.is_none()
    }

    fn encode(&self, object: &Object) -> Result<Vec<u8>, Failure> {
        self.inner.encode(object)
    }

    fn decode(&self, bytes: &[u8]) -> Result<Object, Failure> {
        self.inner.decode(bytes)
    }
}
