//! What a page is told of an object.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde::Serialize;
use serde_json::Value;

use super::picture;
use crate::build::Entry;
use crate::builtin::{AnyMeasure, Object};
use crate::index::Index;
use crate::input::Locations;

/// The bytes that all pictures of a page may take before they are made smaller.
const PICTURES_BUDGET: usize = 11_000_000;
const LONGEST_META: usize = 400;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Serialize)]
pub struct Card {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The label's number, which replaces the label on a page that lists all labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    meta: Option<String>,
    /// The relative link from the page to the object's file.
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<String>,
    picture: Value,
}

pub struct Cards<'a> {
    measure: &'a AnyMeasure,
    locations: Locations,
    /// The folder of the page. Links are relative, so that a page shows no more of a disk than its ids do.
    folder: Option<PathBuf>,
}

impl<'a> Cards<'a> {
    pub fn new(index: &'a Index<AnyMeasure>, folder: &Path) -> Self {
        let folder = Path::new(".").join(folder).canonicalize().ok();
        Self { measure: index.measure(), locations: Locations::of(index), folder }
    }

    /// Makes an entry's card, for a page that has `count` cards.
    pub fn of(&self, entry: &Entry<Object>, count: usize) -> Card {
        let file = self.locations.file_of(entry);
        let relative = |(file, folder): (&PathBuf, _)| pathdiff::diff_paths(file.canonicalize().ok()?, folder);
        let link = file.as_ref().zip(self.folder.as_ref()).and_then(relative);
        Card {
            id: entry.id.clone(),
            label: entry.label.clone(),
            class: None,
            meta: entry.meta_json().map(|meta| picture::shortened(meta.get(), LONGEST_META)),
            link: link.map(|path| format!("./{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))),
            picture: picture::of(self.measure, entry, file.as_deref(), PICTURES_BUDGET / count),
        }
    }
}
