//! Keeps an index tuned while objects come and go.

use crate::build::{Hinting, MOST_PROBES, Settings, Steps, cached, load_probes};
use crate::error::Result;
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::search::{FEWEST_PROBES, Probe, Tuning};
use crate::store::{Contents, Manifest};
use crate::transaction::Transaction;

/// The credit at which a deep search is likely to be paid for.
const PROBE_COST: i64 = 1000;

/// How many of a batch of new objects become probes.
pub(super) struct NewProbes {
    /// While the index is small, each object meets all others, and so is a probe for nothing.
    pub scanned: usize,
    /// These follow, and are searched deep as far as the index's credit goes.
    pub deep: usize,
    pub credit: u64,
    pub steps: Steps,
    added: usize,
    unhinted: usize,
    /// The live objects afterwards.
    live: usize,
}

impl NewProbes {
    /// Adds what `added` inserts save up to the credit. `live` of the `nodes` so far are not removed.
    pub fn plan(
        manifest: &mut Manifest,
        settings: &Settings,
        hinting: Hinting,
        nodes: usize,
        live: usize,
        added: usize,
    ) -> Self {
        let mut rng = fastrand::Rng::with_seed(settings.seed ^ u64::from(manifest.next_serial));
        let scanned = settings.fully_known_size().saturating_sub(live).min(added);
        let saved = (added - scanned) * settings.saved(hinting.quality);
        let full_scans = MOST_PROBES * (nodes + added);
        let credit = &mut manifest.upkeep.credit;
        *credit = (*credit + saved as i64).min(full_scans as i64);
        // Enough to renew them all while the index doubles, and more from a batch, which may be of a new kind.
        let renewing = ((2 * MOST_PROBES * added) as f64 / (nodes + added) as f64 + rng.f64()) as usize;
        let wanted = renewing.max(added / 4).min(MOST_PROBES / 2).min(added - scanned);
        let deep = if *credit < PROBE_COST { 0 } else { wanted };
        let credit = (*credit).max(0) as u64;
        let steps = settings.steps(hinting.quality);
        Self { scanned, deep, credit, steps, added, unhinted: hinting.unhinted, live: live + added }
    }

    /// The most that linking the batch and searching its probes can take, with `p` columns.
    pub fn most_calls(&self, p: usize) -> u64 {
        let scan = self.live + p;
        let rest = self.added - self.scanned;
        let searches = (rest * p + self.steps.total(rest, self.unhinted) as usize).min(rest * scan);
        let linking = self.scanned * (scan - rest) + searches;
        // The last deep search may pass the credit by one scan.
        linking as u64 + (self.credit + scan as u64).min((self.deep * scan) as u64)
    }
}

impl<M: Measure> Index<M> {
    /// Gives up for good the columns whose vantage objects cannot be measured any more.
    pub(super) fn retire_unusable(&self, transaction: &mut Transaction<'_>) -> Vec<Option<u32>> {
        let Transaction { manifest, contents, .. } = transaction;
        let usable = self.usable_vantages(&contents.graph.removed);
        for (vantage, usable) in manifest.vantages.iter_mut().zip(&usable) {
            if !vantage.retired && usable.is_none() {
                vantage.retired = true;
                // The calibration was for searches that had this column.
                manifest.upkeep.changes += self.len();
            }
        }
        usable
    }

    /// Makes room for new probes. Calibrates again once a tenth of the index has changed, and
    /// trains again once it has grown by half or takes objects of a new kind or better hints. Neither costs a call.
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
        let mut probes = load_probes(self.snapshot(), manifest)?;
        probes.extend_from_slice(new);
        let mut graph = contents.graph.clone();
        if graph.tail_len() * 20 > graph.len() {
            graph.fold()?;
        }
        let space = self.space(vantages)?.over(&graph, &contents.hints).costing(self.cost());
        let seed = self.state.settings.seed;
        let monitor = &*self.monitor;
        let old = self.state.tuning(monitor)?;
        let has_drifted = old.drift().is_some() && !new.is_empty();
        let is_due = has_drifted || live * 2 >= manifest.upkeep.trained_at * 3;
        let calibrated = (!is_due).then(|| Tuning::calibrated(space, &probes, seed, monitor)).transpose()?;
        manifest.tuning = cached(&match calibrated.filter(|tuning| !tuning.has_better_hints_than(old)) {
            Some(tuning) => tuning,
            None => {
                manifest.upkeep.trained_at = live;
                Tuning::fitted(space, &probes, seed, monitor)?
            }
        });
        manifest.upkeep.changes = 0;
        Ok(())
    }
}
