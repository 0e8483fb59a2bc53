//! Reads a listing of formats 1 and 2, which had no provenance. These types are frozen.
//!
//! Such listings stay in an index until their objects get new ones. All else of format 2 is as in format 3.

use serde::Deserialize;

use super::objects::Extent;
use crate::error::Failure;
use crate::format;

#[derive(Deserialize)]
pub struct OldListing<'a> {
    pub serial: u32,
    pub id: &'a str,
    pub label: Option<&'a str>,
    pub descriptor: Extent,
    pub details: Option<Extent>,
}

/// A listing, and the piece of its hint. That follows the other fields only where there is one.
pub fn decode_listing(bytes: &[u8]) -> Result<(OldListing<'_>, Option<Extent>), Failure> {
    match format::decode(bytes) {
        Ok(listing) => Ok((listing, None)),
        Err(_) => format::decode(bytes).map(|(listing, hint)| (listing, Some(hint))),
    }
}
