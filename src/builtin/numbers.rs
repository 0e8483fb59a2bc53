//! Lists of numbers, as objects hold them.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serializer};

use crate::error::Failure;

pub fn check_numbers(values: &[f64]) -> Result<(), Failure> {
    match values.iter().position(|value| !value.is_finite()) {
        Some(at) => Err(format!("value {} is {}, not a finite number", at + 1, values[at]).into()),
        None if values.is_empty() => Err("it has no values".into()),
        None => Ok(()),
    }
}

/// Numbers stored in the narrowest of 1, 4 and 8 bytes that loses nothing.
pub mod compact {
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
