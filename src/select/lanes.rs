//! The kernel of forward selection: one query's best matches under 16 candidates at once.

use fearless_simd::{f32x16, i32x16, prelude::*};

use super::loss::unkey;

pub const LANES: usize = 16;
/// A visit tries one database object as a match. The test for an early exit comes after this many visits.
pub const STRIDE: usize = 8;

/// Visits that follow each other in a query's list.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Stride {
    /// The visits are ordered by falling place in the database, so that the later visit wins a tie.
    places: [u32; STRIDE],
    sums: [f32; STRIDE],
    distances: [f32; STRIDE],
    /// The sum and the place of the visit that comes last in the list.
    last_sum: f32,
    last_place: u32,
}

impl Stride {
    /// Packs up to eight rising keys with their true distances. Spare visits match nothing.
    #[inline(always)]
    pub fn new(keys: &[u64], distances: &[f32]) -> Self {
        let (last_sum, last_place) = unkey(keys[keys.len() - 1]);
        let mut stride =
            Self { sums: [f32::INFINITY; STRIDE], last_sum, last_place: last_place as u32, ..Self::default() };
        let places: [u32; STRIDE] = std::array::from_fn(|visit| keys.get(visit).map_or(0, |&key| key as u32));
        for (&key, &distance) in keys.iter().zip(distances) {
            let rank = places.iter().filter(|&&other| other > key as u32).count();
            let (sum, place) = unkey(key);
            stride.places[rank] = place as u32;
            stride.sums[rank] = sum;
            stride.distances[rank] = distance;
        }
        stride
    }
}

/// The candidates' distances to one object.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct LaneDistances(pub [f32; LANES]);

#[derive(Clone, Copy)]
pub struct Match<S: Simd> {
    total: f32x16<S>,
    place: i32x16<S>,
    pub distance: f32x16<S>,
}

impl<S: Simd> Match<S> {
    #[inline(always)]
    pub fn none(simd: S) -> Self {
        Self::new(f32x16::splat(simd, f32::INFINITY), i32::MAX as u32, 0.0)
    }

    #[inline(always)]
    fn new(total: f32x16<S>, place: u32, distance: f32) -> Self {
        Self { total, place: i32x16::splat(total.simd, place as i32), distance: f32x16::splat(total.simd, distance) }
    }

    #[inline(always)]
    fn beats(self, other: Self) -> fearless_simd::mask32x16<S> {
        // Totals are never negative, so they order as their bits do, and a lower place takes one off.
        let bits = |total: f32x16<S>| total.bitcast::<i32x16<S>>();
        (bits(self.total) + ((self.place - other.place) >> 31)).simd_lt(bits(other.total))
    }

    /// The better of the two in each lane, and the worse.
    #[inline(always)]
    fn sorted(self, other: Self) -> (Self, Self) {
        let wins = self.beats(other);
        let pick = |total, a: Self, b: Self| Self {
            total,
            place: wins.select(a.place, b.place),
            distance: wins.select(a.distance, b.distance),
        };
        (pick(self.total.min(other.total), self, other), pick(self.total.max(other.total), other, self))
    }
}

/// One query under 16 candidates.
pub struct Lanes<'a, S: Simd, const WEIGHTED: bool> {
    pub simd: S,
    pub tile: &'a [LaneDistances],
    pub own: f32x16<S>,
    pub factor: f32x16<S>,
    pub best: &'a mut [Match<S>],
}

impl<S: Simd, const WEIGHTED: bool> Lanes<'_, S, WEIGHTED> {
    /// Returns a bit for each lane in which something beyond the list could still be better.
    #[inline(always)]
    pub fn walk<const IS_LATE: bool>(&mut self, list: &[Stride]) -> u64 {
        let mut unsettled = 0;
        for stride in list {
            let mut totals = [self.own; STRIDE];
            for (visit, total) in totals.iter_mut().enumerate() {
                let gap = f32x16::from_slice(self.simd, &self.tile[stride.places[visit] as usize].0) - self.own;
                *total = (if WEIGHTED { gap.abs() * self.factor } else { gap * gap }) + stride.sums[visit];
            }
            if self.best.len() == 1 {
                self.take_least::<IS_LATE>(totals, stride);
            } else {
                for (visit, total) in totals.into_iter().enumerate() {
                    self.take(Match::new(total, stride.places[visit], stride.distances[visit]));
                }
            }
            let floor = Match::new(f32x16::splat(self.simd, stride.last_sum), stride.last_place, 0.0);
            unsettled = floor.beats(self.best[self.best.len() - 1]).to_bitmask();
            if unsettled == 0 {
                break;
            }
        }
        unsettled
    }

    /// Keeps a single best match. The least total is found first and its visit after, so no visit waits on another.
    #[inline(always)]
    fn take_least<const IS_LATE: bool>(&mut self, totals: [f32x16<S>; STRIDE], stride: &Stride) {
        let [a, b, c, d, e, f, g, h] = totals;
        let least = a.min(b).min(c.min(d)).min(e.min(f).min(g.min(h)));
        // Late in a list, a better match is so rare that the branch pays.
        if IS_LATE && least.simd_le(self.best[0].total).all_false() {
            return;
        }
        let mut found = Match::new(least, stride.places[0], stride.distances[0]);
        for (visit, total) in totals.into_iter().enumerate().skip(1) {
            let is_least = total.simd_eq(least);
            let offered = Match::new(least, stride.places[visit], stride.distances[visit]);
            found.place = is_least.select(offered.place, found.place);
            found.distance = is_least.select(offered.distance, found.distance);
        }
        self.best[0] = found.sorted(self.best[0]).0;
    }

    #[inline(always)]
    fn take(&mut self, mut offered: Match<S>) {
        if offered.beats(self.best[self.best.len() - 1]).any_true() {
            for held in self.best.iter_mut() {
                (*held, offered) = offered.sorted(*held);
            }
        }
    }
}
