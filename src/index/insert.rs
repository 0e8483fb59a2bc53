//! Adds and replaces objects.

use super::access::{Distances, Shelf};
use super::budget::InsertCalls;
use super::known::NodeFinder;
use super::linker::{Depth, Linker, save_probe};
use super::stage::{Staged, Stager};
use super::upkeep::NewProbes;
use super::{Entry, Index, Summary};
use crate::error::{Error, Result};
use crate::measure::Measure;
use crate::monitor::Plan;
use crate::search::{DEEP, Probe};
use crate::select::draw;
use crate::store::{Change, Contents, Lock, Manifest, Writer};

/// What to do with an entry whose id is in the index already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    /// Fail, and change nothing.
    Refuse,
    /// Replace the stored object.
    Replace,
}

impl<M: Measure> Index<M> {
    /// Adds entries, all or none. An id that is there already is an error.
    pub fn insert(&mut self, entries: impl IntoIterator<Item = Entry<M::Object>>) -> Result<Summary> {
        self.try_insert(entries.into_iter().map(Ok), Existing::Refuse)
    }

    /// Adds entries, all or none, in place of any objects that have their ids.
    pub fn replace(&mut self, entries: impl IntoIterator<Item = Entry<M::Object>>) -> Result<Summary> {
        self.try_insert(entries.into_iter().map(Ok), Existing::Replace)
    }

    /// The same for entries that are read as they are needed and can fail.
    pub fn try_insert(
        &mut self,
        entries: impl IntoIterator<Item = Result<Entry<M::Object>>>,
        existing: Existing,
    ) -> Result<Summary> {
        let summary = self.change(|index, lock| index.add(lock, entries.into_iter(), existing))?;
        self.advise();
        Ok(summary)
    }

    fn add(
        &self,
        lock: &Lock,
        entries: impl Iterator<Item = Result<Entry<M::Object>>>,
        existing: Existing,
    ) -> Result<u64> {
        let (old, monitor) = (&*self.snapshot, &*self.monitor);
        let mut writer = Writer::appending(&self.folder, lock, &old.manifest, monitor)?;
        let mut replaced = vec![];
        let entries = entries.map(|entry| {
            let entry = entry?;
            match old.contents.find(&entry.id)? {
                Some(_) if existing == Existing::Refuse => return Err(Error::DuplicateId(entry.id)),
                node => replaced.extend(node),
            }
            Ok(entry)
        });
        let stager = Stager { measure: &*self.measure, existing: Some(&old.contents), rows: None, monitor };
        let staged = stager.stage(entries, old.manifest.next_serial, &mut writer)?;
        if staged.cards.is_empty() {
            return Ok(0);
        }
        let checks = self.recheck_measure()?;
        let mut contents = old.contents.clone();
        for &node in &replaced {
            contents.graph.removed.insert(node);
        }
        let mut manifest =
            Manifest { spec: self.current_spec(), next_serial: staged.next_serial, ..old.manifest.clone() };
        let vantages = self.retire_unusable(&mut manifest, &contents.graph.removed)?;

        let added = staged.cards.len();
        let next =
            NextCommit { manifest, contents, vantages, changes: replaced.into_iter().map(Change::Remove).collect() };
        let calls = if next.chooses_vantages_again(added)? {
            self.rebuild(lock, &next.contents.graph.removed, staged, &writer.objects()?)?
        } else {
            self.append(writer, next, staged)?
        };
        Ok(checks + calls)
    }

    /// Links the staged objects into the graph, and commits. Returns the calls made.
    fn append(&self, mut writer: Writer<'_>, next: NextCommit, mut staged: Staged) -> Result<u64> {
        let NextCommit { mut manifest, contents: Contents { graph, mut catalog }, vantages, mut changes } = next;
        let monitor = &*self.monitor;
        let (first, added) = (graph.len(), staged.cards.len());
        let end = first + added;
        manifest.upkeep.changes += changes.len() + added;
        let rng = &mut fastrand::Rng::with_seed(manifest.settings.seed ^ u64::from(staged.next_serial));
        // Objects that bring their distances may rely on those before them, so they keep their order.
        let order = if manifest.spec.is_matrix() { (0..added).collect() } else { draw(added, added, rng) };
        for place in order {
            catalog.push(std::mem::take(&mut staged.cards[place]))?;
        }

        let objects = writer.objects()?;
        let shelf = Shelf { measure: &*self.measure, catalog: &catalog, objects: &objects, queries: &[] };
        let mut distances = Distances::new(&shelf, manifest.spec.is_matrix(), monitor);
        let InsertCalls { steps, saved } = manifest.settings.insert_calls();
        if let Distances::Measured(meter) = &mut distances {
            meter.keep_journal(&self.folder.journal())?;
            if !staged.brought.is_empty() {
                meter.trust(NodeFinder::new(&catalog)?.brought(&staged.brought).map(Ok))?;
            }
            let each = (vantages.len() + steps + saved).max(manifest.settings.fully_known_size()).min(end);
            monitor.planned(&Plan::new(added, (added * each) as u64, manifest.profile.seconds_per_call));
        }

        let NewProbes { scanned, deep } = NewProbes::plan(&mut manifest, first, graph.live_len(), added, rng);
        let mut linker = Linker::new(graph, vantages, &manifest, &catalog, &distances, monitor);
        linker.probes = (first..first + scanned + deep).map(|node| Probe::unsearched(node as u32)).collect();
        monitor.stage("linking objects", added as u64);
        linker.link_until(first + scanned, Depth::Everything, Some(&mut changes))?;
        linker.deepen(0..scanned, DEEP, u64::MAX)?;
        linker.link_until(end, Depth::Steps(steps), Some(&mut changes))?;
        let linked = linker.spent;
        let done = linker.deepen(scanned..scanned + deep, DEEP, linked + manifest.upkeep.credit.max(0) as u64)?;
        manifest.upkeep.credit -= (linker.spent - linked) as i64;

        let Linker { graph, vantages, mut probes, .. } = linker;
        probes.truncate(scanned + done);
        probes.retain(Probe::is_searched);
        let contents = Contents { graph, catalog: catalog.clone() };
        self.keep_tuned(&mut manifest, &contents, &vantages, &probes)?;
        for probe in &probes {
            manifest.probes.push(save_probe(probe, &vantages, &mut writer)?);
        }
        writer.commit_changes(manifest, contents, changes)?;
        Ok(distances.finish(true))
    }
}

/// The index without the objects that are being replaced, and not yet with the new ones.
struct NextCommit {
    manifest: Manifest,
    contents: Contents,
    vantages: Vec<Option<u32>>,
    changes: Vec<Change>,
}

impl NextCommit {
    /// Only while that is cheap beside the batch: one small insert must not set off a large bill.
    fn chooses_vantages_again(&self, added: usize) -> Result<bool> {
        let Manifest { spec, settings, upkeep, .. } = &self.manifest;
        let before = self.contents.graph.live_len();
        let after = before + added;
        let usable = self.vantages.iter().flatten().count();
        if spec.is_matrix() {
            // Objects that bring their distances need vantage objects that stay put.
            return if usable == 0 && before > 0 {
                Err(Error::invalid(super::query::NO_VANTAGES))
            } else {
                Ok(before == 0)
            };
        }
        let is_free = after <= settings.fully_known_size();
        let would_gain = after * 4 >= upkeep.chosen_at * 5 || usable < settings.p.min(after);
        Ok(added >= before || is_free && would_gain)
    }
}
