//! Queries with objects that are not in the index.

use super::answer::{Answer, Mode};
use super::request::{Query, TOGETHER};
use crate::build::check_distances;
use crate::distances::Meter;
use crate::error::{Error, Result};
use crate::graph::Link;
use crate::measure::Measure;
use crate::search::drive;

impl<M: Measure> Query<'_, M> {
    /// Answers for one object.
    pub fn to(&self, object: &M::Object) -> Result<Answer> {
        self.to_each(&[("the query", object)]).map(|mut answers| answers.remove(0))
    }

    /// Answers for many objects, using all threads. Their names serve in error messages.
    pub fn to_each(&self, objects: &[(&str, &M::Object)]) -> Result<Vec<Answer>> {
        let (index, prepared) = (self.index, self.prepare()?);
        if index.spec().is_matrix() {
            return Err(Error::invalid(
                "this index was built from a matrix and has no measure, so a query has to bring its \"distances\"",
            ));
        }
        index.check_once()?;
        let mut answers = vec![];
        for objects in objects.chunks(TOGETHER) {
            // A query is compared in the form that it would be stored in.
            let stored = |&(name, object)| {
                let stored = index.measure().encode(object).and_then(|bytes| index.measure().decode(&bytes));
                Ok((name, stored.map_err(|cause| Error::placed(name, cause))?))
            };
            let queries = objects.iter().map(stored).collect::<Result<Vec<_>>>()?;
            let operands = index.operands(&queries);
            let number = |place: usize| (operands.catalog.len() + place) as u32;
            let mut searches =
                queries.iter().map(|_| self.search(&prepared, None, self.mode)).collect::<Result<Vec<_>>>()?;
            drive(&mut searches, &Meter::new(&operands, &*index.monitor), |place, node| (number(place), node))?;
            for (place, search) in searches.iter().enumerate() {
                self.check_triangles(&prepared, number(place), search, &operands)?;
                answers.push(self.answer(search, search.calls() as u64)?);
            }
        }
        Ok(answers)
    }

    /// Answers for an object that is known by its distances to stored ones, at no calls. With all
    /// of them the answer is exact; otherwise those to the vantage objects rank it.
    pub fn to_distances(&self, name: &str, distances: &[(String, f64)]) -> Result<Answer> {
        let (contents, mut prepared) = (&self.index.snapshot().contents, self.prepare()?);
        let mut known = vec![];
        for (id, distance) in check_distances(name, distances)? {
            known.extend(contents.find(id)?.map(|node| Link { node, distance }));
        }
        for vantage in &mut prepared.vantages {
            *vantage = vantage.filter(|&node| !contents.graph.removed.contains(node));
        }
        let mut search = self.search(&prepared, None, Mode::Exact)?.knowing(known.iter().copied());
        if !search.knows_all() && (self.mode == Mode::Exact || self.radius.is_some()) {
            return Err(Error::input(
                name,
                "an exact answer, or one within a radius, needs its distance to every object",
            ));
        }
        if !search.knows_all() || self.mode == Mode::VantageOnly {
            if let Some(node) = self.chosen(&prepared).find(|&node| known.iter().all(|link| link.node != node)) {
                let id = contents.catalog.listing(node)?.id;
                let cause = format!("its distance to the vantage object {id:?} is missing");
                return Err(Error::input(name, cause).remedied("[info] lists them all"));
            }
            search = self.search(&prepared, None, Mode::VantageOnly)?.knowing(known);
            return self.answer(&search, 0);
        }
        self.answer(&search, 0).map(|answer| Answer { exact: true, ..answer })
    }
}
