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

/// The named columns of a file, in order. Each starts on a block; a CRC-32 per block follows the last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// Seeds every checksum, so that a sound file of another commit does not pass for this one.
    pub salt: u32,
    /// Each column's name and bytes.
    pub columns: Vec<(String, u64)>,
}

impl Layout {
    fn blocks_before(&self, column: usize) -> u64 {
        let blocks = self.columns.iter().take(column).map(|(_, bytes)| bytes.div_ceil(BLOCK as u64));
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
    /// The bytes of the block that is being filled.
    block: Vec<u8>,
}

impl ColumnWriter {
    pub fn create(path: &Path, salt: u32) -> Result<Self> {
        let file = BufWriter::with_capacity(super::WRITE_SIZE, File::create_new(path).at(path)?);
        let layout = Layout { salt, columns: vec![] };
        Ok(Self { path: path.to_owned(), file, layout, checksums: vec![], block: Vec::with_capacity(BLOCK) })
    }

    pub fn add<T: Pod>(&mut self, name: &str, values: &[T]) -> Result<()> {
        self.end_block()?;
        self.layout.columns.push((name.to_owned(), 0));
        self.extend(values)
    }

    /// Makes the column last added longer.
    pub fn extend<T: Pod>(&mut self, values: &[T]) -> Result<()> {
        let mut bytes: &[u8] = bytemuck::cast_slice(values);
        if let Some((_, length)) = self.layout.columns.last_mut() {
            *length += bytes.len() as u64;
        }
        while let Some(fitting) = bytes.split_off(..BLOCK - self.block.len()) {
            self.block.extend_from_slice(fitting);
            self.end_block()?;
        }
        self.block.extend_from_slice(bytes);
        Ok(())
    }

    fn end_block(&mut self) -> Result<()> {
        if !self.block.is_empty() {
            self.block.resize(BLOCK, 0);
            self.checksums.push(self.layout.checksum(self.checksums.len(), &self.block));
            self.file.write_all(&self.block).at(&self.path)?;
            self.block.clear();
        }
        Ok(())
    }

    /// Ends the file and syncs it.
    pub fn finish(mut self) -> Result<Layout> {
        self.end_block()?;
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

    pub fn has_column(&self, name: &str) -> bool {
        self.layout.columns.iter().any(|column| column.0 == name)
    }

    pub fn column<T: Pod>(self: &Arc<Self>, name: &str) -> Result<Column<T>> {
        let number = self.layout.columns.iter().position(|column| column.0 == name);
        let number = number.ok_or_else(|| self.fault(format!("its column {name:?} is missing")))?;
        let start = self.layout.blocks_before(number) as usize * BLOCK;
        let (_, bytes) = self.layout.columns[number];
        Ok(Column::Mapped { file: self.clone(), start, len: bytes as usize / size_of::<T>() })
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

    /// The bytes with no check of their checksums. Use them only to [`prefetch`](super::prefetch).
    #[inline(always)]
    pub fn unchecked_bytes(&self) -> &[u8] {
        match self {
            Self::Owned(values) => bytemuck::cast_slice(values),
            Self::Mapped { file, start, len } => &file.map[*start..][..len * size_of::<T>()],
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

    /// Finds `value` within a sorted range. Only the blocks that the binary search touches are read.
    pub fn find(&self, mut within: Range<usize>, value: T) -> Result<Option<usize>>
    where
        T: Ord,
    {
        while within.len() > BLOCK / size_of::<T>() {
            let middle = within.start.midpoint(within.end);
            within = if self.get(middle..middle + 1)?[0] <= value { middle..within.end } else { within.start..middle };
        }
        Ok(self.get(within.clone())?.binary_search(&value).ok().map(|place| within.start + place))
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
