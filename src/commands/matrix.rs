//! `matrix` and `select`, which need no index.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::inputs::Inputs;
use super::labels::{GivenLabels, of_rows};
use super::open::{Claims, check_claims};
use crate::build::Summary;
use crate::builtin::AnyMeasure;
use crate::error::Result;
use crate::input::Purpose;
use crate::matrix::{self, Contents, Matrix, Reading, Sparse};
use crate::measure::{Measure, ValueKind};
use crate::monitor::Monitor;
use crate::select::{Findings, Study};

/// A file of known distances, and how to read it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MatrixFile {
    /// In any format that `docs/matrices.md` lists.
    pub path: PathBuf,
    /// The names of its rows, in place of any that it has.
    pub names: Option<Vec<String>>,
    /// It holds scores, of which more is nearer.
    pub similarity: bool,
    /// Take the mean of each pair's two directions.
    pub symmetrize: bool,
    /// What its holes, and the pairs that a list leaves out, stand for. With `None` they are faults.
    pub missing: Option<Missing>,
    /// The column of a list's values, by name or by number from 1. Of several lines for a pair, the nearest then counts.
    pub value_column: Option<String>,
}

/// What a pair stands for that a matrix lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Missing {
    /// The two do not match at all
    #[serde(alias = "no_match")]
    NoMatch,
}

/// All pairs of a matrix, or only those that match.
pub(super) enum Pairs {
    All(Matrix),
    Matches(Sparse),
}

impl MatrixFile {
    /// Reads it, with both directions of each pair unless their mean is asked for. The `monitor` hears what was made of the file.
    pub fn read(self, monitor: &dyn Monitor) -> Result<Matrix> {
        self.finished(self.open(monitor)?.into_matrix()?, monitor)
    }

    fn open(&self, monitor: &dyn Monitor) -> Result<Contents<'_>> {
        monitor.stage("reading the matrix", 0);
        let values = if self.similarity { ValueKind::Scores } else { ValueKind::Distances };
        let value_column = self.value_column.as_deref();
        matrix::open(&self.path, Reading { values, takes_holes: self.missing.is_some(), value_column })
    }

    /// Reads a symmetric matrix, in the form that takes the least memory.
    pub(super) fn read_pairs(&self, monitor: &dyn Monitor) -> Result<Pairs> {
        let contents = self.open(monitor)?;
        if let Some(mut sparse) = contents.to_sparse(self.symmetrize)? {
            self.names.clone().map_or(Ok(()), |names| sparse.rename(names))?;
            return Ok(Pairs::Matches(sparse));
        }
        let matrix = self.finished(contents.into_matrix()?, monitor)?;
        matrix.require_symmetry().map(|()| Pairs::All(matrix))
    }

    fn finished(&self, mut matrix: Matrix, monitor: &dyn Monitor) -> Result<Matrix> {
        if self.symmetrize {
            matrix = matrix.symmetrized()?;
        }
        for note in matrix.notes() {
            monitor.notice(&format!("the matrix: {note}"));
        }
        match self.names.clone() {
            Some(names) => matrix.named(names),
            None => Ok(matrix),
        }
    }
}

/// Measures all pairs of the inputs. With no `measure`, files choose a built-in one. With an `output`, the matrix is
/// also written there, and a run that is stopped goes on where it was.
pub fn matrix(
    mut inputs: Inputs<'_>,
    measure: Option<AnyMeasure>,
    claims: Claims,
    output: Option<&Path>,
    monitor: &dyn Monitor,
) -> Result<(Summary, Matrix)> {
    if let Some(output) = output {
        inputs.options.outputs.extend([output.to_owned(), Matrix::journal_path(output)]);
    }
    let (measure, entries) = inputs.read_with_measure(measure, false, monitor, Purpose::Plain)?;
    check_claims(claims, &measure.spec())?;
    monitor.stage("reading objects", 0);
    let objects = entries.map(|entry| entry.map(|entry| (entry.id, entry.object))).collect::<Result<Vec<_>>>()?;
    let (calls, matrix) = Matrix::compute(&measure, &objects, output, monitor)?;
    Ok((Summary { objects: objects.len(), calls }, matrix))
}

/// Runs a study of vantage objects on a matrix. The `strategies` take the place of the study's own. They are given by
/// name, and `all` stands for each one that suits the matrix.
pub fn select(
    file: MatrixFile,
    labels: Option<GivenLabels>,
    strategies: &[String],
    mut study: Study,
    monitor: &dyn Monitor,
) -> Result<Findings> {
    let matrix = file.read(monitor)?;
    study.labels = of_rows(labels, (0..matrix.len()).map(|row| matrix.name(row)), monitor)?;
    study.strategies.clear();
    for name in strategies {
        let named =
            if name.eq_ignore_ascii_case("all") { study.all_strategies(matrix.len()) } else { vec![name.parse()?] };
        study.strategies.extend(named);
    }
    study.run(&matrix, monitor)
}
