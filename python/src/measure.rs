//! A built-in measure, a program or a Python callable. An executor may run the first and the last.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use pyo3::exceptions::{PyBaseException, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use vindex::commands;
use vindex::measure::{Batch, Cost, Failure, Fatal, NO_MATCH};
use vindex::measures::Program;
use vindex::{AnyMeasure, Measure as _, Object, Spec};

use crate::watch::{VindexError, Watch, from_json, raise};

/// Whether it is a metric, is symmetric, gives scores, and answers both ways.
pub type Claims = (bool, bool, bool, bool);

/// `calling` is JSON.
fn spec(name: &str, (metric, symmetric, similarity, both_ways): Claims, calling: &str) -> PyResult<Spec> {
    let mut spec = Spec::new(name).metric(metric).symmetric(symmetric).similarity(similarity);
    spec.both_ways = both_ways;
    spec.calling = from_json(calling)?;
    Ok(spec)
}

pub fn check_claims((metric, symmetric, similarity, both_ways): Claims, spec: &Spec) -> PyResult<()> {
    commands::check_claims(commands::Claims { metric, symmetric, similarity, both_ways }, spec).map_err(raise)
}

#[pyclass(frozen, from_py_object)]
#[derive(Clone)]
pub struct Measure(pub AnyMeasure);

#[pymethods]
impl Measure {
    #[staticmethod]
    fn built_in(py: Python<'_>, name: &str) -> PyResult<Self> {
        let watch = Watch::new();
        watch.run(py, || AnyMeasure::load(name, &*watch).map(Self))
    }

    /// The built-in measure that an index records, or where it `may_be_absent` the stand-in for any other.
    #[staticmethod]
    fn stored(py: Python<'_>, path: PathBuf, may_be_absent: bool) -> PyResult<Self> {
        let index = Watch::new().run(py, || vindex::Index::open_stored(&path))?;
        let (path, spec) = (path.display(), index.spec());
        if spec.is_built_in() || may_be_absent {
            return Ok(Self(index.measure().clone()));
        }
        match &spec.program {
            Some(line) => Err(VindexError::new_err(format!(
                "{path} was built with the program `{line}`, which is never run unasked; pass a vindex.Program \
                 as measure=, or a function with measure_name={:?}",
                spec.name
            ))),
            None => {
                Err(VindexError::new_err(format!("{path} was built with the measure '{spec}'; pass that as measure=")))
            }
        }
    }

    /// All that a worker needs to know of a built-in measure, a matrix of costs included.
    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        bincode::serialize(&self.0.spec()).map_err(|cause| PyValueError::new_err(cause.to_string()))
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        let spec = bincode::deserialize(bytes).map_err(|cause| PyValueError::new_err(cause.to_string()))?;
        AnyMeasure::from_spec(&spec).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn function(name: &str, claims: Claims, calling: &str, revision: u64, root: Option<PathBuf>) -> PyResult<Self> {
        let mut spec = spec(name, claims, calling)?;
        spec.revision = revision;
        let under = |root| AnyMeasure::from_spec_under(&spec, root);
        root.map_or_else(|| AnyMeasure::from_spec(&spec), under).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn program(
        program: (String, bool, bool, f64, Option<String>),
        name: &str,
        claims: Claims,
        calling: &str,
        root: Option<PathBuf>,
    ) -> PyResult<Self> {
        let (line, is_server, takes_batches, seconds, pick) = program;
        if is_server && pick.is_some() {
            return Err(PyValueError::new_err("pick= is for a command, not a server"));
        }
        let program = match (is_server, takes_batches) {
            (true, true) => Program::batch_server(&line),
            (true, false) => Program::server(&line),
            (false, true) => return Err(PyValueError::new_err("batch=True needs a program with server=True")),
            (false, false) => Program::command(&line),
        };
        let timeout = Duration::try_from_secs_f64(seconds).map_err(|cause| PyValueError::new_err(cause.to_string()))?;
        let mut program = program.map_err(raise)?;
        program.spec = spec(name, claims, calling)?;
        program.pick = pick.map(|pattern| pattern.parse()).transpose().map_err(raise)?;
        program.timeout = timeout;
        program.root = root;
        Ok(Self(program.into()))
    }

    /// Given encoded objects and pairs of their places, `runner` yields each pair's number with its
    /// result, its two results, or its exception. An exception that the runner itself raises ends the work.
    fn run_by(&self, runner: Py<PyAny>, takes_batches: bool) -> Self {
        let plain = self.clone();
        let cost = if takes_batches { Cost::BATCHED } else { Cost::UNKNOWN };
        Self(self.0.clone().run_by(cost, move |batch| {
            Python::attach(|py| plain.run(py, &runner, batch))
                .unwrap_or_else(|cause| _ = batch.report(0, Err(Fatal(cause).into())))
        }))
    }

    #[getter]
    fn name(&self) -> String {
        self.0.spec().name
    }

    #[getter]
    fn is_built_in(&self) -> bool {
        self.0.spec().is_built_in()
    }

    fn check_claims(&self, claims: Claims) -> PyResult<()> {
        check_claims(claims, &self.0.spec())
    }

    /// What a worker runs for a built-in measure.
    fn between(&self, py: Python<'_>, a: &[u8], b: &[u8]) -> PyResult<f64> {
        let distance = py.detach(|| self.0.distance(&self.0.decode(a)?, &self.0.decode(b)?));
        distance.map_err(|cause| PyValueError::new_err(cause.to_string()))
    }
}

/// A file or a record in the form that `_codec.py` decodes.
pub fn tagged_record(json: &str) -> Vec<u8> {
    [b"R", json.as_bytes()].concat()
}

impl Measure {
    pub fn is_program(&self) -> bool {
        self.0.spec().program.is_some()
    }

    fn encoded(&self, object: &Object) -> Result<Vec<u8>, Failure> {
        match object {
            Object::External(external) => Ok(tagged_record(&self.0.json_of(external)?)),
            object => self.0.encode(object),
        }
    }

    fn run(&self, py: Python<'_>, runner: &Py<PyAny>, batch: &Batch<'_, Object>) -> Result<(), Failure> {
        let mut places = HashMap::new();
        let mut encoded = vec![];
        let mut pairs = vec![];
        let mut place = |object: &Object| -> Result<usize, Failure> {
            let place = *places.entry(std::ptr::from_ref(object)).or_insert(encoded.len());
            if place == encoded.len() {
                encoded.push(PyBytes::new(py, &self.encoded(object)?));
            }
            Ok(place)
        };
        // The number in the batch of each pair that the runner gets.
        let mut numbers = vec![];
        for (number, (a, b)) in batch.pairs().iter().enumerate() {
            match place(a).and_then(|a| Ok((a, place(b)?))) {
                Ok(pair) => {
                    pairs.push(pair);
                    numbers.push(number);
                }
                Err(cause) => {
                    if batch.report(number, Err(cause)).is_break() {
                        return Ok(());
                    }
                }
            }
        }
        for item in runner.bind(py).call1((encoded, pairs))?.try_iter()? {
            let (place, value): (usize, Bound<'_, PyAny>) = item?.extract()?;
            let number = numbers[place];
            let result = if value.is_instance_of::<PyBaseException>() {
                Err(PyErr::from_value(value))
            } else if let Ok((there, back)) = value.extract::<(Option<f64>, Option<f64>)>() {
                batch.report_reverse(number, back.unwrap_or(NO_MATCH));
                Ok(there)
            } else {
                value.extract()
            };
            if batch.report(number, result.map(|value| value.unwrap_or(NO_MATCH)).map_err(Failure::from)).is_break() {
                break;
            }
        }
        Ok(())
    }
}
