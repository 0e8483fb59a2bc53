//! Entries from the records that the Python half makes of users' objects.

use pyo3::prelude::*;
use vindex::measures::Series;
use vindex::{Entry, Error, Object, input};

use crate::measure::Measure;
use crate::watch::Watch;

/// The id, the label, the meta as JSON, the hint as `f32`s, and the payload's kind, bytes and channels.
pub type Record = (String, Option<String>, Option<String>, Option<Vec<u8>>, (String, Vec<u8>, usize));

pub fn entry(
    (id, label, meta, hint, (kind, bytes, channels)): Record,
    measure: &Measure,
) -> vindex::Result<Entry<Object>> {
    let numbers = || bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect::<Vec<_>>();
    let mut entry = match kind.as_str() {
        "image" => input::from_image(&id, bytes, &measure.inner)?,
        "record" => input::from_json(&id, &String::from_utf8_lossy(&bytes), &measure.inner)?,
        "text" => Entry::new(&id, Object::Text(String::from_utf8_lossy(&bytes).into_owned())),
        "vector" => Entry::new(&id, Object::Vector(numbers())),
        "series" => {
            Entry::new(&id, Object::Series(Series::new(numbers(), channels).map_err(|cause| Error::input(&id, cause))?))
        }
        _ => Entry::new(&id, Object::Opaque(bytes)),
    };
    entry.meta = meta
        .map(|meta| serde_json::from_str(&meta))
        .transpose()
        .map_err(|cause| Error::input(&id, cause))?
        .or(entry.meta);
    entry.hint = hint.map(|hint| hint.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect()).or(entry.hint);
    (entry.id, entry.label) = (id, label.or(entry.label));
    Ok(entry)
}

/// Reads a Python iterator as it is needed. An exception from it stops the work.
pub struct Entries<'a> {
    records: Py<PyAny>,
    measure: &'a Measure,
    watch: &'a Watch,
}

impl<'a> Entries<'a> {
    pub fn new(records: Py<PyAny>, measure: &'a Measure, watch: &'a Watch) -> Self {
        Self { records, measure, watch }
    }
}

impl Iterator for Entries<'_> {
    type Item = vindex::Result<Entry<Object>>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = |py: Python<'_>| {
            self.records.bind(py).try_iter()?.next().map(|record| record?.extract::<Record>()).transpose()
        };
        Some(match Python::attach(next).transpose()? {
            Ok(record) => entry(record, self.measure),
            Err(cause) => {
                self.watch.stop(cause);
                Err(Error::Cancelled)
            }
        })
    }
}
