//! Entries from files, from a data frame, or from the records that the Python half makes of users' objects.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use vindex::commands::{self, EntryStream, GivenLabels};
use vindex::input::{Array, Cells, Entries, Frame, Given, Options, Reader};
use vindex::{AnyMeasure, Entry, Error, Object};

use crate::watch::{Watch, from_json};

/// What comes with an object: its id, whether that is only its number, its meta as JSON, and its hint as `f32`s.
type Details = (String, bool, Option<String>, Option<PyBackedBytes>);
/// An object's kind or an array's type, its bytes, an array's shape, and the columns that it came in.
type Payload = (String, PyBackedBytes, Vec<usize>, Vec<Column>);
type Column = (String, GivenCells);

#[derive(FromPyObject)]
enum GivenCells {
    Doubles(PyBackedBytes),
    Texts(Vec<String>),
}

/// Objects, and as JSON the options for reading them and any labels.
#[derive(FromPyObject)]
pub struct Inputs(Objects, #[pyo3(from_py_with = json)] Options, #[pyo3(from_py_with = json)] Option<GivenLabels>);

#[derive(FromPyObject)]
enum Objects {
    Paths(Vec<PathBuf>),
    /// A frame's columns, and the `Beside` that has the details of its objects.
    Frame(Vec<Column>, Py<PyAny>),
    /// An iterator of details and payloads, which is read as it is needed. An exception from it stops the work.
    Records(Py<PyAny>),
}

fn json<T: serde::de::DeserializeOwned>(json: &Bound<'_, PyAny>) -> PyResult<T> {
    from_json(&json.extract::<String>()?)
}

impl Inputs {
    /// The built-in measure that files or a frame call for.
    pub fn measure(self) -> vindex::Result<AnyMeasure> {
        let entries = match self.0 {
            Objects::Paths(paths) => Entries::open(&paths, None, &self.1, &()),
            Objects::Frame(columns, _) => Entries::of_frame(frame(columns), None, &self.1, &()),
            Objects::Records(_) => Err(Error::input("the objects", "they choose no measure")),
        };
        Ok(entries?.measure().clone())
    }

    /// An exception from Python's objects stops the `watch`.
    pub fn watched_by(self, watch: &Watch) -> commands::Inputs<'_> {
        let Self(objects, options, labels) = self;
        let objects = match objects {
            Objects::Paths(paths) => commands::Objects::Files(paths),
            Objects::Frame(columns, beside) => commands::Objects::Memory(Box::new(move |measure, options| {
                Ok(of_frame(Entries::of_frame(frame(columns), Some(measure), options, watch)?, beside, watch))
            })),
            Objects::Records(records) => commands::Objects::Memory(Box::new(move |measure, options| {
                Ok(of_records(records, Reader::new(measure, options, watch)?, watch))
            })),
        };
        commands::Inputs { objects, options, labels }
    }
}

fn frame(columns: Vec<Column>) -> Frame {
    let cells = |given| match given {
        GivenCells::Doubles(bytes) => Cells::Numbers(bytemuck::pod_collect_to_vec(&bytes)),
        GivenCells::Texts(texts) => Cells::Texts(texts),
    };
    Frame(columns.into_iter().map(|(name, given)| (name, cells(given))).collect())
}

/// Runs Python code for an iterator. An exception stops the work, which then ends with it.
fn attached<T>(watch: &Watch, work: impl FnOnce(Python<'_>) -> PyResult<T>) -> vindex::Result<T> {
    Python::attach(work).map_err(|cause| {
        watch.stop(cause);
        Error::Cancelled
    })
}

fn of_frame<'a>(entries: Entries<'a>, beside: Py<PyAny>, watch: &'a Watch) -> EntryStream<'a> {
    let mut entries = entries.map(Some).chain([None]);
    Box::new(std::iter::from_fn(move || {
        let Some(entry) = entries.next()? else {
            return attached(watch, |py| beside.call_method0(py, "finish")).err().map(Err);
        };
        Some(entry.and_then(|entry| {
            let details = attached(watch, |py| {
                let beside = beside.bind(py);
                let own_id = (!entry.is_numbered()).then_some(&entry.id);
                let record = if beside.getattr("makes_hints")?.is_truthy()? { entry.object.to_json() } else { None };
                beside.call_method1("of_record", (own_id, record.map(|record| record.to_string())))?.extract()
            })?;
            with_details(entry, details)
        }))
    }))
}

fn of_records<'a>(records: Py<PyAny>, mut reader: Reader<'a>, watch: &'a Watch) -> EntryStream<'a> {
    Box::new(std::iter::from_fn(move || {
        let next = |py: Python<'_>| records.bind(py).try_iter()?.next().map(|record| record?.extract()).transpose();
        Some(attached(watch, next).transpose()?.and_then(|record| entry(record, &mut reader)))
    }))
}

fn entry((mut details, payload): (Details, Payload), reader: &mut Reader<'_>) -> vindex::Result<Entry<Object>> {
    let id = &details.0;
    let (kind, bytes, shape, columns) = payload;
    if !columns.is_empty() && !["row", "recording"].contains(&kind.as_str()) {
        reader.expect_columns(id, columns.iter().map(|column| column.0.clone()).collect())?;
    }
    let entry = match kind.as_str() {
        "image" => reader.read(id, Given::Image(bytes.to_vec()))?,
        "record" => reader.read(id, Given::Record(String::from_utf8_lossy(&bytes).into_owned()))?,
        "row" => reader.read(id, Given::Row(frame(columns)))?,
        "recording" => reader.read(id, Given::Recording(frame(columns)))?,
        "text" => Entry::new(id, Object::Text(String::from_utf8_lossy(&bytes).into_owned())),
        "opaque" => reader.read(id, Given::Opaque(bytes.to_vec()))?,
        element => reader.read(id, Given::Array(Array::from_bytes(element, shape, bytes.to_vec())?))?,
    };
    // An id that the object has itself comes before its number.
    if details.1 && entry.id != *id {
        details.0.clone_from(&entry.id);
        details.1 = false;
    }
    with_details(entry, details)
}

fn with_details(mut entry: Entry<Object>, (id, is_numbered, meta, hint): Details) -> vindex::Result<Entry<Object>> {
    if let Some(meta) = meta {
        entry.set_meta_json(&meta).map_err(|cause| Error::input(&id, cause))?;
    }
    entry.hint = hint.map(|hint| bytemuck::pod_collect_to_vec(&hint)).or(entry.hint);
    entry.id = id;
    Ok(entry.numbered(is_numbered))
}
