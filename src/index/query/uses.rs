//! What is made of answers: the label that neighbours vote for, and groups of near-duplicates.

use std::cell::RefCell;

use serde::Serialize;

use super::answer::Answer;
use super::request::Query;
use crate::error::{Error, Result};
use crate::graph::Nodes;
use crate::measure::Measure;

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
    /// Lets the neighbours vote. With [`Query::labelled`], each of them has a vote.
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
        if self.reranks {
            return Err(Error::invalid("groups go by distance alone").remedied("leave out [--rerank]"));
        } else if self.limit().is_none() {
            return Err(
                Error::invalid("groups need a limit").remedied("give a [--radius=], or for scores [--at-least=]")
            );
        }
        let (index, among, grouped, mut is_exact) = (self.index, self.among()?, RefCell::new(Nodes::default()), true);
        let mut nodes = index.snapshot().contents.in_order()?;
        nodes.retain(|&node| among.is_none_or(|among| among.contains(node)));
        index.monitor.stage("finding groups", nodes.len() as u64);
        let is_free = |node| !grouped.borrow().contains(node);
        self.for_stored(&nodes, is_free, |id, answer| {
            let ids = std::iter::once(id.to_owned()).chain(answer.neighbors.into_iter().map(|neighbor| neighbor.id));
            let mut members = ids.map(|id| Ok((index.node(&id)?, id))).collect::<Result<Vec<_>>>()?;
            let is_first_free = is_free(members[0].0);
            members.retain(|member| is_first_free && is_free(member.0));
            is_exact &= answer.exact;
            if members.len() < 2 {
                return Ok(());
            }
            members.iter().for_each(|member| grouped.borrow_mut().insert(member.0));
            each(members.into_iter().map(|member| member.1).collect())
        })?;
        Ok(is_exact)
    }
}
