//! One commit, as a reader sees it. Opening takes no lock and writes nothing.

use super::contents::Contents;
use super::folder::Folder;
use super::format_1;
use super::manifest::{Manifest, ProbeRef};
use super::objects::ObjectMap;
use super::runs::Runs;
use crate::error::{Error, Result};
use crate::graph::Link;

pub(crate) struct Snapshot {
    pub manifest: Manifest,
    pub contents: Contents,
    pub objects: ObjectMap,
    pub runs: Runs,
}

impl Snapshot {
    pub fn open(folder: &Folder) -> Result<Self> {
        let mut manifest = folder.read_manifest()?;
        loop {
            let error = match Self::of(folder, manifest.clone()) {
                Ok(snapshot) => return Ok(snapshot),
                Err(error) => error,
            };
            // A writer deletes a commit's files only after it has published the next.
            let latest = folder.read_manifest()?;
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

    fn of(folder: &Folder, manifest: Manifest) -> Result<Self> {
        let generation = manifest.files.generation;
        let objects = ObjectMap::open(&folder.objects(generation), manifest.files.objects_bytes)?;
        let runs = Runs::open(&folder.generation(generation), &manifest.distances.runs)?;
        let mut contents = Contents::read(folder, &manifest)?.0;
        contents.take_hints(contents.catalog.unfolded().collect::<Vec<_>>(), &objects)?;
        Self::new(contents, manifest, objects, runs)
    }

    pub fn new(contents: Contents, mut manifest: Manifest, objects: ObjectMap, runs: Runs) -> Result<Self> {
        let copies = manifest.setup.iter().map(|&copy| objects.get(copy));
        if let Some(setup) = copies.reduce(|first, second| first.or(second)) {
            manifest.spec.setup = setup?.to_vec();
        }
        let mut snapshot = Self { manifest, contents, objects, runs };
        // A built-in measure is symmetric, so the graph serves as it is.
        if snapshot.manifest.format == 1 && !snapshot.manifest.spec.built_in {
            // A damaged probe is for whoever reads it next to report, so that `repair` can get this far.
            let links = |probe: &ProbeRef| Some((probe.node?, snapshot.probe_links(probe).ok()?));
            let probes = snapshot.manifest.probes.iter().filter_map(links).collect();
            snapshot.runs.migrated = format_1::rows(&snapshot.manifest, &snapshot.contents, &probes)?.into();
        }
        Ok(snapshot)
    }

    /// The distances from a probe.
    pub fn probe_links(&self, stored: &ProbeRef) -> Result<Vec<Link>> {
        let links: Vec<Link> = bytemuck::pod_collect_to_vec(self.objects.get(stored.links)?);
        if links.iter().map(|link| link.node).chain(stored.node).any(|node| node as usize >= self.contents.graph.len())
        {
            return Err(self.objects.fault(stored.links, "refers to no object"));
        }
        Ok(links)
    }
}
