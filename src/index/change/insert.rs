//! Adds and replaces objects.

use super::upkeep::NewProbes;
use crate::build::{
    Depth, Entry, Hinting, Linker, Settings, Staged, Stager, Summary, give_exported, save_probes, shuffled, work_of,
};
use crate::distances::Numbered;
use crate::error::{Error, Result};
use crate::index::handle::Index;
use crate::index::measuring::Check;
use crate::index::query::no_vantages;
use crate::measure::Measure;
use crate::monitor::Plan;
use crate::search::{DEEP, Probe};
use crate::store::{Change, Contents, LONGEST_TAIL, Listing, Lock, Manifest, ObjectMap, Snapshot, Writer};

/// What to do with an entry whose id is in the index already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    /// Fail, and change nothing.
    Refuse,
    /// Replace the stored object. Its label and its meta stay, unless the entry has its own.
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
        let entries = entries.map(|entry| match entry? {
            entry if existing == Existing::Refuse && self.contains(&entry.id)? => Err(Error::DuplicateId(entry.id)),
            entry if existing == Existing::Replace => self.with_stored_names(entry),
            entry => Ok(entry),
        });
        let stager = Stager {
            measure: self.measure(),
            existing: Some(&old.contents),
            rows: None,
            no_hints: self.state.settings.no_hints,
            monitor,
        };
        let mut staged = stager.stage(entries, old.manifest.next_serial, &mut writer)?;
        if staged.listings.is_empty() {
            return Ok(0);
        }
        let check = self.check()?;
        let mut contents = old.contents.clone();
        let changes = self.make_way(&mut staged, &mut contents)?;
        let mut manifest =
            Manifest { next_serial: staged.next_serial, hints: staged.hints, ..self.next_manifest(true)? };
        staged.reading.iter().for_each(|reading| manifest.reading = reading.to_string());
        let vantages = self.retire_unusable(&mut manifest, &contents.graph.removed);

        let next = NextCommit { manifest, contents, vantages, changes };
        if next.chooses_vantages_again(&self.state.settings, staged.listings.len())? {
            self.rebuild(lock, &next.contents, staged, &writer.objects()?, check)
        } else {
            self.append(writer, next, staged, check)
        }
    }

    /// An entry with the label and the meta of the object that it replaces, unless it brings its own.
    fn with_stored_names(&self, mut entry: Entry<M::Object>) -> Result<Entry<M::Object>> {
        let Snapshot { contents, objects, .. } = self.snapshot();
        let Some(node) = contents.find(&entry.id)? else { return Ok(entry) };
        let listing = contents.catalog.listing(node)?;
        entry.label = entry.label.or(listing.label.map(str::to_owned));
        if entry.meta.is_none()
            && let Some(meta) = objects.details(listing.details)?.meta
        {
            entry.set_meta_json(meta).map_err(|cause| objects.fault(listing.descriptor, cause))?;
        }
        Ok(entry)
    }

    /// Removes the objects that are being replaced. One that is replaced by itself, as for a new
    /// label, keeps its node, its distances and any hint that it does not bring anew, and leaves `staged`.
    fn make_way(&self, staged: &mut Staged, contents: &mut Contents) -> Result<Vec<Change>> {
        let mut changes = vec![];
        for encoded in std::mem::take(&mut staged.listings) {
            let new = Listing::decode(&encoded)?;
            if let Some(node) = contents.find(new.id)? {
                // A matrix's row means nothing under another serial number.
                if !self.spec().is_matrix() && contents.catalog.listing(node)?.descriptor.hash == new.descriptor.hash {
                    let encoded = Listing { hint: new.hint.or(contents.catalog.listing(node)?.hint), ..new }.encode();
                    changes.push(Change::Relist(node, encoded.to_vec()));
                    contents.catalog.relist(node, encoded);
                    continue;
                }
                changes.push(Change::Remove(node));
                contents.graph.removed.insert(node);
            }
            staged.listings.push(encoded);
        }
        Ok(changes)
    }

    /// Reads the hints of the new and the relisted nodes. Returns how many of the relisted have another than before.
    fn take_new_hints(
        &self,
        contents: &mut Contents,
        manifest: &Manifest,
        changes: &[Change],
        objects: &ObjectMap,
    ) -> Result<usize> {
        let mut nodes = vec![];
        for change in changes {
            if let &Change::Relist(node, _) = change {
                let hash = |contents: &Contents| {
                    contents.catalog.listing(node).map(|listing| listing.hint.map(|hint| hint.hash))
                };
                nodes.extend((hash(contents)? != hash(&self.snapshot().contents)?).then_some(node));
            }
        }
        let (changed, new) = (nodes.len(), contents.graph.len() as u32..contents.catalog.len() as u32);
        contents.hints.form = manifest.hints;
        contents.take_hints(nodes.into_iter().chain(new), objects)?;
        if contents.hints.tail_len() > LONGEST_TAIL as usize {
            contents.hints.fold()?;
        }
        Ok(changed)
    }

    /// Links the staged objects into the graph, and commits. Returns the calls made.
    fn append(&self, mut writer: Writer<'_>, next: NextCommit, mut staged: Staged, check: Check) -> Result<u64> {
        let NextCommit { mut manifest, mut contents, vantages, mut changes } = next;
        let (monitor, settings, spec) = (&*self.monitor, &self.state.settings, &*self.own_spec);
        let (first, added) = (contents.graph.len(), staged.listings.len());
        manifest.upkeep.changes += changes.iter().filter(|change| matches!(change, Change::Remove(_))).count() + added;
        let objects = writer.objects()?;
        // Objects that bring their distances may rely on those before them, so they keep their order.
        let order = if spec.is_matrix() {
            (0..added).collect()
        } else {
            shuffled(&staged.listings, &objects, spec, settings.seed)?
        };
        for place in order {
            contents.catalog.push(std::mem::take(&mut staged.listings[place]))?;
        }
        manifest.upkeep.changes += self.take_new_hints(&mut contents, &manifest, &changes, &objects)?;
        let Contents { graph, catalog, hints } = contents;

        let operands = Numbered { measure: self.measure(), spec, catalog: &catalog, objects: &objects, queries: &[] };
        let mut ledger = self.ledger(&operands)?;
        ledger.resume(self.folder.index_journal(), work_of(&catalog, first)?, check.trust)?;
        give_exported(&ledger, &catalog, staged.exported)?;
        let tuning = self.state.tuning(monitor)?.clone();
        let quality = tuning.hinted.as_ref().and(tuning.hint_quality).unwrap_or(0.0);
        let lacking = (first..first + added).map(|node| Ok(usize::from(!hints.has(node as u32)?)));
        let hinting = Hinting { quality, unhinted: lacking.sum::<Result<_>>()? };
        let new_probes = NewProbes::plan(&mut manifest, settings, hinting, first, graph.live_len(), added);
        if !spec.is_matrix() {
            let calls = check.calls + ledger.meter.calls() + new_probes.most_calls(vantages.len());
            monitor.planned(&Plan::new(added, calls, manifest.profile.seconds_per_call).after(check.seconds));
        }

        let NewProbes { scanned, deep, credit, steps, .. } = new_probes;
        let mut linker = Linker::new((graph, &hints, &catalog), vantages, tuning, &manifest, &ledger);
        linker.probes = (first..first + scanned + deep).map(|node| Probe::unsearched(node as u32)).collect();
        monitor.stage("linking objects", added as u64);
        linker.link_until(first + scanned, Depth::Everything, Some(&mut changes))?;
        linker.deepen(0..scanned, DEEP, u64::MAX)?;
        linker.link_until(first + added, Depth::Steps(steps), Some(&mut changes))?;
        let linked = linker.spent;
        let done = linker.deepen(scanned..scanned + deep, DEEP, linked + credit)?;
        manifest.upkeep.credit -= (linker.spent - linked) as i64;

        let Linker { graph, vantages, mut probes, .. } = linker;
        probes.truncate(scanned + done);
        probes.retain(Probe::is_searched);
        let contents = Contents { graph, catalog: catalog.clone(), hints };
        self.keep_tuned(&mut manifest, &contents, &vantages, &probes)?;
        save_probes(&probes, &mut manifest, &mut writer)?;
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
        let Manifest { spec, upkeep, chosen, .. } = &self.manifest;
        let before = self.contents.graph.live_len();
        let after = before + added;
        let usable = self.vantages.iter().take(*chosen).flatten().count();
        if spec.is_matrix() {
            // Objects that bring their distances need vantage objects that stay put.
            return if usable == 0 && before > 0 { Err(no_vantages()) } else { Ok(before == 0) };
        }
        let is_free = after <= settings.fully_known_size();
        let would_gain = after * 4 >= upkeep.chosen_at * 5 || usable < settings.p.min(after);
        Ok(added >= before || is_free && would_gain)
    }
}
