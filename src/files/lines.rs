//! Text as numbered lines, with any line ending, from UTF-8 or from UTF-16 with a byte-order mark.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::stream::Stream;
use crate::error::{At, Error, Result};

/// The longest line, or quoted cell, that is read.
pub(crate) const LONGEST_LINE: usize = 64 << 20;

/// The lines that are not blank, each with its number from 1.
pub(crate) struct Lines {
    pub path: PathBuf,
    /// `None` after a fault that no later line can be read past.
    text: Option<Box<dyn BufRead + Send>>,
    ahead: VecDeque<Result<(usize, String)>>,
    number: usize,
    after_carriage_return: bool,
    is_lossy: bool,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self> {
        Stream::open(path).map(Self::new)
    }

    pub fn new(stream: Stream) -> Self {
        let path = stream.path.clone();
        let text = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
        let text: Box<dyn BufRead + Send> = Box::new(BufReader::with_capacity(1 << 16, text));
        Self {
            path,
            text: Some(text),
            ahead: VecDeque::new(),
            number: 0,
            after_carriage_return: false,
            is_lossy: false,
        }
    }

    /// For a format in which all that counts is ASCII: other bytes are no fault.
    pub fn lossy(self) -> Self {
        Self { is_lossy: true, ..self }
    }

    /// Those of the next `count` lines that are text, trimmed. They are still to be read.
    pub fn peek(&mut self, count: usize) -> Vec<&str> {
        let held =
            |ahead: &VecDeque<Result<(usize, String)>>| ahead.iter().flatten().map(|line| line.1.len()).sum::<usize>();
        while self.ahead.len() < count
            && held(&self.ahead) < LONGEST_LINE
            && let Some(line) = self.read_filled_line()
        {
            self.ahead.push_back(line);
        }
        self.ahead.iter().take(count).flatten().map(|(_, line)| line.trim()).collect()
    }

    pub fn place(&self, line: usize) -> String {
        format!("{}, line {line}", self.path.display())
    }

    pub fn fault(&self, line: usize, cause: impl std::fmt::Display) -> Error {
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
        let (Some(text), mut line) = (&mut self.text, vec![]) else { return Ok(None) };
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
            let (taken, ending) = (end.unwrap_or(buffer.len()), end.map(|end| buffer[end]));
            line.extend_from_slice(&buffer[..taken]);
            text.consume(taken + usize::from(ending.is_some()));
            self.after_carriage_return = ending == Some(b'\r');
            if line.len() > LONGEST_LINE {
                self.end();
                return Err(
                    self.fault(self.number, format!("the line is longer than the limit of {} MiB", LONGEST_LINE >> 20))
                );
            }
            if ending.is_some() || taken == 0 {
                let lossy = |bytes: &[u8]| self.is_lossy.then(|| String::from_utf8_lossy(bytes).into_owned());
                let text = String::from_utf8(line).map_or_else(|fault| lossy(fault.as_bytes()), Some);
                let text = text.filter(|text| self.is_lossy || !text.contains('\0'));
                return text
                    .map(Some)
                    .ok_or_else(|| self.fault(self.number, "this is not UTF-8 text; save the file as UTF-8"));
            }
        }
    }

    fn read_filled_line(&mut self) -> Option<Result<(usize, String)>> {
        loop {
            match self.read_line().transpose()? {
                // Old Windows programs end a file with Ctrl-Z.
                Ok(line)
                    if line
                        .trim_matches(|c: char| c.is_whitespace() || ['\x1a', '\u{feff}'].contains(&c))
                        .is_empty() => {}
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
    type Item = Result<(usize, String)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.ahead.pop_front().or_else(|| self.read_filled_line())
    }
}

/// Lines as plain UTF-8 again, for a library's parser. From the first on, each keeps its place, and
/// none is read before it is needed.
pub(crate) struct LineBytes<I> {
    lines: I,
    rest: io::Cursor<Vec<u8>>,
    /// The number of the line under way.
    pub line: usize,
}

impl<I: Iterator<Item = Result<(usize, String)>>> LineBytes<I> {
    pub fn new(lines: I) -> Self {
        Self { lines, rest: io::Cursor::default(), line: 0 }
    }
}

impl<I: Iterator<Item = Result<(usize, String)>>> BufRead for LineBytes<I> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.rest.fill_buf()?.is_empty()
            && let Some((number, line)) = self.lines.next().transpose().map_err(io::Error::other)?
        {
            let blank = if self.line == 0 { 0 } else { number.saturating_sub(self.line + 1) };
            (self.rest, self.line) = (io::Cursor::new(("\n".repeat(blank) + &line + "\n").into_bytes()), number);
        }
        self.rest.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.rest.consume(count);
    }
}

impl<I: Iterator<Item = Result<(usize, String)>>> Read for LineBytes<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.rest.read(buffer)
    }
}
