//! What a query asks for, and what it gets.

use serde::Serialize;

/// How hard a query looks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Mode {
    /// Exact under a metric, and a recall of 0.99 otherwise.
    #[default]
    Default,
    /// The true answer. Under a non-metric that takes a call for every object.
    Exact,
    /// On average, at least this share of the true answer, by the index's own calibration.
    Recall(f64),
    /// At most this many calls.
    Budget(usize),
    /// The paper's rule: a call per vantage object, and a ranking by vantage vector.
    VantageOnly,
}

/// The result of a query.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// Whether this is certainly the true answer.
    pub exact: bool,
    /// The calls to the measure that it took.
    pub calls: u64,
    /// Nearest first; ties in the order of input.
    pub neighbors: Vec<Neighbor>,
}

/// One object in an [`Answer`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Neighbor {
    /// Its id.
    pub id: String,
    /// Its distance from the query; `None` where it was ranked without being measured.
    pub distance: Option<f32>,
    /// Its label.
    pub label: Option<String>,
}
