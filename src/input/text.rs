//! Texts: one a line, or the sequences of a FASTA or FASTQ file.

use needletail::errors::ParseError;

use super::options::IdFrom;
use super::raw::{Content, Raws, Source};
use crate::error::{Error, Result};
use crate::files::{LineBytes, Lines};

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
    let is_comment = |line: &Result<(usize, String)>| line.as_ref().is_ok_and(|line| line.1.starts_with([';', '#']));
    let trimmed = lines.map(|line| line.map(|(number, text)| (number, text.trim().to_owned())));
    let mut lines = trimmed.skip_while(is_comment).peekable();
    let (first, is_fastq) = match lines.peek() {
        Some(Ok((number, text))) if text.starts_with(['>', '@']) => (*number, text.starts_with('@')),
        Some(Ok((number, _))) => {
            return Err(Error::input(
                format!("{}, line {number}", source.id),
                "a record starts with a line such as >name",
            ));
        }
        _ => return Ok(Box::new(lines.filter_map(Result::err).map(Err))),
    };
    let file = source.id.clone();
    let place = move |line: u64| format!("{file}, line {}", first + line.max(1) as usize - 1);
    let fault = |error: ParseError, place: String| match error.kind {
        needletail::errors::ParseErrorKind::Io => Error::invalid(error.msg),
        _ => Error::input(
            place,
            format!("the record is faulty or cut short ({})", error.to_string().split(" (").next().unwrap_or_default()),
        ),
    };
    // A line of qualities may start like a comment. A last header needs a line after it to be a record.
    let end = (!is_fastq).then(|| Ok((0, String::new())));
    let (file, mut record) = (source.id.clone(), (first, 0));
    // The parser holds a whole record, so the limit is kept before it. A line of FASTQ is a whole sequence.
    let limited = move |line: Result<(usize, String)>| {
        let (number, text) = line?;
        record = if is_fastq || text.starts_with('>') { (number, 0) } else { (record.0, record.1 + text.len()) };
        if record.1 > LONGEST_SEQUENCE {
            let cause = format!("the sequence is longer than the limit of {} MiB", LONGEST_SEQUENCE >> 20);
            return Err(Error::input(format!("{file}, line {}", record.0), cause));
        }
        Ok((number, text))
    };
    let lines = LineBytes::new(lines.filter(move |line| is_fastq || !is_comment(line)).map(limited).chain(end));
    let mut records = needletail::parse_fastx_reader(lines).map_err(|error| fault(error, place(1)))?;
    Ok(Box::new((1..).map_while(move |row| {
        let record = match records.next()? {
            Ok(record) => record,
            Err(error) => return Some(Err(fault(error.clone(), place(error.position.line)))),
        };
        let (place, header) = (place(record.start_line_number()), String::from_utf8_lossy(record.id()));
        let mut letters = String::from_utf8_lossy(record.raw_seq()).to_ascii_uppercase();
        letters.retain(|letter| !letter.is_whitespace());
        let name = header.split_whitespace().next();
        let content = match name {
            None if id_from != Some(IdFrom::Row) => Err(Error::input(&place, "the record has no name")),
            name if letters.is_empty() => {
                Err(Error::input(&place, format!("{:?} has no sequence", name.unwrap_or(""))))
            }
            _ if letters.contains('>') => Err(Error::input(&place, "another record starts within a line of this one")),
            _ => Ok(Content::Sequence(letters)),
        };
        let id = match id_from {
            None | Some(IdFrom::Name) => name,
            Some(IdFrom::Header) => Some(header.trim()),
            Some(IdFrom::Row) => None,
        };
        Some(Ok(source.raw(row, place, content).named(id.map(str::to_owned))))
    })))
}
