//! How inputs are read.

use std::path::PathBuf;

/// How inputs are read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Take from folders only the files whose name or path matches one of these patterns.
    pub include: Vec<String>,
    /// Pass over objects that cannot be read, with a notice for each.
    pub skip_bad: bool,
    /// Under a program, read files as records instead of taking each as one object.
    pub records: bool,
    /// A table's column of ids: its name, or its number from 1.
    pub id_column: Option<String>,
    /// The column of labels, in the labels file if there is one, and else in a table.
    pub label_column: Option<String>,
    /// Whether a table's first row names its columns; `None` to tell from the content.
    pub header: Option<bool>,
    /// A file of labels.
    pub labels: Option<PathBuf>,
    /// A file of hints: a `.npy` array or a table, by id or in the order of input.
    pub hints: Option<PathBuf>,
    /// A command such as `prog {a}`, which prints the hint of each object that brings none.
    pub hint_cmd: Option<String>,
    /// Files and folders to pass over, such as the index itself.
    pub exclude: Vec<PathBuf>,
    /// Never read ahead in a pipe, since its writer may be waiting for an answer to each line.
    pub interactive: bool,
}
