//! How a ledger takes over what earlier commands have paid for.

use std::path::PathBuf;

use super::Ledger;
use crate::distances::journal::{self, Author, Chain, Journal, Journalled, Unchecked, Work};
use crate::distances::known_pairs::{CHECKED_PAIRS, KnownPairs};
use crate::distances::table::Table;
use crate::error::Result;
use crate::measure::Call;
use crate::store::{Folder, Manifest};

/// Of a journal's chains, the largest few are tried.
const MOST_CHAINS: usize = 2;

/// Which of a journal's chains a writer takes without testing them.
#[derive(Clone, Copy)]
pub(crate) enum Trust {
    /// None: there is no index that the measure could have been checked against.
    Nothing,
    /// The chain of the commands that checked their measure against the index of this lineage. This command's
    /// calls join that chain if its own check could have shown a difference.
    Lineage { lineage: u64, is_confirmed: bool },
    /// That chain, for a change that makes no call. It passes over whatever would have to be measured again.
    OnlyLineage(u64),
}

impl Trust {
    fn lineage(self) -> Option<u64> {
        if let Self::Lineage { lineage, .. } | Self::OnlyLineage(lineage) = self { Some(lineage) } else { None }
    }
}

impl<'a> Ledger<'a> {
    /// Adds the calls of readers and unfinished changes that have been checked. It makes no call.
    pub fn read_journal(&mut self, folder: &Folder, manifest: &Manifest, journalled: &'a Journalled) -> Result<()> {
        if !self.is_cheap() {
            journalled.catch_up(folder, manifest, self.as_reader(manifest), self.meter.operands)?;
            self.journalled = Some(journalled);
        }
        Ok(())
    }

    /// Then adds the journal's unchecked calls that hold, for a reader whose own measure has been checked. With
    /// `appends`, its own calls join them.
    pub fn join_journal(&mut self, folder: &Folder, manifest: &Manifest, appends: bool) -> Result<()> {
        let Some(journalled) = self.journalled else { return Ok(()) };
        self.journal = appends.then(|| Journal::new(folder.index_journal(), self.as_reader(manifest)));
        self.recheck(journalled.take_unchecked(), &journalled.table, self.journal.as_ref(), true)
    }

    fn as_reader(&self, manifest: &Manifest) -> Author {
        Author::new(self.spec(), Some(manifest.lineage), manifest.lineage, Work::Reading)
    }

    /// Takes over the calls that the journal at `path` holds, and keeps later ones there until the commit.
    pub fn resume(&mut self, path: PathBuf, work: Work, trust: Trust) -> Result<()> {
        self.meter.accepts_any_noise = trust.lineage().is_none();
        let mut author = Author::new(self.spec(), trust.lineage(), fastrand::u64(..), work);
        let mut found = journal::find(&path, author, self.meter.operands)?;
        let may_measure = !matches!(trust, Trust::OnlyLineage(_));
        let journal_of = |chain: u64| Journal::new(path.clone(), Author { chain, ..author });
        if let Some(lineage) = trust.lineage() {
            if let Some(mut chain) = found.chains.remove(&lineage) {
                if may_measure {
                    let unchecked = std::mem::take(&mut chain.unchecked);
                    self.recheck(unchecked, &chain.table, Some(&journal_of(lineage)), true)?;
                }
                found.remains.keep(&chain.unchecked);
                self.take_over(chain)?;
            }
            self.remains = Some(found.remains);
        }
        let mut chains: Vec<_> = found.chains.into_iter().filter(|(_, chain)| chain.calls() > 0).collect();
        chains.sort_by_key(|(_, chain)| chain.calls());
        let tried = if may_measure { MOST_CHAINS } else { 0 };
        let mut joined = author.chain;
        for (number, mut chain) in chains.into_iter().rev().take(tried).rev() {
            if self.chain_holds(&chain)? {
                // Nothing shows which measure is the right one, so calls that differ stay for a command under the other.
                self.recheck(std::mem::take(&mut chain.unchecked), &chain.table, Some(&journal_of(number)), false)?;
                if !chain.table.is_empty() {
                    joined = number;
                    self.take_over(chain)?;
                }
            } else if trust.lineage().is_none() {
                self.meter.monitor.notice(&format!("the earlier measure's calls stay in {}", path.display()));
                self.chains_set_aside.push(number);
            }
        }
        author.chain = if let Trust::Lineage { lineage, is_confirmed: true } = trust { lineage } else { joined };
        self.journal = Some(Journal::new(path, author));
        Ok(())
    }

    /// A user's measure can change while its name does not.
    fn chain_holds(&self, chain: &Chain) -> Result<bool> {
        // A command that ended before its first check is tested by its latest calls anyway.
        if self.spec().stable || chain.table.is_empty() && chain.is_same_revision {
            return Ok(true);
        }
        let unchecked = chain.unchecked.to_table();
        let table = if chain.table.is_empty() { &unchecked } else { &chain.table };
        let known = KnownPairs::in_table(table, CHECKED_PAIRS, &self.meter)?;
        let evidence = match known.first_change(&self.meter)? {
            Some(difference) => difference.as_change(),
            None if known.is_informative() || chain.is_same_revision => return Ok(true),
            None => "no pair that it measured could show whether the distances are the same".into(),
        };
        let warning = format!("the measure has changed since the interrupted run ({evidence}): starting afresh");
        self.meter.monitor.warning(&warning);
        Ok(false)
    }

    /// Measures a few of the unchecked calls again, and adds those that hold to `table`. The `journal` is told, so
    /// that no later command has to test them. It is told of a failure only if this measure `is_checked`.
    fn recheck(&self, unchecked: Unchecked, table: &Table, journal: Option<&Journal>, is_checked: bool) -> Result<()> {
        let Unchecked { by_command, mut renamed } = unchecked;
        for (command, stretch) in by_command {
            let calls: Vec<_> = stretch.calls().map(|(call, _)| call).collect();
            let holds = self.latest_hold(&calls, "the measure has changed since an interrupted run")?;
            if let Some(journal) = journal
                && (holds || is_checked)
            {
                journal.record_verdict_on(command, stretch.last_frame(), holds)?;
            }
            if holds {
                stretch.accept(table, &mut renamed);
            }
        }
        if self.latest_hold(&renamed, "the measure tells renamed objects from what they were")? {
            renamed.into_iter().for_each(|(pair, value)| table.insert(pair, value));
        }
        Ok(())
    }

    fn latest_hold(&self, calls: &[Call], conclusion: &str) -> Result<bool> {
        let known = KnownPairs::latest_of(calls, &self.meter);
        let Some(difference) = known.first_change(&self.meter)? else { return Ok(!known.calls.is_empty()) };
        let change = difference.as_change();
        self.meter.monitor.warning(&format!("{conclusion} ({change}): {} calls are set aside", calls.len()));
        Ok(false)
    }

    fn take_over(&mut self, chain: Chain) -> Result<()> {
        if chain.has_writer_calls && !chain.table.is_empty() {
            self.meter.monitor.notice("going on with the calls that an earlier run paid for");
        }
        self.has_other_work |= chain.has_other_work;
        self.earlier_seconds_per_call = chain.seconds_per_call;
        // The check's calls had to start the measure.
        self.meter.restart_clock();
        if self.uncommitted.is_empty() {
            self.uncommitted = chain.table;
            return Ok(());
        }
        chain.table.for_each(|pair, value| self.give(pair, value))
    }
}
