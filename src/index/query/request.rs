//! A query as it is put together, and the steps that all its kinds share.

use std::cmp::Reverse;
use std::sync::OnceLock;

use super::answer::{Answer, Mode, Neighbor};
use super::condition::Condition;
use super::copies::Copies;
use super::filter::Filter;
use crate::distances::{Operands, check_triangles};
use crate::error::{Error, Result};
use crate::graph::Nodes;
use crate::hints::Lead;
use crate::index::handle::Index;
use crate::measure::{Cost, Measure, ordinal};
use crate::search::{DEFAULT_RECALL, Goal, Method, Search, Space, Stop};
use crate::store::Manifest;

/// Queries that advance in lockstep.
pub(super) const TOGETHER: usize = 32;

pub(in crate::index) fn no_vantages() -> Error {
    Error::invalid("the index has no vantage object left to rank by").remedied("[optimize] chooses new ones")
}

/// A node of an answer.
#[derive(Clone, Copy)]
pub(crate) struct Ranked {
    pub node: u32,
    /// If it is known.
    pub value: Option<f32>,
    pub relevance: Option<f32>,
}

/// A query that is being put together; see [`Index::nearest`].
#[must_use]
pub struct Query<'a, M: Measure> {
    pub(super) index: &'a Index<M>,
    pub(super) k: usize,
    pub(super) radius: Option<f64>,
    pub(super) at_least: Option<f64>,
    pub(super) filter: Filter,
    needs_label: bool,
    /// What passes, once that has been looked up.
    among: OnceLock<Option<Nodes>>,
    has_meta: bool,
    pub(super) reranks: bool,
    pub(super) trusts_hints: bool,
    pub(super) mode: Mode,
    pub(super) parallel_calls: usize,
}

impl<M: Measure> Index<M> {
    /// Starts a query for the `k` nearest objects.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("index");
    /// # let gap = vindex::measure::from_fn("gap/1", |a: &f64, b: &f64| Ok((a - b).abs()));
    /// # let entries = (0..100).map(|n| vindex::Entry::new(n.to_string(), f64::from(n)).label(["even", "odd"][n as usize % 2]));
    /// # vindex::Builder::new(gap.clone()).build(&path, entries)?;
    /// # let index = vindex::Index::open(&path, gap)?;
    /// let answer = index.nearest(3).recall(0.95).to(&41.2)?;
    /// assert!(answer.calls < 100);
    /// let answer = index.nearest(1).label("even").exact().to(&41.2)?;
    /// assert_eq!(answer.neighbors[0].id, "42");
    /// assert_eq!(index.within(2.0).exact().to_id("7")?.neighbors.len(), 4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn nearest(&self, k: usize) -> Query<'_, M> {
        let (radius, at_least, filter, needs_label, among, has_meta, reranks, mode) = Default::default();
        Query {
            index: self,
            k,
            radius,
            at_least,
            filter,
            needs_label,
            among,
            has_meta,
            reranks,
            trusts_hints: false,
            mode,
            parallel_calls: 1,
        }
    }

    /// Starts a query for all objects within `radius`, inclusive.
    pub fn within(&self, radius: f64) -> Query<'_, M> {
        self.nearest(usize::MAX).radius(radius)
    }

    /// The search that serves a mode, for the `k` nearest of `population` objects.
    pub(crate) fn method(&self, mode: Mode, k: usize, population: usize) -> Result<Method> {
        let manifest = &self.snapshot().manifest;
        let exact = Method::exact(manifest.spec.metric);
        Ok(match mode {
            Mode::Default if !manifest.spec.metric => {
                let calls = self.state.tuning(&*self.monitor)?.usual_calls(k.min(population).max(1), self.len());
                if !self.cost().prefers_scan(calls, population) {
                    return self.method(Mode::Recall(DEFAULT_RECALL.into()), k, population);
                }
                exact
            }
            Mode::Default | Mode::Exact => exact,
            Mode::Recall(recall) if !(recall > 0.0 && recall <= 1.0) => {
                return Err(Error::invalid(format!("a recall is above 0 and at most 1, not {recall}")));
            }
            Mode::Recall(recall) => {
                let rule = self.state.tuning(&*self.monitor)?.stop_rule();
                let limits = rule.and_then(|rule| rule.limits(k.min(population).max(1), recall as f32, self.len()));
                if limits.is_some() { Method::Guided(Stop::Recall(recall as f32)) } else { exact }
            }
            Mode::Budget(calls) if calls < k.min(population) => {
                return Err(Error::invalid(format!(
                    "a budget of {calls} calls cannot measure {} neighbours; raise it, or lower k",
                    k.min(population)
                )));
            }
            Mode::Budget(calls) => Method::Guided(Stop::Budget(calls)),
            Mode::VantageOnly => Method::Vantages(self.state.settings.selection),
        })
    }

    /// A query that names a recall or a budget is after few calls, however quick they are.
    pub(crate) fn cost_in(&self, mode: Mode) -> Cost {
        if let Mode::Default | Mode::Exact = mode { self.cost() } else { Cost::UNKNOWN }
    }

    /// A search's result as nodes, with ties in the order of input, and whether it is exact.
    pub(crate) fn ranking(&self, search: &Search<'_>, k: usize) -> Result<(Vec<Ranked>, bool)> {
        let (found, catalog) = (search.found()?, &self.snapshot().contents.catalog);
        let keyed = found.ranked.iter().zip(found.distances).enumerate().map(|(place, (link, value))| {
            let ranked = Ranked { node: link.node, value, relevance: found.relevances.get(place).copied() };
            Ok((
                (Reverse(ranked.relevance.map(ordinal)), ordinal(link.distance), catalog.listing(link.node)?.serial),
                ranked,
            ))
        });
        let mut keyed = keyed.collect::<Result<Vec<_>>>()?;
        keyed.sort_unstable_by_key(|&(key, _)| key);
        Ok((keyed.into_iter().take(k).map(|(_, ranked)| ranked).collect(), found.exact))
    }
}

/// What all searches of one query share.
pub(super) struct Prepared {
    pub vantages: Vec<Option<u32>>,
    /// In a graph, the copies that no search has to look at.
    pub copies: Option<Copies>,
}

impl<M: Measure> Query<'_, M> {
    /// Sets the mode.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Asks for the true answer.
    pub fn exact(self) -> Self {
        self.mode(Mode::Exact)
    }

    /// Asks for this share of the true answer, on average.
    pub fn recall(self, recall: f64) -> Self {
        self.mode(Mode::Recall(recall))
    }

    /// Allows at most this many calls.
    pub fn budget(self, calls: usize) -> Self {
        self.mode(Mode::Budget(calls))
    }

    /// Ranks by vantage vector alone.
    pub fn vantage_only(self) -> Self {
        self.mode(Mode::VantageOnly)
    }

    /// Orders by the structure of the neighbourhood as well as by distance, which tends to bring
    /// more of the query's own kind. Each neighbour gets a [relevance](Neighbor::relevance).
    pub fn rerank(self) -> Self {
        Self { reranks: true, ..self }
    }

    /// Takes a hint that leads to nothing as proof that nothing is there. Without this, such a query goes on as
    /// if it had no hint, since the hint may be wrong.
    pub fn trust_hints(self) -> Self {
        Self { trusts_hints: true, ..self }
    }

    /// Leaves out what is farther than `radius`.
    pub fn radius(self, radius: f64) -> Self {
        Self { radius: Some(radius), ..self }
    }

    /// Under a similarity, leaves out what scores less than `score`.
    pub fn at_least(self, score: f64) -> Self {
        Self { at_least: Some(score), ..self }
    }

    /// The largest value that the answer may have.
    pub(super) fn limit(&self) -> Option<f32> {
        self.radius.or(self.at_least).map(|limit| self.index.spec().values().turned(limit as f32))
    }

    /// Looks only among the objects with this label, or with any of several.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.filter.labels.push(label.into());
        Self { among: OnceLock::new(), ..self }
    }

    /// Looks only among the objects that have a label, as a [vote](Answer::vote) should.
    pub fn labelled(self) -> Self {
        Self { needs_label: true, among: OnceLock::new(), ..self }
    }

    /// Looks only among the objects whose meta passes this, and any other conditions.
    pub fn only_where(mut self, condition: Condition) -> Self {
        self.filter.conditions.push(condition);
        Self { among: OnceLock::new(), ..self }
    }

    /// Gives each neighbour its [meta](Neighbor::meta).
    pub fn with_meta(self) -> Self {
        Self { has_meta: true, ..self }
    }

    /// The objects that may answer; `None` for all.
    pub(super) fn among(&self) -> Result<Option<&Nodes>> {
        // Not from within the cell: the look-up is parallel, and its threads may come back here.
        if self.among.get().is_none() {
            let _ = self.among.set(self.index.passing(&self.filter, self.needs_label)?);
        }
        Ok(self.among.get().and_then(Option::as_ref))
    }

    /// Lets a search have this many calls under way: a few more calls, and less waiting.
    pub fn parallel_calls(self, calls: usize) -> Self {
        Self { parallel_calls: calls, ..self }
    }

    pub(super) fn prepare(&self) -> Result<Prepared> {
        if self.radius.is_some_and(|radius| radius.is_nan() || radius < 0.0) {
            return Err(Error::invalid("a radius has to be a number that is not negative"));
        }
        match (self.index.spec().similarity, self.radius, self.at_least) {
            (true, Some(_), _) => return Err(Error::invalid("scores have no radius").remedied("use [--at-least=]")),
            (false, _, Some(_)) => {
                return Err(Error::invalid("this index has distances, not scores").remedied("use [--radius=]"));
            }
            (.., Some(score)) if score.is_nan() => return Err(Error::invalid("a least score has to be a number")),
            _ => {}
        }
        if self.limit().is_some() && self.mode == Mode::VantageOnly {
            return Err(Error::invalid("a radius needs distances, and the vantage-only rule measures none"));
        }
        self.mode.check_reranking(self.reranks)?;
        self.among().map(|_| Prepared { vantages: self.index.vantages(), copies: None })
    }

    /// The chosen vantage objects that can be measured.
    pub(super) fn chosen(&self, prepared: &Prepared) -> impl Iterator<Item = u32> {
        prepared.vantages.iter().take(self.index.snapshot().manifest.chosen).flatten().copied()
    }

    /// The space in which a search would follow a lead. An exact one has no use for it.
    pub(super) fn space_for_leads<'s>(&'s self, prepared: &'s Prepared) -> Result<Option<Space<'s>>> {
        let is_guided = matches!(self.index.method(self.mode, 0, self.index.len())?, Method::Guided(_));
        Ok(Some(self.index.space(&prepared.vantages)?).filter(|space| is_guided && space.takes_hints()))
    }

    pub(super) fn search<'s>(&'s self, prepared: &'s Prepared, hidden: Option<u32>, mode: Mode) -> Result<Search<'s>> {
        self.led_search(prepared, hidden, mode, None)
    }

    pub(super) fn led_search<'s>(
        &'s self,
        prepared: &'s Prepared,
        hidden: Option<u32>,
        mode: Mode,
        lead: Option<&'s Lead>,
    ) -> Result<Search<'s>> {
        let (radius, Manifest { scale, .. }) = (self.limit().unwrap_or(f32::INFINITY), &self.index.snapshot().manifest);
        let among = prepared.copies.as_ref().map(|copies| &copies.among).or(self.among()?);
        let goal = Goal { radius, scale: *scale, among, hidden, lead, ..Goal::nearest(self.k) };
        let goal =
            Goal { trusts_hints: self.trusts_hints, ..goal }.reranked_if(self.reranks && mode != Mode::VantageOnly);
        let population = goal.among.map_or(self.index.len().saturating_sub(hidden.iter().len()), Nodes::len);
        if mode == Mode::VantageOnly && population > 0 && self.chosen(prepared).next().is_none() {
            return Err(no_vantages());
        }
        // Within a radius, an empty answer is an answer.
        let method = self.index.method(mode, if self.limit().is_some() { 0 } else { self.k }, population)?;
        let space = self.index.space(&prepared.vantages)?.costing(self.index.cost_in(mode));
        Ok(Search::new(space, goal, method, self.parallel_calls).filling(self.index.cost().batch_overhead()))
    }

    /// Holds a declared metric to what the search of `query` has measured.
    pub(super) fn check_triangles(
        &self,
        prepared: &Prepared,
        query: u32,
        search: &Search<'_>,
        names: &dyn Operands,
    ) -> Result<()> {
        let graph = &self.index.snapshot().contents.graph;
        check_triangles(&self.index.own_spec, graph, &prepared.vantages, query, || search.measured(), names)
    }

    pub(super) fn answer(&self, search: &Search<'_>, calls: u64) -> Result<Answer> {
        let (ranked, exact) = self.index.ranking(search, self.k)?;
        let neighbor = |Ranked { node, value, relevance }| {
            let listing = self.index.snapshot().contents.catalog.listing(node)?;
            let details = self.index.snapshot().objects.details(listing.details.filter(|_| self.has_meta))?;
            let meta = self.has_meta.then(|| details.meta.unwrap_or("null").to_owned());
            Ok(Neighbor::new(&listing, value, relevance, self.index.spec().values(), meta))
        };
        Ok(Answer {
            exact,
            reranked: self.reranks,
            calls,
            neighbors: ranked.into_iter().map(neighbor).collect::<Result<_>>()?,
        })
    }
}
