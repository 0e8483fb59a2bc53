//! Queries with stored objects, whose distances come from the ledger.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::answer::{Answer, Mode};
use super::copies::Copies;
use super::request::{Prepared, Query, TOGETHER};
use crate::distances::{Ledger, Numbered};
use crate::error::Result;
use crate::graph::Link;
use crate::measure::Measure;
use crate::search::{Method, in_lockstep};

/// The most distances that are held for queries still to come, which is about 1 GiB.
const MOST_WAITING: usize = 1 << 27;

/// Under a symmetric measure, what earlier searches have measured against queries whose turn is
/// still to come. A search that starts from those needs fewer calls.
struct Waiting {
    links: FxHashMap<u32, Vec<Link>>,
    room: usize,
}

impl Waiting {
    fn note(&mut self, node: u32, measured: Vec<Link>) {
        for link in measured {
            if let Some(links) = self.links.get_mut(&link.node).filter(|_| self.room > 0) {
                links.push(Link { node, ..link });
                self.room -= 1;
            }
        }
    }

    fn take(&mut self, node: u32) -> Vec<Link> {
        let links = self.links.remove(&node).unwrap_or_default();
        self.room += links.len();
        links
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
        let room = if index.spec().is_symmetric() && ledger.matrix().is_none() { MOST_WAITING } else { 0 };
        let waiting = Waiting { links: nodes.iter().map(|&node| (node, vec![])).collect(), room };
        let confirms = nodes.len() < index.len();
        if !confirms {
            index.confirm(nodes.iter().copied())?;
        }
        Ok(Self { query, prepared, ledger, waiting, confirms })
    }

    /// Searches for these nodes together.
    pub fn answer(&mut self, nodes: &[u32]) -> Result<Vec<Answer>> {
        let Self { query, prepared, ledger, waiting, confirms } = self;
        let answers = if ledger.matrix().is_some() && matches!(query.mode, Mode::Default | Mode::Exact) {
            nodes.iter().map(|&node| query.answer_from_row(prepared, node, ledger)).collect()
        } else {
            query.search_together(prepared, nodes, ledger, waiting, *confirms)
        };
        ledger.forget();
        answers
    }

    /// Checks the measure a last time, so that other commands can use the calls.
    pub fn finish(self) -> Result<()> {
        self.ledger.vouch()
    }
}

impl<M: Measure> Query<'_, M> {
    /// Answers for a stored object, which is left out. What the index knows of it costs nothing.
    pub fn to_id(&self, id: &str) -> Result<Answer> {
        let operands = self.index.operands(&[]);
        let node = self.index.node(id)?;
        let mut searcher = StoredSearcher::new(self, self.prepare()?, &operands, &[node])?;
        let answer = searcher.answer(&[node])?.remove(0);
        searcher.finish().map(|()| answer)
    }

    /// Answers for every stored object, in the order of input, and hands each id and answer to
    /// `each`. It starts from the links, and measures no pair twice.
    pub fn to_all(&self, mut each: impl FnMut(&str, Answer) -> Result<()>) -> Result<()> {
        let (index, operands) = (self.index, self.index.operands(&[]));
        index.monitor.stage("finding neighbours", index.len() as u64);
        let (nodes, mut prepared) = (index.snapshot().contents.in_order()?, self.prepare()?);
        if !self.reranks && matches!(index.method(self.mode, 0, index.len())?, Method::Triangles) {
            prepared.copies = Copies::find(&index.snapshot().contents, &nodes, self.among()?, self.k)?;
        }
        let originals = prepared.copies.as_mut().map(|copies| std::mem::take(&mut copies.original)).unwrap_or_default();
        let mut searcher = StoredSearcher::new(self, prepared, &operands, &nodes)?;
        // The later copies of an object share the answer of the first of them.
        let (mut begun, mut shared) = (FxHashSet::default(), FxHashMap::<u32, Answer>::default());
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

    fn itself(&self, node: u32) -> Link {
        Link { node, distance: self.index.spec().values().nearest_possible() }
    }

    fn search_together(
        &self,
        prepared: &Prepared,
        nodes: &[u32],
        ledger: &Ledger<'_>,
        waiting: &mut Waiting,
        confirms: bool,
    ) -> Result<Vec<Answer>> {
        let space = self.space_for_leads(prepared)?;
        let leads = nodes.par_iter().map(|&node| space.map_or(Ok(None), |space| space.lead_of(node)));
        let leads = leads.collect::<Result<Vec<_>>>()?;
        let search = |(place, &node): (usize, &u32)| {
            let known = ledger.committed_row(node)?.into_iter().chain(waiting.take(node)).chain([self.itself(node)]);
            Ok(self.led_search(prepared, Some(node), self.mode, leads[place].as_ref())?.knowing(known))
        };
        let mut searches = nodes.iter().enumerate().map(search).collect::<Result<Vec<_>>>()?;
        in_lockstep(&mut searches, ledger, |place, node| (nodes[place], node))?;
        let (mut answers, removed) = (vec![], &self.index.snapshot().contents.graph.removed);
        for (&node, search) in nodes.iter().zip(&searches) {
            self.check_triangles(prepared, node, search, ledger.meter.operands)?;
            let measured = search.measured();
            if confirms {
                // An exact answer also rests on the distances of what it leaves out.
                let (ranked, is_exact) = self.index.ranking(search, self.k)?;
                let others =
                    measured.iter().map(|link| link.node).filter(|&other| is_exact && !removed.contains(other));
                self.index.confirm(ranked.into_iter().map(|ranked| ranked.node).chain(others).chain([node]))?;
            }
            waiting.note(node, measured);
            answers.push(self.answer(search, ledger.paid_by(node))?);
        }
        Ok(answers)
    }

    /// The answer from a stored object's row of the matrix. Where the row has gaps, those objects
    /// keep the ranks that their vantage vectors give them, and the truly nearest take the others.
    fn answer_from_row(&self, prepared: &Prepared, node: u32, ledger: &Ledger<'_>) -> Result<Answer> {
        let mut known = ledger.committed_row(node)?;
        known.retain(|link| !self.index.snapshot().contents.graph.removed.contains(link.node));
        let mut searches = [self.search(prepared, Some(node), Mode::Exact)?.knowing(known.iter().copied())];
        if searches[0].knows_all() || self.mode == Mode::Exact || self.limit().is_some() || self.reranks {
            in_lockstep(&mut searches, ledger, |_, other| (node, other))?;
            return self.answer(&searches[0], 0);
        }
        let nearest = self.answer(&searches[0], 0)?.neighbors;
        let mut answer = self.answer(
            &self.search(prepared, Some(node), Mode::VantageOnly)?.knowing(known).knowing([self.itself(node)]),
            0,
        )?;
        for (place, nearer) in answer.neighbors.iter_mut().filter(|found| found.measured().is_some()).zip(nearest) {
            *place = nearer;
        }
        Ok(answer)
    }
}
