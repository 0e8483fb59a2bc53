//! Guided search, for any measure: measure next whichever candidate the model rates most likely
//! to be in the answer, and stop when even the best is unlikely enough.
//!
//! Candidates come from the tree of vantage vectors and from the links of each object measured.
//! A candidate is rated again when it gains evidence, and all are when the situation has moved.

pub mod features;
pub mod limits;
pub mod model;
mod queue;
pub mod tuning;

use std::collections::BinaryHeap;

use fearless_simd::{Level, dispatch, prelude::*};
use rustc_hash::FxHashMap;

use super::space::{Space, euclidean_walk};
use super::visited::{Visited, keep_least};
use crate::error::Result;
use crate::graph::{Link, NEAR, Walk};
use features::{Evidence, FEATURES, LANES, OWN, Situation, Totals, Witness, features};
use limits::{DEEP, Limits};
use model::HIDDEN;
use queue::Queue;

/// Candidates taken from the tree at the start; each step then takes one more.
const STARTS: usize = 40;
/// Leaves of the tree that may be opened for the starts; every fourth step allows one more.
const FIRST_LEAVES: usize = 12;
/// A candidate this far below the last one taken, in log-odds, is rated again only on new evidence.
const OUT_OF_REACH: f32 = 4.5;

/// When a guided search ends.
#[derive(Clone, Copy)]
pub(crate) enum Stop {
    /// After this many calls in all.
    Budget(usize),
    /// When the calibration says that this share of the answer has been found, on average.
    Recall(f32),
    /// After all vantage objects and this many more: the search of an insert.
    Steps(usize),
    /// When it has long stopped finding anything: the reference for a calibration.
    Converged,
    /// Not before its caller stops feeding it.
    Never,
}

pub(super) enum Verdict {
    GoOn,
    Enough,
    ScanTheRest,
}

pub(super) struct Guided<'a> {
    space: Space<'a>,
    stop: Stop,
    walk: Walk<'a>,
    columns: Vec<(usize, f32)>,
    /// Multiplies a distance into the search's unit: a typical link near the query.
    per_unit: f32,

    slots: FxHashMap<u32, u32>,
    nodes: Vec<u32>,
    evidence: Vec<Evidence>,
    /// The candidates whose vectors have been read.
    placed: usize,
    queue: Queue,
    /// Candidates with evidence that their score does not reflect yet.
    touched: Vec<u32>,
    /// Whether a candidate is in neither `touched` nor the past.
    is_rated: Vec<bool>,
    /// Nodes asked for, whose links are still to be followed.
    pending: Vec<u32>,
    /// Room for the slots and lengths of one node's links.
    linked: Vec<(usize, f32)>,

    situation: Situation,
    /// What the situation gives the model's hidden units.
    start: [f32; HIDDEN],
    totals: Totals,
    steps: usize,
    steps_when_rated: usize,
    /// The number of nearest objects that the search is after at present, and the best of them.
    k: usize,
    nearest: BinaryHeap<u64>,
    /// The steps that improved on those, with what they found.
    finds: Vec<(usize, f32)>,
    counted: usize,
    limits: Option<Limits>,
    /// The score of the candidate last taken.
    pub score: f32,
}

impl<'a> Guided<'a> {
    pub fn new(space: Space<'a>, visited: &Visited<'_>, columns: Vec<(usize, f32)>, stop: Stop) -> Result<Self> {
        const EXPECTED: usize = 800;
        let (walk, factor) = euclidean_walk(space.graph, &columns);
        let situation = Situation { log_prefix: (columns.len() as f32).ln_1p(), ..Situation::default() };
        let mut search = Self {
            space,
            stop,
            walk,
            columns,
            per_unit: factor,
            slots: FxHashMap::with_capacity_and_hasher(EXPECTED, Default::default()),
            nodes: Vec::with_capacity(EXPECTED),
            evidence: Vec::with_capacity(EXPECTED),
            placed: 0,
            queue: Queue::default(),
            touched: Vec::with_capacity(EXPECTED),
            is_rated: Vec::with_capacity(EXPECTED),
            pending: vec![],
            linked: Vec::with_capacity(2 * NEAR),
            situation,
            start: [0.0; HIDDEN],
            totals: Totals::default(),
            steps: 0,
            steps_when_rated: 0,
            k: 0,
            nearest: BinaryHeap::new(),
            finds: vec![],
            counted: 0,
            limits: None,
            score: f32::INFINITY,
        };
        let starts =
            (0..STARTS).map_while(|_| search.next_from_tree(visited).transpose()).collect::<Result<Vec<_>>>()?;
        let best = &starts[..starts.len().min(10)];
        let typical =
            best.iter().map(|&node| Ok(space.graph.point(node)?.typical / best.len() as f32)).sum::<Result<f32>>()?;
        if typical.is_normal() {
            search.per_unit = 1.0 / typical;
        }
        for &node in &starts {
            search.slot(node);
        }
        search.place_new()?;
        search.situation.usual_rms =
            best.len().checked_sub(1).map_or(0.0, |tenth| search.evidence[tenth].vector_rms()).max(1e-3);
        search.count_news(visited);
        search.rate_all(visited);
        Ok(search)
    }

    pub fn ask(&mut self, visited: &Visited<'_>, width: usize, asked: &mut Vec<u32>) -> Result<Verdict> {
        let width = match self.stop {
            Stop::Budget(calls) => width.min(calls.saturating_sub(visited.calls)),
            Stop::Steps(steps) => width.min(steps.saturating_sub(self.steps + self.pending.len())),
            _ => width,
        };
        if width == 0 || visited.is_complete() {
            return Ok(Verdict::Enough);
        }
        self.digest(visited)?;
        let limits = match self.stop {
            Stop::Converged if self.has_converged() => return Ok(Verdict::Enough),
            // Others' evidence is no longer worth more than measuring the wanted ones outright.
            Stop::Recall(_) if visited.goal.among.is_some() && visited.calls >= visited.unmeasured() => {
                return Ok(Verdict::ScanTheRest);
            }
            // Nothing is nearer than copies of the query.
            Stop::Recall(_) if visited.bound() == 0.0 && visited.best().len() >= visited.goal.k => {
                return Ok(Verdict::Enough);
            }
            Stop::Recall(_) if self.limits.is_none() => return Ok(Verdict::ScanTheRest),
            Stop::Recall(_) => self.limits.filter(|_| visited.bound().is_finite() && self.nearest.len() >= self.k),
            _ => None,
        };
        while asked.len() < width {
            let Some((slot, score)) = self.best_candidate(visited)? else { break };
            let node = self.nodes[slot];
            // A budget with a label is spent on that label alone.
            let is_wanted = visited.may_answer(node) || !matches!(self.stop, Stop::Budget(_));
            let is_known = visited.distance(node).is_some();
            if !is_known
                && limits.is_some_and(|limits| {
                    (score < limits.score || visited.calls >= limits.most_calls)
                        && visited.seen.len() >= limits.least_calls
                })
            {
                break;
            }
            self.queue.close(slot);
            self.is_rated[slot] = false;
            if is_known {
                self.pending.push(node);
                // Its links are followed before anything is paid for, unless a batch has begun.
                if asked.is_empty() {
                    return Ok(Verdict::GoOn);
                }
            } else if is_wanted {
                self.score = score;
                self.pending.push(node);
                asked.push(node);
            }
        }
        Ok(if asked.is_empty() { Verdict::Enough } else { Verdict::GoOn })
    }

    /// Follows the links of what has been measured, and brings the scores up to date.
    fn digest(&mut self, visited: &Visited<'_>) -> Result<()> {
        while let Some(node) = self.pending.pop() {
            self.steps += 1;
            // A replay may not know a distance, and gives infinity.
            if let Some(distance) = visited.distance(node).filter(|distance| distance.is_finite()) {
                self.follow_links(node, distance, visited)?;
            }
            if let Some(node) = self.next_from_tree(visited)? {
                self.slot(node);
            }
        }
        self.place_new()?;
        self.count_news(visited);
        let (since, has_found) =
            (self.steps - self.steps_when_rated, self.finds.last().is_some_and(|find| find.0 > self.steps_when_rated));
        if since > self.steps / if has_found { 6 } else { 3 } {
            self.rate_all(visited);
        } else {
            self.rate_touched();
        }
        Ok(())
    }

    fn follow_links(&mut self, node: u32, distance: f32, visited: &Visited<'_>) -> Result<()> {
        let graph = self.space.graph;
        let witness = Witness::new(distance * self.per_unit, graph.point(node)?.reach * self.per_unit);
        self.totals.add(&witness);
        // The look-ups branch at random, so the arithmetic has a loop of its own, with no branch.
        let mut linked = std::mem::take(&mut self.linked);
        for link in graph.links(node)? {
            if visited.is_visible(link.node) {
                linked.push((self.slot(link.node), link.distance * self.per_unit));
            }
        }
        self.evidence.resize(self.nodes.len(), Evidence::NONE);
        for (slot, length) in linked.drain(..) {
            self.evidence[slot].add(&witness, length);
            push_if(&mut self.touched, slot as u32, std::mem::take(&mut self.is_rated[slot]));
        }
        self.linked = linked;
        Ok(())
    }

    /// A node's place among the candidates, which it joins if it is new.
    #[inline(always)]
    fn slot(&mut self, node: u32) -> usize {
        let next = self.nodes.len() as u32;
        let slot = *self.slots.entry(node).or_insert(next);
        if slot == next {
            self.nodes.push(node);
            self.is_rated.push(false);
            self.touched.push(slot);
        }
        slot as usize
    }

    /// Reads the vectors of the candidates that have joined. Done in one loop, their cache misses overlap.
    fn place_new(&mut self) -> Result<()> {
        let placed = std::mem::replace(&mut self.placed, self.nodes.len());
        self.evidence.resize(self.nodes.len(), Evidence::NONE);
        for (&node, evidence) in self.nodes[placed..].iter().zip(&mut self.evidence[placed..]) {
            let point = self.space.graph.point(node)?;
            let gaps = self.columns.iter().map(|&(column, own)| (point.vector[column] - own) * self.per_unit);
            evidence.place(gaps, point.typical * self.per_unit);
        }
        Ok(())
    }

    fn next_from_tree(&mut self, visited: &Visited<'_>) -> Result<Option<u32>> {
        while let Some(Link { node, .. }) = self.walk.next_within(FIRST_LEAVES + self.steps / 4)? {
            if visited.is_visible(node) {
                return Ok(Some(node));
            }
        }
        Ok(None)
    }

    fn best_candidate(&mut self, visited: &Visited<'_>) -> Result<Option<(usize, f32)>> {
        loop {
            if let Some(best) = dispatch!(Level::new(), simd => self.queue.best(simd)) {
                return Ok(Some(best));
            }
            let Some(node) = self.next_from_tree(visited)? else { return Ok(None) };
            self.slot(node);
            self.place_new()?;
            self.rate_touched();
        }
    }

    fn count_news(&mut self, visited: &Visited<'_>) {
        for link in &visited.seen[std::mem::replace(&mut self.counted, visited.seen.len())..] {
            if keep_least(&mut self.nearest, self.k, link.key()) {
                self.finds.push((self.steps, link.distance));
            }
        }
    }

    /// Under a radius or a label, the answer is part of the k nearest for a k that shows only as
    /// the search goes. It is overstated, since the answer may lie at the far end of those.
    fn needed_k(&self, visited: &Visited<'_>) -> usize {
        let (goal, bound) = (&visited.goal, visited.bound());
        if goal.among.is_none() && goal.radius.is_infinite() {
            return goal.k.min(visited.population());
        }
        let within = visited.seen.iter().filter(|link| link.distance <= bound).count();
        let k = within + within / 2 + 2;
        if goal.among.is_some() { k } else { k.min(goal.k) }
    }

    fn rate_all(&mut self, visited: &Visited<'_>) {
        let k = self.needed_k(visited).max(1);
        if k != self.k {
            (self.k, self.counted) = (k, 0);
            self.nearest.clear();
            visited.seen.iter().for_each(|link| _ = keep_least(&mut self.nearest, k, link.key()));
            self.counted = visited.seen.len();
            if let Stop::Recall(recall) = self.stop {
                self.limits = self.space.tuning.calibration.limits(k, recall, self.space.graph.live_len());
            }
        }
        // Early on the k-th best is far too far, and one nearer the front says more.
        let mut nearest = self.nearest.clone().into_vec();
        let length = |key: u64| Link::from_key(key).distance * self.per_unit;
        let rank = (self.steps * 2 / 3).min(nearest.len().saturating_sub(1));
        let radius =
            if nearest.is_empty() || self.steps == 0 { 1.0 } else { length(*nearest.select_nth_unstable(rank).1) };
        // The model knows k up to DEEP; a longer search looks to it like a slower one.
        let pace = (DEEP as f32 / k as f32).min(1.0);
        let recent = self.finds.iter().rev().take_while(|find| find.0 * 3 > self.steps * 2).count();
        self.situation = Situation {
            radius: radius.clamp(1e-3, 1e6),
            totals: self.totals,
            nearest: nearest.iter().min().map_or(1.0, |&key| length(key)),
            log_steps: (self.steps as f32 * pace).ln_1p(),
            log_k: (k.min(DEEP) as f32).ln(),
            staleness: ((self.steps + 1) as f32 / (self.finds.last().map_or(0, |find| find.0) + 1) as f32).ln(),
            luck: (3.0 * recent as f32 / (self.steps + 3) as f32).sqrt(),
            ..self.situation
        };
        self.start = self.space.tuning.model.start(self.situation.features());
        self.steps_when_rated = self.steps;
        let floor = if self.steps < 3 { f32::MIN } else { self.score.min(0.0) - OUT_OF_REACH };
        let matters = |&slot: &usize| self.is_rated[slot] & self.queue.get(slot).is_some_and(|score| score > floor);
        self.touched.extend((0..self.nodes.len()).filter(matters).map(|slot| slot as u32));
        self.rate_touched();
    }

    fn rate_touched(&mut self) {
        dispatch!(Level::new(), simd => self.rate_in_lanes(simd));
        self.touched.clear();
    }

    #[inline(always)]
    fn rate_in_lanes<S: Simd>(&mut self, simd: S) {
        for slots in self.touched.chunks(LANES) {
            let scores = self.space.tuning.model.score(
                simd,
                &self.start,
                &features(simd, &self.evidence, slots, &self.situation),
            );
            for (&slot, &score) in slots.iter().zip(scores.as_slice()) {
                self.queue.set(slot as usize, score);
                self.is_rated[slot as usize] = true;
            }
        }
    }

    /// Whether the second half of the search has added next to nothing to the result.
    fn has_converged(&self) -> bool {
        let radius = self.nearest.peek().map_or(0.0, |&key| Link::from_key(key).distance);
        let late = self.finds.iter().rev().take_while(|find| find.0 * 2 > self.steps).filter(|find| find.1 <= radius);
        self.steps >= 4 * self.k + 50 && late.count() <= self.k / 50
    }

    /// The open candidates and their scores, if all have just been rated: what training sees.
    pub fn freshly_rated(&self) -> Option<impl Iterator<Item = (u32, u32, f32)>> {
        let rated = |(slot, &node): (u32, &u32)| Some((slot, node, self.queue.get(slot as usize)?));
        (self.steps == self.steps_when_rated).then(|| (0..).zip(&self.nodes).filter_map(rated))
    }

    pub fn slot_of(&self, node: u32) -> u32 {
        self.slots[&node]
    }

    pub fn features_of(&self, slots: &[u32]) -> Vec<[f32; FEATURES]> {
        let shared = self.situation.features();
        let mut rows = Vec::with_capacity(slots.len());
        for slots in slots.chunks(LANES) {
            let lanes = dispatch!(Level::new(), simd => features(simd, &self.evidence, slots, &self.situation).map(|lanes| lanes.to_array()));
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
