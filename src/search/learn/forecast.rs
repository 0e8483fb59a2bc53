//! What a default query will cost, from replays.

use rayon::prelude::*;

use super::trial::Trial;
use crate::error::Result;
use crate::search::guided::Stop;
use crate::search::machine::Method;
use crate::search::space::Space;
use crate::search::tuning::{DEFAULT_K, DEFAULT_RECALL};
use crate::search::visited::Goal;

pub(super) const FOR_RECALL: Method = Method::Guided(Stop::Recall(DEFAULT_RECALL));

/// The mean calls of these trials' searches; `None` if there are none.
pub(super) fn mean_calls<'a>(
    space: Space<'_>,
    method: Method,
    trials: impl Iterator<Item = &'a Trial<'a>>,
) -> Result<Option<f32>> {
    let calls = |trial: &&Trial<'_>| {
        let mut calls = 0;
        trial.replay_by(method, space, Goal::nearest(DEFAULT_K), |_, _, _| {
            calls += 1;
            calls < trial.most_calls
        })?;
        Ok((calls, trial.is_whole()))
    };
    let replays = trials.collect::<Vec<_>>().par_iter().map(calls).collect::<Result<Vec<(usize, bool)>>>()?;
    let mean = |only_whole: bool| {
        let calls: Vec<_> = replays.iter().filter(|replay| replay.1 || !only_whole).map(|replay| replay.0).collect();
        (!calls.is_empty()).then(|| calls.iter().sum::<usize>() as f32 / calls.len() as f32)
    };
    // A probe's replay ends where its distances do, which hides the cost of long searches.
    Ok(mean(false).into_iter().chain(mean(true)).reduce(f32::max))
}

/// The calls among `objects`, from those in the smaller graph of `space`. The larger the share that a search
/// has to measure, the more nearly its calls grow in step with the objects.
pub(super) fn grown(calls: f32, space: Space<'_>, objects: usize) -> f32 {
    let now = space.graph.live_len().max(1) as f32;
    let least_power = if space.is_metric { 0.25 } else { 0.1 };
    calls * (objects as f32 / now).powf(least_power + (1.0 - least_power) * (1.25 * calls / now).min(1.0))
}
