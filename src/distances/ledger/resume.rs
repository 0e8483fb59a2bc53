//! How a ledger takes over what earlier runs have paid for.

use std::path::PathBuf;

use super::Ledger;
use crate::distances::checks::{CHECKED_PAIRS, Reference};
use crate::distances::journal::{self, Author, Chain, Journal, Journalled, Work};
use crate::error::Result;
use crate::store::Rows;

/// Of a journal's chains, the largest few are tried.
const MOST_CHAINS: usize = 2;

/// Which of a journal's calls a writer takes without a check.
#[derive(Clone, Copy)]
pub(crate) enum Trust {
    /// None: there is no index that the measure could have been checked against.
    Nothing,
    /// Those of commands that had checked their measure against the index of this lineage. If this
    /// one's check could have shown a difference, its calls join them.
    Lineage { lineage: u64, is_confirmed: bool },
    /// The same for a change that makes no call, and so passes over all others.
    OnlyLineage(u64),
}

impl Trust {
    fn lineage(self) -> Option<u64> {
        if let Self::Lineage { lineage, .. } | Self::OnlyLineage(lineage) = self { Some(lineage) } else { None }
    }
}

impl<'a> Ledger<'a> {
    /// Adds what readers and unfinished changes have paid for. With `appends`, later calls join them.
    pub fn read_journal(
        &mut self,
        path: PathBuf,
        lineage: u64,
        journalled: &'a Journalled,
        appends: bool,
    ) -> Result<()> {
        if !self.is_cheap {
            let author = Author::new(self.spec, Some(lineage), lineage, Work::Reading);
            journalled.catch_up(&path, author, self.meter.operands)?;
            (self.journalled, self.journal) = (Some(&journalled.table), appends.then(|| Journal::new(path, author)));
        }
        Ok(())
    }

    /// Takes over the calls that the journal at `path` holds, and keeps later ones there until the commit.
    pub fn resume(&mut self, path: PathBuf, work: Work, trust: Trust) -> Result<()> {
        let mut author = Author::new(self.spec, trust.lineage(), fastrand::u64(..), work);
        let mut found = journal::find(&path, author, self.meter.operands)?;
        if let Some(lineage) = trust.lineage() {
            found.chains.remove(&lineage).into_iter().try_for_each(|chain| self.take_over(chain))?;
            self.remains = Some(found.remains);
        }
        let mut chains: Vec<_> = found.chains.into_iter().filter(|(_, chain)| !chain.table.is_empty()).collect();
        chains.sort_by_key(|(_, chain)| chain.table.count());
        let tried = if matches!(trust, Trust::OnlyLineage(_)) { 0 } else { MOST_CHAINS };
        for (number, chain) in chains.into_iter().rev().take(tried).rev() {
            if self.chain_holds(&chain)? {
                author.chain = number;
                self.take_over(chain)?;
            }
        }
        if let Trust::Lineage { lineage, is_confirmed: true } = trust {
            author.chain = lineage;
        }
        self.journal = Some(Journal::new(path, author));
        Ok(())
    }

    /// A user's measure can change while its name does not.
    fn chain_holds(&self, chain: &Chain) -> Result<bool> {
        if self.spec.stable {
            return Ok(true);
        }
        let reference = Reference::in_table(&chain.table, CHECKED_PAIRS, &self.meter)?;
        let doubt = match reference.first_change(&self.meter)? {
            Some(difference) => difference.as_change(),
            None if reference.is_telling() || chain.is_same_revision => return Ok(true),
            None => "no pair that it measured could show whether the distances are the same".into(),
        };
        self.meter
            .monitor
            .notice(&format!("the measure has changed since the interrupted run ({doubt}): starting afresh"));
        Ok(false)
    }

    fn take_over(&mut self, chain: Chain) -> Result<()> {
        if chain.has_writer_calls {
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
        chain.table.for_each(|pair, distance| self.give(pair, distance))
    }
}
