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
        let Options { mode, k, rerank, .. } = *options;
        let (search, mut rankings) = self.try_mode(index, &queries, mode, k)?;
        // The first results of a query, in the order that is scored.
        let results = |query: usize, depth: usize| match mode {
            Mode::Default | Mode::Exact => Ok(self.ordered(query, depth)),
            _ => self.try_one(index, query, mode, rerank, depth).map(|trial| trial.found),
        };
        index.monitor.stage("scoring the results", 0);
        if rerank {
            rankings = queries.par_iter().map(|&query| results(query, k)).collect::<Result<_>>()?;
        }
        let quality = |(&query, first): (&usize, &Vec<usize>)| {
            if let Mode::Default | Mode::Exact | Mode::VantageOnly = mode {
                return Ok(objects.hits(query, &results(query, objects.others(query))?).quality(options, None));
            }
            let deep = results(query, Hits::depth_needed(objects.classmates(query)))?;
            Ok(objects.hits(query, &deep).quality(options, Some(&objects.hits(query, first))))
        };
        let qualities = queries.par_iter().zip(&rankings).map(quality).collect::<Result<_>>()?;
        Ok(Scored { queries, qualities, rankings, search })
    }
}

impl Population {
    /// The share of each class's results that is of each other. No more are counted than the class could fill.
    pub(super) fn confusions(&self, queries: &[usize], results: &[Vec<usize>]) -> BTreeMap<(usize, usize), f64> {
        let mut shares = BTreeMap::<_, f64>::new();
        let mut totals = vec![0.0; self.labels.len()];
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
        Hits { ranks, classmates: self.classmates(query), others: self.others(query), ranked: ranked.len() }
    }
}
