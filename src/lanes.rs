//! Work on many candidates at once: in SIMD lanes, a candidate to a lane, or without a branch.

use fearless_simd::{f32x16, prelude::*};

pub const LANES: usize = 16;

/// From 16 rows of `N` values, laid end to end, to their `N` columns.
#[inline(always)]
pub fn transposed<S: Simd, const N: usize>(mut vectors: [f32x16<S>; N]) -> [f32x16<S>; N] {
    for _ in 0..LANES.ilog2() {
        let rows = vectors;
        for row in 0..N / 2 {
            (vectors[2 * row], vectors[2 * row + 1]) = rows[row].interleave(rows[row + N / 2]);
        }
    }
    vectors
}

/// The sum of each row, in a quarter of the time that they take one by one.
#[inline(always)]
pub fn sums<S: Simd>(mut rows: [f32x16<S>; LANES]) -> f32x16<S> {
    for left in [8, 4, 2, 1] {
        for row in 0..left {
            let (even, odd) = rows[2 * row].deinterleave(rows[2 * row + 1]);
            rows[row] = even + odd;
        }
    }
    rows[0]
}

/// Up to 16 values, with the last in the spare lanes too.
#[inline(always)]
pub fn filled<T: Copy>(values: &[T]) -> [T; LANES] {
    std::array::from_fn(|lane| values[lane.min(values.len() - 1)])
}

/// A filter without a branch. The conditions are as good as random, so a branch would often be mispredicted.
#[inline(always)]
pub fn extend_where<T: Copy + Default>(list: &mut Vec<T>, values: impl ExactSizeIterator<Item = (T, bool)>) {
    let mut len = list.len();
    list.resize(len + values.len(), T::default());
    let room = &mut list[..];
    for (value, is_wanted) in values {
        room[len] = value;
        len += usize::from(is_wanted);
    }
    list.truncate(len);
}
