//! From a handle to distances: its ledger, and the space that its searches move in.

use super::handle::Index;
use crate::build::cached;
use crate::distances::{Ledger, Numbered, Operands, mean_cost};
use crate::error::{Error, Result};
use crate::measure::{Cost, Measure};
use crate::search::Space;
use crate::store::{Manifest, Snapshot, Vantage};

impl<M: Measure> Index<M> {
    /// A query is compared in the form that it would be stored in.
    pub(crate) fn as_stored<'a>(&self, name: &'a str, object: &M::Object) -> Result<(&'a str, M::Object)> {
        let stored = self.measure().encode(object).and_then(|bytes| self.measure().decode(&bytes));
        Ok((name, stored.map_err(|cause| Error::placed(name, cause))?))
    }

    pub(crate) fn operands<'a>(&'a self, queries: &'a [(&'a str, M::Object)]) -> Numbered<'a, M> {
        let Snapshot { contents, objects, .. } = self.snapshot();
        Numbered {
            measure: self.measure(),
            spec: &self.own_spec,
            cost: self.cost(),
            catalog: &contents.catalog,
            objects,
            queries,
        }
    }

    /// The ledger of this commit. `operands` may go on with new objects.
    pub(super) fn ledger<'a>(&'a self, operands: &'a Numbered<'a, M>) -> Result<Ledger<'a>> {
        let ledger = Ledger::new(&self.own_spec, operands, &*self.monitor)?.over(self.snapshot());
        ledger.with_matrix(operands.catalog, operands.objects, Some(self.snapshot()))
    }

    /// The same for a command that changes no commit. What it pays for goes into the journal, and it has to end
    /// with [`Ledger::vouch`].
    pub(crate) fn readers_ledger<'a>(&'a self, operands: &'a Numbered<'a, M>) -> Result<Ledger<'a>> {
        self.check_once()?;
        let (mut ledger, manifest) = (self.ledger(operands)?.remembering(), &self.snapshot().manifest);
        let appends = !self.cost().is_quick() && self.folder.is_writable();
        if self.can_measure {
            ledger.join_journal(&self.folder, manifest, &self.state.journalled, appends)?;
        } else {
            ledger.read_journal(&self.folder, manifest, &self.state.journalled)?;
        }
        Ok(ledger)
    }

    /// The same for a command that measures nothing. It has only those calls of the journal that are vouched for.
    pub(super) fn known_distances<'a>(&'a self, operands: &'a Numbered<'a, M>) -> Result<Ledger<'a>> {
        let mut ledger = self.ledger(operands)?;
        ledger.read_journal(&self.folder, &self.snapshot().manifest, &self.state.journalled)?;
        Ok(ledger)
    }

    /// The manifest that a change starts from. One that has checked its measure records that revision,
    /// unless it is a function in a program's index, or the reverse.
    pub(super) fn next_manifest(&self, is_checked: bool) -> Result<Manifest> {
        let manifest = self.snapshot().manifest.clone();
        let is_alike = self.own_spec.program.is_some() == manifest.spec.program.is_some();
        let spec = if is_checked && is_alike { (*self.own_spec).clone() } else { manifest.spec.clone() };
        let renamed = if is_checked { vec![] } else { manifest.renamed.clone() };
        Ok(Manifest { spec, renamed, tuning: cached(self.state.tuning(&*self.monitor)?), ..manifest })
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

    /// The mean cost of a call among the stored objects.
    pub(super) fn cost(&self) -> Cost {
        if let Some(&cost) = self.cost.get() {
            return cost;
        }
        // It is worked out outside the cell, since a fork must not find that held.
        let Snapshot { contents, objects, manifest, .. } = self.snapshot();
        let cost = mean_cost(self.measure(), &contents.catalog, objects).with_overhead(manifest.cost.batch_overhead);
        *self.cost.get_or_init(|| cost)
    }
}
