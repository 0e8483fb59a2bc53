//! An object in the few bytes that a page needs to draw it. `web/pictures.js` does the drawing.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{RgbaImage, imageops};
use serde_json::{Value, json};

use crate::build::Entry;
use crate::builtin::{AnyMeasure, Object, Picture};
use crate::input::look_at;

const LONGEST_LINE: usize = 128;
const LONGEST_TEXT: usize = 600;
/// Up to this many values are written as numbers, and not drawn.
const MOST_WRITTEN: usize = 3;

/// An entry's picture, with an image shrunk towards `most_bytes`. An object of a program is drawn from its `file`.
pub fn of(measure: &AnyMeasure, entry: &Entry<Object>, file: Option<&Path>, most_bytes: usize) -> Value {
    let from_file = if matches!(entry.object, Object::External(_)) { file.and_then(look_at) } else { None };
    let (measure, entry) =
        from_file.as_ref().map_or((measure, entry), |(own, entry)| (own.as_ref().unwrap_or(measure), entry));
    if let Some(thumbnail) = &entry.thumbnail {
        return json!({ "image": BASE64_STANDARD.encode(shrunk(thumbnail, most_bytes).as_ref().unwrap_or(thumbnail)) });
    }
    let text = |text: &str| json!({ "text": shortened(text, LONGEST_TEXT) });
    match measure.kind.picture(&entry.object) {
        Some(Picture::Outline(points)) => json!({ "outline": BASE64_STANDARD.encode(points.as_flattened()) }),
        Some(Picture::Values(values) | Picture::Lines(values, _)) if values.len() <= MOST_WRITTEN => {
            text(&values.iter().map(|&value| format!("{:?}", value as f32)).collect::<Vec<_>>().join("\n"))
        }
        Some(Picture::Values(values)) if is_small_image(values) => json!({ "grey": bytes(values) }),
        Some(Picture::Values(values)) => json!({ "lines": [line(values.iter().copied())] }),
        Some(Picture::Lines(values, channels)) => {
            let channel = |channel| line(values.iter().copied().skip(channel).step_by(channels));
            json!({ "lines": (0..channels.min(4)).map(channel).collect::<Vec<_>>() })
        }
        Some(Picture::Dots(coordinates, dimensions)) => json!({ "points": dots(coordinates, dimensions) }),
        Some(Picture::Shaded(image)) => json!({ "png": BASE64_STANDARD.encode(png(&image, most_bytes)) }),
        Some(Picture::Text(content)) => text(&content),
        None => text(&entry.id),
    }
}

pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The first two coordinates, around their middle and on one scale.
fn dots(coordinates: &[f64], dimensions: usize) -> String {
    let points = coordinates.chunks(dimensions).step_by((coordinates.len() / dimensions).div_ceil(LONGEST_LINE).max(1));
    let flat: Vec<_> = points.flat_map(|point| [point[0], point.get(1).copied().unwrap_or(0.0)]).collect();
    let middles =
        [0, 1].map(|axis| range(flat.iter().copied().skip(axis).step_by(2))).map(|(low, high)| low.midpoint(high));
    bytes(&flat.iter().zip(middles.iter().cycle()).map(|(value, middle)| value - middle).collect::<Vec<_>>())
}

pub fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)))
}

fn is_small_image(values: &[f64]) -> bool {
    (64..=1024).contains(&values.len())
        && values.len().isqrt().pow(2) == values.len()
        && values.iter().all(|&value| value >= 0.0)
}

fn line(values: impl Iterator<Item = f64>) -> String {
    let values: Vec<_> = values.collect();
    let means =
        values.chunks(values.len().div_ceil(LONGEST_LINE).max(1)).map(|run| run.iter().sum::<f64>() / run.len() as f64);
    bytes(&means.collect::<Vec<_>>())
}

/// Values stretched over 0 to 255; equal ones lie in the middle.
fn bytes(values: &[f64]) -> String {
    let (low, high) = range(values.iter().copied());
    let byte = |value: &f64| if high > low { ((value - low) / (high - low) * 255.0).round() as u8 } else { 128 };
    BASE64_STANDARD.encode(values.iter().map(byte).collect::<Vec<_>>())
}

fn png(image: &RgbaImage, most_bytes: usize) -> Vec<u8> {
    let mut png = vec![];
    for side in [image.width(), 64, 48, 32, 24] {
        png.clear();
        let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Default, FilterType::NoFilter);
        if imageops::thumbnail(image, side, side).write_with_encoder(encoder).is_err() || png.len() <= most_bytes {
            break;
        }
    }
    png
}

fn shrunk(thumbnail: &[u8], most_bytes: usize) -> Option<Vec<u8>> {
    if thumbnail.len() <= most_bytes {
        return None;
    }
    let image = image::load_from_memory(thumbnail).ok()?;
    let mut jpeg = vec![];
    for side in [64, 48, 40, 32, 24] {
        jpeg.clear();
        let encoder = JpegEncoder::new_with_quality(&mut jpeg, 50);
        image.thumbnail(side, side).into_rgb8().write_with_encoder(encoder).ok()?;
        if jpeg.len() <= most_bytes {
            break;
        }
    }
    Some(jpeg)
}
