//! From an image's tones to the outer contour of its largest figure, unless the image is ambiguous.

use std::ops::Range;

use image::{GrayImage, Luma, RgbaImage, imageops};
use imageproc::region_labelling::{Connectivity, connected_components};

use super::tones::Tones;
use crate::error::{Error, Failure};

/// The shares of an outline that may be soft, or run along the image's edge, before it is refused.
const MOST_SOFT: f64 = 0.15;
const MOST_ON_EDGE: f64 = 0.15;
/// A figure that covers less of the border than this merely touches it, and is not a gap in a cropped figure.
const LEAST_OF_BORDER: f64 = 0.05;
/// Cropping may leave a margin of this many pixels around a figure.
const MARGIN: usize = 2;

/// The midpoints of the pixel edges around the largest 8-connected part of the figure.
pub fn outline(image: &RgbaImage, tones: &Tones) -> Result<Vec<[f64; 2]>, Failure> {
    let outline = trace(&mask(tones, |_, is_figure| is_figure));
    // What was traced may be the inside of a thin frame, which is then an image of its own.
    if let Some([columns, rows]) = frame(tones, &outline)
        && let Some(inside) = Tones::of(&cropped(image, columns, rows), None)
        && inside.tones.iter().filter(|&&tone| inside.is_figure(tone)).count() * 100 > tones.tones.len()
        && let Ok(figure) = unambiguous(&inside, trace(&mask(&inside, |_, is_figure| is_figure)))
    {
        return Ok(figure);
    }
    unambiguous(tones, outline)
}

/// The part of an image under these columns and rows of its mask.
fn cropped(image: &RgbaImage, columns: Range<usize>, rows: Range<usize>) -> RgbaImage {
    let [left, top, width, height] = [columns.start - 1, rows.start - 1, columns.len(), rows.len()].map(|at| at as u32);
    imageops::crop_imm(image, left, top, width, height).to_image()
}

fn unambiguous(tones: &Tones, outline: Vec<[f64; 2]>) -> Result<Vec<[f64; 2]>, Failure> {
    let is_on_edge =
        |&&[x, y]: &&[f64; 2]| x.min(y) == 1.0 || x == (tones.width + 1) as f64 || y == (tones.height + 1) as f64;
    let (on_edge, inner): (Vec<_>, Vec<_>) = outline.iter().partition(is_on_edge);
    let soft = || inner.iter().filter(|point| is_soft(tones, point)).count();
    if !tones.is_mask && soft() as f64 > MOST_SOFT * inner.len() as f64 {
        return Err("it is no clean silhouette: its outline fades into the background, as under uneven light; \
            make a mask of it first"
            .into());
    }
    let follows_edge = on_edge.len() as f64 > MOST_ON_EDGE * outline.len() as f64;
    if !tones.is_background_known && follows_edge && may_be_cropped(tones) {
        let cause = "both its dark and its light part reach the border, so either could be the figure";
        return Err(Error::invalid(cause).remedied("give it a margin, or pass [--background=] light or dark").into());
    }
    Ok(outline)
}

/// Marks the pixels that pass a test, which is given their position in the mask and whether they belong to
/// the figure. The mask has a margin of one pixel, which spares the checks at the border.
fn mask(tones: &Tones, is_inside: impl Fn([usize; 2], bool) -> bool) -> GrayImage {
    let mut mask = GrayImage::new(tones.width as u32 + 2, tones.height as u32 + 2);
    let rows = mask.chunks_exact_mut(tones.width + 2).enumerate().skip(1);
    for ((y, row), line) in rows.zip(tones.tones.chunks_exact(tones.width)) {
        for ((x, inside), &tone) in row.iter_mut().enumerate().skip(1).zip(line) {
            *inside = is_inside([x, y], tones.is_figure(tone)).into();
        }
    }
    mask
}

/// Whether the tone hardly changes around a point.
fn is_soft(tones: &Tones, &[x, y]: &[f64; 2]) -> bool {
    let radius = (tones.width.max(tones.height) as f64 / 80.0).max(2.0);
    let pixel = |at: f64, side: usize| ((at - 1.0) as usize).min(side - 1);
    let tone = |x, y| tones.tones[pixel(y, tones.height) * tones.width + pixel(x, tones.width)];
    let steps = [[0.5, 0.0], [0.0, 0.5], [radius, 0.0], [0.0, radius]];
    let change = |[right, down]: [f64; 2]| tone(x + right, y + down).abs_diff(tone(x - right, y - down));
    steps.into_iter().all(|step| f64::from(change(step)) < tones.figure / 8.0)
}

/// Whether what was taken for the background could be a figure that is cropped tightly.
fn may_be_cropped(tones: &Tones) -> bool {
    let figure = mask(tones, |_, is_figure| is_figure);
    let (width, height) = (tones.width as u32, tones.height as u32);
    let is_border = |x, y| x == 1 || y == 1 || x == width || y == height;
    let on_border = figure.enumerate_pixels().filter(|&(x, y, pixel)| pixel[0] > 0 && is_border(x, y));
    let [columns, rows] =
        [tones.width, tones.height].map(|side| 1 + MARGIN.min(side / 12)..1 + side - MARGIN.min(side / 12));
    let rest = || trace(&mask(tones, |[x, y], is_figure| !is_figure && columns.contains(&x) && rows.contains(&y)));
    on_border.count() as f64 >= LEAST_OF_BORDER * f64::from(2 * (width + height))
        && bounds(&rest()) == [columns.clone(), rows.clone()]
}

/// The columns and rows of the mask that an outline spans.
fn bounds(outline: &[[f64; 2]]) -> [Range<usize>; 2] {
    let ends = |axis: usize| outline.iter().map(move |point| point[axis] as usize);
    [0, 1].map(|axis| ends(axis).min().unwrap_or(0)..ends(axis).max().unwrap_or(0))
}

/// The columns and rows that an outline spans, if it is a rectangle just inside the border.
fn frame(tones: &Tones, outline: &[[f64; 2]]) -> Option<[Range<usize>; 2]> {
    let [columns, rows] = bounds(outline);
    let is_thin = |inner: usize, outer: usize| outer - inner <= 2 + outer / 25;
    let is_end = |range: &Range<usize>, at: f64| at == range.start as f64 || at == range.end as f64;
    let is_rectangle = outline.iter().all(|&[x, y]| is_end(&columns, x) || is_end(&rows, y));
    let is_frame = is_rectangle && is_thin(columns.len(), tones.width) && is_thin(rows.len(), tones.height);
    is_frame.then_some([columns, rows])
}

/// Follows the edges of pixels and not their centres, so that a figure and its enlargement have one outline.
fn trace(mask: &GrayImage) -> Vec<[f64; 2]> {
    let Some(start) = first_pixel_of_largest(mask) else { return vec![] };

    // Walks from corner to corner with the figure on the right. A corner has the number of
    // the pixel below and right of it.
    let stride = mask.width() as isize;
    let steps = [1, stride, -1, -stride];
    let ahead_right = [0, -1, -stride - 1, -stride];
    let (mut corner, mut heading) = (start as isize, 0);
    let mut points = vec![];
    while points.is_empty() || (corner, heading) != (start as isize, 0) {
        let next = corner + steps[heading];
        points.push([(corner % stride + next % stride) as f64 / 2.0, (corner / stride + next / stride) as f64 / 2.0]);
        corner = next;
        let [left, straight, right] = [3, 0, 1].map(|turn| (heading + turn) % 4);
        let follows_figure = |&turn: &usize| mask.as_raw()[(corner + ahead_right[turn]) as usize] > 0;
        heading = [left, straight].into_iter().find(follows_figure).unwrap_or(right);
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
