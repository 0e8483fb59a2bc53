//! Ends a change: checks the measure, links the new objects, keeps the index tuned, and commits.

use super::upkeep::NewProbes;
use crate::build::{Depth, Hinting, Linker, Staged, save_probes, shuffled};
use crate::distances::{Ledger, Numbered, most_check_calls};
use crate::error::Result;
use crate::index::handle::Index;
use crate::index::query::no_vantages;
use crate::measure::{Measure, Node};
use crate::monitor::Plan;
use crate::search::{DEEP, Probe};
use crate::transaction::Transaction;

impl<M: Measure> Index<M> {
    /// Commits a transaction with its `staged` objects, and returns the calls made. The `renamed` nodes are stored
    /// with another id or path than before.
    pub(super) fn commit<'a>(
        &'a self,
        mut transaction: Transaction<'a>,
        mut staged: Staged,
        renamed: &[Node],
    ) -> Result<u64> {
        self.test_renames(renamed, &mut transaction, &mut staged)?;
        let added = staged.listings.len();
        let objects = transaction.writer.objects()?;
        if added > 0 {
            let operands = Numbered { catalog: &transaction.contents.catalog, objects: &objects, ..self.operands(&[]) };
            let check = self.check_on(&operands, &transaction.contents.graph.removed)?;
            self.note_check(&mut transaction, check);
            if !renamed.is_empty() {
                // This loads `state.journalled` under the old names, by which the journal knows these objects.
                self.known_values(&self.operands(&[]))?;
                transaction.journalled = Some(&self.state.journalled);
            }
        }
        let vantages = self.retire_unusable(&mut transaction);
        let calls = if added > 0 && self.needs_rebuild(&transaction, &vantages, added)? {
            self.rebuild(transaction, staged)?
        } else {
            for place in shuffled(&staged.listings, &objects, &self.own_spec, self.state.settings.seed)? {
                transaction.contents.catalog.push(std::mem::take(&mut staged.listings[place]))?;
            }
            let gone = transaction.removed();
            transaction.manifest.upkeep.changes += added + gone.len() + transaction.read_hints()?;
            transaction.commit(self.measure(), |transaction, ledger| {
                staged.brought.give_to(ledger, &transaction.contents.catalog)?;
                if self.is_lazy() {
                    self.forget_names(&mut transaction.manifest, &transaction.contents, gone)?;
                    return transaction.add_unlinked();
                }
                let probes = if added > 0 { self.link_new(transaction, ledger, &vantages)? } else { vec![] };
                self.forget_names(&mut transaction.manifest, &transaction.contents, gone)?;
                self.keep_tuned(&mut transaction.manifest, &transaction.contents, &vantages, &probes)?;
                save_probes(&probes, transaction)
            })?
        };
        if added > 0 {
            self.folder.delete_pending_descriptors();
        }
        Ok(calls)
    }

    /// Links the newly listed objects into the graph. Returns those of them that have become probes.
    fn link_new(
        &self,
        transaction: &mut Transaction<'_>,
        ledger: &Ledger<'_>,
        vantages: &[Option<Node>],
    ) -> Result<Vec<Probe>> {
        let Transaction { manifest, contents, check, .. } = transaction;
        let first = contents.graph.len();
        let added = contents.catalog.len() - first;
        let tuning = self.state.tuning(&*self.monitor)?.clone();
        let quality = tuning.hinted.as_ref().and(tuning.hint_quality).unwrap_or(0.0);
        let unhinted = (first..first + added).map(|node| Ok(usize::from(!contents.hints.has(node as Node)?)));
        let hinting = Hinting { quality, unhinted: unhinted.sum::<Result<_>>()? };
        let plan = NewProbes::plan(manifest, &self.state.settings, hinting, first, contents.graph.live_len(), added);
        if self.measure.can_be_called() {
            let linking = plan.most_calls(vantages.len());
            let later_checks = if self.own_spec.stable { 0 } else { most_check_calls(linking) };
            let calls = check.calls + ledger.meter.calls() + linking + later_checks;
            self.monitor.planned(&Plan::new(added, calls, manifest.profile.seconds_per_call).after(check.seconds));
        }

        let NewProbes { scanned, deep, credit, steps, .. } = plan;
        let mut linker = Linker::new(transaction, ledger, vantages.to_vec(), tuning);
        linker.probes = (first..first + scanned + deep).map(|node| Probe::unsearched(node as Node)).collect();
        self.monitor.stage("linking objects", (added + scanned + deep) as u64);
        linker.link_until(first + scanned, Depth::Everything)?;
        linker.deepen(0..scanned, DEEP, u64::MAX)?;
        linker.link_until(first + added, Depth::Steps(steps))?;
        let spent_on_links = linker.spent;
        let done = linker.deepen(scanned..scanned + deep, DEEP, spent_on_links + credit)?;

        let Linker { mut probes, spent, .. } = linker;
        transaction.manifest.upkeep.credit -= (spent - spent_on_links) as i64;
        probes.truncate(scanned + done);
        probes.retain(Probe::is_searched);
        Ok(probes)
    }

    /// Vantage objects are chosen again only while that is cheap beside the batch. One small insert must not set off a large bill.
    fn needs_rebuild(&self, next: &Transaction<'_>, vantages: &[Option<Node>], added: usize) -> Result<bool> {
        let before = next.contents.graph.live_len();
        let after = before + added;
        let usable = vantages.iter().take(next.manifest.chosen).flatten().count();
        if !self.measure.can_be_called() {
            // Objects that bring their distances need vantage objects that stay put.
            return if usable == 0 && before > 0 { Err(no_vantages()) } else { Ok(before == 0) };
        }
        if self.is_lazy() {
            // Its checks need the pairs of a whole sample.
            return Ok(before < self.state.settings.sample_size(after, false));
        }
        let is_free = after <= self.state.settings.fully_known_size();
        let has_grown = after * 4 >= next.manifest.upkeep.chosen_at * 5;
        Ok(added >= before || is_free && (has_grown || usable < self.state.settings.p.min(after)))
    }
}
