//! Compares sets of feature vectors. All sums are of whole numbers, so every processor gives the same result.

use fearless_simd::{Level, dispatch};

use super::frames::{PRODUCTS, TURNS, turns};

pub const WIDTH: usize = 64;
/// What a value of 1 is stored as.
pub const UNIT: f32 = 50.0;

/// The quantised description of one wedge of the views, or of one patch.
pub type Features = [u8; WIDTH];

pub fn quantized(value: f32) -> u8 {
    (value * UNIT).round() as u8
}

/// In this form it compiles to the instructions for sums of absolute differences.
#[inline(always)]
fn gap(a: &Features, b: &Features) -> u32 {
    a.iter().zip(b).map(|(&a, &b)| (i32::from(a) - i32::from(b)).unsigned_abs()).sum()
}

#[inline(always)]
fn gaps<const N: usize>(a: &[Features; N], b: &[Features; N]) -> [[u16; N]; N] {
    let mut gaps = [[0; N]; N];
    for (a, gaps) in a.iter().zip(&mut gaps) {
        for (b, own) in b.iter().zip(gaps) {
            *own = gap(a, b) as u16;
        }
    }
    gaps
}

/// The least sum of gaps between corresponding wedges, over all turns of one side.
pub fn best_turn(level: Level, a: &[Features; TURNS], b: &[Features; TURNS]) -> u32 {
    let gaps = dispatch!(level, _ => gaps(a, b));
    let sum =
        |partners: &[usize; TURNS]| gaps.iter().zip(partners).map(|(gaps, &partner)| u32::from(gaps[partner])).sum();
    PRODUCTS.iter().map(sum).fold(u32::MAX, u32::min)
}

/// The sum of each feature vector's gap to the nearest of the other side, both ways.
pub fn best_matches<const N: usize>(level: Level, a: &[Features; N], b: &[Features; N]) -> u32 {
    let gaps = dispatch!(level, _ => gaps(a, b));
    let mut least = [u16::MAX; N];
    let mut sum = 0;
    for gaps in &gaps {
        least.iter_mut().zip(gaps).for_each(|(least, &gap)| *least = gap.min(*least));
        sum += u32::from(gaps.iter().copied().fold(u16::MAX, u16::min));
    }
    sum + least.into_iter().map(u32::from).sum::<u32>()
}

fn plain_gap(a: &Features, b: &Features) -> u32 {
    (0..WIDTH).map(|column| (f64::from(a[column]) - f64::from(b[column])).abs()).sum::<f64>() as u32
}

pub fn plain_best_turn(a: &[Features; TURNS], b: &[Features; TURNS]) -> u32 {
    let turns = turns();
    let pairs = || turns.iter().zip(a).flat_map(|own| turns.iter().zip(b).map(move |other| (own, other)));
    let sum = |turn| pairs().filter(|(a, b)| turn * *a.0 == *b.0).map(|(a, b)| plain_gap(a.1, b.1)).sum();
    turns.into_iter().map(sum).fold(u32::MAX, u32::min)
}

pub fn plain_best_matches<const N: usize>(a: &[Features; N], b: &[Features; N]) -> u32 {
    let nearest = |row, others: &[Features]| others.iter().map(|other| plain_gap(row, other)).fold(u32::MAX, u32::min);
    a.iter().map(|row| nearest(row, b)).chain(b.iter().map(|row| nearest(row, a))).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_are_symmetric_and_equal_their_plain_versions() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut sets = [[[0; WIDTH]; TURNS]; 6];
        sets[2..].iter_mut().for_each(|rows| rng.fill(rows.as_flattened_mut()));
        sets[0] = [[255; WIDTH]; TURNS];
        for level in crate::simd::levels() {
            for [a, b] in sets.as_chunks().0 {
                assert_eq!([best_turn(level, a, b), best_turn(level, b, a)], [plain_best_turn(a, b); 2]);
                assert_eq!([best_matches(level, a, b), best_matches(level, b, a)], [plain_best_matches(a, b); 2]);
            }
        }
    }
}
