//! Brings an index in line with its inputs, in one commit.
//!
//! The entries that differ from the index are its *arrivals*. They are matched to the stored objects that are
//! missing from the entries, and the *coverage* says which of the objects that are left over may be removed.

mod arrivals;
mod classes;
mod coverage;
mod matching;
mod plan;

pub(crate) use coverage::Coverage;
pub(crate) use plan::unmounted;

use serde::{Deserialize, Serialize};

use super::succession::take_places;
use super::upkeep::NewProbes;
use crate::build::{Entry, Hinting};
use crate::error::{Error, Result};
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::store::{Listing, Lock, Source};
use arrivals::Arrivals;
use plan::SyncPlan;

/// What a [sync](Index::sync) may do. By default it removes only objects that came from its inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SyncOptions {
    /// Also remove the objects that did not come from the inputs, such as those that were inserted from elsewhere.
    pub prune: bool,
    /// Allow removing more than half of the objects, or one that an input which was skipped may be.
    pub force: bool,
    /// Change nothing, and give the counts with about the most calls that it would take.
    pub dry_run: bool,
}

/// What a [sync](Index::sync) came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Synced {
    /// The objects in the index afterwards.
    pub objects: usize,
    /// The calls to the measure.
    pub calls: u64,
    /// New objects.
    pub added: usize,
    /// Objects that have kept their id, and are something else or have another label, meta or hint.
    pub changed: usize,
    /// Objects that are the same under another id or path.
    pub moved: usize,
    /// Objects that are gone.
    pub removed: usize,
}

impl<M: Measure> Index<M> {
    /// Adds, replaces, renames and removes objects, so that these entries take the place of those that the build or
    /// the last sync was given. Inserted objects stay, and so do labels and meta unless an entry brings its own.
    /// For files and folders there is [`commands::sync`](crate::commands::sync).
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("index");
    /// use vindex::{AnyMeasure, Builder, Entry, Index, SyncOptions};
    /// let entry = |(id, word): (&str, &str)| Entry::new(id, word.into());
    /// Builder::new("edit".parse::<AnyMeasure>()?).build(&path, [("a", "heron"), ("b", "melon")].map(entry))?;
    /// let entries = [("a", "heron"), ("fruit", "melon")].map(entry).map(Ok);
    /// let synced = Index::open_stored(&path)?.sync(entries, SyncOptions::default())?;
    /// assert_eq!((synced.moved, synced.calls), (1, 0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn sync(
        &mut self,
        entries: impl IntoIterator<Item = Result<Entry<M::Object>>>,
        options: SyncOptions,
    ) -> Result<Synced> {
        let coverage = Coverage { has_collection: true, ..Coverage::default() };
        self.syncing(options, |index, lock| index.follow(entries.into_iter(), &coverage, lock, options))
    }

    /// Runs `work` on the latest commit, and under the writer's lock unless it is a dry run. The inputs have to be
    /// listed within it: a list from before the lock would lack what was inserted meanwhile.
    pub(crate) fn syncing(
        &mut self,
        options: SyncOptions,
        work: impl FnOnce(&Self, Option<&Lock>) -> Result<Synced>,
    ) -> Result<Synced> {
        if options.dry_run {
            self.refresh()?;
            return work(self, None);
        }
        let mut synced = Synced::default();
        self.change(|index, lock| {
            synced = work(index, Some(lock))?;
            Ok(synced.calls)
        })?;
        Ok(synced)
    }

    /// The sync itself, or with no `lock` its dry run.
    pub(crate) fn follow(
        &self,
        entries: impl Iterator<Item = Result<Entry<M::Object>>>,
        coverage: &Coverage,
        lock: Option<&Lock>,
        options: SyncOptions,
    ) -> Result<Synced> {
        let mut arrivals = Arrivals::new(self)?;
        let mut to_store = entries.filter_map(|entry| arrivals.take(entry).transpose());
        let Some(lock) = lock else {
            self.monitor.stage("reading objects", 0);
            to_store.try_for_each(|entry| entry.map(drop))?;
            return Ok(self.forecast_sync(&SyncPlan::new(&arrivals, coverage, options)?));
        };
        let mut next = self.begin(lock)?;
        let mut staged = self.stager(Source::Collection).stage(to_store, &mut next)?;
        if let Some(reading) = &arrivals.reading {
            next.manifest.reading = reading.to_string();
        }
        let plan = SyncPlan::new(&arrivals, coverage, options)?;
        if let Some(risk) = &plan.risk
            && !options.force
        {
            return Err(Error::invalid(risk).remedied("if that is meant, pass [--force]"));
        }

        let renamed = take_places(&mut staged, &plan.matches, true, &self.snapshot().contents.catalog, &mut next)?;
        plan.gone.iter().for_each(|&node| next.remove(node));
        for (node, provenance) in &arrivals.adopted {
            let provenance = provenance.map(|path| &**path).or(Source::Collection);
            next.relist(*node, Listing { provenance, ..next.contents.catalog.listing(*node)? }.encode());
        }
        classes::relabel(&plan.renamed_classes, &arrivals, &plan.matches, &mut next, &mut staged)?;
        if !next.has_changes()
            && staged.listings.is_empty()
            && next.manifest.reading == self.snapshot().manifest.reading
        {
            return Ok(plan.counts);
        }
        Ok(Synced { calls: self.commit(next, staged, &renamed)?, ..plan.counts })
    }

    fn forecast_sync(&self, plan: &SyncPlan) -> Synced {
        if let Some(risk) = &plan.risk {
            self.monitor.warning(&format!("{risk}, which has to be forced"));
        }
        let new = plan.matches.iter().filter(|found| found.twin.is_none()).count();
        let mut manifest = self.snapshot().manifest.clone();
        let nodes = self.snapshot().contents.graph.len();
        let staying = plan.counts.objects - new;
        let probes = NewProbes::plan(&mut manifest, &self.state.settings, Hinting::default(), nodes, staying, new);
        Synced { calls: probes.most_calls(manifest.vantages.len()), ..plan.counts }
    }
}
