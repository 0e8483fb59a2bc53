//! From a photo to the patches that the model sees, and on to its vector.

use image::{Rgb, RgbImage, RgbaImage, imageops};
use safetensors::SafeTensors;

use super::fetch;
use super::transformer::Transformer;
use super::weights::Weights;
use crate::error::{At, Error, Failure, Result};
use crate::format;
use crate::monitor::Monitor;

/// The whole photo is squeezed into this square, so that no crop decides what counts.
const SIDE: usize = 224;
/// A larger photo is first averaged down to this, which is much quicker and looks the same.
const LARGEST_FILTERED: u32 = 3 * SIDE as u32;
/// The channel statistics of ImageNet, which the model was trained with.
const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];

pub struct Model(Transformer);

impl Model {
    /// The model in a folder or under a name, and a hash of its files.
    pub fn load(source: &str, monitor: &dyn Monitor) -> Result<(Self, Vec<u8>)> {
        let [config, tensors] = fetch::files(source, monitor)?;
        let text = std::fs::read(&config).at(&config)?;
        let bytes = format::map(&tensors, tensors.metadata().at(&tensors)?.len())?;
        let faulty = |path: &std::path::Path, cause: Failure| {
            Error::input(path.display(), format!("this is no DINOv2 model that vindex runs ({cause})"))
        };
        let config = serde_json::from_slice(&text).map_err(|cause| faulty(&config, cause.into()))?;
        let weights = SafeTensors::deserialize(&bytes).map(Weights).map_err(|cause| faulty(&tensors, cause.into()))?;
        let transformer = Transformer::new(&config, &weights, SIDE).map_err(|cause| faulty(&tensors, cause))?;
        let hash = [xxhash_rust::xxh3::xxh3_128(&bytes).to_le_bytes().to_vec(), format::encode(&config)].concat();
        Ok((Self(transformer), hash))
    }

    /// Takes the photo by value, so that it is freed before the model runs.
    pub fn embed(&self, photo: RgbaImage) -> Result<Vec<f64>, Failure> {
        let square = squeezed(photo);
        let patch = self.0.patch;
        let per_row = SIDE / patch;
        // Patch by patch, then by channel, row and column, as the weights of a convolution lie.
        let value = |at: usize| {
            let number = at / (3 * patch * patch);
            let channel = at / (patch * patch) % 3;
            let within = at % (patch * patch);
            let (x, y) = (number % per_row * patch + within % patch, number / per_row * patch + within / patch);
            (f32::from(square[(x as u32, y as u32)][channel]) / 255.0 - MEANS[channel]) / DEVIATIONS[channel]
        };
        let patches: Vec<_> = (0..3 * (per_row * patch).pow(2)).map(value).collect();
        Ok(self.0.class_token(&patches)?.into_iter().map(f64::from).collect())
    }
}

/// Resizes a photo to the model's square. Transparent pixels become white, as a viewer shows them.
fn squeezed(mut photo: RgbaImage) -> RgbImage {
    for pixel in photo.pixels_mut().filter(|pixel| pixel[3] < 255) {
        let alpha = u32::from(pixel[3]);
        pixel.0 = pixel.0.map(|value| 255 - (u32::from(255 - value) * alpha / 255) as u8);
    }
    let (width, height) = (photo.width().min(LARGEST_FILTERED), photo.height().min(LARGEST_FILTERED));
    if (width, height) != photo.dimensions() {
        photo = imageops::thumbnail(&photo, width, height);
    }
    let square = imageops::resize(&photo, SIDE as u32, SIDE as u32, imageops::CatmullRom);
    RgbImage::from_fn(SIDE as u32, SIDE as u32, |x, y| Rgb([0, 1, 2].map(|channel| square[(x, y)][channel])))
}
