//! From an image's tones to the outer contour of its largest figure, if that is beyond doubt.

use std::ops::Range;

use image::{GrayImage, Luma};
use imageproc::region_labelling::{Connectivity, connected_components};

use super::tones::Tones;
use crate::error::{Error, Failure};

/// The shares of an outline that may be soft, or run along the image's edge, before it is in doubt.
const MOST_SOFT: f64 = 0.15;
const MOST_ON_EDGE: f64 = 0.15;
/// Less of the border than this is a figure that touches it, and no gap in a cropped one.
const LEAST_OF_BORDER: f64 = 0.05;

/// The midpoints of the pixel edges around the largest 8-connected part of the figure.
pub fn outline(tones: &Tones) -> Result<Vec<[f64; 2]>, Failure> {
    let figure = mask(tones, |_, is_figure| is_figure);
    let mut outline = trace(&figure);
    if let Some([columns, rows]) = frame(tones, &outline) {
        // What was traced is the inside of a thin frame, and the figure is the hole in that.
        let hole = mask(tones, |[x, y], is_figure| !is_figure && columns.contains(&x) && rows.contains(&y));
        if hole.iter().filter(|&&inside| inside > 0).count() * 100 > hole.len() {
            outline = trace(&hole);
        }
    }
    let is_on_edge = |point: &&[f64; 2]| sides(tones, point).contains(&true);
    let (on_edge, inner): (Vec<_>, Vec<_>) = outline.iter().partition(is_on_edge);
    if !tones.is_mask
        && inner.iter().filter(|point| is_soft(tones, point)).count() as f64 > MOST_SOFT * inner.len() as f64
    {
        return Err("it is no clean silhouette: its outline fades into the background, as under uneven light; \
            make a mask of it first"
            .into());
    }
    if !tones.is_background_known
        && on_edge.len() as f64 > MOST_ON_EDGE * outline.len() as f64
        && may_be_cropped(tones, &figure)
    {
        let cause = "both its dark and its light part reach the border, so either could be the figure";
        return Err(Error::invalid(cause).remedied("give it a margin, or pass [--background=] light or dark").into());
    }
    Ok(outline)
}

/// The pixels that pass a test of their place and their side. A margin spares the checks at the border.
fn mask(tones: &Tones, is_inside: impl Fn([usize; 2], bool) -> bool) -> GrayImage {
    let mut mask = GrayImage::new(tones.width as u32 + 2, tones.height as u32 + 2);
    for ((y, row), line) in
        mask.chunks_exact_mut(tones.width + 2).enumerate().skip(1).zip(tones.tones.chunks_exact(tones.width))
    {
        for ((x, inside), &tone) in row.iter_mut().enumerate().skip(1).zip(line) {
            *inside = is_inside([x, y], tones.is_figure(tone)).into();
        }
    }
    mask
}

/// Which of the image's four edges a point of an outline lies on.
fn sides(tones: &Tones, &[x, y]: &[f64; 2]) -> [bool; 4] {
    [x == 1.0, y == 1.0, x == (tones.width + 1) as f64, y == (tones.height + 1) as f64]
}

/// Whether the tone hardly changes around a point.
fn is_soft(tones: &Tones, &[x, y]: &[f64; 2]) -> bool {
    let reach = (tones.width.max(tones.height) as f64 / 80.0).max(2.0);
    let tone = |x: f64, y: f64| {
        tones.tones
            [((y - 1.0) as usize).min(tones.height - 1) * tones.width + ((x - 1.0) as usize).min(tones.width - 1)]
    };
    let steps = [[0.5, 0.0], [0.0, 0.5], [reach, 0.0], [0.0, reach]];
    let change = |[right, down]: [f64; 2]| tone(x + right, y + down).abs_diff(tone(x - right, y - down));
    steps.into_iter().all(|step| f64::from(change(step)) < tones.figure / 8.0)
}

/// Whether what was taken for the background could be a figure that is cropped tightly.
fn may_be_cropped(tones: &Tones, figure: &GrayImage) -> bool {
    let (width, height) = (tones.width as u32, tones.height as u32);
    let on_border = figure
        .enumerate_pixels()
        .filter(|&(x, y, pixel)| pixel[0] > 0 && (x == 1 || y == 1 || x == width || y == height));
    let rest = || trace(&mask(tones, |_, is_figure| !is_figure));
    let reaches_all = |outline: Vec<[f64; 2]>| (0..4).all(|side| outline.iter().any(|point| sides(tones, point)[side]));
    on_border.count() as f64 >= LEAST_OF_BORDER * f64::from(2 * (width + height)) && reaches_all(rest())
}

/// The columns and rows of the mask within an outline that is a rectangle just inside the border.
fn frame(tones: &Tones, outline: &[[f64; 2]]) -> Option<[Range<usize>; 2]> {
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
    (is_rectangle && is_thin(columns.len(), tones.width) && is_thin(rows.len(), tones.height))
        .then_some([columns, rows])
}

/// Pixel edges, and not the pixels within them, so that a figure and its enlargement have one outline.
fn trace(mask: &GrayImage) -> Vec<[f64; 2]> {
    let Some(start) = first_pixel_of_largest(mask) else { return vec![] };

    // Walks from corner to corner with the figure on the right. A corner has the number of
    // the pixel below and right of it.
    let (stride, mask) = (mask.width() as isize, mask.as_raw());
    let (steps, ahead_right) = ([1, stride, -1, -stride], [0, -1, -stride - 1, -stride]);
    let (mut corner, mut heading, mut points) = (start as isize, 0, vec![]);
    while points.is_empty() || (corner, heading) != (start as isize, 0) {
        let next = corner + steps[heading];
        points.push([(corner % stride + next % stride) as f64 / 2.0, (corner / stride + next / stride) as f64 / 2.0]);
        corner = next;
        let turns = [(heading + 3) % 4, heading];
        heading = turns
            .into_iter()
            .find(|&turn| mask[(corner + ahead_right[turn]) as usize] > 0)
            .unwrap_or((heading + 1) % 4);
    }
    points
}

fn first_pixel_of_largest(mask: &GrayImage) -> Option<usize> {
    let parts = connected_components(mask, Connectivity::Eight, Luma([0])).into_raw();
    let mut sizes = vec![0usize; *parts.iter().max()? as usize + 1];
    parts.iter().for_each(|&part| sizes[part as usize] += 1);
    let largest = sizes.iter().skip(1).max()?;
    parts.iter().position(|&part| part > 0 && sizes[part as usize] == *largest)
}
