//! How vantage objects are judged, and a matrix is read.

use std::path::PathBuf;

use vindex::commands::{MatrixFile, Missing};
use vindex::select::{Loss, Selection};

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
    /// What a matrix's holes, and the pairs that a list leaves out, stand for [default: they are faults]
    #[arg(long, value_name = "WHAT")]
    missing: Option<Missing>,
    /// A list's column of values, by name or by number from 1; of several lines for a pair, the nearest counts
    #[arg(long, value_name = "COLUMN")]
    value_column: Option<String>,
}

impl ChoiceOptions {
    pub fn matrix_file(&self, path: PathBuf, similarity: bool) -> MatrixFile {
        let value_column = self.value_column.clone();
        MatrixFile { path, names: None, similarity, symmetrize: self.symmetrize, missing: self.missing, value_column }
    }
}
