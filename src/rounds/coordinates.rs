//! A point for each object, from which the distance of any pair can be guessed.
//!
//! The guess is the length between two points plus an offset for each, which lets an outlier be far from everything.
//! Under a measure that has a direction, the second point's *level* less the first's is added, as for a walk uphill.
//! Points are fitted to the known distances by least squares, in which near pairs count most.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::columns::Column;
use super::question::{Direction, Question};
use super::rows::{Cell, Rows};
use super::ruler::Ruler;
use crate::format::prefetch;
use crate::lanes::{LANES, filled, sums};
use crate::measure::Node;

/// With its level and its offset, a point fills so many vectors. Half as many take 6% more calls on large sets.
const VECTORS: usize = 2;
const NUMBERS: usize = VECTORS * LANES;
pub(super) const DIMENSIONS: usize = NUMBERS - 2;
const LEVEL: usize = NUMBERS - 2;
const OFFSET: usize = NUMBERS - 1;
/// Dimensions that no column fills start at random within this width. Wider, they would take long to unlearn.
const JITTER: f32 = 0.002;
/// A point is fitted to at most so many batches of sixteen pairs.
const MOST_BATCHES: usize = 64;
/// A pair is near within this many times the object's radius.
const NEAR_RADII: f32 = 1.5;
/// How fast an offset or a level moves, beside a coordinate.
const OFFSET_RATE: f32 = 0.1;
/// All points move at once, so each goes only this share of its way.
const DAMPING: f32 = 0.8;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Point([f32; NUMBERS]);

impl Point {
    pub fn place(&self) -> &[f32] {
        &self.0[..DIMENSIONS]
    }

    /// What it adds to a guess as the first object of a pair.
    #[inline(always)]
    pub fn as_first(&self) -> f32 {
        self.0[OFFSET] - self.0[LEVEL]
    }

    #[inline(always)]
    pub fn as_second(&self) -> f32 {
        self.0[OFFSET] + self.0[LEVEL]
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, vector: usize) -> f32x16<S> {
        f32x16::from_slice(simd, &self.0[vector * LANES..][..LANES])
    }
}

pub(super) struct Coordinates {
    pub points: Vec<Point>,
    has_levels: bool,
}

/// Sixteen objects, as seen from one point.
struct Sighting<S: Simd> {
    differences: [[f32x16<S>; LANES]; VECTORS],
    lengths: f32x16<S>,
    /// 1 where the point is the pair's first object, and -1 where it is the second. It is 0 if there are no levels.
    directions: f32x16<S>,
    guesses: f32x16<S>,
}

impl Coordinates {
    /// Each object starts at its distances to the columns.
    pub fn new(question: &Question, columns: &[Column], ruler: &Ruler, rng: &mut fastrand::Rng) -> Self {
        let scale = 1.0 / (columns.len() as f32).sqrt();
        let point = |object: usize| {
            let mut point = Point([0.0; NUMBERS]);
            for (dimension, place) in point.0[..DIMENSIONS].iter_mut().enumerate() {
                let distance =
                    columns.get(dimension).map_or(0.0, |column| scale * ruler.distance(column.values[object]));
                *place = distance + JITTER * (rng.f32() - 0.5);
            }
            point
        };
        Self {
            points: (0..question.objects).map(point).collect(),
            has_levels: question.direction != Direction::Symmetric,
        }
    }

    #[inline(always)]
    fn sight<S: Simd>(&self, simd: S, from: &Point, others: [Node; LANES], directions: [f32; LANES]) -> Sighting<S> {
        let zero = f32x16::splat(simd, 0.0);
        let mut differences = [[zero; LANES]; VECTORS];
        let mut squares = [zero; LANES];
        for (vector, differences) in differences.iter_mut().enumerate() {
            let of_place = f32x16::from_fn(simd, |lane| f32::from(vector * LANES + lane < DIMENSIONS));
            for lane in 0..LANES {
                let other = &self.points[others[lane] as usize];
                differences[lane] = (from.vector(simd, vector) - other.vector(simd, vector)) * of_place;
                squares[lane] = differences[lane].mul_add(differences[lane], squares[lane]);
            }
        }
        let offsets = f32x16::from_slice(simd, &others.map(|other| self.points[other as usize].0[OFFSET]));
        let levels = f32x16::from_slice(simd, &others.map(|other| self.points[other as usize].0[LEVEL]));
        let directions = f32x16::from_slice(simd, &directions) * f32::from(self.has_levels);
        // Lengths are divided by, so none may be 0.
        let lengths = (sums(squares) + 1e-12).sqrt();
        let guesses = directions.mul_add(levels - from.0[LEVEL], lengths + offsets + from.0[OFFSET]);
        Sighting { differences, lengths, directions, guesses }
    }

    /// Says that these objects' points are soon to be read.
    #[inline(always)]
    pub fn expect_points(&self, objects: impl Iterator<Item = Node>) {
        objects.for_each(|object| prefetch(bytemuck::cast_slice(&self.points[object as usize].0)));
    }

    #[inline(always)]
    pub fn guesses<S: Simd>(&self, simd: S, object: Node, others: [Node; LANES]) -> f32x16<S> {
        self.sight(simd, &self.points[object as usize], others, [1.0; LANES]).guesses
    }

    /// In each pass, every point moves as if all others stayed. So the result does not depend on the threads.
    pub fn fit(&mut self, rows: &Rows, radii: &[f32], passes: usize) {
        let mut moved = self.points.clone();
        for _ in 0..passes {
            moved.par_iter_mut().zip(&rows.all).enumerate().for_each(|(object, (point, row))| {
                *point = dispatch!(Level::new(), simd => self.moved(simd, object, &row.cells, NEAR_RADII * radii[object]));
            });
            std::mem::swap(&mut self.points, &mut moved);
        }
    }

    #[inline(always)]
    fn moved<S: Simd>(&self, simd: S, object: usize, cells: &[Cell], near: f32) -> Point {
        let start = self.points[object];
        let mut point = start;
        self.expect_points(cells.iter().take(MOST_BATCHES * LANES).map(Cell::other));
        let stride = cells.len().div_ceil(LANES);
        for batch in 0..stride.min(MOST_BATCHES) {
            // Each batch has near and far cells. A spare lane has no direction, and no weight.
            let mut others = [object as Node; LANES];
            let mut distances = [1.0; LANES];
            let mut directions = [0.0; LANES];
            for (lane, cell) in cells.iter().skip(batch).step_by(stride).enumerate() {
                others[lane] = cell.other();
                distances[lane] = cell.distance;
                directions[lane] = direction(cell);
            }
            let distances = f32x16::from_slice(simd, &distances);
            let seen = self.sight(simd, &point, others, directions);
            // A pair counts fully if it is near, or is guessed to be.
            let nearness = f32x16::from_slice(simd, &directions).abs() * near / distances.min(seen.guesses).max(near);
            step(simd, &mut point, &seen, distances, nearness * nearness.sqrt());
        }
        Point(std::array::from_fn(|lane| start.0[lane] + DAMPING * (point.0[lane] - start.0[lane])))
    }

    pub fn note_residuals(&self, rows: &mut Rows) {
        rows.all.par_iter_mut().enumerate().for_each(|(object, row)| {
            dispatch!(Level::new(), simd => {
                for cells in row.cells.chunks_mut(LANES) {
                    let filled = filled(cells);
                    let (others, directions) = (filled.map(|cell| cell.other()), filled.map(|cell| direction(&cell)));
                    let guesses = self.sight(simd, &self.points[object], others, directions).guesses.to_array();
                    for (cell, guess) in cells.iter_mut().zip(guesses) {
                        cell.residual = cell.distance - guess;
                    }
                }
            });
        });
    }
}

#[inline(always)]
fn direction(cell: &Cell) -> f32 {
    if cell.is_incoming() { -1.0 } else { 1.0 }
}

/// Moves a point down the slope of its weighted squared errors. It goes as far as minimises those plus the square of
/// the move, if the guesses change linearly. No fixed step would be safe for all data.
#[inline(always)]
fn step<S: Simd>(simd: S, point: &mut Point, seen: &Sighting<S>, distances: f32x16<S>, weights: f32x16<S>) {
    let errors = (distances - seen.guesses) * weights;
    let pushes = (errors / seen.lengths).to_array();
    let zero = f32x16::splat(simd, 0.0);
    let mut slopes = [zero; VECTORS];
    let mut squares = zero;
    let mut along = [zero; LANES];
    for (slope, differences) in slopes.iter_mut().zip(&seen.differences) {
        for (difference, push) in differences.iter().zip(pushes) {
            *slope = difference.mul_add(push, *slope);
        }
        for (difference, product) in differences.iter().zip(&mut along) {
            *product = difference.mul_add(*slope, *product);
        }
        squares = slope.mul_add(*slope, squares);
    }
    let rise = OFFSET_RATE * errors.reduce_sum();
    let climb = -OFFSET_RATE * (errors * seen.directions).reduce_sum();
    let changes = sums(along) / seen.lengths + rise - seen.directions * climb;
    let square = squares.reduce_sum() + (rise * rise + climb * climb) / OFFSET_RATE;
    let length = square / ((changes * changes * weights).reduce_sum() + square + 1e-20);
    for (vector, slope) in slopes.iter().enumerate() {
        slope.mul_add(length, point.vector(simd, vector)).store_slice(&mut point.0[vector * LANES..][..LANES]);
    }
    point.0[OFFSET] += length * rise;
    point.0[LEVEL] += length * climb;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::Value;

    #[test]
    fn a_tenth_of_the_pairs_of_a_tilted_plane_gives_the_rest() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let places: Vec<_> = (0..300).map(|_| [rng.f32(), rng.f32()]).collect();
        let uphill = |a: usize, b: usize| {
            let [east, north] = [0, 1].map(|axis| places[b][axis] - places[a][axis]);
            Value(east.hypot(north) + 0.5 * north)
        };
        let question = Question::plain(places.len(), 10, Direction::OneWay);
        let mut rows = Rows::new(places.len());
        for _ in 0..9000 {
            let [a, b] = [(); 2].map(|()| rng.usize(..places.len()));
            rows.add(&question, (a as Node, b as Node), uphill(a, b));
        }
        rows.settle(&question);
        let ruler = Ruler::new(&rows, true);
        rows.all.iter_mut().flat_map(|row| &mut row.cells).for_each(|cell| cell.distance = ruler.distance(cell.value));
        let column = |object| Column {
            object: object as Node,
            values: (0..places.len()).map(|other| uphill(object, other)).collect(),
        };
        let mut coordinates = Coordinates::new(&question, &[0, 1, 2, 3].map(column), &ruler, rng);
        coordinates.fit(&rows, &vec![1.0; places.len()], 200);
        for level in crate::simd::levels() {
            let others = std::array::from_fn(|lane| 100 + lane as Node);
            let guesses = dispatch!(level, simd => coordinates.guesses(simd, 50, others).to_array());
            let error = |(other, guess): (Node, f32)| (guess - ruler.distance(uphill(50, other as usize))).abs();
            assert!(others.into_iter().zip(guesses).map(error).all(|error| error < 0.03), "{level:?}");
        }
    }
}
