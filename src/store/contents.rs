//! The graph, the catalog and the hints, and the changes that they are the sum of.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::folder::Folder;
use super::manifest::Manifest;
use super::objects::ObjectMap;
use crate::error::{Error, Result};
use crate::format::{self, CheckedFile};
use crate::graph::{Graph, Link, VectorShape};
use crate::hints::Hints;

/// A row of the log, and of the tail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Change {
    /// The next node. Its edges lead to earlier nodes; the links back are derived.
    Add {
        #[serde(with = "format::bytes")]
        listing: Vec<u8>,
        vector: Vec<f32>,
        edges: Vec<Link>,
    },
    Remove(u32),
    /// A node's new listing, with the same object.
    Relist(u32, #[serde(with = "format::bytes")] Vec<u8>),
    /// New edges from a node to others that are there.
    Link(u32, Vec<Link>),
}

/// What the changes add up to.
#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub graph: Graph,
    pub catalog: Catalog,
    /// They follow from the catalog and the objects file, through [`take_hints`](Self::take_hints).
    pub hints: Hints,
}

impl Contents {
    pub fn new(shape: VectorShape) -> Self {
        Self { graph: Graph::new(shape), ..Self::default() }
    }

    /// Applies a batch of changes as it is stored, which `source` is blamed for.
    pub fn apply(&mut self, batch: &[u8], source: &Path) -> Result<()> {
        for change in format::decode::<Vec<Change>>(batch).map_err(|cause| Error::damaged(source, cause))? {
            match change {
                Change::Add { listing, vector, edges } => {
                    self.catalog.push(listing.into())?;
                    self.graph.push(&vector, &edges)?;
                }
                Change::Remove(node) if (node as usize) < self.graph.len() => self.graph.removed.insert(node),
                Change::Relist(node, listing) if (node as usize) < self.graph.len() => {
                    self.catalog.relist(node, listing.into())
                }
                Change::Link(node, edges) => {
                    self.graph.offer(&edges.into_iter().map(|edge| (node, edge)).collect::<Vec<_>>())?
                }
                _ => return Err(Error::damaged(source, "it changes an object that was never added")),
            }
        }
        Ok(())
    }

    /// The changes that add up to these contents, which have been folded.
    pub(super) fn as_changes(&self) -> Result<impl Iterator<Item = Result<Change>>> {
        Ok((0..).zip(self.graph.edges_by_later_end()?).map(|(node, edges)| {
            let listing = self.catalog.encoded(node)?.to_vec();
            Ok(Change::Add { listing, vector: self.graph.point(node)?.vector.to_vec(), edges })
        }))
    }

    pub fn fold(&mut self) -> Result<()> {
        self.graph.fold()?;
        self.hints.fold()?;
        self.catalog.fold(&self.graph.removed)
    }

    /// Reads the hints of these nodes, as far as they are live.
    pub fn take_hints(&mut self, nodes: impl IntoIterator<Item = u32>, objects: &ObjectMap) -> Result<()> {
        if self.hints.form.length == 0 {
            return Ok(());
        }
        for node in nodes.into_iter().filter(|&node| !self.graph.removed.contains(node)) {
            self.hints.set(node, objects.hint(self.catalog.listing(node)?.hint)?.as_deref())?;
        }
        Ok(())
    }

    pub fn find(&self, id: &str) -> Result<Option<u32>> {
        self.catalog.find(id, &self.graph.removed)
    }

    /// The live nodes that are whole files, by their [keys](super::file_key).
    pub fn nodes_by_file_key(&self) -> Result<HashMap<u64, u32>> {
        let mut nodes = HashMap::new();
        for node in self.graph.live() {
            nodes.extend(self.catalog.listing(node)?.provenance.file_key.map(|key| (key, node)));
        }
        Ok(nodes)
    }

    /// The live nodes in the order of input.
    pub fn in_order(&self) -> Result<Vec<u32>> {
        let mut nodes =
            self.graph.live().map(|node| Ok((self.catalog.listing(node)?.serial, node))).collect::<Result<Vec<_>>>()?;
        nodes.sort_unstable();
        Ok(nodes.into_iter().map(|(_, node)| node).collect())
    }

    /// Maps the base and replays the tail.
    pub fn read(folder: &Folder, manifest: &Manifest) -> Result<(Self, Arc<CheckedFile>)> {
        let base = CheckedFile::open(&folder.base(manifest), &manifest.files.base)?;
        let graph = Graph::open(&base, manifest.shape())?;
        let hints = Hints::open(&base, manifest.hints)?;
        let mut contents = Self { graph, catalog: Catalog::open(&base)?, hints };
        let path = folder.tail(manifest);
        let tail = format::map(&path, manifest.files.tail_bytes)?;
        let mut rest = &tail[..];
        while !rest.is_empty() {
            let fault =
                Error::damaged(&path, format!("the entry at byte {} fails its checksum", tail.len() - rest.len()));
            contents.apply(format::unframe(&mut rest).ok_or(fault)?, &path)?;
        }
        contents.graph.index_tail()?;
        let len = contents.graph.len();
        let mut named = manifest.vantages.iter().map(|vantage| &vantage.node).chain(&manifest.renamed);
        if contents.catalog.len() != len || named.any(|&node| node as usize >= len) {
            return Err(Error::damaged(&folder.base(manifest), "it does not fit the manifest"));
        }
        Ok((contents, base))
    }
}
