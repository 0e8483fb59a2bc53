//! TIFF, whose samples may be of any type and mean many things.

use std::borrow::Cow;
use std::io::Cursor;

use image::metadata::Orientation;
use tiff::decoder::{DecodingResult, Limits};
use tiff::tags::{ByteOrder, SampleFormat, Tag};
use tiff::{ColorType, TiffError, TiffResult};

use super::pixels::{FIRST_FRAME, MOST_BYTES, Pixels, Range, check_size, damaged, from_luma_chroma};
use crate::error::Failure;

// These are values of TIFF tags.
const WHITE_IS_ZERO: u32 = 0;
const BLACK_IS_ZERO: u16 = 1;
const PALETTE: u32 = 3;
const GROUP_3: u32 = 3;
const LOW_BIT_FIRST: u32 = 2;
const PREMULTIPLIED: u32 = 1;
const PREVIEW: u32 = 1;
const T4_OPTIONS: Tag = Tag::Unknown(292);

type Decoder<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;

fn unsupported(what: impl std::fmt::Display) -> Failure {
    format!("this kind of TIFF cannot be read; save it as PNG ({what})").into()
}

fn faulty(cause: TiffError) -> Failure {
    if let TiffError::UnsupportedError(what) = cause { unsupported(what) } else { damaged(cause) }
}

pub fn decode(bytes: &[u8], notes: &mut Vec<String>) -> Result<Pixels, Failure> {
    let mut file = open(bytes).map_err(faulty)?;
    let (width, height) = file.dimensions().map_err(faulty)?;
    check_size(width as usize, height as usize)?;
    let has_palette = tag(&mut file, Tag::PhotometricInterpretation) == Some(PALETTE);
    let palette = if has_palette { file.get_tag_u16_vec(Tag::ColorMap).ok() } else { None };
    let plain =
        made_plain(&mut file, bytes, palette.is_some()).ok_or_else(|| damaged("its data lies outside the file"))?;
    let mut file = open(&plain).map_err(faulty)?;
    let icc = file.get_tag_u8_vec(Tag::IccProfile).ok();
    let pixels = match tag(&mut file, Tag::Compression) {
        Some(GROUP_3) => faxed(&mut file, &plain, [width, height])?,
        _ => pixels(&mut file, [width, height], palette, icc, notes)?,
    };
    let orientation = tag(&mut file, Tag::Orientation).and_then(|code| Orientation::from_exif(code as u8));
    if file.more_images() && file.next_image().is_ok() && tag(&mut file, Tag::NewSubfileType) != Some(PREVIEW) {
        notes.push(FIRST_FRAME.into());
    }
    Ok(pixels.turned(orientation.unwrap_or(Orientation::NoTransforms)))
}

fn open(bytes: &[u8]) -> TiffResult<Decoder<'_>> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MOST_BYTES as usize;
    limits.intermediate_buffer_size = MOST_BYTES as usize;
    limits.ifd_value_size = limits.ifd_value_size.max(64 << 20);
    Ok(Decoder::new(Cursor::new(bytes))?.with_limits(limits))
}

fn tag(file: &mut Decoder<'_>, tag: Tag) -> Option<u32> {
    file.get_tag_u32_vec(tag).ok()?.first().copied()
}

fn strips(file: &mut Decoder<'_>) -> Option<Vec<std::ops::Range<usize>>> {
    let mut list = |strips, tiles| file.get_tag_u64_vec(strips).or_else(|_| file.get_tag_u64_vec(tiles)).ok();
    let starts = list(Tag::StripOffsets, Tag::TileOffsets)?;
    let sizes = list(Tag::StripByteCounts, Tag::TileByteCounts)?;
    Some(starts.iter().zip(sizes).map(|(&start, size)| start as usize..start.saturating_add(size) as usize).collect())
}

/// The decoder takes neither bits in reverse order nor palettes. This is a copy with the bits turned,
/// and with a palette's indices declared as grey.
fn made_plain<'b>(file: &mut Decoder<'_>, bytes: &'b [u8], has_palette: bool) -> Option<Cow<'b, [u8]>> {
    let mut plain = Cow::Borrowed(bytes);
    if tag(file, Tag::FillOrder) == Some(LOW_BIT_FIRST) {
        let mut strips = strips(file)?;
        strips.sort_by_key(|strip| strip.start);
        strips.dedup_by(|later, earlier| later.start < earlier.end);
        for strip in strips {
            plain.to_mut().get_mut(strip)?.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
    }
    if has_palette {
        let spelled = if file.byte_order() == ByteOrder::BigEndian { u16::to_be_bytes } else { u16::to_le_bytes };
        // BigTIFF, whose version is the byte `+`, has wider fields in its directory.
        let (count_size, entry_size, value_start) = if bytes[2..4].contains(&b'+') { (8, 20, 12) } else { (2, 12, 8) };
        let mut entries =
            plain.to_mut().get_mut(file.ifd_pointer()?.0 as usize + count_size..)?.chunks_exact_mut(entry_size);
        let entry = entries.find(|entry| entry[..2] == spelled(Tag::PhotometricInterpretation.to_u16()))?;
        entry[value_start..][..2].copy_from_slice(&spelled(BLACK_IS_ZERO));
    }
    Some(plain)
}

fn faxed(file: &mut Decoder<'_>, bytes: &[u8], [width, height]: [u32; 2]) -> Result<Pixels, Failure> {
    let (Ok(line_width), 0) = (u16::try_from(width), tag(file, T4_OPTIONS).unwrap_or(0) & 3) else {
        return Err(unsupported("two-dimensional Group 3 fax"));
    };
    let is_ink_dark = tag(file, Tag::PhotometricInterpretation) == Some(WHITE_IS_ZERO);
    let rows = tag(file, Tag::RowsPerStrip).unwrap_or(height).min(height) as usize;
    let mut samples = vec![];
    let size = width as usize * height as usize;
    for strip in strips(file).unwrap_or_default() {
        // The decoder needs the six marks that end a page, which TIFF leaves out.
        let codes = bytes.get(strip).unwrap_or_default().iter().copied().chain([0, 0, 1].repeat(7));
        let end = size.min(samples.len() + rows * width as usize);
        fax::decoder::decode_g3(codes, |changes| {
            let line = fax::decoder::pels(changes, line_width).map(|color| (color == fax::Color::Black) != is_ink_dark);
            samples.extend(line.take(end - samples.len()));
        });
    }
    if samples.len() < size {
        return Err(damaged("lines of the fax are missing"));
    }
    Ok(Pixels::of_samples([width, height], 1, Range::Bits(1), |pixel, _| samples[pixel].into()))
}

fn pixels(
    file: &mut Decoder<'_>,
    size: [u32; 2],
    palette: Option<Vec<u16>>,
    icc: Option<Vec<u8>>,
    notes: &mut Vec<String>,
) -> Result<Pixels, Failure> {
    let color = file.colortype().map_err(faulty)?;
    let extra = tag(file, Tag::ExtraSamples);
    let samples = Samples::read(file, color, size[0] as usize)?;
    let range = match (samples.format, color.bit_depth()) {
        (SampleFormat::IEEEFP, _) => Range::Float,
        (SampleFormat::Int, ..=8) => Range::Stated(127.0),
        (SampleFormat::Int, bits) => Range::Bits(bits - 1),
        (_, bits @ ..=8) => Range::Bits(bits),
        (_, bits) => match tag(file, Tag::MaxSampleValue) {
            Some(white @ (255 | 1023 | 4095 | 16383)) => Range::Stated(white as f32),
            _ => Range::Bits(bits),
        },
    };
    let channels = usize::from(color.num_samples());
    let white = range.white();
    let byte = |pixel, channel| (samples.get(pixel, channel) * 255.0 / white).round() as u8;
    let mut pixels = match (color, palette) {
        (ColorType::Gray(_), Some(palette)) => Pixels::of_samples(size, 3, Range::Bits(8), |pixel, channel| {
            let entry = palette.get(channel * (palette.len() / 3) + samples.get(pixel, 0) as usize);
            entry.map_or(0.0, |value| (value >> 8).into())
        }),
        (ColorType::CMYK(_), None) => {
            let inks: Vec<_> = (0..4 * size[0] as usize * size[1] as usize).map(|at| byte(at / 4, at % 4)).collect();
            return Ok(Pixels::of_inks(&inks, size, icc.as_deref(), notes));
        }
        (ColorType::YCbCr(_), None) => Pixels::of_samples(size, 3, Range::Bits(8), |pixel, channel| {
            from_luma_chroma([0, 1, 2].map(|channel| byte(pixel, channel)))[channel].into()
        }),
        (ColorType::Gray(_) | ColorType::Multiband { num_samples: 2, .. }, None)
        | (ColorType::RGB(_) | ColorType::RGBA(_), None) => {
            let is_premultiplied = extra == Some(PREMULTIPLIED) && channels.is_multiple_of(2);
            Pixels::of_samples(size, channels, range, |pixel, channel| match samples.get(pixel, channel) {
                value if is_premultiplied && channel + 1 < channels && value != 0.0 => {
                    (value * white / samples.get(pixel, channels - 1)).min(white)
                }
                value => value,
            })
        }
        (color, _) => return Err(unsupported(format!("its samples are {color:?}"))),
    };
    pixels.icc = icc;
    Ok(pixels)
}

/// Samples as the decoder leaves them: side by side or in planes, and packed if they are under a byte.
struct Samples {
    buffer: DecodingResult,
    format: SampleFormat,
    bits: usize,
    width: usize,
    /// The bits from one row to the next, from one pixel to the next, and from one channel to the next.
    strides: [usize; 3],
}

impl Samples {
    fn read(decoder: &mut Decoder<'_>, color: ColorType, width: usize) -> Result<Self, Failure> {
        let bits = usize::from(color.bit_depth());
        let mut buffer = DecodingResult::U8(vec![]);
        let layout = decoder.read_image_to_buffer(&mut buffer).map_err(faulty)?;
        let [row, plane] =
            [layout.row_stride, layout.plane_stride].map(|stride| stride.map_or(0, |bytes| 8 * bytes.get()));
        let strides =
            if layout.planes > 1 { [row, bits, plane] } else { [row, bits * usize::from(color.num_samples()), bits] };
        let has_all_channels =
            layout.planes == 1 && row >= width * strides[1] || layout.planes >= color.num_samples().into();
        if buffer.as_buffer(0).byte_len() < layout.complete_len || !has_all_channels || !bits.is_power_of_two() {
            return Err(unsupported("its size or its packing"));
        }
        Ok(Self { buffer, format: layout.sample_format, bits, width, strides })
    }

    fn get(&self, pixel: usize, channel: usize) -> f32 {
        let [row_stride, pixel_stride, channel_stride] = self.strides;
        let bit = pixel / self.width * row_stride + pixel % self.width * pixel_stride + channel * channel_stride;
        let at = bit >> self.bits.max(8).trailing_zeros();
        match &self.buffer {
            DecodingResult::U8(all) => (all[at] << (bit % 8) >> 8usize.saturating_sub(self.bits)).into(),
            DecodingResult::U16(all) => all[at].into(),
            DecodingResult::U32(all) => all[at] as f32,
            DecodingResult::U64(all) => all[at] as f32,
            DecodingResult::I8(all) => all[at].into(),
            DecodingResult::I16(all) => all[at].into(),
            DecodingResult::I32(all) => all[at] as f32,
            DecodingResult::I64(all) => all[at] as f32,
            DecodingResult::F16(all) => all[at].into(),
            DecodingResult::F32(all) => all[at],
            DecodingResult::F64(all) => all[at] as f32,
        }
    }
}
