//! Image files: decoded within limits, turned upright, and handed to the measure.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage, RgbaImage, imageops};

use super::mixture::mixture;
use super::raw::{Content, LARGEST_IMAGE_FILE};
use crate::builtin::{AnyMeasure, Mismatch, Mixture, Object, measure_for_image};
use crate::error::Failure;
use crate::measure::Measure;

const MOST_PIXELS: u64 = 200_000_000;
const THUMBNAIL_SIDE: u32 = 96;

/// The measure that an image calls for, if it can be read and is not blank.
pub fn measure_for(content: &Content) -> Option<&'static str> {
    measure_for_image(&decode(content).ok()?)
}

/// The object for the measure, and a thumbnail where that object cannot be drawn by itself.
pub fn describe(
    content: &Content,
    measure: &AnyMeasure,
    is_guessed: bool,
) -> Result<(Object, Option<Vec<u8>>), Failure> {
    let image = decode(content)?;
    let explain = |cause: Failure| match cause.downcast_ref() {
        Some(Mixture(fitting)) => mixture(measure, &[fitting]),
        None if !cause.is::<Mismatch>() => cause,
        None if is_guessed => mixture(measure, &["shape", "color"]),
        None => format!("the measure `{}` cannot compare images; `shape` and `color` can", measure.spec()).into(),
    };
    let object = measure.kind.describe_image(&image, is_guessed).map_err(explain)?;
    let thumbnail = measure.kind.needs_thumbnail().then(|| thumbnail(&image)).transpose()?;
    Ok((object, thumbnail))
}

fn decode(content: &Content) -> Result<RgbaImage, Failure> {
    let bytes = match content {
        Content::File(path) if path.metadata()?.len() <= LARGEST_IMAGE_FILE => &std::fs::read(path)?,
        Content::Image(bytes) if bytes.len() as u64 <= LARGEST_IMAGE_FILE => bytes,
        Content::File(_) | Content::Image(_) => return Err("the file is larger than the limit of 1 GiB".into()),
        _ => return Err("it is not an image".into()),
    };
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    match reader.format() {
        None if bytes.is_empty() => return Err("the file is empty".into()),
        None => return Err("it is not a PNG, JPEG, GIF, BMP, TIFF, WebP or PNM image".into()),
        Some(ImageFormat::Jpeg) if is_cut_short(bytes) => return Err("the JPEG image is cut short".into()),
        Some(_) => {}
    }
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(16 * MOST_PIXELS);
    reader.limits(limits);
    let faulty = |cause| match cause {
        image::ImageError::Unsupported(cause) => format!("this kind of image cannot be read; save it as PNG ({cause})"),
        cause => format!("the image is damaged or cut short ({cause})"),
    };
    let mut decoder = reader.into_decoder().map_err(faulty)?;
    let (width, height) = decoder.dimensions();
    if !(1..=MOST_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        return Err(format!(
            "the image has {width} x {height} pixels, and the limit is {} million",
            MOST_PIXELS / 1_000_000
        )
        .into());
    }
    let orientation = decoder.orientation().map_err(faulty)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(faulty)?;
    image.apply_orientation(orientation);
    Ok(without_unused_alpha(eight_bit(image)))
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

/// A 16-bit file that uses only its low bits, as masks and cameras do, is stretched to fit.
fn eight_bit(image: DynamicImage) -> RgbaImage {
    if image.color().bytes_per_pixel() != 2 * image.color().channel_count() {
        return image.into_rgba8();
    }
    let mut deep = image.into_rgba16();
    let brightest = deep.pixels().flat_map(|pixel| &pixel.0[..3]).max().copied().unwrap_or(0);
    let stretch =
        [(256, 257), (4096, 16)].into_iter().find(|&(below, _)| brightest < below).map_or(1, |(_, factor)| factor);
    deep.pixels_mut().flat_map(|pixel| &mut pixel.0[..3]).for_each(|value| *value *= stretch);
    DynamicImage::from(deep).into_rgba8()
}

/// Some programs write an alpha channel of zeros and mean nothing by it.
fn without_unused_alpha(mut image: RgbaImage) -> RgbaImage {
    if image.pixels().all(|pixel| pixel[3] == 0) && image.pixels().any(|pixel| pixel != &image[(0, 0)]) {
        image.pixels_mut().for_each(|pixel| pixel[3] = 255);
    }
    image
}

fn thumbnail(image: &RgbaImage) -> Result<Vec<u8>, Failure> {
    let longest = image.width().max(image.height()).max(THUMBNAIL_SIDE);
    let side = |side: u32| (u64::from(side) * u64::from(THUMBNAIL_SIDE) / u64::from(longest)).max(1) as u32;
    let small = imageops::thumbnail(image, side(image.width()), side(image.height()));
    let on_white = |[r, g, b, alpha]: [u8; 4]| {
        [r, g, b].map(|value| 255 - (u32::from(255 - value) * u32::from(alpha) / 255) as u8)
    };
    let small = RgbImage::from_fn(small.width(), small.height(), |x, y| on_white(small[(x, y)].0).into());
    let mut jpeg = vec![];
    small.write_with_encoder(image::codecs::jpeg::JpegEncoder::new_with_quality(&mut jpeg, 70))?;
    Ok(jpeg)
}
