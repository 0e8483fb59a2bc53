//! `eval` and `report`.

use serde::Deserialize;

use super::inputs::Inputs;
use crate::builtin::AnyMeasure;
use crate::error::Result;
use crate::eval::{Evaluation, Options};
use crate::index::{Index, QueryOptions};
use crate::search::DEFAULT_K;

/// How an index is scored. [`eval::Options`](Options) describes each field.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs)]
pub struct Scoring {
    /// The `k` and the mode of the searches. Filters and limits do not count.
    pub search: QueryOptions,
    pub queries: Option<usize>,
    pub include_query: bool,
    pub all_pairs: bool,
    pub seed: u64,
}

impl Scoring {
    fn options(&self) -> Result<Options> {
        let Self { ref search, queries, include_query, all_pairs, seed } = *self;
        let QueryOptions { rerank, trust_hints, .. } = *search;
        let k = search.k.unwrap_or(DEFAULT_K);
        Ok(Options { k, mode: search.mode()?, rerank, trust_hints, queries, include_query, all_pairs, seed })
    }
}

/// Scores search and retrieval, with a test set as the queries or else with the index's own objects.
pub fn evaluate(index: &Index<AnyMeasure>, test_set: Option<Inputs<'_>>, scoring: &Scoring) -> Result<Evaluation> {
    let options = scoring.options()?;
    let evaluation = match test_set {
        Some(inputs) => index.evaluate_with(&inputs.read_as_queries(index)?.collect::<Result<Vec<_>>>()?, &options)?,
        None => index.evaluate(&options)?,
    };
    let Evaluation { unlabelled, singletons, .. } = evaluation;
    if unlabelled + singletons > 0 {
        index.monitor.warning(&format!(
            "left out as queries: {unlabelled} with no label, and {singletons} with no other of their class in the index"
        ));
    }
    Ok(evaluation)
}

/// Writes the report's `page`, and its `map` as CSV if a file is named. Both places are tried before the work.
#[cfg(feature = "report")]
pub fn report(
    index: &Index<AnyMeasure>,
    page: &std::path::Path,
    map: Option<&std::path::Path>,
    scoring: &Scoring,
) -> Result<()> {
    use std::io::Write;

    let page = crate::report::page_at(page)?;
    let map = map.map(crate::files::Replacement::of).transpose()?;
    let report = crate::report::Report::new(page.folder(), index, &scoring.options()?)?;
    page.write(|file| file.write_all(report.html.as_bytes()))?;
    map.map_or(Ok(()), |map| map.write(|file| file.write_all(&report.map_csv)))
}
