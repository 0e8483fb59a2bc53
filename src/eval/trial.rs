//! Searches for stored objects as if they were new. Distances are looked up, and counted as calls.

use rayon::prelude::*;

use super::quality::Hits;
use super::{Options, SearchQuality, Truth};
use crate::error::Result;
use crate::index::{Index, Mode};
use crate::measure::{Cost, Measure, Oracle, Pair, Value};
use crate::monitor::go_on;
use crate::search::{Goal, Method, Search, drive};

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
        let last = truth.last().map_or(Value(0.0), |&place| row[place]);
        let ties = |places: &[usize]| places.iter().filter(|&&place| row[place] == last).count();
        (ranked.iter().filter(|&&place| row[place] < last).count() + ties(ranked).min(ties(&truth))) as f64
            / k.max(1) as f64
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
        let trials = self.try_each(
            index,
            queries,
            (mode, false),
            |_| k,
            |query, ranked, calls| (self.recall(query, &ranked, k), calls as f64, ranked),
        )?;
        let mean = |value: fn(&(f64, f64, Vec<usize>)) -> f64| {
            trials.iter().map(value).sum::<f64>() / trials.len().max(1) as f64
        };
        Ok((
            SearchQuality { recall: mean(|trial| trial.0), calls: mean(|trial| trial.1) },
            trials.into_iter().map(|trial| trial.2).collect(),
        ))
    }

    /// Searches for each query's `depth` nearest, and gives `judge` the places found and the calls.
    pub(super) fn try_each<M: Measure, T: Send>(
        &self,
        index: &Index<M>,
        queries: &[usize],
        (mode, reranks): (Mode, bool),
        depth: impl Fn(usize) -> usize + Sync,
        judge: impl Fn(usize, Vec<usize>, usize) -> T + Sync,
    ) -> Result<Vec<T>> {
        let vantages = index.vantages();
        index.monitor.stage("trying queries", queries.len() as u64);
        let trial = |&query: &usize| {
            go_on(&*index.monitor)?;
            let k = if let Mode::Budget(calls) = mode { depth(query).min(calls) } else { depth(query) };
            let method = (index.method(mode, k, self.objects.others(query))?, index.cost_in(mode));
            let (ranked, calls) = self.search(index, &vantages, query, method, k, reranks)?;
            index.monitor.advance(1);
            Ok(judge(query, ranked, calls))
        };
        queries.par_iter().map(trial).collect()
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
            Ok((query, self.search(index, &vantages, query, (Method::Scan, Cost::UNKNOWN), depth, true)?.0))
        };
        self.heads = self.queries.par_iter().map(head).collect::<Result<_>>()?;
        Ok(self)
    }

    pub(super) fn search<M: Measure>(
        &self,
        index: &Index<M>,
        vantages: &[Option<u32>],
        query: usize,
        (method, cost): (Method, Cost),
        k: usize,
        reranks: bool,
    ) -> Result<(Vec<usize>, usize)> {
        let hidden = self.objects.nodes.get(query).copied();
        let lead = match (method, hidden) {
            (Method::Guided(_), Some(node)) => index.space(vantages)?.lead_of(node)?,
            (Method::Guided(_), None) => index.space(vantages)?.lead(self.tests[&query].hint.as_deref())?,
            _ => None,
        };
        let goal = Goal { scale: self.scale, hidden, lead: lead.as_ref(), ..Goal::nearest(k) };
        let goal = Goal { trusts_hints: self.trusts_hints, ..goal }.reranked_if(reranks);
        // A reference object's own column would give its answer away, and no new object has one.
        let mut fair = vantages.to_vec();
        fair.iter_mut()
            .skip(index.snapshot().manifest.chosen)
            .filter(|node| **node == hidden)
            .for_each(|node| *node = None);
        let mut searches = [Search::new(index.space(&fair)?.costing(cost), goal, method, 1)];
        drive(&mut searches, &Lookup { truth: self, graph: &index.snapshot().contents.graph, vantages }, |_, node| {
            (query as u32, node)
        })?;
        let ranked = index.ranking(&searches[0], k)?;
        Ok((ranked.into_iter().filter_map(|ranked| self.place(ranked.node)).collect(), searches[0].calls()))
    }
}
