//! Decoded pixels of any depth, and the two ways to eight bits: as a photo, by the range that the
//! file states, and as a silhouette or a mask, where only the differences between values count.

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, Pixel, Rgba, Rgba32FImage, RgbaImage};

use super::profile::{self, Profile};
use crate::error::Failure;

const MOST_PIXELS: usize = 200_000_000;
pub const MOST_BYTES: u64 = 16 * MOST_PIXELS as u64;
pub const FIRST_FRAME: &str = "it has several frames or pages, and only the first is read";
/// The most values in a mask that can all be kept apart.
const MOST_LEVELS: usize = 256;

pub fn check_size(width: usize, height: usize) -> Result<(), Failure> {
    if !(1..=MOST_PIXELS).contains(&width.saturating_mul(height)) {
        let limit = MOST_PIXELS / 1_000_000;
        return Err(format!("the image has {width} x {height} pixels, and the limit is {limit} million").into());
    }
    Ok(())
}

pub fn damaged(cause: impl std::fmt::Display) -> Failure {
    format!("the image is damaged or cut short ({cause})").into()
}

/// Converts JPEG's YCbCr to RGB.
pub fn from_luma_chroma(pixel: [u8; 3]) -> [u8; 3] {
    let luma = f32::from(pixel[0]);
    let [blue, red] = [1, 2].map(|channel| f32::from(pixel[channel]) - 128.0);
    [luma + 1.402 * red, luma - 0.344_136 * blue - 0.714_136 * red, luma + 1.772 * blue]
        .map(|value| value.round() as u8)
}

/// Which value is white.
#[derive(Clone, Copy, PartialEq)]
pub enum Range {
    /// White is the largest value that so many bits hold.
    Bits(u8),
    Stated(f32),
    /// White is 1, though some programs write floats up to 255.
    Float,
}

impl Range {
    pub fn white(self) -> f32 {
        match self {
            Self::Bits(bits) => 2f32.powi(bits.into()) - 1.0,
            Self::Stated(white) => white,
            Self::Float => 1.0,
        }
    }
}

pub struct Pixels {
    /// The image has eight bits, or else floats that hold the file's own values and an alpha from 0 to 1.
    image: DynamicImage,
    range: Range,
    pub icc: Option<Vec<u8>>,
}

impl Pixels {
    pub fn of_image(image: DynamicImage, icc: Option<Vec<u8>>) -> Self {
        if image.color().bytes_per_pixel() == image.color().channel_count() {
            return Self { image, range: Range::Bits(8), icc };
        }
        let size = [image.width(), image.height()];
        let deep = image.into_rgba16().into_raw();
        Self { icc, ..Self::of_samples(size, 4, Range::Bits(16), |pixel, channel| deep[4 * pixel + channel].into()) }
    }

    /// Makes pixels of grey or RGB samples, each with or without alpha.
    pub fn of_samples(
        [width, height]: [u32; 2],
        channels: usize,
        range: Range,
        sample: impl Fn(usize, usize) -> f32,
    ) -> Self {
        let white = range.white();
        let pixel = |x: u32, y: u32| {
            let at = y as usize * width as usize + x as usize;
            let [r, g, b] =
                if channels < 3 { [sample(at, 0); 3] } else { [0, 1, 2].map(|channel| sample(at, channel)) };
            [r, g, b, if channels.is_multiple_of(2) { sample(at, channels - 1) } else { white }]
        };
        let image = match range {
            Range::Bits(..=8) => {
                RgbaImage::from_fn(width, height, |x, y| pixel(x, y).map(|value| byte(value / white)).into()).into()
            }
            _ => {
                let mut image = Rgba32FImage::from_fn(width, height, |x, y| pixel(x, y).into());
                let opaque = if image.pixels().any(|pixel| pixel[3] > 2.0 * white) { 255.0 } else { white };
                image.pixels_mut().for_each(|pixel| pixel[3] /= opaque);
                image.into()
            }
        };
        Self { image, range, icc: None }
    }

    /// Makes pixels of cyan, magenta, yellow and black.
    pub fn of_inks(inks: &[u8], size: [u32; 2], icc: Option<&[u8]>, notes: &mut Vec<String>) -> Self {
        let printed = icc.and_then(|icc| profile::printed(inks, icc, notes));
        Self::of_samples(size, 3, Range::Bits(8), |pixel, channel| match &printed {
            Some(colors) => colors[3 * pixel + channel].into(),
            None => (f32::from(!inks[4 * pixel + channel]) * f32::from(!inks[4 * pixel + 3]) / 255.0).floor(),
        })
    }

    pub fn turned(mut self, orientation: Orientation) -> Self {
        self.image.apply_orientation(orientation);
        self
    }

    /// Small whole numbers stay as they are, and a mask's other numbers become their ranks. The rest is stretched.
    pub fn into_tones(self) -> RgbaImage {
        let DynamicImage::ImageRgba32F(deep) = self.image else { return without_unused_alpha(self.image.into_rgba8()) };
        let mut levels = vec![];
        let (mut least, mut most) = (f32::MAX, f32::MIN);
        for value in colors(&deep).filter(|value| value.is_finite()) {
            (least, most) = (least.min(value), most.max(value));
            // Adding 0 turns -0 into 0, so that the two are one level.
            if levels.len() <= MOST_LEVELS
                && let Err(place) = levels.binary_search_by(|level: &f32| level.total_cmp(&(value + 0.0)))
            {
                levels.insert(place, value + 0.0);
            }
        }
        let stretched = |value: f32| byte((value - least) / (most - least));
        let are_whole = levels.len() <= MOST_LEVELS && levels.iter().all(|level| level.fract() == 0.0);
        let would_merge = levels.windows(2).any(|pair| stretched(pair[0]) == stretched(pair[1]));
        let tone: &dyn Fn(f32) -> u8 = if are_whole && least >= 0.0 && most <= 255.0 {
            &|value| value as u8
        } else if are_whole && (least < 0.0 || would_merge) {
            &|value| levels.partition_point(|&level| level < value) as u8
        } else {
            &stretched
        };
        without_unused_alpha(mapped(&deep, tone, byte))
    }

    pub fn into_srgb(self, notes: &mut Vec<String>) -> Result<RgbaImage, Failure> {
        let profile = self.icc.and_then(|icc| Profile::of(&icc, notes));
        let photo = match self.image {
            DynamicImage::ImageRgba32F(deep) => {
                let white = white_of(&deep, self.range)?;
                let word = |share: f32| (share * 65535.0).round() as u16;
                let mut deep = mapped(&deep, |value| word(value / white), word);
                if let Some(profile) = profile {
                    profile.apply_to_words(&mut deep)?;
                }
                DynamicImage::ImageRgba16(deep).into_rgba8()
            }
            image => {
                let mut photo = image.into_rgba8();
                if let Some(profile) = profile {
                    profile.apply_to_bytes(&mut photo)?;
                }
                photo
            }
        };
        Ok(without_unused_alpha(photo))
    }
}

/// The value of white. It is an error if the pixels do not fit the range that the file states.
fn white_of(deep: &Rgba32FImage, range: Range) -> Result<f32, Failure> {
    let (least, most) = colors(deep).fold((0f32, 0f32), |(least, most), value| (least.min(value), most.max(value)));
    let are_bytes = || most <= 255.0 && colors(deep).all(|value| value.fract() == 0.0);
    // Filters overshoot a little.
    let fits = |white: f32| least >= -0.25 * white && most <= 1.25 * white && !colors(deep).any(f32::is_nan);
    let white = if range == Range::Float && most > 1.0 && are_bytes() { 255.0 } else { range.white() };
    // A dark photo that had eight bits before shows that in its steps.
    let is_widened =
        |value: f32| (value * 255.0 / white + 0.07).fract() < 0.14 && (value == 0.0 || value * 510.0 > white);
    let cause = if !fits(white) {
        format!("its values run from {least} to {most}, and it does not say which is white; save it with 8 or 16 bits")
    } else if matches!(range, Range::Bits(_)) && most * 16.0 <= white && !colors(deep).all(is_widened) {
        let guess = "it is nearly black or has fewer bits than it says";
        format!("its values reach only {most} of {white}, so {guess}; save it with 8 bits")
    } else {
        return Ok(white);
    };
    Err(cause.into())
}

fn colors(deep: &Rgba32FImage) -> impl Iterator<Item = f32> {
    deep.pixels().flat_map(|pixel| [pixel[0], pixel[1], pixel[2]])
}

fn byte(share: f32) -> u8 {
    (share * 255.0).round() as u8
}

fn mapped<T>(deep: &Rgba32FImage, color: impl Fn(f32) -> T, alpha: impl Fn(f32) -> T) -> ImageBuffer<Rgba<T>, Vec<T>>
where
    Rgba<T>: Pixel<Subpixel = T>,
{
    ImageBuffer::from_fn(deep.width(), deep.height(), |x, y| {
        let [r, g, b, opacity] = deep[(x, y)].0;
        Rgba([color(r), color(g), color(b), alpha(opacity)])
    })
}

/// Some programs write an alpha channel of zeros and mean nothing by it.
fn without_unused_alpha(mut image: RgbaImage) -> RgbaImage {
    if image.pixels().all(|pixel| pixel[3] == 0) && image.pixels().any(|pixel| pixel != &image[(0, 0)]) {
        image.pixels_mut().for_each(|pixel| pixel[3] = 255);
    }
    image
}
