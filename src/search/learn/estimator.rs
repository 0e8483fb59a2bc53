//! Chooses how a search estimates distances, by how well each way would have foretold replayed calls.

use rayon::prelude::*;

use super::trial::Trial;
use crate::error::Result;
use crate::graph::Link;
use crate::search::guided::estimate::{Estimate, Estimator};
use crate::search::guided::guide::Guide;
use crate::search::guided::model::{HintUse, Model};
use crate::search::space::Space;
use crate::search::visited::Goal;

const NOISES: [f32; 6] = [1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0];
const MOST_TRIALS: usize = 48;
const CALLS: usize = 80;
/// An error below this share of the distance is as good as none.
const NEGLIGIBLE: f32 = 2e-3;
/// The nodes at the start of a shortlist that show how the hints' distances compare with the measure's.
const LEADING: usize = 30;

/// The model of `space` with the estimators that suit these trials best.
pub(super) fn with_best_estimators(space: Space<'_>, trials: &[Trial<'_>]) -> Result<Model> {
    let replayed = |trial| {
        let (mut calls, trial): (_, &Trial<'_>) = (vec![], trial);
        trial.replay(space, Goal::nearest(trial.truth.len().min(20)), |_, _, link| {
            calls.extend(link.distance.is_finite().then_some(link));
            calls.len() < CALLS && link.distance.is_finite()
        })?;
        Ok((trial, calls))
    };
    let some = trials.par_iter().step_by(trials.len().div_ceil(MOST_TRIALS).max(1));
    let (replays, mut model) = (some.map(replayed).collect::<Result<Vec<_>>>()?, space.model.clone());
    if replays.is_empty() {
        return Ok(model);
    }
    model.estimator = best(&replays, |estimator, trial, calls| {
        let mut estimate = Estimate::new(&trial.vantages, estimator, per_unit(trial));
        loss(trial, calls, |node, distance| Ok(estimate.add(space.graph.point(node)?.vector, 0.0, distance)))
    })?;
    if let Some(usage) = &mut model.hint_use {
        usage.ratio = hint_ratio(trials);
        usage.estimator = best(&replays, |estimator, trial, calls| {
            let (space, usage) = (Space { vantages: &trial.vantages, ..space }, HintUse { estimator, ..usage.clone() });
            let goal = Goal { shortlist: trial.shortlist.as_ref(), ..Goal::nearest(1) };
            let Some(mut guide) = Guide::new(space, goal, &usage, per_unit(trial)) else { return Ok(0.0) };
            loss(trial, calls, |node, distance| guide.learn(node, space.graph.point(node)?.vector, distance))
        })?;
    }
    Ok(model)
}

fn best(
    replays: &[(&Trial<'_>, Vec<Link>)],
    loss: impl Fn(Estimator, &Trial<'_>, &[Link]) -> Result<f32> + Sync,
) -> Result<Estimator> {
    let all = [true, false].map(|squares| NOISES.map(|noise| Estimator { squares, noise })).concat();
    let total = |&estimator: &Estimator| replays.iter().map(|(trial, calls)| loss(estimator, trial, calls)).sum();
    let totals = all.par_iter().map(total).collect::<Result<Vec<f32>>>()?;
    Ok(all[(0..all.len()).min_by(|&a, &b| totals[a].total_cmp(&totals[b])).unwrap_or(0)])
}

fn per_unit(trial: &Trial<'_>) -> f32 {
    Some(1.0 / trial.truth[trial.truth.len().min(10) - 1]).filter(|value| value.is_normal()).unwrap_or(1.0)
}

/// The sum of the logarithms of the errors. `learn` guesses each distance before it takes it.
fn loss(trial: &Trial<'_>, calls: &[Link], mut learn: impl FnMut(u32, f32) -> Result<Option<f32>>) -> Result<f32> {
    let term = |link: &Link| {
        let distance = link.distance * per_unit(trial);
        Ok(((learn(link.node, distance)?.unwrap_or(0.0) - distance).abs() / (distance + 1e-3) + NEGLIGIBLE).ln())
    };
    calls.iter().map(term).sum()
}

/// The median of the measure's distance over that between the hints, among near pairs.
fn hint_ratio(trials: &[Trial<'_>]) -> f32 {
    let ratios = trials.iter().flat_map(|trial| {
        let leading = trial.shortlist.iter().flat_map(|shortlist| shortlist.nearest.iter().take(LEADING));
        leading.map(|link| trial.row.distance(link.node) / link.distance)
    });
    let mut ratios: Vec<_> = ratios.filter(|ratio| ratio.is_normal()).collect();
    ratios.sort_unstable_by(f32::total_cmp);
    ratios.get(ratios.len() / 2).copied().unwrap_or(1.0)
}
