//! Finds the files that an index's objects came from, for a page to show and to link to.

use std::path::{Path, PathBuf};

use super::description::Description;
use super::format::Format;
use super::places::home;
use super::raw::Content;
use super::read::format_of;
use super::{image, mesh};
use crate::build::Entry;
use crate::builtin::{AnyMeasure, Object};
use crate::index::Index;

/// Each input as ids spell it, and where it lies.
pub(crate) struct Locations(Vec<(String, PathBuf)>);

impl Locations {
    pub fn of(index: &Index<AnyMeasure>) -> Self {
        let known: Description = serde_json::from_str(&index.snapshot().manifest.reading).unwrap_or_default();
        let home = home(index.path());
        let mut inputs: Vec<_> = known.inputs.into_iter().map(|input| (input.name, home.join(input.path))).collect();
        inputs.sort();
        Self(inputs)
    }

    pub fn file_of(&self, entry: &Entry<Object>) -> Option<PathBuf> {
        let recorded = match (&entry.object, &entry.thumbnail) {
            (Object::External(object), _) => Some(object.path()?.to_owned()),
            (Object::Shape(_) | Object::Solid(_), _) | (_, Some(_)) => None,
            _ => return None,
        };
        let id = Path::new(&entry.id);
        let within = |name: &Path| {
            let input = self.0.binary_search_by(|(own, _)| Some(own.as_str()).cmp(&name.to_str())).ok()?;
            Some(self.0[input].1.components().chain(id.strip_prefix(name).ok()?.components()).collect())
        };
        recorded.into_iter().chain(id.ancestors().filter_map(within)).chain([id.to_owned()]).find(|path| path.is_file())
    }
}

/// An image or a mesh, as an entry that has a picture under the measure that comes with it.
pub(crate) fn look_at(path: &Path) -> Option<(AnyMeasure, Entry<Object>)> {
    let measure: AnyMeasure = "mesh".parse().ok()?;
    let mut entry = Entry::new("", Object::Nothing);
    match format_of(path, None)? {
        Format::Image => entry.thumbnail = Some(image::thumbnail_of(&Content::File(path.to_owned())).ok()?),
        Format::Mesh => entry.object = measure.accept(Object::Mesh(mesh::open(path).ok()?)).ok()?,
        _ => return None,
    }
    Some((measure, entry))
}
