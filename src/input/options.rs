//! How inputs are read.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::builtin::Background;
use crate::index::Index;
use crate::measure::Measure;

/// How inputs are read. A build remembers that; see [`following`](Self::following).
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Options {
    /// Take from folders only the files whose name or path matches one of these patterns.
    pub include: Vec<String>,
    /// Leave out the files and folders whose name or path matches one of these.
    pub exclude_patterns: Vec<String>,
    /// Files and folders to pass over this once, such as the index itself.
    pub exclude: Vec<PathBuf>,
    /// Files that the command will write. Folders pass over them, and one that is named as an input is an error.
    pub outputs: Vec<PathBuf>,
    /// Pass over objects that cannot be read, with a notice for each.
    pub skip_bad: bool,
    /// Under a program, read files as records instead of taking each as one object.
    pub records: bool,
    /// Under a program, take each file as one object, whatever the index remembers.
    pub no_records: bool,
    /// A table's column of ids: its name, its number from 1, or `none`. In an `.npz` it may name an array.
    pub id_column: Option<String>,
    /// The column of labels, named like `id_column`: in the labels file if there is one, and else in a table.
    pub label_column: Option<String>,
    /// The column of the time, named like `id_column`, in a table whose series run down the rows.
    pub time_column: Option<String>,
    /// Whether a table's first row names its columns; `None` to tell from the content.
    pub header: Option<bool>,
    /// Match columns to the index's by position, and not by name.
    pub by_position: bool,
    /// Where the series of a table lie. It makes `dtw` the measure, if none is named.
    pub series_in: Option<SeriesIn>,
    /// Whether a series in an array is channels x steps, and not steps x channels. It too chooses `dtw`.
    pub channels_first: Option<bool>,
    /// The array to take from an `.npz` of several.
    pub array: Option<String>,
    /// What ids are made of, where the usual ones would not be unique.
    pub id_from: Option<IdFrom>,
    /// Which side of a silhouette is its background; `None` to tell from the border.
    pub background: Option<Background>,
    /// A file of labels.
    pub labels: Option<PathBuf>,
    /// A file of hints: a `.npy` array or a table, by id or in the order of input.
    pub hints: Option<PathBuf>,
    /// A command such as `prog {a}`, which prints the hint of each object that brings none.
    pub hint_cmd: Option<String>,
    /// Never read ahead in a pipe, since its writer may be waiting for an answer to each line.
    pub interactive: bool,
    /// What an index remembers, as it stores that.
    #[serde(skip)]
    pub(super) remembered: Option<String>,
}

impl Options {
    /// Reads inputs as those of `index` were read, in all that these options leave open.
    pub fn following<M: Measure>(self, index: &Index<M>) -> Self {
        Self { remembered: Some(index.snapshot().manifest.reading.clone()), ..self }
    }
}

/// Where the series of a table lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SeriesIn {
    /// Each row is a series.
    Rows,
    /// Time runs down the rows, and each column is a series.
    Columns,
    /// Time runs down the rows, and each file is one series whose columns are its channels.
    Files,
}

/// What ids are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum IdFrom {
    /// An object's own id, or a sequence's first word.
    Name,
    /// An object's own id, or a sequence's whole header.
    Header,
    /// FILE:ROW, whatever an object calls itself.
    Row,
}
