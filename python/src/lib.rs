//! The native part of the Python package. Options and results cross as JSON, and the package's
//! Python half gives them their types and their documentation.

mod entries;
mod index;
mod measure;
mod watch;

use std::path::PathBuf;

use pyo3::prelude::*;
use serde::Deserialize;
use vindex::select::Study;
use vindex::{Builder, Matrix, Monitor};

use entries::Inputs;
use measure::Measure;
use watch::{VindexError, Watch, from_json, to_json};

#[pyfunction]
fn build(
    py: Python<'_>,
    path: PathBuf,
    measure: Measure,
    is_guessed: bool,
    inputs: Inputs,
    options: &str,
    force: bool,
) -> PyResult<u64> {
    let (options, watch) = (from_json(options)?, Watch::new());
    let builder = Builder::new(measure.clone()).options(options).force(force).monitor(watch.clone());
    watch.run(py, || {
        let entries = inputs.entries(&measure.inner, is_guessed, &watch, |files| Ok(files.building(&path)))?;
        Ok(builder.try_build(&path, entries)?.calls)
    })
}

#[pyfunction]
fn measure_for(py: Python<'_>, inputs: Inputs) -> PyResult<Measure> {
    Watch::new().run(py, || inputs.measure().map(Measure::new))
}

#[pyfunction]
fn matrix(py: Python<'_>, output: PathBuf, measure: Measure, inputs: Inputs) -> PyResult<u64> {
    let watch = Watch::new();
    watch.run(py, || {
        let entries = inputs.entries(&measure.inner, false, &watch, Ok)?;
        let objects = entries.map(|entry| entry.map(|entry| (entry.id, entry.object)));
        Matrix::compute(&measure, &objects.collect::<vindex::Result<Vec<_>>>()?, &output, &*watch)
    })
}

#[derive(Deserialize)]
struct SelectOptions {
    p: usize,
    strategies: Vec<String>,
    loss: String,
    selection: String,
    names: Option<Vec<String>>,
    labels: Vec<Option<String>>,
    runs: usize,
    validate: usize,
    penalty: Option<f64>,
    stop_early: bool,
    symmetrize: bool,
    similarity: bool,
    seed: u64,
}

#[pyfunction]
fn select(py: Python<'_>, path: PathBuf, options: &str) -> PyResult<String> {
    let (options, watch) = (from_json::<SelectOptions>(options)?, Watch::new());
    let findings = watch.run_aside(py, || {
        let mut matrix = Matrix::read_as(path, options.similarity, options.symmetrize)?;
        matrix.notes().iter().for_each(|note| watch.notice(&format!("the matrix: {note}")));
        if let Some(names) = options.names {
            matrix = matrix.named(names)?;
        }
        let mut study = Study::new(options.p)
            .loss(options.loss.parse()?)
            .selection(options.selection.parse()?)
            .labels(options.labels)
            .runs(options.runs)
            .validate(options.validate)
            .stop_early(options.stop_early)
            .seed(options.seed);
        if let Some(cost) = options.penalty {
            study = study.penalty(cost);
        }
        let mut strategies = vec![];
        for name in &options.strategies {
            strategies.extend(if name == "all" { study.all_strategies(matrix.len()) } else { vec![name.parse()?] });
        }
        study.strategies(strategies).run(&matrix, &*watch)
    })?;
    to_json(&findings)
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VindexError", module.py().get_type::<VindexError>())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Measure>()?;
    module.add_class::<index::Index>()?;
    module.add_function(wrap_pyfunction!(build, module)?)?;
    module.add_function(wrap_pyfunction!(measure_for, module)?)?;
    module.add_function(wrap_pyfunction!(matrix, module)?)?;
    module.add_function(wrap_pyfunction!(select, module)?)
}
