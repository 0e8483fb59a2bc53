//! Builds an index again from its own objects, without paying for the distances that it holds.

use super::budget::Budget;
use super::construct::Construction;
use super::stage::{Staged, carry_over};
use super::{Index, Summary};
use crate::error::{Error, Result};
use crate::format;
use crate::graph::Nodes;
use crate::measure::Measure;
use crate::monitor::Plan;
use crate::store::{Card, Lock, Manifest, ObjectMap, Writer};

impl<M: Measure> Index<M> {
    /// Chooses the vantage objects again, improves the links and calibrates anew. It costs about
    /// as much as a build, and like one goes on where it was if it is stopped.
    pub fn optimize(&mut self) -> Result<Summary> {
        self.change(|index, lock| {
            let checks = index.recheck_measure()?;
            let old = &index.snapshot;
            let staged = Staged { next_serial: old.manifest.next_serial, ..Staged::default() };
            Ok(checks + index.rebuild(lock, &old.contents.graph.removed, staged, &old.objects)?)
        })
    }

    /// What [`optimize`](Self::optimize) would cost.
    pub fn plan_optimize(&self) -> Plan {
        let Manifest { settings, profile, spec, .. } = &self.snapshot.manifest;
        let budget = Budget::new(settings, self.len(), settings.sample_size(self.len()), false);
        Plan::new(self.len(), if spec.is_matrix() { 0 } else { budget.most_calls }, profile.seconds_per_call)
    }

    /// Builds a new generation from the objects that are not `removed`, and those staged in `objects`.
    pub(super) fn rebuild(&self, lock: &Lock, removed: &Nodes, mut staged: Staged, objects: &ObjectMap) -> Result<u64> {
        let (old, monitor) = (&*self.snapshot, &*self.monitor);
        let mut writer = Writer::replacing(&self.folder, lock, monitor)?;
        let kept = old.contents.in_order()?.into_iter().filter(|&node| !removed.contains(node));
        let kept = kept.map(|node| old.contents.catalog.card(node));
        let new = staged.cards.iter().map(|card| format::decode::<Card<'_>>(card).map_err(Error::invalid));
        staged.cards = kept.chain(new).map(|card| carry_over(objects, card?, &mut writer)).collect::<Result<_>>()?;
        let construction = Construction {
            measure: &*self.measure,
            folder: &self.folder,
            manifest: Manifest { spec: self.current_spec(), ..old.manifest.clone() },
            fixed_vantages: None,
            given: None,
            previous: Some(old),
            monitor,
        };
        construction.run(staged, writer)
    }
}
