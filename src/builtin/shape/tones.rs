//! Parts an image into figure and background.
//!
//! The background is the colour that holds most of the border. A pixel's *tone* is how far it is
//! from that, so dark on light, light on dark and colour on colour are all the same.

use image::RgbaImage;

use crate::builtin::kind::Background;

/// The share of pixels near two tones from which an image is a silhouette. Once a measure has
/// been guessed, only an image well to the other side counts as a mixture.
const SILHOUETTE: f64 = 0.93;
pub const SURELY_PHOTO: f64 = 0.8;
/// On another colour than black, a mask has at most so many parts, each this far from it. Fainter areas are paper.
const MOST_PARTS: usize = 32;
const LEAST_CONTRAST: u8 = 16;
/// Values up to this are too dark to see, and so are the numbers of a mask's classes.
const HIGHEST_CLASS: f64 = 32.0;

/// The measure that an image calls for, unless it is blank.
pub fn measure_for(image: &RgbaImage) -> Option<&'static str> {
    Some(if Tones::of(image, None)?.two_tone_share() >= SILHOUETTE { "shape" } else { "color" })
}

pub struct Tones {
    pub width: usize,
    pub height: usize,
    pub tones: Vec<u8>,
    histogram: [u64; 256],
    /// The figure's mean tone.
    pub figure: f64,
    /// A pixel belongs to the figure from this tone: half of the mean, or in a mask any that is not background.
    least_figure: u8,
    pub is_mask: bool,
    /// Whether more than the border says which side is the background.
    pub is_background_known: bool,
    /// Where transparency gives the outline, the share of opaque pixels that are of one colour.
    flatness: f64,
}

impl Tones {
    /// `None` for a blank image.
    pub fn of(image: &RgbaImage, side: Option<Background>) -> Option<Self> {
        let (width, height, pixels) = (image.width() as usize, image.height() as usize, image.as_chunks::<4>().0);
        let border = border(width, height);
        let mut background =
            side.map_or_else(|| median(border.clone().map(|at| pixels[at])), |side| usual_on(side, pixels));
        // A figure that is cropped tightly may hold most of the border, but then transparency tells.
        if border.clone().filter(|&at| pixels[at][3] < 128).count() * 20 > border.count() {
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

        // From high up, so that noise in the background cannot pass for the figure.
        let mut figure = histogram.iter().rposition(|&count| count > 0).filter(|&tone| tone > 0)? as f64 / 2.0;
        for _ in 0..8 {
            let within = || {
                (0..256).filter(|&tone| tone as f64 >= figure / 2.0).map(|tone| (tone as f64, histogram[tone] as f64))
            };
            figure =
                within().map(|(tone, count)| tone * count).sum::<f64>() / within().map(|(_, count)| count).sum::<f64>();
        }
        let opaque = || pixels.iter().copied().filter(|pixel| pixel[3] >= 128);
        let flatness = if by_alpha {
            let usual = median(opaque());
            opaque().filter(|pixel| gap(pixel, &usual) < 48).count() as f64 / (pixels.len() - transparent) as f64
        } else {
            1.0
        };
        let (least_figure, is_on_black) = ((figure / 2.0).ceil() as u8, !by_alpha && background[..3] == [0; 3]);
        let is_background_known = side.is_some() || by_alpha || is_on_black && figure <= HIGHEST_CLASS;
        let parted = Self {
            width,
            height,
            tones,
            histogram,
            figure,
            least_figure,
            is_mask: false,
            is_background_known,
            flatness,
        };
        Some(match parted.faintest_part(is_on_black).filter(|_| !by_alpha) {
            Some(least_figure) => {
                Self { least_figure, is_mask: true, is_background_known: is_background_known || is_on_black, ..parted }
            }
            None => parted,
        })
    }

    /// The share of pixels that are near the background or near the figure's tone, or that lie on
    /// a thin edge between the two.
    pub fn two_tone_share(&self) -> f64 {
        if self.is_mask && self.least_figure == 1 {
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
        tone >= self.least_figure
    }

    /// The least tone of a mask's parts, if its faint pixels form flat areas. In other images they are
    /// soft edges and noise, which lie in thin lines.
    fn faintest_part(&self, is_on_black: bool) -> Option<u8> {
        let Self { width, tones, histogram, .. } = self;
        let faint = if is_on_black { 1 } else { LEAST_CONTRAST }..self.least_figure;
        let count: u64 = faint.clone().map(|tone| histogram[usize::from(tone)]).sum();
        let is_flat = |&at: &usize| {
            faint.contains(&tones[at])
                && [at - 1, at + 1, at - width, at + width].iter().all(|&beside| tones[beside] == tones[at])
        };
        let border = || border(*width, self.height);
        let is_plain = border().filter(|&at| tones[at] == 0).count() * 3 >= border().count() * 2
            && (is_on_black || histogram.iter().filter(|&&count| count > 0).count() <= MOST_PARTS);
        let flat = || (*width..tones.len().saturating_sub(*width)).filter(is_flat).count() as u64;
        (count > 0 && is_plain && flat() * 2 > count).then_some(faint.start)
    }
}

fn border(width: usize, height: usize) -> impl Iterator<Item = usize> + Clone {
    (0..width)
        .flat_map(move |x| [x, (height - 1) * width + x])
        .chain((0..height).flat_map(move |y| [y * width, y * width + width - 1]))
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
        let (half, mut below) = (histogram.iter().sum::<usize>() / 2, 0);
        let passes_half = |count: &usize| {
            below += count;
            below > half
        };
        histogram.iter().position(passes_half).unwrap_or(0) as u8
    })
}
