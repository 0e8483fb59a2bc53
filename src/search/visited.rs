//! What a search is after, and what it knows so far.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::graph::{Graph, Link, Nodes};
use crate::hints::Shortlist;
use crate::measure::{Measured, Node, Scale, Value};

const FEWEST_TO_RERANK: usize = 10;

#[derive(Clone, Copy)]
pub(crate) struct Goal<'a> {
    pub k: usize,
    /// The largest value in the answer, and the distance that it comes to. Both are infinite for no limit.
    pub limit: Value,
    pub radius: f32,
    /// How the values that a search is told become the distances that steer it.
    pub scale: Scale,
    /// The live nodes that may be in the answer, if not all.
    pub among: Option<&'a Nodes>,
    /// The query's own node, which is treated as if it were not there.
    pub hidden: Option<u32>,
    /// What a replay may see.
    pub stage: Option<&'a Stage>,
    /// The most columns that the estimate may read.
    pub regressors: usize,
    pub shortlist: Option<&'a Shortlist>,
    /// Whether a shortlist that names nothing near is proof that nothing is near.
    pub trusts_hints: bool,
    /// In a replay, the eighths of the nodes whose hints are hidden.
    pub eighths_unhinted: u32,
    /// The length of the answer, if that is to be re-ranked.
    pub reranked: Option<usize>,
}

/// The part of the index that a replayed search sees.
pub(crate) struct Stage {
    /// The nodes from this one on came after the distances were measured.
    pub horizon: u32,
    pub veiled: Nodes,
    /// The live nodes that this leaves.
    pub population: usize,
    /// The node that the distances were measured from, and how many quarters of its links are cut.
    /// Those of a probe or a scan are better than any other node's.
    pub own: Option<u32>,
    pub quarters_cut: u32,
    pub hides_own_hint: bool,
}

impl Goal<'_> {
    pub fn nearest(k: usize) -> Self {
        Self {
            k,
            limit: Value(f32::INFINITY),
            radius: f32::INFINITY,
            scale: Scale::PLAIN,
            among: None,
            hidden: None,
            stage: None,
            regressors: usize::MAX,
            shortlist: None,
            trusts_hints: false,
            eighths_unhinted: 0,
            reranked: None,
        }
    }

    pub fn within(self, limit: Value) -> Self {
        // No limit is not the same as no match, which has a finite distance.
        let radius =
            if limit == Value::NO_MATCH { f32::INFINITY } else { self.scale.distance(Value(limit.0.max(f32::MIN))) };
        Self { limit, radius, ..self }
    }

    /// Re-ranking needs some neighbours of the query, however short the answer.
    pub fn reranked_if(self, is_wanted: bool) -> Self {
        if is_wanted { Self { k: self.k.max(FEWEST_TO_RERANK), reranked: Some(self.k), ..self } } else { self }
    }

    pub(super) fn hides_hint(&self, node: u32) -> bool {
        node.wrapping_mul(0x9E37_79B9) >> 29 < self.eighths_unhinted
            || self.stage.is_some_and(|stage| stage.hides_own_hint && stage.own == Some(node))
    }
}

pub(super) struct Visited<'a> {
    pub graph: &'a Graph,
    pub goal: Goal<'a>,
    pub calls: usize,
    known: FxHashMap<u32, f32>,
    /// The values behind those distances, where they differ.
    values: FxHashMap<u32, Value>,
    /// The visible nodes among those, in the order learnt.
    pub seen: Vec<Link>,
    answers_seen: usize,
    /// Of the nodes that may be in the answer: whether one is at a gap, and how many have failed.
    has_gaps: bool,
    pub failed: usize,
    /// The keys of the `k` best answers.
    best: BinaryHeap<u64>,
}

impl<'a> Visited<'a> {
    pub fn new(graph: &'a Graph, goal: Goal<'a>) -> Self {
        let known = FxHashMap::with_capacity_and_hasher(200, Default::default());
        let seen = Vec::with_capacity(200);
        Self {
            graph,
            goal,
            calls: 0,
            known,
            values: FxHashMap::default(),
            seen,
            answers_seen: 0,
            has_gaps: false,
            failed: 0,
            best: [].into(),
        }
    }

    #[inline]
    pub fn is_visible(&self, node: u32) -> bool {
        self.goal.stage.is_none_or(|stage| node < stage.horizon && !stage.veiled.contains(node))
            && Some(node) != self.goal.hidden
            && !self.graph.removed.contains(node)
    }

    pub fn keep_those_to_follow(&self, from: u32, links: &mut Vec<Link>) {
        let is_cut = |stage: &Stage, to: u32| {
            let quarter = (from ^ to).wrapping_mul(0x9E37_79B9) >> 30;
            stage.own.is_some_and(|node| node == from || node == to) && quarter < stage.quarters_cut
        };
        if self.goal.stage.is_some() || self.goal.hidden.is_some() || self.graph.removed.len() > 0 {
            links.retain(|link| {
                self.is_visible(link.node) && !self.goal.stage.is_some_and(|stage| is_cut(stage, link.node))
            });
        }
    }

    /// The number of visible nodes, give or take the query's own.
    pub fn visible(&self) -> usize {
        self.goal.stage.map_or(self.graph.live_len(), |stage| stage.population)
    }

    pub fn may_answer(&self, node: u32) -> bool {
        self.is_visible(node) && self.goal.among.is_none_or(|among| among.contains(node))
    }

    /// Whether it may be in the answer, and is known to be within any radius.
    pub fn admits(&self, node: u32) -> bool {
        self.may_answer(node)
            && !self.is_gap(node)
            && self.value(node).unwrap_or(Value(f32::INFINITY)) <= self.goal.limit
    }

    /// The nodes that may be in the answer.
    pub fn population(&self) -> usize {
        if let Some(stage) = self.goal.stage {
            return stage.population;
        }
        let all = self.goal.among.map_or(self.graph.live_len(), Nodes::len);
        let is_counted = |&node: &u32| {
            !self.graph.removed.contains(node) && self.goal.among.is_none_or(|among| among.contains(node))
        };
        all.saturating_sub(self.goal.hidden.iter().filter(|node| is_counted(node)).count())
    }

    /// The nodes that may be in the answer and whose distance is not known.
    pub fn unmeasured(&self) -> usize {
        self.population().saturating_sub(self.answers_seen)
    }

    pub fn is_complete(&self) -> bool {
        self.unmeasured() == 0
    }

    #[inline]
    pub fn distance(&self, node: u32) -> Option<f32> {
        self.known.get(&node).copied()
    }

    pub fn value(&self, node: Node) -> Option<Value> {
        self.values.get(&node).copied().or(self.distance(node).map(Value))
    }

    /// Every known distance, in no order.
    pub fn links(&self) -> Vec<Link> {
        self.known.iter().map(|(&node, &distance)| Link { node, distance }).collect()
    }

    /// Takes a node's value.
    pub fn learn(&mut self, Measured { node, value }: Measured) {
        let link = Link { node, distance: self.goal.scale.distance(value) };
        if link.distance != value.0 {
            self.values.insert(node, value);
        }
        if self.known.insert(link.node, link.distance).is_some() || !self.is_visible(link.node) {
            return;
        }
        self.seen.push(link);
        if self.may_answer(link.node) {
            self.answers_seen += 1;
            self.has_gaps |= !value.is_match();
            self.failed += usize::from(value.has_failed());
            if link.distance <= self.goal.radius && self.goal.k < self.graph.len() {
                keep_least(&mut self.best, self.goal.k, link.key());
            }
        }
    }

    /// No node beyond this can enter the answer.
    pub fn bound(&self) -> f32 {
        match self.best.peek() {
            Some(&kth) if self.best.len() >= self.goal.k => Link::from_key(kth).distance,
            _ => self.goal.radius,
        }
    }

    /// The bound where gaps do not fill the answer. They lie at the ceiling, which a match may pass.
    pub fn bound_of_matches(&self) -> f32 {
        if self.has_gaps && self.bound() >= self.goal.scale.ceiling.height { self.goal.radius } else { self.bound() }
    }

    /// Whether a node is known to be no match, or to have failed.
    pub fn is_gap(&self, node: Node) -> bool {
        self.has_gaps && self.value(node).is_some_and(|value| !value.is_match())
    }

    /// The answer so far, in no order, with all that tie with its last.
    pub fn best(&self) -> Vec<Measured> {
        let bound = self.bound_of_matches();
        let best = self.seen.iter().filter(|link| link.distance <= bound && self.may_answer(link.node));
        let with_values = best.filter_map(|&Link { node, .. }| Some(Measured { node, value: self.value(node)? }));
        with_values.filter(|found| found.value.is_match() && found.value <= self.goal.limit).collect()
    }
}

/// Offers a key to a heap of the `count` least. Returns whether its distance improves on them.
pub(super) fn keep_least(least: &mut BinaryHeap<u64>, count: usize, key: u64) -> bool {
    if least.len() < count {
        least.push(key);
        return true;
    }
    least.peek_mut().filter(|largest| key >> 32 < **largest >> 32).map(|mut largest| *largest = key).is_some()
}
