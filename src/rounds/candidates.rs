//! The unknown pairs of one object that are worth rating.

use fearless_simd::prelude::*;

use super::leaves::Leaf;
use super::rows::Cell;
use super::scene::Scene;
use crate::graph::Rated;
use crate::lanes::{LANES, filled};
use crate::measure::Node;

/// How many candidates come from each source, in tenths of those that are asked for. Many come from more than one.
const TENTHS_BY_LINKS: usize = 6;
const TENTHS_BY_HINT: usize = 4;
const TENTHS_BY_COORDINATES: usize = 4;
const TENTHS_AT_RANDOM: usize = 3;

/// The links that are followed from an object, and at least as many from each of those.
const FOLLOWED: usize = 20;
const MOST_FOLLOWED: usize = 256;
/// The links of so many runners-up are followed too. They lead downhill in the coordinates, out of the object's leaf.
const FOLLOWED_RUNNERS_UP: usize = 8;
/// A path of two links gives its end this many votes, less the ranks of the links.
const VOTES: u32 = 50;
/// So many votes halve a guess.
const VOTES_TO_HALVE: f32 = 130.0;
/// One in so many of a leaf's ratings is read to find out how low the best are.
const SAMPLED_RATINGS: usize = 8;

/// A pair may be near if it is guessed to be within so many radii.
const PLAUSIBLE_RADII: f32 = 1.5;

/// The mark of an object between uses, and of one that is measured or is a candidate already.
pub(super) const FREE: u32 = 0;
const TAKEN: u32 = u32::MAX;

/// One thread's room for finding candidates.
pub(super) struct Candidates {
    pub found: Vec<Node>,
    /// A number for each object, which spares a map.
    pub marks: Vec<u32>,
    ratings: Vec<f32>,
    reached: Vec<Node>,
    rated: Vec<Rated>,
}

impl Candidates {
    pub fn new(objects: usize) -> Self {
        Self { found: vec![], marks: vec![FREE; objects], ratings: vec![], reached: vec![], rated: vec![] }
    }

    /// Finds about `count` candidates, and returns their number. [`finish`](Self::finish) must follow.
    #[inline(always)]
    pub fn find<S: Simd>(
        &mut self,
        simd: S,
        scene: &Scene<'_>,
        leaf: &Leaf,
        object: Node,
        count: usize,
        rng: &mut fastrand::Rng,
    ) -> usize {
        self.found.clear();
        scene.rows.of(object).measured.iter().chain([object]).for_each(|other| self.marks[other as usize] = TAKEN);

        self.rate_two_links_away(simd, scene, object);
        self.offer_best(count * TENTHS_BY_LINKS / 10);
        scene.runners_up[object as usize].iter().for_each(|&other| self.offer(other));
        let enough = self.found.len() + count * TENTHS_BY_HINT / 10;
        for link in scene.shortlist(object) {
            if self.found.len() >= enough {
                break;
            }
            self.offer(link.node);
        }
        self.rate_leaf(simd, scene, leaf, object, count * TENTHS_BY_COORDINATES / 10);
        self.offer_best(count * TENTHS_BY_COORDINATES / 10);
        for _ in 0..count * TENTHS_AT_RANDOM / 10 {
            self.offer(scene.targets[rng.usize(..scene.targets.len())]);
        }
        self.found.len()
    }

    /// Adds those of the `others` that are unknown and may be near, and returns the number of all that are found.
    #[inline(always)]
    pub fn add_plausible<S: Simd>(
        &mut self,
        simd: S,
        scene: &Scene<'_>,
        object: Node,
        others: impl Iterator<Item = Node>,
    ) -> usize {
        let mut reached = std::mem::take(&mut self.reached);
        reached.clear();
        reached.extend(others);
        scene.coordinates.expect_points(reached.iter().copied());
        for others in reached.chunks(LANES) {
            let guesses = scene.coordinates.guesses(simd, object, filled(others)).to_array();
            for (&other, guess) in others.iter().zip(guesses) {
                if guess <= PLAUSIBLE_RADII * scene.wider_radius((object, other)) {
                    self.offer(other);
                }
            }
        }
        self.reached = reached;
        self.found.len()
    }

    /// Adds those of the `audited` that are unknown, and frees the marks.
    pub fn finish(&mut self, scene: &Scene<'_>, object: Node, audited: impl Iterator<Item = Node>) {
        audited.for_each(|other| self.offer(other));
        let marked = scene.rows.of(object).measured.iter().chain([object]).chain(self.found.iter().copied());
        marked.for_each(|other| self.marks[other as usize] = FREE);
    }

    fn offer(&mut self, other: Node) {
        if self.marks[other as usize] == FREE {
            self.marks[other as usize] = TAKEN;
            self.found.push(other);
        }
    }

    fn offer_best(&mut self, count: usize) {
        if self.rated.len() > count {
            self.rated.select_nth_unstable(count);
            self.rated.truncate(count);
        }
        while let Some(rated) = self.rated.pop() {
            self.offer(rated.number());
        }
    }

    #[inline(always)]
    fn vote(&mut self, other: Node, votes: u32) {
        let mark = &mut self.marks[other as usize];
        if *mark == FREE {
            self.reached.push(other);
        }
        *mark = mark.saturating_add(votes);
    }

    #[inline(always)]
    fn rate_two_links_away<S: Simd>(&mut self, simd: S, scene: &Scene<'_>, object: Node) {
        let followed = (scene.standings[object as usize].widened.len as usize * 4 / 3).clamp(FOLLOWED, MOST_FOLLOWED);
        let nearest = scene.rows.of(object).cells.iter().take(FOLLOWED).map(Cell::other);
        let runners_up = &scene.runners_up[object as usize][..FOLLOWED_RUNNERS_UP];
        scene.rows.expect_cells(nearest.chain(runners_up.iter().copied()), FOLLOWED);
        self.reached.clear();
        for (first_rank, first) in (0..).zip(scene.rows.of(object).cells.iter().take(FOLLOWED)) {
            if first.is_incoming() {
                // Nothing is likelier to be near than an object that is near in the other direction.
                self.vote(first.other(), VOTES << 10);
            }
            for (second_rank, second) in (0..).zip(scene.rows.of(first.other()).cells.iter().take(followed)) {
                self.vote(second.other(), VOTES - first_rank - second_rank.min(FOLLOWED as u32));
            }
        }
        for &runner_up in runners_up {
            scene.rows.of(runner_up).cells.iter().take(FOLLOWED).for_each(|cell| self.vote(cell.other(), 1));
        }
        scene.coordinates.expect_points(self.reached.iter().copied());
        for others in self.reached.chunks(LANES) {
            let guesses = scene.coordinates.guesses(simd, object, filled(others)).max(0.0).to_array();
            for (&other, guess) in others.iter().zip(guesses) {
                let votes = std::mem::replace(&mut self.marks[other as usize], FREE) as f32;
                let radius = scene.wider_radius((object, other));
                self.rated.push(Rated::new(other, guess / (radius * (1.0 + votes / VOTES_TO_HALVE))));
            }
        }
    }

    /// Rates somewhat more than the best `count` of the leaf.
    #[inline(always)]
    fn rate_leaf<S: Simd>(&mut self, simd: S, scene: &Scene<'_>, leaf: &Leaf, object: Node, count: usize) {
        let Self { marks, ratings, rated, .. } = self;
        leaf.rate(
            simd,
            &scene.coordinates.points[object as usize],
            scene.surroundings[object as usize].radius,
            ratings,
        );
        let all = ratings.iter().zip(&leaf.targets).map(|(&rating, &target)| Rated::new(target, rating));
        let is_free = |rated: &Rated| marks[rated.number() as usize] == FREE;

        rated.extend(all.clone().step_by(SAMPLED_RATINGS).filter(is_free));
        let place = count / SAMPLED_RATINGS + 4;
        let worst = if rated.len() > place { rated.select_nth_unstable(place).1.rating() } else { f32::INFINITY };
        rated.clear();
        for (ratings, targets) in ratings.chunks_exact(LANES).zip(leaf.targets.chunks(LANES)) {
            let are_good = fearless_simd::f32x16::from_slice(simd, ratings).simd_le(worst).to_bitmask();
            let good =
                crate::simd::bits(are_good).filter_map(|lane| Some(Rated::new(*targets.get(lane)?, ratings[lane])));
            rated.extend(good.filter(is_free));
        }
    }
}
