//! Which entry of a sync is which object of the index.
//!
//! An id that was given says who an object is. Paths and rows change, so those are matched by content
//! first, and an object that has only been renamed keeps its node and its distances.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::next::Fate;
use crate::build::{Entry, Naming, repeated};
use crate::builtin::External;
use crate::error::{Error, Result};
use crate::format;
use crate::graph::Nodes;
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::monitor::go_on;

/// The ids that a notice names.
const MOST_NAMED: usize = 5;

/// Sets apart the entries that the index holds just as they are.
pub(super) struct Sieve<'a, M: Measure> {
    index: &'a Index<M>,
    unchanged: Nodes,
    /// Where each id that the index has too has come.
    places: HashMap<u32, String>,
    /// The others, in the order of input.
    rest: Vec<Arrival>,
    /// For each row that could not be read, the node that was in its place.
    unread: Vec<Option<u32>>,
    pub reading: Option<Arc<str>>,
}

struct Arrival {
    id: String,
    naming: Naming,
    /// The node with its id, and whether that has the very same id and bytes.
    namesake: Option<(u32, bool)>,
    substance: u64,
    folder_label: Option<String>,
}

pub(super) struct Matching {
    pub fates: Vec<Fate>,
    pub moved: usize,
    pub gone: Vec<u32>,
    /// Whether an input could not be read, and nothing tells which object it is.
    pub has_stranger: bool,
}

/// What copies are told apart by, in this order: the file's name, its folder, and nothing.
fn marks(id: &str) -> [(usize, &str); 3] {
    let (folder, name) = id.rsplit_once('/').unwrap_or(("", id));
    [(0, name), (1, folder), (2, "")]
}

impl<'a, M: Measure> Sieve<'a, M> {
    pub fn new(index: &'a Index<M>) -> Result<Self> {
        if index.spec().is_matrix() {
            return Err(Error::invalid("an index of a matrix has no objects to compare inputs with")
                .remedied("[build] it again"));
        }
        let (unchanged, places, rest, unread, reading) = Default::default();
        Ok(Self { index, unchanged, places, rest, unread, reading })
    }

    /// The entry, unless the index has it already.
    pub fn sift(&mut self, entry: Result<Entry<M::Object>>) -> Result<Option<Entry<M::Object>>> {
        let (index, contents, mut entry) = (self.index, &self.index.snapshot().contents, entry?);
        go_on(&*index.monitor)?;
        self.reading = entry.origin.reading.take().or(self.reading.take());
        let (own, naming) = (contents.find(&entry.id)?, entry.origin.naming);
        let node = own.or(entry.origin.former_id.as_deref().map(|id| contents.find(id)).transpose()?.flatten());
        if entry.origin.is_unread {
            match naming {
                Naming::Row => self.unread.push(node),
                Naming::Own | Naming::File => node.into_iter().for_each(|node| self.unchanged.insert(node)),
            }
            return Ok(None);
        }
        if let Some(first) = own.and_then(|node| self.places.insert(node, entry.origin.place.clone())) {
            return Err(repeated(&entry, &first));
        }
        let encoded = index.measure().encode(&entry.object).map_err(|cause| Error::placed(&entry.id, cause))?;
        let mut namesake = node.map(|node| (node, false));
        if let Some(node) = own
            && contents.catalog.listing(node)?.descriptor.hash == format::hash(&encoded)
        {
            if !self.brings_news(&entry, node)? {
                self.unchanged.insert(node);
                index.monitor.advance(1);
                return Ok(None);
            }
            namesake = Some((node, true));
        }
        let folder_label = entry.label.clone().filter(|_| entry.origin.has_folder_label);
        self.rest.push(Arrival {
            id: entry.id.clone(),
            naming,
            namesake,
            substance: self.substance(&encoded),
            folder_label,
        });
        Ok(Some(entry))
    }

    /// A hash of what an encoded object is, which for a file or a record leaves out its id and its path.
    fn substance(&self, encoded: &[u8]) -> u64 {
        External::substance(encoded).unwrap_or_else(|| format::hash(encoded))
    }

    /// Whether it has a label, meta or a hint that its node has not.
    fn brings_news(&self, entry: &Entry<M::Object>, node: u32) -> Result<bool> {
        let snapshot = self.index.snapshot();
        let old = snapshot.contents.catalog.listing(node)?;
        let label = entry.label.as_deref().filter(|_| !entry.origin.has_folder_label);
        let (meta, hint) = (entry.meta_json(), entry.hint.as_deref().filter(|_| !self.index.state.settings.no_hints));
        let old_meta = snapshot.objects.details(old.details.filter(|_| meta.is_some()))?.meta;
        Ok(label.is_some_and(|label| old.label != Some(label))
            || meta.is_some_and(|meta| old_meta != Some(meta.get()))
            || hint.is_some_and(|hint| old.hint.map(|old| old.hash) != Some(format::hash(bytemuck::cast_slice(hint)))))
    }

    pub fn matching(&self) -> Result<Matching> {
        let (contents, objects) = (&self.index.snapshot().contents, &self.index.snapshot().objects);
        let (mut open, mut substances) = (contents.in_order()?, HashMap::new());
        open.retain(|&node| !self.unchanged.contains(node));
        let mut alike = HashMap::<_, VecDeque<_>>::new();
        for &node in &open {
            let (listing, is_external) = (contents.catalog.listing(node)?, !self.index.spec().is_built_in());
            let substance =
                if is_external { self.substance(objects.get(listing.descriptor)?) } else { listing.descriptor.hash };
            substances.insert(node, substance);
            marks(listing.id).into_iter().for_each(|mark| alike.entry((substance, mark)).or_default().push_back(node));
        }
        let (mut fates, mut free) = (vec![Fate::Joins; self.rest.len()], open.iter().copied().collect::<HashSet<_>>());
        for (fate, arrival) in fates.iter_mut().zip(&self.rest) {
            *fate = match arrival.namesake.map(|(node, _)| (node, substances.get(&node) == Some(&arrival.substance))) {
                Some((node, true)) if free.remove(&node) => Fate::Keeps(node),
                Some((node, false)) if arrival.naming == Naming::Own && free.remove(&node) => Fate::Replaces(node),
                _ => Fate::Joins,
            };
        }
        for mark in 0..3 {
            for (fate, arrival) in fates.iter_mut().zip(&self.rest).filter(|(fate, _)| **fate == Fate::Joins) {
                let nodes = alike.get_mut(&(arrival.substance, marks(&arrival.id)[mark]));
                let node =
                    nodes.and_then(|nodes| std::iter::from_fn(|| nodes.pop_front()).find(|node| free.remove(node)));
                *fate = node.map_or(Fate::Joins, Fate::Keeps);
            }
        }
        for (fate, arrival) in fates.iter_mut().zip(&self.rest).filter(|(fate, _)| **fate == Fate::Joins) {
            *fate = match arrival.namesake {
                Some((node, _)) if free.remove(&node) => Fate::Replaces(node),
                // A copy and then an edit look just like a move and a new file.
                Some((node, _)) if arrival.naming == Naming::File => Fate::Succeeds(node),
                _ => Fate::Joins,
            };
        }
        let strangers = self.unread.iter().filter(|node| !node.is_some_and(|node| free.remove(&node))).count();
        open.retain(|node| free.contains(node));
        let kept = fates.iter().zip(&self.rest).filter_map(|(fate, arrival)| match *fate {
            Fate::Keeps(node) => Some((node, arrival)).filter(|_| arrival.namesake != Some((node, true))),
            _ => None,
        });
        let moved: Vec<_> = kept.collect();
        self.tell(&open, &moved)?;
        Ok(Matching { moved: moved.len(), fates, gone: open, has_stranger: strangers > 0 })
    }

    fn tell(&self, gone: &[u32], moved: &[(u32, &Arrival)]) -> Result<()> {
        let catalog = &self.index.snapshot().contents.catalog;
        let gone = gone.iter().map(|&node| Ok(catalog.listing(node)?.id)).collect::<Result<Vec<_>>>()?;
        let mut astray = vec![];
        for &(node, Arrival { id, folder_label, .. }) in moved {
            let labels = catalog.listing(node)?.label.zip(folder_label.as_deref());
            astray.extend(labels.filter(|(own, folder)| own != folder).map(|_| id.as_str()));
        }
        for (ids, news) in
            [(gone, "no longer among the inputs"), (astray, "moved, and with a label that is not the folder's")]
        {
            let more =
                if ids.len() > MOST_NAMED { format!(" and {} more", ids.len() - MOST_NAMED) } else { String::new() };
            if !ids.is_empty() {
                self.index.monitor.notice(&format!("{news}: {}{more}", ids[..ids.len().min(MOST_NAMED)].join(", ")));
            }
        }
        Ok(())
    }
}
