//! How vantage objects are judged, and a matrix is read.

use std::path::PathBuf;

use vindex::commands::MatrixFile;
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
}

impl ChoiceOptions {
    pub fn matrix_file(&self, path: PathBuf, similarity: bool) -> MatrixFile {
        MatrixFile { path, names: None, similarity, symmetrize: self.symmetrize }
    }
}
