//! A file of labels: a table of id and label, or one label a line.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::items::{Items, Lookup};
use super::keys::Keyed;
use crate::build::Entry;
use crate::error::{Error, Result};
use crate::files::{Archive, Array, Lines, Stream};
use crate::input::table::{column_named, spelled_plainly};
use crate::monitor::Monitor;
use crate::table::{Look, Row, Spaces, Table, id_column, label_column};

/// What messages call labels that come from no file.
const IN_MEMORY: &str = "the labels";
const WHICH_COLUMN: &str = "say which holds the labels with [--label-column=]";

/// Labels from a file or from memory, to be matched to objects by id, by unique file name, or by order.
pub struct Labels {
    items: Items<String>,
    given: BTreeSet<String>,
}

impl Labels {
    /// Reads the file. `column` names the labels' column where a table has several, or their array in an `.npz`.
    pub fn read(path: &Path, column: Option<&str>) -> Result<Self> {
        let stream = Stream::open(path)?;
        let in_order = |array: Array| Lookup::InOrder(array.len(), Box::new(move |row| array.text(row)));
        let lookup = if stream.head().starts_with(Array::SIGNATURE) {
            in_order(Array::open(stream, usize::MAX)?)
        } else if stream.head().starts_with(Archive::SIGNATURE) {
            in_order(Archive::open(stream)?.array(column, usize::MAX).map_err(|error| error.remedied(WHICH_COLUMN))?)
        } else {
            of_table(Table::new(Lines::new(stream), Spaces::Join)?, path, column)?
        };
        Ok(Self { items: Items::new(path.to_owned(), "labels", lookup), given: BTreeSet::new() })
    }

    /// Labels in memory, one for each object in the order of input. They are read as a column of a file would be.
    pub fn in_order(labels: &[Option<String>]) -> Self {
        let labels = as_labels(labels.iter().map(|label| label.as_deref().unwrap_or_default()));
        Self { items: Items::new(IN_MEMORY.into(), "labels", labels.into()), given: BTreeSet::new() }
    }

    /// Labels in memory, each with the id or the unique file name of its object.
    pub fn by_id(labels: &[(String, Option<String>)]) -> Result<Self> {
        let texts = as_labels(labels.iter().map(|(_, label)| label.as_deref().unwrap_or_default()));
        let pairs = labels.iter().map(|(id, _)| id.as_str()).zip(texts);
        let lookup = keyed(pairs, |_, cause| Error::input(IN_MEMORY, cause))?;
        Ok(Self { items: Items::new(IN_MEMORY.into(), "labels", lookup), given: BTreeSet::new() })
    }

    /// Gives each entry its label, in place of any that it has.
    pub fn onto<'a, O>(
        self,
        mut entries: impl Iterator<Item = Result<Entry<O>>> + 'a,
        monitor: &'a dyn Monitor,
    ) -> impl Iterator<Item = Result<Entry<O>>> + 'a {
        let mut labels = Some(self);
        std::iter::from_fn(move || {
            let Some(entry) = entries.next() else { return labels.take()?.finish(monitor).err().map(Err) };
            let labels = labels.as_mut()?;
            Some(entry.and_then(|mut entry| {
                if let Some(label) = labels.next(Some(&entry.id))? {
                    entry.label = Some(label);
                    entry.origin.has_folder_label = false;
                }
                Ok(entry)
            }))
        })
    }

    /// The label of each of these objects.
    pub fn assign(
        mut self,
        ids: impl IntoIterator<Item = String>,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Option<String>>> {
        let labels = ids.into_iter().map(|id| self.next(Some(&id))).collect::<Result<_>>()?;
        self.finish(monitor).map(|()| labels)
    }

    /// The label of the next object, which has no id if it could not be read.
    pub(in crate::input) fn next(&mut self, id: Option<&str>) -> Result<Option<String>> {
        let label = self.items.next(id)?.filter(|label| !label.is_empty());
        self.given.extend(label.clone());
        Ok(label)
    }

    pub(in crate::input) fn finish(self, monitor: &dyn Monitor) -> Result<()> {
        // Sorting brings together the labels that differ only in their spelling.
        let mut sorted: Vec<_> = self.given.iter().map(|label| (without_spelling(label), label)).collect();
        sorted.sort();
        let alike = sorted.array_windows().find(|[(plain, label), (next_plain, _)]| {
            plain == next_plain && plain.len() > 1 && label.parse::<f64>().is_err()
        });
        if let Some([(_, a), (_, b)]) = alike {
            monitor.warning(&format!("{}: {a:?} and {b:?} count as two classes", self.items.path.display()));
        }
        self.items.finish(monitor)
    }
}

/// A column's cells as labels. Among whole numbers, `3.0` is `3`.
fn as_labels<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let rows: Vec<_> = cells.clone().map(|cell| Row { line: 0, cells: vec![cell.to_owned()] }).collect();
    // The first cell may be a header.
    let are_whole = Look::of(if rows.len() > 1 { &rows[1..] } else { &rows }, 0) == Look::Whole;
    cells.map(|cell| if are_whole { spelled_plainly(cell) } else { cell.nfc().collect() }).collect()
}

/// Collects pairs of id and label. If an id has two labels, `fault` makes the error from the later pair's place.
fn keyed<'a>(
    pairs: impl Iterator<Item = (&'a str, String)>,
    fault: impl Fn(usize, String) -> Error,
) -> Result<Lookup<String>> {
    let mut by_id = Keyed::default();
    for (place, (key, label)) in pairs.enumerate().filter(|(_, (_, label))| !label.is_empty()) {
        if let Some(other) = by_id.insert(key, label.clone()).filter(|other| *other != label) {
            return Err(fault(place, format!("{key:?} is labelled {label:?} here and {other:?} above")));
        }
    }
    Ok(Lookup::ById(by_id))
}

/// A label without its letter case, spaces and punctuation. A point keeps two numbers apart.
fn without_spelling(label: &str) -> String {
    let label = label.to_lowercase();
    let words = label.split(|c: char| !c.is_alphanumeric() && c != '-');
    words.fold(String::new(), |start, word| {
        let joins_numbers = start.ends_with(char::is_numeric) && word.starts_with(char::is_numeric);
        start + if joins_numbers { "." } else { "" } + word
    })
}

fn of_table(mut table: Table, path: &Path, column: Option<&str>) -> Result<Lookup<String>> {
    let fault = |cause: String| Error::input(path.display(), cause);
    table.skip_titles();
    let mut rows = table.collect::<Result<Vec<_>>>()?;
    split_at_spaces(&mut rows);
    let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let by_header = rows.first().and_then(label_column);
    let labels_in = |column| as_labels(rows.iter().map(|row| row.cell(column)));
    if width <= 1 {
        return Ok(labels_in(0).split_off(usize::from(by_header.is_some())).into());
    }
    let column = if let Some(name) = column {
        let named = column_named(name, rows.first(), width).map_err(fault)?;
        named.ok_or_else(|| fault("it has no column \"none\"".into()))?
    } else if by_header.is_some() || rows[rows.len() / 2].cells.len() <= 2 {
        by_header.unwrap_or(1)
    } else {
        return Err(fault(format!("it has several columns ({})", rows[0].cells.join(", "))).remedied(WHICH_COLUMN));
    };
    let key_column = rows.first().and_then(id_column).filter(|&key| key != column).unwrap_or(usize::from(column == 0));
    let keys = rows.iter().map(|row| row.cell(key_column));
    keyed(keys.zip(labels_in(column)), |place, cause| fault(format!("line {}: {cause}", rows[place].line)))
}

/// Splits a single column into ids and labels, if every line has a unique first word and more after it.
fn split_at_spaces(rows: &mut [Row]) {
    let halves = |row: &Row| {
        let [cell] = &row.cells[..] else { return None };
        cell.split_once(' ').map(|(key, label)| vec![key.to_owned(), label.trim().to_owned()])
    };
    let Some(split) = rows.iter().map(halves).collect::<Option<Vec<_>>>() else { return };
    if split.iter().map(|cells| &cells[0]).collect::<HashSet<_>>().len() == rows.len() {
        rows.iter_mut().zip(split).for_each(|(row, cells)| row.cells = cells);
    }
}
