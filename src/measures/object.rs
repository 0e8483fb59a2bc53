//! The objects that the built-in measures compare.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{External, Shape, emd};
use crate::error::Failure;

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
}

impl Object {
    /// The kind, for messages.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Nothing => "only distances",
            Self::Contour(_) | Self::Shape(_) => "a contour",
            Self::Vector(_) => "a vector",
            Self::Series(_) => "a series",
            Self::Text(_) => "a text",
            Self::Points(_) => "weighted points",
            Self::External(_) => "a program's object",
            Self::Opaque(_) => "another measure's descriptor",
        }
    }

    /// The object as the fields of a JSON record, where it has such a form.
    pub fn to_json(&self) -> Option<serde_json::Value> {
        use serde_json::json;
        Some(match self {
            Self::Contour(points) => json!({ "contour": points }),
            Self::Vector(values) => json!({ "vector": values }),
            Self::Series(series) if series.channels == 1 => json!({ "series": series.values }),
            Self::Series(series) => json!({ "series": series.steps().collect::<Vec<_>>() }),
            Self::Text(text) => json!({ "text": text }),
            Self::Points(set) => {
                json!({ "points": set.coordinates.chunks(set.dimensions()).collect::<Vec<_>>(), "weights": set.weights })
            }
            Self::Nothing | Self::Shape(_) | Self::External(_) | Self::Opaque(_) => return None,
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

/// A series of one or more channels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    #[serde(with = "compact")]
    pub(super) values: Vec<f64>,
    pub(super) channels: usize,
}

impl Series {
    /// `values` holds the channels of the first step, then those of the second, and so on.
    pub fn new(values: Vec<f64>, channels: usize) -> Result<Self, Failure> {
        let series = Self { values, channels };
        series.check().map(|()| series)
    }

    /// The values of each step.
    pub fn steps(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks(self.channels.max(1))
    }

    pub(super) fn check(&self) -> Result<(), Failure> {
        check_numbers(&self.values)?;
        if !self.values.len().is_multiple_of(self.channels) {
            return Err(format!("{} values do not make steps of {} channels", self.values.len(), self.channels).into());
        }
        Ok(())
    }
}

/// Points with weights, which are scaled to add up to 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Points {
    #[serde(with = "compact")]
    coordinates: Vec<f64>,
    #[serde(with = "compact")]
    weights: Vec<f64>,
}

impl Points {
    /// `coordinates` holds those of the first point, then those of the second, and so on.
    pub fn new(coordinates: Vec<f64>, weights: Vec<f64>) -> Result<Self, Failure> {
        let points = Self { coordinates, weights };
        points.check().map(|()| points)
    }

    /// The coordinates, point by point.
    pub fn coordinates(&self) -> &[f64] {
        &self.coordinates
    }

    /// A weight per point.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The coordinates that each point has.
    pub fn dimensions(&self) -> usize {
        self.coordinates.len() / self.weights.len().max(1)
    }

    pub(super) fn point(&self, index: usize) -> &[f64] {
        let dimensions = self.dimensions();
        &self.coordinates[index * dimensions..][..dimensions]
    }

    pub(super) fn check(&self) -> Result<(), Failure> {
        check_numbers(&self.coordinates)?;
        emd::check_weights(&self.weights)?;
        if !self.coordinates.len().is_multiple_of(self.weights.len()) {
            return Err("the points and their weights differ in number".into());
        }
        Ok(())
    }
}

pub(super) fn check_numbers(values: &[f64]) -> Result<(), Failure> {
    match values.iter().position(|value| !value.is_finite()) {
        Some(at) => Err(format!("value {} is {}, not a finite number", at + 1, values[at]).into()),
        None if values.is_empty() => Err("it has no values".into()),
        None => Ok(()),
    }
}

/// Numbers stored in the narrowest of 1, 4 and 8 bytes that loses nothing.
mod compact {
    use super::*;

    pub fn serialize<S: Serializer>(values: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
        let survive =
            |round_trip: fn(f64) -> f64| values.iter().all(|&value| round_trip(value).to_bits() == value.to_bits());
        let (width, bytes): (u8, Cow<'_, [u8]>) = if survive(|value| (value as u8).into()) {
            (1, values.iter().map(|&value| value as u8).collect())
        } else if survive(|value| (value as f32).into()) {
            (4, values.iter().flat_map(|&value| (value as f32).to_le_bytes()).collect())
        } else {
            (8, bytemuck::cast_slice(values).into())
        };
        serializer.serialize_bytes(&[&[width], &bytes[..]].concat())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
        match <&[u8]>::deserialize(deserializer)?.split_first() {
            Some((1, bytes)) => Ok(fearless_simd::dispatch!(fearless_simd::Level::new(), _ => widen(bytes))),
            Some((4, bytes)) => Ok(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes).into()).collect()),
            Some((8, bytes)) => Ok(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect()),
            _ => Err(serde::de::Error::custom("numbers of an unknown width")),
        }
    }

    #[inline(always)]
    fn widen(bytes: &[u8]) -> Vec<f64> {
        let mut values = Vec::with_capacity(bytes.len());
        values.extend(bytes.iter().map(|&byte| f64::from(byte)));
        values
    }
}
