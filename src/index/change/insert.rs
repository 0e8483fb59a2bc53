//! Adds, replaces and removes objects.

use std::collections::BTreeSet;

use super::succession::{Match, take_places};
use crate::build::{Entry, Staged, Summary};
use crate::distances::Operands;
use crate::error::{Error, Result};
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::store::{Listing, Lock, Source};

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

    /// Adds or replaces entries that are read as they are needed and can fail.
    pub fn try_insert(
        &mut self,
        entries: impl IntoIterator<Item = Result<Entry<M::Object>>>,
        existing: Existing,
    ) -> Result<Summary> {
        self.change(|index, lock| index.add(lock, entries.into_iter(), existing))
    }

    /// The work of an insert. Returns the calls made.
    pub(crate) fn add(
        &self,
        lock: &Lock,
        entries: impl Iterator<Item = Result<Entry<M::Object>>>,
        existing: Existing,
    ) -> Result<u64> {
        let entries = entries.map(|entry| match entry? {
            entry if existing == Existing::Refuse && self.contains(&entry.id)? => Err(Error::DuplicateId(entry.id)),
            entry => Ok(entry),
        });
        let mut transaction = self.begin(lock)?;
        let mut staged = self.stager(Source::Inserted).stage(entries, &mut transaction)?;
        if staged.listings.is_empty() {
            return Ok(0);
        }
        let stored = &self.snapshot().contents;
        let match_of = |new: Listing<'_>| {
            let Some(node) = stored.find(new.id)? else { return Ok(Match::default()) };
            // Equal bytes are the same object only if they are something that can be measured.
            let is_same = stored.catalog.listing(node)?.descriptor.hash == new.descriptor.hash
                && self.operands(&[]).confirm(node).is_ok();
            Ok(Match { predecessor: Some(node), twin: is_same.then_some(node) })
        };
        let matches = staged.listings.iter().map(|new| match_of(Listing::decode(new)?)).collect::<Result<Vec<_>>>()?;
        let renamed = take_places(&mut staged, &matches, false, &stored.catalog, &mut transaction)?;
        self.commit(transaction, staged, &renamed)
    }

    /// Removes objects, all or none. They stay in the graph, hidden, until [`compact`](Self::compact) frees their space.
    pub fn remove(&mut self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Summary> {
        self.change(|index, lock| {
            let nodes = ids.into_iter().map(|id| index.node(id.as_ref())).collect::<Result<BTreeSet<_>>>()?;
            let mut transaction = index.begin(lock)?;
            nodes.into_iter().for_each(|node| transaction.remove(node));
            index.commit(transaction, Staged::default(), &[])
        })
    }
}
