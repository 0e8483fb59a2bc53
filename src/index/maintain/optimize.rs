//! Builds an index again from its own objects, without paying for the distances that it holds.

use crate::build::{Budget, Construction, Entry, Settings, Staged, Summary, carry_over};
use crate::distances::{CHECKED_PAIRS, decode};
use crate::error::Result;
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::monitor::Plan;
use crate::store::{Listing, Source};
use crate::transaction::Transaction;

impl<M: Measure> Index<M> {
    /// Chooses the vantage objects again, improves the links and calibrates anew. It costs about
    /// as much as a build, and like one goes on where it was if it is stopped. A lazy index becomes a built one.
    pub fn optimize(&mut self) -> Result<Summary> {
        self.change(|index, lock| {
            let mut transaction = index.begin(lock)?;
            transaction.manifest.settings = index.settings_to_optimize().spelled();
            index.note_check(&mut transaction, index.check()?);
            index.rebuild(transaction, Staged::default())
        })
    }

    /// What [`optimize`](Self::optimize) would cost.
    pub fn plan_optimize(&self) -> Plan {
        let settings = &self.settings_to_optimize();
        let sample = settings.sample_size(self.len(), false);
        let budget = Budget::new(settings, &self.own_spec, self.len(), sample, false, Default::default());
        let checks = if self.own_spec.stable { 0 } else { CHECKED_PAIRS as u64 };
        Plan::new(self.len(), budget.most_calls + checks, self.snapshot().manifest.profile.seconds_per_call)
    }

    fn settings_to_optimize(&self) -> Settings {
        let settings = self.state.settings.clone();
        if settings.is_lazy() { Settings { calls_per_object: None, ..settings } } else { settings }
    }

    /// Commits a `change` and its staged objects as a new generation, which is built from scratch.
    pub(in crate::index) fn rebuild(&self, mut change: Transaction<'_>, mut staged: Staged) -> Result<u64> {
        let objects = change.writer.objects()?;
        let contents = &change.contents;
        let mut next = Transaction::replacing(change.site, change.previous, change.manifest.clone())?;
        next.check = change.check;
        next.journalled = change.journalled;
        let stager = self.stager(Source::Unknown);
        let staying = contents.in_order()?.into_iter().map(|node| contents.catalog.listing(node));
        let new = std::mem::take(&mut staged.listings);
        for listing in staying.chain(new.iter().map(|listing| Listing::decode(listing))) {
            let listing = listing?;
            let mut carried = carry_over(&objects, listing, None, &mut next.writer)?;
            // The measure may have learnt to give hints since the object was stored.
            if listing.hint.is_none() && !stager.no_hints {
                let entry = Entry::new(listing.id, decode(self.measure(), &objects, &listing)?);
                carried.hint = stager.store_hint(&entry, &mut next.manifest.hints, &mut next.writer)?;
            }
            staged.listings.push(carried.encode());
        }
        // An object that a staged one replaces is not gone.
        let mut gone = vec![];
        for node in contents.graph.removed.iter() {
            if !staged.serials.contains_key(self.snapshot().contents.catalog.listing(node)?.id) {
                gone.push(node);
            }
        }
        self.forget_names(&mut next.manifest, contents, gone)?;
        let construction = Construction {
            settings: Settings::read(&next.manifest.settings)?,
            given: None,
            previous_catalog: &contents.catalog,
            tuning: self.state.tuning(&*self.monitor)?.clone(),
        };
        let calls = construction.run(self.measure(), staged, next)?;
        self.forget_beside_commit(contents).map(|()| calls)
    }
}
