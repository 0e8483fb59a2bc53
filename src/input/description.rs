//! What an index remembers of how its inputs were read. It is stored as JSON, so these names are
//! part of the format.

use serde::{Deserialize, Serialize};

use super::options::{IdFrom, Options, SeriesIn};
use crate::builtin::Background;
use crate::table::Look;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    #[serde(flatten)]
    pub choices: Choices,
    /// The inputs of the build, or of the last sync.
    pub inputs: Vec<Input>,
    /// The folders within those that were mount points then, stored as an input's path is.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<String>,
    /// These are set by the first input that shows them.
    pub table: Option<Sheet>,
    pub channels: Option<Channels>,
    pub hint_names: Option<Vec<String>>,
    /// The arrays of an `.npz` that held the ids and the labels.
    pub name_arrays: [Option<String>; 2],
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// As ids spell it.
    pub name: String,
    /// Absolute, or relative to the folder around the index.
    pub path: String,
}

/// The options that hold for later commands as they were given.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub records: bool,
    pub by_position: bool,
    pub series_in: Option<SeriesIn>,
    pub time_column: Option<String>,
    pub array: Option<String>,
    pub id_from: Option<IdFrom>,
    pub background: Option<Background>,
}

impl Choices {
    pub fn overruled_by(self, options: &Options) -> Self {
        let given_or = |given: &Vec<String>, own| if given.is_empty() { own } else { given.clone() };
        Self {
            include: given_or(&options.include, self.include),
            exclude: given_or(&options.exclude_patterns, self.exclude),
            records: (options.records || self.records) && !options.no_records,
            by_position: options.by_position || self.by_position,
            series_in: options.series_in.or(self.series_in),
            time_column: options.time_column.clone().or(self.time_column),
            array: options.array.clone().or(self.array),
            id_from: options.id_from.or(self.id_from),
            background: options.background.or(self.background),
        }
    }
}

/// A table's columns.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sheet {
    /// The names of the value columns, if it had a header.
    pub names: Option<Vec<String>>,
    /// Whether the names come from a comment, which may have been prose.
    pub has_comment: bool,
    /// Whether the user has said that it has no header.
    pub is_headless: bool,
    /// The values in a row, unless rows differed in that.
    pub values: Option<usize>,
    /// The other columns, from left to right.
    pub asides: Vec<Aside>,
    /// Whether the first value was a whole number in every row, as where series start from 0.
    pub starts_whole: bool,
    /// Whether the user has said that no column holds labels.
    pub is_unlabelled: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Aside {
    pub role: Role,
    pub name: Option<String>,
    /// The values that stand before it.
    pub after: usize,
    pub look: Look,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Id,
    Label,
    /// Row numbers and remarks.
    Other,
}

/// The axes of a series in an array.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Channels {
    pub count: usize,
    pub first: bool,
}
