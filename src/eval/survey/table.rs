//! A report's metrics per class, each from all queries or from a sample.

use serde::Serialize;

use crate::eval::quality::{Hits, Quality};
use crate::eval::score::Scored;
use crate::eval::truth::Population;

#[derive(Serialize)]
pub(crate) struct Table {
    metrics: Vec<Metric>,
    overall: ClassScores,
    classes: Vec<ClassScores>,
    /// A class, another, and the share of the first's results that are of the other.
    confusions: Vec<(usize, usize, f32)>,
}

#[derive(Serialize)]
struct Metric {
    name: &'static str,
    is_sampled: bool,
}

#[derive(Serialize)]
struct ClassScores {
    class: Option<usize>,
    /// Its queries, and those in the sample.
    size: usize,
    sampled: usize,
    values: Vec<Option<f32>>,
    /// The standard errors of the sampled values, if it has any.
    errors: Vec<Option<f32>>,
}

/// The first results of every query.
pub(super) struct Searched<'a> {
    pub scored: &'a Scored,
    pub depth: usize,
}

/// To as many digits as a page shows, and one more.
fn rounded(value: f64) -> f32 {
    ((value * 1e4).round() / 1e4) as f32
}

impl Table {
    /// `whole` has whole rankings, of all queries or of a sample.
    pub(super) fn new(objects: &Population, whole: &Scored, searched: Option<Searched<'_>>) -> Self {
        let is_sample = whole.queries.len() < (0..objects.len()).filter(|&place| objects.classmates(place) > 0).count();
        let needed = Hits::depth_needed(objects.class_sizes.iter().max().map_or(0, |size| size - 1));
        let is_searched = |name: &str| match name {
            "dcg" | "map" | "roc_auc" | "last_rank" => false,
            "precision" | "recall" | "f1" | "specificity" | "accuracy" | "nearest_neighbor" => searched.is_some(),
            _ => searched.as_ref().is_some_and(|searched| searched.depth >= needed),
        };
        let names = Quality::default().metrics().map(|(name, _)| name);
        let metrics: Vec<_> =
            names.iter().map(|&name| Metric { name, is_sampled: is_sample && !is_searched(name) }).collect();
        let first = searched.as_ref().map_or(whole, |searched| searched.scored);
        let [firsts, wholes] = [first, whole].map(|scored| {
            let mut by_class = vec![vec![]; objects.labels.len()];
            for (&query, quality) in scored.queries.iter().zip(&scored.qualities) {
                objects.classes[query].into_iter().for_each(|class| by_class[class].push(*quality));
            }
            by_class
        });
        let row = |class, size: usize, first: &[Quality], whole: &[Quality]| {
            let figures = metrics.iter().enumerate().map(|(number, metric)| {
                let qualities = if metric.is_sampled { whole } else { first };
                let values: Vec<_> = qualities.iter().filter_map(|quality| quality.metrics()[number].1).collect();
                let count = values.len() as f64;
                let mean = values.iter().sum::<f64>() / count;
                let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
                let error = (variance / count * (1.0 - count / size as f64)).sqrt();
                ((count > 0.0).then(|| rounded(mean)), (metric.is_sampled && count > 1.0).then(|| rounded(error)))
            });
            let (values, mut errors): (_, Vec<_>) = figures.unzip();
            if errors.iter().all(Option::is_none) {
                errors.clear();
            }
            ClassScores { class, size, sampled: whole.len(), values, errors }
        };
        let sizes = || objects.class_sizes.iter().copied().enumerate().filter(|&(_, size)| size > 1);
        let confusions = objects.confusions(&first.queries, &first.rankings);
        Self {
            overall: row(None, sizes().map(|(_, size)| size).sum(), &first.qualities, &whole.qualities),
            classes: sizes().map(|(class, size)| row(Some(class), size, &firsts[class], &wholes[class])).collect(),
            confusions: confusions.into_iter().map(|((class, other), share)| (class, other, rounded(share))).collect(),
            metrics,
        }
    }
}
