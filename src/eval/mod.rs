//! How good search and retrieval are on an index's own objects or on a test set, as plain data.
//!
//! *Search* quality compares answers with the true nearest neighbours. *Retrieval* quality
//! compares them with the labels. Every labelled object is a query, with its own node hidden, so
//! that the figures hold for new objects. `docs/evaluation.md` defines the metrics.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("index");
//! # let gap = vindex::measure::from_fn("gap/1", |a: &f64, b: &f64| Ok((a - b).abs()));
//! # let entries = (0..20).map(|n| vindex::Entry::new(n.to_string(), f64::from(n % 2 * 100 + n)).label(["even", "odd"][n as usize % 2]));
//! # vindex::Builder::new(gap.clone()).build(&path, entries)?;
//! # let index = vindex::Index::open(&path, gap)?;
//! let evaluation = index.evaluate(&vindex::eval::Options::new(5))?;
//! assert_eq!(evaluation.overall.precision, 1.0);
//! assert_eq!(evaluation.classes["odd"].first_tier, 1.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod quality;
mod score;
#[cfg(feature = "report")]
pub(crate) mod survey;
mod test_set;
mod trial;
mod truth;

pub use quality::Quality;
pub(crate) use truth::{Population, Truth};

use std::collections::BTreeMap;

use serde::Serialize;

use crate::build::Entry;
use crate::error::{Error, Result};
use crate::index::{Index, Mode};
use crate::measure::Measure;
use score::Scored;

/// What to evaluate.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The results that precision, recall and their kin are taken at.
    pub k: usize,
    /// The mode of the queries.
    pub mode: Mode,
    /// Score [re-ranked](crate::Query::rerank) answers. The search quality stays that of the plain search.
    pub rerank: bool,
    /// Let the searches [trust their hints](crate::QueryOptions::trust_hints).
    pub trust_hints: bool,
    /// Use only a sample of this many queries, stratified by class.
    pub queries: Option<usize>,
    /// Count the query as its own first result in the metrics at `k`.
    pub include_query: bool,
    /// Let a report measure all pairs whatever that costs, as it does in the exact mode.
    pub all_pairs: bool,
    /// The seed of the sample and of the report's map.
    pub seed: u64,
}

impl Options {
    /// All labelled objects as queries, in the default mode.
    pub fn new(k: usize) -> Self {
        Self { k, ..Self::default() }
    }
}

/// The result of [`Index::evaluate`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// As asked for.
    pub k: usize,
    /// As asked for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reranked: bool,
    /// The queries made.
    pub queries: usize,
    /// Objects that are no queries because they have no label. They can still be results.
    pub unlabelled: usize,
    /// Objects that are no queries because the index has no other of their class.
    pub singletons: usize,
    /// How well the mode finds the true neighbours.
    pub search: SearchQuality,
    /// The mean over all queries.
    pub overall: Quality,
    /// The mean over each class's queries.
    pub classes: BTreeMap<String, Quality>,
    /// For each class, the share of its queries' first results that each other class takes. Those are `k`
    /// results, or as many as the class could fill.
    pub confusions: BTreeMap<String, BTreeMap<String, f64>>,
}

/// How a mode compares with the truth.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SearchQuality {
    /// The mean share of the true `k` nearest found. An object that ties with the `k`-th counts.
    pub recall: f64,
    /// The mean calls that a new object's query would take.
    pub calls: f64,
}

impl<M: Measure> Index<M> {
    /// Judges search and retrieval by each query's distance to every object. The monitor is told first
    /// how many of those the index does not know.
    pub fn evaluate(&self, options: &Options) -> Result<Evaluation> {
        let objects = Population::of(self)?;
        if !objects.can_be_scored() {
            return Err(Error::invalid("scoring needs two classes of at least two objects each")
                .remedied("give labels when building, with [--labels=] or as sub-folders"));
        }
        let queries = objects.sample(options, |place| objects.classmates(place) > 0)?;
        let operands = self.operands(&[]);
        let ledger = self.readers_ledger(&operands)?;
        let truth = Truth::known(self, &ledger, objects, queries)?.completed(self, &ledger, 0)?;
        ledger.check_latest_calls()?;
        truth.under(self, options)?.evaluate(self, options)
    }

    /// Judges them with these labelled entries as the queries, which costs a call for each of them and each object.
    pub fn evaluate_with(&self, tests: &[Entry<M::Object>], options: &Options) -> Result<Evaluation> {
        let mut objects = Population::of(self)?;
        let test_places = objects.add_tests(tests.iter().map(|entry| entry.label.as_deref()));
        let queries = objects.sample(options, |place| test_places.contains(&place) && objects.classmates(place) > 0)?;
        if objects.labels.len() < 2 || queries.is_empty() {
            let fault = Error::invalid("scoring needs two classes in the index, and test objects with its labels");
            return Err(fault.remedied("give labels with [--labels=], [--label-column=] or as sub-folders"));
        } else if options.include_query {
            return Err(Error::invalid("a test object is not in the index").remedied("leave out [--include-query]"));
        }
        let unlabelled = tests.iter().filter(|entry| entry.label.is_none()).count();
        let singletons = test_places.filter(|&place| objects.classmates(place) == 0).count() - unlabelled;
        let evaluation =
            Truth::of_tests(self, objects, queries, tests)?.under(self, options)?.evaluate(self, options)?;
        Ok(Evaluation { unlabelled, singletons, ..evaluation })
    }
}

impl Truth {
    fn evaluate<M: Measure>(&self, index: &Index<M>, options: &Options) -> Result<Evaluation> {
        let objects = &self.objects;
        let Scored { queries, qualities, rankings, search } = self.scored(index, options)?;
        let mut by_class = BTreeMap::<_, Vec<_>>::new();
        for (&query, quality) in queries.iter().zip(&qualities) {
            by_class.entry(objects.label(query).unwrap_or_default()).or_default().push(*quality);
        }
        let mut confusions: BTreeMap<_, BTreeMap<_, _>> =
            by_class.keys().map(|&label| (label.to_owned(), BTreeMap::new())).collect();
        for ((class, other), share) in objects.confusions(&queries, &rankings) {
            confusions.entry(objects.labels[class].clone()).or_default().insert(objects.labels[other].clone(), share);
        }
        let unlabelled = (0..objects.len()).filter(|&place| objects.label(place).is_none()).count();
        Ok(Evaluation {
            k: options.k,
            reranked: options.rerank,
            queries: queries.len(),
            unlabelled,
            singletons: objects.class_sizes.iter().filter(|&&size| size == 1).count(),
            search,
            confusions,
            overall: Quality::mean(&qualities),
            classes: by_class
                .into_iter()
                .map(|(label, qualities)| (label.to_owned(), Quality::mean(&qualities)))
                .collect(),
        })
    }
}
