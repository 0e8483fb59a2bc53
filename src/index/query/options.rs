//! A query as front ends take it.

use serde::Deserialize;

use super::answer::Mode;
use super::condition::Condition;
use crate::error::{Error, Result};

/// What a query looks for, as every front end takes it. [`Query`](crate::Query)'s methods describe most fields.
///
/// ```
/// let options: vindex::QueryOptions = serde_json::from_str(r#"{"k": 3, "budget": 50}"#)?;
/// assert_eq!((options.k, options.exact), (Some(3), false));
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
    /// Look only among the objects that have a label, as a [vote](crate::Answer::vote) should.
    pub labelled: bool,
    /// Give each neighbour its [meta](crate::Neighbor::meta).
    pub meta: bool,
    pub rerank: bool,
    pub mutual: bool,
    /// Take a hint that leads to nothing as proof that nothing is there. Otherwise such a query goes on as if it had none.
    pub trust_hints: bool,
    pub exact: bool,
    pub recall: Option<f64>,
    pub budget: Option<usize>,
    pub vantage_only: bool,
    /// The calls that a search may have under way: a few more calls, and less waiting.
    pub parallel_calls: Option<usize>,
}

impl QueryOptions {
    /// The one mode that they name.
    pub(crate) fn mode(&self) -> Result<Mode> {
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
