//! What rounds usually cost, before any has been run.

use super::question::Question;

/// The calls per object for each neighbour and beyond those, among [`USUAL_OBJECTS`]: for the easiest of the
/// benchmark's sets without hints, and for the hardest.
const EASY: [f64; 2] = [1.5, 15.0];
const HARD: [f64; 2] = [7.0, 100.0];
const USUAL_OBJECTS: f64 = 1500.0;
/// They grow with this power of the number of targets, as they do on the benchmark's patches.
const GROWTH: f64 = 0.15;
/// Good hints leave this share of them.
const SHARE_WITH_HINTS: f64 = 0.6;

/// The least and the most calls that a recall of 0.99 usually takes from nothing.
pub(crate) fn usual_calls(question: &Question, has_hints: bool) -> [u64; 2] {
    let growth = (question.targets() as f64 / USUAL_OBJECTS).powf(GROWTH);
    let directions = if question.is_two_way() { 1.0 } else { 2.0 };
    let calls = |[per_neighbor, beyond]: [f64; 2]| {
        (per_neighbor * question.usual_neighbors() as f64 + beyond) * growth * directions * question.objects as f64
    };
    let least = calls(EASY) * if has_hints { SHARE_WITH_HINTS } else { 1.0 };
    [least, calls(HARD)].map(|calls| (calls as u64).min(question.all_pairs()))
}
