//! Each node's id, label and place in the objects file, and the way from an id to its node.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::format_2::{self, OldListing};
use super::objects::Extent;
use super::provenance::Provenance;
use crate::error::{Error, Result};
use crate::format::{self, CheckedFile, Column, ColumnWriter};
use crate::graph::Nodes;

/// What the catalog lists of one node.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listing<'a> {
    /// The place in the order of input. It breaks ties, and says which of two objects is newer.
    pub serial: u32,
    pub id: &'a str,
    pub label: Option<&'a str>,
    /// Where the encoded object is in the objects file, and where its meta and thumbnail are.
    pub descriptor: Extent,
    pub details: Option<Extent>,
    /// Its `f32` values.
    pub hint: Option<Extent>,
    #[serde(borrow)]
    pub provenance: Provenance<&'a str>,
}

/// A listing's first byte. Listings of earlier formats start with a number, and no number starts with this.
const MARK: u8 = 0xff;

impl<'a> Listing<'a> {
    pub fn encode(&self) -> Box<[u8]> {
        format::encode(&(MARK, self)).into()
    }

    pub fn decode(bytes: &'a [u8]) -> Result<Self> {
        let listing = match bytes {
            [MARK, fields @ ..] => format::decode(fields),
            _ => {
                format_2::decode_listing(bytes).map(|(OldListing { serial, id, label, descriptor, details }, hint)| {
                    Self { serial, id, label, descriptor, details, hint, provenance: Provenance::default() }
                })
            }
        };
        listing.map_err(|_| Error::damaged(Path::new("the index"), "an object's listing cannot be read"))
    }
}

/// Like the graph, a base that may be mapped and a tail in memory.
#[derive(Clone, Default)]
pub(crate) struct Catalog {
    listings: Column<u8>,
    starts: Column<u64>,
    /// The nodes that were live at the last fold, by id.
    by_id: Column<u32>,
    tail: Vec<Box<[u8]>>,
    /// The latest node to have been given each id since the last fold.
    tail_ids: HashMap<Box<str>, u32>,
    relisted: FxHashMap<u32, Box<[u8]>>,
}

impl Catalog {
    pub fn open(file: &Arc<CheckedFile>) -> Result<Self> {
        Ok(Self {
            listings: file.column("listings")?,
            starts: file.column("listings.starts")?,
            by_id: file.column("listings.by_id")?,
            ..Self::default()
        })
    }

    /// Writes a catalog that has been folded.
    pub fn write(&self, file: &mut ColumnWriter) -> Result<()> {
        file.add("listings", self.listings.all()?)?;
        file.add("listings.starts", self.starts.all()?)?;
        file.add("listings.by_id", self.by_id.all()?)
    }

    fn base_len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    pub fn len(&self) -> usize {
        self.base_len() + self.tail.len()
    }

    pub fn encoded(&self, node: u32) -> Result<&[u8]> {
        let in_tail = || self.tail.get((node as usize).checked_sub(self.base_len())?);
        self.relisted.get(&node).or_else(in_tail).map_or_else(|| self.in_base(node), |listing| Ok(listing))
    }

    fn in_base(&self, node: u32) -> Result<&[u8]> {
        self.listings.ragged_row(node as usize, &self.starts)
    }

    pub fn listing(&self, node: u32) -> Result<Listing<'_>> {
        self.decoded(self.encoded(node)?)
    }

    /// The listings of several nodes, read so that their cache misses overlap.
    pub fn listings(&self, nodes: impl ExactSizeIterator<Item = u32> + Clone) -> Result<Vec<Listing<'_>>> {
        let starts = self.starts.unchecked_bytes();
        for start in nodes.clone().map(|node| node as usize * size_of::<u64>()) {
            format::prefetch(starts.get(start..start + 2 * size_of::<u64>()).unwrap_or_default());
        }
        let mut encoded = Vec::with_capacity(nodes.len());
        for node in nodes {
            encoded.push(self.encoded(node).inspect(|bytes| format::prefetch(bytes))?);
        }
        encoded.into_iter().map(|bytes| self.decoded(bytes)).collect()
    }

    /// The node of each serial number, which an object keeps from one generation to the next.
    pub fn nodes_by_serial(&self) -> Result<FxHashMap<u32, u32>> {
        (0..self.len() as u32).map(|node| Ok((self.listing(node)?.serial, node))).collect()
    }

    fn decoded<'a>(&self, listing: &'a [u8]) -> Result<Listing<'a>> {
        Listing::decode(listing).map_err(|_| self.listings.fault("an object's listing cannot be read"))
    }

    /// The nodes that have been added or relisted since the last fold.
    pub fn unfolded(&self) -> impl Iterator<Item = u32> {
        (self.base_len() as u32..self.len() as u32).chain(self.relisted.keys().copied())
    }

    /// Two nodes, the one that came later in the input first.
    pub fn newer_first(&self, (a, b): (u32, u32)) -> Result<(u32, u32)> {
        Ok(if self.listing(a)?.serial > self.listing(b)?.serial { (a, b) } else { (b, a) })
    }

    /// Adds an encoded listing.
    pub fn push(&mut self, listing: Box<[u8]>) -> Result<()> {
        let node = self.len() as u32;
        self.tail.push(listing);
        let id = self.listing(node)?.id.into();
        self.tail_ids.insert(id, node);
        Ok(())
    }

    /// The new listing may have another id.
    pub fn relist(&mut self, node: u32, listing: Box<[u8]>) {
        self.tail_ids.extend(Listing::decode(&listing).map(|listing| (listing.id.into(), node)));
        self.relisted.insert(node, listing);
    }

    /// The live node with this id.
    pub fn find(&self, id: &str, removed: &Nodes) -> Result<Option<u32>> {
        let mut found = self.tail_ids.get(id).copied();
        let (mut low, mut high) = (0, self.by_id.len());
        while found.is_none() && low < high {
            let middle = low.midpoint(high);
            let node = self.by_id.row(middle, 1)?[0];
            // The base is sorted by the ids that it has itself.
            match self.decoded(self.in_base(node)?)?.id.cmp(id) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => found = Some(node),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        let Some(node) = found.filter(|&node| !removed.contains(node)) else { return Ok(None) };
        Ok((!self.relisted.contains_key(&node) || self.listing(node)?.id == id).then_some(node))
    }

    pub fn fold(&mut self, removed: &Nodes) -> Result<()> {
        let mut listings = vec![];
        let mut starts = vec![0];
        let mut ids = vec![];
        for node in 0..self.len() as u32 {
            listings.extend_from_slice(self.encoded(node)?);
            starts.push(listings.len() as u64);
            if !removed.contains(node) {
                ids.push((self.listing(node)?.id, node));
            }
        }
        ids.par_sort_unstable();
        let by_id: Vec<_> = ids.into_iter().map(|(_, node)| node).collect();
        *self = Self { listings: listings.into(), starts: starts.into(), by_id: by_id.into(), ..Self::default() };
        Ok(())
    }
}
