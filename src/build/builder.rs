//! Builds a new index.

use std::path::Path;
use std::sync::Arc;

use super::budget::{Budget, Hinting};
use super::construct::Construction;
use super::entry::Entry;
use super::examine;
use super::settings::{BuildOptions, MOST_VANTAGES, Sample};
use super::stage::Stager;
use crate::builtin::is_matrix;
use crate::distances::{Ledger, Numbered, TIMED_OBJECTS, Timing};
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::measure::{Measure, Spec};
use crate::monitor::{Monitor, Plan};
use crate::search::Tuning;
use crate::select::Strategy;
use crate::store::{Catalog, Folder, Lock, Manifest, Source};
use crate::transaction::{Site, Transaction};

/// What a build or a change came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The objects in the index afterwards.
    pub objects: usize,
    /// The calls to the measure that it took.
    pub calls: u64,
}

/// The settings of a build. The defaults take at most 200 calls per object, or about 50 with good
/// [hints](Entry::hint); entries from an export
/// bring that index's settings as their defaults.
///
/// A build that fails or is killed keeps its calls, and goes on where it was when it is run again.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("numbers.vindex");
/// use vindex::{Builder, Entry};
/// let gap = vindex::measure::from_fn("gap/1", |a: &f64, b: &f64| Ok((a - b).abs()));
/// let entries = (0..20).map(|n| Entry::new(n.to_string(), f64::from(n)));
/// let summary = Builder::new(gap).vantages(2).build(&path, entries)?;
/// assert_eq!(summary.objects, 20);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Builder<M> {
    measure: M,
    options: BuildOptions,
    matrix: Option<Matrix>,
    force: bool,
    monitor: Arc<dyn Monitor>,
}

impl<M: Measure> Builder<M> {
    /// A build with default settings.
    pub fn new(measure: M) -> Self {
        Self { measure, options: BuildOptions::default(), matrix: None, force: false, monitor: Arc::new(()) }
    }

    /// Takes all the settings that `options` has.
    pub fn options(self, options: BuildOptions) -> Self {
        Self { options: options.or(self.options), ..self }
    }

    /// The number of vantage objects; 16 by default.
    pub fn vantages(self, p: usize) -> Self {
        Self { options: BuildOptions { p: Some(p), ..self.options }, ..self }
    }

    /// The sample; 300 objects by default. It grows to fit the strategy.
    pub fn sample(self, sample: Sample) -> Self {
        Self { options: BuildOptions { sample: Some(sample), ..self.options }, ..self }
    }

    /// The most calls per object, from the number of vantage objects upwards. A smaller budget
    /// makes for fewer links, and so for more calls per query.
    pub fn budget(self, calls_per_object: usize) -> Self {
        Self { options: BuildOptions { build_budget: Some(calls_per_object), ..self.options }, ..self }
    }

    /// Stores the objects, and measures nothing but a few pairs to check the measure. A [graph](crate::Query::to_all)
    /// then pays for what it needs, and a query measures every object. It is the same as a budget of 0.
    pub fn lazy(self) -> Self {
        self.budget(0)
    }

    /// Distances that need not be measured. They are matched to the entries by name, or by order
    /// if the matrix has no names, and a few pairs are measured to check that.
    pub fn matrix(self, matrix: Matrix) -> Self {
        Self { matrix: Some(matrix), ..self }
    }

    /// Allows replacing an index. Until the new one is whole, the old one stays.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Sends progress and the build's cost to `monitor`, and lets it cancel.
    pub fn monitor(self, monitor: Arc<dyn Monitor>) -> Self {
        Self { monitor, ..self }
    }

    /// Builds an index of `entries`, which may be none, in the folder `path`.
    pub fn build(
        &self,
        path: impl AsRef<Path>,
        entries: impl IntoIterator<Item = Entry<M::Object>>,
    ) -> Result<Summary> {
        self.try_build(path, entries.into_iter().map(Ok))
    }

    /// Like [`build`](Self::build), for entries that are read as they are needed and can fail.
    pub fn try_build(
        &self,
        path: impl AsRef<Path>,
        entries: impl IntoIterator<Item = Result<Entry<M::Object>>>,
    ) -> Result<Summary> {
        let folder = Folder(path.as_ref().to_owned());
        folder.check_is_ours()?;
        let is_new = !folder.0.exists();
        let lock = folder.lock_to_build(&*self.monitor)?;
        let result = self.build_locked(&folder, &lock, entries.into_iter());
        if result.is_err() {
            folder.abandon(lock, is_new);
        }
        result
    }

    /// What a build of `entries` would cost. It times a few calls, and writes nothing.
    pub fn plan(&self, entries: impl IntoIterator<Item = Result<Entry<M::Object>>>) -> Result<Plan> {
        let mut entries = entries.into_iter().fuse();
        let first = entries.by_ref().take(TIMED_OBJECTS).collect::<Result<Vec<_>>>()?;
        let objects = entries.try_fold(first.len(), |count, entry| entry.map(|_| count + 1))?;
        let settings = self.chosen(first.first()).settings(objects)?;
        let spec = self.spec(first.first());
        let sample =
            self.matrix.as_ref().map_or(settings.sample_size(objects, false), |matrix| matrix.len().min(objects));
        let calls =
            Budget::new(&settings, &spec, objects, sample, self.matrix.is_some(), Hinting::default()).most_calls;
        if calls == 0 {
            return Ok(Plan::new(objects, 0, 0.0));
        }
        let first: Vec<_> = first.into_iter().map(|entry| (entry.id, entry.object)).collect();
        let operands = Numbered::in_memory(&self.measure, &spec, &first)?;
        Ok(Timing::of(&Ledger::new(&operands, None, &*self.monitor), first.len())?.plan(objects, calls))
    }

    /// The caller's options, and an export's for what those leave open.
    fn chosen(&self, first: Option<&Entry<M::Object>>) -> BuildOptions {
        let exported = first.and_then(|entry| entry.exported.as_ref()?.options.clone());
        self.options.clone().or(*exported.unwrap_or_default())
    }

    /// The measure's spec, and the claims that an export brings for it.
    fn spec(&self, first: Option<&Entry<M::Object>>) -> Spec {
        match first.and_then(|entry| entry.exported.as_ref()?.declared.as_ref()) {
            Some(declared) => declared.added_to(self.measure.spec()),
            None => self.measure.spec(),
        }
    }

    fn build_locked(
        &self,
        folder: &Folder,
        lock: &Lock,
        entries: impl Iterator<Item = Result<Entry<M::Object>>>,
    ) -> Result<Summary> {
        if folder.holds_index() && !self.force {
            return Err(Error::Exists(folder.0.clone()));
        }
        let mut entries = entries.peekable();
        let first = entries.peek().and_then(|entry| entry.as_ref().ok());
        let options = self.chosen(first);
        let spec = self.spec(first);
        // Faulty settings are refused before the inputs are read.
        let early_settings = options.clone().settings(0)?;
        let no_hints = early_settings.no_hints;
        let given = self.matrix.as_ref();
        if early_settings.is_lazy() && (given.is_some() || is_matrix(&spec)) {
            return Err(Error::invalid("a lazy build has no use for a matrix").remedied("leave out [--lazy]"));
        }
        examine::claims(&spec, given)?;

        let site = Site { folder, lock, spec: &spec, monitor: &*self.monitor };
        let manifest = Manifest { lineage: fastrand::u64(1..), ..Manifest::new(spec.clone(), Default::default()) };
        let mut transaction = Transaction::replacing(site, None, manifest)?;
        let stager = Stager { measure: &self.measure, source: Source::Collection, given, no_hints };
        let mut staged = stager.stage(entries, &mut transaction)?;
        let objects = staged.listings.len();
        let mut settings = options.settings(objects)?;
        transaction.manifest.settings = settings.spelled();
        // An export's vantage objects serve again. The manifest keeps the strategy, for the next time that they are chosen.
        if !self.options.choose_vantages()
            && !settings.is_lazy()
            && (1..=MOST_VANTAGES).contains(&staged.vantages.len())
        {
            staged.vantages.sort();
            settings.p = staged.vantages.len();
            settings.strategy = Strategy::Manual(staged.vantages.drain(..).map(|(_, id)| id).collect());
        }
        let construction =
            Construction { settings, given, previous_catalog: &Catalog::default(), tuning: Tuning::default() };
        let calls = construction.run(&self.measure, staged, transaction)?;
        // It is of the index that has been replaced, and only takes space.
        let _ = std::fs::remove_file(folder.index_journal());
        folder.delete_pending_descriptors();
        Ok(Summary { objects, calls })
    }
}
