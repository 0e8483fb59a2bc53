//! The handle: opening, moving on to later commits, and the frame of a change.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::state::State;
use crate::build::Summary;
use crate::builtin::AnyMeasure;
use crate::error::{Error, Result};
use crate::measure::{Calling, Cost, Measure, Spec};
use crate::monitor::Monitor;
use crate::store::{Folder, Lock, Snapshot};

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
    pub(super) folder: Folder,
    pub(super) measure: Arc<M>,
    /// The spec of the measure at hand, with the claims that the index was built under.
    pub(super) own_spec: Arc<Spec>,
    pub(super) seen: Arc<Seen>,
    pub(crate) state: Arc<State>,
    pub(crate) monitor: Arc<dyn Monitor>,
}

/// What a handle and its clones have found out about their measure.
#[derive(Default)]
pub(super) struct Seen {
    /// Whether known pairs have shown that the measure is still the index's own.
    pub is_checked: AtomicBool,
    /// The calls of queries with new objects since the last check.
    pub unchecked_calls: AtomicU64,
    pub cost: OnceLock<Cost>,
}

impl<M: Measure> Clone for Index<M> {
    fn clone(&self) -> Self {
        Self {
            folder: self.folder.clone(),
            measure: self.measure.clone(),
            own_spec: self.own_spec.clone(),
            seen: self.seen.clone(),
            state: self.state.clone(),
            monitor: self.monitor.clone(),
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
        Self::of_snapshot(&folder, Snapshot::open(&folder)?)
    }

    pub(super) fn of_snapshot(folder: &Folder, snapshot: Snapshot) -> Result<Self> {
        let measure = AnyMeasure::from_spec(&snapshot.manifest.spec)?;
        Self::new(folder, Arc::new(measure), Arc::new(State::new(folder, snapshot)?))
    }
}

impl<M: Measure> Index<M> {
    pub(super) fn new(folder: &Folder, measure: Arc<M>, state: Arc<State>) -> Result<Self> {
        let stored = &state.snapshot.manifest.spec;
        let given = measure.spec();
        let has_program = stored.program.is_some() || given.program.is_some();
        if has_program && !stored.built_in && !given.built_in && stored.name != given.name {
            let names = format!(": their names are `{}` and `{}`", stored.name, given.name);
            return Err(wrong_measure(stored, &given, names)
                .remedied("if it gives the same distances, give it the first with [--measure-name=]"));
        } else if !stored.names_same(&given) {
            let differs_within = !stored.setup.is_empty() && !given.setup.is_empty();
            let evidence = if differs_within { ": its weights or costs differ" } else { "" };
            return Err(wrong_measure(stored, &given, evidence.into()));
        }
        Ok(Self {
            // A handle must keep meaning the same folder when the process changes its directory.
            folder: Folder(std::path::absolute(&folder.0).unwrap_or(folder.0.clone())),
            measure,
            own_spec: Arc::new(given.declared_as(stored)),
            seen: Arc::default(),
            state,
            monitor: Arc::new(()),
        })
    }

    /// This commit under `measure`, which has to have the name of the index's own. Its
    /// distances are checked when it is first used.
    pub fn with_measure<N: Measure>(&self, measure: N) -> Result<Index<N>> {
        Ok(Index::new(&self.folder, Arc::new(measure), self.state.clone())?.monitor(self.monitor.clone()))
    }

    /// This handle, with another way to call its measure.
    pub(crate) fn calling(self, calling: Calling) -> Self {
        Self { own_spec: Arc::new(Spec { calling, ..Spec::clone(&self.own_spec) }), ..self }
    }

    /// Sends progress and advice to `monitor`, and lets it cancel.
    pub fn monitor(self, monitor: Arc<dyn Monitor>) -> Self {
        Self { monitor, ..self }
    }

    /// Moves on to the latest commit. Returns whether there was a newer one.
    pub fn refresh(&mut self) -> Result<bool> {
        if self.folder.read_manifest()?.is_same_commit(&self.snapshot().manifest) {
            return Ok(false);
        }
        let state = Arc::new(State::new(&self.folder, Snapshot::open(&self.folder)?)?);
        let latest = Self::new(&self.folder, self.measure.clone(), state)?;
        // What was checked holds for later commits of the same build.
        let is_same_build = latest.snapshot().manifest.lineage == self.snapshot().manifest.lineage;
        latest.seen.is_checked.store(is_same_build && self.seen.is_checked.load(Relaxed), Relaxed);
        latest.seen.unchecked_calls.store(self.seen.unchecked_calls.load(Relaxed), Relaxed);
        *self = latest.calling(self.own_spec.calling).monitor(self.monitor.clone());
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
        &self.snapshot().manifest.spec
    }

    /// The number of objects.
    pub fn len(&self) -> usize {
        self.snapshot().contents.graph.live_len()
    }

    /// Whether there are no objects.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn snapshot(&self) -> &Snapshot {
        &self.state.snapshot
    }

    /// Runs a change under the writer's lock, on the latest commit, and moves on to its result.
    pub(crate) fn change(&mut self, work: impl FnOnce(&Self, &Lock) -> Result<u64>) -> Result<Summary> {
        let lock = self.folder.lock(&*self.monitor)?;
        self.refresh()?;
        let calls = work(self, &lock)?;
        self.refresh()?;
        if let Some(advice) = self.advice() {
            self.monitor.warning(&advice);
        }
        Ok(Summary { objects: self.len(), calls })
    }
}

pub(super) fn wrong_measure(stored: &Spec, given: &Spec, evidence: String) -> Error {
    Error::WrongMeasure { stored: format!("`{stored}`"), given: format!("`{given}`"), evidence }
}
