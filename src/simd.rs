//! For tests of kernels: every level of vector instructions that this machine has.

use fearless_simd::Level;

pub fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lower = [best.as_avx2().map(Level::Avx2), best.as_sse4_2().map(Level::Sse4_2), best.as_sse2().map(Level::Sse2)];
    #[cfg(not(target_arch = "x86_64"))]
    let lower = [None];
    std::iter::once(best).chain(lower.into_iter().flatten()).collect()
}
