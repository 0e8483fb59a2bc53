//! Keeps an index tuned while objects come and go.

use super::Index;
use super::linker::MOST_PROBES;
use crate::error::Result;
use crate::graph::Nodes;
use crate::measure::Measure;
use crate::search::{FEWEST_PROBES, Probe, Space, Tuning};
use crate::store::{Contents, Manifest};

/// The credit at which a deep search is likely to be paid for.
const PROBE_COST: i64 = 1000;

/// How many of a batch of new objects become probes.
pub(super) struct NewProbes {
    /// While the index is small, each object meets all others, and so is a probe for nothing.
    pub scanned: usize,
    /// These follow, and are searched deep as far as the index's credit goes.
    pub deep: usize,
}

impl NewProbes {
    /// Adds what `added` inserts save up to the credit. `live` of the `nodes` so far are not removed.
    pub fn plan(manifest: &mut Manifest, nodes: usize, live: usize, added: usize, rng: &mut fastrand::Rng) -> Self {
        let scanned = manifest.settings.fully_known_size().saturating_sub(live).min(added);
        let saved = (added - scanned) * manifest.settings.insert_calls().saved;
        let full_scans = MOST_PROBES * (nodes + added);
        let credit = &mut manifest.upkeep.credit;
        *credit = (*credit + saved as i64).min(full_scans as i64);
        // Enough to renew them all while the index doubles, and more from a batch, which may be of a new kind.
        let renewing = ((2 * MOST_PROBES * added) as f64 / (nodes + added) as f64 + rng.f64()) as usize;
        let wanted = renewing.max(added / 4).min(MOST_PROBES / 2).min(added - scanned);
        Self { scanned, deep: if *credit < PROBE_COST { 0 } else { wanted } }
    }
}

impl<M: Measure> Index<M> {
    pub(super) fn advise(&self) {
        if let Some(advice) = self.advice() {
            self.monitor.notice(&advice);
        }
    }

    /// Gives up for good the columns whose vantage objects cannot be measured any more.
    pub(super) fn retire_unusable(&self, manifest: &mut Manifest, removed: &Nodes) -> Result<Vec<Option<u32>>> {
        let usable = self.usable_vantages(|node| removed.contains(node))?;
        for (vantage, usable) in manifest.vantages.iter_mut().zip(&usable) {
            if !vantage.retired && usable.is_none() {
                vantage.retired = true;
                // The calibration was for searches that had this column.
                manifest.upkeep.changes += self.len();
            }
        }
        Ok(usable)
    }

    /// Makes room for new probes. Calibrates again once a tenth of the index has changed, and
    /// trains again once it has grown by half. Neither costs a call.
    pub(super) fn keep_tuned(
        &self,
        manifest: &mut Manifest,
        contents: &Contents,
        vantages: &[Option<u32>],
        new: &[Probe],
    ) -> Result<()> {
        let surplus = manifest.probes.len().saturating_sub(MOST_PROBES.saturating_sub(new.len()));
        manifest.probes.drain(..surplus);
        let live = contents.graph.live_len();
        if manifest.upkeep.changes * 10 < live && new.len() < FEWEST_PROBES / 2 {
            return Ok(());
        }
        self.monitor.stage("tuning the search", 0);
        let mut probes =
            manifest.probes.iter().map(|stored| self.snapshot.probe(stored)).collect::<Result<Vec<_>>>()?;
        probes.extend_from_slice(new);
        let mut graph = contents.graph.clone();
        if graph.tail_len() * 20 > graph.len() {
            graph.fold()?;
        }
        if live * 2 >= manifest.upkeep.trained_at * 3 {
            let space = Space { graph: &graph, vantages, tuning: &manifest.tuning };
            manifest.tuning = Tuning::trained(space, &probes, manifest.settings.seed, &*self.monitor)?;
            manifest.upkeep.trained_at = live;
        }
        manifest.tuning = Tuning::calibrated(Space { graph: &graph, vantages, tuning: &manifest.tuning }, &probes)?;
        manifest.upkeep.changes = 0;
        Ok(())
    }
}
