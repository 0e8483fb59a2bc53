//! The paper's study on one matrix: strategies side by side, with the reference rows.

use std::collections::HashMap;

use serde::Serialize;

use super::loss::{Classes, Objective, Sets, mean};
use super::{Loss, Selection, Strategy, draw, reference};
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::monitor::Monitor;

/// What to compare, and how. See the [module](super) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Study {
    /// The number of vantage objects.
    pub p: usize,
    /// The strategies to compare.
    pub strategies: Vec<Strategy>,
    /// The loss that is minimised and reported.
    pub loss: Loss,
    /// The selection function.
    pub selection: Selection,
    /// A label per row or none at all, for retrieval rates and stratified splits.
    pub labels: Vec<Option<String>>,
    /// How often each strategy that depends on chance is run.
    pub runs: usize,
    /// The random splits of a double cross-validation. With 0 there is none.
    pub splits: usize,
    /// A cost for each vantage object. The number up to `p` with the least loss plus cost is kept.
    pub penalty: Option<f64>,
    /// The paper's "stopped" variant: end before the first vantage object that raises the loss.
    pub stop_early: bool,
    /// The seed of all random choices.
    pub seed: u64,
}

/// The result of a [`Study`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Findings {
    /// The size of the matrix.
    pub objects: usize,
    /// The loss when every object is matched to its truly nearest.
    pub optimal: f64,
    /// The loss when every object is a vantage object.
    pub all_vantages: f64,
    /// The retrieval rate of the true ranking, given labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optimal_retrieval_rate: Option<f64>,
    /// The retrieval rate when every object is a vantage object, given labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub all_vantages_retrieval_rate: Option<f64>,
    /// An outcome per strategy.
    pub results: Vec<Outcome>,
}

/// How one strategy did.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The strategy's name.
    pub strategy: String,
    /// The best run's vantage objects, in the order chosen.
    pub vantages: Vec<String>,
    /// The overall loss: the mean of the runs.
    pub loss: f64,
    /// The best run's overall loss after each vantage object.
    pub losses: Vec<f64>,
    /// The number of runs: 1 for a strategy that does not depend on chance.
    pub runs: usize,
    /// The least loss of a run.
    pub min: f64,
    /// The largest loss of a run.
    pub max: f64,
    /// Equation 7, given labels: the mean of the runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retrieval_rate: Option<f64>,
    /// The double cross-validation, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation: Option<Validation>,
}

/// Section 7: vantage objects are chosen on half of the objects, and tried on the other half.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// The mean leave-one-out loss within the training half.
    pub training_loss: f64,
    /// The mean loss of matching the other half to the training half (equation 8).
    pub validation_loss: f64,
    /// The retrieval rate within the training half, given labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub training_retrieval_rate: Option<f64>,
    /// The retrieval rate of the other half, given labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation_retrieval_rate: Option<f64>,
}

impl Study {
    /// A study of `p` vantage objects by SFLOO, under l_0 and d_V.
    pub fn new(p: usize) -> Self {
        Self {
            p,
            strategies: vec![Strategy::Sfloo],
            loss: Loss::default(),
            selection: Selection::default(),
            labels: vec![],
            runs: 1,
            splits: 0,
            penalty: None,
            stop_early: false,
            seed: 0,
        }
    }

    /// Every strategy but the manual one, with test sets that fit a matrix of `objects`.
    pub(crate) fn all_strategies(&self, objects: usize) -> Vec<Strategy> {
        let halves = if self.splits > 0 { 2 } else { 1 };
        let t = ((objects / halves).saturating_sub(self.p) / 4).min(100 / halves);
        let mut strategies = vec![Strategy::Sfloo, Strategy::Maximin, Strategy::Cluster];
        if t > 0 {
            strategies.extend([Strategy::Cv(t), Strategy::Ncv(t)]);
        }
        strategies.extend([Strategy::OneLoo, Strategy::Random]);
        strategies
    }

    /// Runs only the first strategy, and returns the rows of its vantage objects in order.
    pub fn choose(&self, matrix: &Matrix, monitor: &dyn Monitor) -> Result<Vec<usize>> {
        let matrix = matrix.as_distances()?;
        let objective = Objective::new(&matrix, &self.loss, self.selection)?;
        self.strategies.first().unwrap_or(&Strategy::Sfloo).choose(&objective, self.p, self.seed, monitor)
    }

    /// Runs the study.
    pub fn run(&self, matrix: &Matrix, monitor: &dyn Monitor) -> Result<Findings> {
        matrix.require_symmetry()?;
        let matrix = &matrix.as_distances()?;
        let n = matrix.len();
        let least = if self.splits > 0 { 4 } else { 2 };
        if n < least || self.p == 0 {
            return Err(Error::invalid(format!(
                "this study needs at least {least} objects and 1 vantage object; the matrix has {n} and p is {}",
                self.p
            )));
        }
        if !self.labels.is_empty() && self.labels.len() != n {
            return Err(Error::invalid(format!("there are {} labels for a matrix of {n} objects", self.labels.len())));
        }
        if self.penalty.is_some_and(|cost| !(0.0..f64::INFINITY).contains(&cost)) {
            return Err(Error::invalid("the penalty has to be a number that is not negative"));
        }
        let mut numbers = HashMap::new();
        let mut number = |label| {
            let next = numbers.len();
            *numbers.entry(label).or_insert(next)
        };
        let classes =
            Classes((0..n).map(|row| self.labels.get(row).and_then(Option::as_ref).map(&mut number)).collect());
        let objective = Objective::new(matrix, &self.loss, self.selection)?;
        let outcome = |strategy| self.outcome(strategy, &objective, &classes, monitor);
        let results = self.strategies.iter().map(outcome).collect::<Result<_>>()?;
        let optimal = reference::optimal(&objective, &classes);
        let all_vantages = reference::all_vantages(&objective, &classes, monitor)?;
        Ok(Findings {
            objects: n,
            optimal: optimal.loss,
            all_vantages: all_vantages.loss,
            optimal_retrieval_rate: optimal.retrieval_rate,
            all_vantages_retrieval_rate: all_vantages.retrieval_rate,
            results,
        })
    }

    fn outcome(
        &self,
        strategy: &Strategy,
        objective: &Objective<'_>,
        classes: &Classes,
        monitor: &dyn Monitor,
    ) -> Result<Outcome> {
        let everything = Sets::leave_one_out(0..objective.matrix.len());
        let run = |run| {
            let vantages = strategy.choose(objective, self.p, self.seed.wrapping_add(run as u64), monitor)?;
            Ok(self.shortened(vantages, objective, &everything))
        };
        let count = if strategy.is_random() { self.runs.max(1) } else { 1 };
        let mut runs = (0..count).map(run).collect::<Result<Vec<_>>>()?;
        let final_loss = |(_, losses): &(_, Vec<f64>)| losses.last().copied().unwrap_or(0.0);
        runs.sort_by(|a, b| final_loss(a).total_cmp(&final_loss(b)));
        let (best_vantages, best_losses) = &runs[0];
        let rates = runs.iter().filter_map(|(vantages, _)| objective.retrieval_rate(vantages, &everything, classes));
        let validated = self.splits > 0 && !matches!(strategy, Strategy::Manual(_));
        Ok(Outcome {
            strategy: strategy.to_string(),
            vantages: best_vantages.iter().map(|&row| objective.matrix.name(row)).collect(),
            loss: mean(runs.iter().map(final_loss).collect()).unwrap_or(0.0),
            losses: best_losses.clone(),
            runs: count,
            min: final_loss(&runs[0]),
            max: final_loss(&runs[count - 1]),
            retrieval_rate: mean(rates.collect()),
            validation: validated.then(|| self.validation(strategy, objective, classes, monitor)).transpose()?,
        })
    }

    /// The vantage objects that the stopping rules keep, with the loss after each.
    fn shortened(&self, mut vantages: Vec<usize>, objective: &Objective<'_>, sets: &Sets) -> (Vec<usize>, Vec<f64>) {
        let mut losses = objective.losses_on(&vantages, sets);
        if self.stop_early
            && let Some(last) = losses.windows(2).position(|pair| pair[1] > pair[0])
        {
            losses.truncate(last + 1);
        }
        if let Some(cost) = self.penalty
            && !losses.is_empty()
        {
            losses.truncate(super::least(losses.iter().zip(1..).map(|(loss, p)| (p, loss + cost * p as f64))));
        }
        vantages.truncate(losses.len());
        (vantages, losses)
    }

    fn validation(
        &self,
        strategy: &Strategy,
        objective: &Objective<'_>,
        classes: &Classes,
        monitor: &dyn Monitor,
    ) -> Result<Validation> {
        let rng = &mut fastrand::Rng::with_seed(self.seed);
        let [mut training_losses, mut validation_losses, mut training_rates, mut validation_rates] =
            [const { vec![] }; 4];
        for _ in 0..self.splits {
            let across = split(classes, rng);
            let within = Sets::leave_one_out(across.database.clone());
            let half = objective.matrix.subset(&within.database, &std::env::temp_dir())?;
            let chosen =
                strategy.choose(&Objective::new(&half, &self.loss, self.selection)?, self.p, rng.u64(..), monitor)?;
            let (vantages, losses) =
                self.shortened(chosen.into_iter().map(|row| within.database[row]).collect(), objective, &within);
            training_losses.extend(losses.last());
            validation_losses.extend(objective.losses_on(&vantages, &across).last());
            training_rates.extend(objective.retrieval_rate(&vantages, &within, classes));
            validation_rates.extend(objective.retrieval_rate(&vantages, &across, classes));
        }
        Ok(Validation {
            training_loss: mean(training_losses).unwrap_or(0.0),
            validation_loss: mean(validation_losses).unwrap_or(0.0),
            training_retrieval_rate: mean(training_rates),
            validation_retrieval_rate: mean(validation_rates),
        })
    }
}

/// Random halves, each with half of every class. The database is the training half.
pub(super) fn split(classes: &Classes, rng: &mut fastrand::Rng) -> Sets {
    let mut rows = draw(classes.0.len(), classes.0.len(), rng);
    rows.sort_by_key(|&row| classes.0[row]);
    let dealt: Vec<_> = rows.iter().skip(1).step_by(2).chain(rows.iter().step_by(2)).copied().collect();
    Sets::halves(&dealt)
}
