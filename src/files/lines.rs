//! Text as numbered lines, with any line ending, from UTF-8 or from UTF-16 with a byte-order mark.

use std::collections::VecDeque;
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::stream::Stream;
use crate::error::{At, Error, Result};

/// The longest line, or quoted cell, that is read.
pub(crate) const LONGEST_LINE: usize = 64 << 20;

/// A line's number, counted from 1, and its text.
pub(crate) type Line = (usize, String);

/// The error for a fault in one line of a file.
pub(crate) fn at_line(file: impl Display, line: usize, cause: impl Display) -> Error {
    Error::input(format!("{file}, line {line}"), cause)
}

/// The lines of a file that are not blank.
#[derive(Default)]
pub(crate) struct Lines {
    pub path: PathBuf,
    /// `None` after a fault that no later line can be read past.
    text: Option<Box<dyn BufRead + Send>>,
    ahead: VecDeque<Result<Line>>,
    number: usize,
    after_carriage_return: bool,
    is_lossy: bool,
    skips_remarks: bool,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self> {
        Stream::open(path).map(Self::new)
    }

    pub fn new(stream: Stream) -> Self {
        let path = stream.path.clone();
        let text = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
        Self { path, text: Some(Box::new(BufReader::with_capacity(1 << 16, text))), ..Self::default() }
    }

    /// Accepts bytes that are not UTF-8, for a format in which only ASCII counts.
    pub fn lossy(self) -> Self {
        Self { is_lossy: true, ..self }
    }

    /// Leaves out the lines that start with `#`.
    pub fn without_remarks(mut self) -> Self {
        self.ahead.retain(|line| !line.as_ref().is_ok_and(|(_, line)| line.starts_with('#')));
        Self { skips_remarks: true, ..self }
    }

    /// The next `count` lines, trimmed and without any faulty ones. They are still to be read.
    pub fn peek(&mut self, count: usize) -> Vec<&str> {
        while self.ahead.len() < count
            && self.ahead.iter().flatten().map(|(_, line)| line.len()).sum::<usize>() < LONGEST_LINE
            && let Some(line) = self.read_filled_line()
        {
            self.ahead.push_back(line);
        }
        self.ahead.iter().take(count).flatten().map(|(_, line)| line.trim()).collect()
    }

    pub fn place(&self, line: usize) -> String {
        format!("{}, line {line}", self.path.display())
    }

    pub fn fault(&self, line: usize, cause: impl Display) -> Error {
        Error::input(self.place(line), cause)
    }

    /// Reads no further.
    pub fn end(&mut self) {
        self.text = None;
    }

    /// Whether a fault has put the rest out of reach.
    pub fn has_ended(&self) -> bool {
        self.text.is_none()
    }

    fn read_line(&mut self) -> Result<Option<String>> {
        let Some(text) = &mut self.text else { return Ok(None) };
        let mut line = vec![];
        self.number += 1;
        loop {
            let buffer = text.fill_buf().at(&self.path)?;
            if buffer.is_empty() && line.is_empty() {
                return Ok(None);
            }
            if std::mem::take(&mut self.after_carriage_return) && buffer.starts_with(b"\n") {
                text.consume(1);
                continue;
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let taken = end.unwrap_or(buffer.len());
            self.after_carriage_return = buffer.get(taken) == Some(&b'\r');
            line.extend_from_slice(&buffer[..taken]);
            text.consume(taken + usize::from(end.is_some()));
            if line.len() > LONGEST_LINE {
                self.end();
                let cause = format!("the line is longer than the limit of {} MiB", LONGEST_LINE >> 20);
                return Err(self.fault(self.number, cause));
            }
            if end.is_some() || taken == 0 {
                break;
            }
        }
        match String::from_utf8(line) {
            Ok(line) if self.is_lossy || !line.contains('\0') => Ok(Some(line)),
            Err(fault) if self.is_lossy => Ok(Some(String::from_utf8_lossy(fault.as_bytes()).into_owned())),
            _ => Err(self.fault(self.number, "this is not UTF-8 text; save the file as UTF-8")),
        }
    }

    fn read_filled_line(&mut self) -> Option<Result<Line>> {
        // Old Windows programs end a file with Ctrl-Z.
        let is_blank = |c: char| c.is_whitespace() || c == '\x1a' || c == '\u{feff}';
        loop {
            match self.read_line().transpose()? {
                Ok(line) if line.chars().all(is_blank) || self.skips_remarks && line.starts_with('#') => {}
                // Joined files carry a byte-order mark each.
                Ok(line) if line.starts_with('\u{feff}') => return Some(Ok((self.number, line[3..].to_owned()))),
                Err(error @ Error::Io { .. }) => {
                    self.end();
                    return Some(Err(error));
                }
                line => return Some(line.map(|line| (self.number, line))),
            }
        }
    }
}

impl Iterator for Lines {
    type Item = Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        self.ahead.pop_front().or_else(|| self.read_filled_line())
    }
}

/// Lines as plain UTF-8 again, for a library's parser. Blank lines after the first line are put back, so that
/// the parser counts lines as the file does. No line is read before it is needed.
pub(crate) struct LineBytes<I> {
    lines: I,
    rest: io::Cursor<Vec<u8>>,
    /// The number of the line under way.
    pub line: usize,
}

impl<I: Iterator<Item = Result<Line>>> LineBytes<I> {
    pub fn new(lines: I) -> Self {
        Self { lines, rest: io::Cursor::default(), line: 0 }
    }
}

impl<I: Iterator<Item = Result<Line>>> BufRead for LineBytes<I> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.rest.fill_buf()?.is_empty()
            && let Some((number, line)) = self.lines.next().transpose().map_err(io::Error::other)?
        {
            let blank = if self.line == 0 { 0 } else { number.saturating_sub(self.line + 1) };
            self.rest = io::Cursor::new(("\n".repeat(blank) + &line + "\n").into_bytes());
            self.line = number;
        }
        self.rest.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.rest.consume(count);
    }
}

impl<I: Iterator<Item = Result<Line>>> Read for LineBytes<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.rest.read(buffer)
    }
}
