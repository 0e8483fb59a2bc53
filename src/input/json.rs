//! Cuts JSON records out of a stream, one at a time, for others to parse in parallel.

use std::collections::VecDeque;
use std::path::Path;

use super::raw::{Content, Raw, Raws};
use super::walk::{Format, Source};
use crate::error::{Result, excerpt};
use crate::files::{LONGEST_LINE, Lines};

const DEEPEST: usize = 128;

/// The objects of a file that holds one, an array of them, or one after another.
pub fn split(source: Source, lines: Lines) -> Raws {
    Box::new(Splitter {
        source,
        lines,
        found: VecDeque::new(),
        rows: 0,
        text: String::new(),
        start: 0,
        depth: 0,
        in_string: false,
        in_array: false,
        by_lines: None,
    })
}

struct Splitter {
    source: Source,
    lines: Lines,
    found: VecDeque<Result<Raw>>,
    rows: usize,
    /// The object under way, and the line that it started on.
    text: String,
    start: usize,
    depth: usize,
    in_string: bool,
    in_array: bool,
    /// Where each line is a record, a faulty one does not take the next with it.
    by_lines: Option<bool>,
}

impl Splitter {
    fn scan(&mut self, number: usize, line: &str) -> Result<(), String> {
        let (mut from, mut is_escaped) = (0, false);
        for (at, byte) in line.bytes().enumerate() {
            match byte {
                _ if self.in_string => {
                    (self.in_string, is_escaped) = (is_escaped || byte != b'"', !is_escaped && byte == b'\\')
                }
                b'{' if self.depth == 0 => (self.depth, self.start, from) = (1, number, at),
                b'[' | b']' if self.depth == 0 && self.in_array == (byte == b']') => self.in_array = !self.in_array,
                b',' | b' ' | b'\t' if self.depth == 0 => {}
                _ if self.depth == 0 => {
                    let found = excerpt(&String::from_utf8_lossy(&line.as_bytes()[at..line.len().min(at + 80)]));
                    return Err(format!(
                        "expected a JSON object such as {{\"id\": \"a\", \"vector\": [1, 2]}}, and found {found}"
                    ));
                }
                b'"' => self.in_string = true,
                b'{' | b'[' if self.depth + 1 >= DEEPEST => {
                    return Err(format!("the JSON is nested deeper than the limit of {DEEPEST} levels"));
                }
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => {
                    self.depth -= 1;
                    if self.depth == 0 {
                        self.text.push_str(&line[from..=at]);
                        self.emit();
                    }
                }
                _ => {}
            }
        }
        if self.depth > 0 {
            self.text.push_str(&line[from..]);
            self.text.push('\n');
        }
        if self.text.len() > LONGEST_LINE {
            return Err(format!("the record is longer than the limit of {} MiB", LONGEST_LINE >> 20));
        }
        Ok(())
    }

    fn emit(&mut self) {
        self.rows += 1;
        let folder = self
            .source
            .path
            .parent()
            .filter(|_| self.source.format != Format::Stdin)
            .unwrap_or(Path::new(""))
            .to_owned();
        let mut raw = self.source.raw(
            self.rows,
            self.lines.place(self.start),
            Content::Json { text: std::mem::take(&mut self.text), folder },
        );
        if self.source.format == Format::Json && self.rows == 1 && !self.in_array {
            raw.id.clone_from(&self.source.id);
        }
        self.found.push_back(Ok(raw));
    }

    fn give_up(&mut self, line: usize, cause: String) {
        self.found.push_back(Err(self.lines.fault(line, cause)));
        (self.rows, self.depth, self.in_string, self.in_array) = (self.rows + 1, 0, false, false);
        self.text.clear();
        if self.by_lines != Some(true) {
            self.lines.end();
        }
    }
}

impl Iterator for Splitter {
    type Item = Result<Raw>;

    fn next(&mut self) -> Option<Result<Raw>> {
        while self.found.is_empty() {
            match self.lines.next() {
                Some(Ok((number, line))) => {
                    let spans_lines =
                        self.source.format == Format::Json || line.trim_start().starts_with('[') || line.trim() == "{";
                    let is_whole = self.source.format == Format::JsonLines || line.trim_end().ends_with('}');
                    let by_lines = *self.by_lines.get_or_insert(!spans_lines && is_whole);
                    match self.scan(number, &line) {
                        Err(cause) => self.give_up(number, cause),
                        Ok(()) if by_lines && self.depth > 0 => {
                            self.give_up(number, "the line ends before its JSON object does".into())
                        }
                        Ok(()) => {}
                    }
                }
                Some(Err(error)) => return Some(Err(error)),
                None if self.depth > 0 || self.in_array => self.give_up(
                    self.start.max(1),
                    "the file ends before the JSON that starts here does; it may be cut short".into(),
                ),
                None if self.rows == 0 && self.source.format == Format::Json && self.by_lines.is_none() => {
                    self.give_up(1, "the file is empty".into())
                }
                None => return None,
            }
        }
        self.found.pop_front()
    }
}
