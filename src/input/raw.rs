//! Objects as they come off a file, before the work that can be done in parallel.

use std::path::PathBuf;
use std::sync::Arc;

use super::format::Format;
use crate::build::Naming;
use crate::builtin::Object;
use crate::error::{Error, Result};
use crate::files::{Array, Stream};

pub const LARGEST_IMAGE_FILE: u64 = 1 << 30;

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
    pub naming: Naming,
}

#[derive(Clone)]
pub enum Content {
    /// An image, or under a program any file.
    File(PathBuf),
    Mesh(PathBuf),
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
        if by_content.or(Format::of_name(&path)) == Some(Format::Mesh) { Self::Mesh(path) } else { Self::File(path) }
    }
}

impl Part {
    pub fn values(&self) -> impl Iterator<Item = f64> {
        (self.start..self.start + self.shape.iter().product::<usize>()).map(|index| self.array.value(index))
    }
}

impl Raw {
    pub fn size(&self) -> usize {
        match &self.content {
            Ok(Content::Json { text, .. } | Content::Sequence(text) | Content::Object(Object::Text(text))) => {
                text.len()
            }
            Ok(Content::Object(Object::Vector(values))) => size_of_val(&values[..]),
            Ok(Content::Object(Object::Series(series))) => series.steps().map(size_of_val).sum(),
            Ok(Content::Image(bytes)) => bytes.len(),
            _ => 0,
        }
    }

    /// The same under the id that it gives itself, if any.
    pub fn named(self, id: Option<String>) -> Self {
        match id {
            Some(id) => Self { id, has_piped_id: false, naming: Naming::Own, ..self },
            None => self,
        }
    }
}

/// A file or a pipe that is an input.
#[derive(Clone)]
pub struct Source {
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    pub id: String,
    /// Its folder's name, where that is a class.
    pub label: Option<String>,
    pub is_piped: bool,
    /// Under a program: one object, which is not parsed.
    pub is_whole: bool,
    pub is_image: bool,
    /// Only in a sync: a link to nothing, which may have led to a folder.
    pub is_dead_link: bool,
    /// Whether there are no other inputs.
    pub is_alone: bool,
}

impl Source {
    /// The object in row `row` of this file, counted from 1.
    pub fn raw(&self, row: usize, place: String, content: Result<Content>) -> Raw {
        Raw {
            place,
            id: format!("{}:{row}", self.id),
            label: None,
            folder_label: None,
            content,
            has_piped_id: self.is_piped,
            naming: Naming::Row,
        }
    }

    /// The file as one object.
    pub fn whole(&self, content: Result<Content>) -> Raw {
        Raw {
            id: self.id.clone(),
            folder_label: self.label.clone(),
            naming: Naming::File,
            ..self.raw(1, self.id.clone(), content)
        }
    }

    /// A row that cannot be read, as a bad object unless the rest of the file is lost with it.
    pub fn faulty(&self, row: usize, error: Error, loses_more: bool) -> Result<Raw> {
        if loses_more { Err(error) } else { Ok(self.raw(row, self.id.clone(), Err(error))) }
    }
}

pub fn only(raw: Raw) -> Raws {
    Box::new(std::iter::once(Ok(raw)))
}
