//! Adds, replaces and removes objects, and keeps the index tuned as it changes.

use super::access::{Distances, Shelf};
use super::construct::Construction;
use super::known::NodeFinder;
use super::linker::{Linker, MOST_PROBES, NewerFirst, blank_probe, save_probe};
use super::stage::{Staged, Stager, carry_over};
use super::{Entry, Index, Summary};
use crate::error::{Error, Result};
use crate::format;
use crate::graph::Nodes;
use crate::measure::{Measure, Oracle, Spec};
use crate::monitor::Plan;
use crate::search::{DEEP, Probe, Space, Tuning};
use crate::select::draw;
use crate::store::{Card, Change, Contents, Lock, Manifest, Writer};

/// The credit at which a deep search is likely to be paid for.
const PROBE_COST: i64 = 1000;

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

    /// Removes objects, all or none. Their space is freed by [`compact`](Self::compact).
    pub fn remove(&mut self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Summary> {
        let summary = self.change(|index, lock| {
            let nodes =
                ids.into_iter().map(|id| index.node(id.as_ref())).collect::<Result<std::collections::BTreeSet<_>>>()?;
            let (mut manifest, mut contents) = (index.snapshot.manifest.clone(), index.snapshot.contents.clone());
            let writer = Writer::appending(&index.folder, lock, &manifest, &*index.monitor)?;
            nodes.iter().for_each(|&node| contents.graph.removed.insert(node));
            manifest.upkeep.changes += nodes.len();
            let vantages = index.retire_unusable(&mut manifest, &contents.graph.removed)?;
            index.keep_tuned(&mut manifest, &contents, &vantages, &[])?;
            writer.commit_changes(manifest, contents, nodes.into_iter().map(Change::Remove).collect()).map(|()| 0)
        })?;
        self.advise();
        Ok(summary)
    }

    /// Chooses the vantage objects again, improves the links and calibrates anew. It costs about
    /// as much as a build, and like one goes on where it was if it is stopped.
    pub fn optimize(&mut self) -> Result<Summary> {
        self.change(|index, lock| {
            let calls = index.recheck_measure()?;
            let staged = Staged { next_serial: index.snapshot.manifest.next_serial, ..Staged::default() };
            Ok(calls + index.rebuild(lock, &index.snapshot.contents.graph.removed, staged, &index.snapshot.objects)?)
        })
    }

    /// What [`optimize`](Self::optimize) would cost.
    pub fn plan_optimize(&self) -> Plan {
        let Manifest { settings, traits, spec, .. } = &self.snapshot.manifest;
        let budget = super::budget::Budget::new(settings, self.len(), settings.sample_size(self.len()), false);
        Plan::new(self.len(), if spec.is_matrix() { 0 } else { budget.most_calls }, traits.seconds_per_call)
    }

    fn advise(&self) {
        self.advice().inspect(|advice| self.monitor.notice(advice));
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
        replaced.iter().for_each(|&node| contents.graph.removed.insert(node));
        let mut manifest =
            Manifest { spec: self.current_spec(), next_serial: staged.next_serial, ..old.manifest.clone() };
        let vantages = self.retire_unusable(&mut manifest, &contents.graph.removed)?;

        let (before, added, usable) =
            (contents.graph.live_len(), staged.cards.len(), vantages.iter().flatten().count());
        if manifest.spec.is_matrix() && usable == 0 && before > 0 {
            return Err(Error::invalid(super::query::NO_VANTAGES));
        }
        let is_free = before + added <= manifest.settings.fully_known_size();
        let would_gain =
            (before + added) * 4 >= manifest.upkeep.chosen_at * 5 || usable < manifest.settings.p.min(before + added);
        // Objects that bring their distances need vantage objects that stay put.
        let chooses_again =
            if manifest.spec.is_matrix() { before == 0 } else { added >= before || is_free && would_gain };
        if chooses_again {
            return Ok(checks + self.rebuild(lock, &contents.graph.removed, staged, &writer.objects()?)?);
        }
        manifest.upkeep.changes += replaced.len() + added;
        let changes = replaced.into_iter().map(Change::Remove).collect();
        Ok(checks + self.append(writer, manifest, contents, vantages, staged, changes)?)
    }

    /// The recorded spec, with the command line and revision that have just been checked.
    fn current_spec(&self) -> Spec {
        Spec { metric: self.spec().metric, ..self.measure.spec() }
    }

    /// Gives up for good the columns whose vantage objects cannot be measured any more.
    fn retire_unusable(&self, manifest: &mut Manifest, removed: &Nodes) -> Result<Vec<Option<u32>>> {
        let usable = self.usable_vantages(|node| removed.contains(node))?;
        for (vantage, _) in
            manifest.vantages.iter_mut().zip(&usable).filter(|(vantage, usable)| !vantage.retired && usable.is_none())
        {
            vantage.retired = true;
            // The calibration was for searches that had this column.
            manifest.upkeep.changes += self.len();
        }
        Ok(usable)
    }

    /// Builds a new generation from the objects that are not `removed`, and those staged in `objects`.
    fn rebuild(
        &self,
        lock: &Lock,
        removed: &Nodes,
        mut staged: Staged,
        objects: &crate::store::ObjectMap,
    ) -> Result<u64> {
        let (old, monitor) = (&*self.snapshot, &*self.monitor);
        let mut writer = Writer::replacing(&self.folder, lock, monitor)?;
        let kept = old
            .contents
            .in_order()?
            .into_iter()
            .filter(|&node| !removed.contains(node))
            .map(|node| old.contents.catalog.card(node));
        let new = staged.cards.iter().map(|card| format::decode::<Card<'_>>(card).map_err(Error::invalid));
        staged.cards = kept.chain(new).map(|card| carry_over(objects, card?, &mut writer)).collect::<Result<_>>()?;
        let manifest = Manifest { spec: self.current_spec(), ..old.manifest.clone() };
        Construction {
            measure: &*self.measure,
            folder: &self.folder,
            manifest,
            fixed_vantages: None,
            given: None,
            previous: Some(old),
            monitor,
        }
        .run(staged, writer)
    }

    fn append(
        &self,
        mut writer: Writer<'_>,
        mut manifest: Manifest,
        contents: Contents,
        vantages: Vec<Option<u32>>,
        mut staged: Staged,
        mut changes: Vec<Change>,
    ) -> Result<u64> {
        let (monitor, Contents { graph, mut catalog }) = (&*self.monitor, contents);
        let (first, added) = (graph.len(), staged.cards.len());
        let rng = &mut fastrand::Rng::with_seed(manifest.settings.seed ^ u64::from(staged.next_serial));
        // Objects that bring their distances may rely on those before them, so they keep their order.
        let order = if manifest.spec.is_matrix() { (0..added).collect() } else { draw(added, added, rng) };
        order.into_iter().try_for_each(|place| catalog.push(std::mem::take(&mut staged.cards[place])))?;
        let objects = writer.objects()?;
        let shelf = Shelf { measure: &*self.measure, catalog: &catalog, objects: &objects, queries: &[] };
        let mut distances = Distances::new(&shelf, manifest.spec.is_matrix(), monitor);
        let (steps, saved) = manifest.settings.insert_calls();
        if let Distances::Measured(meter) = &mut distances {
            meter.keep_journal(&self.folder.journal())?;
            if !staged.brought.is_empty() {
                meter.trust(NodeFinder::new(&catalog)?.brought(&staged.brought).map(Ok))?;
            }
            let each = (vantages.len() + steps + saved).max(manifest.settings.fully_known_size().min(first + added));
            monitor.planned(&Plan::new(
                added,
                (added * each.min(first + added)) as u64,
                manifest.traits.seconds_per_call,
            ));
        }

        // While the index is small, each object meets all others and so is a probe for nothing.
        let scanned = manifest.settings.fully_known_size().saturating_sub(graph.live_len()).min(added);
        manifest.upkeep.credit =
            (manifest.upkeep.credit + ((added - scanned) * saved) as i64).min((MOST_PROBES * (first + added)) as i64);
        // Enough probes to renew them all while the index doubles, and more from a batch that may be of a new kind.
        let wanted = ((2 * MOST_PROBES * added) as f64 / (first + added) as f64 + rng.f64()) as usize;
        let deep = if manifest.upkeep.credit < PROBE_COST {
            0
        } else {
            wanted.max(added / 4).min(MOST_PROBES / 2).min(added - scanned)
        };
        let newer_first = NewerFirst(&distances, &catalog);
        let mut linker = Linker {
            graph,
            vantages,
            tuning: manifest.tuning.clone(),
            probes: (first..first + scanned + deep).map(|node| blank_probe(node as u32)).collect(),
            spent: 0,
            catalog: &catalog,
            oracle: if manifest.spec.is_built_in() { &distances as &dyn Oracle } else { &newer_first },
            table: if let Distances::Kept(table) = &distances { Some(table) } else { None },
            monitor,
        };
        monitor.stage("linking objects", added as u64);
        linker.link_until(first + scanned, usize::MAX, Some(&mut changes))?;
        linker.deepen(0..scanned, DEEP, u64::MAX)?;
        linker.link_until(first + added, steps, Some(&mut changes))?;
        let linked = linker.spent;
        let done = linker.deepen(scanned..scanned + deep, DEEP, linked + manifest.upkeep.credit.max(0) as u64)?;
        manifest.upkeep.credit -= (linker.spent - linked) as i64;

        let Linker { graph, vantages, mut probes, .. } = linker;
        probes.truncate(scanned + done);
        probes.retain(|probe| probe.radius >= 0.0);
        let contents = Contents { graph, catalog: catalog.clone() };
        self.keep_tuned(&mut manifest, &contents, &vantages, &probes)?;
        for probe in &probes {
            manifest.probes.push(save_probe(probe, &vantages, &mut writer)?);
        }
        writer.commit_changes(manifest, contents, changes)?;
        Ok(distances.finish(true))
    }

    /// Makes room for new probes. Calibrates again once a tenth of the index has changed, and
    /// trains again once it has grown by half. Neither costs a call.
    fn keep_tuned(
        &self,
        manifest: &mut Manifest,
        contents: &Contents,
        vantages: &[Option<u32>],
        new: &[Probe],
    ) -> Result<()> {
        manifest
            .probes
            .drain(..(manifest.probes.len() + new.len()).saturating_sub(MOST_PROBES).min(manifest.probes.len()));
        let (live, upkeep) = (contents.graph.live_len(), &mut manifest.upkeep);
        if upkeep.changes * 10 < live && new.len() < crate::search::FEWEST_PROBES / 2 {
            return Ok(());
        }
        self.monitor.stage("tuning the search", 0);
        let mut probes =
            manifest.probes.iter().map(|stored| self.snapshot.probe(stored)).collect::<Result<Vec<_>>>()?;
        probes.extend_from_slice(new);
        let mut graph = contents.graph.clone();
        if graph.tail_len() * 20 > graph.len() {
            graph.fold()?;
        }
        let space = Space { graph: &graph, vantages, tuning: &manifest.tuning };
        let is_due = live * 2 >= upkeep.trained_at * 3;
        let tuning = if is_due {
            Tuning::trained(space, &probes, manifest.settings.seed, &*self.monitor)?
        } else {
            manifest.tuning.clone()
        };
        manifest.tuning = Tuning::calibrated(Space { tuning: &tuning, ..space }, &probes)?;
        (upkeep.changes, upkeep.trained_at) = (0, if is_due { live } else { upkeep.trained_at });
        Ok(())
    }
}
