//! The checks that a handle's measure is still the index's own.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::handle::{Index, wrong_measure};
use super::state::State;
use crate::distances::{
    CHECKED_PAIRS, Committed, Difference, FIRST_CHECK_AFTER, KnownPairs, Meter, Numbered, Operands, Trust, spread,
};
use crate::error::{Error, Result};
use crate::graph::Nodes;
use crate::measure::Measure;
use crate::store::{Folder, Snapshot};
use crate::transaction::Check;

impl<M: Measure> Index<M> {
    /// Opens the index in a folder. Any measure but the one that it was built with is refused: by its
    /// name now, and by three known pairs before the handle first answers and before each insert.
    pub fn open(path: impl AsRef<Path>, measure: M) -> Result<Self> {
        let folder = Folder(path.as_ref().to_owned());
        let index = Self::new(&folder, Arc::new(measure), Arc::new(State::new(&folder, Snapshot::open(&folder)?)?))?;
        if !index.is_same_revision() {
            index.check()?;
        }
        Ok(index)
    }

    /// Spares the check before the first answer.
    pub(crate) fn mark_as_checked(&self) {
        self.seen.is_checked.store(true, Relaxed);
    }

    pub(super) fn is_same_revision(&self) -> bool {
        (&self.spec().program, self.spec().revision) == (&self.own_spec.program, self.own_spec.revision)
    }

    /// Measures three known pairs again, and fails if the measure now gives other values.
    pub(super) fn check(&self) -> Result<Check> {
        self.check_on(&self.operands(&[]), &self.snapshot().contents.graph.removed)
    }

    /// Makes that check on the commit's objects as a change has left them. It measures none that is `removed`.
    pub(super) fn check_on(&self, operands: &Numbered<'_, M>, removed: &Nodes) -> Result<Check> {
        let spec = &*self.own_spec;
        let manifest = &self.snapshot().manifest;
        let start = std::time::Instant::now();
        let trust = |is_confirmed| Trust::Lineage { lineage: manifest.lineage, is_confirmed };
        if spec.stable {
            return Ok(Check { trust: trust(true), calls: 0, seconds: 0.0 });
        }
        let meter = Meter::new(operands, &*self.monitor);
        let changed =
            |difference: Difference| wrong_measure(self.spec(), spec, format!(" any more: {}", difference.as_change()));
        let (difference, mut is_informative) = self.measure_again(manifest.renamed.iter().copied(), removed, &meter)?;
        if let Some(difference) = difference {
            return Err(changed(difference).remedied(
                "a [sync] without the measure has renamed that object; if the measure reads names, give the objects \
                 their old ones and sync with it, or [build] again",
            ));
        }
        if !is_informative {
            let (difference, is_now_informative) =
                self.measure_again(spread(self.snapshot().contents.graph.len()), removed, &meter)?;
            difference.map_or(Ok(()), |difference| Err(changed(difference)))?;
            is_informative = is_now_informative;
        }
        if !is_informative && self.is_lazy() {
            // Nearly all that it knows is in the journal.
            let stored = self.operands(&[]);
            let ledger = self.known_values(&stored)?;
            let live = spread(self.snapshot().contents.graph.len()).filter(|&node| !removed.contains(node));
            let live_row = |node| {
                let mut row = ledger.own_row(node)?;
                row.retain(|other| !removed.contains(other.node));
                Ok((node, row))
            };
            let known = KnownPairs::among(live.map(live_row), CHECKED_PAIRS, &meter)?;
            known.first_change(&meter)?.map_or(Ok(()), |difference| Err(changed(difference)))?;
            is_informative = known.is_informative();
        }
        if !self.is_same_revision() && spec.program.is_some() && self.spec().program.is_some() {
            self.monitor
                .notice("the program or its command line has changed; known pairs show the same distances as before");
        }
        self.seen.is_checked.store(true, Relaxed);
        Ok(Check { trust: trust(is_informative), calls: meter.calls(), seconds: start.elapsed().as_secs_f64() })
    }

    /// Measures three known pairs of these nodes. Returns the first that differs, and whether they could show that.
    pub(super) fn measure_again(
        &self,
        nodes: impl Iterator<Item = u32>,
        removed: &Nodes,
        meter: &Meter<'_>,
    ) -> Result<(Option<Difference>, bool)> {
        let committed = Committed::open(self.snapshot());
        let known = KnownPairs::among(committed.live_rows(nodes, removed), CHECKED_PAIRS, meter)?;
        let difference = if self.own_spec.is_symmetric() {
            known.first_change_in_reverse(meter)?
        } else {
            known.first_change(meter)?
        };
        Ok((difference, known.is_informative()))
    }

    /// Checks the measure, for one call, if queries with new objects have called it since the last check. A command
    /// ends with this. A handle also does it by itself after each 1,000 such calls.
    pub fn check_answers(&self) -> Result<()> {
        match self.seen.unchecked_calls.swap(0, Relaxed) {
            0 => Ok(()),
            calls => self.ledger(&self.operands(&[]))?.check(calls),
        }
    }

    /// Counts the calls of queries with new objects, which no ledger sees.
    pub(crate) fn note_query_calls(&self, calls: u64) -> Result<()> {
        if !self.own_spec.stable && self.seen.unchecked_calls.fetch_add(calls, Relaxed) + calls >= FIRST_CHECK_AFTER {
            self.check_answers()?;
        }
        Ok(())
    }

    /// Checks the measure, unless this handle or a clone of it has done so.
    pub(crate) fn check_once(&self) -> Result<()> {
        if self.seen.is_checked.load(Relaxed) || !self.measure.can_be_called() {
            Ok(())
        } else {
            self.check().map(drop)
        }
    }

    /// The objects that are no longer what they were indexed as, such as a program's files that have
    /// changed or gone: an error for each, which names it.
    pub(crate) fn stale_objects(&self) -> Result<Vec<(String, Error)>> {
        if self.own_spec.stable {
            return Ok(vec![]);
        }
        let operands = self.operands(&[]);
        let nodes = self.snapshot().contents.in_order()?;
        self.monitor.stage("checking files", nodes.len() as u64);
        let mut stale = vec![];
        for node in nodes {
            crate::monitor::go_on(&*self.monitor)?;
            stale.extend(operands.confirm(node).err().map(|error| (operands.name(node), error)));
            self.monitor.advance(1);
        }
        Ok(stale)
    }

    /// Fails if a known distance from one of these nodes may no longer hold.
    pub(crate) fn confirm(&self, nodes: impl IntoIterator<Item = u32>) -> Result<()> {
        if self.own_spec.stable {
            return Ok(());
        }
        nodes.into_iter().try_for_each(|node| self.operands(&[]).confirm(node))
    }
}
