//! Builds, and the commands that need no open index.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;
use vindex::{AnyMeasure, BuildOptions, Builder, Index, Matrix, Monitor, Result};

use crate::entries::Inputs;
use crate::labels::{GivenLabels, of_rows};
use crate::measure::Measure;
use crate::watch::{Watch, from_json, to_json};

/// A file of distances that are known, and how to read it.
#[derive(Deserialize)]
pub struct MatrixFile {
    path: PathBuf,
    names: Option<Vec<String>>,
    similarity: bool,
    symmetrize: bool,
}

impl MatrixFile {
    pub fn read(self, may_be_directed: bool, watch: &Watch) -> Result<Matrix> {
        let matrix = if may_be_directed && !self.symmetrize {
            Matrix::read_directed(self.path, self.similarity)?
        } else {
            Matrix::read_as(self.path, self.similarity, self.symmetrize)?
        };
        matrix.notes().iter().for_each(|note| watch.notice(&format!("the matrix: {note}")));
        self.names.into_iter().try_fold(matrix, Matrix::named)
    }
}

#[derive(Deserialize)]
struct Build {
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
pub fn build(py: Python<'_>, path: PathBuf, measure: Measure, inputs: Option<Inputs>, how: &str) -> PyResult<String> {
    let (Build { options, matrix, labels, is_guessed, force, dry_run }, watch) = (from_json(how)?, Watch::new());
    let configured = |builder: Builder<_>| builder.options(options).force(force).monitor(watch.clone());
    let has_objects = inputs.is_some();
    let read_matrix = || matrix.map(|file| file.read(has_objects, &watch)).transpose();
    to_json(&watch.run_under(&measure.0, py, || match (inputs, read_matrix()?) {
        (Some(inputs), matrix) => {
            let builder = configured(matrix.into_iter().fold(Builder::new(measure.0.clone()), Builder::matrix));
            let adjusted = |files| Ok(if dry_run { files } else { vindex::input::Entries::building(files, &path) });
            let entries = inputs.entries(&measure.0, is_guessed, &watch, adjusted)?;
            Ok(if dry_run { json!(builder.plan(entries)?) } else { json!(builder.try_build(&path, entries)?) })
        }
        (None, Some(matrix)) if dry_run => Ok(json!({ "objects": matrix.len(), "calls": 0, "seconds": 0.0 })),
        (None, Some(matrix)) => {
            let labels = of_rows(labels, &matrix, &watch)?;
            Ok(json!(configured(Builder::from_matrix(matrix)).build_rows(&path, &labels)?))
        }
        (None, None) => Err(vindex::Error::input("the build", "it needs objects, a matrix, or both")),
    })?)
}

#[pyfunction]
pub fn measure_for(py: Python<'_>, inputs: Inputs) -> PyResult<Measure> {
    Watch::new().run(py, || inputs.measure().map(Measure))
}

#[pyfunction]
pub fn verify(py: Python<'_>, path: PathBuf, root: Option<PathBuf>) -> PyResult<String> {
    let watch = Watch::new();
    to_json(&watch.run(py, || {
        let (objects, mut index) = (vindex::verify(&path, &*watch)?, Index::open_stored(&path)?.monitor(watch.clone()));
        if let Some(root) = root {
            index = index.with_measure(AnyMeasure::from_spec_under(index.spec(), root)?)?;
        }
        let stale: Vec<_> = index.stale_objects()?.into_iter().map(|(id, _)| id).collect();
        Ok(json!({ "objects": objects, "stale": stale }))
    })?)
}

#[pyfunction]
pub fn repair(py: Python<'_>, path: PathBuf) -> PyResult<String> {
    let watch = Watch::new();
    to_json(&watch.run(py, || vindex::repair(&path, &*watch))?)
}
