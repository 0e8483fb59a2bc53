//! The commands that need no open index.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use serde::Deserialize;
use vindex::BuildOptions;
use vindex::commands::{self, Build, Claims, GivenLabels, MatrixFile};
use vindex::select::Study;

use crate::entries::Inputs;
use crate::measure::Measure;
use crate::watch::{Watch, from_json, to_json};

#[derive(Deserialize)]
struct BuildRequest {
    options: BuildOptions,
    matrix: Option<MatrixFile>,
    /// Those of a matrix's rows, where there are no objects.
    labels: Option<GivenLabels>,
    is_guessed: bool,
    force: bool,
    dry_run: bool,
}

/// The summary, or for a dry run the plan. With no `inputs`, the objects are the matrix's rows.
#[pyfunction]
pub fn build(
    py: Python<'_>,
    path: PathBuf,
    measure: Option<Measure>,
    inputs: Option<Inputs>,
    how: &str,
) -> PyResult<String> {
    let BuildRequest { options, matrix, labels, is_guessed, force, dry_run } = from_json(how)?;
    let watch = Watch::new();
    let is_program = measure.as_ref().is_some_and(Measure::is_program);
    let request = Build {
        inputs: inputs.map(|inputs| inputs.watched_by(&watch)),
        measure: measure.map(|measure| measure.0),
        is_guessed,
        // They were checked when the measure was made.
        claims: Claims::default(),
        matrix,
        row_labels: labels,
        options,
        force,
        dry_run,
    };
    to_json(&watch.run_under(is_program, py, || commands::build(&path, request, watch.clone()))?)
}

#[pyfunction]
pub fn measure_for(py: Python<'_>, inputs: Inputs) -> PyResult<Measure> {
    Watch::new().run(py, || inputs.measure().map(Measure))
}

/// Whether the index in a folder remembers that its measure answers both ways. Any fault is left for its opening.
#[pyfunction]
pub fn answers_both_ways(py: Python<'_>, path: PathBuf) -> PyResult<bool> {
    Watch::new().run(py, || Ok(vindex::Index::open_stored(path).is_ok_and(|index| index.spec().both_ways)))
}

#[pyfunction]
pub fn verify(py: Python<'_>, path: PathBuf, root: Option<PathBuf>) -> PyResult<String> {
    let watch = Watch::new();
    to_json(&watch.run(py, || commands::verify(&path, root, watch.clone()))?)
}

#[pyfunction]
pub fn repair(py: Python<'_>, path: PathBuf) -> PyResult<String> {
    let watch = Watch::new();
    to_json(&watch.run(py, || vindex::repair(&path, &*watch))?)
}

/// The cells as `f32`s, unless they are in an `output` that `is_mapped`.
#[pyfunction]
pub fn matrix(
    py: Python<'_>,
    output: Option<PathBuf>,
    is_mapped: bool,
    measure: Measure,
    inputs: Inputs,
) -> PyResult<Option<Bound<'_, PyByteArray>>> {
    let watch = Watch::new();
    let inputs = inputs.watched_by(&watch);
    let (_, matrix) = watch.run_under(measure.is_program(), py, || {
        commands::matrix(inputs, Some(measure.0.clone()), Claims::default(), output.as_deref(), &*watch)
    })?;
    if is_mapped {
        return Ok(None);
    }
    Ok(Some(PyByteArray::new(py, bytemuck::cast_slice(matrix.view().to_slice().unwrap_or_default()))))
}

#[derive(Deserialize)]
struct SelectRequest {
    p: usize,
    strategies: Vec<String>,
    loss: String,
    selection: String,
    matrix: MatrixFile,
    labels: Option<GivenLabels>,
    runs: usize,
    validate: usize,
    penalty: Option<f64>,
    stop_early: bool,
    seed: u64,
}

#[pyfunction]
pub fn select(py: Python<'_>, request: &str) -> PyResult<String> {
    let request: SelectRequest = from_json(request)?;
    let watch = Watch::new();
    to_json(&watch.run_aside(py, || {
        let mut study = Study::new(request.p);
        study.loss = request.loss.parse()?;
        study.selection = request.selection.parse()?;
        study.runs = request.runs;
        study.splits = request.validate;
        study.penalty = request.penalty;
        study.stop_early = request.stop_early;
        study.seed = request.seed;
        commands::select(request.matrix, request.labels, &request.strategies, study, &*watch)
    })?)
}
