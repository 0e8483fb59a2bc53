//! Texts: one a line, or the sequences of a FASTA or FASTQ file.

use needletail::errors::{ParseError, ParseErrorKind};

use super::options::IdFrom;
use super::raw::{Content, Raws, Source};
use crate::error::{Error, Result};
use crate::files::{Line, LineBytes, Lines, at_line};

/// The longest human chromosome has 249 million letters.
const LONGEST_SEQUENCE: usize = 256 << 20;

pub fn lines(source: Source, mut lines: Lines) -> Raws {
    Box::new((1..).map_while(move |row| {
        Some(match lines.next()? {
            Ok((number, text)) => Ok(source.raw(row, lines.place(number), Ok(Content::Object(text.trim().into())))),
            Err(error) => source.faulty(row, error, lines.has_ended()),
        })
    }))
}

/// Letter case marks regions and not other residues, so sequences are put in upper case.
pub fn sequences(source: Source, lines: Lines, id_from: Option<IdFrom>) -> Result<Raws> {
    let is_comment = |line: &Result<Line>| line.as_ref().is_ok_and(|line| line.1.starts_with([';', '#']));
    let trimmed = lines.map(|line| line.map(|(number, text)| (number, text.trim().to_owned())));
    let mut lines = trimmed.skip_while(is_comment).peekable();
    let (first, is_fastq) = match lines.peek() {
        Some(Ok((number, text))) if text.starts_with(['>', '@']) => (*number, text.starts_with('@')),
        Some(Ok((number, _))) => return Err(at_line(&source.id, *number, "a record starts with a line such as >name")),
        _ => return Ok(Box::new(lines.filter_map(Result::err).map(Err))),
    };
    let file = source.id.clone();
    let place = move |line: u64| format!("{file}, line {}", first + line.max(1) as usize - 1);
    // A line of qualities may start like a comment. A last header needs a line after it to be a record.
    let end = (!is_fastq).then(|| Ok((0, String::new())));
    let file = source.id.clone();
    let mut record_line = first;
    let mut record_length = 0;
    // The parser holds a whole record, so the limit is kept before it. A line of FASTQ is a whole sequence.
    let limited = move |line: Result<Line>| {
        let (number, text) = line?;
        record_length += text.len();
        if is_fastq || text.starts_with('>') {
            record_line = number;
            record_length = 0;
        } else if record_length > LONGEST_SEQUENCE {
            let cause = format!("the sequence is longer than the limit of {} MiB", LONGEST_SEQUENCE >> 20);
            return Err(at_line(&file, record_line, cause));
        }
        Ok((number, text))
    };
    let lines = LineBytes::new(lines.filter(move |line| is_fastq || !is_comment(line)).map(limited).chain(end));
    let mut records = needletail::parse_fastx_reader(lines).map_err(|error| fault(&error, place(1)))?;
    Ok(Box::new((1..).map_while(move |row| {
        let record = match records.next()? {
            Ok(record) => record,
            Err(error) => return Some(Err(fault(&error, place(error.position.line)))),
        };
        let place = place(record.start_line_number());
        let header = String::from_utf8_lossy(record.id());
        let mut letters = String::from_utf8_lossy(record.raw_seq()).to_ascii_uppercase();
        letters.retain(|letter| !letter.is_whitespace());
        let name = header.split_whitespace().next();
        let content = if name.is_none() && id_from != Some(IdFrom::Row) {
            Err(Error::input(&place, "the record has no name"))
        } else if letters.is_empty() {
            Err(Error::input(&place, format!("{:?} has no sequence", name.unwrap_or(""))))
        } else if letters.contains('>') {
            Err(Error::input(&place, "another record starts within a line of this one"))
        } else {
            Ok(Content::Sequence(letters))
        };
        let id = match id_from {
            None | Some(IdFrom::Name) => name,
            Some(IdFrom::Header) => Some(header.trim()),
            Some(IdFrom::Row) => None,
        };
        Some(Ok(source.raw(row, place, content).named(id.map(str::to_owned))))
    })))
}

fn fault(error: &ParseError, place: String) -> Error {
    if error.kind == ParseErrorKind::Io {
        return Error::invalid(&error.msg);
    }
    let message = error.to_string();
    let cause = message.split(" (").next().unwrap_or_default();
    Error::input(place, format!("the record is faulty or cut short ({cause})"))
}
