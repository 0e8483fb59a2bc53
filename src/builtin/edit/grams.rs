//! The hint of a long text: its counts of short runs of characters, of which an edit changes only a few.

/// A shorter text is measured about as quickly as hints are searched.
const SHORTEST: usize = 256;
const BINS: usize = 256;
/// Long runs tell texts of few letters apart, and short ones outlast many edits.
const RUNS: [usize; 2] = [3, 6];

pub fn hint(text: &str) -> Option<Vec<f32>> {
    let letters = Some(text.chars().map(u32::from).collect::<Vec<_>>()).filter(|letters| letters.len() >= SHORTEST)?;
    let mut counts = vec![0.0; BINS];
    for run in RUNS.into_iter().flat_map(|length| letters.windows(length)) {
        // Runs that share a bin have random signs, so that they cancel on average.
        let lot = crate::format::hash(bytemuck::cast_slice(run)) as usize;
        counts[lot / 2 % BINS] += if lot.is_multiple_of(2) { 1.0 } else { -1.0 };
    }
    Some(counts)
}
