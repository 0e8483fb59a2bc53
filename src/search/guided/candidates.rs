//! The nodes that a search knows of, with what speaks for each, and their scores.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rustc_hash::FxHashMap;

use super::estimate::Estimate;
use super::evidence::{Clues, Evidence, HintClues, Totals, Witness};
use super::features::{FEATURES, LANES, OWN, PLAIN, Situation, features, hint_features};
use super::guide::Guide;
use super::landmarks::{Landmarks, Lookalike, Place};
use super::net::{HIDDEN, Net};
use super::queue::Queue;
use super::votes::Votes;
use crate::error::Result;
use crate::graph::{Graph, Link, NEAR};
use crate::search::space::Space;
use crate::search::visited::{Goal, Visited};

const EXPECTED: usize = 800;

/// A candidate is known by its slot, which is its place in these lists.
pub(super) struct Candidates<'a> {
    graph: &'a Graph,
    net: &'a Net,
    /// The columns that the query has paid for, with its distances.
    columns: Vec<(usize, f32)>,
    /// Multiplies a distance into the search's unit: a typical link near the query.
    pub per_unit: f32,

    slots: FxHashMap<u32, u32>,
    pub nodes: Vec<u32>,
    evidence: Vec<Evidence>,
    clues: Vec<Clues>,
    /// Of those whose vectors have been read.
    vectors: Vec<&'a [f32]>,
    places: Vec<Place>,
    hint_clues: Vec<HintClues>,
    queue: Queue,
    /// Those with evidence that their score does not reflect yet.
    touched: Vec<u32>,
    /// Whether a candidate is in neither `touched` nor the past.
    is_rated: Vec<bool>,
    /// Room for the slots and lengths of one node's links.
    linked: Vec<(usize, f32)>,

    totals: Totals,
    votes: Votes,
    estimate: Estimate,
    guide: Option<Guide<'a>>,
    landmarks: Landmarks,
    pub situation: Situation,
    /// What the situation gives the net's hidden units.
    start: [f32; HIDDEN],
}

impl<'a> Candidates<'a> {
    pub fn new(space: Space<'a>, goal: Goal<'a>, columns: Vec<(usize, f32)>, per_unit: f32) -> Self {
        Self {
            graph: space.graph,
            net: &space.model.net,
            situation: Situation { log_prefix: (columns.len() as f32).ln_1p(), ..Situation::default() },
            columns,
            per_unit,
            slots: FxHashMap::with_capacity_and_hasher(EXPECTED, Default::default()),
            nodes: Vec::with_capacity(EXPECTED),
            evidence: Vec::with_capacity(EXPECTED),
            clues: Vec::with_capacity(EXPECTED),
            vectors: Vec::with_capacity(EXPECTED),
            places: Vec::with_capacity(EXPECTED),
            hint_clues: vec![],
            queue: Queue::default(),
            touched: Vec::with_capacity(EXPECTED),
            is_rated: Vec::with_capacity(EXPECTED),
            linked: Vec::with_capacity(2 * NEAR),
            totals: Totals::default(),
            votes: Votes::default(),
            estimate: Estimate::new(
                &space.vantages[..goal.regressors.min(space.vantages.len())],
                space.model.estimator,
                per_unit,
            ),
            guide: space.model.hint_use.as_ref().and_then(|usage| Guide::new(space, goal, usage, per_unit)),
            landmarks: Landmarks::new(space.vantages, per_unit),
            start: [0.0; HIDDEN],
        }
    }

    /// A node's slot. A new node joins, and [`place_new`](Self::place_new) must follow.
    #[inline(always)]
    pub fn slot(&mut self, node: u32) -> usize {
        let next = self.nodes.len() as u32;
        let slot = *self.slots.entry(node).or_insert(next);
        if slot == next {
            self.nodes.push(node);
            self.is_rated.push(false);
            self.touched.push(slot);
        }
        slot as usize
    }

    /// Lets those join that the query's hint points to by this step.
    pub fn take_from_lead(&mut self, steps: usize) {
        self.guide.as_mut().map_or(vec![], |guide| guide.due(steps)).into_iter().for_each(|node| _ = self.slot(node));
    }

    /// The slot of a node that has joined.
    pub fn slot_of(&self, node: u32) -> usize {
        self.slots[&node] as usize
    }

    fn make_room(&mut self) {
        self.evidence.resize(self.nodes.len(), Evidence::NONE);
        self.clues.resize(self.nodes.len(), Clues::NONE);
    }

    /// Reads the vectors of the candidates that have joined. Done in one loop, their cache misses overlap.
    pub fn place_new(&mut self) -> Result<()> {
        self.make_room();
        for slot in self.places.len()..self.nodes.len() {
            let point = self.graph.point(self.nodes[slot])?;
            let gaps = self.columns.iter().map(|&(column, own)| (point.vector[column] - own) * self.per_unit);
            self.evidence[slot].place(gaps, point.typical * self.per_unit);
            let place = self.landmarks.place(point.vector);
            self.clues[slot].lookalike = self.landmarks.lookalike(&place);
            self.vectors.push(point.vector);
            self.places.push(place);
            self.hint_clues.extend(self.guide.as_ref().map(|guide| guide.clues(self.nodes[slot])).transpose()?);
        }
        Ok(())
    }

    /// The RMS of the gaps between a node's vantage vector and the query's, in the search's unit.
    pub fn vector_gap(&self, node: u32) -> Result<f32> {
        let vector = self.graph.point(node)?.vector;
        let squares = self.columns.iter().map(|&(column, own)| ((vector[column] - own) * self.per_unit).powi(2));
        Ok((squares.sum::<f32>() / self.columns.len().max(1) as f32).sqrt())
    }

    /// Takes any distance that has become known.
    pub fn learn(&mut self, Link { node, distance }: Link) -> Result<()> {
        let (vector, distance) = (self.graph.point(node)?.vector, distance * self.per_unit);
        self.estimate.add(vector, 0.0, distance);
        self.guide.iter_mut().try_for_each(|guide| guide.learn(node, vector, distance).map(drop))
    }

    /// The mean logarithm of these nodes' ranks by hint, over their number. It is 0 without a hint.
    pub fn hint_lag(&self, nodes: impl Iterator<Item = u32>) -> f32 {
        let rank = |node| Some(self.slots.get(&node).and_then(|&slot| self.hint_clues.get(slot as usize))?.rank?.ln());
        let (sum, count) = nodes
            .filter(|_| self.guide.is_some())
            .filter_map(rank)
            .fold((0.0, 0f32), |so_far, rank| (so_far.0 + rank, so_far.1 + 1.0));
        if count > 0.0 { sum / count - count.ln() } else { 0.0 }
    }

    /// Passes on what a measured candidate says of others.
    pub fn follow(&mut self, Link { node, distance }: Link, visited: &Visited<'_>) -> Result<()> {
        let slot = self.slot_of(node);
        if self.clues[slot].tally.voters == 0.0 {
            self.add_landmark(self.places[slot], distance * self.per_unit);
        }
        let witness = Witness::new(distance * self.per_unit, self.graph.point(node)?.reach * self.per_unit);
        self.totals.add(&witness);
        // The look-ups branch at random, so the arithmetic has a loop of its own, with no branch.
        let mut linked = std::mem::take(&mut self.linked);
        for link in self.graph.links(node)? {
            if visited.may_follow(node, link.node) {
                linked.push((self.slot(link.node), link.distance * self.per_unit));
            }
        }
        self.make_room();
        self.votes.add(distance, witness.reach, &linked, &mut self.clues);
        for (slot, length) in linked.drain(..) {
            self.evidence[slot].add(&witness, length);
            push_if(&mut self.touched, slot as u32, std::mem::take(&mut self.is_rated[slot]));
        }
        self.linked = linked;
        Ok(())
    }

    fn add_landmark(&mut self, landmark: Place, distance: f32) {
        if !self.landmarks.add(landmark, distance) {
            return;
        }
        for (slot, (clues, place)) in self.clues.iter_mut().zip(&self.places).enumerate() {
            let (new, old_gap) = (Lookalike::new(&landmark, distance, place), clues.lookalike.squared_gap);
            if new.squared_gap < old_gap {
                clues.lookalike = new;
                // A small gain can wait until all are rated again.
                if new.squared_gap * 4.0 < old_gap && std::mem::take(&mut self.is_rated[slot]) {
                    self.touched.push(slot as u32);
                }
            }
        }
    }

    /// Completes the situation, and rates again all that score above `floor`. The first `near` of
    /// `seen` are within its radius.
    pub fn rate_all(&mut self, situation: Situation, seen: &[Link], near: usize, floor: f32) {
        self.votes.recount(seen, near, &mut self.clues);
        let as_divisor = |length: f32| length.max(1e-4 * situation.radius).min(1e6);
        self.situation = Situation {
            totals: self.totals,
            total_votes: self.votes.total,
            spread: as_divisor(self.votes.spread() * self.per_unit),
            error: as_divisor(self.estimate.error().unwrap_or(situation.radius)),
            hint_error: self.guide.as_ref().map(|guide| as_divisor(guide.estimate.error().unwrap_or(situation.radius))),
            ..situation
        };
        self.start = self.net.start(&self.situation.features());
        let matters = |&slot: &usize| self.is_rated[slot] & self.queue.get(slot).is_some_and(|score| score > floor);
        self.touched.extend((0..self.nodes.len()).filter(matters).map(|slot| slot as u32));
        self.rate_touched();
    }

    pub fn rate_touched(&mut self) {
        dispatch!(Level::new(), simd => self.rate_in_lanes(simd));
        self.touched.clear();
    }

    #[inline(always)]
    fn rate_in_lanes<S: Simd>(&mut self, simd: S) {
        for slots in self.touched.chunks(LANES) {
            for &slot in slots {
                let vector = self.vectors[slot as usize];
                self.clues[slot as usize].guess = self.estimate.guess(simd, vector, 0.0).unwrap_or(Clues::NO_GUESS);
                if let Some(guide) = &self.guide {
                    guide.guess(simd, vector, &mut self.hint_clues[slot as usize]);
                }
            }
            let (features, bonus) = self.lanes(simd, slots);
            let used = if self.guide.is_some() { OWN } else { PLAIN };
            let scores = self.net.score(simd, &self.start, &features[..used]) + bonus;
            for (&slot, &score) in slots.iter().zip(scores.as_slice()) {
                self.queue.set(slot as usize, score);
                self.is_rated[slot as usize] = true;
            }
        }
    }

    /// The own features of up to 16 candidates, and what is added to their scores.
    #[inline(always)]
    fn lanes<S: Simd>(&self, simd: S, slots: &[u32]) -> ([f32x16<S>; OWN], f32x16<S>) {
        let (plain, bonus) = features(simd, &self.evidence, &self.clues, slots, &self.situation);
        let mut own = [f32x16::splat(simd, 0.0); OWN];
        own[..PLAIN].copy_from_slice(&plain);
        if self.guide.is_some() {
            own[PLAIN..].copy_from_slice(&hint_features(simd, &self.hint_clues, slots, &self.situation));
        }
        (own, bonus)
    }

    /// The slot and the score of the best open candidate.
    pub fn best(&mut self) -> Option<(usize, f32)> {
        dispatch!(Level::new(), simd => self.queue.best(simd))
    }

    pub fn close(&mut self, slot: usize) {
        self.queue.close(slot);
        self.is_rated[slot] = false;
    }

    /// Each open node with its score.
    pub fn open(&self) -> impl Iterator<Item = (u32, f32)> {
        self.nodes.iter().enumerate().filter_map(|(slot, &node)| Some((node, self.queue.get(slot)?)))
    }

    /// All that the net reads of these candidates.
    pub fn features_of(&self, nodes: &[u32]) -> Vec<[f32; FEATURES]> {
        let slots: Vec<_> = nodes.iter().map(|&node| self.slot_of(node) as u32).collect();
        let (shared, mut rows) = (self.situation.features(), Vec::with_capacity(slots.len()));
        for slots in slots.chunks(LANES) {
            let lanes = dispatch!(Level::new(), simd => self.lanes(simd, slots).0.map(|lanes| lanes.to_array()));
            let row = |lane| std::array::from_fn(|i| if i < OWN { lanes[i][lane] } else { shared[i - OWN] });
            rows.extend((0..slots.len()).map(row));
        }
        rows
    }
}

/// An `if` without a branch. Its condition is as good as random, so a branch would often be mispredicted.
#[inline(always)]
fn push_if(list: &mut Vec<u32>, value: u32, is_wanted: bool) {
    let len = list.len() + usize::from(is_wanted);
    list.push(value);
    list.truncate(len);
}
