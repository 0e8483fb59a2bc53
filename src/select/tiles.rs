//! One exact step of forward selection: the loss of every candidate, without trying every match.
//!
//! Let S(a, r) be the selection function over the vantage objects so far. A candidate only adds
//! a term that is not negative. So each query visits the database by rising S, and stops once S
//! alone passes the best total found: after tens of visits instead of thousands.
//!
//! Candidates go into SIMD lanes. Their columns are copied into a tile, which stays in cache.

use std::sync::{Mutex, PoisonError};

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::lanes::{LANES, LaneDistances, Lanes, Match, STRIDE, Stride};
use super::least;
use super::loss::{Objective, Sets, least_keys, unkey};
use crate::error::Result;
use crate::format::{prefetch, zeros};
use crate::monitor::{Monitor, go_on};
use crate::simd::bits;

const VECTORS: usize = 4;
const TILE: usize = LANES * VECTORS;
const SHORTEST_LIST: usize = 48;
const LONGEST_LIST: usize = 2048;
/// The head of a list has this many strides. Most walks along a list end within it.
const HEAD: usize = 4;
/// How many strides of the rest of a list are prefetched.
const EXPECTED_STRIDES: usize = 12;
/// How many similar queries are run in a row under the same 16 candidates, whose distances then stay in the L1 cache.
const QUERIES_TOGETHER: usize = 64;
/// A pass over this many objects takes about as long as putting one into a list.
const PASS_PER_VISIT: usize = 64;

/// The losses of a tile's candidates, as far as the lists decide them.
struct TileResult {
    losses: [f64; TILE],
    /// For each query, a bit for each lane whose list ran out too soon. Its loss lacks that query's cost.
    overruns: Vec<u64>,
}

/// Grows a vantage set, a best candidate at a time.
pub(super) struct Stepper<'a> {
    objective: &'a Objective<'a>,
    sets: &'a Sets,
    candidates: Vec<usize>,
    chosen: Vec<usize>,
    columns: Vec<Vec<f32>>,
    /// Each query's list of `list_len` visits, in two parts. The heads are stored together, so they stream into cache.
    heads: Vec<[Stride; HEAD]>,
    rests: Vec<Stride>,
    /// The queries, with their places, in the order of the lists.
    order: Vec<(usize, usize)>,
    list_len: usize,
}

impl<'a> Stepper<'a> {
    pub fn new(objective: &'a Objective<'a>, sets: &'a Sets, candidates: Vec<usize>) -> Self {
        Self {
            objective,
            sets,
            candidates,
            chosen: vec![],
            columns: vec![],
            heads: vec![],
            rests: vec![],
            order: sets.queries.iter().copied().enumerate().collect(),
            list_len: LONGEST_LIST,
        }
    }

    pub fn choose(&mut self, vantage: usize) {
        self.columns.push(self.objective.column(vantage, self.sets));
        self.chosen.push(vantage);
    }

    pub fn grow_to(mut self, p: usize, monitor: &dyn Monitor) -> Result<Vec<usize>> {
        // Each thread reuses one tile, since fresh ones would leave holes that the allocator cannot fill.
        let per_thread: Vec<Mutex<Vec<LaneDistances>>> =
            (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        while self.chosen.len() < p {
            self.make_lists();
            let judge = |candidates: &[usize]| {
                go_on(monitor)?;
                let tile = &per_thread[rayon::current_thread_index().unwrap_or(0) % per_thread.len()];
                let mut tile = tile.lock().unwrap_or_else(PoisonError::into_inner);
                Ok(dispatch!(Level::new(), simd => self.tile_losses(simd, &mut tile, candidates)))
            };
            let tiles = self.candidates.par_chunks(TILE).map(judge).collect::<Result<Vec<_>>>()?;
            let losses = self.settle(&tiles, monitor)?;
            self.fit_lists(&tiles);

            // Chosen objects stay in their lanes, so that the tiles stay the same.
            let losses = self.candidates.iter().copied().zip(losses);
            self.choose(least(losses.filter(|(candidate, _)| !self.chosen.contains(candidate))));
            monitor.advance(1);
        }
        Ok(self.chosen)
    }

    /// Lengthens the lists if they often ran out, or shortens them. This changes the time and never the result.
    fn fit_lists(&mut self, tiles: &[TileResult]) {
        let overruns: usize = tiles.iter().flat_map(|tile| &tile.overruns).map(|bits| bits.count_ones() as usize).sum();
        let in_visits = overruns * self.sets.database.len() / PASS_PER_VISIT / self.order.len();
        if in_visits > 2 * self.list_len {
            self.list_len *= 2;
        } else if in_visits < self.list_len {
            self.list_len = self.list_len * 2 / 3;
        }
    }

    fn make_lists(&mut self) {
        // A tenth of the database keeps the lists at three tenths of the matrix's size.
        let longest = (self.sets.database.len() / 10).min(LONGEST_LIST);
        self.list_len = (self.list_len.min(longest) / STRIDE * STRIDE)
            .max(SHORTEST_LIST + self.objective.weights.len())
            .min(self.sets.choices());
        self.order.sort_unstable();
        let columns: Vec<_> = self.chosen.iter().map(|&vantage| self.objective.matrix.row(vantage)).collect();
        arrange(&mut self.order, &columns);
        let (mut heads, mut rests) = (std::mem::take(&mut self.heads), std::mem::take(&mut self.rests));
        let rest_len = self.rest_len();
        if rests.capacity() < self.order.len() * rest_len {
            drop(rests);
            rests = zeros(self.order.len() * rest_len);
        }
        heads.resize(self.order.len(), Default::default());
        rests.resize(self.order.len() * rest_len, Stride::default());
        heads.par_iter_mut().zip(rests.par_chunks_mut(rest_len)).zip(&self.order).for_each(|((head, rest), &(_, query))| {
            let row = self.objective.matrix.row(query);
            let keys = least_keys(&self.sums(query), self.list_len);
            let distances: Vec<_> = keys.iter().map(|&key| row[self.sets.database[unkey(key).1]]).collect();
            let visits = keys.chunks(STRIDE).zip(distances.chunks(STRIDE));
            dispatch!(Level::new(), _ => for (stride, (keys, distances)) in head.iter_mut().chain(rest).zip(visits) {
                *stride = Stride::new(keys, distances);
            });
        });
        (self.heads, self.rests) = (heads, rests);
    }

    /// The strides that are set aside for a list beyond its head.
    fn rest_len(&self) -> usize {
        self.list_len.div_ceil(STRIDE).saturating_sub(HEAD).max(1)
    }

    fn sums(&self, query: usize) -> Vec<f32> {
        self.objective.sums(query, &self.chosen, &self.columns, self.sets)
    }

    /// Fills a tile with the candidates' distances to `rows`, 16 candidates at a time. The matrix is symmetric, so
    /// these are read along the candidates' own rows. Spare lanes hold zeros, which end their walk at once.
    fn fill(&self, tile: &mut Vec<LaneDistances>, rows: &[usize], candidates: &[usize]) {
        tile.resize(VECTORS * rows.len(), LaneDistances([0.0; LANES]));
        let zeros = vec![0.0; self.objective.matrix.len()];
        for (vector, tile) in tile.chunks_mut(rows.len()).enumerate() {
            let column =
                |lane| candidates.get(vector * LANES + lane).map_or(&zeros[..], |&row| self.objective.matrix.row(row));
            let columns: [&[f32]; LANES] = std::array::from_fn(|lane| &column(lane)[..zeros.len()]);
            for (cells, &row) in tile.iter_mut().zip(rows) {
                for (cell, column) in cells.0.iter_mut().zip(columns) {
                    *cell = column[row] * self.objective.scale;
                }
            }
        }
    }

    #[inline(always)]
    fn tile_losses<S: Simd>(&self, simd: S, tile: &mut Vec<LaneDistances>, candidates: &[usize]) -> TileResult {
        self.fill(tile, &self.sets.database, candidates);
        let none = Match::none(simd);
        match (self.objective.matches(self.sets), self.objective.offset.is_some()) {
            (1, false) => self.walk_all::<S, false>(simd, tile, candidates, none, [none; 1]),
            (1, true) => self.walk_all::<S, true>(simd, tile, candidates, none, [none; 1]),
            (count, false) => self.walk_all::<S, false>(simd, tile, candidates, none, vec![none; count]),
            (count, true) => self.walk_all::<S, true>(simd, tile, candidates, none, vec![none; count]),
        }
    }

    /// `best` holds each lane's matches in order. As an array of one it lives in registers.
    #[inline(always)]
    fn walk_all<S: Simd, const WEIGHTED: bool>(
        &self,
        simd: S,
        tile: &[LaneDistances],
        candidates: &[usize],
        none: Match<S>,
        mut best: impl AsMut<[Match<S>]>,
    ) -> TileResult {
        let Objective { weights, cutoff, offset, .. } = self.objective;
        let choices = self.sets.choices();
        let mut own_rows = vec![];
        if !self.sets.is_leave_one_out() {
            self.fill(&mut own_rows, &self.sets.queries, candidates);
        }
        let own_rows = if own_rows.is_empty() { tile } else { &own_rows };
        let mut result = TileResult { losses: [0.0; TILE], overruns: vec![0; self.order.len()] };
        let (places, queries) = (self.sets.database.len(), self.order.len());
        let strides = self.list_len.div_ceil(STRIDE);
        let rest_len = self.rest_len();
        let groups = (0..queries).step_by(QUERIES_TOGETHER).map(|first| first..queries.min(first + QUERIES_TOGETHER));
        for (turns, vector) in groups.flat_map(|turns| (0..VECTORS).map(move |vector| (turns.clone(), vector))) {
            let (tile, own_rows) = (&tile[vector * places..][..places], &own_rows[vector * queries..]);
            for turn in turns {
                let head = &self.heads[turn][..HEAD.min(strides)];
                let best = best.as_mut();
                let rest = &self.rests[turn * rest_len..][..strides - head.len()];
                best.fill(none);
                let own = f32x16::from_slice(simd, &own_rows[self.order[turn].0].0);
                let factor = if WEIGHTED { f32x16::splat(simd, 1.0) / (own + offset.unwrap_or(0.0)) } else { own };
                let mut lanes = Lanes::<S, WEIGHTED> { simd, tile, own, factor, best };
                let mut unsettled = lanes.walk::<false>(head);
                if unsettled != 0 && !rest.is_empty() {
                    // Similar queries walk about as far, so the query after next will probably need its rest too.
                    if vector == 0 {
                        let next = self.rests.get((turn + 2) * rest_len..).unwrap_or_default();
                        prefetch(bytemuck::cast_slice(&next[..next.len().min(EXPECTED_STRIDES)]));
                    }
                    unsettled = lanes.walk::<true>(rest);
                }
                let mut costs = [0.0; LANES];
                for (found, weight) in best.iter().zip(weights) {
                    for (cost, distance) in costs.iter_mut().zip(found.distance.to_array()) {
                        let distance = f64::from(distance);
                        *cost += weight * if distance < *cutoff { distance } else { *cutoff };
                    }
                }
                if unsettled != 0 && self.list_len < choices {
                    result.overruns[turn] |= unsettled << (vector * LANES);
                    bits(unsettled).for_each(|lane| costs[lane] = 0.0);
                }
                for (loss, cost) in result.losses[vector * LANES..].iter_mut().zip(costs) {
                    *loss += cost;
                }
            }
        }
        result
    }

    /// Each candidate's whole loss. Where a list ran out too soon, as it does when the candidate is
    /// the query itself, the cost comes from the plain formula.
    fn settle(&self, tiles: &[TileResult], monitor: &dyn Monitor) -> Result<Vec<f64>> {
        const TOGETHER: usize = 256;
        let objective = self.objective;
        let weight: f64 = objective.weights[..objective.matches(self.sets)].iter().sum();
        let costs = |turn: usize| {
            let query = self.order[turn].1;
            let overrun_lanes = |tile: usize| bits(tiles[tile].overruns[turn]).map(move |lane| tile * TILE + lane);
            let lanes = (0..tiles.len()).flat_map(overrun_lanes);
            let mut sums = None;
            let mut totals = vec![];
            let cost = |lane: usize| {
                let candidate = self.candidates[lane];
                totals.clone_from(sums.get_or_insert_with(|| self.sums(query)));
                objective.add_vantages(&mut totals, query, &[candidate], &[objective.column(candidate, self.sets)]);
                (lane, objective.cost_of_least(query, &totals, self.sets) * weight)
            };
            lanes.filter(|&lane| lane < self.candidates.len()).map(cost).collect::<Vec<_>>()
        };
        let mut losses: Vec<_> = tiles.iter().flat_map(|tile| tile.losses).collect();
        for first in (0..self.order.len()).step_by(TOGETHER) {
            go_on(monitor)?;
            let turns = first..self.order.len().min(first + TOGETHER);
            for (lane, cost) in turns.into_par_iter().flat_map_iter(costs).collect::<Vec<_>>() {
                losses[lane] += cost;
            }
        }
        Ok(losses)
    }
}

/// Puts similar queries next to each other, so that each finds the tile's rows that it needs in cache.
fn arrange(queries: &mut [(usize, usize)], columns: &[&[f32]]) {
    if queries.len() <= 8 {
        return;
    }
    let spread = |column: &[f32]| {
        queries.windows(2).take(64).map(|pair| f64::from(column[pair[0].1] - column[pair[1].1]).abs()).sum::<f64>()
    };
    let widest = columns.iter().map(|column| (spread(column), column)).max_by(|a, b| a.0.total_cmp(&b.0));
    let Some((_, column)) = widest else { return };
    let half = queries.len() / 2;
    queries.select_nth_unstable_by_key(half, |&(_, query)| (column[query].to_bits(), query));
    let (near, far) = queries.split_at_mut(half);
    arrange(near, columns);
    arrange(far, columns);
}
