//! CV(t) and NCV(t) (equation 5): forward selection judged on two random sets of t objects.

use rayon::prelude::*;

use super::loss::{Objective, Sets};
use super::tiles::Stepper;
use super::{draw, least};
use crate::error::Result;
use crate::monitor::{Monitor, go_on};

/// CV: one pair of sets throughout. Their members cannot be chosen.
pub(super) fn fixed_sets(
    objective: &Objective<'_>,
    t: usize,
    p: usize,
    rng: &mut fastrand::Rng,
    monitor: &dyn Monitor,
) -> Result<Vec<usize>> {
    let n = objective.matrix.len();
    let mut rows = draw(n, n, rng);
    let mut candidates = rows.split_off(2 * t);
    candidates.sort_unstable();
    Stepper::new(objective, &Sets::halves(&rows), candidates).grow_to(p, monitor)
}

/// NCV: new sets for each candidate at each step, from the objects outside its vantage set.
pub(super) fn new_sets(
    objective: &Objective<'_>,
    t: usize,
    p: usize,
    rng: &mut fastrand::Rng,
    monitor: &dyn Monitor,
) -> Result<Vec<usize>> {
    let mut chosen = vec![];
    let mut candidates: Vec<_> = (0..objective.matrix.len()).collect();
    while chosen.len() < p {
        let seeds: Vec<_> = candidates.iter().map(|_| rng.u64(..)).collect();
        let loss = |(&candidate, &seed): (&usize, _)| {
            go_on(monitor)?;
            let vantages = [&chosen[..], &[candidate]].concat();
            let sets = sets_outside(&vantages, objective.matrix.len(), t, seed);
            let columns = objective.columns(&vantages, &sets);
            let cost = |&query: &usize| {
                objective.cost_of_least(query, &objective.sums(query, &vantages, &columns, &sets), &sets)
            };
            Ok((candidate, sets.queries.iter().map(cost).sum()))
        };
        let best = least(candidates.par_iter().zip(&seeds).map(loss).collect::<Result<Vec<_>>>()?.into_iter());
        candidates.retain(|&candidate| candidate != best);
        chosen.push(best);
        monitor.advance(1);
    }
    Ok(chosen)
}

pub(super) fn sets_outside(vantages: &[usize], n: usize, t: usize, seed: u64) -> Sets {
    let mut rows = draw(n, 2 * t + vantages.len(), &mut fastrand::Rng::with_seed(seed));
    rows.retain(|row| !vantages.contains(row));
    Sets::halves(&rows[..2 * t])
}
