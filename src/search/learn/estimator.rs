//! Chooses how a search estimates distances, by how well each way would have foretold replayed calls.

use rayon::prelude::*;

use super::trial::Trial;
use crate::error::Result;
use crate::graph::Link;
use crate::search::guided::estimate::{Estimate, Estimator};
use crate::search::space::Space;
use crate::search::visited::Goal;

const NOISES: [f32; 6] = [1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0];
const MOST_TRIALS: usize = 48;
const CALLS: usize = 80;
/// An error below this share of the distance is as good as none.
const NEGLIGIBLE: f32 = 2e-3;

pub(super) fn best_estimator(space: Space<'_>, trials: &[Trial<'_>]) -> Result<Estimator> {
    let estimators: Vec<_> =
        [true, false].into_iter().flat_map(|squares| NOISES.map(|noise| Estimator { squares, noise })).collect();
    let losses_on = |trial: &Trial<'_>| {
        let mut calls = vec![];
        trial.replay(space, Goal::nearest(trial.truth.len().min(20)), |_, _, link| {
            calls.extend(link.distance.is_finite().then_some(link));
            calls.len() < CALLS && link.distance.is_finite()
        })?;
        estimators.iter().map(|&estimator| loss(space, trial, estimator, &calls)).collect::<Result<Vec<_>>>()
    };
    let some = trials.par_iter().step_by(trials.len().div_ceil(MOST_TRIALS).max(1));
    let losses = some.map(losses_on).collect::<Result<Vec<_>>>()?;
    let totals = (0..estimators.len()).map(|place| (place, losses.iter().map(|losses| losses[place]).sum::<f32>()));
    let best = totals.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| !losses.is_empty());
    Ok(best.map_or(space.tuning.estimator, |(place, _)| estimators[place]))
}

/// The sum of the logarithms of the errors, each taken before the estimate has seen that call.
fn loss(space: Space<'_>, trial: &Trial<'_>, estimator: Estimator, calls: &[Link]) -> Result<f32> {
    let per_unit = Some(1.0 / trial.truth[trial.truth.len().min(10) - 1]).filter(|value| value.is_normal());
    let (mut estimate, mut loss) = (Estimate::new(&trial.vantages, estimator, per_unit.unwrap_or(1.0)), 0.0);
    for link in calls {
        let distance = link.distance * per_unit.unwrap_or(1.0);
        let guess = estimate.add(space.graph.point(link.node)?.vector, distance);
        loss += ((guess.unwrap_or(0.0) - distance).abs() / (distance + 1e-3) + NEGLIGIBLE).ln();
    }
    Ok(loss)
}
