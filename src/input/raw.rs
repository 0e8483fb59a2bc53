//! Objects as they come off a file, before the work that can be done in parallel.

use std::fs::Metadata;
use std::path::PathBuf;
use std::sync::Arc;

use super::format::Format;
use crate::builtin::{FileKind, Object};
use crate::error::{Error, Result};
use crate::files::{Array, Stream};
use crate::store::{self, Naming, Provenance};

pub const LARGEST_IMAGE_FILE: u64 = 1 << 30;
/// No further raw object is read while those at hand have so many bytes.
pub const MOST_BYTES_HELD: usize = 32 << 20;

/// An error here is one that nothing can be read past, so it is never skipped.
pub type Raws = Box<dyn Iterator<Item = Result<Raw>> + Send>;

pub struct Raw {
    /// The file and the line, for messages.
    pub place: String,
    pub id: String,
    pub label: Option<String>,
    /// The label that it takes if it brings none.
    pub folder_label: Option<String>,
    /// An error here concerns this object alone.
    pub content: Result<Content>,
    /// Then its id says nothing of it: the next pipe brings the same ids again.
    pub has_piped_id: bool,
    /// The path in it is absolute.
    pub provenance: Provenance<Arc<str>>,
}

#[derive(Clone)]
pub enum Content {
    /// An image, or under a program any file.
    File(PathBuf),
    /// A file of a built-in measure's own kind.
    Own(&'static FileKind, PathBuf),
    /// The bytes of an image file.
    Image(Vec<u8>),
    #[cfg_attr(not(feature = "images"), expect(dead_code))]
    Pixels(Part),
    /// One JSON object, whose paths are relative to `folder`.
    Json {
        text: String,
        folder: PathBuf,
    },
    /// Letters, with any gaps of an alignment.
    Sequence(String),
    Object(Object),
}

/// The elements of an array that make one object.
#[derive(Clone)]
pub struct Part {
    pub array: Arc<Array>,
    pub start: usize,
    pub shape: Vec<usize>,
}

impl Content {
    /// The file that a record names.
    pub fn at(path: PathBuf) -> Self {
        let by_content = Stream::open(&path).ok().and_then(|stream| Format::of_bytes(&path, stream.head()));
        match by_content.or(Format::of_name(&path)) {
            Some(Format::Own(kind)) => Self::Own(kind, path),
            _ => Self::File(path),
        }
    }
}

impl Part {
    pub fn values(&self) -> impl Iterator<Item = f64> {
        (self.start..self.start + self.shape.iter().product::<usize>()).map(|index| self.array.value(index))
    }
}

impl Raw {
    pub fn new(id: String, place: String, content: Result<Content>) -> Self {
        let provenance = Provenance::default();
        Self { place, id, label: None, folder_label: None, content, has_piped_id: false, provenance }
    }

    pub fn size(&self) -> usize {
        match &self.content {
            Ok(Content::Json { text, .. } | Content::Sequence(text) | Content::Object(Object::Text(text))) => {
                text.len()
            }
            Ok(Content::Object(Object::Vector(values))) => size_of_val(&values[..]),
            Ok(Content::Object(Object::Series(series))) => series.steps().map(size_of_val).sum(),
            Ok(Content::Object(Object::Contour(points))) => size_of_val(&points[..]),
            Ok(Content::Object(Object::Points(points))) => size_of_val(points.coordinates()),
            Ok(Content::Image(bytes)) => bytes.len(),
            _ => 0,
        }
    }

    /// This object under the id that it gives itself, if any.
    pub fn named(self, id: Option<String>) -> Self {
        let Some(id) = id else { return self };
        let provenance = Provenance { naming: Naming::Own, ..self.provenance };
        Self { id, has_piped_id: false, provenance, ..self }
    }

    /// This object as the only one of its file, whose id it takes.
    pub fn standing_for(self, source: &Source) -> Self {
        let file_key = source.file.as_ref().map(store::file_key);
        let provenance = Provenance { naming: Naming::File, file_key, ..self.provenance };
        Self { id: source.id.clone(), provenance, ..self }
    }
}

/// A file or a pipe that is an input.
#[derive(Clone, Default)]
pub struct Source {
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    pub id: String,
    /// Where it lies: the real path of its input, and its path within that. `None` for a pipe, and for a file that
    /// an insert brings from outside the index's inputs.
    pub location: Option<Arc<str>>,
    pub file: Option<Metadata>,
    /// Its folder's name, where that is a class.
    pub label: Option<String>,
    pub is_piped: bool,
    /// Under a program: one object, which is not parsed.
    pub is_whole: bool,
    pub format: Option<Format>,
    /// Whether there are no other inputs.
    pub is_alone: bool,
}

impl Source {
    pub fn is_image(&self) -> bool {
        self.format == Some(Format::Image)
    }

    /// The object in row `row` of this file, counted from 1.
    pub fn raw(&self, row: usize, place: String, content: Result<Content>) -> Raw {
        let source = self.location.clone().map_or(store::Source::Unknown, store::Source::File);
        let provenance = Provenance { source, naming: Naming::Row, file_key: None };
        Raw { has_piped_id: self.is_piped, provenance, ..Raw::new(format!("{}:{row}", self.id), place, content) }
    }

    /// The file as one object.
    pub fn whole(&self, content: Result<Content>) -> Raw {
        Raw { folder_label: self.label.clone(), ..self.raw(1, self.id.clone(), content).standing_for(self) }
    }

    /// A row that cannot be read, as a bad object unless the rest of the file is lost with it.
    pub fn faulty(&self, row: usize, error: Error, loses_more: bool) -> Result<Raw> {
        if loses_more { Err(error) } else { Ok(self.raw(row, self.id.clone(), Err(error))) }
    }
}

pub fn only(raw: Raw) -> Raws {
    Box::new(std::iter::once(Ok(raw)))
}
