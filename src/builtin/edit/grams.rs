//! The hint of a long text: its counts of n-grams, of which an edit changes only a few.

/// A shorter text is measured about as quickly as hints are searched.
const SHORTEST: usize = 256;
const BINS: usize = 256;
/// Long n-grams tell texts over a small alphabet apart, and short ones survive many edits.
const GRAM_LENGTHS: [usize; 2] = [3, 6];

pub fn hint(text: &str) -> Option<Vec<f32>> {
    let letters: Vec<_> = text.chars().map(u32::from).collect();
    if letters.len() < SHORTEST {
        return None;
    }
    let mut counts = vec![0.0; BINS];
    for gram in GRAM_LENGTHS.into_iter().flat_map(|length| letters.windows(length)) {
        // N-grams that share a bin have random signs, so that they cancel on average.
        let hash = crate::format::hash(bytemuck::cast_slice(gram)) as usize;
        counts[hash / 2 % BINS] += if hash.is_multiple_of(2) { 1.0 } else { -1.0 };
    }
    Some(counts)
}
