//! Probes and the tuning, to and from the store.

use crate::error::Result;
use crate::format;
use crate::search::{DEEP, Probe, Tuning};
use crate::store::{Cache, Manifest, ProbeRef, Snapshot};
use crate::transaction::Transaction;

/// The probes that an index keeps.
pub(crate) const MOST_PROBES: usize = 300;
/// The distances that are stored of a probe. Of a full row in a large index, the far part would never be replayed.
const MOST_LINKS: usize = 200 * DEEP;

/// Adds probes to those of the manifest.
pub(crate) fn save_probes(probes: &[Probe], transaction: &mut Transaction<'_>) -> Result<()> {
    let Transaction { manifest, writer, .. } = transaction;
    for probe in probes {
        let mut links = probe.links();
        let far = links.split_off(links.len().min(MOST_LINKS));
        let radius = far.first().map_or(probe.radius, |first_cut| probe.radius.min(first_cut.distance.next_down()));
        links.extend(far.into_iter().filter(|link| manifest.vantages.iter().any(|vantage| vantage.node == link.node)));
        let links = writer.append(bytemuck::cast_slice(&links))?;
        manifest.probes.push(ProbeRef { node: probe.node, horizon: probe.horizon, radius, links });
    }
    Ok(())
}

/// The probes that `manifest` names, which are in the snapshot's files.
pub(crate) fn load_probes(snapshot: &Snapshot, manifest: &Manifest) -> Result<Vec<Probe>> {
    let load = |stored: &ProbeRef| {
        let known = snapshot.probe_links(stored)?.into_iter().map(|link| (link.node, link.distance)).collect();
        Ok(Probe { node: stored.node, horizon: stored.horizon, radius: stored.radius, known })
    };
    manifest.probes.iter().map(load).collect()
}

pub(crate) fn cached(tuning: &Tuning) -> Cache {
    Cache { version: Tuning::VERSION, bytes: format::encode(tuning) }
}

/// `None` if another version of the search has made it.
pub(crate) fn uncached(cache: &Cache) -> Option<Tuning> {
    if cache.version == Tuning::VERSION { format::decode(&cache.bytes).ok() } else { None }
}
