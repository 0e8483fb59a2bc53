//! From an image's tones to the outer contour of its largest figure, if that is beyond doubt.

use std::ops::Range;

use image::{GrayImage, Luma, RgbaImage, imageops};
use imageproc::region_labelling::{Connectivity, connected_components};

use super::tones::Tones;
use crate::error::{Error, Failure};

/// The shares of an outline that may be soft, or run along the image's edge, before it is in doubt.
const MOST_SOFT: f64 = 0.15;
const MOST_ON_EDGE: f64 = 0.15;
/// Less of the border than this is a figure that touches it, and no gap in a cropped one.
const LEAST_OF_BORDER: f64 = 0.05;
/// So many pixels along the border are what cropping leaves around a figure, and no limb of one.
const MARGIN: usize = 2;

/// The midpoints of the pixel edges around the largest 8-connected part of the figure.
pub fn outline(image: &RgbaImage, tones: &Tones) -> Result<Vec<[f64; 2]>, Failure> {
    let outline = trace(&mask(tones, |_, is_figure| is_figure));
    // What was traced may be the inside of a thin frame, which is then an image of its own.
    let framed = frame(tones, &outline).and_then(|[columns, rows]| {
        let [left, top, width, height] =
            [columns.start - 1, rows.start - 1, columns.len(), rows.len()].map(|at| at as u32);
        Tones::of(&imageops::crop_imm(image, left, top, width, height).to_image(), None)
    });
    let holds_figure =
        |inside: &Tones| inside.tones.iter().filter(|&&tone| inside.is_figure(tone)).count() * 100 > tones.tones.len();
    match framed.filter(holds_figure).map(|inside| undoubted(&inside, trace(&mask(&inside, |_, is_figure| is_figure))))
    {
        Some(Ok(figure)) => Ok(figure),
        _ => undoubted(tones, outline),
    }
}

fn undoubted(tones: &Tones, outline: Vec<[f64; 2]>) -> Result<Vec<[f64; 2]>, Failure> {
    let is_on_edge =
        |&&[x, y]: &&[f64; 2]| x.min(y) == 1.0 || x == (tones.width + 1) as f64 || y == (tones.height + 1) as f64;
    let (on_edge, inner): (Vec<_>, Vec<_>) = outline.iter().partition(is_on_edge);
    if !tones.is_mask
        && inner.iter().filter(|point| is_soft(tones, point)).count() as f64 > MOST_SOFT * inner.len() as f64
    {
        return Err("it is no clean silhouette: its outline fades into the background, as under uneven light; \
            make a mask of it first"
            .into());
    }
    if !tones.is_background_known && on_edge.len() as f64 > MOST_ON_EDGE * outline.len() as f64 && may_be_cropped(tones)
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
fn may_be_cropped(tones: &Tones) -> bool {
    let figure = mask(tones, |_, is_figure| is_figure);
    let (width, height) = (tones.width as u32, tones.height as u32);
    let on_border = figure
        .enumerate_pixels()
        .filter(|&(x, y, pixel)| pixel[0] > 0 && (x == 1 || y == 1 || x == width || y == height));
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

/// The same for an outline that is a rectangle just inside the border.
fn frame(tones: &Tones, outline: &[[f64; 2]]) -> Option<[Range<usize>; 2]> {
    let [columns, rows] = bounds(outline);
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
