//! The course of the rounds, from the first column to the stop.

use super::audit::{Audit, Sampling, Spending};
use super::columns::{Column, known_columns, next_column};
use super::model::Model;
use super::picks::Picker;
use super::question::{Direction, Outcome, Question};
use super::ring::Ring;
use super::round::Round;
use super::rows::Rows;
use super::scene::Scene;
use super::standing::is_within;
use crate::error::Result;
use crate::graph::Link;
use crate::measure::{Measured, Node, Pair, Value};

/// The columns that are paid for: usually, where hints give the start instead, and before a proof.
const COLUMNS: usize = 8;
const COLUMNS_BESIDE_HINTS: usize = 1;
const COLUMNS_FOR_PROOF: usize = 24;
/// Columns that cost nothing are taken up to this number.
const MOST_KNOWN_COLUMNS: usize = 24;
/// Under a budget, columns take at most one call in so many, and the audit one in so many.
const CALLS_PER_COLUMN_CALL: u64 = 3;
const CALLS_PER_AUDIT_CALL: u64 = 30;
/// The miss that the audit of a budget reports if it sees none, at most.
const MISS_UNDER_BUDGET: f64 = 0.01;

/// A round has this share of the calls so far, and at least this many calls for each neighbour. Smaller rounds save a
/// few calls, and take more time.
const GROWTH: f32 = 0.08;
const LEAST_CALLS_PER_NEIGHBOR: f32 = 0.1;
/// Near the end, rounds are this much smaller.
const LAST_SHARE: f32 = 0.3;
/// The audit begins when under this share of a round's pairs are finds. Earlier, it would only hide near pairs.
const FINDS_BEFORE_AUDIT: f32 = 0.2;
/// Below this share, a proof finds the rest as cheaply.
const FINDS_BEFORE_PROOF: f32 = 0.2;

/// All pairs are measured if they are at most so many for each neighbour and column, which rounds would hardly beat,
const ALL_PAIRS_PER_NEIGHBOR: u64 = 2;
/// or once they are at most one more for so many calls that have been made.
const CALLS_PER_LAST_PAIR: u64 = 16;
/// No batch is much longer than this, which bounds its memory.
const LARGEST_BATCH: usize = 1 << 20;

/// When rounds end, if pairs are still unknown then.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Until {
    /// When the audit vouches for this recall.
    Recall(f64),
    /// After this many calls.
    Budget(u64),
    /// When a proof by the triangle inequality should take over. There is no audit.
    Proof,
    /// At once, with only the columns that a proof needs.
    Columns,
}

/// What a batch of pairs is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step {
    Column,
    Round {
        /// From 1.
        number: usize,
        /// The recall so far, once the audit has begun.
        recall: Option<f64>,
        /// The pairs that are still unknown, if the recall will take most of them.
        most_of: Option<u64>,
    },
    /// A part of all the pairs that are left.
    Rest,
}

/// Gives the values of a batch of pairs.
pub(crate) type Pay<'a> = dyn FnMut(Step, &[Pair]) -> Result<Vec<Value>> + 'a;

/// All that is known of a graph.
pub(crate) struct Rounds {
    question: Question,
    targets: Vec<Node>,
    rows: Rows,
    columns: Vec<Column>,
}

impl Rounds {
    pub fn new(question: Question) -> Self {
        let targets = (0..question.objects as Node).filter(|&object| question.is_target(object)).collect();
        Self { rows: Rows::new(question.objects), question, targets, columns: vec![] }
    }

    /// Takes the values that `source` hands to its argument. They may be known already.
    pub fn learn(&mut self, source: impl FnOnce(&mut dyn FnMut(Pair, Value)) -> Result<()>) -> Result<()> {
        source(&mut |pair, value| self.rows.add(&self.question, pair, value))?;
        self.rows.settle(&self.question);
        Ok(())
    }

    pub fn question(&self) -> &Question {
        &self.question
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The calls that would make the graph exact.
    pub fn unknown_pairs(&self) -> u64 {
        self.rows.unknown_pairs(&self.question)
    }

    pub fn known_pairs(&self) -> u64 {
        self.question.all_pairs() - self.unknown_pairs()
    }

    /// The values that are kept of an object, the nearest first. Its whole answer is among them.
    pub fn row(&self, object: Node) -> impl Iterator<Item = Measured> {
        self.rows.of(object).outgoing().map(|cell| Measured { node: cell.other(), value: cell.value })
    }

    /// Whether the object has been measured against every target.
    pub fn is_whole(&self, object: Node) -> bool {
        self.rows.of(object).measured.len() == self.question.row_len(object)
    }

    /// Runs rounds, and returns the audited recall. `shortlists` has one for each object, or none.
    pub fn run(&mut self, until: Until, shortlists: &[Vec<Link>], seed: u64, pay: &mut Pay<'_>) -> Result<Option<f64>> {
        let known_before = self.known_pairs();
        let budget = if let Until::Budget(calls) = until { calls } else { u64::MAX };
        let few = ALL_PAIRS_PER_NEIGHBOR * ((self.question.usual_neighbors() + COLUMNS) * self.question.objects) as u64;
        let is_rest_best = match until {
            Until::Recall(_) => self.question.all_pairs() <= few,
            Until::Budget(calls) => self.unknown_pairs() <= calls,
            Until::Proof | Until::Columns => false,
        };
        if is_rest_best || self.unknown_pairs() == 0 {
            return self.measure_the_rest(pay).map(Some);
        }
        let rng = &mut fastrand::Rng::with_seed(seed);
        let wanted = match until {
            Until::Proof | Until::Columns => COLUMNS_FOR_PROOF,
            _ if shortlists.is_empty() => COLUMNS,
            _ => COLUMNS_BESIDE_HINTS,
        };
        // Under a measure that has a direction, a column adds nothing to the other objects' answers.
        let for_answers =
            if self.question.is_two_way() { 0 } else { self.question.usual_neighbors() * self.question.objects };
        let for_columns = budget.saturating_sub(for_answers as u64) / CALLS_PER_COLUMN_CALL;
        let whole_columns = self.measure_columns(wanted, known_before + for_columns, rng, pay)?;
        if until == Until::Columns || self.unknown_pairs() == 0 {
            return Ok((self.unknown_pairs() == 0).then_some(1.0));
        }

        let ends = if self.question.is_two_way() { 2.0 } else { 1.0 };
        let per_row = ends * (self.known_pairs() as f32 / self.question.objects as f32 - whole_columns as f32);
        let allowed = if let Until::Recall(recall) = until { 1.0 - recall } else { MISS_UNDER_BUDGET };
        // An earlier run's sample is known by now, so this one needs other lots.
        let ring = Ring::new(self.question.objects, &mut fastrand::Rng::with_seed(rng.u64(..) ^ known_before));
        let mut run = Run {
            model: Model::new(&self.question, &self.rows, &self.columns, per_row, rng),
            audit: Audit::new(&self.question, allowed, self.known_pairs()),
            graph: self,
            until,
            shortlists,
            ring,
            known_before,
        };
        let needs_the_rest = run.until_the_end(rng, pay)?;
        let Run { audit, .. } = run;
        let recall = audit.recall();
        self.rows.add_outcomes(&self.question, audit.hidden.values().copied());
        if needs_the_rest || self.unknown_pairs() == 0 { self.measure_the_rest(pay).map(Some) } else { Ok(recall) }
    }

    /// Takes the columns that are known, and measures more until there are `wanted`, or `most_known` pairs are known.
    /// Returns how many objects are known as a whole now.
    fn measure_columns(
        &mut self,
        wanted: usize,
        most_known: u64,
        rng: &mut fastrand::Rng,
        pay: &mut Pay<'_>,
    ) -> Result<usize> {
        let known = known_columns(&self.rows, &self.targets);
        let objects = self.question.objects;
        while self.columns.len() < wanted.max(known.len().min(MOST_KNOWN_COLUMNS))
            && self.known_pairs() + objects as u64 <= most_known
        {
            let next = known.get(self.columns.len()).copied();
            let Some(object) = next.or_else(|| next_column(&self.columns, &self.targets, rng)) else { break };
            let mut values = vec![self.question.least_value; objects];
            let mut others: Vec<_> = (0..objects as Node).filter(|&other| other != object).collect();
            if self.question.direction == Direction::Symmetric {
                self.columns
                    .iter()
                    .for_each(|earlier| values[earlier.object as usize] = earlier.values[object as usize]);
                others.retain(|&other| self.columns.iter().all(|earlier| earlier.object != other));
            }
            // An object that is no target can only come first.
            let pair = |&other: &Node| if self.question.is_target(other) { (object, other) } else { (other, object) };
            let pairs: Vec<_> = others.iter().map(pair).collect();
            let outcomes = self.measure(Step::Column, &pairs, pay)?;
            others.iter().zip(&outcomes).for_each(|(&other, outcome)| values[other as usize] = outcome.value);
            self.rows.add_outcomes(&self.question, outcomes.iter().copied());
            self.columns.push(Column { object, values });
        }
        Ok(self.columns.len().max(known.len()))
    }

    /// Returns the recall, which is 1.
    fn measure_the_rest(&mut self, pay: &mut Pay<'_>) -> Result<f64> {
        let mut objects = 0..self.question.objects as Node;
        while !objects.is_empty() {
            let mut pairs = vec![];
            while pairs.len() < LARGEST_BATCH
                && let Some(object) = objects.next()
            {
                pairs.extend(
                    self.rows.unknown_of(object, &self.targets).map(|other| self.question.ordered((object, other))),
                );
            }
            pairs.sort_unstable();
            pairs.dedup();
            let outcomes = self.measure(Step::Rest, &pairs, pay)?;
            self.rows.add_outcomes(&self.question, outcomes.iter().copied());
        }
        Ok(1.0)
    }

    fn measure(&self, step: Step, pairs: &[Pair], pay: &mut Pay<'_>) -> Result<Vec<Outcome>> {
        let question = &self.question;
        if question.direction != Direction::BothWays {
            let outcome = |(&pair, value)| question.outcome(pair, [value; 2]);
            return Ok(pairs.iter().zip(pay(step, pairs)?).map(outcome).collect());
        }
        let both: Vec<_> = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).collect();
        let outcome = |(&pair, values): (&Pair, &[Value])| question.outcome(pair, [values[0], values[1]]);
        Ok(pairs.iter().zip(pay(step, &both)?.chunks_exact(2)).map(outcome).collect())
    }
}

/// The rounds of one run.
struct Run<'a> {
    graph: &'a mut Rounds,
    until: Until,
    shortlists: &'a [Vec<Link>],
    model: Model,
    audit: Audit,
    ring: Ring,
    known_before: u64,
}

impl Run<'_> {
    fn calls(&self) -> u64 {
        self.graph.known_pairs() + self.audit.hidden.len() as u64 - self.known_before
    }

    fn unknown_pairs(&self) -> u64 {
        self.graph.unknown_pairs().saturating_sub(self.audit.hidden.len() as u64)
    }

    /// Returns whether all the pairs that are left have to be measured.
    fn until_the_end(&mut self, rng: &mut fastrand::Rng, pay: &mut Pay<'_>) -> Result<bool> {
        loop {
            let round = self.pick(rng.u64(..));
            let is_stuck = round.chosen.is_empty();
            self.play(&round, rng.u64(..), pay)?;
            let has_answers = self.model.standings.iter().all(|standing| standing.lacking == 0);
            match self.until {
                Until::Proof if is_stuck || self.model.finds_less_than(FINDS_BEFORE_PROOF) => {
                    return Ok(false);
                }
                Until::Budget(calls) if is_stuck || self.calls() >= calls => return Ok(false),
                Until::Recall(_) if self.unknown_pairs() * CALLS_PER_LAST_PAIR <= self.calls() => return Ok(true),
                Until::Recall(_) if has_answers && self.audit.vouches() => return Ok(false),
                Until::Recall(_) if is_stuck && self.audit.has_begun() => return Ok(true),
                _ => {}
            }
        }
    }

    fn pick(&mut self, seed: u64) -> Round {
        let calls_per_object = self.calls_per_object();
        let spending = self.spending();
        let left = self.calls_left();
        let lacking: u64 = self.model.standings.iter().map(|standing| u64::from(standing.lacking)).sum();
        let is_audited = self.is_audited();

        let surroundings = self.model.survey(&mut self.graph.rows, self.shortlists, calls_per_object);
        let Rounds { question, targets, rows, .. } = &*self.graph;
        let Model { standings, coordinates, lessons, runners_up, luck, .. } = &self.model;
        let shortlists = self.shortlists;
        let scene = Scene {
            question,
            targets,
            rows,
            standings,
            coordinates,
            surroundings: &surroundings,
            runners_up,
            luck,
            shortlists,
        };
        let mut objects: Vec<_> = (0..question.objects as Node).collect();
        let picker = Picker::new(scene, &mut objects, lessons.net.as_ref(), &self.ring, calls_per_object, seed);
        let pilot = picker.pilot();
        let sampling = match left {
            Some(left) => {
                self.audit.fixed_sampling((left.saturating_sub(lacking) / CALLS_PER_AUDIT_CALL) as f64, spending)
            }
            None if is_audited => self.audit.sampling(pilot.left, spending),
            None => Sampling::default(),
        };
        let picks = picker.picks(pilot, sampling);
        let mut round = Round::new(picks, &mut self.model.runners_up);
        if let Some(left) = left {
            let drawn = round.sample.iter().filter(|(pair, _)| !self.audit.hidden.contains_key(pair)).count();
            round.trim((left as usize).saturating_sub(drawn), lacking as usize);
        }
        round
    }

    /// `None` without a budget.
    fn calls_left(&self) -> Option<u64> {
        if let Until::Budget(calls) = self.until { Some(calls.saturating_sub(self.calls())) } else { None }
    }

    /// What earlier commands have paid for shows only in part how hard the data is, since a build pays for more.
    fn spending(&self) -> Spending {
        let known = (self.known_before + self.calls()) as f64;
        Spending { all: self.graph.question.all_pairs() as f64, known, paid: (self.calls() as f64).max(known / 2.0) }
    }

    /// The size of the next round.
    fn calls_per_object(&self) -> f32 {
        let question = &self.graph.question;
        let so_far = (self.calls() + self.known_before / 4) as f32 / question.objects as f32;
        let least = LEAST_CALLS_PER_NEIGHBOR * question.usual_neighbors() as f32;
        let for_batches = (question.batch_overhead / 2.0).min(so_far / 4.0);
        let calls = (GROWTH * so_far).max(least).max(for_batches);
        let is_near_the_end = matches!(self.until, Until::Recall(_)) && self.audit.is_near_the_end();
        if is_near_the_end { LAST_SHARE * calls } else { calls }
    }

    /// Whether the next round draws a sample to vouch for a recall.
    fn is_audited(&self) -> bool {
        let Self { model, audit, .. } = self;
        // Within a small limit, the asked graph may be whole long before the widened one.
        let has_dried_up = model.rounds > 1 && model.is_at_full_depth() && audit.has_dried_up();
        matches!(self.until, Until::Recall(_))
            && (audit.has_begun() || model.finds_less_than(FINDS_BEFORE_AUDIT) || has_dried_up)
    }

    /// Measures a round's pairs, and learns from them.
    fn play(&mut self, round: &Round, seed: u64, pay: &mut Pay<'_>) -> Result<()> {
        let unknown = self.unknown_pairs();
        let needs_most = matches!(self.until, Until::Recall(_)) && self.audit.needs_most_of(unknown);
        let step = Step::Round {
            number: self.model.rounds + 1,
            recall: self.audit.recall(),
            most_of: needs_most.then_some(unknown),
        };
        let values = self.values_of(round, step, pay)?;
        let Self { graph, model, audit, .. } = self;
        let Rounds { question, rows, .. } = &mut **graph;
        for &(pair, features) in &round.lessons {
            if let Some(place) = round.place_of(pair) {
                let outcome = question.outcome(pair, values[place]);
                model.lessons.note(features, outcome, model.is_find(outcome));
            }
        }

        let (of_chosen, of_sample) = values.split_at(round.chosen.len());
        let outcome = |(&(pair, _), &values): (&(Pair, f32), _)| question.outcome(pair, values);
        let chosen = round.chosen.iter().zip(of_chosen).map(outcome);
        let drawn = round.sample.iter().zip(of_sample).map(outcome);
        let is_near = |outcome| is_within(&model.standings, outcome, |standing| standing.widened.bound);
        let chances = round.sample.iter().map(|&(_, chance)| chance);
        let near: Vec<_> = drawn.clone().zip(chances).filter(|&(outcome, _)| is_near(outcome)).collect();
        audit.hidden.extend(near.iter().map(|&(outcome, _)| (outcome.pair, outcome)));
        rows.add_outcomes(question, chosen.clone().chain(drawn.filter(|&outcome| !is_near(outcome))));

        let before = model.end_round(question, rows, chosen.clone(), seed);
        audit.note_round(question, [&before, &model.standings], chosen, &near);
        Ok(())
    }

    /// The values of a round's pairs, for the first object's row and for the second's. Those that the audit has kept
    /// hidden are not paid for again. Whole outcomes would take over twice the memory.
    fn values_of(&mut self, round: &Round, step: Step, pay: &mut Pay<'_>) -> Result<Vec<[Value; 2]>> {
        let hidden = &mut self.audit.hidden;
        let mut values = Vec::with_capacity(round.chosen.len() + round.sample.len());
        let mut pairs = round.pairs().peekable();
        while pairs.peek().is_some() {
            let batch: Vec<_> = pairs.by_ref().take(LARGEST_BATCH).collect();
            let new: Vec<_> = batch.iter().copied().filter(|pair| !hidden.contains_key(pair)).collect();
            let mut paid = self.graph.measure(step, &new, pay)?.into_iter();
            let outcomes = batch.iter().filter_map(|pair| hidden.remove(pair).or_else(|| paid.next()));
            values.extend(outcomes.map(|outcome| [outcome.value, outcome.reverse.unwrap_or(outcome.value)]));
        }
        Ok(values)
    }
}
