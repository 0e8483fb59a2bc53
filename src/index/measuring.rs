//! From a handle to distances: its ledger, and the space that its searches move in.

use super::handle::Index;
use crate::distances::{Ledger, Numbered, Operands, mean_cost, stored_values};
use crate::error::{Error, Result};
use crate::graph::Nodes;
use crate::measure::{Cost, Measure};
use crate::search::Space;
use crate::store::{Snapshot, Vantage};

impl<M: Measure> Index<M> {
    /// A query is compared in the form that it would be stored in.
    pub(crate) fn as_stored(&self, name: &str, object: &M::Object) -> Result<(String, M::Object)> {
        let stored = self.measure().encode(object).and_then(|bytes| self.measure().decode(&bytes));
        Ok((name.to_owned(), stored.map_err(|cause| Error::placed(name, cause))?))
    }

    pub(crate) fn operands<'a>(&'a self, queries: &'a [(String, M::Object)]) -> Numbered<'a, M> {
        let Snapshot { contents, objects, .. } = self.snapshot();
        let stored = Numbered::stored(self.measure(), &self.own_spec, self.cost(), &contents.catalog, objects);
        Numbered { in_memory: queries, noise: self.state.noise.clone(), ..stored }
    }

    /// The ledger of this commit alone.
    pub(super) fn ledger<'a>(&'a self, operands: &'a Numbered<'a, M>) -> Result<Ledger<'a>> {
        let committed = stored_values(&self.own_spec, operands.catalog, operands.objects, Some(self.snapshot()))?;
        let mut ledger = Ledger::new(operands, committed, &*self.monitor);
        ledger.removed = Some(&self.snapshot().contents.graph.removed);
        Ok(ledger)
    }

    /// The ledger of a command that measures nothing. It also has the journal's calls, as far as those are checked.
    pub(super) fn known_values<'a>(&'a self, operands: &'a Numbered<'a, M>) -> Result<Ledger<'a>> {
        let mut ledger = self.ledger(operands)?;
        ledger.read_journal(&self.folder, &self.snapshot().manifest, &self.state.journalled)?;
        Ok(ledger)
    }

    /// The ledger of a command that measures, and changes no commit. It has to end with
    /// [`Ledger::check_latest_calls`]. What it pays for goes into the journal, unless calls are quick.
    pub(crate) fn readers_ledger<'a>(&'a self, operands: &'a Numbered<'a, M>) -> Result<Ledger<'a>> {
        let mut ledger = self.journalling_ledger(operands, !self.cost().is_quick())?;
        ledger.serve_queries();
        Ok(ledger)
    }

    /// Such a ledger that journals its calls only if it `appends`.
    pub(super) fn journalling_ledger<'a>(&'a self, operands: &'a Numbered<'a, M>, appends: bool) -> Result<Ledger<'a>> {
        self.check_once()?;
        let mut ledger = self.known_values(operands)?;
        ledger.keep_failures_in(&self.folder)?;
        if self.measure.can_be_called() {
            ledger.join_journal(&self.folder, &self.snapshot().manifest, appends && self.folder.is_writable())?;
        }
        Ok(ledger)
    }

    /// Whether it was built with no vantage objects and no links.
    pub(crate) fn is_lazy(&self) -> bool {
        self.state.settings.is_lazy()
    }

    /// Whether a removed object may still be measured. A program would be shown its id and its path.
    fn outlives_removal(&self, node: u32) -> bool {
        self.spec().program.is_none() && self.operands(&[]).confirm(node).is_ok()
    }

    /// The node of each column, if a distance to it can be had.
    pub(crate) fn usable_vantages(&self, removed: &Nodes) -> Vec<Option<u32>> {
        let serves = |vantage: &Vantage| {
            !vantage.retired && (!removed.contains(vantage.node) || self.outlives_removal(vantage.node))
        };
        self.snapshot().manifest.vantages.iter().map(|vantage| serves(vantage).then_some(vantage.node)).collect()
    }

    pub(crate) fn vantages(&self) -> Vec<Option<u32>> {
        self.usable_vantages(&self.snapshot().contents.graph.removed)
    }

    pub(crate) fn space<'a>(&'a self, vantages: &'a [Option<u32>]) -> Result<Space<'a>> {
        Ok(self.state.space(vantages, self.state.tuning(&*self.monitor)?))
    }

    /// The mean cost of a call among the stored objects.
    pub(super) fn cost(&self) -> Cost {
        if let Some(&cost) = self.seen.cost.get() {
            return cost;
        }
        // It is worked out outside the cell, since a fork must not find that held.
        let Snapshot { contents, objects, manifest, .. } = self.snapshot();
        let cost = mean_cost(self.measure(), &contents.catalog, objects).with_overhead(manifest.cost.batch_overhead);
        *self.seen.cost.get_or_init(|| cost)
    }
}
