//! `build`: an index of objects, of objects and their matrix, or of a matrix alone.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::inputs::Inputs;
use super::labels::{GivenLabels, of_rows};
use super::matrix::{MatrixFile, Pairs};
use super::open::{Claims, check_claims};
use crate::build::{BuildOptions, Builder, Entry, Summary};
use crate::builtin::{AnyMeasure, MATRIX, Object, Recorded};
use crate::error::{Error, Result};
use crate::input::Purpose;
use crate::measure::Measure;
use crate::monitor::{Monitor, Plan};

/// What to [`build`].
#[derive(Default)]
pub struct Build<'a> {
    /// The objects. With none, they are the rows of the matrix.
    pub inputs: Option<Inputs<'a>>,
    /// With none, files choose a built-in measure.
    pub measure: Option<AnyMeasure>,
    /// Whether that measure is one that these very files have chosen before.
    pub is_guessed: bool,
    /// What the user says of the measure.
    pub claims: Claims,
    /// Distances that are known already.
    pub matrix: Option<MatrixFile>,
    /// The labels of the matrix's rows, where there are no inputs.
    pub row_labels: Option<GivenLabels>,
    /// The settings.
    pub options: BuildOptions,
    /// Replace an index that is there.
    pub force: bool,
    /// Only say what it would cost.
    pub dry_run: bool,
}

/// What [`build`] came to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Built {
    /// The index is there.
    Done(Summary),
    /// It was a dry run.
    Planned(Plan),
}

/// Builds an index in the folder `path`.
pub fn build(path: &Path, request: Build<'_>, monitor: Arc<dyn Monitor>) -> Result<Built> {
    let Build { inputs, measure, is_guessed, claims, matrix: matrix_file, row_labels, options, force, dry_run } =
        request;
    let configured = |builder: Builder<AnyMeasure>| builder.options(options).force(force).monitor(monitor.clone());
    let Some(mut inputs) = inputs else {
        let file = matrix_file.ok_or_else(|| Error::invalid("a build needs objects, a matrix, or both"))?;
        let pairs = file.read_pairs(&*monitor)?;
        let mut no_measure =
            AnyMeasure::named(MATRIX, Some(Recorded { similarity: file.similarity, ..Recorded::default() }), &())?;
        Arc::make_mut(&mut no_measure.spec).lists_only_matches = file.missing.is_some();
        check_claims(claims, &no_measure.spec())?;
        let names = match &pairs {
            Pairs::All(matrix) => (0..matrix.len()).map(|row| matrix.name(row)).collect(),
            Pairs::Matches(sparse) => sparse.names.clone(),
        };
        let labels = of_rows(row_labels, names.iter().cloned(), &*monitor)?;
        if dry_run {
            return Ok(Built::Planned(Plan::new(names.len(), 0, 0.0)));
        }
        let mut builder = configured(Builder::new(no_measure));
        if let Pairs::All(matrix) = &pairs {
            builder = builder.matrix(matrix.clone());
        }
        let entry = |(row, name)| {
            let distances = if let Pairs::Matches(sparse) = &pairs { sparse.matches_of(row) } else { vec![] };
            Entry { label: labels.get(row).cloned().flatten(), distances, ..Entry::new(name, Object::Nothing) }
        };
        return builder.build(path, names.into_iter().enumerate().map(entry)).map(Built::Done);
    };

    inputs.options.exclude.push(path.to_owned());
    inputs.options.exclude.extend(matrix_file.as_ref().map(|file| file.path.clone()));
    let matrix = matrix_file.map(|file| file.read(&*monitor)).transpose()?;
    let purpose = if dry_run { Purpose::Plain } else { Purpose::Build(path) };
    let (measure, entries) = inputs.read_with_measure(measure, is_guessed, &*monitor, purpose)?;
    check_claims(claims, &measure.spec())?;
    let mut builder = configured(Builder::new(measure));
    if let Some(matrix) = matrix {
        builder = builder.matrix(matrix);
    }
    if dry_run { builder.plan(entries).map(Built::Planned) } else { builder.try_build(path, entries).map(Built::Done) }
}
