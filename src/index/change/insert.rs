//! Adds and replaces objects.

use super::upkeep::NewProbes;
use crate::build::{
    Depth, Entry, Linker, Settings, Staged, Stager, Summary, give_exported, save_probe, shuffled, work_of,
};
use crate::distances::Numbered;
use crate::error::{Error, Result};
use crate::index::handle::Index;
use crate::index::measuring::Check;
use crate::index::query::no_vantages;
use crate::measure::Measure;
use crate::monitor::Plan;
use crate::search::{DEEP, Probe};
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
        let (old, monitor) = (self.snapshot(), &*self.monitor);
        let mut writer = Writer::appending(&self.folder, lock, old, monitor)?;
        let mut replaced = vec![];
        let entries = entries.map(|entry| {
            let entry = entry?;
            match old.contents.find(&entry.id)? {
                Some(_) if existing == Existing::Refuse => return Err(Error::DuplicateId(entry.id)),
                node => replaced.extend(node),
            }
            Ok(entry)
        });
        let stager = Stager { measure: self.measure(), existing: Some(&old.contents), rows: None, monitor };
        let staged = stager.stage(entries, old.manifest.next_serial, &mut writer)?;
        if staged.listings.is_empty() {
            return Ok(0);
        }
        let check = self.check()?;
        let mut contents = old.contents.clone();
        for &node in &replaced {
            contents.graph.removed.insert(node);
        }
        let mut manifest = Manifest { next_serial: staged.next_serial, ..self.next_manifest(true)? };
        let vantages = self.retire_unusable(&mut manifest, &contents.graph.removed);

        let next =
            NextCommit { manifest, contents, vantages, changes: replaced.into_iter().map(Change::Remove).collect() };
        if next.chooses_vantages_again(&self.state.settings, staged.listings.len())? {
            self.rebuild(lock, &next.contents.graph.removed, staged, &writer.objects()?, check)
        } else {
            self.append(writer, next, staged, check)
        }
    }

    /// Links the staged objects into the graph, and commits. Returns the calls made.
    fn append(&self, mut writer: Writer<'_>, next: NextCommit, mut staged: Staged, check: Check) -> Result<u64> {
        let NextCommit { mut manifest, contents: Contents { graph, mut catalog }, vantages, mut changes } = next;
        let (monitor, settings, spec) = (&*self.monitor, &self.state.settings, &*self.own_spec);
        let (first, added) = (graph.len(), staged.listings.len());
        manifest.upkeep.changes += changes.len() + added;
        // Objects that bring their distances may rely on those before them, so they keep their order.
        let order =
            if spec.is_matrix() { (0..added).collect() } else { shuffled(&staged.listings, spec, settings.seed)? };
        for place in order {
            catalog.push(std::mem::take(&mut staged.listings[place]))?;
        }

        let objects = writer.objects()?;
        let operands = Numbered { measure: self.measure(), catalog: &catalog, objects: &objects, queries: &[] };
        let mut ledger = self.ledger(&operands)?;
        ledger.resume(self.folder.index_journal(), work_of(&catalog, first)?, check.trust)?;
        give_exported(&ledger, &catalog, staged.exported)?;
        let new_probes = NewProbes::plan(&mut manifest, settings, first, graph.live_len(), added);
        if !spec.is_matrix() {
            let calls = check.calls + ledger.meter.calls() + new_probes.most_calls(settings, vantages.len());
            monitor.planned(&Plan::new(added, calls, manifest.profile.seconds_per_call).after(check.seconds));
        }

        let NewProbes { scanned, deep, credit, .. } = new_probes;
        let tuning = self.state.tuning(monitor)?.clone();
        let mut linker = Linker::new(graph, vantages, tuning, &manifest.profile, &catalog, &ledger);
        linker.probes = (first..first + scanned + deep).map(|node| Probe::unsearched(node as u32)).collect();
        monitor.stage("linking objects", added as u64);
        linker.link_until(first + scanned, Depth::Everything, Some(&mut changes))?;
        linker.deepen(0..scanned, DEEP, u64::MAX)?;
        linker.link_until(first + added, Depth::Steps(settings.insert_calls().steps), Some(&mut changes))?;
        let linked = linker.spent;
        let done = linker.deepen(scanned..scanned + deep, DEEP, linked + credit)?;
        manifest.upkeep.credit -= (linker.spent - linked) as i64;

        let Linker { graph, vantages, mut probes, .. } = linker;
        probes.truncate(scanned + done);
        probes.retain(Probe::is_searched);
        let contents = Contents { graph, catalog: catalog.clone() };
        self.keep_tuned(&mut manifest, &contents, &vantages, &probes)?;
        for probe in &probes {
            manifest.probes.push(save_probe(probe, &vantages, &mut writer)?);
        }
        writer.commit_changes(manifest, contents, changes, ledger.to_keep()?)?;
        Ok(check.calls + ledger.finish())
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
    fn chooses_vantages_again(&self, settings: &Settings, added: usize) -> Result<bool> {
        let Manifest { spec, upkeep, .. } = &self.manifest;
        let before = self.contents.graph.live_len();
        let after = before + added;
        let usable = self.vantages.iter().flatten().count();
        if spec.is_matrix() {
            // Objects that bring their distances need vantage objects that stay put.
            return if usable == 0 && before > 0 { Err(no_vantages()) } else { Ok(before == 0) };
        }
        let is_free = after <= settings.fully_known_size();
        let would_gain = after * 4 >= upkeep.chosen_at * 5 || usable < settings.p.min(after);
        Ok(added >= before || is_free && would_gain)
    }
}
