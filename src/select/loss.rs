//! The overall loss of a vantage set (equations 3 and 8) and its retrieval rate (equation 7).
//!
//! Equation 6 prints the selection function inside l_k. The true distance is used here, since a
//! loss in the selection function would reward vantage objects that tell nothing apart.

use fearless_simd::{Level, dispatch, prelude::*, u32x16};
use rayon::prelude::*;

use super::{Loss, Selection};
use crate::error::{Error, Result};
use crate::least::least_by_key;
use crate::matrix::Matrix;
use crate::simd::bits;

pub(super) const MOST_WEIGHTS: usize = 1000;
/// `least_keys` estimates its bound from one in this many values.
const SAMPLED: usize = 16;

/// A matrix with the rules by which vantage sets are judged on it.
pub(crate) struct Objective<'a> {
    pub matrix: &'a Matrix,
    /// A power of two that brings the distances to where their squares fit an `f32`.
    pub(super) scale: f32,
    /// The scaled offset of w_V, or `None` for d_V.
    pub(super) offset: Option<f32>,
    pub(super) cutoff: f64,
    /// A weight per match.
    pub(super) weights: Vec<f64>,
}

/// Objects to find matches for, and objects to find them among, by rising row. No object is its
/// own match.
#[derive(Clone)]
pub(super) struct Sets {
    pub queries: Vec<usize>,
    pub database: Vec<usize>,
}

impl Sets {
    pub fn leave_one_out(rows: impl IntoIterator<Item = usize>) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        Self { queries: rows.clone(), database: rows }
    }

    /// Two disjoint sets from the halves of `rows`.
    pub fn halves(rows: &[usize]) -> Self {
        let (mut queries, mut database) = (rows[..rows.len() / 2].to_vec(), rows[rows.len() / 2..].to_vec());
        queries.sort_unstable();
        database.sort_unstable();
        Self { queries, database }
    }

    /// The number of objects that a query can be matched to.
    pub fn choices(&self) -> usize {
        self.database.len() - usize::from(self.is_leave_one_out())
    }

    /// The sets are either the same or disjoint.
    pub fn is_leave_one_out(&self) -> bool {
        self.queries.first() == self.database.first()
    }
}

/// Orders matches by their value of the selection function, which is never negative, then by place.
pub(super) fn key(value: f32, place: usize) -> u64 {
    u64::from(value.to_bits()) << 32 | place as u64
}

pub(super) fn unkey(key: u64) -> (f32, usize) {
    (f32::from_bits((key >> 32) as u32), key as u32 as usize)
}

/// The keys of the `count` least values, in order.
pub(super) fn least_keys(values: &[f32], count: usize) -> Vec<u64> {
    if count == 1 {
        let least = dispatch!(Level::new(), _ => values.iter().map(|value| value.to_bits()).fold(u32::MAX, u32::min));
        let holds = |chunk: &[f32]| chunk.iter().fold(false, |any, value| any | (value.to_bits() == least));
        let start = values.chunks(32).position(holds).unwrap_or(0) * 32;
        let place = (start..values.len()).find(|&place| values[place].to_bits() == least);
        return place.map(|place| key(values[place], place)).into_iter().collect();
    }
    // A sample nearly always gives a bound that leaves a few more than are wanted.
    let mut sample: Vec<_> = values.iter().step_by(SAMPLED).map(|value| value.to_bits()).collect();
    let rank = count / SAMPLED + 2 * (count / SAMPLED).isqrt() + 3;
    let bound = if rank < sample.len() { *sample.select_nth_unstable(rank).1 } else { u32::MAX };
    let mut keys = keys_within(values, bound, 2 * count);
    if keys.len() < count {
        keys = keys_within(values, u32::MAX, values.len());
    }
    least_by_key(keys, count, |&key| key)
}

/// The keys of the values whose bits are at most `bound`.
fn keys_within(values: &[f32], bound: u32, expected: usize) -> Vec<u64> {
    let mut keys = Vec::with_capacity(expected);
    let (chunks, rest) = values.as_chunks::<64>();
    dispatch!(Level::new(), simd => for (chunk, start) in chunks.iter().zip((0..).step_by(64)) {
        let mut within = 0;
        for (lanes, shift) in bytemuck::cast_slice::<_, u32>(chunk).chunks_exact(16).zip([0, 16, 32, 48]) {
            within |= u32x16::from_slice(simd, lanes).simd_le(bound).to_bitmask() << shift;
        }
        keys.extend(bits(within).map(|bit| key(chunk[bit], start + bit)));
    });
    let rest = rest.iter().zip(values.len() - rest.len()..).filter(|(value, _)| value.to_bits() <= bound);
    keys.extend(rest.map(|(&value, place)| key(value, place)));
    keys
}

impl<'a> Objective<'a> {
    pub fn new(matrix: &'a Matrix, loss: &Loss, selection: Selection) -> Result<Self> {
        let exponent = f64::from(matrix.largest()).log2().floor().clamp(-80.0, 127.0);
        let scale = (40.0 - exponent).exp2();
        let (cutoff, weights) = match loss {
            Loss::Nearest => (f64::INFINITY, vec![1.0]),
            Loss::Cutoff(cutoff) => (*cutoff, vec![1.0]),
            Loss::Weighted(weights) => (f64::INFINITY, weights.clone()),
        };
        let offset = match selection {
            Selection::Euclidean => None,
            Selection::Weighted(offset) => Some(offset),
        };
        let are_positive = weights.iter().chain([&cutoff]).chain(&offset).all(|&number| number > 0.0);
        if !(1..=MOST_WEIGHTS).contains(&weights.len()) || !are_positive {
            let cause =
                format!("cutoffs, offsets and weights have to be positive, and the weights at most {MOST_WEIGHTS}");
            return Err(Error::invalid(cause));
        }
        let offset = offset.map(|offset| (offset * scale).clamp(1e-15, 1e30) as f32);
        Ok(Self { matrix, scale: scale as f32, offset, cutoff, weights })
    }

    /// The number of matches that count: one per weight, or fewer in a tiny database.
    pub(super) fn matches(&self, sets: &Sets) -> usize {
        self.weights.len().min(sets.choices())
    }

    /// The loss of one query, given the true distances to its matches, best first.
    pub(super) fn cost(&self, distances: impl Iterator<Item = f32>) -> f64 {
        let (mut sum, mut total_weight) = (0.0, 0.0);
        for (distance, weight) in distances.zip(&self.weights) {
            sum += f64::from(distance).min(self.cutoff) * weight;
            total_weight += weight;
        }
        if total_weight > 0.0 { sum / total_weight } else { 0.0 }
    }

    /// What one vantage object adds to the selection function, from scaled distances to it.
    #[inline(always)]
    pub(super) fn term(&self, query: f32, other: f32) -> f32 {
        match self.offset {
            None => squared_gap(query, other),
            Some(offset) => weighted_gap(offset, query, other),
        }
    }

    /// A vantage object's scaled distances to the database.
    pub(super) fn column(&self, vantage: usize, sets: &Sets) -> Vec<f32> {
        let distances = self.matrix.row(vantage);
        if sets.database.len() == distances.len() {
            return distances.iter().map(|distance| distance * self.scale).collect();
        }
        sets.database.iter().map(|&row| distances[row] * self.scale).collect()
    }

    pub(super) fn columns(&self, vantages: &[usize], sets: &Sets) -> Vec<Vec<f32>> {
        vantages.iter().map(|&vantage| self.column(vantage, sets)).collect()
    }

    /// The selection function of `query` over the database, with no vantage object yet.
    pub(super) fn start_sums(&self, query: usize, sets: &Sets) -> Vec<f32> {
        let mut sums = vec![0.0; sets.database.len()];
        if let Ok(own) = sets.database.binary_search(&query) {
            sums[own] = f32::INFINITY;
        }
        sums
    }

    /// Adds the terms of some vantage objects, in order.
    pub(super) fn add_vantages(&self, sums: &mut [f32], query: usize, vantages: &[usize], columns: &[Vec<f32>]) {
        let own: Vec<_> = vantages.iter().map(|&vantage| self.matrix.row(vantage)[query] * self.scale).collect();
        // Each selection function gets its own loop, since a branch inside the loop would prevent SIMD.
        match self.offset {
            None => dispatch!(Level::new(), _ => add_terms(sums, &own, columns, squared_gap)),
            Some(offset) => {
                dispatch!(Level::new(), _ => add_terms(sums, &own, columns, |own, other| weighted_gap(offset, own, other)))
            }
        }
    }

    /// The selection function of `query` over the database.
    pub(super) fn sums(&self, query: usize, vantages: &[usize], columns: &[Vec<f32>], sets: &Sets) -> Vec<f32> {
        let mut sums = self.start_sums(query, sets);
        self.add_vantages(&mut sums, query, vantages, columns);
        sums
    }

    /// The loss of `query` when it is matched to the objects with the least `sums`.
    pub(super) fn cost_of_least(&self, query: usize, sums: &[f32], sets: &Sets) -> f64 {
        let keys = least_keys(sums, self.matches(sets));
        self.cost(keys.into_iter().map(|key| self.matrix.row(query)[sets.database[unkey(key).1]]))
    }

    /// The overall loss after each of `vantages`.
    pub(super) fn losses_on(&self, vantages: &[usize], sets: &Sets) -> Vec<f64> {
        let columns = self.columns(vantages, sets);
        let after_each = |&query: &usize| {
            let mut sums = self.start_sums(query, sets);
            let step = |(vantage, column)| {
                self.add_vantages(&mut sums, query, vantage, column);
                self.cost_of_least(query, &sums, sets)
            };
            vantages.chunks(1).zip(columns.chunks(1)).map(step).collect::<Vec<_>>()
        };
        let costs: Vec<_> = sets.queries.par_iter().map(after_each).collect();
        let mean_after = |step: usize| costs.iter().map(|costs| costs[step]).sum::<f64>() / costs.len() as f64;
        (0..vantages.len()).map(mean_after).collect()
    }

    pub(super) fn retrieval_rate(&self, vantages: &[usize], sets: &Sets, classes: &Classes) -> Option<f64> {
        let columns = self.columns(vantages, sets);
        let rate = |&query: &usize| {
            classes.rate(query, sets, |count| least_keys(&self.sums(query, vantages, &columns, sets), count))
        };
        mean(sets.queries.par_iter().filter_map(rate).collect())
    }
}

#[inline(always)]
fn squared_gap(query: f32, other: f32) -> f32 {
    (other - query) * (other - query)
}

#[inline(always)]
fn weighted_gap(offset: f32, query: f32, other: f32) -> f32 {
    (other - query).abs() * (1.0 / (offset + query))
}

/// Four columns at a time, which saves most of the loads and stores of the sums.
#[inline(always)]
fn add_terms(sums: &mut [f32], own: &[f32], columns: &[Vec<f32>], term: impl Fn(f32, f32) -> f32) {
    let (own_fours, own_rest) = own.as_chunks();
    let (fours, rest) = columns.as_chunks();
    for (&[own_a, own_b, own_c, own_d], [a, b, c, d]) in own_fours.iter().zip(fours) {
        let [a, b, c, d] = [a, b, c, d].map(|column| &column[..sums.len()]);
        for (i, sum) in sums.iter_mut().enumerate() {
            *sum = *sum + term(own_a, a[i]) + term(own_b, b[i]) + term(own_c, c[i]) + term(own_d, d[i]);
        }
    }
    for (&own, column) in own_rest.iter().zip(rest) {
        for (sum, &other) in sums.iter_mut().zip(column) {
            *sum += term(own, other);
        }
    }
}

pub(super) fn mean(values: Vec<f64>) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// A class number per row, for the rows that have a label.
pub(super) struct Classes(pub Vec<Option<usize>>);

impl Classes {
    /// Counts the other members of the query's class in the database.
    pub fn classmates(&self, query: usize, sets: &Sets) -> usize {
        let class = self.0[query];
        sets.database.iter().filter(|&&row| row != query && class.is_some() && self.0[row] == class).count()
    }

    /// The share of the query's class among as many results as that class has members. A query
    /// in the database counts as its own first result, as in the paper.
    pub fn rate(&self, query: usize, sets: &Sets, first: impl FnOnce(usize) -> Vec<u64>) -> Option<f64> {
        let classmates = self.classmates(query, sets);
        if classmates == 0 {
            return None;
        }
        let is_hit = |&key: &u64| self.0[sets.database[unkey(key).1]] == self.0[query];
        let hits = first(classmates).into_iter().take(classmates).filter(is_hit).count();
        let itself = usize::from(sets.database.binary_search(&query).is_ok());
        Some((hits + itself) as f64 / (classmates + itself) as f64)
    }
}
