//! What the rounds learn of the data, and carry from one to the next.

use rayon::prelude::*;

use super::columns::{Column, form_triangles};
use super::coordinates::Coordinates;
use super::lessons::Lessons;
use super::question::{Outcome, Question};
use super::rows::Rows;
use super::ruler::Ruler;
use super::scene::{Luck, RUNNERS_UP, RunnersUp, Surroundings, radius};
use super::standing::{Standing, is_within};
use crate::graph::Link;
use crate::measure::{Node, Value};

/// The passes over the coordinates in the first rounds. The layout of the whole is settled early, while rows are short
/// and passes are cheap.
const EARLY_PASSES: [usize; 4] = [60, 40, 24, 12];
/// A later round has so many for each of its calls per object, within these bounds.
const PASSES_PER_CALL: f32 = 3.0;
const PASSES: [usize; 2] = [6, 32];

/// The [depth](Standing::of_all) starts here with nothing known, and at 1 with so many known pairs for each neighbour.
const FIRST_DEPTH: f32 = 0.15;
const PAIRS_AT_FULL_DEPTH: f32 = 3.0;
/// It grows within these factors, so that about this share of a round's pairs are finds.
const DEPTH_GROWTH: [f32; 2] = [1.1, 1.5];
const WANTED_FINDS: f32 = 0.45;

pub(super) struct Model {
    pub coordinates: Coordinates,
    pub lessons: Lessons,
    pub standings: Vec<Standing>,
    pub runners_up: Vec<RunnersUp>,
    pub luck: Vec<Luck>,
    are_lengths: bool,
    depth: f32,
    /// The share of the last round's pairs that were finds.
    finds: f32,
    pub rounds: usize,
}

impl Model {
    /// A usual row has `known_pairs` beside those with columns.
    pub fn new(
        question: &Question,
        rows: &Rows,
        columns: &[Column],
        known_pairs: f32,
        rng: &mut fastrand::Rng,
    ) -> Self {
        let are_lengths = question.least_value == Value(0.0) && form_triangles(columns);
        let depth = (known_pairs / (PAIRS_AT_FULL_DEPTH * question.usual_neighbors() as f32)).clamp(FIRST_DEPTH, 1.0);
        Self {
            coordinates: Coordinates::new(question, columns, &Ruler::new(rows, are_lengths), rng),
            lessons: Lessons::default(),
            standings: Standing::of_all(question, rows, depth),
            runners_up: (0..question.objects as Node).map(|object| [object; RUNNERS_UP]).collect(),
            luck: vec![Luck::default(); question.objects],
            are_lengths,
            depth,
            finds: 1.0,
            rounds: 0,
        }
    }

    /// Whether the rounds aim at whole answers.
    pub fn is_at_full_depth(&self) -> bool {
        self.depth >= 1.0
    }

    /// Whether they do, and under this `share` of the last round's pairs were finds.
    pub fn finds_less_than(&self, share: f32) -> bool {
        self.is_at_full_depth() && self.finds < share
    }

    /// Fits the coordinates to the rows, and gives their cells distances and residuals, for a round of this size.
    pub fn survey(&mut self, rows: &mut Rows, shortlists: &[Vec<Link>], calls_per_object: f32) -> Vec<Surroundings> {
        let ruler = Ruler::new(rows, self.are_lengths);
        rows.all
            .par_iter_mut()
            .for_each(|row| row.cells.iter_mut().for_each(|cell| cell.distance = ruler.distance(cell.value)));
        let radii: Vec<_> = self.standings.iter().map(|standing| radius(standing, &ruler)).collect();
        let late_passes = ((PASSES_PER_CALL * calls_per_object) as usize).clamp(PASSES[0], PASSES[1]);
        self.coordinates.fit(rows, &radii, EARLY_PASSES.get(self.rounds).copied().unwrap_or(late_passes));
        self.coordinates.note_residuals(rows);
        let surroundings = |object: usize| {
            let shortlist = shortlists.get(object).map_or(&[][..], Vec::as_slice);
            Surroundings::new(&rows.all[object], &self.standings[object], &ruler, self.luck[object], shortlist)
        };
        (0..rows.all.len()).into_par_iter().map(surroundings).collect()
    }

    pub fn is_find(&self, outcome: Outcome) -> bool {
        is_within(&self.standings, outcome, |standing| standing.aim)
    }

    /// Learns from a round whose `chosen` pairs are in the rows now. Returns the standings from before it.
    pub fn end_round(
        &mut self,
        question: &Question,
        rows: &Rows,
        chosen: impl ExactSizeIterator<Item = Outcome> + Clone,
        seed: u64,
    ) -> Vec<Standing> {
        self.luck.iter_mut().for_each(Luck::fade);
        for (object, value) in chosen.clone().flat_map(Outcome::ends) {
            self.luck[object as usize].note(value < self.standings[object as usize].aim);
        }
        let finds = chosen.clone().filter(|&outcome| self.is_find(outcome)).count();
        let was_at_full_depth = self.is_at_full_depth();
        let mut standings = Standing::of_all(question, rows, self.depth);
        self.lessons.learn(&standings, seed);

        self.finds = finds as f32 / chosen.len().max(1) as f32;
        if !was_at_full_depth {
            self.depth = (self.depth * (WANTED_FINDS / self.finds).clamp(DEPTH_GROWTH[0], DEPTH_GROWTH[1])).min(1.0);
            standings = Standing::of_all(question, rows, self.depth);
            // The next round aims farther, so it will find more.
            self.finds = 1.0;
        }
        self.rounds += 1;
        std::mem::replace(&mut self.standings, standings)
    }
}
