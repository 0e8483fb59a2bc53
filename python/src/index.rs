//! An open index, which any number of Python threads may use.

use std::path::PathBuf;

use pyo3::prelude::*;
use vindex::{AnyMeasure, Error, Existing, Object, QueryOptions, Replacement, SharedIndex, Update};

use crate::entries::Inputs;
use crate::labels::GivenLabels;
use crate::measure::{Measure, tagged_record};
use crate::searches::{self, Queries, Scoring};
use crate::watch::{Watch, from_json, to_json};

type Inner = vindex::Index<AnyMeasure>;

#[pyclass(frozen)]
pub struct Index(SharedIndex<AnyMeasure>);

impl Index {
    fn read<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Inner, &Watch) -> vindex::Result<T> + Send,
    ) -> PyResult<T> {
        let watch = Watch::new();
        let index = self.0.current().monitor(watch.clone());
        watch.run_under(index.measure(), py, || work(&index, &watch))
    }

    fn change<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Inner, &Watch) -> vindex::Result<T> + Send,
    ) -> PyResult<T> {
        let watch = Watch::new();
        let change = || self.0.change(watch.clone(), |index| work(index, &watch));
        watch.run_under(self.0.current().measure(), py, change)
    }
}

#[pymethods]
impl Index {
    #[new]
    fn open(py: Python<'_>, path: PathBuf, measure: Measure, is_just_built: bool) -> PyResult<Self> {
        let is_usable = measure.0.require_usable().is_ok();
        let index =
            Watch::new().run(py, || if is_usable { Inner::open(path, measure.0) } else { Inner::open_stored(path) })?;
        Ok(Self(SharedIndex::new(if is_just_built { index.already_checked() } else { index })))
    }

    /// The same commit, with another way to run its measure.
    fn under(&self, py: Python<'_>, measure: Measure) -> PyResult<Self> {
        let index = Watch::new().run(py, || self.0.current().with_measure(measure.0))?;
        Ok(Self(SharedIndex::new(index)))
    }

    /// Measures a few known pairs again, unless opening has done so.
    fn recheck_measure(&self, py: Python<'_>) -> PyResult<()> {
        self.read(py, |index, _| if index.calls_to_open() > 0 { Ok(()) } else { index.recheck_measure().map(drop) })
    }

    fn __len__(&self) -> usize {
        self.0.current().len()
    }

    #[getter]
    fn similarity(&self) -> bool {
        self.0.current().spec().similarity
    }

    fn contains(&self, py: Python<'_>, id: &str) -> PyResult<bool> {
        self.read(py, |index, _| index.contains(id))
    }

    fn ids(&self, py: Python<'_>, filter: &str) -> PyResult<Vec<String>> {
        let filter = from_json(filter)?;
        self.read(py, |index, _| index.ids_where(&filter))
    }

    fn info(&self, py: Python<'_>) -> PyResult<String> {
        to_json(&self.read(py, |index, _| index.info())?)
    }

    /// The label, meta, hint and payload as JSON, and the bytes of a callable's or a program's object.
    fn get(&self, py: Python<'_>, id: &str) -> PyResult<(String, Option<Vec<u8>>)> {
        let entry = self.read(py, |index, _| index.get(id)?.ok_or_else(|| Error::UnknownId(id.into())))?;
        let json = to_json(&(&entry.label, entry.meta_json(), &entry.hint, entry.object.to_json()))?;
        Ok(match entry.object {
            Object::Opaque(bytes) => (json, Some(bytes)),
            Object::External(external) => (json, Some(tagged_record(&external.to_json()))),
            _ => (json, None),
        })
    }

    fn export(&self, py: Python<'_>, output: PathBuf) -> PyResult<()> {
        self.read(py, |index, _| {
            Replacement::of(&output)?.write(|file| index.export(file).map(drop).map_err(std::io::Error::other))
        })
    }

    fn query(&self, py: Python<'_>, queries: Queries, wanted: &str, page: Option<PathBuf>) -> PyResult<String> {
        let wanted = from_json(wanted)?;
        to_json(&self.read(py, |index, watch| searches::answer(index, queries, &wanted, page.as_deref(), watch))?)
    }

    /// The groups, and whether they are exact.
    fn groups(&self, py: Python<'_>, wanted: &str) -> PyResult<(Vec<Vec<String>>, bool)> {
        let (wanted, mut groups): (QueryOptions, _) = (from_json(wanted)?, vec![]);
        let is_exact = self.read(py, |index, _| {
            index.query(&wanted)?.groups(|ids| {
                groups.push(ids);
                Ok(())
            })
        })?;
        Ok((groups, is_exact))
    }

    fn graph(&self, py: Python<'_>, wanted: &str) -> PyResult<Vec<searches::Row>> {
        let wanted = from_json(wanted)?;
        self.read(py, |index, _| searches::graph(index, &wanted))
    }

    fn evaluate(&self, py: Python<'_>, tests: Option<Inputs>, scoring: Scoring) -> PyResult<String> {
        to_json(&self.read(py, |index, watch| {
            let Some(tests) = tests else { return index.evaluate(&scoring.options()?) };
            index.evaluate_with(&tests.beside(index, watch)?.collect::<vindex::Result<Vec<_>>>()?, &scoring.options()?)
        })?)
    }

    fn report(&self, py: Python<'_>, page: PathBuf, map: Option<PathBuf>, scoring: Scoring) -> PyResult<()> {
        self.read(py, |index, _| vindex::report::Report::save(&page, map.as_deref(), index, &scoring.options()?))
    }

    fn insert(&self, py: Python<'_>, inputs: Inputs, replace: bool) -> PyResult<u64> {
        self.change(py, |index, watch| {
            let (before, existing) = (index.clone(), if replace { Existing::Replace } else { Existing::Refuse });
            let entries =
                inputs.following(&before).entries(before.measure(), false, watch, |files| files.joining(&before))?;
            Ok(index.try_insert(entries, existing)?.calls)
        })
    }

    fn sync(&self, py: Python<'_>, inputs: Inputs, root: Option<PathBuf>, options: &str) -> PyResult<String> {
        let options = from_json(options)?;
        to_json(&self.change(py, |index, watch| inputs.sync(index, root.as_deref(), options, watch))?)
    }

    fn update(&self, py: Python<'_>, updates: &str) -> PyResult<()> {
        let updates: Vec<Update> = from_json(updates)?;
        self.change(py, |index, _| index.update(updates).map(drop))
    }

    /// The label that `labels` give each of these ids.
    fn labels_of(&self, py: Python<'_>, labels: &str, ids: Vec<String>) -> PyResult<Vec<Option<String>>> {
        let labels: GivenLabels = from_json(labels)?;
        self.read(py, |_, watch| labels.read()?.assign(ids, watch))
    }

    fn remove(&self, py: Python<'_>, ids: Vec<String>) -> PyResult<()> {
        self.change(py, |index, _| index.remove(ids).map(drop))
    }

    fn optimize(&self, py: Python<'_>) -> PyResult<u64> {
        self.change(py, |index, _| Ok(index.optimize()?.calls))
    }

    fn plan_optimize(&self) -> PyResult<String> {
        to_json(&self.0.current().plan_optimize())
    }

    fn compact(&self, py: Python<'_>) -> PyResult<u64> {
        self.change(py, |index, _| Ok(index.compact()?.calls))
    }

    fn refresh(&self, py: Python<'_>) -> PyResult<bool> {
        self.change(py, |index, _| index.refresh())
    }
}
