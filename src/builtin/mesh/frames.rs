//! The frame that is most square to a surface, and the 48 ways to name the axes of a frame.

use std::sync::LazyLock;

use glam::{Mat3A, Quat, Vec3A};

use super::pose::{Facing, Posed, Sample};

pub const TURNS: usize = 48;

/// The search starts from `SEEDS` normals and climbs on `FEW` samples. The best `FINALISTS` go on with `MANY`.
const SEEDS: usize = 40;
const FEW: usize = 500;
const FINALISTS: usize = 8;
const MANY: usize = 5000;
/// A mesh with less spread across its plane is flat.
const FLAT: f32 = 1e-7;

/// Every permutation of the axes, with every choice of their signs.
pub fn turns() -> [Mat3A; TURNS] {
    const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    std::array::from_fn(|turn| {
        let axis = |i: usize| Vec3A::AXES[ORDERS[turn / 8][i]] * if turn >> i & 1 == 1 { -1.0 } else { 1.0 };
        Mat3A::from_cols(axis(0), axis(1), axis(2))
    })
}

/// For each two turns, the index of their product in [`turns`].
pub static PRODUCTS: LazyLock<[[usize; TURNS]; TURNS]> = LazyLock::new(|| {
    let turns = turns();
    turns.map(|a| turns.map(|b| turns.iter().take_while(|&&turn| turn != a * b).count()))
});

/// The frame whose axes the most normals point along. Principal axes are arbitrary for a cube or a
/// gear. This frame is arbitrary only among those that the solid's own symmetry makes equal.
pub fn squarest(posed: &Posed<'_>, dense: &[Sample]) -> Mat3A {
    // The normals of a flat mesh say nothing of its plane, so the directions of its far points stand in.
    let is_flat = posed.spreads(Mat3A::IDENTITY).z < FLAT;
    let facing = |&Sample { at, normal }: &Sample| {
        if is_flat { (at.normalize_or(normal).into(), at.length().powi(8)) } else { (normal.into(), 1.0) }
    };
    let sampled: Vec<Facing> = dense.iter().map(facing).collect();
    let (few, many) = (&sampled[..FEW], &sampled[..MANY]);
    let faces = if is_flat { &sampled } else { &posed.facings() };
    let start = |&(seed, _): &Facing| {
        let seed = Vec3A::from(seed);
        let (across, up) = seed.any_orthonormal_pair();
        let around = (0..6).map(|step| {
            let (sin, cos) = (15.0 * step as f32).to_radians().sin_cos();
            Mat3A::from_cols(seed, across * cos + up * sin, up * cos - across * sin).transpose()
        });
        climbed(best_first(around, few)[0], few, 5)
    };
    let finalists = best_first(sampled.iter().take(SEEDS).map(start), few).into_iter().take(FINALISTS);
    // The last steps take the faces themselves, so that the result does not depend on the samples.
    climbed(best_first(finalists.map(|frame| climbed(frame, many, 6)), faces)[0], faces, 24)
}

/// How nearly a normal lies along each axis: the 16th power of the cosine.
fn agreement(normal: Vec3A) -> Vec3A {
    (0..4).fold(normal, |power, _| power * power)
}

fn best_first(frames: impl Iterator<Item = Mat3A>, facings: &[Facing]) -> Vec<Mat3A> {
    let score = |frame: Mat3A| {
        let agreements = facings.iter().map(|&(normal, weight)| agreement(frame * Vec3A::from(normal)) * weight);
        agreements.sum::<Vec3A>().element_sum()
    };
    let mut scored: Vec<_> = frames.map(|frame| (score(frame), frame)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|scored| scored.1).collect()
}

/// Each normal pulls the nearest axis towards itself.
fn climbed(mut frame: Mat3A, facings: &[Facing], steps: usize) -> Mat3A {
    for _ in 0..steps {
        let mut torque = Vec3A::ZERO;
        let mut weights = Vec3A::ZERO;
        for (normal, weight) in facings.iter().map(|&(normal, weight)| (frame * Vec3A::from(normal), weight)) {
            torque += normal.cross(agreement(normal) * normal) * weight;
            weights += agreement(normal) * weight;
        }
        let inertia = 1.01 * weights.element_sum() + 1e-6 - weights;
        frame = Mat3A::from_quat(Quat::from_scaled_axis((torque / inertia).into())) * frame;
    }
    frame
}
