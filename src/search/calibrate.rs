//! From a recall that the user asks for to the score at which a search stops.
//!
//! A replay notes for each true neighbour the lowest score that the search had accepted by the
//! time that it found it. A search that stops below a threshold finds exactly the neighbours whose
//! *level* is at least that, so the threshold for a recall is a quantile of the levels.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Space;
use super::probe::{DEEP, Probe};
use crate::error::Result;

/// The values of k that are calibrated. Others lie between two, or take the last with a margin.
const RUNGS: [usize; 6] = [1, 2, 4, 10, 25, DEEP];
/// The shares of the answer missed for which thresholds are kept.
const MISSES: [f32; 14] = [0.9, 0.5, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002, 0.0005];
/// With fewer probes than this, a recall is not promised.
pub(crate) const FEWEST_PROBES: usize = 24;
/// Standard errors by which the miss that is aimed at stays below the one asked for.
const CAUTION: f32 = 2.3;
/// But it stays above this share of it: the far tail of a few hundred probes is mostly noise.
const MOST_CAUTION: f32 = 0.55;
/// A probe says least about the one or two nearest, and more caution there costs only a few calls.
const CAUTION_FOR_FEW: f32 = 1.4;
/// Data has little structure where half of an answer takes calls to this share of the objects.
const UNSTRUCTURED: f32 = 0.2;
/// Probes count as one cohort while the index grows by less than this factor.
const COHORT_GROWTH: f32 = 1.3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    /// The live objects at the time.
    objects: u64,
    /// One for each of the first few of `RUNGS`.
    rungs: Vec<Rung>,
    /// The calls that the newest cohort needs, over those of the oldest.
    pub drift: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Rung {
    /// For each of `MISSES`.
    thresholds: [f32; MISSES.len()],
    /// For each of `MISSES`, the calls that would do if every query made the same number.
    budgets: [f32; MISSES.len()],
    /// The most calls that any probe needed for its whole answer.
    most_calls: f32,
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

/// What the replay of one probe showed.
pub(super) struct Trace {
    horizon: u32,
    /// The level of each true neighbour; minus infinity if the search never came to it.
    levels: Vec<f32>,
    /// The lowest score accepted up to each call.
    floors: Vec<f32>,
    /// The calls up to each true neighbour that was found.
    calls: Vec<usize>,
}

/// Replays the probes that know their `k` nearest, at least as far as the score `floor`.
pub(super) fn traces(space: Space<'_>, probes: &[(&Probe, Vec<f32>)], k: usize, floor: f32) -> Result<Vec<Trace>> {
    let trace = |(probe, truth): &(&Probe, Vec<f32>)| {
        let mut trace = Trace { horizon: probe.horizon, levels: vec![], floors: vec![], calls: vec![] };
        let mut level = f32::INFINITY;
        probe.replay(space, k, |guided, tally, link| {
            level = level.min(guided.map_or(level, |guided| guided.score));
            trace.floors.push(level);
            // A tie with the k-th is as good as the k-th, but stands in for nothing nearer.
            let ties_allowed = truth[..k].iter().filter(|&&distance| distance == truth[k - 1]).count();
            let ties_found = || tally.seen.iter().filter(|seen| seen.distance == truth[k - 1]).count();
            let is_hit = link.distance < truth[k - 1] || link.distance == truth[k - 1] && ties_found() < ties_allowed;
            if is_hit && tally.is_visible(link.node) && trace.levels.len() < k {
                trace.levels.push(level);
                trace.calls.push(trace.floors.len());
            }
            (trace.levels.len() < k || level >= floor) && trace.floors.len() < 2 * probe.known.len()
        })?;
        trace.levels.resize(k, f32::NEG_INFINITY);
        Ok(trace)
    };
    probes.par_iter().filter(|(_, truth)| truth.len() >= k).map(trace).collect()
}

fn sorted_levels<'a>(traces: impl IntoIterator<Item = &'a Trace>) -> Vec<f32> {
    let mut levels: Vec<_> = traces.into_iter().flat_map(|trace| trace.levels.iter().copied()).collect();
    levels.sort_unstable_by(f32::total_cmp);
    levels
}

/// The highest threshold under which a new query is expected to miss no more than `miss`.
fn quantile(levels: &[f32], miss: f32) -> f32 {
    let place = (miss * (levels.len() + 1) as f32 - 1.0).clamp(0.0, (levels.len() - 1) as f32);
    let (below, above) = (levels[place as usize], levels[place.ceil() as usize]);
    if below.is_finite() && above.is_finite() { below + (above - below) * place.fract() } else { below }
}

/// The geometric mean of the calls per query at several high recalls: how good a tuning is.
pub(super) fn effort(traces: &[Trace]) -> f32 {
    let levels = sorted_levels(traces);
    let misses = [0.15, 0.1, 0.07, 0.05, 0.035, 0.02];
    let calls = |miss: f32| {
        let threshold = quantile(&levels, miss);
        traces.iter().map(|trace| trace.floors.partition_point(|&floor| floor >= threshold)).sum::<usize>() as f32
            / traces.len() as f32
    };
    if levels.is_empty() {
        f32::INFINITY
    } else {
        (misses.map(|miss| calls(miss).ln()).iter().sum::<f32>() / misses.len() as f32).exp()
    }
}

impl Calibration {
    pub(super) fn new(space: Space<'_>, probes: &[(&Probe, Vec<f32>)]) -> Result<Self> {
        let mut calibration = Self { objects: space.graph.live_len() as u64, rungs: vec![], drift: 1.0 };
        for k in RUNGS {
            let mut traces = traces(space, probes, k, if k == 10 { -4.5 } else { f32::INFINITY })?;
            if traces.len() < FEWEST_PROBES.max(probes.len() / 2) {
                break;
            }
            traces.sort_by_key(|trace| trace.horizon);
            let cohorts = cohorts(&traces);
            if let (10, [oldest, .., newest]) = (k, &cohorts[..]) {
                calibration.drift = effort(newest) / effort(oldest);
            }
            // A query's neighbours are found or missed together, so they count as fewer than k.
            let samples = traces.len() as f32 * (k as f32).cbrt();
            // Without structure, the odds of a hit fall in step with the size of the index. So a
            // threshold falls by the logarithm of the growth since it was measured.
            let growth = |trace: &Trace| (space.graph.len() as f32 / trace.horizon as f32).ln();
            let shift = traces.iter().map(growth).sum::<f32>() / traces.len() as f32;
            let (all, cohorts) = (sorted_levels(&traces), cohorts.into_iter().map(sorted_levels).collect::<Vec<_>>());
            let extra = if k <= 2 { CAUTION_FOR_FEW } else { 1.0 };
            let thresholds = MISSES.map(|miss| {
                let error = CAUTION * extra / samples.sqrt();
                let cautious =
                    ((error * error / 4.0 + miss).sqrt() - error / 2.0).powi(2).max(miss * MOST_CAUTION / extra);
                // Past the worst case seen, each halving of the miss is taken to cost as much.
                let unseen = (1.0 / (miss * samples)).ln().max(0.0);
                // Queries of a kind that came later must be served as well as the others.
                cohorts.iter().map(|levels| quantile(levels, miss)).fold(quantile(&all, cautious), f32::min)
                    - 1.5 * unseen
                    - shift
            });
            let calls =
                traces.iter().flat_map(|trace| trace.calls.iter().map(|&calls| -(calls as f32) * growth(trace).exp()));
            let mut negated: Vec<_> = calls.chain([0.0]).collect();
            negated.sort_unstable_by(f32::total_cmp);
            let budgets = MISSES.map(|miss| -quantile(&negated, miss));
            calibration.rungs.push(Rung { thresholds, budgets, most_calls: -negated[0] });
        }
        Ok(calibration)
    }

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

/// Runs of traces, by rising horizon, that are each large enough to judge by.
fn cohorts(mut traces: &[Trace]) -> Vec<&[Trace]> {
    let mut cohorts = vec![];
    while let Some(newest) = traces.last() {
        let start = traces.partition_point(|trace| trace.horizon as f32 * COHORT_GROWTH < newest.horizon as f32);
        let (older, cohort) = traces.split_at(start);
        cohorts.splice(..0, (cohort.len() >= FEWEST_PROBES / 2).then_some(cohort));
        traces = older;
    }
    cohorts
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
