//! All that a round reads when it rates pairs.

use bytemuck::{Pod, Zeroable};

use super::coordinates::Coordinates;
use super::question::{FEWEST_NEIGHBORS, Question};
use super::rows::{Row, Rows};
use super::ruler::Ruler;
use super::standing::Standing;
use crate::graph::Link;
use crate::measure::{Node, Pair};

/// Features are divided by radii, so none is less than this.
const LEAST_RADIUS: f32 = 1e-3;
/// No guess is taken to be better than this share of the radius.
const LEAST_ERROR: f32 = 0.02;

/// The best candidates of an object that the last round did not pay for. The next round may not come upon them by
/// itself. Spare places hold the object.
pub(super) type RunnersUp = [Node; RUNNERS_UP];
pub(super) const RUNNERS_UP: usize = 24;

#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub question: &'a Question,
    pub targets: &'a [Node],
    pub rows: &'a Rows,
    pub standings: &'a [Standing],
    pub coordinates: &'a Coordinates,
    pub surroundings: &'a [Surroundings],
    pub runners_up: &'a [RunnersUp],
    pub luck: &'a [Luck],
    /// For each object, the targets that are nearest by hint. It is empty without hints.
    pub shortlists: &'a [Vec<Link>],
}

impl<'a> Scene<'a> {
    pub fn shortlist(&self, object: Node) -> &'a [Link] {
        self.shortlists.get(object as usize).map_or(&[], Vec::as_slice)
    }

    /// The distance within which a pair is a find.
    #[inline(always)]
    pub fn wider_radius(&self, (first, second): Pair) -> f32 {
        let radius = |object: Node| self.surroundings[object as usize].radius;
        if self.question.is_two_way() { radius(first).max(radius(second)) } else { radius(first) }
    }
}

/// How an object's latest calls have gone. Each round counts half as much as the next.
#[derive(Clone, Copy, Default)]
pub(super) struct Luck {
    finds: f32,
    pub calls: f32,
}

impl Luck {
    pub fn fade(&mut self) {
        self.finds /= 2.0;
        self.calls /= 2.0;
    }

    pub fn note(&mut self, is_find: bool) {
        self.finds += f32::from(is_find);
        self.calls += 1.0;
    }
}

/// What the net reads of one end of a pair. It is an array of eight numbers, so that it can be put into lanes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Surroundings {
    /// The distance of the object's aim.
    pub radius: f32,
    /// The distances at a quarter of the aim's rank, and at twice that rank.
    inner: f32,
    outer: f32,
    /// The size of the residuals of its near pairs, and their mean.
    error: f32,
    bias: f32,
    /// The logarithm of its calls.
    effort: f32,
    luck: f32,
    /// The distance between hints at which its shortlist has as many objects as its answer.
    hint_radius: f32,
}

pub(super) fn radius(standing: &Standing, ruler: &Ruler) -> f32 {
    ruler.distance(standing.aim) + LEAST_RADIUS
}

impl Surroundings {
    pub fn new(row: &Row, standing: &Standing, ruler: &Ruler, luck: Luck, shortlist: &[Link]) -> Self {
        let radius = radius(standing, ruler);
        let rank = row.cells.partition_point(|cell| cell.value < standing.aim) + 1;
        let distance_at = |place: usize| row.cells.get(place).or(row.cells.last()).map_or(radius, |cell| cell.distance);
        let residuals = row.cells.iter().take(2 * rank.max(FEWEST_NEIGHBORS)).map(|cell| cell.residual);
        let mean_square =
            residuals.clone().map(|residual| residual * residual).sum::<f32>() / residuals.len().max(1) as f32;
        let hinted = shortlist.get(standing.widened.len as usize).or(shortlist.last());
        Self {
            radius,
            inner: distance_at(rank / 4),
            outer: distance_at(2 * rank),
            error: mean_square.sqrt() + LEAST_ERROR * radius,
            bias: residuals.take(rank).sum::<f32>() / rank as f32,
            effort: (row.measured.len() as f32).ln_1p(),
            luck: ((luck.finds + 0.1) / (luck.calls + 1.0)).sqrt(),
            hint_radius: hinted.map_or(0.0, |link| link.distance),
        }
    }
}
