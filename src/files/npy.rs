//! NumPy's `.npy` arrays of any real type, byte order and layout, mapped and read in place.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use memmap2::Mmap;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::stream::{Stream, spooled};
use crate::error::{At, Error, Result};
use crate::format;

const LONGEST_HEADER: usize = 4096;
/// The most bytes in an id or a label in an array. NumPy takes four for a character.
const LONGEST_TEXT: usize = 1 << 16;

/// The most numbers in a vector, a series or a set of points, and the most cells in a table's row.
pub(crate) const MOST_VALUES: usize = 10_000_000;

pub(crate) fn too_many_values(count: usize, most: usize) -> String {
    format!("an object has {count} values, and the limit is {most}")
}

/// An array as NumPy holds one: of integers or floats of any size and byte order.
pub struct Array {
    pub(crate) shape: Vec<usize>,
    bytes: Bytes,
    start: usize,
    /// `None` in row-major order.
    strides: Option<Vec<usize>>,
    kind: TypeChar,
    /// An element's bytes.
    size: usize,
    big_endian: bool,
}

enum Bytes {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

impl Array {
    pub(crate) const SIGNATURE: &[u8] = b"\x93NUMPY";

    /// From elements in row-major order, whose type is spelled as in NumPy's `dtype.str`: `<f8`, `|u1`.
    pub fn from_bytes(element: &str, shape: Vec<usize>, bytes: Vec<u8>) -> Result<Self> {
        let element = element.parse().map_err(|cause| Error::invalid(format!("the type {element:?}: {cause}")))?;
        Self::new(&element, shape, Bytes::Owned(bytes), 0).map_err(Error::Invalid)
    }

    /// An array with more than `most` elements in a row, which is all of them if it has one axis, is refused.
    pub(crate) fn open(mut stream: Stream, most: usize) -> Result<Self> {
        let path = stream.path.clone();
        let file = if stream.is_file { Some(File::open(&path).at(&path)?) } else { None };
        Self::read(&mut stream, file, &path, most)
    }

    /// Maps the `file` that holds these bytes, or else a copy. Nothing is copied before the header has been checked.
    pub(super) fn read(bytes: &mut dyn Read, file: Option<File>, path: &Path, most: usize) -> Result<Self> {
        let fault = |cause: String| Error::input(path.display(), cause);
        let mut head = vec![];
        bytes.take(LONGEST_HEADER as u64).read_to_end(&mut head).at(path)?;
        let head = &head[..];
        // The header's parser backtracks in brackets and trusts the stated length and sizes.
        let text = head.split(|&byte| byte == b'}').next().unwrap_or_default();
        let brackets = text.iter().skip(10).filter(|byte| b"([{".contains(byte)).count();
        let claims_too_much = head.get(6).is_some_and(|&version| version > 1) && head.get(10..12) != Some(&[0, 0]);
        let digits = text.iter().filter(|byte| byte.is_ascii_digit()).count();
        if !head.starts_with(Self::SIGNATURE) || brackets > 2 || digits > 19 || claims_too_much {
            return Err(fault("this is not a .npy array of plain numbers".into()));
        }
        let mut rest = head;
        let header =
            NpyHeader::from_reader(&mut rest).map_err(|cause| fault(format!("its .npy header is faulty: {cause}")))?;
        let start = head.len() - rest.len();
        let DType::Plain(element) = header.dtype() else {
            return Err(fault("it holds records with fields; save an array of plain numbers".into()));
        };
        let shape: Vec<_> = header.shape().iter().map(|&side| side as usize).collect();
        let product = |sides: &[usize]| sides.iter().fold(1usize, |product, &side| product.saturating_mul(side));
        let in_row = product(&shape[usize::from(shape.len() > 1)..]);
        if in_row > most {
            return Err(fault(too_many_values(in_row, most)));
        }
        let length = product(&shape).saturating_mul(Self::element_size(&element).map_err(fault)?).saturating_add(start);
        let file = match file {
            Some(file) => file,
            // One byte more lets a decompressor come to its end, and check its sum.
            None => spooled(&mut head.chain(bytes).take((length as u64).saturating_add(1))).at(path)?,
        };
        let map = format::map_file(&file).at(path)?;
        let array = Self::new(&element, shape, Bytes::Mapped(map), start).map_err(fault)?;
        let stride = |axis| array.shape[..axis].iter().product();
        let strides = (header.order() == Order::Fortran).then(|| (0..array.shape.len()).map(stride).collect());
        Ok(Self { strides, ..array })
    }

    fn element_size(element: &TypeStr) -> Result<usize, String> {
        match (element.type_char(), element.num_bytes()) {
            (TypeChar::Float, Some(size @ (2 | 4 | 8)))
            | (TypeChar::Int | TypeChar::Uint | TypeChar::Bool, Some(size @ (1 | 2 | 4 | 8)))
            | (TypeChar::UnicodeStr, Some(size @ 1..=LONGEST_TEXT)) => Ok(size),
            (TypeChar::UnicodeStr, _) => Err(format!("its texts are longer than the limit of {}", LONGEST_TEXT / 4)),
            _ => Err(format!("it holds {element}, and only integers and floats of up to 8 bytes can be read")),
        }
    }

    fn new(element: &TypeStr, shape: Vec<usize>, bytes: Bytes, start: usize) -> Result<Self, String> {
        let size = Self::element_size(element)?;
        let big_endian = element.endianness() == Endianness::Big;
        let array = Self { shape, bytes, start, strides: None, kind: element.type_char(), size, big_endian };
        let needed = array.shape.iter().fold(size, |bytes, &side| bytes.saturating_mul(side));
        let found = array.data().len();
        if needed <= found {
            return Ok(array);
        }
        Err(format!("it is cut short: its shape {:?} needs {needed} bytes, and {found} are there", array.shape))
    }

    /// Refuses texts, which serve only as ids and labels.
    pub(crate) fn of_numbers(self, place: impl std::fmt::Display) -> Result<Self> {
        let holds_texts = self.kind == TypeChar::UnicodeStr;
        if holds_texts { Err(Error::input(place, "it holds texts where numbers belong")) } else { Ok(self) }
    }

    /// The number of elements.
    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The bits of each element, if those are integers without a sign.
    #[cfg(feature = "images")]
    pub(crate) fn unsigned_bits(&self) -> Option<usize> {
        (self.kind == TypeChar::Uint).then_some(8 * self.size)
    }

    /// This array with its axes in reverse order.
    pub(crate) fn transposed(mut self) -> Self {
        let row_major = || (1..=self.shape.len()).map(|axis| self.shape[axis..].iter().product()).collect();
        let strides = self.strides.take().unwrap_or_else(row_major);
        self.shape.reverse();
        Self { strides: Some(strides.into_iter().rev().collect()), ..self }
    }

    fn data(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Mapped(map) => &map[self.start..],
            Bytes::Owned(bytes) => bytes,
        }
    }

    /// The element at `index` in row-major order, whatever the order in the file.
    fn element(&self, index: usize) -> &[u8] {
        let step = |(offset, index), (side, stride): (&usize, &usize)| (offset + index % side * stride, index / side);
        let offset = |strides: &Vec<usize>| self.shape.iter().zip(strides).rev().fold((0, index), step).0;
        &self.data()[self.strides.as_ref().map_or(index, offset) * self.size..][..self.size]
    }

    fn bits(&self, bytes: &[u8]) -> u64 {
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
    }

    /// An element as an id or a label.
    pub(crate) fn text(&self, index: usize) -> String {
        let letter = |bytes: &[u8]| char::from_u32(self.bits(bytes) as u32).filter(|&letter| letter != '\0');
        match (self.kind, self.size) {
            (TypeChar::UnicodeStr, _) => self.element(index).chunks(4).filter_map(letter).collect(),
            // A float would round these.
            (TypeChar::Int, 8) => (self.bits(self.element(index)) as i64).to_string(),
            (TypeChar::Uint, 8) => self.bits(self.element(index)).to_string(),
            _ => self.value(index).to_string(),
        }
    }

    /// An element of an array [of numbers](Self::of_numbers).
    pub(crate) fn value(&self, index: usize) -> f64 {
        let bits = self.bits(self.element(index));
        let unused = 64 - 8 * self.size.min(8) as u32;
        match (self.kind, self.size) {
            (TypeChar::Float, 2) => npyz::half::f16::from_bits(bits as u16).into(),
            (TypeChar::Float, 4) => f32::from_bits(bits as u32).into(),
            (TypeChar::Float, _) => f64::from_bits(bits),
            (TypeChar::Int, _) => ((bits << unused) as i64 >> unused) as f64,
            _ => bits as f64,
        }
    }

    /// The map and the offset of the data, if that is `f32` as this machine holds it.
    pub(crate) fn into_native_f32(self) -> Result<(Mmap, usize), Box<Self>> {
        let is_native =
            self.kind == TypeChar::Float && self.size == 4 && !self.big_endian && self.start.is_multiple_of(4);
        match self.bytes {
            Bytes::Mapped(map) if is_native => Ok((map, self.start)),
            _ => Err(Box::new(self)),
        }
    }
}
