//! The stopping rule, as calibration has left it.

use serde::{Deserialize, Serialize};

/// The neighbours that a deep search is after.
pub(crate) const DEEP: usize = 64;
/// The values of k that are calibrated. Others lie between two, or take the last with a margin.
pub const RUNGS: [usize; 6] = [1, 2, 4, 10, 25, DEEP];
/// The shares of the answer missed for which thresholds are kept.
pub const MISSES: [f32; 14] = [0.9, 0.5, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002, 0.0005];
/// Data has little structure where half of an answer takes calls to this share of the objects.
const UNSTRUCTURED: f32 = 0.2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    /// The live objects at the time.
    pub objects: u64,
    /// One for each of the first few of `RUNGS`.
    pub rungs: Vec<Rung>,
    /// The calls that the newest cohort needs, over those of the oldest.
    pub drift: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rung {
    /// For each of `MISSES`.
    pub thresholds: [f32; MISSES.len()],
    /// For each of `MISSES`, the calls that would do if every query made the same number.
    pub budgets: [f32; MISSES.len()],
    /// The most calls that any probe needed for its whole answer.
    pub most_calls: f32,
}

/// When a search may stop.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// When the best candidate's score is below this.
    pub score: f32,
    /// Or after this many calls. The model has seen no search so long, and its scores can level off.
    pub most_calls: usize,
    /// But never before this many.
    pub least_calls: usize,
}

impl Calibration {
    pub fn is_empty(&self) -> bool {
        self.rungs.is_empty()
    }

    /// The limits of a search for the `k` nearest of `objects`; `None` where nothing short of an
    /// exact search can be vouched for.
    pub fn limits(&self, k: usize, recall: f32, objects: usize) -> Option<Limits> {
        let miss = Some(1.0 - recall).filter(|&miss| miss >= MISSES[MISSES.len() - 1] * 0.999)?;
        let (log_ks, rungs): (Vec<_>, Vec<_>) = RUNGS.iter().map(|&k| (k as f32).ln()).zip(&self.rungs).unzip();
        let (log_k, log_misses) = ((k as f32).ln(), MISSES.map(|miss| -miss.ln()));
        let beyond_top = (log_k - log_ks.last()?).max(0.0);
        let at_k = |value: &dyn Fn(&Rung) -> f32| {
            interpolate(&log_ks, &rungs.iter().map(|rung| value(rung)).collect::<Vec<_>>(), log_k)
        };
        let change = (objects.max(1) as f32 / self.objects.max(1) as f32).ln().abs();
        let score =
            at_k(&|rung| interpolate(&log_misses, &rung.thresholds, -miss.ln())) - beyond_top.min(1.0) / 2.0 - change;
        let stretch = (beyond_top + change).exp();
        let most = 2.0 * at_k(&|rung| rung.most_calls) * stretch * (0.01 / miss).max(1.0).sqrt();
        // Scores say little past the last rung, and on data with little structure. Calls grow at
        // most in step with k and with the index, so there a fixed budget is the floor.
        let budget = |miss: f32| at_k(&|rung| interpolate(&log_misses, &rung.budgets, -miss.ln()));
        let least =
            if beyond_top > 0.0 || budget(0.5) > UNSTRUCTURED * objects as f32 { budget(miss) * stretch } else { 0.0 };
        let (most_calls, least_calls) = ((most as usize).saturating_add(DEEP), least.ceil() as usize);
        (score > f32::NEG_INFINITY).then_some(Limits { score, most_calls, least_calls })
    }
}

/// The value at `x` of the broken line through rising `xs`, level beyond its ends.
fn interpolate(xs: &[f32], ys: &[f32], x: f32) -> f32 {
    let after = xs.partition_point(|&known| known < x - 1e-4);
    match (after.checked_sub(1), xs.get(after)) {
        (Some(before), Some(&next)) if next > x + 1e-4 => {
            let share = (x - xs[before]) / (next - xs[before]);
            ys[before] * (1.0 - share) + ys[after] * share
        }
        _ => ys[after.min(ys.len() - 1)],
    }
}
