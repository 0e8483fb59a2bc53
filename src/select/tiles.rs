//! One exact step of forward selection: the loss of every candidate, without trying every match.
//!
//! Let S(a, r) be the selection function over the vantage objects so far. A candidate only adds
//! a term that is not negative. So each query visits the database by rising S, and stops once S
//! alone passes the best total found: after tens of visits instead of thousands.
//!
//! Candidates go into SIMD lanes. Their columns are copied into a tile, which stays in cache.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*};
use rayon::prelude::*;

use super::least;
use super::loss::{Judge, Sets, least_keys, unkey};
use crate::error::Result;
use crate::monitor::{Monitor, go_on};

const LANES: usize = 16;
const VECTORS: usize = 4;
const TILE: usize = LANES * VECTORS;
/// Visits between two tests for the early exit.
const STRIDE: usize = 8;
/// A visit's tag is its place in the database above its place in the query's list. The lower tag
/// wins a tie, and the winner's true distance is then at hand in the list.
const LIST_BITS: u32 = 11;
const UNLISTED: usize = (1 << LIST_BITS) - 1;
const SHORTEST_LIST: usize = 48;

#[derive(Clone, Copy, Default)]
struct Visit {
    sum: f32,
    tag: i32,
    distance: f32,
}

impl Visit {
    fn place(tag: i32) -> usize {
        tag as usize >> LIST_BITS
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct TileRow([[f32; LANES]; VECTORS]);

/// Grows a vantage set, a best candidate at a time.
pub(super) struct Stepper<'a> {
    judge: &'a Judge<'a>,
    sets: &'a Sets,
    candidates: Vec<usize>,
    chosen: Vec<usize>,
    columns: Vec<Vec<f32>>,
    /// The first `list_len` visits of each query.
    lists: Vec<Visit>,
    list_len: usize,
    overruns: AtomicUsize,
}

impl<'a> Stepper<'a> {
    pub fn new(judge: &'a Judge<'a>, sets: &'a Sets, candidates: Vec<usize>) -> Self {
        Self {
            judge,
            sets,
            candidates,
            chosen: vec![],
            columns: vec![],
            lists: vec![],
            list_len: UNLISTED,
            overruns: 0.into(),
        }
    }

    pub fn choose(&mut self, vantage: usize) {
        self.candidates.retain(|&candidate| candidate != vantage);
        self.columns.push(self.judge.column(vantage, self.sets));
        self.chosen.push(vantage);
    }

    pub fn grow_to(mut self, p: usize, monitor: &dyn Monitor) -> Result<Vec<usize>> {
        while self.chosen.len() < p {
            self.make_lists();
            let tile = |tile: &mut Vec<TileRow>, candidates: &[usize]| {
                go_on(monitor)?;
                Ok(dispatch!(Level::new(), simd => self.tile_losses(simd, tile, candidates)))
            };
            let losses = self.candidates.par_chunks(TILE).map_init(Vec::new, tile).collect::<Result<Vec<_>>>()?;
            // Lists follow the need, which changes the time and never the result.
            let scans = self.sets.queries.len() * self.candidates.len().div_ceil(TILE);
            match self.overruns.swap(0, Relaxed) * 1000 / scans {
                0..10 => self.list_len = self.list_len * 2 / 3,
                10..30 => {}
                _ => self.list_len *= 2,
            }
            self.choose(least(self.candidates.iter().copied().zip(losses.into_iter().flatten())));
            monitor.advance(1);
        }
        Ok(self.chosen)
    }

    fn make_lists(&mut self) {
        // A tenth of the database keeps the lists under a third of the matrix's size.
        let longest = (self.sets.database.len() / 10).min(UNLISTED - 1);
        self.list_len = self.list_len.min(longest).max(SHORTEST_LIST).min(self.sets.choices());
        let mut lists = std::mem::take(&mut self.lists);
        lists.resize(self.sets.queries.len() * self.list_len, Visit::default());
        lists.par_chunks_mut(self.list_len).zip(&self.sets.queries).for_each(|(list, &query)| {
            let distances = self.judge.matrix.row(query);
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
        self.lists = lists;
    }

    fn sums(&self, query: usize) -> Vec<f32> {
        self.judge.sums(query, &self.chosen, &self.columns, self.sets)
    }

    #[inline(always)]
    fn tile_row(&self, row: usize, candidates: &[usize]) -> TileRow {
        let (distances, mut lanes) = (self.judge.matrix.row(row), TileRow([[0.0; LANES]; VECTORS]));
        // Spare lanes hold zeros, which end their scan at once.
        for (lane, &candidate) in lanes.0.as_flattened_mut().iter_mut().zip(candidates) {
            *lane = distances[candidate] * self.judge.scale;
        }
        lanes
    }

    #[inline(always)]
    fn tile_losses<S: Simd>(&self, simd: S, tile: &mut Vec<TileRow>, candidates: &[usize]) -> [f64; TILE] {
        tile.clear();
        for &row in &self.sets.database {
            tile.push(self.tile_row(row, candidates));
        }
        let none = Match { total: f32x16::splat(simd, f32::INFINITY), tag: i32x16::splat(simd, i32::MAX) };
        match (self.judge.matches(self.sets), self.judge.offset.is_some()) {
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
    ) -> [f64; TILE] {
        let Judge { matrix, weights, cutoff, offset, .. } = self.judge;
        let (leave_one_out, choices) = (self.sets.queries == self.sets.database, self.sets.choices());
        let mut losses = [0.0; TILE];
        for (position, (&query, list)) in
            self.sets.queries.iter().zip(self.lists.chunks_exact(self.list_len)).enumerate()
        {
            let own_row = if leave_one_out { tile[position] } else { self.tile_row(query, candidates) };
            let mut rest = None;
            for (vector, best) in best.iter_mut().enumerate() {
                let best = best.as_mut();
                best.fill(none);
                let own = f32x16::from_slice(simd, &own_row.0[vector]);
                let factor = if WEIGHTED { f32x16::splat(simd, 1.0) / (own + offset.unwrap_or(0.0)) } else { own };
                let mut lanes = Lanes::<S, WEIGHTED> { simd, tile, vector, own, factor, best };
                if !lanes.scan(list) && list.len() < choices {
                    let bound = lanes.best[lanes.best.len() - 1].total.reduce_max();
                    let sums = rest.get_or_insert_with(|| self.overrun(query, list));
                    for visit in &unlisted_within(sums, bound) {
                        lanes.visit(visit);
                    }
                }
                for (found, weight) in best.iter().zip(weights) {
                    for (loss, &tag) in losses[vector * LANES..][..LANES].iter_mut().zip(found.tag.as_slice()) {
                        let distance = match list.get(tag as usize & UNLISTED) {
                            Some(visit) => visit.distance,
                            None => matrix.row(query)[self.sets.database[Visit::place(tag)]],
                        };
                        let distance = f64::from(distance);
                        *loss += weight * if distance < *cutoff { distance } else { *cutoff };
                    }
                }
            }
        }
        losses
    }

    /// S for a query whose list has run out, with what is listed struck off.
    #[cold]
    fn overrun(&self, query: usize, list: &[Visit]) -> Vec<f32> {
        self.overruns.fetch_add(1, Relaxed);
        let mut sums = self.sums(query);
        list.iter().for_each(|visit| sums[Visit::place(visit.tag)] = f32::INFINITY);
        sums
    }
}

#[inline(always)]
fn unlisted_within(sums: &[f32], bound: f32) -> Vec<Visit> {
    let bound = bound.min(f32::MAX);
    let mut visits = vec![];
    for (chunk, start) in sums.chunks(LANES).zip((0..).step_by(LANES)) {
        if chunk.iter().fold(false, |any, &sum| any | (sum <= bound)) {
            let within = (start..).zip(chunk).filter(|&(_, &sum)| sum <= bound);
            visits.extend(within.map(|(place, &sum): (usize, _)| Visit {
                sum,
                tag: (place << LIST_BITS | UNLISTED) as i32,
                distance: 0.0,
            }));
        }
    }
    visits
}

#[derive(Clone, Copy)]
struct Match<S: Simd> {
    total: f32x16<S>,
    tag: i32x16<S>,
}

impl<S: Simd> Match<S> {
    #[inline(always)]
    fn beats(self, other: Self) -> fearless_simd::mask32x16<S> {
        // Totals are never negative, so they order as their bits do, and a lower tag takes one off.
        let bits = |total: f32x16<S>| total.bitcast::<i32x16<S>>();
        (bits(self.total) + ((self.tag - other.tag) >> 31)).simd_lt(bits(other.total))
    }
}

/// One query under 16 candidates.
struct Lanes<'a, S: Simd, const WEIGHTED: bool> {
    simd: S,
    tile: &'a [TileRow],
    vector: usize,
    own: f32x16<S>,
    factor: f32x16<S>,
    best: &'a mut [Match<S>],
}

impl<S: Simd, const WEIGHTED: bool> Lanes<'_, S, WEIGHTED> {
    /// Returns whether the rest of the database can be skipped.
    #[inline(always)]
    fn scan(&mut self, list: &[Visit]) -> bool {
        for visits in list.chunks(STRIDE) {
            for visit in visits {
                self.visit(visit);
            }
            let last = visits[visits.len() - 1];
            let floor = Match { total: f32x16::splat(self.simd, last.sum), tag: i32x16::splat(self.simd, last.tag) };
            if floor.beats(self.best[self.best.len() - 1]).all_false() {
                return true;
            }
        }
        false
    }

    #[inline(always)]
    fn visit(&mut self, visit: &Visit) {
        let gap = f32x16::from_slice(self.simd, &self.tile[Visit::place(visit.tag)].0[self.vector]) - self.own;
        let term = if WEIGHTED { gap.abs() * self.factor } else { gap * gap };
        let mut offered = Match { total: term + visit.sum, tag: i32x16::splat(self.simd, visit.tag) };
        if self.best.len() > 1 && offered.beats(self.best[self.best.len() - 1]).all_false() {
            return;
        }
        for held in self.best.iter_mut() {
            let wins = offered.beats(*held);
            let loser = Match { total: held.total.max(offered.total), tag: wins.select(held.tag, offered.tag) };
            *held = Match { total: held.total.min(offered.total), tag: wins.select(offered.tag, held.tag) };
            offered = loser;
        }
    }
}
