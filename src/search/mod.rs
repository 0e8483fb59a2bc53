//! Searches, as state machines that ask for nodes and are told their distances. No I/O is done here.
//!
//! Many searches advance in lockstep under [`drive`], which hands their pairs to the measure in
//! batches. What a search asks never depends on threads or timing, so neither does its result.

mod calibrate;
mod exact;
mod features;
mod guided;
mod model;
mod probe;
mod queue;
mod tally;
mod train;
mod tune;

pub(crate) use calibrate::FEWEST_PROBES;
pub(crate) use guided::Stop;
pub(crate) use probe::{DEEP, Probe};
pub(crate) use tally::Goal;
pub(crate) use tune::Tuning;

use rayon::prelude::*;

use crate::error::Result;
use crate::graph::{Graph, Link, Norm, Walk};
use crate::measure::{Oracle, Pair};
use crate::select::Selection;
use exact::Exact;
use guided::Guided;
use tally::Tally;

/// Nodes asked for at once where the order cannot save a call.
const SCAN_BATCH: usize = 512;

/// What searches share.
#[derive(Clone, Copy)]
pub(crate) struct Space<'a> {
    pub graph: &'a Graph,
    /// The node of each column of the vectors, or `None` if it can no longer be measured.
    pub vantages: &'a [Option<u32>],
    pub tuning: &'a Tuning,
}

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

enum Phase<'a> {
    Vantages,
    /// The next node to look at.
    Scan(u32),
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
    phase: Phase<'a>,
    tally: Tally<'a>,
    asked: Vec<u32>,
}

/// The result of a search.
pub(crate) struct Found {
    /// The best nodes by rising value, with all that tie with the last. The value is the
    /// distance, or the selection function under [`Method::Vantages`].
    pub ranked: Vec<Link>,
    /// The distance of each, where it is known.
    pub distances: Vec<Option<f32>>,
    pub exact: bool,
}

impl<'a> Search<'a> {
    pub fn new(space: Space<'a>, goal: Goal<'a>, method: Method, width: usize) -> Self {
        let tally = Tally::new(space.graph, goal);
        let affords_all = matches!(method, Method::Guided(Stop::Budget(calls)) if calls >= tally.population());
        // So few objects cost less to measure than the vantage objects do.
        let are_few = goal.among.is_some() && tally.population() <= space.vantages.len();
        let phase = match method {
            Method::Vantages(_) => Phase::Vantages,
            Method::Guided(Stop::Budget(_)) if !affords_all => Phase::Vantages,
            Method::Guided(Stop::Budget(_)) | Method::Scan => Phase::Scan(0),
            _ if are_few => Phase::Scan(0),
            _ => Phase::Vantages,
        };
        Self { space, method, width: width.max(1), phase, tally, asked: vec![] }
    }

    /// Gives the search distances that cost nothing.
    pub fn knowing(mut self, known: impl IntoIterator<Item = Link>) -> Self {
        known.into_iter().for_each(|link| self.tally.learn(link));
        self
    }

    /// Whether every node that may be in the answer has a known distance.
    pub fn knows_all(&self) -> bool {
        self.tally.is_complete()
    }

    pub fn calls(&self) -> usize {
        self.tally.calls
    }

    /// The query's distance to each vantage object, with 0 for those that were not measured.
    pub fn vector(&self) -> Vec<f32> {
        self.space
            .vantages
            .iter()
            .map(|vantage| vantage.and_then(|node| self.tally.distance(node)).unwrap_or(0.0))
            .collect()
    }

    /// Every distance known, in no order.
    pub fn measured(&self) -> Vec<Link> {
        self.tally.all_known()
    }

    pub fn found(&self) -> Result<Found> {
        let (ranked, exact) = match self.method {
            Method::Vantages(selection) => (self.rank_by_vector(selection)?, false),
            _ => (self.tally.best(), matches!(self.phase, Phase::Done { exact: true })),
        };
        Ok(Found { distances: ranked.iter().map(|link| self.tally.distance(link.node)).collect(), ranked, exact })
    }

    /// Takes the distances of what was last asked for, and asks for more. Nothing asked means done.
    fn advance(&mut self, distances: &[f32]) -> Result<()> {
        for (&node, &distance) in self.asked.iter().zip(distances) {
            self.tally.pay(Link { node, distance });
        }
        self.asked.clear();
        while self.asked.is_empty() {
            let (tally, asked) = (&mut self.tally, &mut self.asked);
            let next = match &mut self.phase {
                Phase::Done { .. } => break,
                Phase::Vantages => self.ask_vantages()?,
                Phase::Triangles(exact) => {
                    (!exact.ask(tally, self.width, asked)?).then_some(Phase::Done { exact: true })
                }
                Phase::Guided(guided) => match guided.ask(tally, self.width, asked)? {
                    guided::Verdict::GoOn => None,
                    guided::Verdict::Enough => Some(Phase::Done { exact: tally.is_complete() }),
                    guided::Verdict::ScanTheRest => Some(Phase::Scan(0)),
                },
                Phase::Scan(next) => {
                    let unknown = (*next..self.space.graph.len() as u32)
                        .filter(|&node| tally.may_answer(node) && tally.distance(node).is_none());
                    asked.extend(unknown.take(SCAN_BATCH));
                    *next = asked.last().map_or(0, |last| last + 1);
                    asked.is_empty().then_some(Phase::Done { exact: true })
                }
            };
            if let Some(next) = next {
                // This also frees the candidates of a search that is done.
                self.phase = next;
            }
        }
        Ok(())
    }

    /// Asks for the vantage objects; once those are known, returns the phase that follows.
    fn ask_vantages(&mut self) -> Result<Option<Phase<'a>>> {
        let usable = self.space.vantages.iter().flatten();
        let count = match self.method {
            Method::Guided(Stop::Steps(_)) | Method::Scan | Method::Triangles | Method::Vantages(_) => usize::MAX,
            Method::Guided(Stop::Budget(calls)) => {
                // Calls to objects that cannot be in the answer must leave enough for the answer.
                let all_count = usable.clone().all(|&node| self.tally.may_answer(node));
                self.space.tuning.prefix.min(calls / 2).min(if all_count {
                    calls
                } else {
                    calls.saturating_sub(self.tally.goal.k)
                })
            }
            Method::Guided(_) => self.space.tuning.prefix,
        };
        if self.tally.goal.k == 0
            || self.tally.population() == 0 && !matches!(self.method, Method::Guided(Stop::Steps(_)))
        {
            return Ok(Some(Phase::Done { exact: true }));
        }
        self.asked.extend(usable.take(count).filter(|&&node| self.tally.distance(node).is_none()));
        if !self.asked.is_empty() {
            return Ok(None);
        }
        Ok(Some(match self.method {
            Method::Scan => Phase::Scan(0),
            Method::Vantages(_) => Phase::Done { exact: false },
            Method::Triangles => {
                Phase::Triangles(Exact::new(self.space.graph, &self.tally, self.known_columns(count))?)
            }
            Method::Guided(stop) => {
                let columns = self.known_columns(count.min(self.space.tuning.prefix));
                Phase::Guided(Box::new(Guided::new(self.space, &self.tally, columns, stop)?))
            }
        }))
    }

    /// The first `count` columns that can be used, each with the query's distance.
    fn known_columns(&self, count: usize) -> Vec<(usize, f32)> {
        let distances = self.space.vantages.iter().map(|vantage| self.tally.distance((*vantage)?));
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
            if ranked.len() >= self.tally.goal.k && ranked.last().is_none_or(|last| next.distance > last.distance) {
                break;
            }
            ranked.extend(self.tally.may_answer(next.node).then_some(next));
        }
        Ok(ranked)
    }
}

/// A walk by d_V, and the power of two by which it scales distances so that their squares fit.
fn euclidean_walk<'a>(graph: &'a Graph, columns: &[(usize, f32)]) -> (Walk<'a>, f32) {
    let largest = columns.iter().fold(0.0, |largest: f32, &(_, own)| largest.max(own));
    let factor = if largest > 0.0 { 1.0 / f32::from_bits(largest.to_bits() & 0x7f80_0000) } else { 1.0 };
    (Walk::new(graph, Norm::Squares, columns.iter().map(|&(column, own)| (column, own, factor)).collect()), factor)
}

/// Runs searches to their end. `pair` gives the oracle's pair for a search's place and a node.
pub(crate) fn drive(
    searches: &mut [Search<'_>],
    oracle: &dyn Oracle,
    pair: impl Fn(usize, u32) -> Pair + Sync,
) -> Result<()> {
    if !oracle.is_quick() {
        return in_lockstep(searches, oracle, pair);
    }
    // One at a time, a search's state stays in its core's cache.
    let alone = |(place, search)| in_lockstep(std::slice::from_mut(search), oracle, |_, node| pair(place, node));
    searches.par_iter_mut().enumerate().try_for_each(alone)
}

fn in_lockstep(searches: &mut [Search<'_>], oracle: &dyn Oracle, pair: impl Fn(usize, u32) -> Pair) -> Result<()> {
    let mut active: Vec<_> = searches.iter_mut().enumerate().map(|(place, search)| (place, search, 0)).collect();
    let (mut pairs, mut distances) = (vec![], vec![]);
    loop {
        active.par_iter_mut().try_for_each(|(_, search, start)| search.advance(&distances[*start..]))?;
        active.retain(|(_, search, _)| !search.asked.is_empty());
        if active.is_empty() {
            return Ok(());
        }
        pairs.clear();
        for (place, search, start) in &mut active {
            *start = pairs.len();
            pairs.extend(search.asked.iter().map(|&node| pair(*place, node)));
        }
        distances = oracle.distances(&pairs)?;
    }
}
