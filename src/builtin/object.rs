//! The objects that the built-in measures compare.

use serde::{Deserialize, Serialize};

use super::dtw::series::Series;
use super::emd::points::Points;
use super::mesh::descriptor::Solid;
use super::mesh::surface::Mesh;
use super::numbers::compact;
use super::program::external::External;
use super::shape::descriptor::Shape;

/// An object of any kind that [`AnyMeasure`](super::AnyMeasure) knows.
// The order of the variants is part of the index format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Object {
    /// No payload: an object that is known only by its distances.
    Nothing,
    /// A polygon, for `shape`.
    Contour(Vec<[f64; 2]>),
    /// A contour that `shape` has described already.
    Shape(Shape),
    /// A vector or a histogram. `dtw` takes it as a series.
    Vector(#[serde(with = "compact")] Vec<f64>),
    /// A series, for `dtw`.
    Series(Series),
    /// A text, for `edit`.
    Text(String),
    /// Weighted points, for `emd`; dominant colours, for `color`.
    Points(Points),
    /// What a user's program is shown.
    External(External),
    /// The stored bytes of an object whose measure is in another program.
    Opaque(#[serde(with = "crate::format::bytes")] Vec<u8>),
    /// A 3D surface, for `mesh`.
    Mesh(Mesh),
    /// One that `mesh` has described already.
    Solid(Solid),
}

impl Object {
    /// The kind, for messages.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Nothing => "only distances",
            Self::Contour(_) | Self::Shape(_) => "a contour",
            Self::Mesh(_) | Self::Solid(_) => "a mesh",
            Self::Vector(_) => "a vector",
            Self::Series(_) => "a series",
            Self::Text(_) => "a text",
            Self::Points(_) => "weighted points",
            Self::External(_) => "a program's object",
            Self::Opaque(_) => "another measure's descriptor",
        }
    }

    /// The measure that it calls for, if none is named.
    pub(crate) fn usual_measure(&self) -> Option<&'static str> {
        Some(match self {
            Self::Nothing => "matrix",
            Self::Contour(_) | Self::Shape(_) => "shape",
            Self::Mesh(_) | Self::Solid(_) => "mesh",
            Self::Vector(_) => "l2",
            Self::Series(_) => "dtw",
            Self::Text(_) => "edit",
            Self::Points(_) => "emd",
            Self::External(_) | Self::Opaque(_) => return None,
        })
    }

    /// The object as the fields of a JSON record, where it has such a form.
    pub fn to_json(&self) -> Option<serde_json::Value> {
        use serde_json::json;
        Some(match self {
            Self::Contour(points) => json!({ "contour": points }),
            Self::Vector(values) => json!({ "vector": values }),
            Self::Series(series) if series.channels == 1 => json!({ "series": series.values }),
            Self::Series(series) => json!({ "series": series.steps().collect::<Vec<_>>() }),
            Self::Mesh(mesh) => json!({ "mesh": mesh.to_json() }),
            Self::Text(text) => json!({ "text": text }),
            Self::Points(set) => {
                json!({ "points": set.coordinates().chunks(set.dimensions()).collect::<Vec<_>>(), "weights": set.weights() })
            }
            Self::Nothing | Self::Shape(_) | Self::Solid(_) | Self::External(_) | Self::Opaque(_) => return None,
        })
    }
}

impl From<Vec<f64>> for Object {
    fn from(values: Vec<f64>) -> Self {
        Self::Vector(values)
    }
}

impl From<&str> for Object {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}
