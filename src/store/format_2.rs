//! Reads a listing of formats 1 and 2, which had no provenance. These types are frozen.
//!
//! Such listings stay in an index until their objects get new ones. All else of format 2 is as in format 3.

use serde::Deserialize;

use super::catalog::Listing;
use super::objects::Extent;
use super::provenance::Provenance;
use crate::error::Failure;
use crate::format;

#[derive(Deserialize)]
struct Stored<'a> {
    serial: u32,
    id: &'a str,
    label: Option<&'a str>,
    descriptor: Extent,
    details: Option<Extent>,
}

/// The piece of a hint follows the other fields only where there is one.
pub fn decode_listing(bytes: &[u8]) -> Result<Listing<'_>, Failure> {
    let (stored, hint) = match format::decode(bytes) {
        Ok(stored) => (stored, None),
        Err(_) => format::decode(bytes).map(|(stored, hint)| (stored, Some(hint)))?,
    };
    let Stored { serial, id, label, descriptor, details } = stored;
    Ok(Listing { serial, id, label, descriptor, details, hint, provenance: Provenance::default() })
}
