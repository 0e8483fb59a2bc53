//! CLUSTER: k-medoids by FasterPAM (Schubert and Rousseeuw, Information Systems 101, 2021).
//!
//! From each object's nearest and second nearest medoid, one pass over a candidate's row gives
//! the gain of swapping it for every medoid at once. A swap that gains is made straight away.

use rayon::prelude::*;

use super::least;
use crate::error::Result;
use crate::matrix::Matrix;
use crate::monitor::{Monitor, go_on};

/// Medoids that no single swap improves, ordered so that each prefix covers the objects well.
pub(super) fn medoids(matrix: &Matrix, p: usize, monitor: &dyn Monitor) -> Result<Vec<usize>> {
    let n = matrix.len();
    let mut medoids = greedy(matrix, (0..n).collect(), p, monitor)?;
    let mut assignments = assign(matrix, &medoids);
    let mut candidate = 0;
    let mut since_swap = 0;
    // One medoid is best already, and has no second to fall back on.
    while p > 1 && since_swap < n {
        go_on(monitor)?;
        since_swap += 1;
        if !medoids.contains(&candidate)
            && let Some(slot) = medoid_to_give_up(matrix.row(candidate), &assignments, p)
        {
            medoids[slot] = candidate;
            assignments = assign(matrix, &medoids);
            since_swap = 0;
        }
        candidate = (candidate + 1) % n;
    }
    medoids.sort_unstable();
    greedy(matrix, medoids, p, &())
}

/// PAM's start: each next medoid is the candidate that lowers the sum of distances most.
fn greedy(matrix: &Matrix, mut candidates: Vec<usize>, p: usize, monitor: &dyn Monitor) -> Result<Vec<usize>> {
    let mut chosen = vec![];
    let mut gaps = vec![f32::INFINITY; matrix.len()];
    while chosen.len() < p {
        go_on(monitor)?;
        let sum_with = |&candidate: &usize| {
            let mut sums = [0.0; 8];
            for (gaps, distances) in gaps.chunks(8).zip(matrix.row(candidate).chunks(8)) {
                for ((sum, &gap), &distance) in sums.iter_mut().zip(gaps).zip(distances) {
                    *sum += f64::from(if distance < gap { distance } else { gap });
                }
            }
            (candidate, sums.iter().sum())
        };
        let best = least(candidates.par_iter().map(sum_with).collect::<Vec<_>>().into_iter());
        gaps.iter_mut().zip(matrix.row(best)).for_each(|(gap, &distance)| *gap = gap.min(distance));
        candidates.retain(|&candidate| candidate != best);
        chosen.push(best);
        monitor.advance(1);
    }
    Ok(chosen)
}

#[derive(Clone, Copy)]
struct Assignment {
    slot: usize,
    nearest: f32,
    second: f32,
}

fn assign(matrix: &Matrix, medoids: &[usize]) -> Vec<Assignment> {
    let mut assignments = vec![Assignment { slot: 0, nearest: f32::INFINITY, second: f32::INFINITY }; matrix.len()];
    for (slot, &medoid) in medoids.iter().enumerate() {
        for (object, &distance) in assignments.iter_mut().zip(matrix.row(medoid)) {
            if distance < object.nearest {
                *object = Assignment { slot, nearest: distance, second: object.nearest };
            } else {
                object.second = object.second.min(distance);
            }
        }
    }
    assignments
}

fn medoid_to_give_up(candidate: &[f32], assignments: &[Assignment], p: usize) -> Option<usize> {
    let mut gain = 0.0;
    let mut total = 0.0;
    let mut losses = vec![0.0; p];
    for (object, &distance) in assignments.iter().zip(candidate) {
        total += f64::from(object.nearest);
        if distance < object.nearest {
            gain += f64::from(object.nearest) - f64::from(distance);
        } else {
            losses[object.slot] += f64::from(distance.min(object.second)) - f64::from(object.nearest);
        }
    }
    let slot = least(losses.iter().copied().enumerate());
    (gain - losses[slot] > 1e-12 * total).then_some(slot)
}
