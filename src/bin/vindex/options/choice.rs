//! How vantage objects are judged, and a matrix is read.

use std::path::Path;

use vindex::select::{Loss, Selection};
use vindex::{Matrix, Monitor};

use crate::context::Context;

/// What `build` and `select` share.
#[derive(clap::Args)]
pub struct ChoiceOptions {
    /// l0, lc:CUTOFF, lk:K or lk:W1+W2+... [default: l0]
    #[arg(long)]
    pub loss: Option<Loss>,
    /// How vantage vectors are compared: euclidean, weighted or weighted:OFFSET [default: euclidean]
    #[arg(long)]
    pub selection: Option<Selection>,
    /// The seed of all random choices [default: 0]
    #[arg(long)]
    pub seed: Option<u64>,
    /// Take the mean of the two directions of a matrix that is not symmetric
    #[arg(long, alias = "symmetrise")]
    symmetrize: bool,
}

impl ChoiceOptions {
    /// One that `may_be_directed` keeps both directions of each pair, unless their mean is asked for.
    pub fn read_matrix(
        &self,
        path: &Path,
        holds_scores: bool,
        may_be_directed: bool,
        context: &Context,
    ) -> vindex::Result<Matrix> {
        context.console.stage("reading the matrix", 0);
        let matrix = if may_be_directed && !self.symmetrize {
            Matrix::read_directed(path, holds_scores)?
        } else {
            Matrix::read_as(path, holds_scores, self.symmetrize)?
        };
        matrix.notes().iter().for_each(|note| context.console.notice(&format!("{}: {note}", path.display())));
        Ok(matrix)
    }
}
