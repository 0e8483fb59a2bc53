//! Trains the net that rates candidates, on replayed searches, and chooses the prefix.

use fastrand::Rng;
use rayon::prelude::*;

use super::calibrate::FEWEST_PROBES;
use super::probe::DEEP;
use super::trace::{Length, Trace, effort};
use super::trial::Trial;
use super::trials::rng_at;
use crate::error::Result;
use crate::monitor::{Monitor, go_on};
use crate::net::{self, fit};
use crate::search::guided::LARGEST_TRAINED_K;
use crate::search::guided::features::FEATURES;
use crate::search::guided::model::Model;
use crate::search::space::Space;
use crate::search::tuning::DEFAULT_K;
use crate::search::visited::Goal;

type Example = net::Example<FEATURES>;

/// Numbers of vantage objects that guided search may start with.
const PREFIXES: [usize; 9] = [2, 3, 4, 6, 8, 12, 16, 24, 32];
/// Of all candidates at one moment, about this many of the best become examples, and as many of
/// the rest.
const PER_MOMENT: usize = 6;
/// A replay ends when the best candidate's log-odds fall below this, or after so many calls.
const HOPELESS: f32 = -9.0;
const LONGEST: usize = 600;

/// A model with no stopping rule yet.
pub(super) fn trained(
    space: Space<'_>,
    as_stored: &[Trial<'_>],
    unlike: &[Trial<'_>],
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Model> {
    let old = Model { stop_rule: None, ..space.model.clone() };
    if as_stored.len() < FEWEST_PROBES {
        return Ok(old);
    }
    let all: Vec<_> = as_stored.iter().chain(unlike).collect();
    let largest_k = if unlike.is_empty() { DEEP } else { LARGEST_TRAINED_K };
    let mut prefixes: Vec<_> = PREFIXES.map(|prefix| prefix.min(space.chosen().iter().flatten().count())).into();
    prefixes.dedup();

    // A first net, which has seen every prefix, chooses one. The second learns from the first's searches.
    let seen = gather(Space { model: &old, ..space }, &prefixes, &all, largest_k, seed)?;
    if seen.is_empty() {
        return Ok(old);
    }
    let mut first = Model { net: fit(&seen, seed), ..old };
    first.prefix = best_prefix(Space { model: &first, ..space }, &prefixes, as_stored, monitor)?;
    let mut seen: Vec<_> = seen.into_iter().step_by(2).collect();
    for (round, trials) in [(1, &all[..]), (2, &all[..as_stored.len()])] {
        let space = Space { model: &first, ..space };
        seen.extend(gather(space, &[first.prefix], trials, largest_k, seed.wrapping_add(round))?);
    }
    Ok(Model { net: fit(&seen, seed), ..first })
}

/// Goes down from the longest, until they have become clearly worse.
fn best_prefix(space: Space<'_>, prefixes: &[usize], trials: &[Trial<'_>], monitor: &dyn Monitor) -> Result<usize> {
    let mut best = (f32::INFINITY, space.model.prefix);
    for &prefix in prefixes.iter().rev() {
        go_on(monitor)?;
        let space = Space { model: &Model { prefix, ..space.model.clone() }, ..space };
        let trace = |trial: &Trial<'_>| Trace::of(space, trial, DEFAULT_K.min(trial.truth.len()), Length::Usual);
        let effort = effort(&trials.par_iter().map(trace).collect::<Result<Vec<_>>>()?.iter().collect::<Vec<_>>());
        if effort > best.0 * 1.1 {
            break;
        } else if effort < best.0 {
            best = (effort, prefix);
        }
    }
    Ok(best.1)
}

/// Examples from a replay of each trial, with a random k and one of `prefixes`.
fn gather(
    space: Space<'_>,
    prefixes: &[usize],
    trials: &[&Trial<'_>],
    largest_k: usize,
    seed: u64,
) -> Result<Vec<Example>> {
    let replay = |(place, trial): (usize, &&Trial<'_>)| {
        let (mut rng, known) = (rng_at(seed, place), trial.truth.len());
        let model = Model { prefix: prefixes[rng.usize(..prefixes.len())], ..space.model.clone() };
        let any_k = (largest_k.min(known) as f32).powf(rng.f32()).round() as usize;
        let k = if rng.u8(..3) == 0 { DEFAULT_K.min(known) } else { any_k };
        examples(Space { model: &model, ..space }, trial, k, &mut rng)
    };
    Ok(trials.par_iter().enumerate().map(replay).collect::<Result<Vec<_>>>()?.concat())
}

/// The examples of one replay. Which candidates are taken never depends on the truth, so that the
/// net's odds stay honest.
fn examples(space: Space<'_>, trial: &Trial<'_>, k: usize, rng: &mut Rng) -> Result<Vec<Example>> {
    let mut examples = vec![];
    // The columns may say little of objects that come later, and those may lack hints. The net has to know that.
    let regressors = if rng.u8(..5) == 0 { 1 << rng.u8(..4) } else { usize::MAX };
    let eighths_unhinted = if trial.shortlist.is_some() && rng.u8(..5) == 0 { rng.u32(1..=3) } else { 0 };
    trial.replay(space, Goal { regressors, eighths_unhinted, ..Goal::nearest(k) }, |guided, visited, asked| {
        let Some(guided) = guided else { return true };
        // Long searches would drown out their own beginnings.
        let mut picked = Vec::from_iter((rng.usize(..=visited.calls) < 40 + 2 * k).then_some(asked.node));
        if let Some(rated) = guided.freshly_rated() {
            let mut rated: Vec<_> = rated.filter(|&(node, _)| visited.distance(node).is_none()).collect();
            rated.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            let taken = rated.iter().enumerate().filter(|&(rank, _)| rng.usize(..=rank * rank / 16) < PER_MOMENT);
            picked.extend(taken.map(|(_, &(node, _))| node));
        }
        for (features, &node) in guided.features_of(&picked).into_iter().zip(&picked) {
            // A tie with what has been found would gain nothing.
            let distance = trial.row.distance(node);
            let is_gain = distance <= trial.truth[k - 1] && distance < visited.bound();
            examples.push(Example { features, target: is_gain.into() });
        }
        guided.score > HOPELESS && visited.calls < (trial.most_calls / 3).min(LONGEST).max(4 * k)
    })?;
    examples.retain(Example::is_finite);
    Ok(examples)
}
