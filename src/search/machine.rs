//! One search, from the vantage objects through whichever method to its end.

use rustc_hash::FxHashMap;

use super::exact::Exact;
use super::guided::{self, Guided, Stop};
use super::rerank::reranked;
use super::space::{Space, euclidean_walk};
use super::visited::{Goal, Visited};
use crate::error::Result;
use crate::graph::{Link, Norm, Rated, Walk};
use crate::measure::{Measured, Node, Value};
use crate::select::Selection;

/// Nodes asked for at once where the order cannot save a call.
const SCAN_BATCH: usize = 512;
/// Most searches make at least this many calls.
const USUAL_CALLS: usize = 32;
/// An exact answer is worth one more call for each so many that have been made.
const CALLS_PER_PROOF_CALL: usize = 6;

#[derive(Clone, Copy)]
pub(crate) enum Method {
    /// Measures everything.
    Scan,
    /// Measures what the triangle inequality cannot rule out.
    Triangles,
    /// The paper's rule: ranks by vantage vector.
    Vantages(Selection),
    Guided(Stop),
}

impl Method {
    pub fn exact(is_metric: bool) -> Self {
        if is_metric { Self::Triangles } else { Self::Scan }
    }
}

enum Phase<'a> {
    Vantages,
    /// The next node to look at.
    Scan(u32),
    /// The next node to look at among those that have no hint.
    Unhinted(u32),
    Triangles(Box<Exact<'a>>),
    Guided(Box<Guided<'a>>),
    Done {
        exact: bool,
    },
}

pub(crate) struct Search<'a> {
    space: Space<'a>,
    method: Method,
    /// Calls that may be under way together.
    width: usize,
    /// The fixed cost of a batch, in calls.
    overhead: f32,
    phase: Phase<'a>,
    pub(super) visited: Visited<'a>,
    pub(super) asked: Vec<u32>,
    /// Values that cost nothing, and that the search has not come to yet.
    free: FxHashMap<u32, Value>,
    /// The calls at which it next looks whether it [is nearly proven](Self::is_nearly_proven).
    next_proof: usize,
    /// Whether it has turned to [measuring what its hint names](Self::follow_shortlist).
    follows_shortlist: bool,
    relevances: Option<Vec<(u32, f32)>>,
}

/// A node that a search has found.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub node: Node,
    /// Its value, where that is known.
    pub value: Option<Value>,
    /// Its relevance, in a re-ranked answer.
    pub relevance: Option<f32>,
    /// Less is better. It follows the relevance and then the value, or under [`Method::Vantages`] the vantage vector.
    pub rank: u64,
}

impl<'a> Search<'a> {
    pub fn new(space: Space<'a>, goal: Goal<'a>, method: Method, width: usize) -> Self {
        let space = goal.shortlist.and(space.hinted).map_or(space, |model| space.under(model));
        let visited = Visited::new(space.graph, goal);
        let scans = match method {
            Method::Vantages(_) => false,
            Method::Guided(Stop::Budget(calls)) => calls >= visited.population(),
            // So few objects cost less to measure than the vantage objects do.
            _ => goal.among.is_some() && visited.population() <= space.chosen().len(),
        };
        Self {
            space,
            method: if scans { Method::Scan } else { method },
            width: width.max(1),
            overhead: 0.0,
            phase: Phase::Vantages,
            visited,
            asked: vec![],
            free: FxHashMap::default(),
            next_proof: space.chosen().len(),
            follows_shortlist: false,
            relevances: None,
        }
    }

    /// Lets the search fill its batches, where each has a fixed cost of `overhead` calls.
    pub fn filling(self, overhead: f32) -> Self {
        Self { overhead, ..self }
    }

    /// Wider batches pay the fixed cost less often, and overshoot the end by more. The square root minimises the sum.
    fn width(&self) -> usize {
        let calls = self.visited.calls.max(USUAL_CALLS) as f32;
        self.width.max((calls * self.overhead).sqrt().min(calls / 2.0) as usize)
    }

    /// Gives the search values that cost nothing. One that is to keep a recall learns each only
    /// when it asks for it, or ends: its rule holds for searches that start from nothing.
    pub fn knowing(mut self, known: impl IntoIterator<Item = Measured>) -> Self {
        if !matches!(self.method, Method::Guided(Stop::Recall(_))) {
            known.into_iter().for_each(|measured| self.visited.learn(measured));
            return self;
        }
        self.free = known.into_iter().map(|measured| (measured.node, measured.value)).collect();
        if self.free.keys().filter(|&&node| self.visited.may_answer(node)).count() >= self.visited.population() {
            self.learn_free();
        }
        self
    }

    fn learn_free(&mut self) {
        let mut free: Vec<_> = self.free.drain().map(|(node, value)| Measured { node, value }).collect();
        free.sort_unstable_by_key(|measured| (measured.value.0.to_bits(), measured.node));
        free.into_iter().for_each(|measured| self.visited.learn(measured));
    }

    /// Ends the search, since every node whose value it does not know is no match.
    pub fn knowing_all_matches(mut self) -> Result<Self> {
        self.phase = Phase::Done { exact: true };
        if let Some(k) = self.visited.goal.reranked {
            let relevances = self.relevances.insert(reranked(&self.visited, k)?);
            relevances.retain(|&(node, _)| self.visited.value(node).is_some());
        }
        Ok(self)
    }

    /// Ends the search with what it knows. Only a re-ranked one may still ask for values.
    pub fn ended(self, exact: bool) -> Self {
        Self { phase: Phase::Done { exact }, ..self }
    }

    /// The nodes that might have been in the answer, and could not be measured.
    pub fn failed(&self) -> usize {
        self.visited.failed
    }

    /// Whether every node that may be in the answer has a known distance, or has been ruled out.
    pub fn knows_all(&self) -> bool {
        self.visited.is_complete() || matches!(self.phase, Phase::Done { exact: true })
    }

    pub fn is_done(&self) -> bool {
        self.asked.is_empty() && matches!(self.phase, Phase::Done { .. })
    }

    pub fn calls(&self) -> usize {
        self.visited.calls
    }

    /// The query's distance to each chosen vantage object, with 0 for those that were not measured.
    pub fn vector(&self) -> Vec<f32> {
        let distance = |vantage: &Option<Node>| self.visited.distance((*vantage)?);
        self.space.chosen().iter().map(|vantage| distance(vantage).unwrap_or(0.0)).collect()
    }

    /// Every known distance, in no order.
    pub fn known_distances(&self) -> Vec<Link> {
        self.visited.links()
    }

    /// Every known value, in no order.
    pub fn measured(&self) -> impl Iterator<Item = Measured> {
        let with_value = |Link { node, .. }| Some(Measured { node, value: self.visited.value(node)? });
        self.known_distances().into_iter().filter_map(with_value)
    }

    pub(super) fn guided(&self) -> Option<&Guided<'a>> {
        if let Phase::Guided(guided) = &self.phase { Some(guided) } else { None }
    }

    /// Whether what it has found is certainly the true answer.
    pub fn is_exact(&self) -> bool {
        let ranks_by_value = self.visited.goal.reranked.is_none() && !matches!(self.method, Method::Vantages(_));
        ranks_by_value && matches!(self.phase, Phase::Done { exact: true })
    }

    /// The best nodes in no order, with all that tie with the last.
    pub fn found(&self) -> Result<Vec<Found>> {
        let by_value = |node, relevance: Option<f32>| {
            let value = self.visited.value(node);
            let irrelevance = relevance.map_or(0, |relevance| !relevance.to_bits());
            let rank = u64::from(irrelevance) << 32 | u64::from(value.map_or(u32::MAX, Value::ordinal));
            Found { node, value, relevance, rank }
        };
        if let Some(k) = self.visited.goal.reranked {
            let mut relevances = self.relevances.clone().map_or_else(|| reranked(&self.visited, k), Ok)?;
            relevances.retain(|&(node, _)| !self.visited.is_gap(node));
            Ok(relevances.into_iter().map(|(node, relevance)| by_value(node, Some(relevance))).collect())
        } else if let Method::Vantages(selection) = self.method {
            let by_vector =
                |next: Rated| Found { rank: next.rating().to_bits().into(), ..by_value(next.number(), None) };
            Ok(self.rank_by_vector(selection)?.into_iter().map(by_vector).collect())
        } else {
            Ok(self.visited.best().into_iter().map(|best| by_value(best.node, None)).collect())
        }
    }

    /// Takes the values of what was last asked for, and asks for more. Nothing asked means done.
    pub(super) fn advance(&mut self, values: &[Value]) -> Result<()> {
        for (node, &value) in self.asked.drain(..).zip(values) {
            self.visited.calls += 1;
            self.visited.learn(Measured { node, value });
        }
        if self.is_nearly_proven()? {
            self.learn_free();
            self.phase = Phase::Triangles(self.exact()?.into());
        }
        if self.is_scan_sooner() {
            self.method = Method::Scan;
            self.enter(Phase::Scan(0));
        }
        while self.asked.is_empty() {
            if let Phase::Done { .. } = self.phase {
                match self.visited.goal.reranked {
                    Some(k) if self.relevances.is_none() => self.rerank(k)?,
                    _ => break,
                }
            } else if let Some(next) = self.ask()? {
                self.enter(next);
            }
            // What costs nothing is learnt at once.
            self.asked.retain(|&node| {
                self.free.remove(&node).map(|value| self.visited.learn(Measured { node, value })).is_none()
            });
        }
        Ok(())
    }

    fn enter(&mut self, phase: Phase<'a>) {
        // This also frees the candidates of a search that is done.
        self.phase = phase;
        if !matches!(self.phase, Phase::Guided(_)) {
            self.learn_free();
        }
    }

    /// Asks for the next nodes of the current phase. Once that is over, returns the phase that follows.
    fn ask(&mut self) -> Result<Option<Phase<'a>>> {
        if self.follow_shortlist()? {
            return Ok(self.asked.is_empty().then_some(Phase::Unhinted(0)));
        }
        let width = self.width();
        let Self { visited, asked, .. } = self;
        Ok(match &mut self.phase {
            Phase::Vantages => self.ask_vantages()?,
            Phase::Triangles(exact) => (!exact.ask(visited, width, asked)?).then_some(Phase::Done { exact: true }),
            Phase::Guided(guided) => match guided.ask(visited, width, asked)? {
                guided::Verdict::GoOn => None,
                guided::Verdict::Enough => Some(self.after_guided()),
                guided::Verdict::HandOver => {
                    self.method = Method::exact(self.space.is_metric);
                    Some(Phase::Vantages)
                }
            },
            Phase::Scan(next) => scan(next, visited, asked, |_| Ok(true))?.then_some(Phase::Done { exact: true }),
            Phase::Unhinted(next) => {
                let hints = self.space.hints;
                let is_over = hints.count()? >= self.space.graph.len()
                    || scan(next, visited, asked, |node| Ok(!hints.has(node)?))?;
                is_over.then_some(Phase::Done { exact: visited.is_complete() })
            }
            Phase::Done { .. } => None,
        })
    }

    /// Asks for what has come into the answer unmeasured, as far as a budget goes.
    fn rerank(&mut self, k: usize) -> Result<()> {
        let nodes = self.relevances.insert(reranked(&self.visited, k)?).iter().take(k).map(|&(node, _)| node);
        let budget = if let Method::Guided(Stop::Budget(calls)) = self.method { calls } else { usize::MAX };
        let unmeasured = nodes.filter(|&node| self.visited.distance(node).is_none());
        self.asked.extend(unmeasured.take(budget.saturating_sub(self.visited.calls)));
        Ok(())
    }

    fn after_guided(&self) -> Phase<'a> {
        match self.method {
            Method::Guided(Stop::Recall(_)) if self.space.needs_hints => Phase::Unhinted(0),
            _ => Phase::Done { exact: self.visited.is_complete() },
        }
    }

    /// Where the shortlist can show that the answer is whole, asks for the nodes of it that this still takes, if that is
    /// the shorter way to the end. Returns whether it is.
    fn follow_shortlist(&mut self) -> Result<bool> {
        let (Method::Guided(Stop::Recall(recall)), Phase::Guided(guided)) = (self.method, &self.phase) else {
            return Ok(false);
        };
        let Goal { shortlist: Some(shortlist), among: None, .. } = self.visited.goal else { return Ok(false) };
        let Some(usage) = &self.space.model.hint_use else { return Ok(false) };
        let Some(needed) = usage.reach.owed(recall, self.space.hints, shortlist, &self.visited)? else {
            return Ok(false);
        };
        let unhinted = self.space.graph.len().saturating_sub(self.space.hints.count()?);
        let calls = needed.len() + if self.space.needs_hints { 0 } else { unhinted };
        self.follows_shortlist |= calls < guided.calls_to_spare(self.visited.seen.len());
        if self.follows_shortlist {
            self.asked.extend(needed);
        }
        Ok(self.follows_shortlist)
    }

    fn seeks_recall(&self) -> bool {
        matches!((self.method, &self.phase), (Method::Guided(Stop::Recall(_)), Phase::Guided(_)))
    }

    fn is_scan_sooner(&self) -> bool {
        let most_calls = |usual| self.space.cost.most_guided_calls(usual, self.visited.population());
        self.seeks_recall()
            && self.guided().and_then(Guided::usual_calls).is_some_and(|usual| self.calls() > most_calls(usual))
    }

    /// Whether a search for a recall is so near the end of an exact one that it should finish as
    /// that. It looks each time that its calls have grown by half.
    fn is_nearly_proven(&mut self) -> Result<bool> {
        let calls = self.visited.calls;
        if !self.seeks_recall() || !self.space.is_metric || calls < self.next_proof {
            return Ok(false);
        }
        self.next_proof = calls + calls / 2;
        let too_many = calls / CALLS_PER_PROOF_CALL + 1;
        if self.guided().is_some_and(|guided| guided.is_far_from_proof(&self.visited, too_many)) {
            return Ok(false);
        }
        let mut left = vec![];
        self.exact()?.ask(&self.visited, too_many, &mut left)?;
        Ok(left.len() < too_many)
    }

    fn exact(&self) -> Result<Exact<'a>> {
        let most_steps = self.space.cost.most_exact_steps(self.visited.population());
        Exact::new(self.space.bounds, &self.visited, self.known_columns(usize::MAX), most_steps)
    }

    /// Asks for the vantage objects; once those are known, returns the phase that follows.
    fn ask_vantages(&mut self) -> Result<Option<Phase<'a>>> {
        let usable = self.space.chosen().iter().flatten();
        let count = match self.method {
            Method::Scan => 0,
            Method::Guided(Stop::Steps(_)) | Method::Triangles | Method::Vantages(_) => usize::MAX,
            Method::Guided(Stop::Budget(calls)) => {
                // Calls to objects that cannot be in the answer must leave enough for the answer.
                let all_count = usable.clone().all(|&node| self.visited.may_answer(node));
                let spare = if all_count { calls } else { calls.saturating_sub(self.visited.goal.k) };
                self.space.model.prefix.min(calls / 2).min(spare)
            }
            Method::Guided(_) => self.space.model.prefix,
        };
        if self.visited.goal.k == 0
            || self.visited.population() == 0 && !matches!(self.method, Method::Guided(Stop::Steps(_)))
        {
            return Ok(Some(Phase::Done { exact: true }));
        }
        self.asked.extend(usable.take(count).filter(|&&node| self.visited.distance(node).is_none()));
        if !self.asked.is_empty() {
            return Ok(None);
        }
        Ok(Some(match self.method {
            Method::Scan => Phase::Scan(0),
            Method::Vantages(_) => Phase::Done { exact: false },
            Method::Triangles => Phase::Triangles(self.exact()?.into()),
            Method::Guided(stop) => {
                let columns = self.known_columns(count.min(self.space.model.prefix));
                Phase::Guided(Box::new(Guided::new(self.space, &self.visited, columns, stop)?))
            }
        }))
    }

    /// The first `count` columns that can be used, each with the query's distance.
    fn known_columns(&self, count: usize) -> Vec<(usize, f32)> {
        let distances = self.space.chosen().iter().map(|vantage| self.visited.distance((*vantage)?));
        distances.enumerate().filter_map(|(column, distance)| Some((column, distance?))).take(count).collect()
    }

    fn rank_by_vector(&self, selection: Selection) -> Result<Vec<Rated>> {
        let columns = self.known_columns(usize::MAX);
        let mut walk = match selection {
            Selection::Euclidean => euclidean_walk(self.space.graph, &columns).0,
            Selection::Weighted(offset) => {
                let terms = columns.iter().map(|&(column, own)| (column, own, 1.0 / (offset as f32 + own)));
                Walk::new(self.space.graph, Norm::Sum, terms.collect())
            }
        };
        let mut ranked: Vec<Rated> = vec![];
        while let Some(next) = walk.next()? {
            if ranked.len() >= self.visited.goal.k && ranked.last().is_none_or(|last| next.rating() > last.rating()) {
                break;
            }
            if self.visited.may_answer(next.number()) && !self.visited.is_gap(next.number()) {
                ranked.push(next);
            }
        }
        Ok(ranked)
    }
}

/// Asks for the next wanted nodes whose distances are unknown. Returns whether there were none.
fn scan(
    next: &mut u32,
    visited: &Visited<'_>,
    asked: &mut Vec<u32>,
    is_wanted: impl Fn(u32) -> Result<bool>,
) -> Result<bool> {
    // A filter may leave few of many nodes.
    let nodes: &mut dyn Iterator<Item = u32> = match visited.goal.among {
        Some(among) => &mut among.iter_from(*next),
        None => &mut (*next..visited.graph.len() as u32),
    };
    let unknown = nodes.filter(|&node| visited.may_answer(node) && visited.distance(node).is_none());
    let wanted = unknown.filter_map(|node| is_wanted(node).map(|is_wanted| is_wanted.then_some(node)).transpose());
    for node in wanted.take(SCAN_BATCH) {
        asked.push(node?);
    }
    *next = asked.last().map_or(0, |last| last + 1);
    Ok(asked.is_empty())
}
