//! An object with all that an index keeps beside it.

/// An object and its id, with an optional label, metadata and picture.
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
    /// A small JPEG or PNG, for reports.
    pub thumbnail: Option<Vec<u8>>,
    /// Distances by id that need not be measured: to other entries of the same build or insert,
    /// and in an index without a measure also to stored objects.
    pub distances: Vec<(String, f64)>,
    pub(crate) exported: Option<Exported>,
}

/// What an export says of an object beyond its entry.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Exported {
    /// Its distances hold only while this fits the measure and the object.
    pub seal: u64,
    /// Its place among the vantage objects.
    pub vantage: Option<usize>,
    /// The index's settings, which the first object carries.
    pub choices: Option<Box<super::choices::Choices>>,
}

impl Exported {
    pub fn seal(spec: &crate::Spec, descriptor_hash: u64) -> u64 {
        crate::format::hash(&crate::format::encode(&(spec.to_string(), spec.revision, &spec.setup, descriptor_hash)))
    }
}

impl<O> Entry<O> {
    /// An entry with nothing but its id and its object.
    pub fn new(id: impl Into<String>, object: O) -> Self {
        Self { id: id.into(), object, label: None, meta: None, thumbnail: None, distances: vec![], exported: None }
    }

    /// Sets the label.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Sets the metadata.
    pub fn meta(self, meta: serde_json::Value) -> Self {
        Self { meta: Some(meta), ..self }
    }

    /// Sets the known distances.
    pub fn distances(self, distances: impl IntoIterator<Item = (String, f64)>) -> Self {
        Self { distances: distances.into_iter().collect(), ..self }
    }
}
