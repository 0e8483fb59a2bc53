//! Makes an index equal to a set of entries, in one commit.

use serde::Serialize;

use super::matching::{Matching, Sieve};
use super::next::Fate;
use super::upkeep::NewProbes;
use crate::build::{Entry, Hinting};
use crate::error::{Error, Result};
use crate::index::handle::Index;
use crate::measure::Measure;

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
    /// Those that have kept their id, and are something else or have another label, meta or hint.
    pub changed: usize,
    /// Those that are the same under another id or path.
    pub moved: usize,
    /// Those that are gone.
    pub removed: usize,
}

impl<M: Measure> Index<M> {
    /// Adds, replaces, renames and removes objects, so that the index holds just these entries. Labels and
    /// meta stay unless an entry brings its own. Unless it is `forced`, it refuses to remove more than half, or
    /// what may be an input that could not be read.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("index");
    /// use vindex::{AnyMeasure, Builder, Entry, Index};
    /// let entry = |(id, word): (&str, &str)| Entry::new(id, word.into());
    /// Builder::new("edit".parse::<AnyMeasure>()?).build(&path, [("a", "heron"), ("b", "melon")].map(entry))?;
    /// let synced = Index::open_stored(&path)?.sync([("a", "heron"), ("fruit", "melon")].map(entry).map(Ok), false)?;
    /// assert_eq!((synced.moved, synced.calls), (1, 0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn sync(
        &mut self,
        entries: impl IntoIterator<Item = Result<Entry<M::Object>>>,
        forced: bool,
    ) -> Result<Synced> {
        let mut counts = Synced::default();
        let summary = self.change(|index, lock| {
            let mut sieve = Sieve::new(index)?;
            let (mut writer, mut staged) =
                index.stage(lock, entries.into_iter().filter_map(|entry| sieve.sift(entry).transpose()))?;
            staged.reading = sieve.reading.take().filter(|reading| **reading != index.snapshot().manifest.reading);
            let matching = sieve.matching()?;
            counts = index.counts(&matching);
            if !forced {
                index.refuse_doubtful_loss(&matching)?;
            }
            let mut next = index.make_way(&mut staged, matching.fates, true, &mut writer)?;
            matching.gone.into_iter().for_each(|node| next.remove(node));
            if next.changes.is_empty() && staged.listings.is_empty() && staged.reading.is_none() {
                return Ok(0);
            }
            index.commit_staged(lock, writer, staged, next)
        })?;
        self.advise();
        Ok(Synced { objects: summary.objects, calls: summary.calls, ..counts })
    }

    /// What a [sync](Self::sync) would do, with about the most calls that it would take. It changes nothing.
    pub fn plan_sync(&self, entries: impl IntoIterator<Item = Result<Entry<M::Object>>>) -> Result<Synced> {
        let mut sieve = Sieve::new(self)?;
        self.monitor.stage("reading objects", 0);
        entries.into_iter().try_for_each(|entry| sieve.sift(entry).map(drop))?;
        let matching = sieve.matching()?;
        let (fates, counts) = (&matching.fates, self.counts(&matching));
        if let Err(refusal) = self.refuse_doubtful_loss(&matching) {
            self.monitor.notice(&format!("{}, which has to be forced", refusal.facts()));
        }
        let (snapshot, new) = (self.snapshot(), fates.iter().filter(|fate| !matches!(fate, Fate::Keeps(_))).count());
        let (mut manifest, nodes) = (snapshot.manifest.clone(), snapshot.contents.graph.len());
        let probes =
            NewProbes::plan(&mut manifest, &self.state.settings, Hinting::default(), nodes, counts.objects - new, new);
        Ok(Synced { calls: probes.most_calls(manifest.vantages.len()), ..counts })
    }

    fn counts(&self, matching: &Matching) -> Synced {
        let Matching { fates, gone, moved, .. } = matching;
        let added = fates.iter().filter(|fate| matches!(fate, Fate::Joins | Fate::Succeeds(_))).count();
        let (changed, objects) = (fates.len() - added - moved, self.len() + added - gone.len());
        Synced { objects, calls: 0, added, changed, moved: *moved, removed: gone.len() }
    }

    fn refuse_doubtful_loss(&self, matching: &Matching) -> Result<()> {
        let loss = format!("this would remove {} of the {} objects", matching.gone.len(), self.len());
        let fault = match matching.gone.len() {
            gone if gone * 2 > self.len() => loss,
            1.. if matching.has_stranger => format!("{loss}, and an input that was skipped may be one of those"),
            _ => return Ok(()),
        };
        Err(Error::invalid(fault).remedied("if that is meant, pass [--force]"))
    }
}
