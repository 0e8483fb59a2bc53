//! The curves that a report draws.

use rayon::prelude::*;
use serde::Serialize;

use crate::error::Result;
use crate::eval::Truth;
use crate::eval::trial::Setup;
use crate::index::{Index, Mode};
use crate::measure::{Cost, Measure, Value};
use crate::search::Method;

/// The queries that a sweep over many settings is run on.
const SWEEP_QUERIES: usize = 400;
const STEPS: usize = 20;

type Point = [f64; 2];

#[derive(Serialize)]
pub(crate) struct Curves {
    /// Recall, and the best precision at that recall or more.
    precision_recall: Vec<Point>,
    /// The shares of other classes and of the query's own that have been returned.
    roc: Vec<Point>,
    /// Calls and recall: by rising `--recall`, of the paper's rule, and of an exact search.
    guided: Vec<Point>,
    vantage_only: Point,
    exact: Point,
    /// The loss l_0 after each vantage object, and that of the true nearest.
    losses: Vec<f64>,
    optimal_loss: f64,
}

impl Truth {
    pub(crate) fn curves<M: Measure>(&self, index: &Index<M>, k: usize) -> Result<Curves> {
        let some: Vec<_> = self.queries.iter().copied().step_by(self.queries.len().div_ceil(SWEEP_QUERIES)).collect();
        let point = |mode| self.try_mode(index, &some, mode, k).map(|(search, _)| [search.calls, search.recall]);
        let exact = point(Mode::Exact)?;
        let recalls = [0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99];
        let mut guided = recalls.into_iter().map(Mode::Recall).map(point).collect::<Result<Vec<_>>>()?;
        guided.retain(|&point| point != exact);

        let vantages = index.vantages();
        let method = Method::Vantages(index.state.settings.selection);
        let mean_distance = |best: &(dyn Fn(usize) -> Result<Vec<usize>> + Sync)| {
            let distances = some.par_iter().map(|&query| {
                let nearest = best(query)?.first().map_or(Value::NO_MATCH, |&place| self.row(query)[place]);
                Ok(f64::from(self.scale.distance(nearest)))
            });
            Ok(distances.collect::<Result<Vec<_>>>()?.iter().sum::<f64>() / some.len() as f64)
        };
        let setup = Setup { method, cost: Cost::UNKNOWN, k: 1, reranks: false };
        let loss = |count| mean_distance(&|query| Ok(self.search(index, &vantages[..count], query, setup)?.found));

        let mut scored = self.queries.clone();
        scored.retain(|&query| self.objects.can_be_scored() && self.objects.classmates(query) > 0);
        let (precision_recall, roc) = self.retrieval_curves(&scored);
        Ok(Curves {
            precision_recall,
            roc,
            guided,
            vantage_only: point(Mode::VantageOnly)?,
            exact,
            losses: (1..=index.snapshot().manifest.chosen.min(64)).map(loss).collect::<Result<_>>()?,
            optimal_loss: mean_distance(&|query| Ok(self.ranking(query, 1)))?,
        })
    }

    fn retrieval_curves(&self, queries: &[usize]) -> (Vec<Point>, Vec<Point>) {
        if queries.is_empty() {
            return (vec![], vec![]);
        }
        let recalls: Vec<_> = (0..=STEPS).map(|step| step as f64 / STEPS as f64).collect();
        // Most of what an ROC curve says is near its start.
        let false_rates: Vec<_> = recalls.iter().map(|share| share.powi(3)).collect();
        let curves_of = |&query: &usize| {
            let hits = self.objects.hits(query, &self.ordered(query, usize::MAX));
            let found = || (1..).zip(&hits.ranks).map(|(count, &rank)| (f64::from(count), rank as f64));
            let r = hits.classmates as f64;
            let precision = |recall: &f64| {
                found().filter(|(count, _)| count / r >= *recall).map(|(count, rank)| count / rank).fold(0.0, f64::max)
            };
            let true_rate = |&false_rate: &f64| hits.true_rate(false_rate);
            [recalls.iter().map(precision).collect::<Vec<_>>(), false_rates.iter().map(true_rate).collect()]
        };
        let curves: Vec<_> = queries.par_iter().map(curves_of).collect();
        let mean = |which: usize, xs: &[f64]| {
            let y = |step: usize| curves.iter().map(|curves| curves[which][step]).sum::<f64>() / curves.len() as f64;
            xs.iter().enumerate().map(|(step, &x)| [x, y(step)]).collect()
        };
        (mean(0, &recalls), mean(1, &false_rates))
    }
}
