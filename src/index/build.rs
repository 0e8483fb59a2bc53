//! Builds a new index.

use std::path::Path;
use std::sync::Arc;

use super::budget::{Budget, DEFAULT_P};
use super::construct::Construction;
use super::stage::Stager;
use super::{Entry, Summary};
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::measure::Measure;
use crate::measures::{AnyMeasure, Object};
use crate::monitor::{Monitor, Plan};
use crate::select::{Loss, Selection, Strategy};
use crate::store::{Folder, Manifest, Settings, Writer};

const MOST_VANTAGES: usize = 1024;

/// The objects among which a build measures all pairs, to choose vantage objects from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    /// This many, at random.
    Of(usize),
    /// All of them, as in the paper.
    All,
}

/// The settings of a build. The defaults take at most 200 calls per object.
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
    settings: Settings,
    /// Whether the caller has said how to choose vantage objects.
    is_choice_set: bool,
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
        let (strategy, loss, selection) = Default::default();
        let settings =
            Settings { p: DEFAULT_P, strategy, loss, selection, sample: None, calls_per_object: None, seed: 0 };
        Self { measure, settings, is_choice_set: false, matrix: None, force: false, monitor: Arc::new(()) }
    }

    /// The number of vantage objects; 16 by default.
    pub fn vantages(self, p: usize) -> Self {
        Self { settings: Settings { p, ..self.settings }, is_choice_set: true, ..self }
    }

    /// How to choose them; SFLOO by default.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { settings: Settings { strategy, ..self.settings }, is_choice_set: true, ..self }
    }

    /// The loss that the strategy minimises.
    pub fn loss(self, loss: Loss) -> Self {
        Self { settings: Settings { loss, ..self.settings }, is_choice_set: true, ..self }
    }

    /// The selection function, which [`Mode::VantageOnly`](crate::Mode::VantageOnly) also ranks by.
    pub fn selection(self, selection: Selection) -> Self {
        Self { settings: Settings { selection, ..self.settings }, ..self }
    }

    /// The sample; 300 objects by default. It grows to fit the strategy.
    pub fn sample(self, sample: Sample) -> Self {
        let size = if let Sample::Of(size) = sample { size } else { usize::MAX };
        Self { settings: Settings { sample: Some(size), ..self.settings }, ..self }
    }

    /// The most calls per object, from the number of vantage objects upwards. A smaller budget
    /// makes for fewer links, and so for more calls per query.
    pub fn budget(self, calls_per_object: usize) -> Self {
        Self { settings: Settings { calls_per_object: Some(calls_per_object), ..self.settings }, ..self }
    }

    /// The seed of all random choices.
    pub fn seed(self, seed: u64) -> Self {
        Self { settings: Settings { seed, ..self.settings }, ..self }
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
        let settings = self.checked_settings()?;
        let (mut objects, mut first) = (0, vec![]);
        for entry in entries {
            let entry = entry?;
            first.extend((objects < 4).then_some(entry));
            objects += 1;
        }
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

    fn checked_settings(&self) -> Result<Settings> {
        let p = if let Strategy::Manual(ids) = &self.settings.strategy { ids.len() } else { self.settings.p };
        if !(1..=MOST_VANTAGES).contains(&p) {
            return Err(Error::invalid(format!("an index has 1 to {MOST_VANTAGES} vantage objects, not {p}")));
        }
        if let Some(calls) = self.settings.calls_per_object.filter(|&calls| calls < p) {
            return Err(Error::invalid(format!(
                "a budget of {calls} calls per object does not cover {p} vantage objects; raise it, or lower p"
            )));
        }
        Ok(Settings { p, ..self.settings.clone() })
    }

    fn run(
        &self,
        path: &Path,
        entries: impl Iterator<Item = Result<Entry<M::Object>>>,
        rows: Option<&Matrix>,
    ) -> Result<Summary> {
        let (folder, monitor, mut settings) = (Folder(path.to_owned()), &*self.monitor, self.checked_settings()?);
        folder.check_is_ours()?;
        let is_new = !path.exists();
        let lock = folder.lock(true, monitor)?;
        let build = || {
            if folder.holds_index() && !self.force {
                return Err(Error::Exists(path.to_owned()));
            }
            let mut writer = Writer::replacing(&folder, &lock, monitor)?;
            let mut staged =
                Stager { measure: &self.measure, existing: None, rows, monitor }.stage(entries, 0, &mut writer)?;
            let objects = staged.cards.len();
            if settings.sample == Some(usize::MAX) {
                // "All" means those of today: a later, larger build must not measure all its pairs.
                settings.sample = Some(objects.max(super::linker::MOST_PROBES));
            }
            staged.vantages.sort();
            let exported = Some(std::mem::take(&mut staged.vantages))
                .filter(|ids| !self.is_choice_set && (1..=MOST_VANTAGES).contains(&ids.len()));
            let fixed_vantages = exported.map(|ids| ids.into_iter().map(|(_, id)| id).collect());
            let manifest = Manifest::new(self.measure.spec(), settings);
            let construction = Construction {
                measure: &self.measure,
                folder: &folder,
                manifest,
                fixed_vantages,
                given: self.matrix.as_ref(),
                previous: None,
                monitor,
            };
            Ok(Summary { objects, calls: construction.run(staged, writer)? })
        };
        // This removes only a folder that is empty, and so holds no paid calls.
        build().inspect_err(|_| _ = is_new && std::fs::remove_dir(path).is_ok())
    }
}
