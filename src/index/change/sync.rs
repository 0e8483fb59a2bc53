//! Makes an index equal to a set of entries, in one commit.
//!
//! Objects are matched by what they are before they are matched by id, so one that has only been
//! renamed keeps its node and its distances.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use serde::Serialize;

use super::next::Fate;
use super::upkeep::NewProbes;
use crate::build::{Entry, Hinting, repeated};
use crate::builtin::External;
use crate::error::{Error, Result};
use crate::format;
use crate::graph::Nodes;
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::monitor::go_on;

/// What a [sync](Index::sync) came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Synced {
    /// The objects in the index afterwards.
    pub objects: usize,
    /// The calls to the measure.
    pub calls: u64,
    /// New objects.
    pub added: usize,
    /// Those that have kept their id, and are something else or have another label, meta or hint.
    pub changed: usize,
    /// Those that are the same under another id or path.
    pub moved: usize,
    /// Those that are gone.
    pub removed: usize,
}

/// Sets apart the entries that the index holds just as they are.
struct Sieve<'a, M: Measure> {
    index: &'a Index<M>,
    unchanged: Nodes,
    /// Where each id that the index has too has come.
    places: HashMap<u32, String>,
    /// The others, in the order of input.
    rest: Vec<Arrival>,
    reading: Option<Arc<str>>,
}

struct Arrival {
    /// The node with its id, and whether that has the very same bytes.
    namesake: Option<(u32, bool)>,
    substance: u64,
    file_name: String,
}

struct Matching {
    fates: Vec<Fate>,
    gone: Vec<u32>,
    counts: Synced,
}

impl<M: Measure> Index<M> {
    /// Adds, replaces, renames and removes objects, so that the index holds just these entries. Labels and
    /// meta stay unless an entry brings its own. It refuses to remove more than half, unless it is `forced`.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("index");
    /// use vindex::{AnyMeasure, Builder, Entry, Index};
    /// let entry = |(id, word): (&str, &str)| Entry::new(id, word.into());
    /// Builder::new("edit".parse::<AnyMeasure>()?).build(&path, [("a", "heron"), ("b", "melon")].map(entry))?;
    /// let synced = Index::open_stored(&path)?.sync([("a", "heron"), ("fruit", "melon")].map(entry).map(Ok), false)?;
    /// assert_eq!((synced.moved, synced.calls), (1, 0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn sync(
        &mut self,
        entries: impl IntoIterator<Item = Result<Entry<M::Object>>>,
        forced: bool,
    ) -> Result<Synced> {
        let mut counts = Synced::default();
        let summary = self.change(|index, lock| {
            let mut sieve = Sieve::new(index)?;
            let (mut writer, mut staged) =
                index.stage(lock, entries.into_iter().filter_map(|entry| sieve.sift(entry).transpose()))?;
            staged.reading = sieve.reading.take().filter(|reading| **reading != index.snapshot().manifest.reading);
            let matching = sieve.matching()?;
            counts = matching.counts;
            if !forced {
                index.refuse_great_loss(counts)?;
            }
            let mut next = index.make_way(&mut staged, matching.fates, true, &mut writer)?;
            matching.gone.into_iter().for_each(|node| next.remove(node));
            if next.changes.is_empty() && staged.listings.is_empty() && staged.reading.is_none() {
                return Ok(0);
            }
            index.commit_staged(lock, writer, staged, next)
        })?;
        self.advise();
        Ok(Synced { objects: summary.objects, calls: summary.calls, ..counts })
    }

    /// What a [sync](Self::sync) would do, with about the most calls that it would take. It changes nothing.
    pub fn plan_sync(&self, entries: impl IntoIterator<Item = Result<Entry<M::Object>>>) -> Result<Synced> {
        let mut sieve = Sieve::new(self)?;
        self.monitor.stage("reading objects", 0);
        entries.into_iter().try_for_each(|entry| sieve.sift(entry).map(drop))?;
        let Matching { fates, counts, .. } = sieve.matching()?;
        if let Err(refusal) = self.refuse_great_loss(counts) {
            self.monitor.notice(&format!("{}, which has to be forced", refusal.facts()));
        }
        let (snapshot, new) = (self.snapshot(), fates.iter().filter(|fate| !matches!(fate, Fate::Keeps(_))).count());
        let (mut manifest, nodes) = (snapshot.manifest.clone(), snapshot.contents.graph.len());
        let probes =
            NewProbes::plan(&mut manifest, &self.state.settings, Hinting::default(), nodes, counts.objects - new, new);
        Ok(Synced { calls: probes.most_calls(manifest.vantages.len()), ..counts })
    }

    fn refuse_great_loss(&self, counts: Synced) -> Result<()> {
        let fault = Error::invalid(format!("this would remove {} of the {} objects", counts.removed, self.len()));
        if counts.removed * 2 > self.len() { Err(fault.remedied("if that is meant, pass [--force]")) } else { Ok(()) }
    }

    /// A hash of what an encoded object is, which under a program leaves out its id and its path.
    fn substance(&self, encoded: &[u8]) -> u64 {
        self.spec().program.as_ref().and_then(|_| External::substance(encoded)).unwrap_or_else(|| format::hash(encoded))
    }
}

fn file_name(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}

impl<'a, M: Measure> Sieve<'a, M> {
    fn new(index: &'a Index<M>) -> Result<Self> {
        if index.spec().is_matrix() {
            return Err(Error::invalid("an index of a matrix has no objects to compare inputs with")
                .remedied("[build] it again"));
        }
        Ok(Self { index, unchanged: Nodes::default(), places: HashMap::new(), rest: vec![], reading: None })
    }

    /// The entry, unless the index has it already.
    fn sift(&mut self, entry: Result<Entry<M::Object>>) -> Result<Option<Entry<M::Object>>> {
        let (index, mut entry) = (self.index, entry?);
        go_on(&*index.monitor)?;
        self.reading = entry.origin.reading.take().or(self.reading.take());
        let node = index.snapshot().contents.find(&entry.id)?;
        if entry.origin.is_unread {
            node.into_iter().for_each(|node| self.unchanged.insert(node));
            return Ok(None);
        }
        let encoded = index.measure().encode(&entry.object).map_err(|cause| Error::placed(&entry.id, cause))?;
        let mut namesake = None;
        if let Some(node) = node {
            if let Some(first) = self.places.insert(node, entry.origin.place.clone()) {
                return Err(repeated(&entry, &first));
            }
            let is_same = index.snapshot().contents.catalog.listing(node)?.descriptor.hash == format::hash(&encoded);
            if is_same && !self.brings_news(&entry, node)? {
                self.unchanged.insert(node);
                index.monitor.advance(1);
                return Ok(None);
            }
            namesake = Some((node, is_same));
        }
        self.rest.push(Arrival {
            namesake,
            substance: index.substance(&encoded),
            file_name: file_name(&entry.id).into(),
        });
        Ok(Some(entry))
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

    fn matching(self) -> Result<Matching> {
        let (index, mut counts) = (self.index, Synced::default());
        let (contents, objects) = (&index.snapshot().contents, &index.snapshot().objects);
        let (mut open, mut substances) = (contents.in_order()?, HashMap::new());
        open.retain(|&node| !self.unchanged.contains(node));
        // The nodes of each substance, and those among them with each file name.
        let mut alike = HashMap::<_, VecDeque<_>>::new();
        for &node in &open {
            let listing = contents.catalog.listing(node)?;
            let is_external = index.spec().program.is_some();
            let substance =
                if is_external { index.substance(objects.get(listing.descriptor)?) } else { listing.descriptor.hash };
            substances.insert(node, substance);
            [None, Some(file_name(listing.id))]
                .into_iter()
                .for_each(|name| alike.entry((substance, name)).or_default().push_back(node));
        }
        let (mut fates, mut taken) = (vec![Fate::Joins; self.rest.len()], HashSet::new());
        for (fate, arrival) in fates.iter_mut().zip(&self.rest) {
            if let Some((node, is_same)) =
                arrival.namesake.filter(|(node, _)| substances.get(node) == Some(&arrival.substance))
            {
                *(if is_same { &mut counts.changed } else { &mut counts.moved }) += 1;
                (*fate, _) = (Fate::Keeps(node), taken.insert(node));
            }
        }
        // Among copies, a file that has kept its name is the one that has moved.
        for by_name in [true, false] {
            for (fate, arrival) in fates.iter_mut().zip(&self.rest).filter(|(fate, _)| **fate == Fate::Joins) {
                let nodes = alike.get_mut(&(arrival.substance, by_name.then_some(&*arrival.file_name)));
                if let Some(node) =
                    nodes.and_then(|nodes| std::iter::from_fn(|| nodes.pop_front()).find(|&node| taken.insert(node)))
                {
                    (*fate, counts.moved) = (Fate::Keeps(node), counts.moved + 1);
                }
            }
        }
        for (fate, arrival) in fates.iter_mut().zip(&self.rest).filter(|(fate, _)| **fate == Fate::Joins) {
            match arrival.namesake.filter(|(node, _)| taken.insert(*node)) {
                Some((node, _)) => (*fate, counts.changed) = (Fate::Replaces(node), counts.changed + 1),
                None => counts.added += 1,
            }
        }
        open.retain(|node| !taken.contains(node));
        (counts.removed, counts.objects) = (open.len(), index.len() + counts.added - open.len());
        Ok(Matching { fates, gone: open, counts })
    }
}
