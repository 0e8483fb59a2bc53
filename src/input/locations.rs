//! Finds the files that an index's objects came from, for a page to show and to link to.

use std::path::{Path, PathBuf};

use super::description::Description;
use super::format::Format;
use super::image;
use super::places::home;
use super::raw::Content;
use super::read::format_of;
use crate::build::Entry;
use crate::builtin::{AnyMeasure, FileKind, Object};
use crate::files::Stream;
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
        let is_of_own_kind = entry.object.usual_measure().and_then(FileKind::named).is_some();
        let recorded = match &entry.object {
            Object::External(object) => Some(object.path()?.to_owned()),
            other if is_of_own_kind || matches!(other, Object::Shape(_)) || entry.thumbnail.is_some() => None,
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

/// A file as an entry that has a picture: a thumbnail, or an object that the measure which comes with it can draw.
pub(crate) fn look_at(path: &Path) -> Option<(Option<AnyMeasure>, Entry<Object>)> {
    match format_of(path, None)? {
        Format::Image => {
            let thumbnail = Some(image::thumbnail_of(&Content::File(path.to_owned())).ok()?);
            Some((None, Entry { thumbnail, ..Entry::new("", Object::Nothing) }))
        }
        Format::Own(kind) => {
            let measure: AnyMeasure = kind.name.parse().ok()?;
            let object = measure.accept((kind.read)(Stream::open(path).ok()?).ok()?).ok()?;
            Some((Some(measure), Entry::new("", object)))
        }
        _ => None,
    }
}
