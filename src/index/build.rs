//! Builds a new index.

use std::path::Path;
use std::sync::Arc;

use super::budget::Budget;
use super::choices::{Choices, MOST_VANTAGES};
use super::construct::Construction;
use super::linker::MOST_PROBES;
use super::stage::Stager;
use super::{Entry, Summary};
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::measure::Measure;
use crate::measures::{AnyMeasure, Object};
use crate::monitor::{Monitor, Plan};
use crate::select::{Loss, Selection, Strategy};
use crate::store::{Folder, Lock, Manifest, Settings, Writer};

/// The objects among which a build measures all pairs, to choose vantage objects from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    /// This many, at random.
    Of(usize),
    /// All of them, as in the paper.
    All,
}

/// The settings of a build. The defaults take at most 200 calls per object; entries from an export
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
    choices: Choices,
    samples_all: bool,
    matrix: Option<Matrix>,
    force: bool,
    monitor: Arc<dyn Monitor>,
}

impl Builder<AnyMeasure> {
    /// A build from a matrix alone; finish it with [`build_rows`](Self::build_rows). The index has
    /// no measure: new objects and queries bring their distances.
    pub fn from_matrix(matrix: Matrix) -> Self {
        Self::new(AnyMeasure::matrix()).matrix(matrix)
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
        Self {
            measure,
            choices: Choices::default(),
            samples_all: false,
            matrix: None,
            force: false,
            monitor: Arc::new(()),
        }
    }

    /// The number of vantage objects; 16 by default.
    pub fn vantages(self, p: usize) -> Self {
        Self { choices: Choices { p: Some(p), ..self.choices }, ..self }
    }

    /// How to choose them; SFLOO by default.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { choices: Choices { strategy: Some(strategy), ..self.choices }, ..self }
    }

    /// The loss that the strategy minimises.
    pub fn loss(self, loss: Loss) -> Self {
        Self { choices: Choices { loss: Some(loss), ..self.choices }, ..self }
    }

    /// The selection function, which [`Mode::VantageOnly`](crate::Mode::VantageOnly) also ranks by.
    pub fn selection(self, selection: Selection) -> Self {
        Self { choices: Choices { selection: Some(selection), ..self.choices }, ..self }
    }

    /// The sample; 300 objects by default. It grows to fit the strategy.
    pub fn sample(self, sample: Sample) -> Self {
        let size = if let Sample::Of(size) = sample { Some(size) } else { None };
        Self { choices: Choices { sample: size, ..self.choices }, samples_all: sample == Sample::All, ..self }
    }

    /// The most calls per object, from the number of vantage objects upwards. A smaller budget
    /// makes for fewer links, and so for more calls per query.
    pub fn budget(self, calls_per_object: usize) -> Self {
        Self { choices: Choices { build_budget: Some(calls_per_object), ..self.choices }, ..self }
    }

    /// The seed of all random choices.
    pub fn seed(self, seed: u64) -> Self {
        Self { choices: Choices { seed: Some(seed), ..self.choices }, ..self }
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

    /// What a build of `entries` would cost. It times up to three calls, and writes nothing.
    pub fn plan(&self, entries: impl IntoIterator<Item = Result<Entry<M::Object>>>) -> Result<Plan> {
        let (mut objects, mut first) = (0, vec![]);
        for entry in entries {
            let entry = entry?;
            first.extend((objects < 4).then_some(entry));
            objects += 1;
        }
        let settings = self.settings(self.choices(first.first()), objects)?;
        let start = std::time::Instant::now();
        for pair in first.windows(2) {
            let result = self
                .measure
                .distance(&pair[1].object, &pair[0].object)
                .and_then(|value| Ok(crate::measure::checked(value)?));
            result.map_err(|cause| Error::Measure { a: pair[1].id.clone(), b: pair[0].id.clone(), cause })?;
        }
        let seconds = start.elapsed().as_secs_f64() / first.len().saturating_sub(1).max(1) as f64;
        let sample = self.matrix.as_ref().map_or(settings.sample_size(objects), |matrix| matrix.len().min(objects));
        Ok(Plan::new(objects, Budget::new(&settings, objects, sample, self.matrix.is_some()).most_calls, seconds))
    }

    fn choices(&self, first: Option<&Entry<M::Object>>) -> Choices {
        let exported = first.and_then(|entry| entry.exported.as_ref()?.choices.clone());
        self.choices.clone().or(*exported.unwrap_or_default())
    }

    fn settings(&self, mut choices: Choices, objects: usize) -> Result<Settings> {
        if self.samples_all {
            // "All" means those of today: a later, larger build must not measure all its pairs.
            choices.sample = Some(objects.max(MOST_PROBES));
        }
        choices.settings()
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
        let lock = folder.lock(true, &*self.monitor)?;
        let result = self.run_locked(&folder, &lock, entries, rows);
        if result.is_err() && is_new {
            // This removes only a folder that is empty, and so holds no paid calls.
            let _ = std::fs::remove_dir(path);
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
        let choices = self.choices(entries.peek().and_then(|entry| entry.as_ref().ok()));
        // Faulty settings are refused before the inputs are read.
        choices.clone().settings()?;
        let monitor = &*self.monitor;
        let mut writer = Writer::replacing(folder, lock, monitor)?;
        let stager = Stager { measure: &self.measure, existing: None, rows, monitor };
        let mut staged = stager.stage(entries, 0, &mut writer)?;
        let objects = staged.cards.len();
        let settings = self.settings(choices, objects)?;
        staged.vantages.sort();
        let exported: Vec<_> = staged.vantages.drain(..).map(|(_, id)| id).collect();
        let keeps_exported = !self.choices.choose_vantages() && (1..=MOST_VANTAGES).contains(&exported.len());
        let construction = Construction {
            measure: &self.measure,
            folder,
            manifest: Manifest::new(self.measure.spec(), settings),
            fixed_vantages: keeps_exported.then_some(exported),
            given: self.matrix.as_ref(),
            previous: None,
            monitor,
        };
        Ok(Summary { objects, calls: construction.run(staged, writer)? })
    }
}
