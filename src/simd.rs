//! What kernels in SIMD lanes share.

#[cfg(test)]
use fearless_simd::Level;

/// The places of the bits that are set, as in a mask of lanes.
#[inline(always)]
pub fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    (0..word.count_ones()).map(move |_| {
        let place = word.trailing_zeros() as usize;
        word &= word - 1;
        place
    })
}

/// Every level of vector instructions that this machine has.
#[cfg(test)]
pub fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lower = [best.as_avx2().map(Level::Avx2), best.as_sse4_2().map(Level::Sse4_2), best.as_sse2().map(Level::Sse2)];
    #[cfg(not(target_arch = "x86_64"))]
    let lower = [None];
    std::iter::once(best).chain(lower.into_iter().flatten()).collect()
}
