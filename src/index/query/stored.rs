//! Queries with stored objects, whose values come from the ledger.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::answer::{Answer, Mode, Ranked};
use super::in_rounds::Findings;
use super::request::{Prepared, Query};
use crate::distances::Ledger;
use crate::error::Result;
use crate::measure::{Measure, Measured, Node};
use crate::search::{Method, Search, in_lockstep};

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
    pub prepared: Prepared,
    /// The query's own, unless a graph is better made exactly.
    pub mode: Mode,
    ledger: Ledger<'a>,
    /// What rounds have found for all objects.
    pub findings: Option<Findings>,
    waiting: Waiting,
    /// Whether each answer has to confirm the objects that it rests on. Otherwise all have been confirmed.
    pub confirms: bool,
}

impl<'a, M: Measure> StoredSearcher<'a, M> {
    /// `nodes` are all that it may be asked for.
    pub fn new(query: &'a Query<'a, M>, prepared: Prepared, ledger: Ledger<'a>, nodes: &[u32]) -> Self {
        let room = if query.index.spec().is_symmetric() { MOST_WAITING } else { 0 };
        let waiting = Waiting { rows: nodes.iter().map(|&node| (node, vec![])).collect(), room };
        Self { query, prepared, mode: query.mode, ledger, findings: None, waiting, confirms: true }
    }

    /// Searches for these nodes together.
    pub fn answer(&mut self, nodes: &[u32]) -> Result<Vec<Ranked>> {
        let final_rows = nodes.iter().map(|&node| self.ledger.final_row(node)).collect::<Result<Option<Vec<_>>>>()?;
        if let Some(rows) = final_rows {
            if let Mode::Default | Mode::Exact = self.mode {
                return nodes.iter().zip(rows).map(|(&node, row)| self.answer_from_row(node, row)).collect();
            }
            // No search can tell another anything new.
            self.waiting.room = 0;
        }
        let answers = match &self.findings {
            Some(findings) if findings.are_final => self.answer_from(findings, nodes),
            _ => self.search_together(nodes),
        };
        self.ledger.forget();
        answers
    }

    /// The node's share of the calls of the rounds.
    pub fn shared_calls(&self, node: Node) -> u64 {
        self.findings.as_ref().map_or(0, |findings| findings.share_of_calls(node))
    }

    fn itself(&self, node: Node) -> Measured {
        Measured { node, value: self.query.index.spec().values().nearest_possible() }
    }

    /// Only re-ranking still makes calls, for what enters an answer unmeasured.
    fn answer_from(&self, findings: &Findings, nodes: &[Node]) -> Result<Vec<Ranked>> {
        let search = |&node: &Node| {
            let known = findings.row(node).chain(self.ledger.still_failed(node)?);
            let search = self.query.search(&self.prepared, Some(node), Mode::Exact, None)?;
            Ok(search.knowing(known).ended(findings.is_whole(node)))
        };
        let mut searches = nodes.par_iter().map(search).collect::<Result<Vec<_>>>()?;
        if !matches!(self.mode, Mode::Budget(_)) {
            in_lockstep(&mut searches, &self.ledger, |place, node| (nodes[place], node))?;
        }
        nodes.iter().zip(&searches).map(|(&node, search)| self.conclude(node, search)).collect()
    }

    fn search_together(&mut self, nodes: &[Node]) -> Result<Vec<Ranked>> {
        let query = self.query;
        let method = query.index.method(self.mode, 0, query.index.len())?;
        let space = query.space_for_shortlists(&self.prepared, self.mode)?;
        let shortlists = nodes.par_iter().map(|&node| space.map_or(Ok(None), |space| space.shortlist_of(node)));
        let shortlists = shortlists.collect::<Result<Vec<_>>>()?;
        let mut searches = vec![];
        for (&node, shortlist) in nodes.iter().zip(&shortlists) {
            let mut known =
                [self.ledger.committed_row(node)?, self.waiting.take(node), vec![self.itself(node)]].concat();
            known.extend(self.findings.iter().flat_map(|findings| findings.row(node)));
            // An exact search finds out by itself which failed pairs matter.
            if !matches!(method, Method::Triangles) {
                known.extend(self.ledger.still_failed(node)?);
            }
            searches.push(query.search(&self.prepared, Some(node), self.mode, shortlist.as_ref())?.knowing(known));
        }
        in_lockstep(&mut searches, &self.ledger, |place, node| (nodes[place], node))?;
        nodes.iter().zip(&searches).for_each(|(&node, search)| self.waiting.note(node, search.measured()));
        nodes.iter().zip(&searches).map(|(&node, search)| self.conclude(node, search)).collect()
    }

    /// The answer of a search that is done, once what it rests on has been checked.
    fn conclude(&self, node: Node, search: &Search<'_>) -> Result<Ranked> {
        let query = self.query;
        query.check_triangles(&self.prepared, node, search, self.ledger.meter.operands)?;
        let ranked = query.ranked(search, self.shared_calls(node) + self.ledger.take_calls_of(node))?;
        if self.confirms {
            let mut used: Vec<_> = ranked.found.iter().map(|found| found.node).collect();
            // An exact answer also rests on the values of what it leaves out.
            if search.is_exact() {
                let removed = &query.index.snapshot().contents.graph.removed;
                used.extend(search.measured().map(|other| other.node).filter(|&other| !removed.contains(other)));
            }
            query.index.confirm(used.into_iter().chain([node]))?;
        }
        Ok(ranked)
    }

    /// The answer from a row that no call can add to. Where it has gaps, those objects keep the ranks that their
    /// vantage vectors give them, and the truly nearest take the other ranks.
    fn answer_from_row(&self, node: Node, mut row: Vec<Measured>) -> Result<Ranked> {
        let query = self.query;
        row.retain(|other| !query.index.snapshot().contents.graph.removed.contains(other.node));
        let search =
            |mode| Result::Ok(query.search(&self.prepared, Some(node), mode, None)?.knowing(row.iter().copied()));
        let mut exact = [query.ended_if_rest_is_no_match(search(Mode::Exact)?)?];
        if exact[0].knows_all() || query.needs_whole_row() {
            in_lockstep(&mut exact, &self.ledger, |_, other| (node, other))?;
            return query.ranked(&exact[0], 0);
        }
        let nearest = query.ranked(&exact[0], 0)?.found;
        let mut answer = query.ranked(&search(Mode::VantageOnly)?.knowing([self.itself(node)]), 0)?;
        for (place, nearer) in answer.found.iter_mut().filter(|found| found.value.is_some()).zip(nearest) {
            *place = nearer;
        }
        Ok(answer)
    }

    /// Checks the measure a last time, so that other commands can use the calls and the audit.
    pub fn finish(self) -> Result<()> {
        self.ledger.check_latest_calls()?;
        self.findings.iter().for_each(|findings| findings.announce(self.query.index));
        Ok(())
    }
}

impl<M: Measure> Query<'_, M> {
    /// Answers for a stored object, which is left out. What the index knows of it costs nothing.
    pub fn to_id(&self, id: &str) -> Result<Answer> {
        let operands = self.index.operands(&[]);
        let node = self.index.node(id)?;
        let prepared = self.prepare(1)?;
        let ledger = self.index.readers_ledger(&operands)?;
        let mut searcher = StoredSearcher::new(self, prepared, ledger, &[node]);
        let answer = self.with_names(searcher.answer(&[node])?.remove(0))?;
        searcher.finish().map(|()| answer)
    }
}
