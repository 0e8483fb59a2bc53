//! The record of one replay: what the search saw of itself, and what it had found by then.

use super::trial::{Kind, Trial};
use crate::error::Result;
use crate::search::guided::signs::Signs;
use crate::search::space::Space;
use crate::search::visited::Goal;

/// No replay is longer, so that tuning does not take the time of hundreds of scans.
const LONGEST: usize = 30_000;
const LONG: usize = 2000;

/// A point at which the search could have stopped.
pub(super) struct Moment {
    pub signs: Signs,
    pub calls: usize,
    /// The share of the answer still missing.
    pub miss: f32,
}

pub(super) struct Trace {
    pub kind: Kind,
    pub horizon: u32,
    pub k: usize,
    pub moments: Vec<Moment>,
    /// So many moments were recorded whatever the truth; the rest only because something was
    /// missing, or the trace is a long one.
    pub unbiased: usize,
    /// The calls for which a long trace goes on.
    pub long: usize,
    /// At the end.
    pub calls: usize,
    miss: f32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Length {
    /// Past where searches usually stop.
    Usual,
    /// Far past that, and until all is found.
    Thorough,
    /// As thorough, and then on, although nothing is missing.
    Long,
}

impl Length {
    fn is_reached(self, signs: &Signs, calls: usize, k: usize) -> bool {
        let staleness = signs.staleness.exp();
        match self {
            Self::Usual => signs.score < -4.5 || staleness > 4.0 && calls > 4 * k + 50,
            Self::Thorough | Self::Long => {
                signs.score < -5.5 && staleness > 2.0 && calls > 2 * k + 30 || staleness > 6.0 && calls > 4 * k + 100
            }
        }
    }
}

impl Trace {
    pub fn of(space: Space<'_>, trial: &Trial<'_>, k: usize, length: Length) -> Result<Self> {
        let (mut moments, mut unbiased, mut calls, mut missing) = (vec![], None, 0, k);
        // A tie with the k-th is as good as the k-th, but stands in for nothing nearer.
        let last = trial.truth[k - 1];
        let mut ties = trial.truth[..k].iter().filter(|&&distance| distance == last).count();
        let long = (trial.stage.population / 2).min(LONG);
        trial.replay(space, Goal::nearest(k), |guided, visited, link| {
            if let Some(signs) = guided.and_then(|guided| guided.signs) {
                moments.push(Moment { signs, calls, miss: missing as f32 / k as f32 });
                unbiased = unbiased.or(length.is_reached(&signs, calls, k).then_some(moments.len()));
            }
            calls += 1;
            if visited.is_visible(link.node) && (link.distance < last || link.distance == last && ties > 0) {
                ties -= usize::from(link.distance == last);
                missing = missing.saturating_sub(1);
            }
            // With a radius at the ceiling there is never a moment.
            let is_spent = unbiased.is_some() || missing == 0 && moments.is_empty() && calls > 4 * k + 100;
            let is_wanted = missing > 0 && length != Length::Usual || calls < long && length == Length::Long;
            calls < trial.most_calls.min(LONGEST) && (!is_spent || is_wanted)
        })?;
        let (unbiased, miss) = (unbiased.unwrap_or(moments.len()), missing as f32 / k as f32);
        Ok(Self { kind: trial.kind, horizon: trial.stage.horizon, k, moments, unbiased, long, calls, miss })
    }
}

/// The calls of a query, as the geometric mean over several high recalls, if searches stopped by
/// the best score alone. It compares ways of searching without calibrating each.
pub(super) fn effort(traces: &[&Trace]) -> f32 {
    const MISSES: [f32; 6] = [0.15, 0.1, 0.07, 0.05, 0.035, 0.02];
    let mean_outcome = |threshold: f32| {
        let stops = traces.iter().map(|trace| {
            let stop = trace.moments.iter().find(|moment| moment.signs.score < threshold);
            stop.map_or((trace.miss, trace.calls), |moment| (moment.miss, moment.calls))
        });
        let share = 1.0 / traces.len() as f32;
        stops.fold((0.0, 0.0), |sums, (miss, calls)| (sums.0 + miss * share, sums.1 + calls as f32 * share))
    };
    let curve: [(f32, f32); 40] = std::array::from_fn(|step| mean_outcome(2.0 - step as f32 * 0.25));
    let calls_at = |miss: f32| match curve.iter().position(|point| point.0 <= miss) {
        Some(0) => curve[0].1,
        Some(place) => {
            let (before, after) = (curve[place - 1], curve[place]);
            before.1 + (after.1 - before.1) * (before.0 - miss) / (before.0 - after.0)
        }
        None => curve[39].1 * curve[39].0 / miss,
    };
    (MISSES.map(|miss| calls_at(miss).ln()).iter().sum::<f32>() / MISSES.len() as f32).exp()
}
