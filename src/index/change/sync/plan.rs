//! What a sync will do, and why it may refuse.

use std::collections::{BTreeMap, HashSet};

use super::arrivals::Arrivals;
use super::classes::renamed_classes;
use super::coverage::{Absence, Coverage};
use super::matching::{Missing, matches};
use super::{SyncOptions, Synced};
use crate::error::{Error, Result};
use crate::index::change::succession::Match;
use crate::measure::Measure;

/// The ids that a message names.
const MOST_NAMED: usize = 5;

pub(super) struct SyncPlan {
    pub matches: Vec<Match>,
    /// The nodes of the objects that are removed.
    pub gone: Vec<u32>,
    pub renamed_classes: BTreeMap<String, String>,
    pub counts: Synced,
    /// Why it has to be forced, if it has to.
    pub risk: Option<String>,
}

impl SyncPlan {
    pub fn new<M: Measure>(arrivals: &Arrivals<'_, M>, coverage: &Coverage, options: SyncOptions) -> Result<Self> {
        let index = arrivals.index;
        let snapshot = index.snapshot();
        let mut missing = vec![];
        for node in snapshot.contents.in_order()?.into_iter().filter(|&node| !arrivals.unchanged.contains(node)) {
            let listing = snapshot.contents.catalog.listing(node)?;
            let absence = match coverage.absence(&listing, &snapshot.objects)? {
                Absence::Elsewhere | Absence::Untraced if options.prune => Absence::Gone,
                absence => absence,
            };
            missing.push(Missing { node, listing, absence });
        }
        let (unread, mut missing): (Vec<_>, Vec<_>) =
            missing.into_iter().partition(|object| arrivals.is_unread(object.node, &object.listing));
        let matches = matches(arrivals, &missing)?;
        let succeeded: HashSet<_> = matches.iter().filter_map(|found| found.predecessor).collect();
        missing.retain(|object| !succeeded.contains(&object.node));
        refuse_unmounted(&missing)?;

        // A row that cannot be read is most likely the object that was in its place.
        let in_place: HashSet<_> = arrivals.unidentified.iter().flatten().collect();
        let (gone, elsewhere): (Vec<_>, Vec<_>) = missing.iter().partition(|object| object.absence == Absence::Gone);
        let (held, gone): (Vec<_>, Vec<_>) = gone.into_iter().partition(|object| in_place.contains(&object.node));
        refuse_taken_ids(arrivals, unread.iter().chain(held).chain(elsewhere.iter().copied()))?;

        let loss = format!("this would remove {} of the {} objects", gone.len(), index.len());
        let risk = if 2 * gone.len() > index.len() {
            Some(loss)
        } else if !gone.is_empty() && !arrivals.unidentified.is_empty() {
            Some(format!("{loss}, and an input that was skipped may be one of those"))
        } else {
            None
        };
        if let Some(ids) = listed(gone.iter().map(|object| object.listing.id)) {
            index.monitor.warning(&format!("no longer among the inputs: {ids}"));
        }
        if let Some(ids) = listed(elsewhere.iter().map(|object| object.listing.id)) {
            index.monitor.notice(&format!("not known to be from these inputs, so kept unless they are pruned: {ids}"));
        }
        let gone = gone.into_iter().map(|object| object.node).collect();
        let renamed_classes = renamed_classes(arrivals, &matches)?;
        let mut plan = Self { matches, gone, renamed_classes, counts: Synced::default(), risk };
        plan.count(arrivals).map(|()| plan)
    }

    /// Fills in the counts, and tells the user what becomes of the labels of objects that have moved.
    fn count<M: Measure>(&mut self, arrivals: &Arrivals<'_, M>) -> Result<()> {
        let index = arrivals.index;
        let counts = &mut self.counts;
        let mut mislabelled = vec![];
        for (arrival, found) in arrivals.list.iter().zip(&self.matches) {
            let Some(node) = found.predecessor else {
                counts.added += 1;
                continue;
            };
            let old = index.snapshot().contents.catalog.listing(node)?;
            if found.twin != Some(node) || (old.id == arrival.id && old.descriptor.hash == arrival.descriptor) {
                counts.changed += 1;
                continue;
            }
            counts.moved += 1;
            let label = old.label.map(|label| self.renamed_classes.get(label).map_or(label, String::as_str));
            if label.zip(arrival.folder_label.as_deref()).is_some_and(|(own, folder)| own != folder) {
                mislabelled.push(arrival.id.as_str());
            }
        }
        counts.removed = self.gone.len();
        counts.objects = index.len() + counts.added - counts.removed;
        for (old, new) in &self.renamed_classes {
            index.monitor.warning(&format!("the class {old:?} is now called {new:?}, as its folder is"));
        }
        if let Some(ids) = listed(mislabelled.into_iter()) {
            index.monitor.warning(&format!("moved, and with a label that is not the folder's: {ids}"));
        }
        Ok(())
    }
}

fn refuse_unmounted(missing: &[Missing<'_>]) -> Result<()> {
    for object in missing {
        if let Absence::Unmounted(folder) = object.absence {
            return Err(unmounted(folder));
        }
    }
    Ok(())
}

pub(crate) fn unmounted(place: &str) -> Error {
    Error::input(place, "there are no inputs here, as on a disk that is not mounted, so nothing has been changed")
        .remedied("if its objects are gone for good, [remove] them, or name the other inputs and pass [--prune]")
}

/// Fails if an arrival has the id of an object that has to stay.
fn refuse_taken_ids<'a, M: Measure>(
    arrivals: &Arrivals<'_, M>,
    mut staying: impl Iterator<Item = &'a Missing<'a>>,
) -> Result<()> {
    let wanted: HashSet<_> = arrivals.list.iter().map(|arrival| arrival.id.as_str()).collect();
    let Some(object) = staying.find(|object| wanted.contains(object.listing.id)) else { return Ok(()) };
    let id = object.listing.id;
    Err(if object.absence == Absence::Gone {
        Error::input(id, "an input has this id now, and the object that had it is one that could not be read")
            .remedied("mend that input, or [remove] the object")
    } else {
        Error::input(id, "an input has this id, and so has another object that is not known to be from the inputs")
            .remedied("give the input another id, [remove] that object, or pass [--prune] to keep only the inputs")
    })
}

/// The first few, if there are any.
fn listed<'a>(ids: impl ExactSizeIterator<Item = &'a str>) -> Option<String> {
    let more = ids.len().saturating_sub(MOST_NAMED);
    let first = ids.take(MOST_NAMED).collect::<Vec<_>>().join(", ");
    match more {
        0 if first.is_empty() => None,
        0 => Some(first),
        _ => Some(format!("{first} and {more} more")),
    }
}
