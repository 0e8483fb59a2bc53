//! Writes a matrix, whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use npyz::WriterBuilder;

use super::Matrix;
use crate::error::{Error, Result};
use crate::files::{Replacement, extension, spreadsheet_text};

impl Matrix {
    /// Writes a square `f32` `.npy` file, or a `.csv` or `.tsv` table with names.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        Destination::new(path.as_ref())?.write(self)
    }

    /// The cells are written as they lie, which is several times as quick as one by one.
    fn write_npy(&self, mut file: impl Write) -> io::Result<()> {
        let mut header = vec![];
        npyz::WriteOptions::<f32>::new().default_dtype().shape(&[self.len as u64; 2]).writer(&mut header).begin_nd()?;
        file.write_all(&header)?;
        file.write_all(bytemuck::cast_slice(self.cells()))
    }

    fn write_table(&self, file: impl Write, separator: u8) -> io::Result<()> {
        let mut table = csv::WriterBuilder::new().delimiter(separator).from_writer(file);
        let name = |row| spreadsheet_text(&self.name(row)).into_owned();
        table.write_record(std::iter::once(String::new()).chain((0..self.len).map(name)))?;
        for row in 0..self.len {
            table.write_record(std::iter::once(name(row)).chain(self.row(row).iter().map(f32::to_string)))?;
        }
        table.flush()
    }
}

/// An output file whose name and folder are checked before the slow work starts.
pub(crate) struct Destination {
    file: Replacement,
    separator: Option<u8>,
}

impl Destination {
    pub fn new(path: &Path) -> Result<Self> {
        let separator = match extension(path).as_str() {
            "npy" => None,
            "csv" => Some(b','),
            "tsv" => Some(b'\t'),
            _ => return Err(Error::input(path.display(), "a matrix is written as .npy, .csv or .tsv")),
        };
        Ok(Self { file: Replacement::of(path)?, separator })
    }

    pub fn folder(&self) -> &Path {
        self.file.folder()
    }

    pub fn write(self, matrix: &Matrix) -> Result<()> {
        self.file.write(|file: &mut BufWriter<_>| match self.separator {
            None => matrix.write_npy(file),
            Some(separator) => matrix.write_table(file, separator),
        })
    }
}
