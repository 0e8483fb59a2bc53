//! The first results of stored objects, by short searches that start from their links.

use rayon::prelude::*;

use crate::distances::Ledger;
use crate::error::Result;
use crate::eval::truth::Truth;
use crate::index::Index;
use crate::measure::{Cost, Measure, Measured, Oracle, Pair, Value};
use crate::monitor::go_on;
use crate::search::{Goal, Method, Search, Stop, drive};

const TOGETHER: usize = 512;
/// The links that a search starts from beyond its depth, and the calls that it goes on for: a few, or all it may.
const SPARE_LINKS: usize = 6;
const FEW_STEPS: usize = 16;
const MOST_STEPS: usize = 56;

/// Places, each with its value.
pub(crate) type Top = Vec<(usize, Option<Value>)>;

#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub depth: usize,
    links: usize,
    steps: usize,
}

impl Effort {
    /// Within so many calls an object, if the depth allows.
    pub fn new(depth: usize, allowance: usize) -> Self {
        let links = (depth + SPARE_LINKS).min(allowance).max(depth);
        Self { depth, links, steps: allowance.saturating_sub(links).min(MOST_STEPS) }
    }

    pub fn lighter(self) -> Self {
        Self { steps: self.steps.min(FEW_STEPS), ..self }
    }

    pub fn most_calls(self) -> usize {
        self.links + self.steps
    }
}

/// Asks the truth first, since the ledger does not remember what that has been paid for.
struct Known<'a>(&'a Truth, &'a Ledger<'a>);

impl Oracle for Known<'_> {
    fn cost(&self) -> Cost {
        self.1.cost()
    }

    fn values(&self, pairs: &[Pair]) -> Result<Vec<Value>> {
        let Self(truth, ledger) = self;
        let reverse = |(a, b)| if ledger.spec().is_symmetric() { truth.between((b, a)) } else { None };
        let known = |&pair: &Pair| truth.between(pair).or(reverse(pair));
        let unknown: Vec<_> = pairs.iter().copied().filter(|pair| known(pair).is_none()).collect();
        let mut paid = ledger.values(&unknown)?.into_iter();
        Ok(pairs.iter().filter_map(|pair| known(pair).or_else(|| paid.next())).collect())
    }
}

impl Truth {
    pub(super) fn tops<M: Measure>(
        &self,
        index: &Index<M>,
        ledger: &Ledger<'_>,
        places: &[usize],
        effort: Effort,
        reranks: bool,
    ) -> Result<Vec<Top>> {
        let vantages = index.vantages();
        let oracle = Known(self, ledger);
        let mut tops = vec![];
        let space = index.space(&vantages)?;
        index.monitor.stage("searching from the links", places.len() as u64);
        for places in places.chunks(TOGETHER) {
            go_on(&*index.monitor)?;
            let nodes: Vec<_> = places.iter().map(|&place| self.objects.nodes[place]).collect();
            // A link's own length may be that of the other direction, or stand for a score.
            let mut starts = vec![];
            for &node in &nodes {
                let live = space.graph.near_links(node)?.into_iter().filter(|link| self.place(link.node).is_some());
                starts.push(live.take(effort.links).map(|link| (node, link.node)).collect::<Vec<_>>());
            }
            let mut values = oracle.values(&starts.concat())?.into_iter();
            let search = |(&node, start): (&u32, &Vec<Pair>)| {
                let goal = Goal { scale: self.scale, hidden: Some(node), ..Goal::nearest(effort.depth) };
                let links = start.iter().zip(&mut values).map(|(&(_, node), value)| Measured { node, value });
                let method = Method::Guided(Stop::Budget(effort.most_calls() - start.len()));
                let itself = Measured { node, value: index.spec().values().nearest_possible() };
                Search::new(space, goal.reranked_if(reranks), method, 1).knowing(links.chain([itself]))
            };
            let mut searches: Vec<_> = nodes.iter().zip(&starts).map(search).collect();
            drive(&mut searches, &oracle, |place, node| (nodes[place], node))?;
            let rankings: Vec<_> =
                searches.into_par_iter().map(|search| index.ranking(&search, effort.depth)).collect();
            for ranking in rankings {
                tops.push(
                    ranking?.into_iter().filter_map(|found| Some((self.place(found.node)?, found.value))).collect(),
                );
            }
            ledger.forget();
            index.monitor.advance(places.len() as u64);
        }
        Ok(tops)
    }
}
