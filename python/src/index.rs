//! An open index, which any number of Python threads may use.

use std::path::PathBuf;

use pyo3::prelude::*;
use vindex::commands::{self, FirstCheck, GraphRequest, QueryName, QueryRequest};
use vindex::{Answer, AnyMeasure, Error, Existing, Object, QueryOptions, SharedIndex};

use crate::entries::Inputs;
use crate::measure::{Claims, Measure, check_claims, tagged_record};
use crate::watch::{Watch, from_json, to_json};

type Inner = vindex::Index<AnyMeasure>;

/// An object's id, the ids and the distances or scores of its nearest, and whether those are exact.
type GraphRow = (String, Vec<(String, Option<f64>)>, bool);

#[derive(FromPyObject)]
#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
enum Queries {
    /// With whether they have to be just one.
    New(Inputs, bool),
    Stored(Vec<String>),
}

impl Queries {
    fn watched_by(self, watch: &Watch) -> commands::Queries<'_> {
        match self {
            Self::New(inputs, true) => commands::Queries::One(inputs.watched_by(watch)),
            Self::New(inputs, false) => commands::Queries::New(inputs.watched_by(watch)),
            Self::Stored(ids) => commands::Queries::Stored(ids),
        }
    }
}

#[pyclass(frozen)]
pub struct Index {
    shared: SharedIndex<AnyMeasure>,
    is_program: bool,
}

/// Takes one answer of many.
type Each<'a> = &'a mut dyn FnMut(QueryName<'_>, &Answer) -> vindex::Result<()>;

impl Index {
    /// Each query's id, vote and answer, as JSON. An exception has those that were finished as `answers`.
    fn answers(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Inner, &Watch, Each<'_>) -> vindex::Result<()> + Send,
    ) -> PyResult<String> {
        let mut found = vec![];
        let outcome = self.read(py, |index, watch| {
            work(index, watch, &mut |query, answer| {
                found.push((query.id.to_owned(), answer.vote(), answer.clone()));
                Ok(())
            })
        });
        if let Err(error) = &outcome {
            let _ = error.value(py).setattr("answers", to_json(&found)?);
        }
        outcome.and_then(|()| to_json(&found))
    }

    fn new(index: Inner) -> Self {
        Self { is_program: Measure(index.measure().clone()).is_program(), shared: SharedIndex::new(index) }
    }

    fn read<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Inner, &Watch) -> vindex::Result<T> + Send,
    ) -> PyResult<T> {
        let watch = Watch::new();
        let index = self.shared.current().monitor(watch.clone());
        watch.run_under(self.is_program, py, || work(&index, &watch))
    }

    fn change<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Inner, &Watch) -> vindex::Result<T> + Send,
    ) -> PyResult<T> {
        let watch = Watch::new();
        let change = || self.shared.change(watch.clone(), |index| work(index, &watch));
        // A function runs on the caller's thread, and so keeps none of rayon's from queries.
        if self.is_program { watch.run_aside(py, || vindex::on_own_threads(change)) } else { watch.run(py, change) }
    }
}

#[pymethods]
impl Index {
    #[new]
    fn open(py: Python<'_>, path: PathBuf, measure: Measure, first_check: &str) -> PyResult<Self> {
        let first_check = match first_check {
            "at once" => FirstCheck::AtOnce,
            "skipped" => FirstCheck::Skipped,
            _ => FirstCheck::WhenNeeded,
        };
        let index = Watch::new().run(py, || match measure.0.require_usable() {
            Ok(()) => commands::open(&path, measure.0, first_check),
            Err(_) => Inner::open_stored(path),
        })?;
        Ok(Self::new(index))
    }

    /// The same commit, with another way to run its measure.
    fn under(&self, py: Python<'_>, measure: Measure) -> PyResult<Self> {
        let index = Watch::new().run(py, || self.shared.current().with_measure(measure.0))?;
        Ok(Self::new(index))
    }

    /// The same commit, with another way to call its measure.
    fn calling(&self, calling: &str) -> PyResult<Self> {
        Ok(Self::new(commands::calling(self.shared.current(), from_json(calling)?)))
    }

    fn failed(&self, py: Python<'_>) -> PyResult<String> {
        to_json(&self.read(py, |index, _| vindex::failed(index))?)
    }

    fn retry_failed(&self, py: Python<'_>) -> PyResult<u64> {
        self.change(py, |index, _| Ok(vindex::retry_failed(index)?.calls))
    }

    fn check_claims(&self, claims: Claims) -> PyResult<()> {
        check_claims(claims, self.shared.current().spec())
    }

    fn __len__(&self) -> usize {
        self.shared.current().len()
    }

    #[getter]
    fn similarity(&self) -> bool {
        self.shared.current().spec().similarity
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
        self.read(py, |index, _| commands::export(index, &output).map(drop))
    }

    fn query(&self, py: Python<'_>, queries: Queries, wanted: &str, page: Option<PathBuf>) -> PyResult<String> {
        let options = from_json(wanted)?;
        self.answers(py, |index, watch, each| {
            commands::query(index, QueryRequest { queries: queries.watched_by(watch), options, page }, each)
        })
    }

    /// The groups, and whether they are exact.
    fn groups(&self, py: Python<'_>, wanted: &str) -> PyResult<(Vec<Vec<String>>, bool)> {
        let wanted: QueryOptions = from_json(wanted)?;
        let mut groups = vec![];
        let is_exact = self.read(py, |index, _| {
            index.query(&wanted)?.groups(|ids| {
                groups.push(ids);
                Ok(())
            })
        })?;
        Ok((groups, is_exact))
    }

    fn plan_graph(&self, py: Python<'_>, wanted: &str) -> PyResult<String> {
        let options = from_json(wanted)?;
        to_json(&self.read(py, |index, _| index.query(&options)?.plan_graph())?)
    }

    /// What [`query`](Self::query) gives, for every stored object.
    fn graph_answers(&self, py: Python<'_>, wanted: &str, graphml: Option<PathBuf>) -> PyResult<String> {
        let request = GraphRequest { options: from_json(wanted)?, graphml };
        self.answers(py, |index, _, each| commands::graph(index, request, each))
    }

    fn graph(&self, py: Python<'_>, wanted: &str, graphml: Option<PathBuf>) -> PyResult<Vec<GraphRow>> {
        let request = GraphRequest { options: from_json(wanted)?, graphml };
        // The shortest decimal is what an answer has: 0.3, where widening would give 0.30000001.
        let value = |neighbor: &vindex::Neighbor| neighbor.measured()?.to_string().parse().ok();
        let mut rows = vec![];
        self.read(py, |index, _| {
            commands::graph(index, request, |query, answer| {
                let neighbors = answer.neighbors.iter().map(|neighbor| (neighbor.id.clone(), value(neighbor)));
                rows.push((query.id.to_owned(), neighbors.collect(), answer.exact));
                Ok(())
            })
        })?;
        Ok(rows)
    }

    fn evaluate(&self, py: Python<'_>, test_set: Option<Inputs>, scoring: &str) -> PyResult<String> {
        let scoring = from_json(scoring)?;
        to_json(&self.read(py, |index, watch| {
            commands::evaluate(index, test_set.map(|inputs| inputs.watched_by(watch)), &scoring)
        })?)
    }

    fn report(&self, py: Python<'_>, page: PathBuf, map: Option<PathBuf>, scoring: &str) -> PyResult<()> {
        let scoring = from_json(scoring)?;
        self.read(py, |index, _| commands::report(index, &page, map.as_deref(), &scoring))
    }

    fn insert(&self, py: Python<'_>, inputs: Inputs, replace: bool) -> PyResult<u64> {
        let existing = if replace { Existing::Replace } else { Existing::Refuse };
        let (summary, _) =
            self.change(py, |index, watch| commands::insert(index, inputs.watched_by(watch), existing))?;
        Ok(summary.calls)
    }

    fn sync(&self, py: Python<'_>, inputs: Inputs, root: Option<PathBuf>, options: &str) -> PyResult<String> {
        let options = from_json(options)?;
        let sync = |index: &mut Inner, watch: &Watch| {
            commands::sync(index, inputs.watched_by(watch), root.as_deref(), options)
        };
        to_json(&self.change(py, sync)?)
    }

    fn update(&self, py: Python<'_>, request: &str) -> PyResult<()> {
        let request = from_json(request)?;
        self.change(py, |index, _| commands::update(index, request).map(drop))
    }

    fn remove(&self, py: Python<'_>, ids: Vec<String>) -> PyResult<()> {
        self.change(py, |index, _| index.remove(ids).map(drop))
    }

    fn optimize(&self, py: Python<'_>) -> PyResult<u64> {
        self.change(py, |index, _| Ok(index.optimize()?.calls))
    }

    fn plan_optimize(&self) -> PyResult<String> {
        to_json(&self.shared.current().plan_optimize())
    }

    fn compact(&self, py: Python<'_>) -> PyResult<u64> {
        self.change(py, |index, _| Ok(index.compact()?.calls))
    }

    fn refresh(&self, py: Python<'_>) -> PyResult<bool> {
        self.change(py, |index, _| index.refresh())
    }
}
