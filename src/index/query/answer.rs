//! What a query asks for, and what it gets.

use serde::ser::{Error, SerializeStruct};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::measure::ValueKind;
use crate::search::Found;
use crate::store::Listing;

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

impl Mode {
    pub(crate) fn check_reranking(self, reranks: bool) -> crate::Result<()> {
        let fault = || crate::Error::invalid("re-ranking needs distances, and the vantage-only rule measures none");
        if reranks && self == Self::VantageOnly { Err(fault()) } else { Ok(()) }
    }
}

/// The result of a query.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// Whether this is certainly the true answer.
    pub exact: bool,
    /// Whether the neighbours are the most relevant, and not the nearest. Then it is never exact.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reranked: bool,
    /// The objects that might have been in it, and were passed over since their pairs failed. With any, it is not exact.
    #[serde(skip_serializing_if = "is_zero")]
    pub failed: usize,
    /// The calls to the measure that it took. In a graph, those that served all answers are shared out evenly.
    pub calls: u64,
    /// Nearest or most relevant first; ties in the order of input. An object that is no match is never among them.
    pub neighbors: Vec<Neighbor>,
}

/// An [`Answer`] whose neighbours are still nodes.
#[derive(Clone)]
pub(super) struct Ranked {
    pub found: Vec<Found>,
    pub exact: bool,
    pub failed: usize,
    pub calls: u64,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// One object in an [`Answer`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbor {
    /// Its id.
    pub id: String,
    /// Its distance from the query; `None` where it was ranked without being measured, or under a similarity.
    pub distance: Option<f32>,
    /// Its score instead, under a similarity.
    pub similarity: Option<f32>,
    /// In a [re-ranked](crate::Query::rerank) answer, from 0 to 1.
    pub relevance: Option<f32>,
    /// Its label.
    pub label: Option<String>,
    /// Its meta as JSON, which may be `null`, if the query [asked for it](crate::QueryOptions::meta).
    pub meta: Option<String>,
    values: ValueKind,
}

impl Neighbor {
    pub(super) fn new(listing: &Listing<'_>, found: Found, values: ValueKind) -> Self {
        let shown = found.value.map(|value| values.shown(value));
        let (distance, similarity) = if values == ValueKind::Scores { (None, shown) } else { (shown, None) };
        let label = listing.label.map(str::to_owned);
        Self { id: listing.id.to_owned(), distance, similarity, relevance: found.relevance, label, meta: None, values }
    }

    /// Its distance or its score, whichever the measure gives.
    pub fn measured(&self) -> Option<f32> {
        self.distance.or(self.similarity)
    }
}

/// It has a `distance` or a `similarity`, never both.
impl Serialize for Neighbor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields =
            serializer.serialize_struct("Neighbor", 3 + self.relevance.iter().len() + self.meta.iter().len())?;
        fields.serialize_field("id", &self.id)?;
        let name = if self.values == ValueKind::Scores { "similarity" } else { "distance" };
        fields.serialize_field(name, &self.measured())?;
        self.relevance.map_or(Ok(()), |relevance| fields.serialize_field("relevance", &relevance))?;
        fields.serialize_field("label", &self.label)?;
        if let Some(meta) = &self.meta {
            fields.serialize_field("meta", serde_json::from_str::<&RawValue>(meta).map_err(S::Error::custom)?)?;
        }
        fields.end()
    }
}
