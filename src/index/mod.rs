//! The engine: one [`Index`] for every measure.

mod access;
mod answer;
mod budget;
mod build;
mod choices;
mod compact;
mod construct;
mod entry;
mod export;
mod info;
mod insert;
mod kept;
mod known;
mod linker;
mod optimize;
mod query;
mod recalled;
mod remove;
mod repair;
mod sample;
mod stage;
mod upkeep;

pub use answer::{Answer, Mode, Neighbor};
pub use build::{Builder, Sample};
pub use entry::Entry;
pub(crate) use entry::Exported;
pub use info::Info;
pub use insert::Existing;
pub use query::Query;
pub use repair::{Repair, repair, verify};

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::measure::{Measure, Spec};
use crate::measures::AnyMeasure;
use crate::monitor::Monitor;
use crate::store::{Contents, Folder, Lock, Manifest, Snapshot};

/// An index on disk, as of one commit.
///
/// It is cheap to open and to clone, is `Send + Sync`, and takes no lock to read. Its own changes
/// show at once; those of others show after [`refresh`](Self::refresh). Each change is all or
/// nothing, and is on disk when it returns.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("words.vindex");
/// use vindex::{AnyMeasure, Builder, Entry, Index};
/// let words = ["heron", "herring", "melon"].map(|word| Entry::new(word, word.into()));
/// Builder::new("edit".parse::<AnyMeasure>()?).build(&path, words)?;
///
/// let mut index = Index::open_stored(&path)?;
/// index.insert([Entry::new("new", "lemon".into()).label("fruit")])?;
/// index.remove(["melon"])?;
/// let answer = index.nearest(1).to(&"demon".into())?;
/// assert_eq!((answer.neighbors[0].id.as_str(), answer.exact), ("new", true));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Index<M: Measure> {
    folder: Folder,
    measure: Arc<M>,
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) monitor: Arc<dyn Monitor>,
    calls_to_open: u64,
}

/// What a change came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The objects in the index afterwards.
    pub objects: usize,
    /// The calls to the measure that it took.
    pub calls: u64,
}

impl<M: Measure> Clone for Index<M> {
    fn clone(&self) -> Self {
        Self {
            folder: self.folder.clone(),
            measure: self.measure.clone(),
            snapshot: self.snapshot.clone(),
            monitor: self.monitor.clone(),
            calls_to_open: self.calls_to_open,
        }
    }
}

impl<M: Measure> std::fmt::Debug for Index<M> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Index").field("path", &self.path()).field("objects", &self.len()).finish()
    }
}

impl Index<AnyMeasure> {
    /// Opens an index with the measure that it records. If that is a program or a function, the
    /// index can be read, and changed in ways that measure nothing.
    pub fn open_stored(path: impl AsRef<Path>) -> Result<Self> {
        let folder = Folder(path.as_ref().to_owned());
        let snapshot = Snapshot::open(&folder)?;
        Ok(Self::new(folder, AnyMeasure::from_spec(&snapshot.manifest.spec)?, snapshot))
    }
}

impl<M: Measure> Index<M> {
    /// Opens the index in a folder. Any measure but the one that it was built with is refused.
    pub fn open(path: impl AsRef<Path>, measure: M) -> Result<Self> {
        let folder = Folder(path.as_ref().to_owned());
        let index = Self::new(folder.clone(), measure, Snapshot::open(&folder)?);
        Ok(Self { calls_to_open: index.check_measure()?, ..index })
    }

    fn new(folder: Folder, measure: M, snapshot: Snapshot) -> Self {
        // A handle must keep meaning the same folder when the process changes its directory.
        let folder = Folder(std::path::absolute(&folder.0).unwrap_or(folder.0));
        Self {
            folder,
            measure: Arc::new(measure),
            snapshot: Arc::new(snapshot),
            monitor: Arc::new(()),
            calls_to_open: 0,
        }
    }

    /// The calls that opening took: none, unless the measure's command line or
    /// [revision](Spec::revision) had changed and a few known pairs were measured again.
    pub fn calls_to_open(&self) -> u64 {
        self.calls_to_open
    }

    /// Sends progress and advice to `monitor`, and lets it cancel.
    pub fn monitor(self, monitor: Arc<dyn Monitor>) -> Self {
        Self { monitor, ..self }
    }

    /// Moves on to the latest commit. Returns whether there was a newer one.
    pub fn refresh(&mut self) -> Result<bool> {
        if Manifest::read(&self.folder)?.is_same_commit(&self.snapshot.manifest) {
            return Ok(false);
        }
        let latest = Self { snapshot: Arc::new(Snapshot::open(&self.folder)?), ..self.clone() };
        if latest.spec() != self.spec() {
            latest.check_measure()?;
        }
        *self = latest;
        Ok(true)
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.folder.0
    }

    /// The measure.
    pub fn measure(&self) -> &M {
        &self.measure
    }

    /// What the index records of its measure.
    pub fn spec(&self) -> &Spec {
        &self.snapshot.manifest.spec
    }

    /// The number of objects.
    pub fn len(&self) -> usize {
        self.snapshot.contents.graph.live_len()
    }

    /// Whether there are no objects.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether an object has this id.
    pub fn contains(&self, id: &str) -> Result<bool> {
        Ok(self.snapshot.contents.find(id)?.is_some())
    }

    /// The ids, in the order of input.
    pub fn ids(&self) -> Result<Vec<String>> {
        let contents = &self.snapshot.contents;
        contents.in_order()?.into_iter().map(|node| Ok(contents.catalog.card(node)?.id.to_owned())).collect()
    }

    /// The labels that objects have.
    pub fn labels(&self) -> Result<BTreeSet<String>> {
        let Contents { graph, catalog } = &self.snapshot.contents;
        let labels = graph.live().filter_map(|node| catalog.card(node).map(|card| card.label).transpose());
        Ok(labels.collect::<Result<BTreeSet<_>>>()?.into_iter().map(str::to_owned).collect())
    }

    /// The entry with this id. Its object is as the measure stored it.
    pub fn get(&self, id: &str) -> Result<Option<Entry<M::Object>>> {
        self.snapshot.contents.find(id)?.map(|node| self.entry(node)).transpose()
    }

    /// All entries, in the order of input.
    pub fn entries(&self) -> Result<impl Iterator<Item = Result<Entry<M::Object>>>> {
        Ok(self.snapshot.contents.in_order()?.into_iter().map(|node| self.entry(node)))
    }

    pub(crate) fn entry(&self, node: u32) -> Result<Entry<M::Object>> {
        let (card, objects) = (self.snapshot.contents.catalog.card(node)?, &self.snapshot.objects);
        let details = objects.details(card.details)?;
        let meta = details
            .meta
            .map(serde_json::from_str)
            .transpose()
            .map_err(|cause| objects.fault(card.descriptor, cause))?;
        let entry = Entry::new(card.id, access::decode(&*self.measure, objects, &card)?);
        Ok(Entry {
            label: card.label.map(str::to_owned),
            meta,
            thumbnail: details.thumbnail.map(<[u8]>::to_vec),
            ..entry
        })
    }

    fn node(&self, id: &str) -> Result<u32> {
        self.snapshot.contents.find(id)?.ok_or_else(|| Error::UnknownId(id.to_owned()))
    }

    /// Runs a change under the writer's lock, on the latest commit, and moves on to its result.
    fn change(&mut self, work: impl FnOnce(&Self, &Lock) -> Result<u64>) -> Result<Summary> {
        let lock = self.folder.lock(false, &*self.monitor)?;
        self.refresh()?;
        let calls = work(self, &lock)?;
        self.snapshot = Arc::new(Snapshot::open(&self.folder)?);
        Ok(Summary { objects: self.len(), calls })
    }
}
