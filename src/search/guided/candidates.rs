//! The nodes that a search knows of, with what speaks for each, and their scores.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::estimate::Estimate;
use super::evidence::{Clues, Evidence, HintClues, Totals, Witness, gaps};
use super::features::{FEATURES, HINTED, PLAIN, Situation, features, hint_features};
use super::guide::Guide;
use super::landmarks::Landmarks;
use super::queue::Queue;
use super::rows::Rows;
use super::slots::Slots;
use super::votes::Votes;
use crate::error::Result;
use crate::graph::{Graph, Link, NEAR};
use crate::lanes::{LANES, extend_where, filled};
use crate::net::{HIDDEN, Net};
use crate::search::space::Space;
use crate::search::visited::{Goal, Visited};

/// The own features of 16 candidates, and what is added to their scores.
struct Own<S: Simd> {
    plain: [f32x16<S>; PLAIN],
    hinted: Option<[f32x16<S>; HINTED]>,
    bonus: f32x16<S>,
}

/// A candidate is known by its slot, which is its place in these lists.
pub(super) struct Candidates<'a> {
    graph: &'a Graph,
    net: &'a Net,
    /// The columns that the query has paid for, with its distances.
    columns: Vec<(usize, f32)>,
    /// Multiplies a distance into the search's unit: a typical link near the query.
    pub per_unit: f32,

    slots: Slots,
    evidence: Vec<Evidence>,
    clues: Vec<Clues>,
    rows: Rows<'a>,
    hint_clues: Vec<HintClues>,
    queue: Queue,
    /// Those with evidence that their score does not reflect yet.
    touched: Vec<u32>,
    /// Whether a candidate is in neither `touched` nor the past.
    is_rated: Vec<bool>,
    /// Room for one node's links, as slots and lengths.
    linked: Vec<Link>,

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
    /// With room for `expected` candidates.
    pub fn new(space: Space<'a>, goal: Goal<'a>, columns: Vec<(usize, f32)>, per_unit: f32, expected: usize) -> Self {
        Self {
            graph: space.graph,
            net: &space.model.net,
            situation: Situation { log_prefix: (columns.len() as f32).ln_1p(), ..Situation::default() },
            columns,
            per_unit,
            slots: Slots::new(expected),
            evidence: Vec::with_capacity(expected),
            clues: Vec::with_capacity(expected),
            rows: Rows::new(expected),
            hint_clues: vec![],
            queue: Queue::default(),
            touched: Vec::with_capacity(expected),
            is_rated: Vec::with_capacity(expected),
            linked: Vec::with_capacity(2 * NEAR),
            totals: Totals::default(),
            votes: Votes::default(),
            estimate: Estimate::new(
                &space.vantages[..goal.regressors.min(space.vantages.len())],
                space.model.estimator,
                per_unit,
            ),
            guide: space.model.hint_use.as_ref().and_then(|usage| Guide::new(space, goal, usage, per_unit)),
            landmarks: Landmarks::new(space.vantages, per_unit, expected),
            start: [0.0; HIDDEN],
        }
    }

    /// Lets nodes join that have not yet. [`place_new`](Self::place_new) must follow.
    pub fn admit(&mut self, nodes: &mut [u32]) {
        self.slots.assign(nodes.len(), nodes.iter_mut());
        self.make_room();
    }

    /// Lets those join that the query's hint points to by this step.
    pub fn take_from_lead(&mut self, steps: usize) {
        if let Some(mut due) = self.guide.as_mut().map(|guide| guide.due(steps)) {
            self.admit(&mut due);
        }
    }

    pub fn node(&self, slot: usize) -> u32 {
        self.slots.nodes[slot]
    }

    #[inline(always)]
    fn make_room(&mut self) {
        let (old, len) = (self.evidence.len(), self.slots.nodes.len());
        self.graph.expect_points(&self.slots.nodes[old..]);
        self.evidence.resize(len, Evidence::NONE);
        self.clues.resize(len, Clues::NONE);
        self.is_rated.resize(len, false);
        self.touched.extend(old as u32..len as u32);
        self.queue.make_room(len);
    }

    /// Reads the vectors of the candidates that have joined.
    pub fn place_new(&mut self) -> Result<()> {
        dispatch!(Level::new(), simd => self.place_in_lanes(simd))
    }

    #[inline(always)]
    fn place_in_lanes<S: Simd>(&mut self, simd: S) -> Result<()> {
        for nodes in self.slots.nodes[self.rows.len()..].chunks(LANES) {
            let (first, mut typical) = (self.rows.len(), [0.0; LANES]);
            let mut vectors = [self.graph.point(nodes[0])?.vector; LANES];
            for (lane, &node) in nodes.iter().enumerate() {
                let point = self.graph.point(node)?;
                (vectors[lane], typical[lane]) = (point.vector, point.typical * self.per_unit);
                self.rows.push(point.vector);
                if let Some(guide) = &self.guide {
                    self.hint_clues.push(guide.clues(node)?);
                }
            }
            let [rms, mean, largest] = gaps(simd, &vectors, &self.columns, self.per_unit);
            let slots = std::array::from_fn(|lane| (first + lane.min(nodes.len() - 1)) as u32);
            let lookalikes = self.landmarks.place(simd, first..self.rows.len(), &self.rows.of(&slots));
            for lane in 0..nodes.len() {
                self.evidence[first + lane].place([rms[lane], mean[lane], largest[lane]], typical[lane]);
                self.clues[first + lane].lookalike = lookalikes[lane];
            }
        }
        Ok(())
    }

    /// A node's typical link, and the RMS of the gaps between its vantage vector and the query's, in the search's unit.
    pub fn typical_and_gap(&self, node: u32) -> Result<(f32, f32)> {
        if let Some(slot) = self.slots.get(node).filter(|&slot| slot < self.rows.len()) {
            return Ok((self.evidence[slot].typical, self.evidence[slot].vector_rms));
        }
        let point = self.graph.point(node)?;
        let [rms, ..] =
            dispatch!(Level::new(), simd => gaps(simd, &[point.vector; LANES], &self.columns, self.per_unit));
        Ok((point.typical * self.per_unit, rms[0]))
    }

    /// Whether `count` open candidates are within `limit`, for all that triangles have shown so far.
    pub fn has_within(&self, limit: f32, count: usize) -> bool {
        let is_within =
            |&(evidence, &is_open): &(&Evidence, &bool)| is_open & (evidence.bound() <= limit * self.per_unit);
        self.evidence.iter().zip(&self.is_rated).filter(is_within).nth(count).is_some()
    }

    /// Takes any distance that has become known.
    pub fn learn(&mut self, Link { node, distance }: Link) -> Result<()> {
        let (vector, distance) = (self.graph.point(node)?.vector, distance * self.per_unit);
        self.estimate.add(vector, 0.0, distance);
        self.guide.iter_mut().try_for_each(|guide| guide.learn(node, vector, distance).map(drop))
    }

    /// The mean logarithm of these nodes' ranks by hint, over their number. It is 0 without a hint.
    pub fn hint_lag(&self, nodes: impl Iterator<Item = u32>) -> f32 {
        let rank =
            |node| Some(self.hint_clues.get(self.slots.get(node)?)?.rank).filter(|&rank| rank > 0.0).map(f32::ln);
        let (sum, count) = nodes
            .filter(|_| self.guide.is_some())
            .filter_map(rank)
            .fold((0.0, 0f32), |so_far, rank| (so_far.0 + rank, so_far.1 + 1.0));
        if count > 0.0 { sum / count - count.ln() } else { 0.0 }
    }

    /// Passes on what a measured candidate says of others.
    pub fn follow(&mut self, slot: usize, distance: f32, visited: &Visited<'_>) -> Result<()> {
        let node = self.node(slot);
        if self.clues[slot].tally.voters == 0.0 {
            dispatch!(Level::new(), simd => self.add_landmark(simd, slot, distance * self.per_unit));
        }
        let witness = Witness::new(distance * self.per_unit, self.graph.point(node)?.reach * self.per_unit);
        self.totals.add(&witness);
        let (mut linked, per_unit) = (std::mem::take(&mut self.linked), self.per_unit);
        linked.clear();
        self.graph.link_lists(node)?.iter().for_each(|links| linked.extend_from_slice(links));
        visited.keep_those_to_follow(node, &mut linked);
        dispatch!(Level::new(), simd => {
            linked.iter_mut().for_each(|link| link.distance *= per_unit);
            self.slots.assign(linked.len(), linked.iter_mut().map(|link| &mut link.node));
            self.make_room();
            self.votes.add(simd, distance, witness.reach, &linked, &mut self.clues);
            let (evidence, is_rated) = (&mut self.evidence[..], &mut self.is_rated[..]);
            extend_where(&mut self.touched, linked.iter().map(|&Link { node: slot, distance }| {
                evidence[slot as usize].add(&witness, distance);
                (slot, std::mem::take(&mut is_rated[slot as usize]))
            }));
        });
        self.linked = linked;
        Ok(())
    }

    #[inline(always)]
    fn add_landmark<S: Simd>(&mut self, simd: S, slot: usize, distance: f32) {
        self.landmarks.add(simd, self.rows.get(slot), distance, |slot, new| {
            let old = std::mem::replace(&mut self.clues[slot].lookalike, new);
            // A small gain can wait until all are rated again.
            if new.squared_gap * 4.0 < old.squared_gap && std::mem::take(&mut self.is_rated[slot]) {
                self.touched.push(slot as u32);
            }
        });
    }

    /// Completes the situation, and rates again all that score above `floor`. The first `near` of
    /// `seen` are within its radius.
    pub fn rate_all(&mut self, situation: Situation, seen: &[Link], near: usize, floor: f32) {
        dispatch!(Level::new(), simd => self.votes.recount(simd, seen, near, &mut self.clues));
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
        let all = self.is_rated.iter().zip(self.queue.scores()).enumerate();
        extend_where(
            &mut self.touched,
            all.map(|(slot, (&is_rated, &score))| (slot as u32, is_rated & (score > floor))),
        );
        self.rate_touched();
    }

    pub fn rate_touched(&mut self) {
        dispatch!(Level::new(), simd => self.rate_in_lanes(simd));
        self.touched.clear();
    }

    #[inline(always)]
    fn rate_in_lanes<S: Simd>(&mut self, simd: S) {
        for slots in self.touched.chunks(LANES) {
            let Own { plain, hinted, bonus } = self.lanes(simd, &filled(slots));
            let own = [&plain[..], hinted.as_ref().map_or(&[], |hinted| hinted)];
            self.queue.set(slots, self.net.score(simd, &self.start, own) + bonus);
        }
        let is_rated = &mut self.is_rated[..];
        self.touched.iter().for_each(|&slot| is_rated[slot as usize] = true);
    }

    #[inline(always)]
    fn lanes<S: Simd>(&self, simd: S, slots: &[u32; LANES]) -> Own<S> {
        let (rows, mut hinted) = (self.rows.of(slots), None);
        if let Some(guide) = &self.guide {
            let [ranks, guesses] = guide.lanes(simd, &rows, slots.map(|slot| self.hint_clues[slot as usize]));
            hinted = Some(hint_features(ranks, guesses, &self.situation));
        }
        let guesses = self.estimate.guesses(simd, &rows, f32x16::splat(simd, 0.0));
        let (plain, bonus) = features(simd, &self.evidence, &self.clues, slots, guesses, &self.situation);
        Own { plain, hinted, bonus }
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
        self.slots.nodes.iter().enumerate().filter_map(|(slot, &node)| Some((node, self.queue.get(slot)?)))
    }

    /// All that the net reads of these candidates.
    pub fn features_of(&self, nodes: &[u32]) -> Vec<[f32; FEATURES]> {
        let slots: Vec<_> = nodes.iter().filter_map(|&node| Some(self.slots.get(node)? as u32)).collect();
        let (shared, mut rows) = (self.situation.features(), vec![[0.0; FEATURES]; slots.len()]);
        for (slots, rows) in slots.chunks(LANES).zip(rows.chunks_mut(LANES)) {
            dispatch!(Level::new(), simd => {
                let Own { plain, hinted, .. } = self.lanes(simd, &filled(slots));
                for (lane, row) in rows.iter_mut().enumerate() {
                    let own = plain.iter().chain(hinted.iter().flatten());
                    row.iter_mut().zip(own).for_each(|(feature, lanes)| *feature = lanes[lane]);
                    row[PLAIN + HINTED..].copy_from_slice(&shared);
                }
            });
        }
        rows
    }
}
