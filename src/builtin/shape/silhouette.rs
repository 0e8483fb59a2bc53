//! From an image to the outer contour of its largest figure.
//!
//! The background is the colour that holds most of the border. A pixel's *tone* is how far it is
//! from that, so dark on light, light on dark and colour on colour are all the same.

use std::ops::Range;

use image::RgbaImage;

/// The share of pixels near two tones from which an image is a silhouette. Once a measure has
/// been guessed, only an image well to the other side counts as a mixture.
const SILHOUETTE: f64 = 0.93;
pub const SURELY_SILHOUETTE: f64 = 0.99;
pub const SURELY_PHOTO: f64 = 0.8;

/// The measure that an image calls for, unless it is blank.
pub fn measure_for(image: &RgbaImage) -> Option<&'static str> {
    Some(if Tones::of(image)?.two_tone_share() >= SILHOUETTE { "shape" } else { "color" })
}

pub struct Tones {
    width: usize,
    height: usize,
    tones: Vec<u8>,
    histogram: [u64; 256],
    /// The figure's mean tone. A pixel belongs to it from half of that.
    figure: f64,
    /// Where transparency gives the outline, the share of opaque pixels that are of one colour.
    flatness: f64,
}

impl Tones {
    /// `None` for a blank image.
    pub fn of(image: &RgbaImage) -> Option<Self> {
        let (width, height, pixels) = (image.width() as usize, image.height() as usize, image.as_chunks::<4>().0);
        let border = (0..width)
            .flat_map(|x| [x, (height - 1) * width + x])
            .chain((0..height).flat_map(|y| [y * width, y * width + width - 1]));
        let mut background = median(border.clone().map(|at| pixels[at]));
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
        Some(Self { width, height, tones, histogram, figure, flatness })
    }

    /// The share of pixels that are near the background or near the figure's tone, or that lie on
    /// a thin edge between the two.
    pub fn two_tone_share(&self) -> f64 {
        let is_near = |tone: u8| f64::from(tone).min((f64::from(tone) - self.figure).abs()) <= self.figure / 8.0;
        let near: u64 = (0..=255).filter(|&tone| is_near(tone)).map(|tone| self.histogram[usize::from(tone)]).sum();
        let share = near as f64 / self.tones.len() as f64;
        // Soft edges take up to three pixels along the outline, which is much of a small image.
        let allowance = (12.0 / (self.tones.len() as f64).sqrt()).min(0.15);
        (share + allowance.min(1.0 - share) * f64::from(share > 0.7)).min(self.flatness)
    }

    /// The midpoints of the pixel edges around the largest 8-connected part of the figure.
    pub fn outline(&self) -> Vec<[f64; 2]> {
        // A margin spares the checks at the border.
        let stride = self.width + 2;
        let mut mask = vec![false; stride * (self.height + 2)];
        for (row, tones) in mask.chunks_exact_mut(stride).skip(1).zip(self.tones.chunks_exact(self.width)) {
            row[1..].iter_mut().zip(tones).for_each(|(inside, &tone)| *inside = f64::from(tone) >= self.figure / 2.0);
        }
        let outline = trace(&mask, stride);
        let Some([columns, rows]) = self.frame(&outline) else { return outline };
        // What was traced is the inside of a thin frame, and the figure is the hole in that.
        for (at, inside) in mask.iter_mut().enumerate() {
            *inside = !*inside && columns.contains(&(at % stride)) && rows.contains(&(at / stride));
        }
        if mask.iter().filter(|&&inside| inside).count() * 100 > mask.len() { trace(&mask, stride) } else { outline }
    }

    /// The columns and rows of the mask within an outline that is a rectangle just inside the border.
    fn frame(&self, outline: &[[f64; 2]]) -> Option<[Range<usize>; 2]> {
        let span = |axis: usize| {
            outline
                .iter()
                .fold((f64::MAX, 0.0), |(low, high): (f64, f64), point| (low.min(point[axis]), high.max(point[axis])))
        };
        let [columns, rows] = [0, 1].map(span).map(|(low, high)| low as usize..high as usize);
        let is_thin = |inner: usize, outer: usize| outer - inner <= 2 + outer / 25;
        let is_rectangle = outline.iter().all(|&[x, y]| {
            [columns.start, columns.end].map(|edge| edge as f64).contains(&x)
                || [rows.start, rows.end].map(|edge| edge as f64).contains(&y)
        });
        (is_rectangle && is_thin(columns.len(), self.width) && is_thin(rows.len(), self.height))
            .then_some([columns, rows])
    }
}

fn trace(mask: &[bool], stride: usize) -> Vec<[f64; 2]> {
    let start = first_pixel_of_largest(mask.to_vec(), stride);

    // Walks from corner to corner with the figure on the right. A corner has the number of
    // the pixel below and right of it.
    let stride = stride as isize;
    let (steps, ahead_right) = ([1, stride, -1, -stride], [0, -1, -stride - 1, -stride]);
    let (mut corner, mut heading, mut points) = (start as isize, 0, vec![]);
    while points.is_empty() || (corner, heading) != (start as isize, 0) {
        let next = corner + steps[heading];
        points.push([(corner % stride + next % stride) as f64 / 2.0, (corner / stride + next / stride) as f64 / 2.0]);
        corner = next;
        let turns = [(heading + 3) % 4, heading];
        heading =
            turns.into_iter().find(|&turn| mask[(corner + ahead_right[turn]) as usize]).unwrap_or((heading + 1) % 4);
    }
    points
}

fn first_pixel_of_largest(mut unseen: Vec<bool>, stride: usize) -> usize {
    let (mut largest, mut queue) = ((0, 0), std::collections::VecDeque::new());
    for first in 0..unseen.len() {
        let mut size = 0;
        queue.extend(std::mem::take(&mut unseen[first]).then_some(first));
        while let Some(pixel) = queue.pop_front() {
            size += 1;
            for row in [pixel - stride, pixel, pixel + stride] {
                queue.extend((row - 1..=row + 1).filter(|&beside| std::mem::take(&mut unseen[beside])));
            }
        }
        if size > largest.0 {
            largest = (size, first);
        }
    }
    largest.1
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
