//! A file of labels: a table of id and label, or one label a line.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::keys::Keyed;
use super::rows::{ID_NAMES, LABEL_NAMES, column_among, column_named};
use crate::error::{Error, Result};
use crate::files::{Lines, Npy, Row, Table};
use crate::monitor::Monitor;

/// Labels from a file, to be matched to objects by id, by unique file name, or by order.
pub struct Labels {
    path: PathBuf,
    in_order: Option<Vec<String>>,
    by_key: Keyed<String>,
    asked: usize,
    given: usize,
    first_unlabelled: Option<String>,
}

impl Labels {
    /// Reads the file. `column` names the labels' column where the table has several.
    pub fn read(path: &Path, column: Option<&str>) -> Result<Self> {
        let (in_order, by_key, asked, given, first_unlabelled) = Default::default();
        let mut labels = Self { path: path.to_owned(), in_order, by_key, asked, given, first_unlabelled };
        if path.is_file() && Npy::is_npy(path)? {
            let array = Npy::open(path)?;
            labels.in_order = Some((0..array.shape.iter().product()).map(|row| array.value(row).to_string()).collect());
            return Ok(labels);
        }
        let mut table = Table::new(Lines::open(path)?, false)?;
        table.skip_titles();
        let mut rows = table.collect::<Result<Vec<_>>>()?;
        split_at_spaces(&mut rows);
        let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let names_labels = column_among(&LABEL_NAMES, rows.first());
        if width <= 1 {
            labels.in_order =
                Some(rows.into_iter().skip(names_labels.iter().len()).flat_map(|row| row.cells).collect());
            return Ok(labels);
        }
        let column = match (column, names_labels) {
            (Some(name), _) => column_named(name, rows.first(), width).map_err(|cause| labels.fault(cause))?,
            (None, Some(column)) => column,
            (None, None) if rows[rows.len() / 2].cells.len() <= 2 => 1,
            (None, None) => {
                let fault = labels.fault(format!("it has several columns ({})", rows[0].cells.join(", ")));
                return Err(fault.remedied("say which holds the labels with [--label-column=]"));
            }
        };
        let key_column =
            column_among(&ID_NAMES, rows.first()).filter(|&key| key != column).unwrap_or(usize::from(column == 0));
        for row in &rows {
            let (key, label) = (row.cell(key_column), row.cell(column).nfc().collect::<String>());
            if let Some(other) = labels.by_key.insert(key, label.clone()).filter(|other| *other != label) {
                return Err(
                    labels.fault(format!("line {}: {key:?} is labelled {label:?} here and {other:?} above", row.line))
                );
            }
        }
        Ok(labels)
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
    pub(super) fn next(&mut self, id: Option<&str>) -> Result<Option<String>> {
        self.asked += 1;
        let Some(id) = id else { return Ok(None) };
        let label = match &self.in_order {
            Some(labels) => labels.get(self.asked - 1).cloned(),
            None => {
                let label = self.by_key.claim(id).map_err(|cause| Error::input(self.path.display(), cause))?;
                label.filter(|label| !label.is_empty()).cloned()
            }
        };
        match label {
            Some(_) => self.given += 1,
            None => _ = self.first_unlabelled.get_or_insert(id.to_owned()),
        }
        Ok(label)
    }

    pub(super) fn finish(self, monitor: &dyn Monitor) -> Result<()> {
        let labels = self.in_order.iter().flatten().chain(self.by_key.claimed());
        let spellings: BTreeSet<_> = labels
            .map(|label| (label.to_lowercase().replace(|c: char| !c.is_alphanumeric() && c != '-', ""), label))
            .collect();
        if let Some((a, b)) = spellings
            .iter()
            .zip(spellings.iter().skip(1))
            .find(|(a, b)| a.0 == b.0 && a.0.len() > 1 && a.1.parse::<f64>().is_err())
        {
            monitor.notice(&format!("{}: {:?} and {:?} count as two classes", self.path.display(), a.1, b.1));
        }
        match (&self.in_order, &self.first_unlabelled) {
            (Some(labels), _) if labels.len() != self.asked => {
                Err(self.fault(format!("it has {} labels, one a line, for {} objects", labels.len(), self.asked)))
            }
            (_, Some(id)) if self.given == 0 => {
                Err(self.fault(format!("none of its ids is that of an object, such as {id:?}")))
            }
            (_, Some(id)) => {
                monitor.notice(&format!(
                    "{} labels {} of {} objects, and not {id:?}",
                    self.path.display(),
                    self.given,
                    self.asked
                ));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn fault(&self, cause: String) -> Error {
        Error::input(self.path.display(), cause)
    }
}

/// One column is two where every line has a first word of its own and more after it.
fn split_at_spaces(rows: &mut [Row]) {
    let halves = |row: &Row| {
        row.cell(0)
            .split_once(' ')
            .filter(|_| row.cells.len() == 1)
            .map(|(key, label)| vec![key.to_owned(), label.trim().to_owned()])
    };
    let Some(split) = rows.iter().map(halves).collect::<Option<Vec<_>>>() else { return };
    if split.iter().map(|cells| &cells[0]).collect::<std::collections::HashSet<_>>().len() == rows.len() {
        rows.iter_mut().zip(split).for_each(|(row, cells)| row.cells = cells);
    }
}
