//! SFLOO and 1LOO (equation 4): stepwise forward selection under the leave-one-out loss.

use super::loss::{Objective, Sets};
use super::tiles::Stepper;
use super::{first_step, least};
use crate::error::Result;
use crate::monitor::Monitor;

pub(super) fn stepwise(objective: &Objective<'_>, p: usize, monitor: &dyn Monitor) -> Result<Vec<usize>> {
    let everything = Sets::leave_one_out(0..objective.matrix.len());
    let mut stepper = Stepper::new(objective, &everything, everything.queries.clone());
    stepper.choose(least(first_step::losses(objective).into_iter().enumerate()));
    monitor.advance(1);
    stepper.grow_to(p, monitor)
}

pub(super) fn best_alone(objective: &Objective<'_>, p: usize) -> Vec<usize> {
    let mut losses: Vec<_> = first_step::losses(objective).into_iter().enumerate().collect();
    let mut next = || {
        let best = least(losses.iter().copied());
        losses.retain(|&(row, _)| row != best);
        best
    };
    (0..p).map(|_| next()).collect()
}
