//! What a search knows of a candidate. Measuring e at distance d says something about each r that e has a
//! link of length x with.

use fearless_simd::{f32x16, prelude::*};

use super::landmarks::Lookalike;
use crate::lanes::LANES;

pub const FIELDS: usize = 16;
pub const CLUES: usize = 8;

/// One cache line per candidate. Lengths are in the search's unit.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Evidence {
    /// Of the gaps between its vantage vector and the query's: RMS, mean and largest.
    pub vector_rms: f32,
    pub vector_mean: f32,
    pub vector_largest: f32,
    /// The length of its own tenth link.
    pub typical: f32,
    pub count: f32,
    /// Sums over the links to it, weighted so that near objects say most.
    pub weight: f32,
    pub d: f32,
    pub x: f32,
    pub squared_gap: f32,
    /// How much shorter those links are than the longest of their objects.
    pub closeness: f32,
    pub sharp_weight: f32,
    /// d and x of the nearest object that links to it.
    pub nearest_d: f32,
    pub nearest_x: f32,
    /// The least d + x, the largest d - x and the largest x - d: bounds, under a metric.
    pub upper: f32,
    pub lower: f32,
    pub beyond: f32,
}

/// What else is known of a candidate. It is worked out anew as the search learns more.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct Clues {
    pub tally: Tally,
    pub lookalike: Lookalike,
    padding: f32,
}

/// Sums over the measured nodes that vote for a candidate.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Tally {
    pub voters: f32,
    /// Weights that halve at the rank of the radius, and at four times that.
    pub near: f32,
    pub wide: f32,
    pub log_ranks: f32,
    /// `near`, times how much shorter the link is than the voter's longest.
    pub close: f32,
}

impl Tally {
    /// With zeros for the other clues.
    #[inline(always)]
    pub fn among_clues(self) -> [f32; CLUES] {
        bytemuck::cast(Clues { tally: self, ..bytemuck::Zeroable::zeroed() })
    }
}

impl Clues {
    pub const NONE: Self = Self {
        tally: Tally { voters: 0.0, near: 0.0, wide: 0.0, log_ranks: 0.0, close: 0.0 },
        lookalike: Lookalike::NONE,
        padding: 0.0,
    };
}

/// What a candidate's hint says.
#[derive(Clone, Copy, Default)]
pub struct HintClues {
    /// In the query's shortlist; 0 if it has no hint.
    pub rank: f32,
    /// The distance between the hints, on the measure's scale.
    pub gap: f32,
}

/// A measured object, as its links pass it on.
#[derive(Clone, Copy)]
pub struct Witness {
    d: f32,
    pub reach: f32,
    weight: f32,
    sharp_weight: f32,
}

/// Stands for a length that nothing has given yet.
pub const FAR: f32 = 1e6;

impl Witness {
    pub fn new(d: f32, reach: f32) -> Self {
        let d = d.min(FAR);
        let weight = (d + 0.2).powi(-4);
        Self { d, reach: reach.min(FAR), weight, sharp_weight: (d.min(100.0) + 1.0).powi(-16) }
    }
}

impl Evidence {
    pub const NONE: Self = Self {
        nearest_d: FAR,
        upper: FAR,
        lower: -FAR,
        beyond: -FAR,
        vector_rms: 0.0,
        vector_mean: 0.0,
        vector_largest: 0.0,
        typical: 0.0,
        count: 0.0,
        weight: 0.0,
        d: 0.0,
        x: 0.0,
        squared_gap: 0.0,
        closeness: 0.0,
        sharp_weight: 0.0,
        nearest_x: 0.0,
    };

    #[inline(always)]
    pub fn place(&mut self, [rms, mean, largest]: [f32; 3], typical: f32) {
        (self.vector_rms, self.vector_mean, self.vector_largest, self.typical) = (rms, mean, largest, typical);
    }

    /// Under a metric, the candidate is no nearer.
    pub fn bound(&self) -> f32 {
        larger(self.vector_largest, larger(self.lower, self.beyond))
    }

    #[inline(always)]
    pub fn add(&mut self, witness: &Witness, x: f32) {
        let Witness { d, reach, weight, sharp_weight } = *witness;
        self.count += 1.0;
        self.weight += weight;
        self.d += weight * d;
        self.x += weight * x;
        self.squared_gap += weight * (d - x) * (d - x);
        self.closeness += weight * larger(reach - x, 0.0);
        self.sharp_weight += sharp_weight;
        self.nearest_x = [self.nearest_x, x][usize::from(d < self.nearest_d)];
        self.nearest_d = -larger(-self.nearest_d, -d);
        self.upper = -larger(-self.upper, -d - x);
        self.lower = larger(self.lower, d - x);
        self.beyond = larger(self.beyond, x - d);
    }
}

/// The RMS, the mean and the largest of the gaps between each vector and the query's `columns`.
#[inline(always)]
pub fn gaps<S: Simd>(simd: S, vectors: &[&[f32]; LANES], columns: &[(usize, f32)], per_unit: f32) -> [[f32; LANES]; 3] {
    let [mut squares, mut sum, mut largest] = [f32x16::splat(simd, 0.0); 3];
    for &(column, own) in columns {
        let gap = (f32x16::from_fn(simd, |lane| vectors[lane][column]) - own) * per_unit;
        (squares, sum, largest) = (gap.mul_add(gap, squares), sum + gap, largest.max(gap.abs()));
    }
    let share = 1.0 / columns.len().max(1) as f32;
    [(squares * share).sqrt().to_array(), (sum * share).to_array(), largest.to_array()]
}

/// One instruction, unlike `f32::max`, which minds NaN.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The weights of all witnesses together.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub weight: f32,
    pub sharp_weight: f32,
}

impl Totals {
    pub fn add(&mut self, witness: &Witness) {
        self.weight += witness.weight;
        self.sharp_weight += witness.sharp_weight;
    }
}
