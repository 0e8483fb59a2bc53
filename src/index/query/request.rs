//! A query as it is put together, and the steps that all its kinds share.

use std::sync::OnceLock;

use super::answer::{Answer, Mode, Neighbor, Ranked};
use super::condition::Condition;
use super::copies::Copies;
use super::filter::Filter;
use super::options::QueryOptions;
use crate::distances::{Operands, check_triangles};
use crate::error::{Error, Result};
use crate::graph::{Graph, Nodes};
use crate::hints::Shortlist;
use crate::index::handle::Index;
use crate::measure::{Cost, Measure, Value};
use crate::search::{DEFAULT_K, DEFAULT_RECALL, Found, Goal, Method, Search, Space, Stop};

/// Queries that advance in lockstep.
pub(super) const TOGETHER: usize = 32;

pub(in crate::index) fn no_vantages() -> Error {
    Error::invalid("the index has no vantage object to rank by").remedied("[optimize] chooses new ones")
}

/// A query that is being put together; see [`Index::nearest`].
#[must_use]
pub struct Query<'a, M: Measure> {
    pub(super) index: &'a Index<M>,
    pub(super) k: usize,
    pub(super) mode: Mode,
    /// All else that it asks for.
    pub(super) options: QueryOptions,
    /// The objects that pass its filters, once those have been looked up.
    among: OnceLock<Option<Nodes>>,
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
        Query { index: self, k, mode: Mode::Default, options: QueryOptions::default(), among: OnceLock::new() }
    }

    /// Starts the query that `options` describe. They have a few choices that [`Query`] has no method for.
    pub fn query(&self, options: &QueryOptions) -> Result<Query<'_, M>> {
        let k = options.k.unwrap_or(if options.radius.or(options.at_least).is_some() { usize::MAX } else { DEFAULT_K });
        Ok(Query { mode: options.mode()?, options: options.clone(), ..self.nearest(k) })
    }

    /// Starts a query for all objects within `radius`, inclusive.
    pub fn within(&self, radius: f64) -> Query<'_, M> {
        self.nearest(usize::MAX).radius(radius)
    }

    /// The search that serves a mode, for the `k` nearest of `population` objects.
    pub(crate) fn method(&self, mode: Mode, k: usize, population: usize) -> Result<Method> {
        let exact = Method::exact(self.spec().metric);
        let k = k.min(population);
        let tuning = || self.state.tuning(&*self.monitor);
        Ok(match mode {
            Mode::Default if !self.spec().metric => {
                let prefers_scan = self.cost().prefers_scan(tuning()?.usual_calls(k.max(1), self.len()), population);
                if prefers_scan { exact } else { self.method(Mode::Recall(DEFAULT_RECALL.into()), k, population)? }
            }
            Mode::Default | Mode::Exact => exact,
            Mode::Recall(recall) if !(recall > 0.0 && recall <= 1.0) => {
                return Err(Error::invalid(format!("a recall is above 0 and at most 1, not {recall}")));
            }
            Mode::Recall(recall) => {
                let limits = tuning()?.stop_rule().and_then(|rule| rule.limits(k.max(1), recall as f32, self.len()));
                if limits.is_some() { Method::Guided(Stop::Recall(recall as f32)) } else { exact }
            }
            Mode::Budget(calls) if calls < k => {
                let cause = format!("a budget of {calls} calls cannot measure {k} neighbours; raise it, or lower k");
                return Err(Error::invalid(cause));
            }
            Mode::Budget(calls) => Method::Guided(Stop::Budget(calls)),
            Mode::VantageOnly => Method::Vantages(self.state.settings.selection),
        })
    }

    /// A query that names a recall or a budget is after few calls, however quick they are.
    pub(crate) fn cost_in(&self, mode: Mode) -> Cost {
        if let Mode::Default | Mode::Exact = mode { self.cost() } else { Cost::UNKNOWN }
    }

    /// The `k` best that a search has found, with ties in the order of input.
    pub(crate) fn ranking(&self, search: &Search<'_>, k: usize) -> Result<Vec<Found>> {
        let with_serial = |found: Found| Ok((found, self.snapshot().contents.catalog.listing(found.node)?.serial));
        let mut ranked = search.found()?.into_iter().map(with_serial).collect::<Result<Vec<_>>>()?;
        ranked.sort_unstable_by_key(|&(found, serial)| (found.rank, serial));
        Ok(ranked.into_iter().take(k).map(|(found, _)| found).collect())
    }
}

/// What all searches of one query share.
pub(super) struct Prepared {
    pub vantages: Vec<Option<u32>>,
    /// The vectors and links that rounds have made, which take the place of the index's own.
    pub graph: Option<Graph>,
    /// In a graph, the copies that no search has to look at.
    pub copies: Option<Copies>,
    /// The calls that each search has under way.
    width: usize,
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

    /// Orders by the structure of the neighbourhood as well as by distance, which tends to bring
    /// more of the query's own kind. Each neighbour gets a [relevance](Neighbor::relevance).
    pub fn rerank(self) -> Self {
        Self { options: QueryOptions { rerank: true, ..self.options }, ..self }
    }

    /// In a [graph](Self::to_all), keeps only the neighbours that have the object among their own.
    pub fn mutual(self) -> Self {
        Self { options: QueryOptions { mutual: true, ..self.options }, ..self }
    }

    /// Leaves out what is farther than `radius`.
    pub fn radius(self, radius: f64) -> Self {
        Self { options: QueryOptions { radius: Some(radius), ..self.options }, ..self }
    }

    /// Under a similarity, leaves out what scores less than `score`.
    pub fn at_least(self, score: f64) -> Self {
        Self { options: QueryOptions { at_least: Some(score), ..self.options }, ..self }
    }

    /// Looks only among the objects with this label, or with any of several.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.options.labels.push(label.into());
        Self { among: OnceLock::new(), ..self }
    }

    /// Looks only among the objects whose meta passes this, and any other conditions.
    pub fn only_where(mut self, condition: Condition) -> Self {
        self.options.conditions.push(condition);
        Self { among: OnceLock::new(), ..self }
    }

    /// The largest value that the answer may have.
    pub(super) fn limit(&self) -> Option<Value> {
        self.options.radius.or(self.options.at_least).map(|limit| self.index.spec().values().value(limit as f32))
    }

    /// Whether vantage vectors cannot stand in for values that are missing.
    pub(super) fn needs_whole_row(&self) -> bool {
        self.mode == Mode::Exact || self.limit().is_some() || self.options.rerank
    }

    /// The objects that may answer; `None` for all.
    pub(super) fn among(&self) -> Result<Option<&Nodes>> {
        // They are looked up outside the cell, since that is parallel, and its threads may come back here.
        if self.among.get().is_none() {
            let QueryOptions { label, labels, conditions, labelled, .. } = &self.options;
            let filter =
                Filter { labels: label.iter().chain(labels).cloned().collect(), conditions: conditions.clone() };
            let _ = self.among.set(self.index.passing(&filter, *labelled)?);
        }
        Ok(self.among.get().and_then(Option::as_ref))
    }

    /// Refuses a query that makes no sense, before any call is made. It is for so many `searches`.
    pub(super) fn prepare(&self, searches: usize) -> Result<Prepared> {
        if self.options.mutual {
            return Err(Error::invalid("only a graph has mutual neighbours").remedied("leave out [--mutual]"));
        }
        self.prepare_for_graph(searches)
    }

    pub(super) fn prepare_for_graph(&self, searches: usize) -> Result<Prepared> {
        let QueryOptions { radius, at_least, rerank, .. } = self.options;
        let has_scores = self.index.spec().similarity;
        if radius.is_some_and(|radius| radius.is_nan() || radius < 0.0) {
            return Err(Error::invalid("a radius has to be a number that is not negative"));
        } else if has_scores && radius.is_some() {
            return Err(Error::invalid("scores have no radius").remedied("use [--at-least=]"));
        } else if !has_scores && at_least.is_some() {
            return Err(Error::invalid("this index has distances, not scores").remedied("use [--radius=]"));
        } else if at_least.is_some_and(f64::is_nan) {
            return Err(Error::invalid("a least score has to be a number"));
        } else if self.limit().is_some() && self.mode == Mode::VantageOnly {
            return Err(Error::invalid("a radius needs distances, and the vantage-only rule measures none"));
        }
        self.mode.check_reranking(rerank)?;
        let share = self.index.own_spec.calling.parallel_calls.div_ceil(searches.clamp(1, TOGETHER));
        let width = self.options.parallel_calls.unwrap_or(share);
        self.among().map(|_| Prepared { vantages: self.index.vantages(), graph: None, copies: None, width })
    }

    /// The graph that its searches walk.
    pub(super) fn graph<'s>(&'s self, prepared: &'s Prepared) -> &'s Graph {
        prepared.graph.as_ref().unwrap_or(&self.index.snapshot().contents.graph)
    }

    /// The chosen vantage objects that can be measured.
    pub(super) fn chosen(&self, prepared: &Prepared) -> impl Iterator<Item = u32> {
        prepared.vantages.iter().take(self.index.snapshot().manifest.chosen).flatten().copied()
    }

    /// The space in which a search would follow a shortlist. An exact one has no use for it.
    pub(super) fn space_for_shortlists<'s>(&'s self, prepared: &'s Prepared, mode: Mode) -> Result<Option<Space<'s>>> {
        let is_guided = matches!(self.index.method(mode, 0, self.index.len())?, Method::Guided(_));
        Ok(Some(self.index.space(&prepared.vantages)?).filter(|space| is_guided && space.takes_hints()))
    }

    /// Starts a search. `hidden` is the query's own node, if it has one.
    pub(super) fn search<'s>(
        &'s self,
        prepared: &'s Prepared,
        hidden: Option<u32>,
        mode: Mode,
        shortlist: Option<&'s Shortlist>,
    ) -> Result<Search<'s>> {
        let among = prepared.copies.as_ref().map(|copies| &copies.among).or(self.among()?);
        let scale = self.index.snapshot().manifest.scale;
        let goal =
            Goal { scale, among, hidden, shortlist, trusts_hints: self.options.trust_hints, ..Goal::nearest(self.k) };
        let goal = self.limit().map_or(goal, |limit| goal.within(limit));
        let goal = goal.reranked_if(self.options.rerank && mode != Mode::VantageOnly);
        let population = goal.among.map_or(self.index.len().saturating_sub(hidden.iter().len()), Nodes::len);
        if mode == Mode::VantageOnly && population > 0 && self.chosen(prepared).next().is_none() {
            return Err(no_vantages());
        }
        // Within a radius, an empty answer is an answer.
        let mut method = self.index.method(mode, if self.limit().is_some() { 0 } else { self.k }, population)?;
        let graph = self.graph(prepared);
        if matches!(method, Method::Triangles) && self.index.is_lazy() && graph.shape.columns == 0 {
            method = Method::Scan;
        }
        let space = self.index.space(&prepared.vantages)?.costing(self.index.cost_in(mode));
        let search = Search::new(space.over(graph, space.hints), goal, method, prepared.width);
        Ok(search.filling(self.index.cost().batch_overhead()))
    }

    /// Holds a declared metric to what the search of `query` has measured.
    pub(super) fn check_triangles(
        &self,
        prepared: &Prepared,
        query: u32,
        search: &Search<'_>,
        operands: &dyn Operands,
    ) -> Result<()> {
        let ceiling = self.index.snapshot().manifest.scale.ceiling;
        check_triangles(self.graph(prepared), &prepared.vantages, ceiling, query, || search.known_distances(), operands)
    }

    pub(super) fn ranked(&self, search: &Search<'_>, calls: u64) -> Result<Ranked> {
        let failed = search.failed();
        let exact = search.is_exact() && failed == 0 && !self.index.state.noise().blurs_answers();
        Ok(Ranked { found: self.index.ranking(search, self.k)?, exact, failed, calls })
    }

    pub(super) fn answer(&self, search: &Search<'_>, calls: u64) -> Result<Answer> {
        self.with_names(self.ranked(search, calls)?)
    }

    /// Looks up the neighbours' ids, labels and meta.
    pub(super) fn with_names(&self, Ranked { found, exact, failed, calls }: Ranked) -> Result<Answer> {
        let snapshot = self.index.snapshot();
        let neighbor = |found: Found| {
            let listing = snapshot.contents.catalog.listing(found.node)?;
            let mut neighbor = Neighbor::new(&listing, found, self.index.spec().values());
            if self.options.meta {
                neighbor.meta = Some(snapshot.objects.details(listing.details)?.meta.unwrap_or("null").to_owned());
            }
            Ok(neighbor)
        };
        let neighbors = found.into_iter().map(neighbor).collect::<Result<_>>()?;
        Ok(Answer { exact, reranked: self.options.rerank, failed, calls, neighbors })
    }
}
