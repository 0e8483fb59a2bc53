//! Texts: one a line, or the sequences of a FASTA file.

use super::raw::{Content, Raw, Raws};
use super::walk::Source;
use crate::builtin::Object;
use crate::error::{Error, Result};
use crate::files::Lines;

fn place(source: &Source, line: usize) -> String {
    format!("{}, line {line}", source.path.display())
}

pub fn lines(source: Source, lines: Lines) -> Raws {
    Box::new(lines.zip(1..).map(move |(line, row)| {
        let (number, text) = line?;
        Ok(source.raw(row, place(&source, number), Content::Object(Object::Text(text.trim().to_owned()))))
    }))
}

/// A sequence's id is the first word of its header. Letter case marks regions and not other
/// residues, so sequences are put in upper case.
pub fn fasta(source: Source, lines: Lines) -> Raws {
    let starts_with = |line: &Result<(usize, String)>, mark: &[char]| {
        line.as_ref().is_ok_and(|(_, text)| text.trim_start().starts_with(mark))
    };
    let mut lines = lines.filter(move |line| !starts_with(line, &[';', '#'])).peekable();
    let mut next = move || {
        let Some((number, header)) = lines.next().transpose()? else { return Ok(None) };
        let (place, mut sequence) = (place(&source, number), String::new());
        while let Some(line) = lines.next_if(|line| !starts_with(line, &['>'])) {
            sequence.extend(line?.1.chars().filter(|c| !c.is_whitespace()).map(|c| c.to_ascii_uppercase()));
        }
        match header.trim_start().strip_prefix('>').and_then(|header| header.split_whitespace().next()) {
            None => Err(Error::input(place, "a FASTA record starts with a line such as >name")),
            Some(id) if sequence.is_empty() => Err(Error::input(place, format!("{id:?} has no sequence"))),
            Some(id) => Ok(Some(Raw {
                place,
                id: id.to_owned(),
                label: None,
                content: Content::Object(Object::Text(sequence)),
                is_piped: false,
                note: None,
            })),
        }
    };
    Box::new(std::iter::from_fn(move || next().transpose()))
}
