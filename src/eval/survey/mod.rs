//! All that a report measures, for fewer calls than the build took.
//!
//! Where that pays for all pairs, everything is exact. Otherwise short searches give each object's
//! first results, and a sample of objects is measured against all others.

mod curves;
mod table;
mod tops;

pub(crate) use tops::Top;

use std::collections::HashMap;

use serde::Serialize;

use crate::distances::Ledger;
use crate::error::Result;
use crate::eval::quality::Hits;
use crate::eval::score::Scored;
use crate::eval::truth::{Population, Truth};
use crate::eval::{Options, SearchQuality};
use crate::graph::NEAR;
use crate::index::{Index, Mode};
use crate::measure::Measure;
use crate::search::DEFAULT_RECALL;
use curves::Curves;
use table::{Searched, Table};
use tops::Effort;

/// The shares of the build's calls that a report may take, and its searches.
const SHARE: f64 = 0.9;
const SEARCHES_SHARE: f64 = 0.4;
/// All pairs of more objects take too long to rank, even if they cost no call.
const MOST_FOR_ALL_PAIRS: usize = 4000;
/// The sample with labels, and without, when it only shows how well searches do.
const LARGEST_SAMPLES: [usize; 2] = [100, 40];
/// Links reach about this deep, with the few calls that a search adds.
const DEEPEST: usize = NEAR + 12;
/// Searches that find less of the true nearest are no ground for scores.
const LEAST_RECALL: f64 = 0.95;

#[derive(Serialize)]
pub(crate) struct Figures {
    /// The objects that were measured against all others.
    sample: usize,
    search: SearchQuality,
    /// On the sample, the share of the true nearest that the short searches found.
    top_recall: Option<f64>,
    has_poor_links: bool,
    has_failed_pairs: bool,
    table: Option<Table>,
    curves: Curves,
}

pub(crate) struct Survey {
    pub truth: Truth,
    effort: Option<Effort>,
}

impl Survey {
    /// Measures all pairs, or the sample. `dots` are the objects whose first results are wanted in any case.
    pub fn start<M: Measure>(
        index: &Index<M>,
        ledger: &Ledger<'_>,
        objects: Population,
        dots: usize,
        options: &Options,
    ) -> Result<Self> {
        let n = objects.len();
        let is_scored = objects.can_be_scored();
        let calls = SHARE * index.build_calls().max((index.snapshot().manifest.chosen * n) as f64);
        let is_asked = options.all_pairs || options.mode == Mode::Exact || !index.measure().can_be_called();
        if options.queries.is_none_or(|queries| queries >= n)
            && (is_asked || options.queries.is_some() || n <= MOST_FOR_ALL_PAIRS)
        {
            let truth = Truth::known(index, ledger, objects.clone(), (0..n).collect())?;
            if is_asked || options.queries.is_some() || ledger.is_cheap() || truth.missing(ledger) as f64 <= calls {
                return Ok(Self { truth: truth.completed(index, ledger, 0)?.under(index, options)?, effort: None });
            }
        }
        let allowance = (SEARCHES_SHARE / SHARE * calls / n as f64) as usize;
        let needed = Hits::depth_needed(objects.class_sizes.iter().max().map_or(0, |size| size - 1));
        let depth = if is_scored && needed <= DEEPEST.min(allowance) { needed.max(options.k) } else { options.k };
        let effort = Effort::new(depth.min(n - 1), allowance);
        let labelled = (0..n).filter(|&place| is_scored && objects.classmates(place) > 0).count();
        let later = (labelled + dots).min(n) * effort.most_calls();
        let affordable =
            (((calls - later as f64) / n as f64) as usize).clamp(2, LARGEST_SAMPLES[usize::from(!is_scored)]);
        let sampling = Options { queries: options.queries.or(Some(affordable)), ..options.clone() };
        let sample = objects.sample(&sampling, |place| !is_scored || objects.classmates(place) > 0)?;
        let truth = Truth::known(index, ledger, objects, sample)?.completed(index, ledger, later as u64)?;
        Ok(Self { truth: truth.under(index, options)?, effort: Some(effort) })
    }

    pub fn has_all_pairs(&self) -> bool {
        self.effort.is_none()
    }

    /// The figures, and the `shown` first results of each of the `dots`.
    pub fn finish<M: Measure>(
        &self,
        index: &Index<M>,
        ledger: &Ledger<'_>,
        dots: &[usize],
        shown: usize,
        options: &Options,
    ) -> Result<(Figures, Vec<Top>)> {
        let truth = &self.truth;
        let objects = &truth.objects;
        let is_query = |place: &usize| objects.can_be_scored() && objects.classmates(*place) > 0;
        let whole = truth.queries.iter().any(is_query).then(|| truth.scored(index, options)).transpose()?;
        let search = match &whole {
            Some(whole) => whole.search,
            None => truth.try_mode(index, &truth.queries, options.mode, options.k)?.0,
        };
        let mut figures = Figures {
            sample: truth.queries.len(),
            search,
            top_recall: None,
            has_poor_links: false,
            has_failed_pairs: truth.has_failed_pairs,
            table: None,
            curves: truth.curves(index, options.k)?,
        };
        let Some(effort) = self.effort else {
            figures.table = whole.map(|whole| Table::new(objects, &whole, None));
            let top = |&dot: &usize| {
                truth.ordered(dot, shown).into_iter().map(|place| (place, Some(truth.row(dot)[place]))).collect()
            };
            return Ok((figures, dots.iter().map(top).collect()));
        };

        // Searches for the sample cost nothing, and show how much effort the links need.
        let k = options.k.min(objects.len() - 1);
        let first = |top: &Top, count| top.iter().take(count).map(|found| found.0).collect::<Vec<_>>();
        let tried = |effort: Effort| -> Result<_> {
            let tops = truth.tops(index, ledger, &truth.queries, effort, false)?;
            let recalls = truth.queries.iter().zip(&tops).map(|(&query, top)| truth.recall(query, &first(top, k), k));
            Ok((effort, recalls.sum::<f64>() / tops.len() as f64))
        };
        let (effort, recall) = match tried(effort.lighter())? {
            light if light.1 >= DEFAULT_RECALL.into() => light,
            _ => tried(effort)?,
        };
        figures.top_recall = Some(recall);
        figures.has_poor_links = recall < LEAST_RECALL;
        if figures.has_poor_links {
            index.monitor.notice(&format!(
                "the links lead to only {:.0}% of the true neighbours, so the map and the neighbours are rough, and all \
                 scores come from the sample",
                100.0 * recall
            ));
        }
        // Any other mode is judged by its own answers, which only the sample can give for no calls.
        let is_searched = matches!(options.mode, Mode::Default | Mode::Exact) && !figures.has_poor_links;
        let queries: Vec<_> = (0..objects.len()).filter(|place| is_searched && is_query(place)).collect();
        let mut places = [&queries, dots].concat();
        places.sort_unstable();
        places.dedup();
        let tops: HashMap<_, _> =
            places.iter().copied().zip(truth.tops(index, ledger, &places, effort, options.rerank)?).collect();
        let first = |query: &usize, count| first(&tops[query], count);
        let quality = |query: &usize| objects.hits(*query, &first(query, usize::MAX)).quality(options, None);
        let (qualities, rankings) = queries.iter().map(|query| (quality(query), first(query, k))).unzip();
        let scored = Scored { queries, qualities, rankings, search };
        let searched = is_searched.then_some(Searched { scored: &scored, depth: effort.depth });
        figures.table = whole.map(|whole| Table::new(objects, &whole, searched));
        Ok((figures, dots.iter().map(|dot| tops[dot].iter().take(shown).copied().collect()).collect()))
    }
}
