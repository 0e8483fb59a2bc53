//! What the net reads of a candidate pair.
//!
//! The best evidence comes from *witnesses*: objects that are near one end, and have been measured against the other.
//! Lengths are compared with the radius that the pair would have to be within, so the data's density does not matter.

use fearless_simd::{f32x16, prelude::*};

use super::candidates::{Candidates, FREE};
use super::rows::Cell;
use super::scene::Scene;
use crate::lanes::{LANES, filled, transposed};
use crate::measure::Node;

const OF_PAIR: usize = 8;
const OF_END: usize = 14;
pub(super) const FEATURES: usize = OF_PAIR + 2 * OF_END;
/// The places of the two features that rate pairs until there is a net.
pub(super) const GUESS: usize = 0;
pub(super) const HINT_RANK: usize = 1;

/// The nearest objects of each end that may be witnesses.
const WITNESSES: usize = 16;
/// The cells that are read of a witness.
const MOST_READ: usize = 256;

/// The features of sixteen pairs.
pub(super) type Block = [[f32; LANES]; FEATURES];

/// What the witnesses of one end say.
#[derive(Clone, Copy)]
struct Testimony {
    /// Their weights, and the weighted sums of: their residuals with the other end, their distances from it, and
    /// whether those are within the radius.
    sums: [f32; 4],
    /// The largest of: the negated detour through one, the triangle's lower bound, the negated longer leg of a detour,
    /// and the weight.
    largest: [f32; 4],
}

impl Testimony {
    const NONE: Self = Self { sums: [0.0; 4], largest: [f32::MIN, 0.0, f32::MIN, 0.0] };

    /// `near` leads from the end to the witness, and `far` from that to the other end.
    #[inline(always)]
    fn hear(&mut self, near: &Cell, weight: f32, far: &Cell, radius: f32) {
        let terms = [1.0, far.residual, far.distance, f32::from(far.distance < radius)];
        let longer = if near.distance > far.distance { near.distance } else { far.distance };
        let bids = [-(near.distance + far.distance), far.distance - near.distance, -longer, weight];
        for place in 0..4 {
            self.sums[place] += weight * terms[place];
            self.largest[place] = if bids[place] > self.largest[place] { bids[place] } else { self.largest[place] };
        }
    }

    #[inline(always)]
    fn numbers(self) -> [f32; 8] {
        bytemuck::cast([self.sums, self.largest])
    }
}

/// A witness at the radius counts about 1, and a copy about 7.
#[inline(always)]
fn weight(near: &Cell, radius: f32) -> f32 {
    1.0 / (0.15 + (near.distance / radius).powi(3))
}

/// What is known of a candidate from the side of the object that has proposed it.
#[derive(Clone, Copy)]
struct Clues {
    testimony: Testimony,
    hint_rank: f32,
    hint_distance: f32,
    /// The distance in the other direction; negative if that is unknown.
    reverse: f32,
}

/// One thread's room for working out features.
#[derive(Default)]
pub(super) struct Features {
    /// By candidate, after a first place that takes what concerns no candidate.
    clues: Vec<Clues>,
    pub blocks: Vec<Block>,
}

impl Features {
    /// Fills the blocks for an object's candidates.
    #[inline(always)]
    pub fn work_out<S: Simd>(&mut self, simd: S, scene: &Scene<'_>, object: Node, candidates: &mut Candidates) {
        let Candidates { found, marks, .. } = candidates;
        scene.rows.expect_cells(found.iter().copied(), WITNESSES);
        (1..).zip(found.iter()).for_each(|(place, &other)| marks[other as usize] = place);
        self.gather_clues(scene, object, found.len(), marks);
        found.iter().for_each(|&other| marks[other as usize] = FREE);

        let cells = &scene.rows.of(object).cells;
        (1..).zip(cells).for_each(|(place, cell)| marks[cell.other() as usize] = place);
        self.blocks.clear();
        for (others, clues) in found.chunks(LANES).zip(self.clues[1..].chunks(LANES)) {
            self.blocks.push(block(simd, scene, object, others, clues, marks));
        }
        cells.iter().for_each(|cell| marks[cell.other() as usize] = FREE);
    }

    /// `places` has each candidate's place among the clues.
    #[inline(always)]
    fn gather_clues(&mut self, scene: &Scene<'_>, object: Node, candidates: usize, places: &[u32]) {
        let cells = &scene.rows.of(object).cells;
        let shortlist = scene.shortlist(object);
        // What a shortlist leaves out is taken to lie a little beyond its end.
        let hint_rank = 2.0 * shortlist.len() as f32;
        let hint_distance = shortlist.last().map_or(0.0, |link| 1.05 * link.distance);
        self.clues.clear();
        self.clues
            .resize(candidates + 1, Clues { testimony: Testimony::NONE, hint_rank, hint_distance, reverse: -1.0 });

        let radius = scene.surroundings[object as usize].radius;
        for near in cells.iter().take(WITNESSES) {
            let weight = weight(near, radius);
            for far in scene.rows.of(near.other()).cells.iter().take(MOST_READ) {
                let place = places[far.other() as usize];
                if place != FREE {
                    self.clues[place as usize].testimony.hear(near, weight, far, radius);
                }
            }
        }
        for (rank, link) in shortlist.iter().enumerate() {
            let clues = &mut self.clues[places[link.node as usize] as usize];
            clues.hint_rank = rank as f32;
            clues.hint_distance = link.distance;
        }
        for cell in cells.iter().filter(|cell| cell.is_incoming()) {
            self.clues[places[cell.other() as usize] as usize].reverse = cell.distance;
        }
    }
}

/// One end of sixteen pairs: its [surroundings](super::scene::Surroundings), and its [`Testimony`].
#[derive(Clone, Copy)]
struct End<S: Simd> {
    surroundings: [f32x16<S>; 8],
    testimony: [f32x16<S>; 8],
}

/// `places` has the place of each cell in the object's row, counted from 1.
#[inline(always)]
fn block<S: Simd>(simd: S, scene: &Scene<'_>, object: Node, others: &[Node], clues: &[Clues], places: &[u32]) -> Block {
    let cells = &scene.rows.of(object).cells;
    let mut their_testimony = [Testimony::NONE.numbers(); LANES];
    for (&other, numbers) in others.iter().zip(&mut their_testimony) {
        let radius = scene.surroundings[other as usize].radius;
        let mut testimony = Testimony::NONE;
        for near in scene.rows.of(other).cells.iter().take(WITNESSES) {
            if let Some(place) = places[near.other() as usize].checked_sub(1) {
                testimony.hear(near, weight(near, radius), &cells[place as usize], radius);
            }
        }
        *numbers = testimony.numbers();
    }
    let others = filled(others);
    let clues = filled(clues);
    let surroundings = |object: Node| bytemuck::cast(scene.surroundings[object as usize]);
    let mut first = End {
        surroundings: in_lanes(simd, &[surroundings(object); LANES]),
        testimony: in_lanes(simd, &clues.map(|clues| clues.testimony.numbers())),
    };
    let mut second =
        End { surroundings: in_lanes(simd, &others.map(surroundings)), testimony: in_lanes(simd, &their_testimony) };
    if scene.question.serves_both((object, others[0])) {
        put_wider_first(&mut first, &mut second);
    }

    let [radius, _, _, first_error, first_bias, ..] = first.surroundings;
    let [second_radius, _, _, second_error, second_bias, ..] = second.surroundings;
    let guess = scene.coordinates.guesses(simd, object, others);
    let error = first_error + second_error;
    let excess = (guess - radius) / error;
    let hint_rank = f32x16::from_slice(simd, &clues.map(|clues| clues.hint_rank));
    let hint_distance = f32x16::from_slice(simd, &clues.map(|clues| clues.hint_distance));
    let reverse = f32x16::from_slice(simd, &clues.map(|clues| clues.reverse));
    let zero = f32x16::splat(simd, 0.0);
    let has_reverse = reverse.simd_ge(zero);
    let of_pair: [_; OF_PAIR] = [
        contrast(guess, radius),
        // The eighth root is near enough to a logarithm.
        (hint_rank + 1.0).sqrt().sqrt().sqrt(),
        excess / (excess.abs() + 4.0),
        (first_bias + second_bias) / error,
        contrast(second_radius, radius),
        contrast(radius, zero + 0.5),
        has_reverse.select(zero + 1.0, zero),
        has_reverse.select(contrast(reverse, radius), zero),
    ];
    let of_ends = [of_end(first, guess, radius, hint_distance), of_end(second, guess, radius, hint_distance)];
    let mut block = [[0.0; LANES]; FEATURES];
    for (feature, lanes) in of_pair.iter().chain(of_ends.as_flattened()).zip(&mut block) {
        feature.store_slice(lanes);
    }
    block
}

/// Where a call serves both ends, the larger radius decides whether it is a find.
#[inline(always)]
fn put_wider_first<S: Simd>(first: &mut End<S>, second: &mut End<S>) {
    let swaps = second.surroundings[0].simd_gt(first.surroundings[0]);
    let surroundings = first.surroundings.iter_mut().zip(&mut second.surroundings);
    for (a, b) in surroundings.chain(first.testimony.iter_mut().zip(&mut second.testimony)) {
        (*a, *b) = (swaps.select(*b, *a), swaps.select(*a, *b));
    }
}

#[inline(always)]
fn of_end<S: Simd>(end: End<S>, guess: f32x16<S>, radius: f32x16<S>, hint_distance: f32x16<S>) -> [f32x16<S>; OF_END] {
    let [own_radius, inner, outer, error, _, effort, luck, hint_radius] = end.surroundings;
    let [weights, residuals, distances, within, detour, lower_bound, longer_leg, nearest] = end.testimony;
    // The guess counts as one more witness.
    let total = weights + 1.0;
    [
        weights.sqrt(),
        within.sqrt(),
        nearest.sqrt(),
        contrast(guess + residuals / total, radius),
        contrast((distances + guess) / total, radius),
        contrast((-detour).min(radius * 4.0), radius),
        contrast((-longer_leg).min(radius * 2.5), radius),
        contrast(lower_bound, radius),
        contrast(inner, own_radius),
        contrast(outer, own_radius),
        contrast(error * 4.0, own_radius),
        contrast(hint_distance + f32::MIN_POSITIVE, hint_radius + f32::MIN_POSITIVE),
        effort,
        luck,
    ]
}

/// Like twice the logarithm of a ratio, but bounded. The second length is positive.
#[inline(always)]
fn contrast<S: Simd>(a: f32x16<S>, b: f32x16<S>) -> f32x16<S> {
    (a - b) / (a.abs() + b) * 4.0
}

/// From eight numbers for each lane to eight vectors.
#[inline(always)]
fn in_lanes<S: Simd>(simd: S, rows: &[[f32; 8]; LANES]) -> [f32x16<S>; 8] {
    let mut vectors = [f32x16::splat(simd, 0.0); 8];
    for (vector, numbers) in vectors.iter_mut().zip(rows.as_flattened().chunks_exact(LANES)) {
        *vector = f32x16::from_slice(simd, numbers);
    }
    transposed(vectors)
}
