//! What a column holds, by its name and by its cells.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::number::{is_missing, is_number, whole_number};
use super::row::{Row, count_up};

const ID_NAMES: [&str; 6] = ["id", "name", "file", "filename", "sampleid", "sample"];
const LABEL_NAMES: [&str; 4] = ["label", "class", "labels", "category"];
/// These may be classes, or quantities like any other.
const CLASS_NAMES: [&str; 4] = ["target", "species", "group", "cluster"];

pub(crate) fn id_column(header: &Row) -> Option<usize> {
    header.column_among(&ID_NAMES).or_else(|| header.column_among(&["#sampleid"]))
}

pub(crate) fn label_column(header: &Row) -> Option<usize> {
    header.column_among(&LABEL_NAMES)
}

/// Whether names only count their columns, as `0, 1, 2` and `V1, V2, V3` do.
pub(crate) fn are_generic(names: &[String]) -> bool {
    fn parts(name: &str) -> Option<(&str, u64)> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        Some((stem, name[stem.len()..].parse().ok()?))
    }
    let Some((stem, first @ 0..=2)) = names.first().and_then(|name| parts(name)) else { return false };
    (first..).zip(names).all(|(count, name)| parts(name) == Some((stem, count)))
}

/// What the filled cells of a column have in common.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Look {
    Empty,
    Text,
    Whole,
    Fractions,
}

impl Look {
    pub fn of(rows: &[Row], column: usize) -> Self {
        let cells = || rows.iter().map(|row| row.cell(column)).filter(|cell| !is_missing(cell));
        let count = cells().count();
        if count == 0 {
            Self::Empty
        } else if cells().filter(|cell| is_number(cell)).count() * 2 < count {
            Self::Text
        } else if cells().all(|cell| whole_number(cell).is_some()) {
            Self::Whole
        } else {
            Self::Fractions
        }
    }
}

/// Whether a column has text, and no number at all.
pub(crate) fn is_remark(rows: &[Row], column: usize) -> bool {
    Look::of(rows, column) == Look::Text && !rows.iter().any(|row| row.has_number(column))
}

/// Whether a column is the index of a data frame that has been saved twice, or reset.
pub(crate) fn is_row_index(header: &Row, rows: &[Row], column: usize) -> bool {
    let name = header.cell(column);
    name.starts_with("Unnamed: ") && column < 2 || ["index", "level_0"].contains(&name) && counts_rows(rows, column)
}

/// Whether a column numbers the rows, as pandas and R do.
pub(crate) fn counts_rows(rows: &[Row], column: usize) -> bool {
    count_up(rows.iter().map(|row| row.cell(column)))
}

/// Looks for a first or last value that is really a class: a few whole numbers beside fractions. It
/// sees every row, since files are often sorted by class.
pub(crate) struct ClassWatch {
    rows: usize,
    /// The first and the last column's numbers, while those are whole and few.
    ends: [Option<HashSet<i64>>; 2],
    has_fractions: Vec<bool>,
    is_series: bool,
}

impl ClassWatch {
    const MOST_CLASSES: usize = 1000;
    /// In a series of this many steps, a whole first or last step stands out even if it takes many values.
    const LONG_SERIES: usize = 8;

    /// `names` are the headers of the value columns. Outside a series, a column named as a quantity is not watched.
    pub fn new(names: Option<&[String]>, is_series: bool) -> Self {
        let may_be_class = |name: &String| CLASS_NAMES.contains(&name.to_lowercase().as_str());
        let watches_both = is_series || names.is_none_or(are_generic);
        let names = names.unwrap_or_default();
        let watch = |name: Option<&String>| (watches_both || name.is_some_and(may_be_class)).then(HashSet::new);
        Self { rows: 0, ends: [watch(names.first()), watch(names.last())], has_fractions: vec![], is_series }
    }

    pub fn see(&mut self, values: &[f64]) {
        self.rows += 1;
        if self.rows > 1 && values.len() != self.has_fractions.len() {
            self.ends[1] = None;
        }
        for (end, value) in self.ends.iter_mut().zip([values.first(), values.last()]) {
            match (end.as_mut(), value) {
                (Some(seen), Some(&value)) if value.fract() == 0.0 => _ = seen.insert(value as i64),
                _ => *end = None,
            }
            end.take_if(|seen| seen.len() > Self::MOST_CLASSES);
        }
        if self.ends.iter().any(Option::is_some) {
            self.has_fractions.resize(values.len().max(self.has_fractions.len()), false);
            self.has_fractions.iter_mut().zip(values).for_each(|(has, value)| *has |= value.fract() != 0.0);
        }
    }

    /// The place among the values of a column that looks like a class, if there is one.
    pub fn verdict(&self) -> Option<usize> {
        let width = self.has_fractions.len();
        let fractional = self.has_fractions.iter().filter(|has| **has).count();
        // A series may start from 0, and a sparse table has columns of nothing else.
        let stands_out = self.rows >= 4 && fractional >= 2 && fractional * 3 >= (width - 1) * 2;
        let is_few = |seen: &HashSet<i64>| {
            seen.len() > 1 && (seen.len() * 2 <= self.rows || self.is_series && width >= Self::LONG_SERIES)
        };
        let end = self.ends.iter().position(|end| stands_out && end.as_ref().is_some_and(is_few))?;
        Some(end * (width - 1))
    }
}
