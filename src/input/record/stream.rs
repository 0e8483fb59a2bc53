//! Takes JSON records out of a stream, one at a time, for others to parse in parallel.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::fields;
use crate::error::{Result, excerpt};
use crate::files::{LONGEST_LINE, LineBytes, Lines, at_line};
use crate::input::raw::{Content, Raw, Raws, Source};

/// The objects of a file that holds one, an array of them, or one after another.
pub fn records(source: Source, mut lines: Lines, is_named_by_lines: bool) -> Raws {
    let start = lines.peek(if source.is_piped { 1 } else { 2 });
    let is_whole = |line: &&str| line.starts_with('{') && line.matches('{').count() == line.matches('}').count();
    let spans_lines = start.first().is_some_and(|line| line.starts_with('[') || *line == "{");
    let by_lines = !spans_lines && is_named_by_lines || !start.is_empty() && start.iter().all(is_whole);
    let folder = if source.is_piped { None } else { source.path.as_deref().and_then(Path::parent) };
    let is_document = !is_named_by_lines && !source.is_piped;
    let records = Records { folder: folder.unwrap_or(Path::new("")).to_owned(), is_document, source, rows: 0 };
    if by_lines { records.by_lines(lines) } else { records.across_lines(lines) }
}

/// Whether a JSON file among other inputs is about them, and no record itself.
pub fn is_sidecar(path: &Path, is_named_after_image: bool) -> bool {
    let open = || Lines::open(path).map(LineBytes::new);
    let Ok(mut bytes) = open() else { return false };
    match next_record(&mut bytes, &mut false) {
        Ok(Some((_, text))) if is_named_after_image => !fields::is_image_record(text.get()),
        Ok(Some((_, text))) => !fields::is_record(text.get()),
        // A faulty file may have been meant as a record, and gets its error.
        _ => open().is_ok_and(|bytes| serde_json::from_reader::<_, IgnoredAny>(bytes).is_ok()),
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
            let mut rest = line.trim();
            let mut raws = vec![];
            while !rest.is_empty() {
                let text = <&RawValue>::deserialize(&mut Deserializer::from_str(rest)).map_or(rest, RawValue::get);
                raws.push(Ok(self.raw(number, text, false)));
                rest = rest[text.len()..].trim_start_matches([',', ' ', '\t']);
            }
            Some(raws)
        };
        Box::new(std::iter::from_fn(of_next_line).flatten())
    }

    /// Where records may span lines, nothing after a fault can be trusted.
    fn across_lines(mut self, lines: Lines) -> Raws {
        let mut bytes = LineBytes::new(lines);
        let mut in_array = false;
        Box::new(std::iter::from_fn(move || {
            let may_be_alone = self.is_document && self.rows == 0;
            let cause = match next_record(&mut bytes, &mut in_array) {
                Ok(Some((line, text))) => return Some(Ok(self.raw(line, text.get(), in_array))),
                Ok(None) if bytes.line > 0 || !may_be_alone => return None,
                Ok(None) => "the file is empty".into(),
                Err(cause) => cause,
            };
            let error = at_line(&self.source.id, bytes.line.max(1), cause);
            // A file of one record is one bad object, which can be skipped. Any other fault hides further records.
            let starts_record = |line: std::io::Result<String>| line.is_ok_and(|line| line.starts_with('{'));
            let holds_more = !may_be_alone || in_array || bytes.by_ref().lines().any(starts_record);
            self.rows += 1;
            Some(if holds_more { Err(error) } else { Ok(self.source.whole(Err(error))) })
        }))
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
    let line = bytes.line;
    let mut record = bytes.take(LONGEST_LINE as u64);
    let cause = match Box::<RawValue>::deserialize(&mut Deserializer::from_reader(&mut record)) {
        Ok(text) => return Ok(Some((line, text))),
        Err(cause) => cause,
    };
    if record.limit() == 0 {
        return Err(format!("the record is longer than the limit of {} MiB", LONGEST_LINE >> 20));
    } else if cause.is_eof() {
        return Err(CUT_SHORT.into());
    }
    let rest = String::from_utf8_lossy(record.fill_buf().unwrap_or_default());
    // Python writes NaN and Infinity, although JSON has no such numbers. The parser has taken their first letter.
    if rest.trim().starts_with("aN") || rest.trim().starts_with("nfinity") {
        return Err(fields::NO_NUMBER.into());
    }
    let message = cause.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    Err(format!("faulty JSON: {cause}, before {}", excerpt(rest.trim())))
}
