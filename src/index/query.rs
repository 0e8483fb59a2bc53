//! Queries: from what the user asks for to searches, and from their results to answers.

use super::access::Distances;
use super::kept::KeptMatrix;
use super::recalled::Recalled;
use super::stage::check_distances;
use super::{Answer, Index, Mode, Neighbor};
use crate::error::{Error, Result};
use crate::graph::{Link, Nodes};
use crate::measure::Measure;
use crate::search::{Goal, Method, Search, Stop, drive};

/// The recall of a query under a non-metric that names no mode.
const DEFAULT_RECALL: f64 = 0.99;
pub(super) const NO_VANTAGES: &str =
    "the index has no vantage object left to rank by; `vindex optimize` chooses new ones";
/// Queries that advance in lockstep.
const TOGETHER: usize = 32;

/// A node of an answer, and its distance if that is known.
type Ranked = (u32, Option<f32>);

/// A query that is being put together; see [`Index::nearest`].
#[must_use]
pub struct Query<'a, M: Measure> {
    index: &'a Index<M>,
    k: usize,
    radius: Option<f64>,
    label: Option<String>,
    mode: Mode,
    parallel_calls: usize,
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
        Query { index: self, k, radius: None, label: None, mode: Mode::Default, parallel_calls: 1 }
    }

    /// Starts a query for all objects within `radius`, inclusive.
    pub fn within(&self, radius: f64) -> Query<'_, M> {
        self.nearest(usize::MAX).radius(radius)
    }

    /// The search that serves a mode, for the `k` nearest of `population` objects.
    pub(crate) fn method(&self, mode: Mode, k: usize, population: usize) -> Result<Method> {
        let manifest = &self.snapshot.manifest;
        let exact = if manifest.spec.metric { Method::Triangles } else { Method::Scan };
        Ok(match mode {
            Mode::Default if !manifest.spec.metric && !manifest.spec.is_matrix() => {
                return self.method(Mode::Recall(DEFAULT_RECALL), k, population);
            }
            Mode::Default | Mode::Exact => exact,
            Mode::Recall(recall) if !(recall > 0.0 && recall <= 1.0) => {
                return Err(Error::invalid(format!("a recall is above 0 and at most 1, not {recall}")));
            }
            Mode::Recall(recall) => {
                let limits = manifest.tuning.calibration.limits(k.min(population).max(1), recall as f32, self.len());
                if limits.is_some() { Method::Guided(Stop::Recall(recall as f32)) } else { exact }
            }
            Mode::Budget(calls) if calls < k.min(population) => {
                return Err(Error::invalid(format!(
                    "a budget of {calls} calls cannot measure {} neighbours; raise it, or lower k",
                    k.min(population)
                )));
            }
            Mode::Budget(calls) => Method::Guided(Stop::Budget(calls)),
            Mode::VantageOnly => Method::Vantages(manifest.settings.selection),
        })
    }

    /// A search's result as nodes, with ties in the order of input, and whether it is exact.
    pub(crate) fn ranking(&self, search: &Search<'_>, k: usize) -> Result<(Vec<Ranked>, bool)> {
        let (found, catalog) = (search.found()?, &self.snapshot.contents.catalog);
        let keyed = found.ranked.iter().zip(found.distances).map(|(link, distance)| {
            Ok((link.distance.to_bits(), catalog.card(link.node)?.serial, link.node, distance))
        });
        let mut keyed = keyed.collect::<Result<Vec<_>>>()?;
        keyed.sort_unstable_by_key(|&(value, serial, ..)| (value, serial));
        Ok((keyed.into_iter().take(k).map(|(.., node, distance)| (node, distance)).collect(), found.exact))
    }
}

/// What all searches of one query share.
struct Prepared {
    vantages: Vec<Option<u32>>,
    among: Option<Nodes>,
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

    /// Leaves out what is farther than `radius`.
    pub fn radius(self, radius: f64) -> Self {
        Self { radius: Some(radius), ..self }
    }

    /// Looks only among the objects with this label.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Lets a search have this many calls under way: a few more calls, and less waiting.
    pub fn parallel_calls(self, calls: usize) -> Self {
        Self { parallel_calls: calls, ..self }
    }

    /// Answers for one object.
    pub fn to(&self, object: &M::Object) -> Result<Answer> {
        self.to_each(&[("the query", object)]).map(|mut answers| answers.remove(0))
    }

    /// Answers for many objects, using all threads. Their names serve in error messages.
    pub fn to_each(&self, objects: &[(&str, &M::Object)]) -> Result<Vec<Answer>> {
        let (index, prepared) = (self.index, self.prepare()?);
        if index.spec().is_matrix() {
            return Err(Error::invalid(
                "this index was built from a matrix and has no measure, so a query has to bring its \"distances\"",
            ));
        }
        let mut answers = vec![];
        for objects in objects.chunks(TOGETHER) {
            // A query is compared in the form that it would be stored in.
            let stored = |&(name, object)| {
                Ok((
                    name,
                    index
                        .measure
                        .encode(object)
                        .and_then(|bytes| index.measure.decode(&bytes))
                        .map_err(|cause| Error::input(name, cause))?,
                ))
            };
            let queries = objects.iter().map(stored).collect::<Result<Vec<_>>>()?;
            let shelf = index.shelf(&queries);
            let mut searches =
                queries.iter().map(|_| self.search(&prepared, None, self.mode)).collect::<Result<Vec<_>>>()?;
            drive(&mut searches, &index.distances(&shelf), |place, node| ((shelf.catalog.len() + place) as u32, node))?;
            for search in &searches {
                answers.push(self.answer(search, search.calls() as u64)?);
            }
        }
        Ok(answers)
    }

    /// Answers for a stored object, which is left out. What the index knows of it costs nothing.
    pub fn to_id(&self, id: &str) -> Result<Answer> {
        let mut answer = None;
        self.for_stored(&[self.index.node(id)?], |_, found| {
            answer = Some(found);
            Ok(())
        })?;
        answer.ok_or_else(|| Error::UnknownId(id.to_owned()))
    }

    /// Answers for every stored object, in the order of input, and hands each id and answer to
    /// `each`. It starts from the links, and measures no pair twice.
    pub fn to_all(&self, each: impl FnMut(&str, Answer) -> Result<()>) -> Result<()> {
        self.index.monitor.stage("finding neighbours", self.index.len() as u64);
        self.for_stored(&self.index.snapshot.contents.in_order()?, each)
    }

    /// Answers for an object that is known by its distances to stored ones, at no calls. With all
    /// of them the answer is exact; otherwise those to the vantage objects rank it.
    pub fn to_distances(&self, name: &str, distances: &[(String, f64)]) -> Result<Answer> {
        let (contents, mut prepared) = (&self.index.snapshot.contents, self.prepare()?);
        let mut known = vec![];
        for (id, distance) in check_distances(name, distances)? {
            known.extend(contents.find(id)?.map(|node| Link { node, distance }));
        }
        for vantage in &mut prepared.vantages {
            *vantage = vantage.filter(|&node| !contents.graph.removed.contains(node));
        }
        let mut search = self.search(&prepared, None, Mode::Exact)?.knowing(known.iter().copied());
        if !search.knows_all() && (self.mode == Mode::Exact || self.radius.is_some()) {
            return Err(Error::input(
                name,
                "an exact answer, or one within a radius, needs its distance to every object",
            ));
        }
        if !search.knows_all() || self.mode == Mode::VantageOnly {
            if let Some(&node) =
                prepared.vantages.iter().flatten().find(|&&node| known.iter().all(|link| link.node != node))
            {
                let id = contents.catalog.card(node)?.id;
                return Err(Error::input(
                    name,
                    format!("its distance to the vantage object {id:?} is missing; `vindex info` lists them all"),
                ));
            }
            search = self.search(&prepared, None, Mode::VantageOnly)?.knowing(known);
            return self.answer(&search, 0);
        }
        self.answer(&search, 0).map(|answer| Answer { exact: true, ..answer })
    }

    fn for_stored(&self, nodes: &[u32], mut each: impl FnMut(&str, Answer) -> Result<()>) -> Result<()> {
        let (index, graph) = (self.index, &self.index.snapshot.contents.graph);
        let prepared = self.prepare()?;
        let shelf = index.shelf(&[]);
        let distances = index.distances(&shelf);
        let mut recalled = Recalled::new(&index.snapshot, &distances, nodes)?;
        for nodes in nodes.chunks(TOGETHER) {
            if let (Distances::Kept(kept), Mode::Default | Mode::Exact) = (&distances, self.mode) {
                for &node in nodes {
                    let mut known = kept.known(node, graph.len())?;
                    known.retain(|link| !graph.removed.contains(link.node));
                    each(shelf.catalog.card(node)?.id, self.answer_from_row(&prepared, node, known, kept)?)?;
                }
            } else {
                let search =
                    |&node: &u32| Ok(self.search(&prepared, Some(node), self.mode)?.knowing(recalled.start(node)?));
                let mut searches = nodes.iter().map(search).collect::<Result<Vec<_>>>()?;
                drive(&mut searches, &recalled, |place, node| (nodes[place], node))?;
                for (&node, search) in nodes.iter().zip(&searches) {
                    each(shelf.catalog.card(node)?.id, self.answer(search, recalled.paid_by(node))?)?;
                }
            }
            recalled.finish_batch();
            index.monitor.advance(nodes.len() as u64);
        }
        Ok(())
    }

    /// The answer from a stored object's row of the matrix. Where the row has gaps, those objects
    /// keep the ranks that their vantage vectors give them, and the truly nearest take the others.
    fn answer_from_row(
        &self,
        prepared: &Prepared,
        node: u32,
        known: Vec<Link>,
        kept: &KeptMatrix<'_>,
    ) -> Result<Answer> {
        let mut searches = [self.search(prepared, Some(node), Mode::Exact)?.knowing(known.iter().copied())];
        if searches[0].knows_all() || self.mode == Mode::Exact || self.radius.is_some() {
            drive(&mut searches, kept, |_, other| (node, other))?;
            return self.answer(&searches[0], 0);
        }
        let nearest = self.answer(&searches[0], 0)?.neighbors;
        let itself = Link { node, distance: 0.0 };
        let mut answer =
            self.answer(&self.search(prepared, Some(node), Mode::VantageOnly)?.knowing(known).knowing([itself]), 0)?;
        for (place, nearer) in answer.neighbors.iter_mut().filter(|found| found.distance.is_some()).zip(nearest) {
            *place = nearer;
        }
        Ok(answer)
    }

    fn prepare(&self) -> Result<Prepared> {
        let contents = &self.index.snapshot.contents;
        if self.radius.is_some_and(|radius| radius.is_nan() || radius < 0.0) {
            return Err(Error::invalid("a radius has to be a number that is not negative"));
        }
        if self.radius.is_some() && self.mode == Mode::VantageOnly {
            return Err(Error::invalid("a radius needs distances, and the vantage-only rule measures none"));
        }
        let mut among = self.label.as_ref().map(|_| Nodes::default());
        if let Some(among) = &mut among {
            for node in contents.graph.live() {
                if contents.catalog.card(node)?.label == self.label.as_deref() {
                    among.insert(node);
                }
            }
        }
        Ok(Prepared { vantages: self.index.usable_vantages(|node| contents.graph.removed.contains(node))?, among })
    }

    fn search<'s>(&'s self, prepared: &'s Prepared, hidden: Option<u32>, mode: Mode) -> Result<Search<'s>> {
        let radius = self.radius.map_or(f32::INFINITY, |radius| radius as f32);
        let goal = Goal { radius, among: prepared.among.as_ref(), hidden, ..Goal::nearest(self.k) };
        let population = goal.among.map_or(self.index.len().saturating_sub(hidden.iter().len()), Nodes::len);
        if mode == Mode::VantageOnly && population > 0 && prepared.vantages.iter().all(Option::is_none) {
            return Err(Error::invalid(NO_VANTAGES));
        }
        // Within a radius, an empty answer is an answer.
        let method = self.index.method(mode, if self.radius.is_some() { 0 } else { self.k }, population)?;
        Ok(Search::new(self.index.space(&prepared.vantages), goal, method, self.parallel_calls))
    }

    fn answer(&self, search: &Search<'_>, calls: u64) -> Result<Answer> {
        let (ranked, exact) = self.index.ranking(search, self.k)?;
        let neighbor = |(node, distance)| {
            let card = self.index.snapshot.contents.catalog.card(node)?;
            Ok(Neighbor { id: card.id.to_owned(), distance, label: card.label.map(str::to_owned) })
        };
        Ok(Answer { exact, calls, neighbors: ranked.into_iter().map(neighbor).collect::<Result<_>>()? })
    }
}
