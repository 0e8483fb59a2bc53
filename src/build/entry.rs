//! An object with all that an index keeps beside it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::settings::BuildOptions;
use crate::format;
use crate::measure::Spec;
use crate::store::{Naming, Provenance};

/// An object and its id, with an optional label, metadata, hint and picture.
///
/// ```
/// let entry = vindex::Entry::new("fish-7", vec![0.5, 1.0]).label("fish").meta(serde_json::json!({"year": 2003}));
/// assert_eq!(entry.label.as_deref(), Some("fish"));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry<O> {
    /// Unique in an index; not empty, and on one line.
    pub id: String,
    /// What is compared.
    pub object: O,
    /// The class, for filtering and evaluation.
    pub label: Option<String>,
    /// Anything that the caller wants back with the object.
    pub meta: Option<serde_json::Value>,
    /// A cheap vector whose Euclidean distances roughly follow the measure. All have one length.
    pub hint: Option<Vec<f32>>,
    /// A small JPEG or PNG, for reports.
    pub thumbnail: Option<Vec<u8>>,
    /// Its distances or scores to other objects, by id. Under a measure only those of an export are taken.
    pub distances: Vec<(String, f64)>,
    pub(crate) exported: Option<Exported>,
    pub(crate) origin: Origin,
}

/// How an entry was written down, which is no part of what it is: any two are equal.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    /// Its file and line, if it has any.
    pub place: String,
    /// How its inputs were read, for an index to remember.
    pub reading: Option<Arc<str>>,
    /// Whether its label is only its folder's name, which gives way to one that it has in an index.
    pub has_folder_label: bool,
    /// Whether this only says that an object with this id could not be read, so that a sync leaves it be.
    pub is_unread: bool,
    /// A source that is unknown here is filled in by the command that stores the entry.
    pub provenance: Provenance<Arc<str>>,
    /// The id that it had before its folder moved.
    pub former_id: Option<String>,
    /// Its meta, where a `Value` has rounded or respelled a number.
    meta: Option<String>,
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// JSON without the white space between its tokens.
pub(crate) fn one_line(json: &str) -> String {
    let mut in_string = false;
    let mut is_escaped = false;
    let is_kept = |&letter: &char| {
        let was_in_string = in_string;
        in_string ^= letter == '"' && !is_escaped;
        is_escaped = was_in_string && letter == '\\' && !is_escaped;
        was_in_string || !letter.is_ascii_whitespace()
    };
    json.chars().filter(is_kept).collect()
}

/// What an export says of an object beyond its entry.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Exported {
    /// The record's `seal`. Its distances hold only while this fits them, the measure and the object.
    pub checksum: u64,
    /// Its place among the vantage objects.
    pub vantage: Option<usize>,
    /// The index's settings, which the first object carries.
    pub options: Option<Box<BuildOptions>>,
    /// The first also says what the index's measure was called, and declared to be.
    pub declared: Option<Declared>,
    /// Where the object came from before the export.
    pub provenance: Provenance<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Declared {
    pub name: String,
    pub metric: bool,
    pub symmetric: bool,
    pub similarity: bool,
    #[serde(default)]
    pub both_ways: bool,
    #[serde(default)]
    pub lists_only_matches: bool,
    /// A hash of the command line or the name. Claims hold only for the measure that they were made of.
    pub of: String,
}

impl Declared {
    pub fn new(spec: &Spec) -> Self {
        let Spec { metric, symmetric, similarity, both_ways, lists_only_matches, .. } = *spec;
        let of = format!("{:016x}", format::hash(spec.to_string().as_bytes()));
        Self { name: spec.name.clone(), metric, symmetric, similarity, both_ways, lists_only_matches, of }
    }

    /// `spec` with these claims too, if it is that of the same measure.
    pub fn added_to(&self, spec: Spec) -> Spec {
        if Self::new(&spec).of != self.of {
            return spec;
        } else if spec.built_in {
            return Spec { lists_only_matches: self.lists_only_matches, ..spec };
        }
        Spec {
            name: if spec.name == Spec::PROGRAM { self.name.clone() } else { spec.name.clone() },
            metric: spec.metric || self.metric,
            symmetric: spec.symmetric || self.symmetric,
            similarity: spec.similarity || self.similarity,
            both_ways: spec.both_ways || self.both_ways,
            ..spec
        }
    }
}

impl<O> Entry<O> {
    /// An entry with nothing but its id and its object.
    pub fn new(id: impl Into<String>, object: O) -> Self {
        Self {
            id: id.into(),
            object,
            label: None,
            meta: None,
            hint: None,
            thumbnail: None,
            distances: vec![],
            exported: None,
            origin: Origin::default(),
        }
    }

    /// Says whether its id is only its place in a list. A [sync](crate::Index::sync) then goes by its content.
    pub fn numbered(mut self, is_numbered: bool) -> Self {
        self.origin.provenance.naming = if is_numbered { Naming::Row } else { Naming::Own };
        self
    }

    /// Whether its id is only its place in a list or a file.
    pub fn is_numbered(&self) -> bool {
        self.origin.provenance.naming == Naming::Row
    }

    /// Sets the label.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Sets the metadata.
    pub fn meta(self, meta: serde_json::Value) -> Self {
        Self { meta: Some(meta), ..self }
    }

    /// Sets the metadata from JSON, whose numbers an index keeps as they are written, however long.
    pub fn set_meta_json(&mut self, json: &str) -> serde_json::Result<()> {
        let meta: serde_json::Value = serde_json::from_str(json)?;
        self.origin.meta = Some(one_line(json)).filter(|written| meta.to_string().as_str() != written);
        self.meta = Some(meta);
        Ok(())
    }

    /// The metadata as JSON, with its numbers as they were written.
    pub fn meta_json(&self) -> Option<Box<RawValue>> {
        let meta = self.meta.as_ref()?;
        let is_current =
            |written: &&String| serde_json::from_str(written).is_ok_and(|value: serde_json::Value| value == *meta);
        let written = self.origin.meta.as_ref().filter(is_current).cloned();
        RawValue::from_string(written.unwrap_or_else(|| meta.to_string())).ok()
    }

    /// Sets the hint. The index finds out how far to trust it, and answers under the measure alone.
    pub fn hint(self, hint: impl Into<Vec<f32>>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}
