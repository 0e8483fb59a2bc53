//! One commit, as a reader sees it. Opening takes no lock and writes nothing.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Catalog, Folder, Manifest, ObjectMap, ProbeRef};
use crate::error::{Error, Result};
use crate::format::{self, CheckedFile};
use crate::graph::{Graph, Link};
use crate::search::Probe;

/// A row of the record, and of the tail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Change {
    /// The next node. Its edges lead to earlier nodes; the links back are derived.
    Add {
        #[serde(with = "format::bytes")]
        card: Vec<u8>,
        vector: Vec<f32>,
        edges: Vec<Link>,
    },
    Remove(u32),
}

/// What the changes add up to.
#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub graph: Graph,
    pub catalog: Catalog,
}

impl Contents {
    pub fn new(p: usize) -> Self {
        Self { graph: Graph::new(p), catalog: Catalog::default() }
    }

    /// Applies a batch of changes as it is stored, which `source` is blamed for.
    pub fn apply(&mut self, batch: &[u8], source: &Path) -> Result<()> {
        for change in format::decode::<Vec<Change>>(batch).map_err(|cause| Error::damaged(source, cause))? {
            match change {
                Change::Add { card, vector, edges } => {
                    self.catalog.push(card.into())?;
                    self.graph.push(&vector, &edges)?;
                }
                Change::Remove(node) if (node as usize) < self.graph.len() => self.graph.removed.insert(node),
                Change::Remove(_) => return Err(Error::damaged(source, "it removes an object that was never added")),
            }
        }
        Ok(())
    }

    pub fn fold(&mut self) -> Result<()> {
        self.graph.fold()?;
        self.catalog.fold(&self.graph.removed)
    }

    pub fn find(&self, id: &str) -> Result<Option<u32>> {
        self.catalog.find(id, &self.graph.removed)
    }

    /// The live nodes in the order of input.
    pub fn in_order(&self) -> Result<Vec<u32>> {
        let mut nodes =
            self.graph.live().map(|node| Ok((self.catalog.card(node)?.serial, node))).collect::<Result<Vec<_>>>()?;
        nodes.sort_unstable();
        Ok(nodes.into_iter().map(|(_, node)| node).collect())
    }

    /// Maps the base and replays the tail.
    pub fn read(folder: &Folder, manifest: &Manifest) -> Result<(Self, Arc<CheckedFile>)> {
        let base = CheckedFile::open(&folder.base(manifest), &manifest.files.base)?;
        let mut contents = Self { graph: Graph::open(&base, manifest.vantages.len())?, catalog: Catalog::open(&base)? };
        let path = folder.tail(manifest);
        let tail = format::map(&path, manifest.files.tail_bytes)?;
        let mut rest = &tail[..];
        while !rest.is_empty() {
            let fault =
                Error::damaged(&path, format!("the entry at byte {} fails its checksum", tail.len() - rest.len()));
            contents.apply(format::unframe(&mut rest).ok_or(fault)?, &path)?;
        }
        contents.graph.plant()?;
        let len = contents.graph.len();
        if contents.catalog.len() != len || manifest.vantages.iter().any(|vantage| vantage.node as usize >= len) {
            return Err(Error::damaged(&folder.base(manifest), "it does not fit the manifest"));
        }
        Ok((contents, base))
    }
}

pub(crate) struct Snapshot {
    pub manifest: Manifest,
    pub contents: Contents,
    pub objects: ObjectMap,
}

impl Snapshot {
    pub fn open(folder: &Folder) -> Result<Self> {
        let mut manifest = Manifest::read(folder)?;
        loop {
            let objects = ObjectMap::open(&folder.objects(manifest.files.generation), manifest.files.objects_bytes);
            let error = match objects.and_then(|objects| Ok((objects, Contents::read(folder, &manifest)?.0))) {
                Ok((objects, contents)) => return Ok(Self { manifest, contents, objects }),
                Err(error) => error,
            };
            // A writer deletes a commit's files only after it has published the next.
            let latest = Manifest::read(folder)?;
            if latest.is_same_commit(&manifest) {
                return Err(match error {
                    Error::Io { path, cause } if cause.kind() == std::io::ErrorKind::NotFound => {
                        Error::damaged(&path, "it is missing")
                    }
                    error => error,
                });
            }
            manifest = latest;
        }
    }

    pub fn probe(&self, stored: &ProbeRef) -> Result<Probe> {
        let links: Vec<Link> = bytemuck::pod_collect_to_vec(self.objects.get(stored.links)?);
        if links.iter().map(|link| link.node).chain(stored.node).any(|node| node as usize >= self.contents.graph.len())
        {
            return Err(self.objects.fault(stored.links, "refers to no object"));
        }
        let known = links.into_iter().map(|link| (link.node, link.distance)).collect();
        Ok(Probe { node: stored.node, horizon: stored.horizon, radius: stored.radius, known })
    }

    /// For a node, the distances that the index holds from it: links, vantage vector and probe.
    pub fn known_distances<'a>(&'a self, probes: &'a [Probe]) -> impl Fn(u32) -> Result<Vec<Link>> + 'a {
        let probes: std::collections::HashMap<_, _> =
            probes.iter().filter_map(|probe| Some((probe.node?, probe))).collect();
        move |node| {
            let graph = &self.contents.graph;
            let columns =
                self.manifest.vantages.iter().zip(graph.point(node)?.vector).filter(|(vantage, _)| !vantage.retired);
            let mut links: Vec<_> = columns
                .map(|(vantage, &distance)| Link { node: vantage.node, distance })
                .chain(graph.links(node)?)
                .collect();
            links.extend(probes.get(&node).into_iter().flat_map(|probe| probe.links()));
            links.retain(|link| link.node != node);
            links.sort_unstable_by_key(|link| link.node);
            links.dedup_by_key(|link| link.node);
            Ok(links)
        }
    }

    pub fn probes(&self) -> Result<Vec<Probe>> {
        self.manifest.probes.iter().map(|stored| self.probe(stored)).collect()
    }
}
