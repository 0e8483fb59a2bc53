//! A measure's identity, and what may be assumed of it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::calling::Calling;
use super::value::ValueKind;
use crate::format;

/// A measure's identity, and what may be assumed of it. Nothing is assumed that is not declared here.
///
/// ```
/// let spec = vindex::Spec::new("my-alignment/1").metric(true);
/// assert!(spec.metric && !spec.similarity);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spec {
    /// The name with its parameters, such as `dtw:window=5`. An index opens only under that name.
    pub name: String,
    /// Whether it is symmetric and satisfies the triangle inequality. Exact search relies on it.
    pub metric: bool,
    /// Whether it gives scores of any sign, of which more is nearer, and not distances.
    pub similarity: bool,
    /// The command line, for a measure that is a program. It is recorded and never run unasked.
    pub program: Option<String>,
    /// A hash of the measure's code, where there is one. It keeps the calls of two versions apart.
    pub revision: u64,
    /// Whether one call gives the values of both directions; see [`Batch::report_reverse`](super::Batch::report_reverse).
    pub both_ways: bool,
    /// How it is called.
    pub calling: Calling,
    pub(crate) symmetric: bool,
    /// Whether objects bring their values, and every pair that they leave out is no match.
    pub(crate) lists_only_matches: bool,
    /// It never changes under its name, and is what it is declared to be: no calls are spent on checks.
    pub(crate) stable: bool,
    /// The crate can make the measure from its name and `setup`.
    pub(crate) built_in: bool,
    #[serde(with = "format::bytes")]
    pub(crate) setup: Vec<u8>,
}

impl Spec {
    /// The name of a program that was given none.
    pub(crate) const PROGRAM: &str = "program";

    /// A measure of which nothing is known. Put a version in the name, and change it with the measure.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Declares it a metric or not. The claim is checked, and a counter-example is an error.
    pub fn metric(self, metric: bool) -> Self {
        Self { metric, ..self }
    }

    /// Declares d(a, b) = d(b, a) or not, so that one call serves both. That is checked too.
    pub fn symmetric(self, symmetric: bool) -> Self {
        Self { symmetric, ..self }
    }

    /// Declares that it gives scores, or distances. Answers then rank by score, and show that.
    pub fn similarity(self, similarity: bool) -> Self {
        Self { similarity, ..self }
    }

    pub(crate) fn values(&self) -> ValueKind {
        if self.similarity { ValueKind::Scores } else { ValueKind::Distances }
    }

    pub(crate) fn built_in(name: impl Into<String>) -> Self {
        Self { built_in: true, stable: true, symmetric: true, ..Self::new(name) }
    }

    /// Whether it is declared symmetric, or a metric.
    pub fn is_symmetric(&self) -> bool {
        self.symmetric || self.metric
    }

    /// Whether one call gives the values of a pair and of its reverse.
    pub(crate) fn serves_both_directions(&self) -> bool {
        self.is_symmetric() || self.both_ways
    }

    /// Whether this is one of the crate's own measures.
    pub fn is_built_in(&self) -> bool {
        self.built_in
    }

    /// Whether it is a server, which is sent each object's id. A command gets only what stands for its placeholders.
    pub(crate) fn is_shown_ids(&self) -> bool {
        self.program.as_ref().is_some_and(|line| !line.contains("{a}"))
    }

    /// What a page that may be passed on calls it. A command line may hold a key, and a setting a private path.
    #[cfg(feature = "report")]
    pub(crate) fn public_name(&self) -> &str {
        if self.name == Self::PROGRAM {
            return "a program";
        }
        match self.name.split_once(':') {
            Some((family, _)) if !self.setup.is_empty() => family,
            _ => &self.name,
        }
    }

    /// Whether both name the same measure, whatever its revision.
    pub(crate) fn names_same(&self, other: &Self) -> bool {
        // What a file holds counts, and not where it lies.
        let name = |spec: &Self| spec.name.split(|c| c == ':' && !spec.setup.is_empty()).next().map(str::to_owned);
        (name(self), self.built_in, &self.setup) == (name(other), other.built_in, &other.setup)
    }

    /// This measure, with the claims that were checked when an index was built under `stored`.
    pub(crate) fn declared_as(self, stored: &Self) -> Self {
        let Self { metric, symmetric, similarity, both_ways, lists_only_matches, .. } = *stored;
        Self { metric, symmetric, similarity, both_ways, lists_only_matches, ..self }
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.program.as_ref().unwrap_or(&self.name))
    }
}
