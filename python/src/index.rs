//! An open index, which any number of Python threads may use.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use vindex::input::Labels;
use vindex::{Answer, Error, Existing, Object, QueryOptions, Update, Vote};

use crate::entries::Inputs;
use crate::measure::Measure;
use crate::watch::{Watch, from_json, to_json};

type Inner = vindex::Index<Measure>;

fn with_vote(answer: Answer) -> (Vote, Answer) {
    (answer.vote(), answer)
}

#[pyclass(frozen)]
pub struct Index(Mutex<Inner>);

impl Index {
    /// The lock is never held across work, so it cannot deadlock with the GIL.
    fn current(&self) -> Inner {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn read<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(Inner, &Arc<Watch>) -> vindex::Result<T> + Send,
    ) -> PyResult<T> {
        let watch = Watch::new();
        watch.run(py, || work(self.current().monitor(watch.clone()), &watch))
    }

    fn change<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Inner, &Watch) -> vindex::Result<T> + Send,
    ) -> PyResult<T> {
        static SWAP: Mutex<()> = Mutex::new(());
        self.read(py, |mut index, watch| {
            let result = work(&mut index, watch)?;
            // Another thread's later commit must not be replaced by this one.
            let _one_at_a_time = SWAP.lock().unwrap_or_else(PoisonError::into_inner);
            index.refresh()?;
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = index;
            Ok(result)
        })
    }
}

#[pymethods]
impl Index {
    #[new]
    fn open(py: Python<'_>, path: PathBuf, measure: Measure, is_just_built: bool) -> PyResult<Self> {
        let index = Watch::new().run(py, || Inner::open(path, measure))?;
        Ok(Self(Mutex::new(if is_just_built { index.already_checked() } else { index })))
    }

    /// Measures a few known pairs again, unless opening has done so.
    fn recheck_measure(&self, py: Python<'_>) -> PyResult<()> {
        self.read(py, |index, _| if index.calls_to_open() > 0 { Ok(()) } else { index.recheck_measure().map(drop) })
    }

    fn __len__(&self) -> usize {
        self.current().len()
    }

    #[getter]
    fn similarity(&self) -> bool {
        self.current().spec().similarity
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

    /// The label, meta, hint and payload as JSON, and the bytes of a callable's object.
    fn get(&self, py: Python<'_>, id: &str) -> PyResult<(String, Option<Vec<u8>>)> {
        let entry = self.read(py, |index, _| index.get(id)?.ok_or_else(|| Error::UnknownId(id.into())))?;
        let json = to_json(&(&entry.label, entry.meta_json(), &entry.hint, entry.object.to_json()))?;
        Ok((json, if let Object::Opaque(bytes) = entry.object { Some(bytes) } else { None }))
    }

    /// The answer and its vote.
    fn query(&self, py: Python<'_>, inputs: Inputs, wanted: &str) -> PyResult<String> {
        let wanted: QueryOptions = from_json(wanted)?;
        to_json(&self.read(py, |index, watch| {
            let entries = inputs.following(&index).entries(&index.measure().inner, false, watch, Ok)?;
            match &entries.take(2).collect::<vindex::Result<Vec<_>>>()?[..] {
                [entry] => index.query(&wanted)?.to_entry(entry).map(with_vote),
                _ => Err(Error::input("the query", "its file has to hold just one object")),
            }
        })?)
    }

    fn query_id(&self, py: Python<'_>, id: &str, wanted: &str) -> PyResult<String> {
        let wanted: QueryOptions = from_json(wanted)?;
        to_json(&self.read(py, |index, _| index.query(&wanted)?.to_id(id).map(with_vote))?)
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

    fn evaluate(
        &self,
        py: Python<'_>,
        tests: Option<Inputs>,
        wanted: &str,
        sample: (Option<usize>, u64),
    ) -> PyResult<String> {
        let wanted: QueryOptions = from_json(wanted)?;
        to_json(&self.read(py, |index, watch| {
            let mut options = vindex::eval::Options::new(wanted.k.unwrap_or_default());
            (options.mode, (options.queries, options.seed)) = (wanted.mode()?, sample);
            options.rerank = wanted.rerank;
            let Some(tests) = tests else { return index.evaluate(&options) };
            let tests = tests
                .following(&index)
                .entries(&index.measure().inner, false, watch, |files| Ok(files.labelled_like(&index)))?;
            index.evaluate_with(&tests.collect::<vindex::Result<Vec<_>>>()?, &options)
        })?)
    }

    /// Each object's id, with the ids and the distances or scores of its nearest.
    #[expect(clippy::type_complexity)]
    fn graph(&self, py: Python<'_>, wanted: &str) -> PyResult<Vec<(String, Vec<(String, Option<f32>)>)>> {
        let (wanted, mut rows): (QueryOptions, _) = (from_json(wanted)?, vec![]);
        self.read(py, |index, _| {
            index.query(&wanted)?.to_all(|id, answer| {
                rows.push((
                    id.to_owned(),
                    answer.neighbors.into_iter().map(|neighbor| (neighbor.id.clone(), neighbor.measured())).collect(),
                ));
                Ok(())
            })
        })?;
        Ok(rows)
    }

    fn insert(&self, py: Python<'_>, inputs: Inputs, replace: bool) -> PyResult<u64> {
        self.change(py, |index, watch| {
            let (before, existing) = (index.clone(), if replace { Existing::Replace } else { Existing::Refuse });
            let entries = inputs
                .following(&before)
                .entries(&before.measure().inner, false, watch, |files| files.joining(&before))?;
            Ok(index.try_insert(entries, existing)?.calls)
        })
    }

    fn sync(
        &self,
        py: Python<'_>,
        inputs: Inputs,
        root: Option<PathBuf>,
        force: bool,
        is_dry: bool,
    ) -> PyResult<String> {
        to_json(&self.change(py, |index, watch| {
            index.refresh()?;
            let before = index.clone();
            let entries = inputs.for_sync(&before, root.as_deref(), is_dry, watch)?;
            if is_dry { index.plan_sync(entries) } else { index.sync(entries, force) }
        })?)
    }

    fn update(&self, py: Python<'_>, updates: &str) -> PyResult<()> {
        let updates: Vec<Update> = from_json(updates)?;
        self.change(py, |index, _| index.update(updates).map(drop))
    }

    /// The label that a file gives each of these ids.
    fn labels_in(
        &self,
        py: Python<'_>,
        file: PathBuf,
        column: Option<&str>,
        ids: Vec<String>,
    ) -> PyResult<Vec<Option<String>>> {
        self.read(py, |_, watch| Labels::read(&file, column)?.assign(ids, &**watch))
    }

    fn remove(&self, py: Python<'_>, ids: Vec<String>) -> PyResult<()> {
        self.change(py, |index, _| index.remove(ids).map(drop))
    }

    fn optimize(&self, py: Python<'_>) -> PyResult<u64> {
        self.change(py, |index, _| Ok(index.optimize()?.calls))
    }

    fn compact(&self, py: Python<'_>) -> PyResult<u64> {
        self.change(py, |index, _| Ok(index.compact()?.calls))
    }

    fn refresh(&self, py: Python<'_>) -> PyResult<bool> {
        self.change(py, |index, _| index.refresh())
    }
}
