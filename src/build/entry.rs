//! An object with all that an index keeps beside it.

use super::settings::BuildOptions;
use crate::format;
use crate::measure::Spec;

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
    /// In an index without a measure, its distances or scores to other objects, by id. Under a measure only
    /// those of an export are taken.
    pub distances: Vec<(String, f64)>,
    pub(crate) exported: Option<Exported>,
}

/// What an export says of an object beyond its entry.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Exported {
    /// Its distances hold only while this fits them, the measure and the object.
    pub seal: u64,
    /// Its place among the vantage objects.
    pub vantage: Option<usize>,
    /// The index's settings, which the first object carries.
    pub options: Option<Box<BuildOptions>>,
}

impl Exported {
    /// Tools may reorder a record's distances, so their order does not count.
    pub fn seal(spec: &Spec, descriptor_hash: u64, distances: &[(&str, f32)]) -> u64 {
        let hashes = distances.iter().map(|distance| format::hash(&format::encode(distance)));
        hashes.fold(!Self::seal_of_format_1(spec, descriptor_hash) ^ u64::from(spec.similarity), u64::wrapping_add)
    }

    /// The distances under this seal were measured with the newer object first, whichever record has them.
    pub fn seal_of_format_1(spec: &Spec, descriptor_hash: u64) -> u64 {
        format::hash(&format::encode(&(spec.to_string(), spec.revision, &spec.setup, descriptor_hash)))
    }
}

impl<O> Entry<O> {
    /// An entry with nothing but its id and its object.
    pub fn new(id: impl Into<String>, object: O) -> Self {
        let (label, meta, hint, thumbnail, distances, exported) = Default::default();
        Self { id: id.into(), object, label, meta, hint, thumbnail, distances, exported }
    }

    /// Sets the label.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Sets the metadata.
    pub fn meta(self, meta: serde_json::Value) -> Self {
        Self { meta: Some(meta), ..self }
    }

    /// Sets the hint. The index finds out how far to trust it, and answers under the measure alone.
    pub fn hint(self, hint: impl Into<Vec<f32>>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Sets the known distances.
    pub fn distances(self, distances: impl IntoIterator<Item = (String, f64)>) -> Self {
        Self { distances: distances.into_iter().collect(), ..self }
    }
}
