//! What is made of answers: the label that neighbours vote for, and groups of near-duplicates.

use serde::Serialize;

use super::answer::Answer;
use super::request::{Query, TOGETHER};
use crate::error::{Error, Result};
use crate::graph::Nodes;
use crate::measure::Measure;

/// So many harmless searches in a row allow one more at a time. At most a fifth of the searches are then wasted.
const HARMLESS_PER_SEARCH: usize = 4;

/// The label that most of an [`Answer`]'s neighbours have.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Vote {
    /// `None` if no neighbour has one. Of labels with as many votes, that of the nearest wins.
    pub label: Option<String>,
    /// Its share of the votes.
    pub share: f64,
    /// The calls to the measure that the answer took.
    pub calls: u64,
}

impl Answer {
    /// Lets the neighbours vote. With [`labelled`](crate::QueryOptions::labelled), each of them has a vote.
    pub fn vote(&self) -> Vote {
        let labels = || self.neighbors.iter().filter_map(|neighbor| neighbor.label.as_ref());
        let mut votes = std::collections::HashMap::<_, usize>::new();
        labels().for_each(|label| *votes.entry(label).or_default() += 1);
        let label = labels().min_by_key(|label| std::cmp::Reverse(votes[label]));
        let share = label.map_or(0.0, |label| votes[label] as f64 / labels().count() as f64);
        Vote { label: label.cloned(), share, calls: self.calls }
    }
}

impl<M: Measure> Query<'_, M> {
    /// Hands `each` the ids of each group of near-duplicates, and returns whether all searches were exact.
    ///
    /// In the order of input, an object that is in no group yet starts one with all such objects within the
    /// [radius](Self::radius), the nearest first. One that finds none is no group.
    pub fn groups(&self, mut each: impl FnMut(Vec<String>) -> Result<()>) -> Result<bool> {
        if self.options.rerank {
            return Err(Error::invalid("groups go by distance alone").remedied("leave out [--rerank]"));
        } else if self.limit().is_none() {
            return Err(
                Error::invalid("groups need a limit").remedied("give a [--radius=], or for scores [--at-least=]")
            );
        }
        let index = self.index;
        let among = self.among()?;
        let operands = index.operands(&[]);
        let mut nodes = index.snapshot().contents.in_order()?;
        nodes.retain(|&node| among.is_none_or(|among| among.contains(node)));
        self.prepare(nodes.len())?;
        let mut searcher = self.searcher_for_all(&operands, &nodes, true)?;
        index.monitor.stage("finding groups", nodes.len() as u64);
        let mut grouped = Nodes::default();
        let mut is_exact = true;
        let mut rest = &nodes[..];
        // A search is wasted if one beside it takes its object into a group. Copies often come in a row, so few
        // searches go together until many in a row have taken none of the objects that follow them.
        let mut harmless = 0;
        while !rest.is_empty() {
            let mut turn = vec![];
            while turn.len() < (1 + harmless / HARMLESS_PER_SEARCH).min(TOGETHER)
                && let Some(&node) = rest.split_off_first()
            {
                if !grouped.contains(node) {
                    turn.push(node);
                }
                index.monitor.advance(1);
            }
            for (&node, answer) in turn.iter().zip(searcher.answer(&turn)?) {
                is_exact &= answer.exact;
                harmless += 1;
                if grouped.contains(node) {
                    continue;
                }
                let mut members: Vec<_> =
                    [node].into_iter().chain(answer.found.iter().map(|found| found.node)).collect();
                members.retain(|&member| !grouped.contains(member));
                if members.len() < 2 {
                    continue;
                }
                let following = || turn.iter().chain(rest.iter().take(TOGETHER));
                if members[1..].iter().any(|member| following().any(|other| other == member)) {
                    harmless = 0;
                }
                members.iter().for_each(|&member| grouped.insert(member));
                let id = |member| Ok(operands.catalog.listing(member)?.id.to_owned());
                each(members.into_iter().map(id).collect::<Result<_>>()?)?;
            }
        }
        searcher.finish().map(|()| is_exact)
    }
}
