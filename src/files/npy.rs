//! NumPy's `.npy` arrays of any real type, byte order and layout, mapped and read in place.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use memmap2::Mmap;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use crate::error::{At, Error, Result};
use crate::format;

const MAGIC: &[u8] = b"\x93NUMPY";
const LONGEST_HEADER: usize = 4096;

pub(crate) struct Npy {
    pub shape: Vec<usize>,
    map: Mmap,
    start: usize,
    strides: Vec<usize>,
    kind: TypeChar,
    size: usize,
    big_endian: bool,
}

impl Npy {
    pub fn is_npy(path: &Path) -> Result<bool> {
        let mut start = vec![];
        File::open(path).and_then(|file| file.take(MAGIC.len() as u64).read_to_end(&mut start)).at(path)?;
        Ok(start == MAGIC)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let fault = |cause: String| Error::input(path.display(), cause);
        let map = format::map(path, path.metadata().at(path)?.len())?;
        let head = &map[..map.len().min(LONGEST_HEADER)];
        // The header's parser backtracks in brackets and trusts the stated length and sizes.
        let text = head.split(|&byte| byte == b'}').next().unwrap_or_default();
        let brackets = text.iter().skip(10).filter(|byte| b"([{".contains(byte)).count();
        let claims_too_much = head.get(6).is_some_and(|&version| version > 1) && head.get(10..12) != Some(&[0, 0]);
        let digits = text.iter().filter(|byte| byte.is_ascii_digit()).count();
        if !head.starts_with(MAGIC) || brackets > 2 || digits > 19 || claims_too_much {
            return Err(fault("this is not a .npy array of plain numbers".into()));
        }
        let mut rest = head;
        let header =
            NpyHeader::from_reader(&mut rest).map_err(|cause| fault(format!("its .npy header is faulty: {cause}")))?;
        let start = head.len() - rest.len();
        let refused = || {
            fault(format!(
                "it holds {}, and only integers and floats of up to 8 bytes can be read",
                header.dtype().descr()
            ))
        };
        let DType::Plain(element) = header.dtype() else { return Err(refused()) };
        let (kind, size) = (element.type_char(), element.size_field() as usize);
        if !matches!(
            (kind, size),
            (TypeChar::Float, 2 | 4 | 8) | (TypeChar::Int | TypeChar::Uint | TypeChar::Bool, 1 | 2 | 4 | 8)
        ) {
            return Err(refused());
        }
        let shape: Vec<_> = header.shape().iter().map(|&side| side as usize).collect();
        let bytes = shape.iter().fold(size, |bytes, &side| bytes.saturating_mul(side));
        if bytes > map.len() - start {
            return Err(fault(format!(
                "it is cut short: its shape {shape:?} needs {bytes} bytes, and {} are there",
                map.len() - start
            )));
        }
        let stride = |axis: usize| match header.order() {
            Order::C => shape[axis + 1..].iter().product(),
            Order::Fortran => shape[..axis].iter().product::<usize>(),
        };
        let strides = (0..shape.len()).map(stride).collect();
        Ok(Self { shape, map, start, strides, kind, size, big_endian: element.endianness() == Endianness::Big })
    }

    /// The element at `index` in row-major order, whatever the order in the file.
    pub fn value(&self, mut index: usize) -> f64 {
        let mut offset = 0;
        for (side, stride) in self.shape.iter().zip(&self.strides).rev() {
            offset += index % side * stride;
            index /= side;
        }
        let bytes = &self.map[self.start + offset * self.size..][..self.size];
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) };
        let unused = 64 - 8 * self.size as u32;
        match (self.kind, self.size) {
            (TypeChar::Float, 2) => npyz::half::f16::from_bits(bits as u16).into(),
            (TypeChar::Float, 4) => f32::from_bits(bits as u32).into(),
            (TypeChar::Float, _) => f64::from_bits(bits),
            (TypeChar::Int, _) => ((bits << unused) as i64 >> unused) as f64,
            _ => bits as f64,
        }
    }

    /// The map and the offset of the data, if that is `f32` as this machine holds it.
    pub fn into_native_f32(self) -> Result<(Mmap, usize), Box<Self>> {
        let is_native =
            (self.kind, self.size, self.big_endian) == (TypeChar::Float, 4, false) && self.start.is_multiple_of(4);
        if is_native { Ok((self.map, self.start)) } else { Err(Box::new(self)) }
    }
}
