//! From a handle to distances: its ledger, and the check that its measure is still the index's own.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::handle::{Index, wrong_measure};
use super::state::State;
use crate::build::cached;
use crate::distances::{CHECKED_PAIRS, Committed, Ledger, Meter, Numbered, Operands, Reference, Trust, spread};
use crate::error::{Error, Result};
use crate::measure::Measure;
use crate::search::{Price, Space};
use crate::store::{Folder, Manifest, Snapshot, Vantage};

/// Under a built-in measure, readers keep their calls only if each takes this long.
const WORTH_A_JOURNAL: f64 = 1e-3;

/// What a check of the measure has shown, and has taken.
#[derive(Clone, Copy)]
pub(super) struct Check {
    pub trust: Trust,
    pub calls: u64,
    pub seconds: f64,
}

impl<M: Measure> Index<M> {
    /// Opens the index in a folder. Any measure but the one that it was built with is refused: by its
    /// name now, and by three known pairs before the handle first answers and before each insert.
    pub fn open(path: impl AsRef<Path>, measure: M) -> Result<Self> {
        let folder = Folder(path.as_ref().to_owned());
        let index = Self::new(&folder, Arc::new(measure), Arc::new(State::new(&folder, Snapshot::open(&folder)?)?))?;
        let calls_to_open = if index.is_same_revision() { 0 } else { index.recheck_measure()? };
        Ok(Self { calls_to_open, ..index })
    }

    /// The calls that opening took: none, unless the measure's command line or
    /// [revision](crate::Spec::revision) had changed, so that it was checked at once.
    pub fn calls_to_open(&self) -> u64 {
        self.calls_to_open
    }

    /// Spares the check before the first answer, for a host that has just built the index under this very measure.
    pub fn already_checked(self) -> Self {
        self.is_checked.store(true, Relaxed);
        self
    }

    fn is_same_revision(&self) -> bool {
        (&self.spec().program, self.spec().revision) == (&self.own_spec.program, self.own_spec.revision)
    }

    /// Measures three known pairs again, fails if the measure now gives other distances, and returns
    /// the calls made. A host whose measure can change while a handle is open may do this at any time.
    pub fn recheck_measure(&self) -> Result<u64> {
        Ok(self.check()?.calls)
    }

    pub(super) fn check(&self) -> Result<Check> {
        let (spec, snapshot, start) = (&*self.own_spec, self.snapshot(), std::time::Instant::now());
        let trust = |is_confirmed| Trust::Lineage { lineage: snapshot.manifest.lineage, is_confirmed };
        if spec.stable {
            return Ok(Check { trust: trust(true), calls: 0, seconds: 0.0 });
        }
        let (operands, committed, graph) = (self.operands(&[]), Committed::new(snapshot), &snapshot.contents.graph);
        let meter = Meter::new(&operands, &*self.monitor);
        let rows = spread(graph.len()).filter(|&node| !graph.removed.contains(node)).map(|node| {
            Ok((node, committed.row(node)?.into_iter().filter(|link| !graph.removed.contains(link.node)).collect()))
        });
        let reference = Reference::among(rows, CHECKED_PAIRS, &meter)?;
        let difference = match spec.is_symmetric() {
            true => reference.first_change_in_reverse(&meter, spec.metric)?,
            false => reference.first_change(&meter)?,
        };
        if let Some(difference) = difference {
            return Err(wrong_measure(self.spec(), spec, format!(" any more: {}", difference.as_change())));
        }
        if !self.is_same_revision() && spec.program.is_some() && self.spec().program.is_some() {
            self.monitor
                .notice("the program or its command line has changed; known pairs show the same distances as before");
        }
        self.is_checked.store(true, Relaxed);
        Ok(Check { trust: trust(reference.is_telling()), calls: meter.calls(), seconds: start.elapsed().as_secs_f64() })
    }

    /// Before the first answer of a handle and its clones.
    pub(crate) fn check_once(&self) -> Result<()> {
        if self.is_checked.load(Relaxed) || !self.can_measure { Ok(()) } else { self.check().map(drop) }
    }

    /// The objects that are no longer what they were indexed as, such as a program's files that have
    /// changed or gone: an error for each, which names it.
    pub fn stale_objects(&self) -> Result<Vec<(String, Error)>> {
        let (operands, nodes) = (self.operands(&[]), self.snapshot().contents.in_order()?);
        self.monitor.stage("checking files", nodes.len() as u64);
        let mut stale = vec![];
        for node in nodes.into_iter().filter(|_| !self.own_spec.stable) {
            crate::monitor::go_on(&*self.monitor)?;
            stale.extend(operands.confirm(node).err().map(|error| (operands.name(node), error)));
            self.monitor.advance(1);
        }
        Ok(stale)
    }

    /// Fails if a known distance from one of these nodes may no longer hold.
    pub(crate) fn confirm(&self, nodes: impl IntoIterator<Item = u32>) -> Result<()> {
        nodes.into_iter().filter(|_| !self.own_spec.stable).try_for_each(|node| self.operands(&[]).confirm(node))
    }

    /// A query is compared in the form that it would be stored in.
    pub(crate) fn as_stored<'a>(&self, name: &'a str, object: &M::Object) -> Result<(&'a str, M::Object)> {
        let stored = self.measure().encode(object).and_then(|bytes| self.measure().decode(&bytes));
        Ok((name, stored.map_err(|cause| Error::placed(name, cause))?))
    }

    pub(crate) fn operands<'a>(&'a self, queries: &'a [(&'a str, M::Object)]) -> Numbered<'a, M> {
        let Snapshot { contents, objects, .. } = self.snapshot();
        Numbered { measure: self.measure(), spec: &self.own_spec, catalog: &contents.catalog, objects, queries }
    }

    /// The ledger of this commit. `operands` may go on with new objects.
    pub(super) fn ledger<'a>(&'a self, operands: &'a Numbered<'a, M>) -> Result<Ledger<'a>> {
        let ledger = Ledger::new(&self.own_spec, operands, &*self.monitor)?.over(self.snapshot());
        ledger.with_matrix(operands.catalog, operands.objects, Some(self.snapshot()))
    }

    /// The same for a command that changes no commit. What it pays for goes into the journal.
    pub(crate) fn readers_ledger<'a>(&'a self, operands: &'a Numbered<'a, M>) -> Result<Ledger<'a>> {
        self.check_once()?;
        let (mut ledger, manifest) = (self.ledger(operands)?.remembering(), &self.snapshot().manifest);
        let is_dear = !self.own_spec.stable || manifest.profile.seconds_per_call >= WORTH_A_JOURNAL;
        let appends = is_dear && self.folder.is_writable();
        ledger.read_journal(self.folder.index_journal(), manifest.lineage, &self.state.journalled, appends)?;
        Ok(ledger)
    }

    /// The manifest that a change starts from. One that has checked its measure records that revision,
    /// unless it is a function in a program's index, or the reverse.
    pub(super) fn next_manifest(&self, is_checked: bool) -> Result<Manifest> {
        let manifest = self.snapshot().manifest.clone();
        let is_alike = self.own_spec.program.is_some() == manifest.spec.program.is_some();
        let spec = if is_checked && is_alike { (*self.own_spec).clone() } else { manifest.spec.clone() };
        Ok(Manifest { spec, tuning: cached(self.state.tuning(&*self.monitor)?), ..manifest })
    }

    /// Whether a removed object may still be measured. A program would be shown its id and its path.
    pub(super) fn outlives_removal(&self, node: u32) -> bool {
        !self.spec().is_matrix() && self.spec().program.is_none() && self.operands(&[]).confirm(node).is_ok()
    }

    /// The node of each column, if a distance to it can be had.
    pub(crate) fn usable_vantages(&self, is_removed: impl Fn(u32) -> bool) -> Vec<Option<u32>> {
        let serves =
            |vantage: &Vantage| !vantage.retired && (!is_removed(vantage.node) || self.outlives_removal(vantage.node));
        self.snapshot().manifest.vantages.iter().map(|vantage| serves(vantage).then_some(vantage.node)).collect()
    }

    pub(crate) fn vantages(&self) -> Vec<Option<u32>> {
        self.usable_vantages(|node| self.snapshot().contents.graph.removed.contains(node))
    }

    pub(crate) fn space<'a>(&'a self, vantages: &'a [Option<u32>]) -> Result<Space<'a>> {
        Ok(self.state.space(vantages, self.state.tuning(&*self.monitor)?))
    }

    pub(super) fn price(&self) -> Price {
        // Not from within the cell, where a fork could find it held.
        self.price.get().copied().unwrap_or_else(|| {
            let price = Price::new(self.operands(&[]).pace());
            *self.price.get_or_init(|| price)
        })
    }
}
