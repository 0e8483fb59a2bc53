//! Adds and replaces objects.

use super::next::{Fate, NextCommit};
use super::upkeep::NewProbes;
use crate::build::{
    Depth, Entry, Hinting, Linker, Staged, Stager, Summary, give_exported, save_probes, shuffled, work_of,
};
use crate::distances::{Numbered, most_check_calls};
use crate::error::{Error, Result};
use crate::index::checking::Check;
use crate::index::handle::Index;
use crate::index::query::no_vantages;
use crate::measure::Measure;
use crate::monitor::Plan;
use crate::search::{DEEP, Probe};
use crate::store::{Contents, Listing, Lock, Manifest, Source, Writer};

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
        let (old, is_matrix) = (&self.snapshot().contents, self.spec().is_matrix());
        let entries = entries.map(|entry| match entry? {
            entry if existing == Existing::Refuse && self.contains(&entry.id)? => Err(Error::DuplicateId(entry.id)),
            entry => Ok(entry),
        });
        let (mut writer, mut staged) = self.stage(lock, entries, Source::Inserted)?;
        if staged.listings.is_empty() {
            return Ok(0);
        }
        let fate = |new: Listing<'_>| {
            let Some(node) = old.find(new.id)? else { return Ok(Fate::default()) };
            // A matrix's row means nothing under another serial number.
            let is_same = !is_matrix && old.catalog.listing(node)?.descriptor.hash == new.descriptor.hash;
            Ok(Fate { predecessor: Some(node), twin: is_same.then_some(node) })
        };
        let fates = staged.listings.iter().map(|new| fate(Listing::decode(new)?)).collect::<Result<Vec<_>>>()?;
        let next = self.make_way(&mut staged, &fates, false, &mut writer)?;
        self.commit_staged(lock, writer, staged, next)
    }

    pub(super) fn stage<'a>(
        &'a self,
        lock: &'a Lock,
        entries: impl Iterator<Item = Result<Entry<M::Object>>>,
        source: Source<&str>,
    ) -> Result<(Writer<'a>, Staged)> {
        let (old, monitor, no_hints) = (self.snapshot(), &*self.monitor, self.state.settings.no_hints);
        let mut writer = Writer::appending(&self.folder, lock, old, monitor)?;
        let (measure, spec, existing) = (self.measure(), &*self.own_spec, Some(&old.contents));
        let stager = Stager { measure, spec, existing, source, rows: None, no_hints, monitor };
        stager.stage(entries, old.manifest.next_serial, &mut writer).map(|staged| (writer, staged))
    }

    /// Returns the calls made.
    pub(super) fn commit_staged(
        &self,
        lock: &Lock,
        mut writer: Writer<'_>,
        mut staged: Staged,
        mut next: NextCommit,
    ) -> Result<u64> {
        let objects = writer.objects()?;
        let renames = self.test_renames(&mut next, &mut staged, &objects)?;
        let operands = Numbered { catalog: &next.contents.catalog, objects: &objects, ..self.operands(&[]) };
        let removed = &next.contents.graph.removed;
        let check = (!staged.listings.is_empty()).then(|| self.check_on(&operands, removed)).transpose()?;
        let mut manifest =
            Manifest { next_serial: staged.next_serial, hints: staged.hints, ..self.next_manifest(check.is_some())? };
        staged.reading.iter().for_each(|reading| manifest.reading = reading.to_string());
        let Some(check) = check else {
            renames.note_in(&mut manifest);
            return Ok(renames.calls + self.commit_unmeasured(writer, manifest, next)?);
        };
        let check = Check { calls: check.calls + renames.calls, ..check };
        let vantages = self.retire_unusable(&mut manifest, removed);
        let calls = if self.chooses_vantages_again(&next.contents, &vantages, staged.listings.len())? {
            self.rebuild(lock, &next.contents, staged, (&objects, self.journalled_before(&next)?), check)?
        } else {
            self.append(writer, (manifest, next), vantages, staged, check)?
        };
        self.folder.forget_pending();
        Ok(calls)
    }

    /// Links the staged objects into the graph, and commits. Returns the calls made.
    fn append(
        &self,
        mut writer: Writer<'_>,
        (mut manifest, next): (Manifest, NextCommit),
        vantages: Vec<Option<u32>>,
        mut staged: Staged,
        check: Check,
    ) -> Result<u64> {
        manifest.upkeep.changes += next.removed().count() + staged.listings.len();
        let (journalled, gone) = (self.journalled_before(&next)?, next.removed().collect::<Vec<_>>());
        let NextCommit { mut contents, mut changes, .. } = next;
        let (monitor, settings, spec) = (&*self.monitor, &self.state.settings, &*self.own_spec);
        let (first, added) = (contents.graph.len(), staged.listings.len());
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

        let cost = crate::distances::mean_cost(self.measure(), &catalog, &objects);
        let operands =
            Numbered { measure: self.measure(), spec, cost, catalog: &catalog, objects: &objects, queries: &[] };
        let mut ledger = self.ledger(&operands)?.without(graph.removed.clone());
        ledger.resume(self.folder.index_journal(), work_of(&catalog, first)?, check.trust)?;
        journalled.for_each(|pair, value| ledger.give(pair, value))?;
        give_exported(&ledger, &catalog, staged.exported)?;
        let tuning = self.state.tuning(monitor)?.clone();
        let quality = tuning.hinted.as_ref().and(tuning.hint_quality).unwrap_or(0.0);
        let lacking = (first..first + added).map(|node| Ok(usize::from(!hints.has(node as u32)?)));
        let hinting = Hinting { quality, unhinted: lacking.sum::<Result<_>>()? };
        let new_probes = NewProbes::plan(&mut manifest, settings, hinting, first, graph.live_len(), added);
        if !spec.is_matrix() {
            let calls = new_probes.most_calls(vantages.len());
            let calls =
                calls + check.calls + ledger.meter.calls() + if spec.stable { 0 } else { most_check_calls(calls) };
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
        self.forget_names(&mut manifest, &contents, gone)?;
        self.keep_tuned(&mut manifest, &contents, &vantages, &probes)?;
        save_probes(&probes, &mut manifest, &mut writer)?;
        writer.commit_changes(manifest, contents, changes, ledger.to_keep()?)?;
        Ok(check.calls + ledger.finish())
    }

    /// Only while that is cheap beside the batch: one small insert must not set off a large bill.
    fn chooses_vantages_again(&self, contents: &Contents, vantages: &[Option<u32>], added: usize) -> Result<bool> {
        let (Manifest { spec, upkeep, chosen, .. }, settings) = (&self.snapshot().manifest, &self.state.settings);
        let before = contents.graph.live_len();
        let after = before + added;
        let usable = vantages.iter().take(*chosen).flatten().count();
        if spec.is_matrix() {
            // Objects that bring their distances need vantage objects that stay put.
            return if usable == 0 && before > 0 { Err(no_vantages()) } else { Ok(before == 0) };
        }
        let is_free = after <= settings.fully_known_size();
        let would_gain = after * 4 >= upkeep.chosen_at * 5 || usable < settings.p.min(after);
        Ok(added >= before || is_free && would_gain)
    }
}
