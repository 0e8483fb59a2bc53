//! One exact step of forward selection: the loss of every candidate, without trying every match.
//!
//! Let S(a, r) be the selection function over the vantage objects so far. A candidate only adds
//! a term that is not negative. So each query visits the database by rising S, and stops once S
//! alone passes the best total found: after tens of visits instead of thousands.
//!
//! Candidates go into SIMD lanes. Their columns are copied into a tile, which stays in cache.

use std::sync::{Mutex, PoisonError};

use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*};
use rayon::prelude::*;

use super::lanes::{LANES, LIST_BITS, LONGEST_LIST, Lanes, Match, STRIDE, TILE, TileRow, VECTORS, Visit};
use super::least;
use super::loss::{Objective, Sets, least_keys, unkey};
use crate::error::Result;
use crate::monitor::{Monitor, go_on};

const SHORTEST_LIST: usize = 48;
/// Visits at the start of a list that most scans end within.
const HEAD: usize = 4 * STRIDE;
/// A pass over this many objects takes about as long as putting one into a list.
const PASS_PER_VISIT: usize = 64;

/// What the lists say of a tile's candidates.
struct Scanned {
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
    /// The first `list_len` visits of each query.
    lists: Vec<Visit>,
    /// A copy of each list's head. Side by side, they stream into the cache.
    heads: Vec<[Visit; HEAD]>,
    /// The queries, with their places, in the order of `lists`.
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
            lists: vec![],
            heads: vec![],
            order: sets.queries.iter().copied().enumerate().collect(),
            list_len: LONGEST_LIST,
        }
    }

    pub fn choose(&mut self, vantage: usize) {
        self.columns.push(self.objective.column(vantage, self.sets));
        self.chosen.push(vantage);
    }

    pub fn grow_to(mut self, p: usize, monitor: &dyn Monitor) -> Result<Vec<usize>> {
        // A tile per thread, for good: fresh ones would leave holes that the allocator cannot fill.
        let per_thread: Vec<Mutex<Vec<TileRow>>> =
            (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        while self.chosen.len() < p {
            self.make_lists();
            let scan = |candidates: &[usize]| {
                go_on(monitor)?;
                let tile = &per_thread[rayon::current_thread_index().unwrap_or(0) % per_thread.len()];
                let mut tile = tile.lock().unwrap_or_else(PoisonError::into_inner);
                Ok(dispatch!(Level::new(), simd => self.tile_losses(simd, &mut tile, candidates)))
            };
            let tiles = self.candidates.par_chunks(TILE).map(scan).collect::<Result<Vec<_>>>()?;
            let losses = self.settle(&tiles, monitor)?;
            self.fit_lists(&tiles);

            // Chosen objects stay in their lanes, so that the tiles stay the same.
            let losses = self.candidates.iter().copied().zip(losses);
            self.choose(least(losses.filter(|(candidate, _)| !self.chosen.contains(candidate))));
            monitor.advance(1);
        }
        Ok(self.chosen)
    }

    /// Lists follow the need, which changes the time and never the result.
    fn fit_lists(&mut self, tiles: &[Scanned]) {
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
        arrange(
            &mut self.order,
            &self.chosen.iter().map(|&vantage| self.objective.matrix.row(vantage)).collect::<Vec<_>>(),
        );
        let mut lists = std::mem::take(&mut self.lists);
        lists.resize(self.sets.queries.len() * self.list_len, Visit::default());
        lists.par_chunks_mut(self.list_len).zip(&self.order).for_each(|(list, &(_, query))| {
            let distances = self.objective.matrix.row(query);
            for (listed, (visit, key)) in list.iter_mut().zip(least_keys(&self.sums(query), self.list_len)).enumerate()
            {
                let (sum, place) = unkey(key);
                *visit = Visit {
                    sum,
                    tag: (place << LIST_BITS | listed) as i32,
                    distance: distances[self.sets.database[place]],
                };
            }
        });
        let head = |list: &[Visit]| std::array::from_fn(|listed| list.get(listed).copied().unwrap_or_default());
        self.heads = lists.chunks(self.list_len).map(head).collect();
        self.lists = lists;
    }

    fn sums(&self, query: usize) -> Vec<f32> {
        self.objective.sums(query, &self.chosen, &self.columns, self.sets)
    }

    /// The candidates' distances to `rows`. The matrix is symmetric, so these are read along the
    /// candidates' own rows. Spare lanes hold zeros, which end their scan at once.
    fn fill(&self, tile: &mut Vec<TileRow>, rows: &[usize], candidates: &[usize]) {
        tile.resize(rows.len(), TileRow::ZERO);
        let zeros = vec![0.0; self.objective.matrix.len()];
        for vector in 0..VECTORS {
            let column =
                |lane| candidates.get(vector * LANES + lane).map_or(&zeros[..], |&row| self.objective.matrix.row(row));
            let columns: [&[f32]; LANES] = std::array::from_fn(|lane| &column(lane)[..zeros.len()]);
            for (cells, &row) in tile.iter_mut().zip(rows) {
                for (cell, column) in cells.0[vector].iter_mut().zip(columns) {
                    *cell = column[row] * self.objective.scale;
                }
            }
        }
    }

    #[inline(always)]
    fn tile_losses<S: Simd>(&self, simd: S, tile: &mut Vec<TileRow>, candidates: &[usize]) -> Scanned {
        self.fill(tile, &self.sets.database, candidates);
        let none = Match { total: f32x16::splat(simd, f32::INFINITY), tag: i32x16::splat(simd, i32::MAX) };
        match (self.objective.matches(self.sets), self.objective.offset.is_some()) {
            (1, false) => self.scan_all::<S, false>(simd, tile, candidates, none, [[none; 1]; VECTORS]),
            (1, true) => self.scan_all::<S, true>(simd, tile, candidates, none, [[none; 1]; VECTORS]),
            (count, false) => {
                self.scan_all::<S, false>(simd, tile, candidates, none, [(); VECTORS].map(|()| vec![none; count]))
            }
            (count, true) => {
                self.scan_all::<S, true>(simd, tile, candidates, none, [(); VECTORS].map(|()| vec![none; count]))
            }
        }
    }

    /// `best` holds each lane's matches in order. As an array of one it lives in registers.
    #[inline(always)]
    fn scan_all<S: Simd, const WEIGHTED: bool>(
        &self,
        simd: S,
        tile: &[TileRow],
        candidates: &[usize],
        none: Match<S>,
        mut best: [impl AsMut<[Match<S>]>; VECTORS],
    ) -> Scanned {
        let Objective { weights, cutoff, offset, .. } = self.objective;
        let choices = self.sets.choices();
        let mut own_rows = vec![];
        if !self.sets.is_leave_one_out() {
            self.fill(&mut own_rows, &self.sets.queries, candidates);
        }
        let own_rows = if own_rows.is_empty() { tile } else { &own_rows };
        let mut scanned = Scanned { losses: [0.0; TILE], overruns: vec![0; self.order.len()] };
        for (turn, (&(position, _), list)) in self.order.iter().zip(self.lists.chunks_exact(self.list_len)).enumerate()
        {
            let (head, rest) = (&self.heads[turn][..HEAD.min(list.len())], &list[HEAD.min(list.len())..]);
            let own_row = &own_rows[position];
            for (vector, best) in best.iter_mut().enumerate() {
                let best = best.as_mut();
                best.fill(none);
                let own = f32x16::from_slice(simd, &own_row.0[vector]);
                let factor = if WEIGHTED { f32x16::splat(simd, 1.0) / (own + offset.unwrap_or(0.0)) } else { own };
                let mut lanes = Lanes::<S, WEIGHTED> { simd, tile, vector, own, factor, best };
                let mut unsettled = lanes.scan::<false>(head);
                if unsettled != 0 && !rest.is_empty() {
                    unsettled = lanes.scan::<true>(rest);
                }
                let mut costs = [0.0; LANES];
                for (found, weight) in best.iter().zip(weights) {
                    for (cost, &tag) in costs.iter_mut().zip(found.tag.as_slice()) {
                        let listed = tag as usize % LONGEST_LIST;
                        let visits = if listed < HEAD { head } else { list };
                        let distance = f64::from(visits.get(listed).map_or(0.0, |visit| visit.distance));
                        *cost += weight * if distance < *cutoff { distance } else { *cutoff };
                    }
                }
                if unsettled != 0 && list.len() < choices {
                    scanned.overruns[turn] |= unsettled << (vector * LANES);
                    bits(unsettled).for_each(|lane| costs[lane] = 0.0);
                }
                for (loss, cost) in scanned.losses[vector * LANES..].iter_mut().zip(costs) {
                    *loss += cost;
                }
            }
        }
        scanned
    }

    /// Each candidate's whole loss. Where a list ran out too soon, as it does when the candidate is
    /// the query itself, the cost comes from the plain formula.
    fn settle(&self, tiles: &[Scanned], monitor: &dyn Monitor) -> Result<Vec<f64>> {
        const TOGETHER: usize = 256;
        let objective = self.objective;
        let matches = objective.matches(self.sets);
        let weight: f64 = objective.weights[..matches].iter().sum();
        let costs = |turn: usize| {
            let query = self.order[turn].1;
            let lanes = tiles
                .iter()
                .enumerate()
                .flat_map(|(tile, scanned)| bits(scanned.overruns[turn]).map(move |lane| tile * TILE + lane));
            let (mut sums, mut totals) = (None, vec![]);
            let cost = |lane: usize| {
                let candidate = self.candidates[lane];
                totals.clone_from(sums.get_or_insert_with(|| self.sums(query)));
                objective.add_vantages(&mut totals, query, &[candidate], &[objective.column(candidate, self.sets)]);
                (lane, objective.cost_of_least(query, &totals, matches, self.sets) * weight)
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

/// The places of the bits that are set.
fn bits(word: u64) -> impl Iterator<Item = usize> {
    let rest = |&word: &u64| Some(word & word.wrapping_sub(1));
    std::iter::successors(Some(word), rest).take_while(|&word| word != 0).map(|word| word.trailing_zeros() as usize)
}

/// Puts like queries next to each other, so that each finds the tile's rows that it needs in cache.
fn arrange(queries: &mut [(usize, usize)], columns: &[&[f32]]) {
    let spread = |column: &[f32]| {
        queries.windows(2).take(64).map(|pair| f64::from(column[pair[0].1] - column[pair[1].1]).abs()).sum::<f64>()
    };
    let widest = columns.iter().map(|column| (spread(column), column)).max_by(|a, b| a.0.total_cmp(&b.0));
    if let Some((_, column)) = widest.filter(|_| queries.len() > 8) {
        let half = queries.len() / 2;
        queries.select_nth_unstable_by_key(half, |&(_, query)| (column[query].to_bits(), query));
        let (near, far) = queries.split_at_mut(half);
        arrange(near, columns);
        arrange(far, columns);
    }
}
