//! Takes JSON records out of a stream, one at a time, for others to parse in parallel.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::fields;
use crate::error::{Error, Result, excerpt};
use crate::files::{LONGEST_LINE, LineBytes, Lines};
use crate::input::raw::{Content, Raw, Raws, Source};

/// The objects of a file that holds one, an array of them, or one after another.
pub fn records(source: Source, mut lines: Lines, is_named_by_lines: bool) -> Raws {
    let start = lines.peek(if source.is_piped { 1 } else { 2 });
    let is_whole = |line: &&str| line.starts_with('{') && line.matches('{').count() == line.matches('}').count();
    let spans_lines = start.first().is_some_and(|line| line.starts_with('[') || *line == "{");
    let by_lines = !spans_lines && is_named_by_lines || !start.is_empty() && start.iter().all(is_whole);
    let folder = source.path.as_deref().and_then(Path::parent).filter(|_| !source.is_piped).unwrap_or(Path::new(""));
    let records =
        Records { folder: folder.to_owned(), is_document: !is_named_by_lines && !source.is_piped, source, rows: 0 };
    if by_lines {
        records.by_lines(lines)
    } else {
        Box::new(Document { records, bytes: LineBytes::new(lines), in_array: false })
    }
}

/// Whether a JSON file among other inputs is about them, and no record itself.
pub fn is_sidecar(path: &Path, is_named_after_image: bool) -> bool {
    let Ok(lines) = Lines::open(path) else { return false };
    match Document::first(lines) {
        Some(text) if is_named_after_image => !fields::is_image_record(&text),
        Some(text) => !fields::is_record(&text),
        // A faulty file may have been meant as a record, and gets its error.
        None => {
            Lines::open(path).is_ok_and(|lines| serde_json::from_reader::<_, IgnoredAny>(LineBytes::new(lines)).is_ok())
        }
    }
}

struct Records {
    source: Source,
    folder: PathBuf,
    /// Whether the file's first record, outside an array, has the file's id.
    is_document: bool,
    rows: usize,
}

impl Records {
    fn raw(&mut self, line: usize, text: &str, in_array: bool) -> Raw {
        self.rows += 1;
        let content = Content::Json { text: text.to_owned(), folder: self.folder.clone() };
        let raw = self.source.raw(self.rows, format!("{}, line {line}", self.source.id), Ok(content));
        if self.is_document && self.rows == 1 && !in_array { raw.standing_for(&self.source) } else { raw }
    }

    /// Where each line is a record, a faulty one does not take the next with it.
    fn by_lines(mut self, mut lines: Lines) -> Raws {
        let of_next_line = move || {
            let (number, line) = match lines.next()? {
                Ok(line) => line,
                Err(error) => {
                    self.rows += 1;
                    return Some(vec![self.source.faulty(self.rows, error, lines.has_ended())]);
                }
            };
            let (mut rest, mut raws) = (line.trim(), vec![]);
            while !rest.is_empty() {
                let text = <&RawValue>::deserialize(&mut Deserializer::from_str(rest)).map_or(rest, RawValue::get);
                raws.push(Ok(self.raw(number, text, false)));
                rest = rest[text.len()..].trim_start_matches([',', ' ', '\t']);
            }
            Some(raws)
        };
        Box::new(std::iter::from_fn(of_next_line).flatten())
    }
}

/// Records that may span lines, so that nothing after a fault can be trusted.
struct Document {
    records: Records,
    bytes: LineBytes<Lines>,
    in_array: bool,
}

impl Document {
    fn first(lines: Lines) -> Option<String> {
        next_record(&mut LineBytes::new(lines), &mut false).ok().flatten().map(|(_, text)| text.get().to_owned())
    }
}

impl Iterator for Document {
    type Item = Result<Raw>;

    fn next(&mut self) -> Option<Result<Raw>> {
        let (cause, is_first) = match next_record(&mut self.bytes, &mut self.in_array) {
            Ok(Some((line, text))) => return Some(Ok(self.records.raw(line, text.get(), self.in_array))),
            Ok(None) if self.bytes.line > 0 || self.records.rows > 0 || !self.records.is_document => return None,
            Ok(None) => ("the file is empty".into(), true),
            Err(cause) => (cause, self.records.rows == 0 && !self.in_array && self.records.is_document),
        };
        let error = Error::input(format!("{}, line {}", self.records.source.id, self.bytes.line.max(1)), cause);
        // A file of one record is one bad object.
        let holds_more =
            !is_first || self.bytes.by_ref().lines().any(|line| line.is_ok_and(|line| line.starts_with('{')));
        self.records.rows += 1;
        Some(if holds_more { Err(error) } else { Ok(self.records.source.whole(Err(error))) })
    }
}

/// The next record, and the line that it starts on.
fn next_record(bytes: &mut LineBytes<Lines>, in_array: &mut bool) -> Result<Option<(usize, Box<RawValue>)>, String> {
    const CUT_SHORT: &str = "the file ends before its JSON does; it may be cut short";
    loop {
        match bytes.fill_buf().map_err(|cause| cause.to_string())? {
            [] if *in_array => return Err(CUT_SHORT.into()),
            [] => return Ok(None),
            [b'{', ..] => break,
            [bracket @ (b'[' | b']'), ..] if *in_array == (*bracket == b']') => *in_array = !*in_array,
            [b',' | b' ' | b'\t' | b'\n', ..] => {}
            found => return Err(fields::no_record(&String::from_utf8_lossy(&found[..found.len().min(80)]))),
        }
        bytes.consume(1);
    }
    let (line, mut record) = (bytes.line, bytes.take(LONGEST_LINE as u64));
    match Box::<RawValue>::deserialize(&mut Deserializer::from_reader(&mut record)) {
        Ok(text) => Ok(Some((line, text))),
        Err(_) if record.limit() == 0 => {
            Err(format!("the record is longer than the limit of {} MiB", LONGEST_LINE >> 20))
        }
        Err(cause) if cause.is_eof() => Err(CUT_SHORT.into()),
        Err(cause) => {
            let rest = String::from_utf8_lossy(record.fill_buf().unwrap_or_default())
                .trim()
                .chars()
                .take(61)
                .collect::<String>();
            // Python writes these, although JSON has no such numbers.
            let is_no_number = rest.starts_with("aN") || rest.starts_with("nfinity");
            let cause = cause.to_string().split(" at line ").next().unwrap_or_default().to_owned();
            Err(if is_no_number {
                fields::NO_NUMBER.into()
            } else {
                format!("faulty JSON: {cause}, before {}", excerpt(&rest))
            })
        }
    }
}
