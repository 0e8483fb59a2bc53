//! Builds an index again from its own objects, without paying for the distances that it holds.

use crate::build::{Budget, Construction, Previous, Settings, Staged, Summary, carry_over, hint_for};
use crate::distances::{CHECKED_PAIRS, Journalled, decode};
use crate::error::Result;
use crate::index::checking::Check;
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::monitor::Plan;
use crate::store::{Contents, Listing, Lock, ObjectMap, Writer};

impl<M: Measure> Index<M> {
    /// Chooses the vantage objects again, improves the links and calibrates anew. It costs about
    /// as much as a build, and like one goes on where it was if it is stopped.
    pub fn optimize(&mut self) -> Result<Summary> {
        self.change(|index, lock| {
            let old = index.snapshot();
            let staged =
                Staged { next_serial: old.manifest.next_serial, hints: old.manifest.hints, ..Staged::default() };
            index.rebuild(lock, &old.contents, staged, (&old.objects, &Journalled::default()), index.check()?)
        })
    }

    /// What [`optimize`](Self::optimize) would cost.
    pub fn plan_optimize(&self) -> Plan {
        let (settings, spec) = (&self.state.settings, &self.own_spec);
        let budget =
            Budget::new(settings, spec, self.len(), settings.sample_size(self.len(), false), false, Default::default());
        let checks = if spec.stable { 0 } else { CHECKED_PAIRS as u64 };
        Plan::new(self.len(), budget.most_calls + checks, self.snapshot().manifest.profile.seconds_per_call)
    }

    /// Builds a new generation from the live objects of `contents`, and those staged in `objects`. The `journalled`
    /// calls are between the nodes of `contents`.
    pub(in crate::index) fn rebuild(
        &self,
        lock: &Lock,
        contents: &Contents,
        mut staged: Staged,
        (objects, journalled): (&ObjectMap, &Journalled),
        check: Check,
    ) -> Result<u64> {
        let (old, monitor) = (self.snapshot(), &*self.monitor);
        let mut writer = Writer::replacing(&self.folder, lock, monitor)?;
        let staying = contents.in_order()?.into_iter();
        let staying = staying.map(|node| contents.catalog.listing(node));
        let (new, mut listings) = (staged.listings.iter().map(|listing| Listing::decode(listing)), vec![]);
        for listing in staying.chain(new) {
            let (listing, form) = (listing?, &mut staged.hints);
            let mut carried = carry_over(objects, listing, None, &mut writer)?;
            // The measure may have learnt to give hints since the object was stored.
            if listing.hint.is_none() && !self.state.settings.no_hints && !self.spec().is_matrix() {
                let object = decode(self.measure(), objects, &listing)?;
                if let Some(hint) = hint_for(form, self.measure(), (listing.id, &object), None)? {
                    (form.length, form.is_own) = (hint.len(), true);
                    let hint = Some(writer.append(bytemuck::cast_slice(&hint))?);
                    carried = Listing { hint, ..Listing::decode(&carried)? }.encode();
                }
            }
            listings.push(carried);
        }
        staged.listings = listings;
        let mut manifest = self.next_manifest(true)?;
        staged.reading.take().into_iter().for_each(|reading| manifest.reading = reading.to_string());
        // An object that a staged one replaces is not gone.
        let mut gone = vec![];
        for node in contents.graph.removed.iter() {
            if !staged.serials.contains_key(old.contents.catalog.listing(node)?.id) {
                gone.push(node);
            }
        }
        self.forget_names(&mut manifest, contents, gone)?;
        let construction = Construction {
            measure: self.measure(),
            folder: &self.folder,
            settings: Settings::read(&manifest.settings)?,
            manifest,
            fixed_vantages: None,
            given: None,
            previous: Some(Previous {
                snapshot: old,
                catalog: &contents.catalog,
                journalled,
                tuning: self.state.tuning(monitor)?,
                trust: check.trust,
                calls: check.calls,
            }),
            monitor,
        };
        let calls = construction.run(staged, writer)?;
        self.forget_beside_commit(contents).map(|()| calls)
    }
}
