//! The kernel of forward selection: one query's best matches under 16 candidates at once.

use fearless_simd::{f32x16, i32x16, prelude::*};

pub const LANES: usize = 16;
pub const VECTORS: usize = 4;
pub const TILE: usize = LANES * VECTORS;
/// Visits between two tests for the early exit.
pub const STRIDE: usize = 8;
/// A visit's tag is its place in the database above its place in the query's list. The lower tag
/// wins a tie, and the winner's true distance is then at hand in the list.
pub const LIST_BITS: u32 = 11;
pub const LONGEST_LIST: usize = 1 << LIST_BITS;

#[derive(Clone, Copy, Default)]
pub struct Visit {
    pub sum: f32,
    pub tag: i32,
    pub distance: f32,
}

impl Visit {
    fn place(tag: i32) -> usize {
        tag as usize >> LIST_BITS
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct TileRow(pub [[f32; LANES]; VECTORS]);

impl TileRow {
    pub const ZERO: Self = Self([[0.0; LANES]; VECTORS]);
}

#[derive(Clone, Copy)]
pub struct Match<S: Simd> {
    pub total: f32x16<S>,
    pub tag: i32x16<S>,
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
pub struct Lanes<'a, S: Simd, const WEIGHTED: bool> {
    pub simd: S,
    pub tile: &'a [TileRow],
    pub vector: usize,
    pub own: f32x16<S>,
    pub factor: f32x16<S>,
    pub best: &'a mut [Match<S>],
}

impl<S: Simd, const WEIGHTED: bool> Lanes<'_, S, WEIGHTED> {
    /// Returns a bit for each lane in which something beyond the list could still be better.
    #[inline(always)]
    pub fn scan<const IS_LATE: bool>(&mut self, list: &[Visit]) -> u64 {
        let mut unsettled = 0;
        for visits in list.chunks(STRIDE) {
            match <&[Visit; STRIDE]>::try_from(visits) {
                Ok(visits) if self.best.len() == 1 => self.visit_together::<IS_LATE>(visits),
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
    fn visit_together<const IS_LATE: bool>(&mut self, visits: &[Visit; STRIDE]) {
        let (held, none) = (self.best[0], i32x16::splat(self.simd, i32::MAX));
        let mut totals = [held.total; STRIDE];
        for (total, visit) in totals.iter_mut().zip(visits) {
            *total = self.total(visit);
        }
        let [a, b, c, d, e, f, g, h] = totals;
        let least = a.min(b).min(c.min(d)).min(e.min(f).min(g.min(h)));
        // Late in a list, a better match is so rare that the branch pays.
        if IS_LATE && least.simd_le(held.total).all_false() {
            return;
        }
        let total = least.min(held.total);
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
