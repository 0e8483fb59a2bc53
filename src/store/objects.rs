//! The append-only file of descriptors, details, hints and probes. What refers to a piece holds its hash.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use crate::error::{At, Error, Result};
use crate::format;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Extent {
    offset: u64,
    pub length: u64,
    pub hash: u64,
}

/// What an object has beyond its descriptor.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Details<'a> {
    /// JSON.
    pub meta: Option<&'a str>,
    pub thumbnail: Option<&'a [u8]>,
}

#[derive(Default)]
pub(crate) struct ObjectMap {
    path: PathBuf,
    map: Option<Mmap>,
}

impl ObjectMap {
    pub fn open(path: &Path, length: u64) -> Result<Self> {
        Ok(Self { path: path.to_owned(), map: Some(format::map(path, length)?) })
    }

    /// Whatever is left of a file that may be short or missing.
    pub fn salvage(path: &Path) -> Result<Self> {
        match path.metadata() {
            Ok(file) => Self::open(path, file.len()),
            Err(_) => Ok(Self { path: path.to_owned(), map: None }),
        }
    }

    pub fn get(&self, extent: Extent) -> Result<&[u8]> {
        let bytes = self.locate(extent)?;
        if format::sums_match(extent.hash, format::hash(bytes)) {
            Ok(bytes)
        } else {
            Err(self.fault(extent, "fails its checksum"))
        }
    }

    /// Says that a piece is soon to be read. The processor follows a long one by itself.
    pub fn expect(&self, extent: Extent) {
        const START: usize = 1024;
        self.locate(extent).into_iter().for_each(|bytes| format::prefetch(&bytes[..bytes.len().min(START)]));
    }

    fn locate(&self, extent: Extent) -> Result<&[u8]> {
        let bytes = self.map.as_deref().unwrap_or_default().get(extent.offset as usize..);
        bytes.and_then(|bytes| bytes.get(..extent.length as usize)).ok_or_else(|| self.fault(extent, "is missing"))
    }

    pub fn details(&self, extent: Option<Extent>) -> Result<Details<'_>> {
        let Some(extent) = extent else { return Ok(Details::default()) };
        format::decode(self.get(extent)?).map_err(|cause| self.fault(extent, cause))
    }

    pub fn hint(&self, extent: Option<Extent>) -> Result<Option<Vec<f32>>> {
        extent.map(|extent| self.get(extent).map(bytemuck::pod_collect_to_vec)).transpose()
    }

    pub fn fault(&self, extent: Extent, cause: impl std::fmt::Display) -> Error {
        Error::damaged(&self.path, format!("the entry at byte {} {cause}", extent.offset))
    }
}

pub(super) struct Appender {
    path: PathBuf,
    file: BufWriter<File>,
    pub length: u64,
}

impl Appender {
    /// Opens a file that has to have `length` bytes.
    pub fn open(path: &Path, length: u64) -> Result<Self> {
        let file = File::options().append(true).create(length == 0).open(path).at(path)?;
        let found = file.metadata().at(path)?.len();
        if found != length {
            return Err(Error::damaged(path, format!("it has {found} bytes of {length}")));
        }
        Ok(Self { path: path.to_owned(), file: BufWriter::with_capacity(format::WRITE_SIZE, file), length })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<Extent> {
        // Filling the buffer to the brim keeps the writes aligned.
        let (first, rest) = bytes.split_at(bytes.len().min(format::WRITE_SIZE - self.file.buffer().len()));
        self.file.write_all(first).and_then(|()| self.file.write_all(rest)).at(&self.path)?;
        let extent = Extent { offset: self.length, length: bytes.len() as u64, hash: format::hash(bytes) };
        self.length += extent.length;
        Ok(extent)
    }

    pub fn map(&mut self) -> Result<ObjectMap> {
        self.file.flush().at(&self.path)?;
        ObjectMap::open(&self.path, self.length)
    }

    pub fn sync(&mut self) -> Result<()> {
        self.file.flush().and_then(|()| self.file.get_ref().sync_all()).at(&self.path)
    }
}
