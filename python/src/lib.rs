//! The native part of the Python package. Options and results cross as JSON, and the package's
//! Python half gives them their types and their documentation.

mod build;
mod entries;
mod index;
mod labels;
mod measure;
mod searches;
mod watch;

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use serde::Deserialize;
use vindex::Matrix;
use vindex::select::Study;

use entries::Inputs;
use measure::Measure;
use watch::{VindexError, Watch, from_json, to_json};

/// The cells as `f32`s, unless they are in an `output` that `is_mapped`.
#[pyfunction]
fn matrix(
    py: Python<'_>,
    output: Option<PathBuf>,
    is_mapped: bool,
    measure: Measure,
    inputs: Inputs,
) -> PyResult<Option<Bound<'_, PyByteArray>>> {
    let (watch, measure) = (Watch::new(), measure.0);
    let matrix = watch.run_under(&measure, py, || {
        let outputs = output.iter().flat_map(|output| [output.clone(), Matrix::journal_path(output)]);
        let entries = inputs.beside_outputs(outputs).entries(&measure, false, &watch, Ok)?;
        let objects =
            entries.map(|entry| entry.map(|entry| (entry.id, entry.object))).collect::<vindex::Result<Vec<_>>>()?;
        let Some(output) = output else { return Matrix::of_objects(&measure, &objects, &*watch).map(Some) };
        let (_, matrix) = Matrix::compute_and_keep(&measure, &objects, &output, &*watch)?;
        Ok((!is_mapped).then_some(matrix))
    })?;
    Ok(matrix.map(|matrix| PyByteArray::new(py, bytemuck::cast_slice(matrix.view().to_slice().unwrap_or_default()))))
}

#[derive(Deserialize)]
struct SelectOptions {
    p: usize,
    strategies: Vec<String>,
    loss: String,
    selection: String,
    matrix: build::MatrixFile,
    labels: Option<labels::GivenLabels>,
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
        let matrix = options.matrix.read(false, &watch)?;
        let mut study = Study::new(options.p)
            .loss(options.loss.parse()?)
            .selection(options.selection.parse()?)
            .labels(labels::of_rows(options.labels, &matrix, &watch)?)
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
