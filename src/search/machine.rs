//! One search, from the vantage objects through whichever method to its end.

use rustc_hash::FxHashMap;

use super::exact::Exact;
use super::guided::{self, Guided, Stop};
use super::rerank::reranked;
use super::space::{Space, euclidean_walk};
use super::visited::{Goal, Visited};
use crate::error::Result;
use crate::graph::{Link, Norm, Walk};
use crate::select::Selection;

/// Nodes asked for at once where the order cannot save a call.
const SCAN_BATCH: usize = 512;
/// Few searches take fewer.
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
    /// The same among the nodes that have no hint.
    Unhinted(u32),
    Triangles(Exact<'a>),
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
    /// Distances that cost nothing, and that the search has not come to yet.
    free: FxHashMap<u32, f32>,
    /// The calls at which it next looks whether it [is nearly proven](Self::is_nearly_proven).
    next_proof: usize,
    /// Whether it has turned to [the end that its hint vouches for](Self::follow_lead).
    follows_lead: bool,
    relevances: Option<Vec<(u32, f32)>>,
}

/// The result of a search.
pub(crate) struct Found {
    /// The best nodes in no order, with all that tie with the last. The value is the
    /// measure's, or the selection function under [`Method::Vantages`].
    pub ranked: Vec<Link>,
    /// The distance of each, where it is known.
    pub distances: Vec<Option<f32>>,
    /// In a re-ranked answer, that of each, which outranks its value.
    pub relevances: Vec<f32>,
    pub exact: bool,
}

impl<'a> Search<'a> {
    pub fn new(space: Space<'a>, goal: Goal<'a>, method: Method, width: usize) -> Self {
        let space = goal.lead.and(space.hinted).map_or(space, |model| space.under(model));
        let visited = Visited::new(space.graph, goal);
        let affords_all = matches!(method, Method::Guided(Stop::Budget(calls)) if calls >= visited.population());
        // So few objects cost less to measure than the vantage objects do.
        let are_few = goal.among.is_some() && visited.population() <= space.chosen().len();
        let method = match method {
            Method::Vantages(_) | Method::Guided(Stop::Budget(_)) if !affords_all => method,
            _ if affords_all || are_few => Method::Scan,
            _ => method,
        };
        let (phase, free) = (Phase::Vantages, FxHashMap::default());
        Self {
            space,
            method,
            width: width.max(1),
            overhead: 0.0,
            phase,
            visited,
            asked: vec![],
            free,
            next_proof: space.chosen().len(),
            follows_lead: false,
            relevances: None,
        }
    }

    /// Lets the search fill its batches, where each has a fixed cost of `overhead` calls.
    pub fn filling(self, overhead: f32) -> Self {
        Self { overhead, ..self }
    }

    /// A batch wastes about its own length in calls, once. This length makes the sum of both costs least.
    fn width(&self) -> usize {
        let calls = self.visited.calls.max(USUAL_CALLS) as f32;
        self.width.max((calls * self.overhead).sqrt().min(calls / 2.0) as usize)
    }

    /// Gives the search distances that cost nothing. One that is to keep a recall learns each only
    /// when it asks for it, or ends: its rule holds for searches that start from nothing.
    pub fn knowing(mut self, known: impl IntoIterator<Item = Link>) -> Self {
        if !matches!(self.method, Method::Guided(Stop::Recall(_))) {
            known.into_iter().for_each(|link| self.visited.learn(link));
            return self;
        }
        self.free = known.into_iter().map(|link| (link.node, link.distance)).collect();
        if self.free.keys().filter(|&&node| self.visited.may_answer(node)).count() >= self.visited.population() {
            self.learn_free();
        }
        self
    }

    fn learn_free(&mut self) {
        let mut free: Vec<_> = self.free.drain().map(|(node, distance)| Link { node, distance }).collect();
        free.sort_unstable_by_key(Link::key);
        free.into_iter().for_each(|link| self.visited.learn(link));
    }

    /// Whether every node that may be in the answer has a known distance.
    pub fn knows_all(&self) -> bool {
        self.visited.is_complete()
    }

    pub fn calls(&self) -> usize {
        self.visited.calls
    }

    /// The query's distance to each chosen vantage object, with 0 for those that were not measured.
    pub fn vector(&self) -> Vec<f32> {
        self.space
            .chosen()
            .iter()
            .map(|vantage| vantage.and_then(|node| self.visited.distance(node)).unwrap_or(0.0))
            .collect()
    }

    /// Every distance known, in no order.
    pub fn measured(&self) -> Vec<Link> {
        self.visited.all_known()
    }

    pub(super) fn guided(&self) -> Option<&Guided<'a>> {
        if let Phase::Guided(guided) = &self.phase { Some(guided) } else { None }
    }

    pub fn found(&self) -> Result<Found> {
        let reranked =
            self.visited.goal.reranked.map(|k| self.relevances.clone().map_or_else(|| reranked(&self.visited, k), Ok));
        let (nodes, relevances): (Vec<_>, _) = reranked.transpose()?.into_iter().flatten().unzip();
        let link = |&node| Link { node, distance: self.visited.value(node).unwrap_or(f32::INFINITY) };
        let (ranked, exact) = match self.method {
            _ if self.visited.goal.reranked.is_some() => (nodes.iter().map(link).collect(), false),
            Method::Vantages(selection) => (self.rank_by_vector(selection)?, false),
            _ => (self.visited.best(), matches!(self.phase, Phase::Done { exact: true })),
        };
        Ok(Found {
            distances: ranked.iter().map(|link| self.visited.value(link.node)).collect(),
            ranked,
            relevances,
            exact,
        })
    }

    /// Takes the distances of what was last asked for, and asks for more. Nothing asked means done.
    pub(super) fn advance(&mut self, distances: &[f32]) -> Result<()> {
        for (&node, &distance) in self.asked.iter().zip(distances) {
            self.visited.pay(Link { node, distance });
        }
        self.asked.clear();
        if self.is_nearly_proven()? {
            self.learn_free();
            self.phase = Phase::Triangles(self.exact()?);
        }
        if self.is_scan_sooner() {
            self.learn_free();
            (self.method, self.phase) = (Method::Scan, Phase::Scan(0));
        }
        while self.asked.is_empty() {
            let is_led = self.follow_lead()?;
            let width = self.width();
            let (visited, asked) = (&mut self.visited, &mut self.asked);
            let next = match &mut self.phase {
                _ if is_led => asked.is_empty().then_some(Phase::Unhinted(0)),
                Phase::Done { .. } => match visited.goal.reranked.filter(|_| self.relevances.is_none()) {
                    Some(k) => self.rerank(k).map(|()| None)?,
                    None => break,
                },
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
            };
            if let Some(next) = next {
                // This also frees the candidates of a search that is done.
                self.phase = next;
                if !matches!(self.phase, Phase::Guided(_)) {
                    self.learn_free();
                }
            }
            self.asked.retain(|&node| {
                self.free.remove(&node).map(|distance| self.visited.learn(Link { node, distance })).is_none()
            });
        }
        Ok(())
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

    /// Asks for what the hint's reach still needs, if that is the shorter way to the end. Returns whether it is.
    fn follow_lead(&mut self) -> Result<bool> {
        let (
            Method::Guided(Stop::Recall(recall)),
            Phase::Guided(guided),
            Some(usage),
            Goal { lead: Some(lead), among: None, .. },
        ) = (self.method, &self.phase, &self.space.model.hint_use, self.visited.goal)
        else {
            return Ok(false);
        };
        let Some(owed) = usage.reach.owed(recall, self.space.hints, lead, &self.visited)? else { return Ok(false) };
        let unhinted = self.space.graph.len().saturating_sub(self.space.hints.count()?);
        let calls = owed.len() + if self.space.needs_hints { 0 } else { unhinted };
        self.follows_lead |= calls < guided.calls_to_spare(self.visited.seen.len());
        self.asked.extend(owed.into_iter().filter(|_| self.follows_lead));
        Ok(self.follows_lead)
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
        let (too_many, mut left) = (calls / CALLS_PER_PROOF_CALL + 1, vec![]);
        if self.guided().is_some_and(|guided| guided.is_far_from_proof(&self.visited, too_many)) {
            return Ok(false);
        }
        self.exact()?.ask(&self.visited, too_many, &mut left)?;
        Ok(left.len() < too_many)
    }

    fn exact(&self) -> Result<Exact<'a>> {
        let careful_steps = self.space.cost.most_exact_steps(self.visited.population());
        Exact::new(self.space.graph, &self.visited, self.known_columns(usize::MAX), careful_steps)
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
                self.space.model.prefix.min(calls / 2).min(if all_count {
                    calls
                } else {
                    calls.saturating_sub(self.visited.goal.k)
                })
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
            Method::Triangles => Phase::Triangles(self.exact()?),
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

    fn rank_by_vector(&self, selection: Selection) -> Result<Vec<Link>> {
        let columns = self.known_columns(usize::MAX);
        let mut walk = match selection {
            Selection::Euclidean => euclidean_walk(self.space.graph, &columns).0,
            Selection::Weighted(offset) => {
                let terms = columns.iter().map(|&(column, own)| (column, own, 1.0 / (offset as f32 + own)));
                Walk::new(self.space.graph, Norm::Sum, terms.collect())
            }
        };
        let mut ranked: Vec<Link> = vec![];
        while let Some(next) = walk.next()? {
            if ranked.len() >= self.visited.goal.k && ranked.last().is_none_or(|last| next.distance > last.distance) {
                break;
            }
            ranked.extend(self.visited.may_answer(next.node).then_some(next));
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
