//! `get`, `export` and `verify`, which need no measure.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::build::Summary;
use crate::builtin::{AnyMeasure, Object};
use crate::error::{Error, Result};
use crate::files::Replacement;
use crate::index::Index;
use crate::monitor::Monitor;

/// A stored object, which serializes as a record that a build would read.
#[derive(Debug, Serialize)]
pub struct Record {
    id: String,
    label: Option<String>,
    meta: Option<Box<RawValue>>,
    #[serde(flatten)]
    payload: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<Vec<f32>>,
}

/// The object with this id. Of a shape, the payload is its outline.
pub fn get(index: &Index<AnyMeasure>, id: &str) -> Result<Record> {
    let entry = index.entry(index.node(id)?)?;
    let mut payload = AnyMeasure::fields_of(&entry.object);
    if let Object::Shape(shape) = &entry.object {
        payload.insert("contour".into(), json!(shape.outline()));
    }
    Ok(Record { meta: entry.meta_json(), id: entry.id, label: entry.label, payload, hint: entry.hint })
}

/// [Exports](Index::export) the index to a file, which is replaced only once the export is whole.
pub fn export(index: &Index<AnyMeasure>, output: &Path) -> Result<Summary> {
    Replacement::of(output)?.write(|file| index.export(file).map(drop).map_err(std::io::Error::other))?;
    Ok(Summary { objects: index.len(), calls: 0 })
}

/// What [`verify`] has found of an index that is sound.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// The number of objects.
    pub objects: usize,
    /// The ids of the objects whose files have changed or gone.
    pub stale: Vec<String>,
    /// For each of those, what is wrong.
    #[serde(skip)]
    pub causes: Vec<Error>,
}

/// [Checks every byte](crate::verify) of an index, and then the files of a program or a function. Those may have
/// moved to `root`.
pub fn verify(path: &Path, root: Option<PathBuf>, monitor: Arc<dyn Monitor>) -> Result<Verified> {
    let objects = crate::index::verify(path, &*monitor)?;
    let mut index = Index::open_stored(path)?.monitor(monitor);
    if let Some(root) = root {
        index = index.with_measure(AnyMeasure::from_spec_under(index.spec(), root)?)?;
    }
    let (stale, causes) = index.stale_objects()?.into_iter().unzip();
    Ok(Verified { objects, stale, causes })
}
