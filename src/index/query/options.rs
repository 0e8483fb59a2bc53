//! A query as front ends take it.

use serde::Deserialize;

use super::answer::Mode;
use super::condition::Condition;
use super::request::Query;
use crate::error::{Error, Result};
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::search::DEFAULT_K;

/// What a query looks for, as every front end takes it. [`Query`]'s methods describe each field.
///
/// ```
/// let options: vindex::QueryOptions = serde_json::from_str(r#"{"k": 3, "budget": 50}"#)?;
/// assert_eq!(options.mode()?, vindex::Mode::Budget(50));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[expect(missing_docs)]
pub struct QueryOptions {
    /// 10 by default, or with a radius or a least score all.
    pub k: Option<usize>,
    pub radius: Option<f64>,
    pub at_least: Option<f64>,
    pub label: Option<String>,
    /// More labels, of which an object may have any.
    pub labels: Vec<String>,
    pub conditions: Vec<Condition>,
    pub labelled: bool,
    pub meta: bool,
    pub rerank: bool,
    pub trust_hints: bool,
    pub exact: bool,
    pub recall: Option<f64>,
    pub budget: Option<usize>,
    pub vantage_only: bool,
    pub parallel_calls: Option<usize>,
}

impl QueryOptions {
    /// The one mode that they name.
    pub fn mode(&self) -> Result<Mode> {
        let modes = [
            self.exact.then_some(Mode::Exact),
            self.recall.map(Mode::Recall),
            self.budget.map(Mode::Budget),
            self.vantage_only.then_some(Mode::VantageOnly),
        ];
        match modes.into_iter().flatten().collect::<Vec<_>>()[..] {
            [] => Ok(Mode::Default),
            [mode] => Ok(mode),
            _ => Err(Error::invalid("a query has one mode")
                .remedied("give at most one of [--recall=], [--exact], [--budget=] and [--vantage-only]")),
        }
    }
}

impl<M: Measure> Index<M> {
    /// Starts the query that `options` describe.
    pub fn query(&self, options: &QueryOptions) -> Result<Query<'_, M>> {
        let k = options.k.unwrap_or(if options.radius.or(options.at_least).is_some() { usize::MAX } else { DEFAULT_K });
        let mut query = self.nearest(k).mode(options.mode()?);
        (query.radius, query.at_least) = (options.radius, options.at_least);
        (query.reranks, query.parallel_calls) = (options.rerank, options.parallel_calls.unwrap_or(1));
        query.trusts_hints = options.trust_hints;
        query.filter.labels = options.label.iter().chain(&options.labels).cloned().collect();
        query.filter.conditions.clone_from(&options.conditions);
        let query = if options.labelled { query.labelled() } else { query };
        Ok(if options.meta { query.with_meta() } else { query })
    }
}
