//! Objects as they come off a file, before the work that can be done in parallel.

use std::path::PathBuf;

use super::walk::{Format, Source};
use crate::builtin::Object;
use crate::error::Result;

pub const LARGEST_IMAGE_FILE: u64 = 1 << 30;

pub type Raws = Box<dyn Iterator<Item = Result<Raw>> + Send>;

pub struct Raw {
    /// The file and the line, for messages.
    pub place: String,
    pub id: String,
    pub label: Option<String>,
    pub content: Content,
    /// Something that was passed over in reading it, which the user should hear of.
    pub note: Option<String>,
    /// Then its default id says nothing of it: the next pipe brings the same ids again.
    pub is_piped: bool,
}

#[derive(Clone)]
pub enum Content {
    /// An image, or under a program any file.
    File(PathBuf),
    /// The bytes of an image file.
    Image(Vec<u8>),
    /// One JSON object, whose paths are relative to `folder`.
    Json {
        text: String,
        folder: PathBuf,
    },
    Object(Object),
}

impl Raw {
    pub fn size(&self) -> usize {
        match &self.content {
            Content::Json { text, .. } | Content::Object(Object::Text(text)) => text.len(),
            Content::Object(Object::Vector(values)) => size_of_val(&values[..]),
            Content::Image(bytes) => bytes.len(),
            _ => 0,
        }
    }
}

impl Source {
    /// The object in row `row` of this file, counted from 1.
    pub fn raw(&self, row: usize, place: String, content: Content) -> Raw {
        Raw {
            place,
            id: format!("{}:{row}", self.id),
            label: None,
            content,
            note: None,
            is_piped: self.format == Format::Stdin,
        }
    }
}
