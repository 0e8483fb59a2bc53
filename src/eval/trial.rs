//! Searches for stored objects as if they were new. Distances are looked up, and counted as calls.

use rayon::prelude::*;

use super::quality::Hits;
use super::{Options, SearchQuality, Truth};
use crate::error::Result;
use crate::index::{Index, Mode};
use crate::measure::{Cost, Measure, Oracle, Pair, Value};
use crate::monitor::go_on;
use crate::search::{Goal, Method, Search, drive};

/// How one search is made.
#[derive(Clone, Copy)]
pub(super) struct Setup {
    pub method: Method,
    pub cost: Cost,
    pub k: usize,
    pub reranks: bool,
}

/// The places that a search has found, best first, and the calls that it would have taken.
pub(super) struct Trial {
    pub found: Vec<usize>,
    pub calls: usize,
}

/// Pairs are a query's place and a node.
struct Lookup<'a> {
    truth: &'a Truth,
    /// For removed vantage objects, which have no place.
    graph: &'a crate::graph::Graph,
    vantages: &'a [Option<u32>],
}

impl Oracle for Lookup<'_> {
    fn values(&self, pairs: &[Pair]) -> Result<Vec<Value>> {
        let value = |&(query, node): &Pair| match self.truth.place(node) {
            Some(place) => Ok(self.truth.row(query as usize)[place]),
            None if query as usize >= self.truth.objects.len() => {
                Ok(self.truth.tests[&(query as usize)].to_removed[&node])
            }
            None => {
                let column = self.vantages.iter().position(|&vantage| vantage == Some(node));
                let vector = self.graph.point(self.truth.objects.nodes[query as usize])?.vector;
                Ok(self.truth.scale.value(vector[column.unwrap_or(0)]))
            }
        };
        pairs.iter().map(value).collect()
    }
}

impl Truth {
    /// The share of the true `k` nearest among these. One that ties with the last counts.
    pub(super) fn recall(&self, query: usize, ranked: &[usize], k: usize) -> f64 {
        let row = self.row(query);
        let truth = self.ranking(query, k);
        let Some(last) = truth.last().map(|&place| row[place]) else { return 1.0 };
        let ties = |places: &[usize]| places.iter().filter(|&&place| row[place] == last).count();
        (ranked.iter().filter(|&&place| row[place] < last).count() + ties(ranked).min(ties(&truth))) as f64
            / truth.len() as f64
    }

    /// A mode's recall and calls for the `k` nearest, and the places that it found.
    pub(crate) fn try_mode<M: Measure>(
        &self,
        index: &Index<M>,
        queries: &[usize],
        mode: Mode,
        k: usize,
    ) -> Result<(SearchQuality, Vec<Vec<usize>>)> {
        let k = k.min(self.objects.others(queries.first().copied().unwrap_or(0)));
        index.method(mode, k, k)?;
        index.monitor.stage("trying queries", queries.len() as u64);
        let trials = queries.par_iter().map(|&query| self.try_one(index, query, mode, false, k));
        let trials = trials.collect::<Result<Vec<_>>>()?;
        let recalls = queries.iter().zip(&trials).map(|(&query, trial)| self.recall(query, &trial.found, k));
        let count = trials.len().max(1) as f64;
        let calls = trials.iter().map(|trial| trial.calls as f64).sum::<f64>() / count;
        let quality = SearchQuality { recall: recalls.sum::<f64>() / count, calls };
        Ok((quality, trials.into_iter().map(|trial| trial.found).collect()))
    }

    /// Searches for a query's `depth` nearest.
    pub(super) fn try_one<M: Measure>(
        &self,
        index: &Index<M>,
        query: usize,
        mode: Mode,
        reranks: bool,
        depth: usize,
    ) -> Result<Trial> {
        go_on(&*index.monitor)?;
        let k = if let Mode::Budget(calls) = mode { depth.min(calls) } else { depth };
        let method = index.method(mode, k, self.objects.others(query))?;
        let trial =
            self.search(index, &index.vantages(), query, Setup { method, cost: index.cost_in(mode), k, reranks })?;
        index.monitor.advance(1);
        Ok(trial)
    }

    /// Prepares for searches with these options. If they re-rank, [`ordered`](Self::ordered) starts with the re-ranked
    /// answer, as deep as any metric but those of a whole ranking looks.
    pub(crate) fn under<M: Measure>(mut self, index: &Index<M>, options: &Options) -> Result<Self> {
        options.mode.check_reranking(options.rerank)?;
        self.trusts_hints = options.trust_hints;
        if !options.rerank {
            return Ok(self);
        }
        let vantages = index.vantages();
        let head = |&query: &usize| {
            go_on(&*index.monitor)?;
            let depth = Hits::depth_needed(self.objects.classmates(query)).max(options.k);
            let setup = Setup { method: Method::Scan, cost: Cost::UNKNOWN, k: depth, reranks: true };
            Ok((query, self.search(index, &vantages, query, setup)?.found))
        };
        self.heads = self.queries.par_iter().map(head).collect::<Result<_>>()?;
        Ok(self)
    }

    pub(super) fn search<M: Measure>(
        &self,
        index: &Index<M>,
        vantages: &[Option<u32>],
        query: usize,
        Setup { method, cost, k, reranks }: Setup,
    ) -> Result<Trial> {
        let hidden = self.objects.nodes.get(query).copied();
        let shortlist = match (method, hidden) {
            (Method::Guided(_), Some(node)) => index.space(vantages)?.shortlist_of(node)?,
            (Method::Guided(_), None) => index.space(vantages)?.shortlist(self.tests[&query].hint.as_deref())?,
            _ => None,
        };
        let goal = Goal { scale: self.scale, hidden, shortlist: shortlist.as_ref(), ..Goal::nearest(k) };
        let goal = Goal { trusts_hints: self.trusts_hints, ..goal }.reranked_if(reranks);
        // A reference object's own column would give its answer away, and no new object has one.
        let mut fair = vantages.to_vec();
        for node in fair.iter_mut().skip(index.snapshot().manifest.chosen) {
            node.take_if(|node| Some(*node) == hidden);
        }
        let mut searches = [Search::new(index.space(&fair)?.costing(cost), goal, method, 1)];
        let lookup = Lookup { truth: self, graph: &index.snapshot().contents.graph, vantages };
        drive(&mut searches, &lookup, |_, node| (query as u32, node))?;
        let found = index.ranking(&searches[0], k)?.into_iter().filter_map(|ranked| self.place(ranked.node)).collect();
        Ok(Trial { found, calls: searches[0].calls() })
    }
}
