//! Parts an image into figure and background.
//!
//! The background is the colour that holds most of the border. A pixel's *tone* is how far it is
//! from that, so dark on light, light on dark and colour on colour are all the same.

use std::ops::Range;

use image::RgbaImage;

use crate::builtin::kind::Background;

/// An image is a silhouette if at least this share of its pixels are near one of two tones.
const SILHOUETTE: f64 = 0.93;
/// Once `shape` has been guessed, only an image below this share is refused as a photo.
pub const SURELY_PHOTO: f64 = 0.8;
/// Values up to this cannot be told apart by eye, so an image with no others is taken for a mask of class numbers.
const HIGHEST_CLASS: u8 = 32;

/// The measure that an image calls for, unless it is blank.
pub fn measure_for(image: &RgbaImage) -> Option<&'static str> {
    Some(if Tones::of(image, None)?.two_tone_share() >= SILHOUETTE { "shape" } else { "color" })
}

pub struct Tones {
    pub width: usize,
    pub height: usize,
    pub tones: Vec<u8>,
    histogram: [u64; 256],
    /// The figure's mean tone. A pixel with at least half of that tone belongs to the figure.
    pub figure: f64,
    /// In a mask, every pixel that is not background belongs to the figure.
    pub is_mask: bool,
    /// Whether the user, transparency or a mask's zeros identify the background, and not only the border.
    pub is_background_known: bool,
    /// Where transparency gives the outline, the share of opaque pixels that are of one colour.
    flatness: f64,
}

impl Tones {
    /// `None` for a blank image.
    pub fn of(image: &RgbaImage, side: Option<Background>) -> Option<Self> {
        let (width, height) = (image.width() as usize, image.height() as usize);
        let pixels = image.as_chunks::<4>().0;
        let top_and_bottom = (0..width).flat_map(|x| [x, (height - 1) * width + x]);
        let border = top_and_bottom.chain((0..height).flat_map(|y| [y * width, y * width + width - 1]));
        let mut background = match side {
            Some(side) => usual_on(side, pixels),
            None => median(border.clone().map(|at| pixels[at])),
        };
        // A figure that is cropped tightly may hold most of the border, but then transparency tells.
        if border.clone().filter(|&at| pixels[at][3] < 128).count() * 20 > border.clone().count() {
            background[3] = 0;
        }
        // A stray transparent pixel does not make an alpha mask.
        let transparent = pixels.iter().filter(|pixel| pixel[3] < 128).count();
        let by_alpha = transparent * 100 > pixels.len() && transparent < pixels.len();
        let tones: Vec<u8> = if by_alpha {
            pixels.iter().map(|pixel| pixel[3].abs_diff(background[3])).collect()
        } else {
            pixels.iter().map(|pixel| gap(pixel, &background)).collect()
        };
        let mut histogram = [0; 256];
        tones.iter().for_each(|&tone| histogram[usize::from(tone)] += 1);

        // The search for the figure's tone starts high, so that noise in the background cannot pass for the figure.
        let highest = histogram.iter().rposition(|&count| count > 0).filter(|&tone| tone > 0)? as u8;
        let mut figure = f64::from(highest) / 2.0;
        for _ in 0..8 {
            let in_figure = (0..256).filter(|&tone| tone as f64 >= figure / 2.0);
            let count: f64 = in_figure.clone().map(|tone| histogram[tone] as f64).sum();
            figure = in_figure.map(|tone| tone as f64 * histogram[tone] as f64).sum::<f64>() / count;
        }
        let opaque = || pixels.iter().copied().filter(|pixel| pixel[3] >= 128);
        let flatness = if by_alpha {
            let usual = median(opaque());
            opaque().filter(|pixel| gap(pixel, &usual) < 48).count() as f64 / (pixels.len() - transparent) as f64
        } else {
            1.0
        };
        let gap_to_black = gap(&background, &[0; 4]);
        let is_numbered = highest <= HIGHEST_CLASS;
        // On paper, a faint area is a shadow or a stain.
        let is_mask = !by_alpha
            && (gap_to_black <= HIGHEST_CLASS || is_numbered)
            && border.clone().filter(|&at| tones[at] == 0).count() * 3 >= border.count() * 2
            && (is_numbered && gap_to_black == 0 || has_flat_parts(&tones, width, 1..(figure / 2.0).ceil() as u8));
        let is_background_known = side.is_some() || by_alpha || gap_to_black == 0 && (is_numbered || is_mask);
        Some(Self { width, height, tones, histogram, figure, is_mask, is_background_known, flatness })
    }

    /// The share of pixels that are near the background or near the figure's tone, or that lie on
    /// a thin edge between the two.
    pub fn two_tone_share(&self) -> f64 {
        if self.is_mask {
            return 1.0;
        }
        let is_near = |tone: u8| f64::from(tone).min((f64::from(tone) - self.figure).abs()) <= self.figure / 8.0;
        let near: u64 = (0..=255).filter(|&tone| is_near(tone)).map(|tone| self.histogram[usize::from(tone)]).sum();
        let share = near as f64 / self.tones.len() as f64;
        // Soft edges take up to three pixels along the outline, which is much of a small image.
        let allowance = (12.0 / (self.tones.len() as f64).sqrt()).min(0.15);
        (share + allowance.min(1.0 - share) * f64::from(share > 0.7)).min(self.flatness)
    }

    pub fn is_figure(&self, tone: u8) -> bool {
        if self.is_mask { tone > 0 } else { f64::from(tone) >= self.figure / 2.0 }
    }
}

/// Whether the pixels of these tones mostly form flat areas. Soft edges and noise lie in thin lines.
fn has_flat_parts(tones: &[u8], width: usize, faint: Range<u8>) -> bool {
    let inner = (width..tones.len().saturating_sub(width)).filter(|&at| faint.contains(&tones[at]));
    let is_flat =
        |&at: &usize| [at - 1, at + 1, at - width, at + width].iter().all(|&beside| tones[beside] == tones[at]);
    inner.clone().filter(is_flat).count() * 2 > inner.count()
}

/// The usual colour among the darker or the lighter pixels.
fn usual_on(side: Background, pixels: &[[u8; 4]]) -> [u8; 4] {
    let light = |pixel: &[u8; 4]| pixel[..3].iter().map(|&value| u32::from(value)).sum::<u32>();
    let (least, most) =
        pixels.iter().map(light).fold((u32::MAX, 0), |(least, most), light| (least.min(light), most.max(light)));
    median(pixels.iter().copied().filter(|pixel| (2 * light(pixel) > least + most) == (side == Background::Light)))
}

fn gap(a: &[u8; 4], b: &[u8; 4]) -> u8 {
    a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1])).max(a[2].abs_diff(b[2]))
}

fn median(pixels: impl Iterator<Item = [u8; 4]>) -> [u8; 4] {
    let mut histograms = [[0usize; 256]; 4];
    pixels.for_each(|pixel| (0..4).for_each(|channel| histograms[channel][usize::from(pixel[channel])] += 1));
    histograms.map(|histogram| {
        let half = histogram.iter().sum::<usize>() / 2;
        let mut below = 0;
        let passes_half = |count: &usize| {
            below += count;
            below > half
        };
        histogram.iter().position(passes_half).unwrap_or(0) as u8
    })
}
