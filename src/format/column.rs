//! Arrays that are either in memory or in a mapped file whose blocks are checked on first touch.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::Pod;
use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use crate::error::{At, Error, Result};

const BLOCK: usize = 4096;

/// Where the columns of a file lie. Each starts on a block; a CRC-32 per block follows the last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// Seeds every checksum, so that a sound file of another commit does not pass for this one.
    salt: u32,
    column_bytes: Vec<u64>,
}

impl Layout {
    fn blocks_before(&self, column: usize) -> u64 {
        let blocks = self.column_bytes.iter().take(column).map(|bytes| bytes.div_ceil(BLOCK as u64));
        blocks.fold(0, u64::saturating_add)
    }

    fn checksum(&self, block: usize, bytes: &[u8]) -> [u8; 4] {
        let mut crc = crc32fast::Hasher::new_with_initial(self.salt ^ block as u32);
        crc.update(bytes);
        crc.finalize().to_le_bytes()
    }
}

/// Writes a file of columns.
pub(crate) struct ColumnWriter {
    path: PathBuf,
    file: BufWriter<File>,
    layout: Layout,
    checksums: Vec<[u8; 4]>,
}

impl ColumnWriter {
    pub fn create(path: &Path, salt: u32) -> Result<Self> {
        let file = BufWriter::with_capacity(super::WRITE_SIZE, File::create_new(path).at(path)?);
        Ok(Self { path: path.to_owned(), file, layout: Layout { salt, column_bytes: vec![] }, checksums: vec![] })
    }

    pub fn add<T: Pod>(&mut self, column: &Column<T>) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(column.all()?);
        self.layout.column_bytes.push(bytes.len() as u64);
        for chunk in bytes.chunks(BLOCK) {
            let mut block = [0; BLOCK];
            block[..chunk.len()].copy_from_slice(chunk);
            self.checksums.push(self.layout.checksum(self.checksums.len(), &block));
            self.file.write_all(&block).at(&self.path)?;
        }
        Ok(())
    }

    /// Ends the file and syncs it.
    pub fn finish(mut self) -> Result<Layout> {
        self.file.write_all(self.checksums.as_flattened()).at(&self.path)?;
        self.file.flush().at(&self.path)?;
        self.file.get_ref().sync_all().at(&self.path)?;
        Ok(self.layout)
    }
}

/// A mapped file of columns.
pub(crate) struct CheckedFile {
    path: PathBuf,
    map: Mmap,
    layout: Layout,
    checked: Vec<AtomicBool>,
}

impl CheckedFile {
    pub fn open(path: &Path, layout: &Layout) -> Result<Arc<Self>> {
        let blocks = layout.blocks_before(usize::MAX);
        let map = super::map(path, blocks.saturating_mul(BLOCK as u64 + 4))?;
        let checked = (0..blocks).map(|_| AtomicBool::new(false)).collect();
        Ok(Arc::new(Self { path: path.to_owned(), map, layout: layout.clone(), checked }))
    }

    pub fn column<T: Pod>(self: &Arc<Self>, number: usize) -> Result<Column<T>> {
        let bytes = self.layout.column_bytes.get(number).ok_or_else(|| self.fault("a column is missing"))?;
        let start = self.layout.blocks_before(number) as usize * BLOCK;
        Ok(Column::Mapped { file: self.clone(), start, len: *bytes as usize / size_of::<T>() })
    }

    pub fn check_all(&self) -> Result<()> {
        self.bytes(0..self.checked.len() * BLOCK).map(drop)
    }

    fn fault(&self, cause: impl std::fmt::Display) -> Error {
        Error::damaged(&self.path, cause)
    }

    #[inline(always)]
    fn bytes(&self, range: Range<usize>) -> Result<&[u8]> {
        for block in range.start / BLOCK..range.end.div_ceil(BLOCK) {
            if !self.checked[block].load(Relaxed) {
                self.check(block)?;
            }
        }
        Ok(&self.map[range])
    }

    #[cold]
    fn check(&self, block: usize) -> Result<()> {
        let stored = &self.map[self.checked.len() * BLOCK + block * 4..][..4];
        if !super::sums_match(stored, &self.layout.checksum(block, &self.map[block * BLOCK..][..BLOCK])) {
            return Err(self.fault(format!("the block at byte {} fails its checksum", block * BLOCK)));
        }
        self.checked[block].store(true, Relaxed);
        Ok(())
    }
}

/// An immutable array. Reading past its end is an error, since indexes come from files too.
#[derive(Clone)]
pub(crate) enum Column<T> {
    Owned(Arc<Vec<T>>),
    Mapped { file: Arc<CheckedFile>, start: usize, len: usize },
}

impl<T> From<Vec<T>> for Column<T> {
    fn from(values: Vec<T>) -> Self {
        Self::Owned(Arc::new(values))
    }
}

impl<T> Default for Column<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Pod> Column<T> {
    pub fn len(&self) -> usize {
        match self {
            Self::Owned(values) => values.len(),
            Self::Mapped { len, .. } => *len,
        }
    }

    #[inline(always)]
    pub fn get(&self, range: Range<usize>) -> Result<&[T]> {
        if range.start > range.end || range.end > self.len() {
            return Err(self.fault("a reference leads outside its column"));
        }
        match self {
            Self::Owned(values) => Ok(&values[range]),
            Self::Mapped { file, start, .. } => {
                let byte = |index: usize| start + index * size_of::<T>();
                file.bytes(byte(range.start)..byte(range.end)).map(bytemuck::cast_slice)
            }
        }
    }

    /// Row `index` of a column that holds rows of `width` values.
    #[inline(always)]
    pub fn row(&self, index: usize, width: usize) -> Result<&[T]> {
        self.get(index * width..(index + 1) * width)
    }

    /// Row `index` of a column whose rows begin at `starts`.
    #[inline(always)]
    pub fn ragged_row(&self, index: usize, starts: &Column<u64>) -> Result<&[T]> {
        let bounds = starts.get(index..index + 2)?;
        self.get(bounds[0] as usize..bounds[1] as usize)
    }

    pub fn all(&self) -> Result<&[T]> {
        self.get(0..self.len())
    }

    /// The error for content that makes no sense.
    #[cold]
    pub fn fault(&self, cause: &str) -> Error {
        match self {
            Self::Owned(_) => Error::damaged(Path::new("the index"), cause),
            Self::Mapped { file, .. } => file.fault(cause),
        }
    }
}
