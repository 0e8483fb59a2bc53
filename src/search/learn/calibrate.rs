//! From a recall that the user asks for to the score at which a search stops.
//!
//! A replay notes for each true neighbour the lowest score that the search had accepted by the
//! time that it found it. A search that stops below a threshold finds exactly the neighbours whose
//! *level* is at least that, so the threshold for a recall is a quantile of the levels.

use rayon::prelude::*;

use super::probe::Probe;
use crate::error::Result;
use crate::search::guided::limits::{Calibration, MISSES, RUNGS, Rung};
use crate::search::space::Space;

/// With fewer probes than this, a recall is not promised.
pub(crate) const FEWEST_PROBES: usize = 24;
/// Standard errors by which the miss that is aimed at stays below the one asked for.
const CAUTION: f32 = 2.3;
/// But it stays above this share of it: the far tail of a few hundred probes is mostly noise.
const MOST_CAUTION: f32 = 0.55;
/// A probe says least about the one or two nearest, and more caution there costs only a few calls.
const CAUTION_FOR_FEW: f32 = 1.4;
/// Probes count as one cohort while the index grows by less than this factor.
const COHORT_GROWTH: f32 = 1.3;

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
        probe.replay(space, k, |guided, visited, link| {
            level = level.min(guided.map_or(level, |guided| guided.score));
            trace.floors.push(level);
            // A tie with the k-th is as good as the k-th, but stands in for nothing nearer.
            let ties_allowed = truth[..k].iter().filter(|&&distance| distance == truth[k - 1]).count();
            let ties_found = || visited.seen.iter().filter(|seen| seen.distance == truth[k - 1]).count();
            let is_hit = link.distance < truth[k - 1] || link.distance == truth[k - 1] && ties_found() < ties_allowed;
            if is_hit && visited.is_visible(link.node) && trace.levels.len() < k {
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
