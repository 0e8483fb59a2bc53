//! Probes and the tuning, to and from the store.

use crate::error::Result;
use crate::format;
use crate::search::{DEEP, Probe, Tuning};
use crate::store::{Cache, Manifest, ProbeRef, Snapshot, Writer};

/// The probes that an index keeps.
pub(crate) const MOST_PROBES: usize = 300;

/// Adds probes to those of the manifest.
pub(crate) fn save_probes(probes: &[Probe], manifest: &mut Manifest, writer: &mut Writer<'_>) -> Result<()> {
    let vantages: Vec<_> = manifest.vantages.iter().map(|vantage| vantage.node).collect();
    for probe in probes {
        manifest.probes.push(save_probe(probe, &vantages, writer)?);
    }
    Ok(())
}

/// Stores a probe. Of a full row in a large index, the far part would never be replayed.
fn save_probe(probe: &Probe, vantages: &[u32], writer: &mut Writer<'_>) -> Result<ProbeRef> {
    const MOST_LINKS: usize = 200 * DEEP;
    let mut links = probe.links();
    let radius =
        links.get(MOST_LINKS).map_or(probe.radius, |first_cut| probe.radius.min(first_cut.distance.next_down()));
    let far = links.split_off(links.len().min(MOST_LINKS));
    links.extend(far.into_iter().filter(|link| vantages.contains(&link.node)));
    Ok(ProbeRef {
        node: probe.node,
        horizon: probe.horizon,
        radius,
        links: writer.append(bytemuck::cast_slice(&links))?,
    })
}

/// Those that `manifest` names, which are in the snapshot's files.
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
    format::decode(&cache.bytes).ok().filter(|_| cache.version == Tuning::VERSION)
}
