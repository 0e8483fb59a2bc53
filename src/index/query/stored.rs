//! Queries with stored objects, whose values come from the ledger.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::answer::{Answer, Mode};
use super::copies::Copies;
use super::request::{Prepared, Query, TOGETHER};
use crate::distances::{Ledger, Numbered};
use crate::error::Result;
use crate::measure::{Measure, Measured, Node};
use crate::search::{Method, in_lockstep};

/// The most values that are held for queries still to come, which is about 1 GiB.
const MOST_WAITING: usize = 1 << 27;

/// Under a symmetric measure, what earlier searches have measured against queries whose turn is
/// still to come. A search that starts from those needs fewer calls.
struct Waiting {
    rows: FxHashMap<Node, Vec<Measured>>,
    room: usize,
}

impl Waiting {
    fn note(&mut self, node: Node, measured: impl Iterator<Item = Measured>) {
        for other in measured {
            if self.room > 0
                && let Some(row) = self.rows.get_mut(&other.node)
            {
                row.push(Measured { node, ..other });
                self.room -= 1;
            }
        }
    }

    fn take(&mut self, node: Node) -> Vec<Measured> {
        let row = self.rows.remove(&node).unwrap_or_default();
        self.room += row.len();
        row
    }
}

/// The searches of one command for stored objects. They share a ledger.
pub(super) struct StoredSearcher<'a, M: Measure> {
    query: &'a Query<'a, M>,
    prepared: Prepared,
    ledger: Ledger<'a>,
    waiting: Waiting,
    /// Whether each answer has to confirm the objects that it rests on. Otherwise all have been confirmed.
    confirms: bool,
}

impl<'a, M: Measure> StoredSearcher<'a, M> {
    /// `nodes` are all that it may be asked for.
    pub fn new(
        query: &'a Query<'a, M>,
        prepared: Prepared,
        operands: &'a Numbered<'a, M>,
        nodes: &[u32],
    ) -> Result<Self> {
        let index = query.index;
        let ledger = index.readers_ledger(operands)?;
        let room = if index.spec().is_symmetric() { MOST_WAITING } else { 0 };
        let waiting = Waiting { rows: nodes.iter().map(|&node| (node, vec![])).collect(), room };
        let confirms = nodes.len() < index.len();
        if !confirms {
            index.confirm(nodes.iter().copied())?;
        }
        Ok(Self { query, prepared, ledger, waiting, confirms })
    }

    /// Searches for these nodes together.
    pub fn answer(&mut self, nodes: &[u32]) -> Result<Vec<Answer>> {
        let final_rows = nodes.iter().map(|&node| self.ledger.final_row(node)).collect::<Result<Option<Vec<_>>>>()?;
        if let Some(rows) = final_rows {
            if let Mode::Default | Mode::Exact = self.query.mode {
                return nodes.iter().zip(rows).map(|(&node, row)| self.answer_from_row(node, row)).collect();
            }
            // No search can tell another anything new.
            self.waiting.room = 0;
        }
        let answers = self.search_together(nodes);
        self.ledger.forget();
        answers
    }

    fn itself(&self, node: Node) -> Measured {
        Measured { node, value: self.query.index.spec().values().nearest_possible() }
    }

    fn search_together(&mut self, nodes: &[Node]) -> Result<Vec<Answer>> {
        let query = self.query;
        let space = query.space_for_shortlists(&self.prepared)?;
        let shortlists = nodes.par_iter().map(|&node| space.map_or(Ok(None), |space| space.shortlist_of(node)));
        let shortlists = shortlists.collect::<Result<Vec<_>>>()?;
        let mut searches = vec![];
        for (&node, shortlist) in nodes.iter().zip(&shortlists) {
            let mut known =
                [self.ledger.committed_row(node)?, self.waiting.take(node), vec![self.itself(node)]].concat();
            // An exact search finds out by itself which failed pairs matter.
            if !matches!(query.index.method(query.mode, 0, query.index.len())?, Method::Triangles) {
                known.extend(self.ledger.still_failed(node)?);
            }
            searches.push(query.search(&self.prepared, Some(node), query.mode, shortlist.as_ref())?.knowing(known));
        }
        in_lockstep(&mut searches, &self.ledger, |place, node| (nodes[place], node))?;
        let removed = &query.index.snapshot().contents.graph.removed;
        let mut answers = vec![];
        for (&node, search) in nodes.iter().zip(&searches) {
            query.check_triangles(&self.prepared, node, search, self.ledger.meter.operands)?;
            if self.confirms {
                let mut used: Vec<_> = query.index.ranking(search, query.k)?.iter().map(|found| found.node).collect();
                // An exact answer also rests on the values of what it leaves out.
                if search.is_exact() {
                    used.extend(search.measured().map(|other| other.node).filter(|&other| !removed.contains(other)));
                }
                query.index.confirm(used.into_iter().chain([node]))?;
            }
            self.waiting.note(node, search.measured());
            answers.push(query.answer(search, self.ledger.take_calls_of(node))?);
        }
        Ok(answers)
    }

    /// The answer from a row that no call can add to. Where it has gaps, those objects keep the ranks that their
    /// vantage vectors give them, and the truly nearest take the other ranks.
    fn answer_from_row(&self, node: Node, mut row: Vec<Measured>) -> Result<Answer> {
        let query = self.query;
        row.retain(|other| !query.index.snapshot().contents.graph.removed.contains(other.node));
        let search =
            |mode| Result::Ok(query.search(&self.prepared, Some(node), mode, None)?.knowing(row.iter().copied()));
        let mut exact = [query.ended_if_rest_is_no_match(search(Mode::Exact)?)?];
        if exact[0].knows_all() || query.needs_whole_row() {
            in_lockstep(&mut exact, &self.ledger, |_, other| (node, other))?;
            return query.answer(&exact[0], 0);
        }
        let nearest = query.answer(&exact[0], 0)?.neighbors;
        let mut answer = query.answer(&search(Mode::VantageOnly)?.knowing([self.itself(node)]), 0)?;
        for (place, nearer) in answer.neighbors.iter_mut().filter(|found| found.measured().is_some()).zip(nearest) {
            *place = nearer;
        }
        Ok(answer)
    }

    /// Checks the measure a last time, so that other commands can use the calls.
    pub fn finish(self) -> Result<()> {
        self.ledger.check_latest_calls()
    }
}

impl<M: Measure> Query<'_, M> {
    /// Answers for a stored object, which is left out. What the index knows of it costs nothing.
    pub fn to_id(&self, id: &str) -> Result<Answer> {
        let operands = self.index.operands(&[]);
        let node = self.index.node(id)?;
        let mut searcher = StoredSearcher::new(self, self.prepare(1)?, &operands, &[node])?;
        let answer = searcher.answer(&[node])?.remove(0);
        searcher.finish().map(|()| answer)
    }

    /// Answers for every stored object, in the order of input, and hands each id and answer to
    /// `each`. It starts from the links, and measures no pair twice.
    pub fn to_all(&self, mut each: impl FnMut(&str, Answer) -> Result<()>) -> Result<()> {
        let index = self.index;
        let operands = index.operands(&[]);
        index.monitor.stage("finding neighbours", index.len() as u64);
        let nodes = index.snapshot().contents.in_order()?;
        let mut prepared = self.prepare(nodes.len())?;
        if !self.options.rerank && matches!(index.method(self.mode, 0, index.len())?, Method::Triangles) {
            prepared.copies = Copies::find(&index.snapshot().contents, &nodes, self.among()?, self.k)?;
        }
        let originals = prepared.copies.as_mut().map(|copies| std::mem::take(&mut copies.original)).unwrap_or_default();
        let mut searcher = StoredSearcher::new(self, prepared, &operands, &nodes)?;
        // The later copies of an object share the answer of the first of them.
        let mut begun = FxHashSet::default();
        let mut shared = FxHashMap::<Node, Answer>::default();
        for turn in nodes.chunks(TOGETHER) {
            let mut searched = turn.to_vec();
            searched.retain(|node| originals.get(node).is_none_or(|&original| begun.insert(original)));
            let mut answers: FxHashMap<_, _> = searched.iter().copied().zip(searcher.answer(&searched)?).collect();
            for node in turn {
                let answer = answers.remove(node).unwrap_or_else(|| shared[&originals[node]].clone());
                if let Some(&original) = originals.get(node) {
                    shared.entry(original).or_insert_with(|| Answer { calls: 0, ..answer.clone() });
                }
                each(operands.catalog.listing(*node)?.id, answer)?;
            }
            index.monitor.advance(turn.len() as u64);
        }
        searcher.finish()
    }
}
