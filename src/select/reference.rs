//! The paper's reference rows: the best that any rule can do, and every object as a vantage object.

use std::collections::BinaryHeap;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::loss::{Classes, Objective, Sets, key, least_keys, mean, unkey};
use crate::error::Result;
use crate::monitor::{Monitor, go_on};

/// How many queries share each row of the matrix while it is in cache.
const QUERIES_TOGETHER: usize = 16;
/// How many columns are summed between two checks of the bound.
const STRIDE: usize = 128;

/// The score of one query, or the mean of many.
#[derive(Clone)]
pub(super) struct Score {
    pub loss: f64,
    /// `None` without labels.
    pub retrieval_rate: Option<f64>,
}

pub(super) fn optimal(objective: &Objective<'_>, classes: &Classes) -> Score {
    let sets = Sets::leave_one_out(0..objective.matrix.len());
    let score = |&query: &usize| {
        let ranked = truly_nearest(objective, query, depth(objective, classes, &sets, query));
        score(objective, classes, &sets, query, ranked)
    };
    average(sets.queries.par_iter().map(score).collect())
}

/// "V = A". A sum is abandoned once it passes the query's last match so far, and the truly
/// nearest objects go first, so that this bound is tight from the start.
pub(super) fn all_vantages(objective: &Objective<'_>, classes: &Classes, monitor: &dyn Monitor) -> Result<Score> {
    let sets = Sets::leave_one_out(0..objective.matrix.len());
    monitor.stage("trying every object as a vantage object", sets.queries.len() as u64);
    let start = |&query: &usize| Search::new(objective, query, depth(objective, classes, &sets, query));
    let finish = |search: Search| score(objective, classes, &sets, search.query, search.best.into_sorted_vec());
    let block = |queries: &[usize]| {
        go_on(monitor)?;
        let mut searches: Vec<_> = queries.iter().map(start).collect();
        for row in 0..objective.matrix.len() {
            dispatch!(Level::new(), simd => offer_to_all(simd, objective, &mut searches, row));
        }
        monitor.advance(queries.len() as u64);
        Ok(searches.into_iter().map(finish).collect::<Vec<_>>())
    };
    Ok(average(sets.queries.par_chunks(QUERIES_TOGETHER).map(block).collect::<Result<Vec<_>>>()?.concat()))
}

fn depth(objective: &Objective<'_>, classes: &Classes, sets: &Sets, query: usize) -> usize {
    objective.weights.len().max(classes.classmates(query, sets)).min(sets.database.len() - 1)
}

fn truly_nearest(objective: &Objective<'_>, query: usize, count: usize) -> Vec<u64> {
    let mut distances = objective.matrix.row(query).to_vec();
    distances[query] = f32::INFINITY;
    least_keys(&distances, count)
}

fn score(objective: &Objective<'_>, classes: &Classes, sets: &Sets, query: usize, ranked: Vec<u64>) -> Score {
    let loss = objective.cost(ranked.iter().map(|&key| objective.matrix.row(query)[unkey(key).1]));
    Score { loss, retrieval_rate: classes.rate(query, sets, |_| ranked) }
}

fn average(scores: Vec<Score>) -> Score {
    let loss = mean(scores.iter().map(|score| score.loss).collect()).unwrap_or(0.0);
    Score { loss, retrieval_rate: mean(scores.iter().filter_map(|score| score.retrieval_rate).collect()) }
}

struct Search {
    query: usize,
    /// What each difference from the query's row is multiplied by.
    factors: Vec<f32>,
    offered: Vec<bool>,
    best: BinaryHeap<u64>,
}

impl Search {
    fn new(objective: &Objective<'_>, query: usize, depth: usize) -> Self {
        let factor = |&own: &f32| {
            objective.offset.map_or(objective.scale, |offset| objective.scale / (offset + own * objective.scale))
        };
        let factors = objective.matrix.row(query).iter().map(factor).collect();
        let mut search =
            Self { query, factors, offered: vec![false; objective.matrix.len()], best: vec![u64::MAX; depth].into() };
        search.offered[query] = true;
        for key in truly_nearest(objective, query, (depth + 4).min(objective.matrix.len() - 1)) {
            dispatch!(Level::new(), simd => search.offer(simd, objective, unkey(key).1));
        }
        search
    }

    #[inline(always)]
    fn offer<S: Simd>(&mut self, simd: S, objective: &Objective<'_>, row: usize) {
        if std::mem::replace(&mut self.offered[row], true) {
            return;
        }
        let Some(mut last) = self.best.peek_mut() else { return };
        let (own, other) = (objective.matrix.row(self.query), objective.matrix.row(row));
        let mut sum = 0.0;
        for ((own, other), factors) in own.chunks(STRIDE).zip(other.chunks(STRIDE)).zip(self.factors.chunks(STRIDE)) {
            let mut lanes = f32x16::splat(simd, 0.0);
            for ((own, other), factors) in
                own.chunks_exact(16).zip(other.chunks_exact(16)).zip(factors.chunks_exact(16))
            {
                let gap = (f32x16::from_slice(simd, own) - f32x16::from_slice(simd, other))
                    * f32x16::from_slice(simd, factors);
                lanes += if objective.offset.is_some() { gap.abs() } else { gap * gap };
            }
            sum += lanes.reduce_sum();
            for column in own.len() / 16 * 16..own.len() {
                let gap = (own[column] - other[column]) * factors[column];
                sum += if objective.offset.is_some() { gap.abs() } else { gap * gap };
            }
            if key(sum, row) > *last {
                return;
            }
        }
        *last = key(sum, row);
    }
}

#[inline(always)]
fn offer_to_all<S: Simd>(simd: S, objective: &Objective<'_>, searches: &mut [Search], row: usize) {
    for search in searches {
        search.offer(simd, objective, row);
    }
}
