//! The choice of vantage objects: Hennig and Latecki, "The choice of vantage objects for image
//! retrieval", Pattern Recognition 36 (2003).
//!
//! Each object is known by its distances to the vantage objects. A *selection function* matches
//! an object to the one with the most similar distances; the *loss* is how far that match really
//! is, averaged over all objects. A *strategy* looks for vantage objects with a low loss.
//!
//! ```
//! use vindex::select::{Strategy, Study};
//! let matrix = vindex::Matrix::from_fn(50, |a, b| (a * a).abs_diff(b * b) as f64)?;
//! let mut study = Study::new(1);
//! study.strategies = vec![Strategy::Sfloo, Strategy::Maximin];
//! let findings = study.run(&matrix, &())?;
//! // On a line, one end tells every point from every other.
//! assert_eq!(findings.results[0].vantages, ["0"]);
//! assert_eq!(findings.results[0].loss, findings.optimal);
//! # Ok::<(), vindex::Error>(())
//! ```
//!
//! Every tie, between matches or between candidates, goes to the lowest row.

mod cluster;
mod cv;
mod first_step;
mod lanes;
mod loss;
mod maximin;
mod names;
mod reference;
mod sfloo;
mod study;
#[cfg(test)]
mod tests;
mod tiles;

pub(crate) use loss::Objective;
pub use study::{Findings, Outcome, Study, Validation};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::monitor::Monitor;

/// A way to choose vantage objects (sections 3 and 4). It parses from, and prints as, the names
/// `sfloo`, `cv:T`, `ncv:T`, `maximin`, `cluster`, `1loo`, `random` and `manual:ID+ID+...`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Strategy {
    /// Stepwise forward: each next object is the one that lowers the leave-one-out loss most.
    #[default]
    Sfloo,
    /// Stepwise forward, judged on one test set and one selection set of this size.
    Cv(usize),
    /// Like `Cv`, with new sets for every candidate.
    Ncv(usize),
    /// A random object, then always the one farthest from all that are chosen.
    Maximin,
    /// The medoids of a clustering.
    Cluster,
    /// The objects that are best on their own.
    OneLoo,
    /// Any objects.
    Random,
    /// The objects with these ids.
    Manual(Vec<String>),
}

/// What a match costs (sections 2 and 5). Its names are `l0`, `lc:CUTOFF`, `lk:K` and `lk:W1+W2+...`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Loss {
    /// l_0: the true distance to the match.
    #[default]
    Nearest,
    /// l_c: the true distance to the match, but at most this cutoff.
    Cutoff(f64),
    /// l_k: the mean true distance to the first few matches, with these weights.
    Weighted(Vec<f64>),
}

/// How two vantage vectors are compared. Its names are `euclidean`, `weighted` and `weighted:OFFSET`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Selection {
    /// d_V: the Euclidean distance.
    #[default]
    Euclidean,
    /// w_V: each difference divided by this offset plus the query's own distance, summed.
    Weighted(f64),
}

impl Strategy {
    /// Whether the result depends on the seed.
    pub(crate) fn is_random(&self) -> bool {
        matches!(self, Self::Cv(_) | Self::Ncv(_) | Self::Maximin | Self::Random)
    }

    /// The fewest objects from which this can choose `p`.
    pub(crate) fn objects_needed(&self, p: usize) -> usize {
        match self {
            Self::Cv(t) | Self::Ncv(t) => t.saturating_mul(2).saturating_add(p),
            Self::Manual(ids) => ids.len(),
            _ => p,
        }
    }

    /// The rows of `p` vantage objects in the order chosen, or of all objects if they are fewer.
    pub(crate) fn choose(
        &self,
        objective: &Objective<'_>,
        p: usize,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Vec<usize>> {
        let matrix = objective.matrix;
        let len = matrix.len();
        let p = p.min(len);
        let needed = self.objects_needed(p);
        let is_manual = matches!(self, Self::Manual(_));
        if needed > len && !is_manual {
            let cause = format!("`{self}` needs {needed} objects to choose {p}, and there are {len}; make T smaller");
            return Err(Error::invalid(cause));
        }
        monitor.stage(&format!("choosing vantage objects by {self}"), p as u64);
        if (p == 0 || len == 1) && !is_manual {
            return Ok((0..p).collect());
        }
        let rng = &mut fastrand::Rng::with_seed(seed);
        match self {
            Self::Manual(ids) => ids.iter().map(|id| row_named(matrix, id)).collect(),
            Self::Sfloo => sfloo::stepwise(objective, p, monitor),
            Self::OneLoo => Ok(sfloo::best_alone(objective, p)),
            Self::Cv(t) => cv::fixed_sets(objective, *t, p, rng, monitor),
            Self::Ncv(t) => cv::new_sets(objective, *t, p, rng, monitor),
            Self::Maximin => Ok(maximin::choose(matrix, p, rng.usize(..len))),
            Self::Cluster => cluster::medoids(matrix, p, monitor),
            Self::Random => Ok(draw(len, p, rng)),
        }
    }
}

fn row_named(matrix: &Matrix, id: &str) -> Result<usize> {
    let row = (0..matrix.len()).find(|&row| matrix.name(row) == id);
    row.ok_or_else(|| Error::invalid(format!("the vantage object {id:?} is not among the objects")))
}

/// `count` different numbers below `len`, in random order.
pub(crate) fn draw(len: usize, count: usize, rng: &mut fastrand::Rng) -> Vec<usize> {
    let mut numbers: Vec<_> = (0..len).collect();
    for drawn in 0..count.min(len) {
        numbers.swap(drawn, rng.usize(drawn..len));
    }
    numbers.truncate(count);
    numbers
}

/// The candidate with the least loss. Losses that differ only by the order of a sum are equal.
fn least(losses: impl Iterator<Item = (usize, f64)>) -> usize {
    let best = losses.reduce(|best, next| if next.1 < best.1 * (1.0 - 1e-13) { next } else { best });
    best.expect("a strategy has more candidates than it has chosen").0
}
