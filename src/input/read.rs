//! Hands each file to the reader of its format.

use std::io::Read;
use std::path::Path;

use super::options::Options;
use super::raw::{Content, LARGEST_IMAGE_FILE, Raw, Raws};
use super::walk::{Format, Source};
use super::{json, rows, text};
use crate::builtin::Reading;
use crate::error::{At, Result};
use crate::files::Lines;

pub fn read(source: Source, options: &Options, reading: Option<Reading>) -> Raws {
    let takes_numbers = reading.is_some_and(|reading| !matches!(reading, Reading::Texts | Reading::External));
    let is_series = reading == Some(Reading::Series);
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
