//! Entries from files, or from the records that the Python half makes of users' objects.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use vindex::input::{Array, Entries, Options, Reader};
use vindex::{AnyMeasure, Entry, Error, Index, Monitor, Object};

use crate::watch::{Watch, from_json};

/// The id, the label, the meta as JSON, the hint as `f32`s, and the payload.
type Record = (String, Option<String>, Option<String>, Option<Vec<u8>>, Payload);
/// Its kind or an array's type, its bytes, and an array's shape and names.
type Payload = (String, Vec<u8>, Vec<usize>, Option<Vec<String>>);

type Boxed<'a> = Box<dyn Iterator<Item = vindex::Result<Entry<Object>>> + 'a>;

/// Objects, and as JSON the options for reading them.
#[derive(FromPyObject)]
pub struct Inputs(Objects, #[pyo3(from_py_with = options)] Options);

#[derive(FromPyObject)]
enum Objects {
    Paths(Vec<PathBuf>),
    /// An iterator, which is read as it is needed. An exception from it stops the work.
    Records(Py<PyAny>),
}

fn options(json: &Bound<'_, PyAny>) -> PyResult<Options> {
    from_json(&json.extract::<String>()?)
}

impl Inputs {
    pub fn following(self, index: &Index<AnyMeasure>) -> Self {
        Self(self.0, self.1.following(index))
    }

    /// The built-in measure that files call for.
    pub fn measure(&self) -> vindex::Result<AnyMeasure> {
        let paths = if let Objects::Paths(paths) = &self.0 { &paths[..] } else { &[] };
        Ok(Entries::open(paths, None, &self.1, &())?.measure().clone())
    }

    /// With no paths, those that the index knows, which may have moved to `root`.
    pub fn for_sync<'a>(
        self,
        index: &'a Index<AnyMeasure>,
        root: Option<&Path>,
        is_dry: bool,
        watch: &'a Watch,
    ) -> vindex::Result<Boxed<'a>> {
        let measure = index.measure();
        match &self.0 {
            Objects::Paths(paths) => {
                Ok(Box::new(Entries::for_sync(index, measure, (paths, root), &self.1, is_dry, watch)?))
            }
            Objects::Records(_) => self.following(index).entries(measure, false, watch, Ok),
        }
    }

    /// Queries, or a test set.
    pub fn beside<'a>(self, index: &'a Index<AnyMeasure>, watch: &'a Watch) -> vindex::Result<Boxed<'a>> {
        self.following(index).entries(index.measure(), false, watch, |files| Ok(files.labelled_like(index)))
    }

    /// Files choose the measure anew if it `is_guessed`, and their entries are `adjusted`.
    pub fn entries<'a>(
        self,
        measure: &AnyMeasure,
        is_guessed: bool,
        watch: &'a Watch,
        adjusted: impl FnOnce(Entries<'a>) -> vindex::Result<Entries<'a>>,
    ) -> vindex::Result<Boxed<'a>> {
        let (records, options) = match self {
            Self(Objects::Records(records), options) => (records, options),
            Self(Objects::Paths(paths), options) => {
                let files = Entries::open(&paths, (!is_guessed).then_some(measure), &options, watch)?;
                return Ok(Box::new(adjusted(files)?));
            }
        };
        let (mut reader, mut noted) = (Reader::new(measure, &options)?, HashSet::new());
        Ok(Box::new(std::iter::from_fn(move || {
            let next = |py: Python<'_>| records.bind(py).try_iter()?.next().map(|record| record?.extract()).transpose();
            let record = Python::attach(next).map_err(|cause| watch.stop(cause)).transpose()?;
            let entry = record.map_err(|()| Error::Cancelled).and_then(|record| entry(record, &mut reader));
            for note in reader.take_notes().into_iter().filter(|note| noted.insert(note.clone())) {
                entry.iter().for_each(|entry| watch.notice(&format!("{}: {note}", entry.id)));
            }
            Some(entry)
        })))
    }
}

fn entry((id, label, meta, hint, payload): Record, reader: &mut Reader) -> vindex::Result<Entry<Object>> {
    let (kind, bytes, shape, names) = payload;
    let mut entry = match kind.as_str() {
        "image" => reader.image(&id, bytes)?,
        "record" => reader.record(&id, &String::from_utf8_lossy(&bytes))?,
        "text" => Entry::new(&id, Object::Text(String::from_utf8_lossy(&bytes).into_owned())),
        "opaque" => reader.opaque(&id, bytes),
        element => reader.array(&id, Array::from_bytes(element, shape, bytes)?, names)?,
    };
    meta.map_or(Ok(()), |meta| entry.set_meta_json(&meta)).map_err(|cause| Error::input(&id, cause))?;
    entry.hint = hint.map(|hint| hint.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect()).or(entry.hint);
    (entry.id, entry.label) = (id, label.or(entry.label));
    Ok(entry)
}
