//! From the bytes of an image file, or from an array, to pixels.

use std::io::Cursor;

use image::codecs::{png::PngDecoder, webp::WebPDecoder};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

use super::pixels::{FIRST_FRAME, MOST_BYTES, Pixels, Range, check_size, damaged, from_luma_chroma};
use super::{profile, tiff};
use crate::error::Failure;
use crate::input::format::{BIG_TIFF, NO_DECODER, is_phone_photo};
use crate::input::raw::{Content, LARGEST_IMAGE_FILE, Part};

pub fn decode(content: &Content, notes: &mut Vec<String>) -> Result<Pixels, Failure> {
    let bytes = match content {
        Content::File(path) if path.metadata()?.len() <= LARGEST_IMAGE_FILE => &std::fs::read(path)?,
        Content::Image(bytes) if bytes.len() as u64 <= LARGEST_IMAGE_FILE => bytes,
        Content::File(_) | Content::Image(_) => return Err("the file is larger than the limit of 1 GiB".into()),
        Content::Pixels(part) => return of_array(part),
        _ => return Err("it is not an image".into()),
    };
    if bytes.is_empty() {
        return Err("the file is empty".into());
    } else if is_phone_photo(bytes) {
        return Err(NO_DECODER.into());
    }
    let is_big_tiff = BIG_TIFF.iter().any(|start| bytes.starts_with(start));
    let format = if is_big_tiff { Ok(ImageFormat::Tiff) } else { image::guess_format(bytes) };
    match format {
        Ok(ImageFormat::Tiff) => tiff::decode(bytes, notes),
        Ok(ImageFormat::Jpeg) if is_cut_short(bytes) => Err("the JPEG image is cut short".into()),
        Ok(format) => of_file(bytes, format, notes),
        Err(_) => Err("it is not a PNG, JPEG, GIF, BMP, TIFF, WebP or PNM image".into()),
    }
}

fn of_file(bytes: &[u8], format: ImageFormat, notes: &mut Vec<String>) -> Result<Pixels, Failure> {
    let faulty = |cause| match cause {
        ImageError::Unsupported(cause) => format!("this kind of image cannot be read; save it as PNG ({cause})").into(),
        cause => damaged(cause),
    };
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(MOST_BYTES);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(faulty)?;
    let (width, height) = decoder.dimensions();
    check_size(width as usize, height as usize)?;
    let orientation = decoder.orientation().map_err(faulty)?;
    let icc = decoder.icc_profile().ok().flatten();
    let is_for_print = format == ImageFormat::Jpeg && icc.as_deref().and_then(profile::for_inks).is_some();
    let inks = if is_for_print { inks(bytes) } else { None };
    let pixels = match inks {
        Some(inks) => Pixels::of_inks(&inks, [width, height], icc.as_deref(), notes),
        None => Pixels::of_image(DynamicImage::from_decoder(decoder).map_err(faulty)?, icc),
    };
    if is_animated(bytes, format).unwrap_or(false) {
        notes.push(FIRST_FRAME.into());
    }
    Ok(pixels.turned(orientation))
}

fn is_animated(bytes: &[u8], format: ImageFormat) -> Result<bool, Failure> {
    Ok(match format {
        ImageFormat::Png => PngDecoder::new(Cursor::new(bytes))?.is_apng()?,
        ImageFormat::WebP => WebPDecoder::new(Cursor::new(bytes))?.has_animation(),
        ImageFormat::Gif => {
            let mut options = gif::DecodeOptions::new();
            options.skip_frame_decoding(true);
            options.read_info(bytes)?.into_iter().take(2).flatten().count() > 1
        }
        _ => false,
    })
}

/// The four inks of a JPEG for print, which the usual decoder would mix without their profile.
fn inks(jpeg: &[u8]) -> Option<Vec<u8>> {
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(jpeg), options);
    decoder.decode_headers().ok()?;
    let space = decoder.input_colorspace().filter(|space| space.num_components() == 4)?;
    decoder.set_options(options.jpeg_set_out_colorspace(space));
    let mut samples = decoder.decode().ok()?;
    // JPEG stores inks inverted. YCCK inverts the three colours a second time, so they come out right.
    for pixel in samples.as_chunks_mut::<4>().0 {
        let [a, b, c, black] = *pixel;
        let [cyan, magenta, yellow] =
            if space == ColorSpace::YCCK { from_luma_chroma([a, b, c]) } else { [!a, !b, !c] };
        *pixel = [cyan, magenta, yellow, !black];
    }
    Some(samples)
}

/// The JPEG decoder fills in what is missing without a word, so the end marker is looked for.
fn is_cut_short(jpeg: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    let mut rest = &jpeg[2..];
    // Segments are stepped over, since one may hold a whole preview image.
    while let [0xff, marker @ ..=0xfe, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    !rest.windows(2).any(|pair| pair == [0xff, 0xd9])
}

fn of_array(part: &Part) -> Result<Pixels, Failure> {
    let (height, width) = (part.shape[0], part.shape[1]);
    let channels = part.shape.get(2).copied().unwrap_or(1);
    check_size(width, height)?;
    let largest = || part.values().fold(0.0, f64::max);
    let range = match part.array.unsigned_bits() {
        Some(8) => Range::Bits(8),
        Some(16) if largest() > 255.0 => Range::Bits(16),
        _ => Range::Stated(if largest() <= 1.0 { 1.0 } else { 255.0 }),
    };
    let sample = |pixel, channel| part.array.value(part.start + pixel * channels + channel) as f32;
    Ok(Pixels::of_samples([width as u32, height as u32], channels, range, sample))
}
