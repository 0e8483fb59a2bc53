//! How a handle starts a transaction.

use super::handle::Index;
use crate::build::{Stager, cached};
use crate::error::Result;
use crate::measure::Measure;
use crate::store::{Lock, Manifest, Source};
use crate::transaction::{Check, Site, Transaction};

impl<M: Measure> Index<M> {
    pub(super) fn site<'a>(&'a self, lock: &'a Lock) -> Site<'a> {
        Site { folder: &self.folder, lock, spec: &self.own_spec, monitor: &*self.monitor }
    }

    /// The manifest that a transaction starts from. It has the tuning, even if that had to be fitted again.
    pub(super) fn next_manifest(&self) -> Result<Manifest> {
        let tuning = cached(self.state.tuning(&*self.monitor)?);
        Ok(Manifest { tuning, ..self.snapshot().manifest.clone() })
    }

    /// Starts a transaction that adds to the current generation.
    pub(super) fn begin<'a>(&'a self, lock: &'a Lock) -> Result<Transaction<'a>> {
        Transaction::appending(self.site(lock), self.snapshot(), self.next_manifest()?)
    }

    pub(super) fn stager<'a>(&'a self, source: Source<&'a str>) -> Stager<'a, M> {
        Stager { measure: self.measure(), source, given: None, no_hints: self.state.settings.no_hints }
    }

    /// Lets a transaction measure, after this `check`. The index then records the measure's revision, unless that is
    /// a function in a program's index, or the reverse.
    pub(super) fn note_check(&self, transaction: &mut Transaction<'_>, check: Check) {
        transaction.check = Check { calls: transaction.check.calls + check.calls, ..check };
        transaction.manifest.noise = self.state.noise.get().copied();
        transaction.manifest.renamed.clear();
        if self.own_spec.program.is_some() == self.spec().program.is_some() {
            transaction.manifest.spec = (*self.own_spec).clone();
        }
    }
}
