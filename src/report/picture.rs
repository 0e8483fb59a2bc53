//! An object in the few bytes that a page needs to draw it. `common.js` does the drawing.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{RgbaImage, imageops};
use serde_json::{Value, json};

use crate::build::Entry;
use crate::builtin::{AnyMeasure, Object, Picture};

/// The bytes that all pictures of a page may take before they are made smaller.
const BUDGET: usize = 11_000_000;
const LONGEST_LINE: usize = 128;
const LONGEST_TEXT: usize = 120;

/// One of `count` pictures on a page.
pub fn of(measure: &AnyMeasure, entry: &Entry<Object>, count: usize) -> Value {
    if let Some(thumbnail) = &entry.thumbnail {
        return json!({ "image": BASE64_STANDARD.encode(shrunk(thumbnail, BUDGET / count).as_ref().unwrap_or(thumbnail)) });
    }
    let text = |text: &str| json!({ "text": text.chars().take(LONGEST_TEXT).collect::<String>() });
    match measure.kind.picture(&entry.object) {
        Some(Picture::Outline(points)) => json!({ "outline": BASE64_STANDARD.encode(points.as_flattened()) }),
        Some(Picture::Values(values)) if is_small_image(values) => json!({ "grey": bytes(values) }),
        Some(Picture::Values(values)) => json!({ "lines": [line(values.iter().copied())] }),
        Some(Picture::Lines(values, channels)) => {
            let channel = |channel| line(values.iter().copied().skip(channel).step_by(channels));
            json!({ "lines": (0..channels.min(4)).map(channel).collect::<Vec<_>>() })
        }
        Some(Picture::Dots(coordinates, dimensions)) => {
            let points = coordinates.chunks(dimensions).take(LONGEST_LINE);
            let flat: Vec<_> = points.flat_map(|point| [point[0], point.get(1).copied().unwrap_or(0.0)]).collect();
            json!({ "points": bytes(&flat) })
        }
        Some(Picture::Shaded(image)) => json!({ "png": BASE64_STANDARD.encode(png(&image, BUDGET / count)) }),
        Some(Picture::Text(content)) => text(&content),
        None => text(&entry.id),
    }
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

/// Values stretched over 0 to 255.
fn bytes(values: &[f64]) -> String {
    let (low, high) =
        values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| (low.min(value), high.max(value)));
    BASE64_STANDARD
        .encode(values.iter().map(|value| ((value - low) / (high - low) * 255.0).round() as u8).collect::<Vec<_>>())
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
    let image = Some(thumbnail)
        .filter(|bytes| bytes.len() > most_bytes)
        .and_then(|bytes| image::load_from_memory(bytes).ok())?;
    let mut jpeg = vec![];
    for side in [64, 48, 40, 32, 24] {
        jpeg.clear();
        image
            .thumbnail(side, side)
            .into_rgb8()
            .write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, 50))
            .ok()?;
        if jpeg.len() <= most_bytes {
            break;
        }
    }
    Some(jpeg)
}
