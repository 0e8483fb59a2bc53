//! The bytes of a file or a pipe, unzipped if they are gzip, and with their start at hand.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use crate::error::{At, Result};

/// This many bytes hold any format's signature.
const HEAD: u64 = 32;
const GZIP: &[u8] = b"\x1f\x8b";
/// What JSON may start with. No more is read of it, since its writer may be waiting for an answer.
const JSON_STARTS: &[u8] = b"{[ \t\r\n\xef";

pub(crate) struct Stream {
    pub path: PathBuf,
    /// Whether the file at `path` holds just these bytes.
    pub is_file: bool,
    /// Whether it comes from the file at `path`, zipped or not, and so can be read again.
    pub can_reopen: bool,
    bytes: io::Chain<Cursor<Vec<u8>>, Box<dyn Read + Send>>,
}

impl Stream {
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(path, Box::new(File::open(path).at(path)?), path.is_file())?.unzipped()
    }

    pub fn of_bytes(name: &str, bytes: Vec<u8>) -> Result<Self> {
        Self::new(Path::new(name), Box::new(Cursor::new(bytes)), false)?.unzipped()
    }

    pub fn stdin() -> Result<Self> {
        Self::new(Path::new("stdin"), Box::new(io::stdin()), false)?.unzipped()
    }

    fn new(path: &Path, mut rest: Box<dyn Read + Send>, is_file: bool) -> Result<Self> {
        let mut head = vec![];
        rest.by_ref().take(1).read_to_end(&mut head).at(path)?;
        if head.iter().any(|first| !JSON_STARTS.contains(first)) {
            rest.by_ref().take(HEAD - 1).read_to_end(&mut head).at(path)?;
        }
        Ok(Self { path: path.to_owned(), is_file, can_reopen: is_file, bytes: Cursor::new(head).chain(rest) })
    }

    fn unzipped(self) -> Result<Self> {
        if !self.head().starts_with(GZIP) {
            return Ok(self);
        }
        let unzipped = Self::new(&self.path, Box::new(flate2::read::MultiGzDecoder::new(self.bytes)), false)?;
        Ok(Self { can_reopen: self.can_reopen, ..unzipped })
    }

    /// The first bytes, which are still to be read.
    pub fn head(&self) -> &[u8] {
        self.bytes.get_ref().0.get_ref()
    }

    pub fn may_be_json(&self) -> bool {
        self.head().first().is_none_or(|first| JSON_STARTS.contains(first))
    }

    /// Extends the head to `length` bytes, if there are so many, and returns it. Nothing may have been read yet.
    pub fn longer_head(&mut self, length: usize) -> Result<&[u8]> {
        let (head, rest) = self.bytes.get_mut();
        rest.take(length.saturating_sub(head.get_ref().len()) as u64).read_to_end(head.get_mut()).at(&self.path)?;
        Ok(self.head())
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

/// A nameless file with these bytes.
pub(super) fn spooled(bytes: &mut dyn Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(bytes, &mut file).map(|_| file)
}
