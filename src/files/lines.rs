//! Text as numbered lines, with any line ending, from UTF-8 or from UTF-16 with a byte-order mark.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::error::{At, Error, Result};

/// The longest line, or quoted cell, that is read.
pub(crate) const LONGEST_LINE: usize = 64 << 20;

fn decoded(bytes: impl Read + Send + 'static) -> Box<dyn BufRead + Send> {
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Box::new(BufReader::with_capacity(1 << 16, text))
}

/// The lines that are not blank, each with its number from 1.
pub(crate) struct Lines {
    path: PathBuf,
    text: Box<dyn BufRead + Send>,
    number: usize,
    after_carriage_return: bool,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::new(path, File::open(path).at(path)?))
    }

    pub fn new(name: &Path, bytes: impl Read + Send + 'static) -> Self {
        Self { path: name.to_owned(), text: decoded(bytes), number: 0, after_carriage_return: false }
    }

    pub fn place(&self, line: usize) -> String {
        format!("{}, line {line}", self.path.display())
    }

    pub fn fault(&self, line: usize, cause: impl std::fmt::Display) -> Error {
        Error::input(self.place(line), cause)
    }

    /// Reads no further.
    pub fn end(&mut self) {
        self.text = Box::new(io::empty());
    }

    fn read_line(&mut self) -> Result<Option<String>> {
        let mut line = vec![];
        self.number += 1;
        loop {
            let buffer = self.text.fill_buf().at(&self.path)?;
            if buffer.is_empty() && line.is_empty() {
                return Ok(None);
            }
            if std::mem::take(&mut self.after_carriage_return) && buffer.starts_with(b"\n") {
                self.text.consume(1);
                continue;
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let (taken, ending) = (end.unwrap_or(buffer.len()), end.map(|end| buffer[end]));
            line.extend_from_slice(&buffer[..taken]);
            self.text.consume(taken + usize::from(ending.is_some()));
            self.after_carriage_return = ending == Some(b'\r');
            if line.len() > LONGEST_LINE {
                self.end();
                return Err(
                    self.fault(self.number, format!("the line is longer than the limit of {} MiB", LONGEST_LINE >> 20))
                );
            }
            if ending.is_some() || taken == 0 {
                let text = String::from_utf8(line).ok().filter(|text| !text.contains('\0'));
                return text
                    .map(Some)
                    .ok_or_else(|| self.fault(self.number, "this is not UTF-8 text; save the file as UTF-8"));
            }
        }
    }
}

impl Iterator for Lines {
    type Item = Result<(usize, String)>;

    fn next(&mut self) -> Option<Self::Item> {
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
