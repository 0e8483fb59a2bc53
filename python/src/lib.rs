//! The native part of the Python package. Options and results cross as JSON, and the package's
//! Python half gives them their types and their documentation.

mod build;
mod entries;
mod index;
mod measure;
mod searches;
mod watch;

use std::path::PathBuf;

use pyo3::prelude::*;
use serde::Deserialize;
use vindex::select::Study;
use vindex::{Matrix, Measure as _};

use entries::Inputs;
use measure::Measure;
use watch::{VindexError, Watch, from_json, to_json};

/// An `output` in text is also saved as the `array`.
#[pyfunction]
fn matrix(py: Python<'_>, output: PathBuf, array: PathBuf, measure: Measure, inputs: Inputs) -> PyResult<()> {
    let watch = Watch::new();
    watch.run_under(&measure.0, py, || {
        let entries = inputs.entries(&measure.0, false, &watch, Ok)?;
        let objects = entries.map(|entry| entry.map(|entry| (entry.id, entry.object)));
        Matrix::compute(&measure.0, &objects.collect::<vindex::Result<Vec<_>>>()?, &output, &*watch)?;
        if array == output {
            Ok(())
        } else {
            Matrix::read_as(&output, measure.0.spec().similarity, false)?.write(array)
        }
    })
}

#[derive(Deserialize)]
struct SelectOptions {
    p: usize,
    strategies: Vec<String>,
    loss: String,
    selection: String,
    matrix: build::MatrixFile,
    labels: Vec<Option<String>>,
    runs: usize,
    validate: usize,
    penalty: Option<f64>,
    stop_early: bool,
    seed: u64,
}

#[pyfunction]
fn select(py: Python<'_>, options: &str) -> PyResult<String> {
    let (options, watch) = (from_json::<SelectOptions>(options)?, Watch::new());
    let findings = watch.run_aside(py, || {
        let matrix = options.matrix.read(&watch)?;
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
    module.add_function(wrap_pyfunction!(build::build, module)?)?;
    module.add_function(wrap_pyfunction!(build::measure_for, module)?)?;
    module.add_function(wrap_pyfunction!(build::verify, module)?)?;
    module.add_function(wrap_pyfunction!(build::repair, module)?)?;
    module.add_function(wrap_pyfunction!(matrix, module)?)?;
    module.add_function(wrap_pyfunction!(select, module)?)
}
