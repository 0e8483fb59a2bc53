//! Holds rankings against the labels.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::quality::{Hits, Quality};
use super::truth::{Population, Truth};
use super::{Options, SearchQuality};
use crate::error::Result;
use crate::index::{Index, Mode};
use crate::measure::Measure;

/// The queries that have others of their class, each with its quality and its first results.
pub(super) struct Scored {
    pub queries: Vec<usize>,
    pub qualities: Vec<Quality>,
    pub rankings: Vec<Vec<usize>>,
    pub search: SearchQuality,
}

impl Truth {
    pub(super) fn scored<M: Measure>(&self, index: &Index<M>, options: &Options) -> Result<Scored> {
        let objects = &self.objects;
        let queries: Vec<_> = self.queries.iter().copied().filter(|&place| objects.classmates(place) > 0).collect();
        let (search, mut rankings) = self.try_mode(index, &queries, options.mode, options.k)?;
        let asked = (options.mode, options.rerank);
        match asked {
            (Mode::Default | Mode::Exact, true) => {
                rankings = queries.par_iter().map(|&query| self.ordered(query, options.k)).collect()
            }
            (_, true) => rankings = self.try_each(index, &queries, asked, |_| options.k, |_, ranked, _| ranked)?,
            _ => {}
        }
        let others = objects.others(queries.first().copied().unwrap_or(0));
        let qualities: Vec<_> = match options.mode {
            Mode::Default | Mode::Exact => queries
                .par_iter()
                .map(|&query| objects.hits(query, &self.ordered(query, others)).quality(options, None))
                .collect(),
            Mode::VantageOnly => self.try_each(
                index,
                &queries,
                asked,
                |_| others,
                |query, ranked, _| objects.hits(query, &ranked).quality(options, None),
            )?,
            _ => {
                let deep = self.try_each(
                    index,
                    &queries,
                    asked,
                    |query| Hits::depth_needed(objects.classmates(query)),
                    |query, ranked, _| objects.hits(query, &ranked),
                )?;
                queries
                    .iter()
                    .zip(&rankings)
                    .zip(deep)
                    .map(|((&query, ranked), deep)| deep.quality(options, Some(&objects.hits(query, ranked))))
                    .collect()
            }
        };
        Ok(Scored { queries, qualities, rankings, search })
    }
}

impl Population {
    /// The share of each class's results that is of each other. No more are counted than the class could fill.
    pub(super) fn confusions(&self, queries: &[usize], results: &[Vec<usize>]) -> BTreeMap<(usize, usize), f64> {
        let (mut shares, mut totals) = (BTreeMap::<_, f64>::new(), vec![0.0; self.labels.len()]);
        for (&query, places) in queries.iter().zip(results) {
            let Some(class) = self.classes[query] else { continue };
            for &place in places.iter().take(self.classmates(query)) {
                totals[class] += 1.0;
                if let Some(other) = self.classes[place].filter(|&other| other != class) {
                    *shares.entry((class, other)).or_default() += 1.0;
                }
            }
        }
        shares.iter_mut().for_each(|((class, _), count)| *count /= totals[*class]);
        shares
    }

    pub(super) fn hits(&self, query: usize, ranked: &[usize]) -> Hits {
        let classes = &self.classes;
        let ranks =
            (1..).zip(ranked).filter(|&(_, &place)| classes[place] == classes[query]).map(|(rank, _)| rank).collect();
        Hits { ranks, classmates: self.classmates(query), others: self.others(query) }
    }
}
