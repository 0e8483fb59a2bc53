//! Objects as they come off a file, before the work that can be done in parallel.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::walk::{Format, Source};
use super::{Options, json, rows, text};
use crate::error::{At, Result};
use crate::files::Lines;
use crate::measures::{Kind, Object};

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

pub fn read(source: Source, options: &Options, measure: Option<&Kind>) -> Raws {
    let takes_numbers = measure.is_some_and(|kind| !matches!(kind, Kind::Edit | Kind::Program(_)));
    let is_series = matches!(measure, Some(Kind::Dtw(_)));
    let lines = || Lines::open(&source.path);
    let opened = match source.format {
        Format::Image | Format::Whole => Ok(whole(&source, Content::File(source.path.clone()))),
        Format::Stdin => piped(source),
        Format::Json | Format::JsonLines => lines().map(|lines| json::split(source, lines)),
        Format::Npy => rows::of_array(source, options, is_series),
        Format::Table => rows::of_table(source, options, is_series),
        Format::Text if takes_numbers => rows::of_table(source, options, is_series),
        Format::Text => lines().map(|lines| text::lines(source, lines)),
        Format::Fasta => lines().map(|lines| text::fasta(source, lines)),
    };
    opened.unwrap_or_else(|error| Box::new([Err(error)].into_iter()))
}

fn whole(source: &Source, content: Content) -> Raws {
    let raw = Raw { id: source.id.clone(), label: source.label.clone(), ..source.raw(1, source.id.clone(), content) };
    Box::new(std::iter::once(Ok(raw)))
}

/// JSON, or else one image.
fn piped(source: Source) -> Result<Raws> {
    let path: &Path = &source.path;
    let mut pipe: Box<dyn Read + Send> = if path == Path::new("stdin") {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path).at(path)?)
    };
    let mut start = vec![];
    pipe.by_ref().take(2).read_to_end(&mut start).at(path)?;
    if matches!(
        start[..],
        [0x89, b'P']
            | [0xff, 0xd8]
            | [b'G', b'I']
            | [b'B', b'M']
            | [b'I', b'I']
            | [b'M', b'M']
            | [b'R', b'I']
            | [b'P', b'1'..=b'7']
    ) {
        pipe.take(LARGEST_IMAGE_FILE + 1).read_to_end(&mut start).at(path)?;
        return Ok(whole(&source, Content::Image(start)));
    }
    let lines = Lines::new(path, std::io::Cursor::new(start).chain(pipe));
    Ok(json::split(source, lines))
}
