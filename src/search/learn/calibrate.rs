//! Makes the stopping rule: trace the trials, fit the net of doubt, and set each band's thresholds.

use rayon::prelude::*;

use super::thresholds::{Exit, FEWEST_RUNS, Jury, Run, cohorts};
use super::trace::{Length, Moment, Trace, effort};
use super::trial::{Kind, LARGEST_K, Trial};
use super::trials::rng_at;
use crate::error::Result;
use crate::monitor::{Monitor, go_on};
use crate::net::{Example, fit};
use crate::search::guided::stop_rule::{Band, Doubter, MISSES, StopRule, Thresholds};
use crate::search::space::Space;
use crate::search::tuning::DEFAULT_K;
use crate::search::visited::Goal;

/// With fewer trials like the stored objects, nothing is vouched for.
pub(crate) const FEWEST_PROBES: usize = 2 * FEWEST_RUNS;
/// The moments of a trace that the net of doubt learns from, on average.
const MOMENTS: f32 = 24.0;
const TRACES_PER_LONG: usize = 13;
/// Probes judge only while fewer than one in so many scans take longer than they can show.
const SCANS_PER_LONG: usize = 4;

/// A range of k, and how often it traces a trial. A long search is dear, and says more.
struct Range {
    least: usize,
    largest: usize,
    traces_per_scan: usize,
    trials_per_trace: usize,
}

const RANGES: [Range; 5] = [
    Range { least: 1, largest: 2, traces_per_scan: 1, trials_per_trace: 1 },
    Range { least: 3, largest: 6, traces_per_scan: 2, trials_per_trace: 1 },
    Range { least: 7, largest: 24, traces_per_scan: 3, trials_per_trace: 1 },
    Range { least: 25, largest: 100, traces_per_scan: 2, trials_per_trace: 2 },
    Range { least: 101, largest: LARGEST_K, traces_per_scan: 1, trials_per_trace: 4 },
];
/// The range of the usual k.
const USUAL: usize = 2;

/// Whether a search often needs more calls than a probe has distances, and than `least_calls`. Probes cannot judge
/// it then: only a hint has led to their neighbours, or they have given up at a ceiling.
pub(super) fn outlasts_probes(space: Space<'_>, trials: &[Trial<'_>], least_calls: usize) -> Result<bool> {
    let (whole, probed): (Vec<_>, Vec<_>) = trials.iter().partition(|trial| trial.is_whole());
    let mut lengths: Vec<_> = probed.iter().map(|trial| trial.most_calls).collect();
    lengths.sort_unstable();
    let usual = lengths.get(lengths.len() / 2).map_or(space.graph.live_len() / 2, |&usual| usual.max(least_calls));
    let takes_longer = |trial: &&Trial<'_>| {
        let k = DEFAULT_K.min(trial.truth.len());
        let (mut missing, mut calls) = (trial.truth.partition_point(|&near| near < trial.truth[k - 1]), 0);
        trial.replay(space, Goal::nearest(k), |_, visited, link| {
            let is_find = visited.is_visible(link.node) && link.distance < trial.truth[k - 1];
            (missing, calls) = (missing.saturating_sub(is_find.into()), calls + 1);
            missing > 0 && calls < usual
        })?;
        Ok(usize::from(missing > 0))
    };
    Ok(whole.par_iter().map(takes_longer).sum::<Result<usize>>()? * SCANS_PER_LONG >= whole.len()
        && whole.len() >= FEWEST_RUNS)
}

/// The values of k that a rule has to serve.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Usual,
    All,
}

pub(super) fn stop_rule(
    space: Space<'_>,
    trials: &[Trial<'_>],
    scope: Scope,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Option<StopRule>> {
    // Under a ceiling, only a search for the very nearest may ever have a moment to learn from.
    let ranges = RANGES.iter().step_by(if scope == Scope::All { 1 } else { USUAL });
    let (mut by_range, ranges) = (vec![], ranges.take(if scope == Scope::All { RANGES.len() } else { 2 }));
    for range in ranges.clone() {
        go_on(monitor)?;
        let traces = range.traces(space, trials, seed)?;
        if traces.iter().filter(|trace| trace.kind.is_as_stored()).count() < FEWEST_RUNS {
            break;
        }
        by_range.push(traces);
    }
    // A net knows the hard traces that it was fitted to, so each half is judged by the other half's.
    let net_of = |first, step| net_of_doubt(by_range.iter().flat_map(|all| all.iter().skip(first).step_by(step)), seed);
    let nets =
        [(0, 1), (1, 2), (0, 2)].par_iter().map(|&(first, step)| net_of(first, step)).collect::<Option<Vec<_>>>();
    let Some([net, judges @ ..]) = nets.as_deref() else { return Ok(None) };
    let mut bands: Vec<_> = by_range.iter().map(|traces| band(traces, judges, space.graph.len())).collect();
    // The last band ends at the largest k that was traced.
    bands.iter_mut().zip(ranges).rev().skip(1).for_each(|(band, range)| band.largest_k = range.largest);
    let drift = by_range.get(USUAL).map_or(1.0, |traces| drift(traces));
    Ok(Some(StopRule { net: net.clone(), objects: space.graph.live_len() as u64, bands, drift }))
}

impl Range {
    /// Each with a random k, mostly a small one.
    fn traces(&self, space: Space<'_>, trials: &[Trial<'_>], seed: u64) -> Result<Vec<Trace>> {
        let chosen = trials.iter().enumerate().flat_map(|(place, trial)| {
            let is_due = place % self.trials_per_trace == 0;
            std::iter::repeat_n(trial, if trial.kind == Kind::Scanned { self.traces_per_scan } else { is_due.into() })
        });
        let chosen: Vec<_> = chosen.filter(|trial| trial.truth.len() >= self.least).collect();
        let trace = |(place, trial): (usize, &Trial<'_>)| {
            let (least, largest) = (self.least as f32, self.largest.min(trial.truth.len()));
            let power = rng_at(seed ^ self.least as u64, place).f32().powf(1.5);
            let k = (least * ((largest + 1) as f32 / least).powf(power)) as usize;
            Trace::of(
                space,
                trial,
                k.min(largest),
                if place % TRACES_PER_LONG == 0 { Length::Long } else { Length::Thorough },
            )
        };
        chosen.into_par_iter().enumerate().map(trace).collect()
    }
}

/// Learns the miss from the signs. `None` if no search could ever have stopped.
fn net_of_doubt<'a>(traces: impl Iterator<Item = &'a Trace>, seed: u64) -> Option<Doubter> {
    let (mut examples, mut rng) = (vec![], fastrand::Rng::with_seed(seed));
    let example = |moment: &Moment| Example { features: moment.signs.values(), target: moment.miss };
    for trace in traces {
        let taken = trace.moments[..trace.unbiased].iter().filter(|_| rng.f32() * (trace.unbiased as f32) < MOMENTS);
        examples.extend(taken.map(example));
        // Later, only the long traces show moments with nothing missing, so the others are thinned to match.
        let late = trace.moments[trace.unbiased..].iter().take_while(|moment| moment.calls < trace.long);
        examples.extend(late.filter(|moment| moment.miss == 0.0 || rng.usize(..TRACES_PER_LONG) == 0).map(example));
    }
    examples.retain(Example::is_finite);
    let range = |sign: usize| {
        let values = examples.iter().map(|example| example.features[sign]);
        values.fold([f32::MAX, f32::MIN], |[least, largest], value| [least.min(value), largest.max(value)])
    };
    (!examples.is_empty()).then(|| Doubter { net: fit(&examples, seed), ranges: std::array::from_fn(range) })
}

/// The `judges` take turns.
fn band(traces: &[Trace], judges: &[Doubter], nodes: usize) -> Band {
    let run = |(place, trace): (usize, &Trace)| {
        let exit = |&Moment { signs, calls, miss }: &Moment| {
            let doubt = judges[place % judges.len()].doubt(&signs);
            Exit { doubt, remoteness: signs.answer.remoteness, miss, calls }
        };
        Run { kind: trace.kind, horizon: trace.horizon, exits: trace.moments.iter().map(exit).collect() }
    };
    let runs: Vec<_> = traces.par_iter().enumerate().map(run).collect();
    let mean_log =
        |value: &dyn Fn(&Trace) -> f32| traces.iter().map(|trace| value(trace).ln()).sum::<f32>() / traces.len() as f32;
    let jury = Jury::new(&runs, mean_log(&|trace| trace.k as f32).exp());
    // The trials saw a smaller index, with fewer places for a neighbour to hide.
    let shift = 0.5 * mean_log(&|trace| nodes as f32 / trace.horizon as f32);
    let shifted = |Thresholds { near, far }| Thresholds { near: near - shift, far: far - shift };
    let thresholds: Vec<_> = MISSES.par_iter().map(|&miss| shifted(jury.thresholds(miss))).collect();

    let by_default = shifted(jury.thresholds(0.01));
    let as_stored = traces.iter().zip(&runs).filter(|(trace, _)| trace.kind.is_as_stored());
    let calls = as_stored.clone().map(|(trace, run)| {
        run.exit(by_default, jury.edge).map_or(trace.calls, |exit| exit.calls) as f32 / trace.k as f32
    });
    Band {
        largest_k: traces.iter().map(|trace| trace.k).max().unwrap_or(0),
        edge: jury.edge,
        farthest: runs.iter().map(Run::remoteness).fold(f32::MIN, f32::max),
        thresholds: std::array::from_fn(|place| thresholds[place]),
        calls_per_neighbor: calls.sum::<f32>() / as_stored.count() as f32,
    }
}

/// The calls of the newest cohort of probes, over those of the oldest.
fn drift(traces: &[Trace]) -> f32 {
    let mut probed: Vec<_> = traces.iter().filter(|trace| trace.kind == Kind::Probed).collect();
    probed.sort_by_key(|trace| trace.horizon);
    match cohorts(&probed, |trace| trace.horizon)[..] {
        [oldest, .., newest] => effort(newest) / effort(oldest),
        _ => 1.0,
    }
}
