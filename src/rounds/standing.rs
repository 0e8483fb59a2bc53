//! Where each object stands after a round: what would improve its answer.

use rayon::prelude::*;

use super::question::{FEWEST_NEIGHBORS, Outcome, Question};
use super::rows::{Row, Rows};
use crate::measure::{Node, Value};

/// An object's nearest, as far as they are known.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Nearest {
    /// A pair with a value below this would be among them.
    pub bound: Value,
    pub len: u32,
    /// Those that are copies, or nearer than something else that is known. Many measures give one value to all
    /// unrelated pairs, and a neighbour at that value is no evidence that anything has been found.
    pub telling: u32,
}

impl Nearest {
    fn of(question: &Question, row: &Row, k: usize, bound: Value) -> Self {
        let farthest = row.cells.last().map_or(bound, |cell| cell.value);
        let mut nearest = Self { bound: Value(f32::NEG_INFINITY), len: 0, telling: 0 };
        for cell in row.nearest(k, bound) {
            nearest.bound = cell.value;
            nearest.len += 1;
            nearest.telling += u32::from(cell.value < farthest || cell.value <= question.least_value);
        }
        if nearest.len as usize == k { nearest } else { Self { bound, ..nearest } }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Standing {
    /// The answer that was asked for.
    pub asked: Nearest,
    /// That, or the [fewest neighbours](FEWEST_NEIGHBORS) if those are more.
    pub widened: Nearest,
    /// A pair with a value below this is a *find*, which is what the net learns to predict.
    pub aim: Value,
    /// The pairs that its row lacks to hold an answer at all.
    pub lacking: u32,
}

impl Standing {
    /// Early on, almost any pair would improve an answer, and is pushed out later. So rounds aim at the first
    /// neighbours only: at this `depth`, as a share of all.
    pub fn of_all(question: &Question, rows: &Rows, depth: f32) -> Vec<Self> {
        let followers = if question.is_for_groups { followers(question, rows) } else { vec![] };
        let standing = |(object, row): (usize, &Row)| {
            let k = if followers.get(object) == Some(&true) { 0 } else { question.k };
            let asked = Nearest::of(question, row, k, question.bound());
            let fewest = Nearest::of(question, row, FEWEST_NEIGHBORS, Value::NO_MATCH);
            let widened = if fewest.bound > asked.bound { fewest } else { asked };

            let wanted = question.usual_neighbors();
            let aimed_rank = (depth * wanted as f32).ceil() as usize;
            let mut aim = Nearest::of(question, row, aimed_rank, widened.bound).bound;
            if question.limit.is_some() && asked.bound > aim {
                aim = asked.bound;
            }
            let lacking = wanted.min(question.row_len(object as Node)).saturating_sub(row.measured.len());
            Self { asked, widened, aim, lacking: lacking as u32 }
        };
        rows.all.par_iter().enumerate().map(standing).collect()
    }
}

/// Whether a call has given either of its objects a value below their `bound`.
pub(super) fn is_within(standings: &[Standing], outcome: Outcome, bound: impl Fn(&Standing) -> Value) -> bool {
    outcome.ends().any(|(object, value)| value < bound(&standings[object as usize]))
}

/// For each object, whether one before it starts a group that takes it in, as far as is known.
fn followers(question: &Question, rows: &Rows) -> Vec<bool> {
    let mut follows = vec![false; question.objects];
    for (object, row) in (0..).zip(&rows.all) {
        if !follows[object as usize] {
            let later = row.nearest(question.k, question.bound()).filter(|cell| cell.other() > object);
            later.for_each(|cell| follows[cell.other() as usize] = true);
        }
    }
    follows
}
