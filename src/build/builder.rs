//! Builds a new index.

use std::path::Path;
use std::sync::Arc;

use super::budget::{Budget, Hinting};
use super::construct::Construction;
use super::entry::Entry;
use super::examine;
use super::settings::{BuildOptions, MOST_VANTAGES, Sample};
use super::stage::Stager;
use crate::builtin::{AnyMeasure, Object};
use crate::distances::{Ledger, Named, TIMED_OBJECTS, Timing};
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::measure::{Measure, Spec};
use crate::monitor::{Monitor, Plan};
use crate::select::{Loss, Selection, Strategy};
use crate::store::{Folder, Lock, Manifest, Source, Writer};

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
/// use vindex::{Builder, Entry, select::Strategy};
/// let gap = vindex::measure::from_fn("gap/1", |a: &f64, b: &f64| Ok((a - b).abs()));
/// let entries = (0..20).map(|n| Entry::new(n.to_string(), f64::from(n)));
/// let summary = Builder::new(gap).vantages(2).strategy(Strategy::Maximin).build(&path, entries)?;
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

impl Builder<AnyMeasure> {
    /// A build from a matrix alone; finish it with [`build_rows`](Self::build_rows). The index has
    /// no measure: new objects and queries bring their distances.
    pub fn from_matrix(matrix: Matrix) -> Self {
        Self::new(AnyMeasure::matrix_of(matrix.is_similarity())).matrix(matrix)
    }

    /// Builds an index of the matrix's rows. `labels` holds one per row, or none at all.
    pub fn build_rows(&self, path: impl AsRef<Path>, labels: &[Option<String>]) -> Result<Summary> {
        let matrix = self.matrix.as_ref().ok_or_else(|| Error::invalid("there is no matrix to take the rows of"))?;
        let entry =
            |row| Entry { label: labels.get(row).cloned().flatten(), ..Entry::new(matrix.name(row), Object::Nothing) };
        self.run(path.as_ref(), (0..matrix.len()).map(entry).map(Ok), Some(matrix))
    }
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

    /// How to choose them; SFLOO by default.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { options: BuildOptions { strategy: Some(strategy), ..self.options }, ..self }
    }

    /// The loss that the strategy minimises.
    pub fn loss(self, loss: Loss) -> Self {
        Self { options: BuildOptions { loss: Some(loss), ..self.options }, ..self }
    }

    /// The selection function, which [`Mode::VantageOnly`](crate::Mode::VantageOnly) also ranks by.
    pub fn selection(self, selection: Selection) -> Self {
        Self { options: BuildOptions { selection: Some(selection), ..self.options }, ..self }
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

    /// The seed of all random choices.
    pub fn seed(self, seed: u64) -> Self {
        Self { options: BuildOptions { seed: Some(seed), ..self.options }, ..self }
    }

    /// Does without hints, those of the measure included.
    pub fn no_hints(self) -> Self {
        Self { options: BuildOptions { no_hints: Some(true), ..self.options }, ..self }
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
        self.run(path.as_ref(), entries.into_iter(), None)
    }

    /// What a build of `entries` would cost. It times a few calls, and writes nothing.
    pub fn plan(&self, entries: impl IntoIterator<Item = Result<Entry<M::Object>>>) -> Result<Plan> {
        let (mut objects, mut first) = (0, vec![]);
        for entry in entries {
            first.extend(Some(entry?).filter(|_| objects < TIMED_OBJECTS));
            objects += 1;
        }
        let (settings, spec) = (self.chosen(first.first()).settings(objects)?, self.spec(first.first()));
        let sample =
            self.matrix.as_ref().map_or(settings.sample_size(objects, false), |matrix| matrix.len().min(objects));
        let budget = Budget::new(&settings, &spec, objects, sample, self.matrix.is_some(), Hinting::default());
        let first: Vec<_> =
            first.into_iter().filter(|_| !spec.is_matrix()).map(|entry| (entry.id, entry.object)).collect();
        let named = Named::new(&self.measure, &first)?;
        Ok(Timing::of(&Ledger::new(&spec, &named, &*self.monitor)?, first.len())?.plan(objects, budget.most_calls))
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

    fn run(
        &self,
        path: &Path,
        entries: impl Iterator<Item = Result<Entry<M::Object>>>,
        rows: Option<&Matrix>,
    ) -> Result<Summary> {
        let folder = Folder(path.to_owned());
        folder.check_is_ours()?;
        let is_new = !path.exists();
        let lock = folder.lock_to_build(&*self.monitor)?;
        let result = self.run_locked(&folder, &lock, entries, rows);
        if result.is_err() {
            folder.abandon(lock, is_new);
        }
        result
    }

    fn run_locked(
        &self,
        folder: &Folder,
        lock: &Lock,
        entries: impl Iterator<Item = Result<Entry<M::Object>>>,
        rows: Option<&Matrix>,
    ) -> Result<Summary> {
        if folder.holds_index() && !self.force {
            return Err(Error::Exists(folder.0.clone()));
        }
        let mut entries = entries.peekable();
        let first = entries.peek().and_then(|entry| entry.as_ref().ok());
        let (options, spec) = (self.chosen(first), self.spec(first));
        // Faulty settings are refused before the inputs are read.
        let no_hints = options.clone().settings(0)?.no_hints;
        examine::claims(&spec, self.matrix.as_ref())?;
        let monitor = &*self.monitor;
        let mut writer = Writer::replacing(folder, lock, monitor)?;
        let stager = Stager {
            measure: &self.measure,
            spec: &spec,
            existing: None,
            source: Source::Collection,
            rows,
            no_hints,
            monitor,
        };
        let mut staged = stager.stage(entries, 0, &mut writer)?;
        let objects = staged.listings.len();
        let settings = options.settings(objects)?;
        staged.vantages.sort();
        let exported: Vec<_> = staged.vantages.drain(..).map(|(_, id)| id).collect();
        let keeps_exported = !self.options.choose_vantages() && (1..=MOST_VANTAGES).contains(&exported.len());
        let construction = Construction {
            measure: &self.measure,
            folder,
            manifest: Manifest { lineage: fastrand::u64(1..), ..Manifest::new(spec, settings.spelled()) },
            settings,
            fixed_vantages: keeps_exported.then_some(exported),
            given: self.matrix.as_ref(),
            previous: None,
            monitor,
        };
        let calls = construction.run(staged, writer)?;
        // It is of the index that has been replaced, and only takes space.
        let _ = std::fs::remove_file(folder.index_journal());
        folder.forget_pending();
        Ok(Summary { objects, calls })
    }
}
