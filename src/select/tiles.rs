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
const LONGEST_LIST: usize = 1 << LIST_BITS;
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
    /// The queries, with their places, in the order of `lists`.
    order: Vec<(usize, usize)>,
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
            order: sets.queries.iter().copied().enumerate().collect(),
            list_len: LONGEST_LIST,
            overruns: 0.into(),
        }
    }

    pub fn choose(&mut self, vantage: usize) {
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
                0..12 => self.list_len = self.list_len * 2 / 3,
                12..30 => {}
                _ => self.list_len *= 2,
            }
            // Chosen objects stay in their lanes, which keeps a tile's columns side by side.
            let losses = self.candidates.iter().copied().zip(losses.into_iter().flatten());
            self.choose(least(losses.filter(|(candidate, _)| !self.chosen.contains(candidate))));
            monitor.advance(1);
        }
        Ok(self.chosen)
    }

    fn make_lists(&mut self) {
        // An eighth of the database keeps the lists at three eighths of the matrix's size.
        let longest = (self.sets.database.len() / 8).min(LONGEST_LIST);
        self.list_len =
            self.list_len.min(longest).max(SHORTEST_LIST + self.judge.weights.len()).min(self.sets.choices());
        self.order.sort_unstable();
        arrange(
            &mut self.order,
            &self.chosen.iter().map(|&vantage| self.judge.matrix.row(vantage)).collect::<Vec<_>>(),
        );
        let mut lists = std::mem::take(&mut self.lists);
        lists.resize(self.sets.queries.len() * self.list_len, Visit::default());
        lists.par_chunks_mut(self.list_len).zip(&self.order).for_each(|(list, &(_, query))| {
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
        if let Some(side_by_side) = distances
            .get(candidates[0]..=candidates[candidates.len() - 1])
            .and_then(|cells| <&[f32; TILE]>::try_from(cells).ok())
            .filter(|_| candidates.len() == TILE)
        {
            for (lane, distance) in lanes.0.as_flattened_mut().iter_mut().zip(side_by_side) {
                *lane = distance * self.judge.scale;
            }
            return lanes;
        }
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
        let Judge { weights, cutoff, offset, .. } = self.judge;
        let (leave_one_out, choices) = (self.sets.queries == self.sets.database, self.sets.choices());
        let mut losses = [0.0; TILE];
        for (turn, (&(position, query), list)) in
            self.order.iter().zip(self.lists.chunks_exact(self.list_len)).enumerate()
        {
            self.warm(tile, turn + 1);
            let own_row = if leave_one_out { tile[position] } else { self.tile_row(query, candidates) };
            for (vector, best) in best.iter_mut().enumerate() {
                let best = best.as_mut();
                best.fill(none);
                let own = f32x16::from_slice(simd, &own_row.0[vector]);
                let factor = if WEIGHTED { f32x16::splat(simd, 1.0) / (own + offset.unwrap_or(0.0)) } else { own };
                let mut lanes = Lanes::<S, WEIGHTED> { simd, tile, vector, own, factor, best };
                let unsettled = lanes.scan(list);
                let mut costs = [0.0; LANES];
                for (found, weight) in best.iter().zip(weights) {
                    for (cost, &tag) in costs.iter_mut().zip(found.tag.as_slice()) {
                        let distance =
                            f64::from(list.get(tag as usize % LONGEST_LIST).map_or(0.0, |visit| visit.distance));
                        *cost += weight * if distance < *cutoff { distance } else { *cutoff };
                    }
                }
                if unsettled != 0 && list.len() < choices {
                    self.settle(query, &candidates[candidates.len().min(vector * LANES)..], unsettled, &mut costs);
                }
                for (loss, cost) in losses[vector * LANES..].iter_mut().zip(costs) {
                    *loss += cost;
                }
            }
        }
        losses
    }

    /// Reads what the query at `turn` will need first, and the head of the list after it. These
    /// cache misses then overlap instead of coming one after another.
    #[inline(always)]
    fn warm(&self, tile: &[TileRow], turn: usize) {
        let head = |turn: usize| self.lists.iter().skip(turn * self.list_len).take(3 * STRIDE);
        let rows = head(turn)
            .map(|visit| tile[Visit::place(visit.tag)].0.iter().fold(0, |bits, lanes| bits ^ lanes[0].to_bits()));
        std::hint::black_box((
            rows.fold(0, |bits, row| bits ^ row),
            head(turn + 1).step_by(4).fold(0, |bits, visit| bits ^ visit.tag),
        ));
    }

    /// Where the list ran out too soon, as it does when the candidate is the query itself, the
    /// cost comes from the plain formula.
    #[cold]
    fn settle(&self, query: usize, candidates: &[usize], unsettled: u64, costs: &mut [f64; LANES]) {
        let (judge, sums) = (self.judge, self.sums(query));
        let matches = judge.matches(self.sets);
        for (lane, (&candidate, cost)) in candidates.iter().zip(costs).enumerate() {
            if unsettled >> lane & 1 == 1 {
                self.overruns.fetch_add(1, Relaxed);
                let mut sums = sums.clone();
                judge.add_vantage(&mut sums, query, candidate, &judge.column(candidate, self.sets));
                *cost = judge.cost_of_least(query, &sums, matches, self.sets)
                    * judge.weights[..matches].iter().sum::<f64>();
            }
        }
    }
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
    /// Returns a bit for each lane in which something beyond the list could still be better.
    #[inline(always)]
    fn scan(&mut self, list: &[Visit]) -> u64 {
        let mut unsettled = 0;
        for visits in list.chunks(STRIDE) {
            match <&[Visit; STRIDE]>::try_from(visits) {
                Ok(visits) if self.best.len() == 1 => self.visit_together(visits),
                _ => {
                    for visit in visits {
                        self.visit(visit);
                    }
                }
            }
            let last = visits[visits.len() - 1];
            let floor = Match { total: f32x16::splat(self.simd, last.sum), tag: i32x16::splat(self.simd, last.tag) };
            unsettled = floor.beats(self.best[self.best.len() - 1]).to_bitmask();
            if unsettled == 0 {
                break;
            }
        }
        unsettled
    }

    #[inline(always)]
    fn total(&self, visit: &Visit) -> f32x16<S> {
        let gap = f32x16::from_slice(self.simd, &self.tile[Visit::place(visit.tag)].0[self.vector]) - self.own;
        (if WEIGHTED { gap.abs() * self.factor } else { gap * gap }) + visit.sum
    }

    /// For one match. The least total is found first and its tag after, so no visit waits on another.
    #[inline(always)]
    fn visit_together(&mut self, visits: &[Visit; STRIDE]) {
        let (held, none) = (self.best[0], i32x16::splat(self.simd, i32::MAX));
        let mut totals = [held.total; STRIDE];
        for (total, visit) in totals.iter_mut().zip(visits) {
            *total = self.total(visit);
        }
        let [a, b, c, d, e, f, g, h] = totals;
        let total = a.min(b).min(c.min(d)).min(e.min(f).min(g.min(h))).min(held.total);
        let mut tag = held.total.simd_eq(total).select(held.tag, none);
        for (offered, visit) in totals.iter().zip(visits) {
            tag = offered.simd_eq(total).select(tag.min(visit.tag), tag);
        }
        self.best[0] = Match { total, tag };
    }

    #[inline(always)]
    fn visit(&mut self, visit: &Visit) {
        let mut offered = Match { total: self.total(visit), tag: i32x16::splat(self.simd, visit.tag) };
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
