//! Images: decoded within limits, turned upright, and handed to the measure.

mod decode;
mod pixels;
mod profile;
mod tiff;

use image::{RgbImage, RgbaImage, imageops};

use super::memo::Described;
use super::raw::Content;
use crate::builtin::{Kind, Mismatch, Reading, Viewing, measure_for_image};
use crate::error::Failure;
use decode::decode;

const THUMBNAIL_SIDE: u32 = 96;

/// The measure that an image calls for, if it can be read and is not blank.
pub fn measure_for(content: &Content) -> Option<&'static str> {
    measure_for_image(&decode(content, &mut vec![]).ok()?.into_tones())
}

/// The object for the measure, and a thumbnail where that object cannot be drawn by itself.
pub fn describe(
    content: &Content,
    kind: &dyn Kind,
    viewing: Viewing,
    notes: &mut Vec<String>,
) -> Result<Described, Failure> {
    let pixels = decode(content, notes)?;
    match kind.reading() {
        Reading::Outlines => Ok((kind.describe_image(pixels.into_tones(), viewing)?, None)),
        // A photo cannot be drawn from its descriptor, so the report needs a thumbnail.
        Reading::Colors => {
            let photo = pixels.into_srgb(notes)?;
            let thumbnail = thumbnail(&photo)?;
            Ok((kind.describe_image(photo, viewing)?, Some(thumbnail)))
        }
        _ => Err(Mismatch.into()),
    }
}

#[cfg(feature = "report")]
pub fn thumbnail_of(content: &Content) -> Result<Vec<u8>, Failure> {
    thumbnail(&decode(content, &mut vec![])?.into_srgb(&mut vec![])?)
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
