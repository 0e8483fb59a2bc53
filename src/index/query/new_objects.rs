//! Queries with objects that are not in the index.

use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::answer::{Answer, Mode};
use super::request::{Prepared, Query, TOGETHER};
use crate::build::{Entry, check_distances, hint_for};
use crate::distances::Meter;
use crate::error::{Error, Result};
use crate::graph::Link;
use crate::hints::Lead;
use crate::measure::Measure;
use crate::search::drive;

/// An object with its name and its hint.
type Hinted<'a, O> = (&'a str, &'a O, Option<&'a [f32]>);

impl<M: Measure> Query<'_, M> {
    /// Answers for one object.
    pub fn to(&self, object: &M::Object) -> Result<Answer> {
        self.to_each(&[("the query", object)]).map(|mut answers| answers.remove(0))
    }

    /// Answers for many objects, using all threads. Their names serve in error messages.
    pub fn to_each(&self, objects: &[(&str, &M::Object)]) -> Result<Vec<Answer>> {
        self.to_hinted(&objects.iter().map(|&(name, object)| (name, object, None)).collect::<Vec<_>>())
    }

    /// Answers for an entry: its object with its hint, or in an index of a matrix its distances.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("index");
    /// use vindex::{Builder, Entry, Index};
    /// let gap = vindex::measure::from_fn("gap/1", |a: &f64, b: &f64| Ok((a - b).abs()));
    /// let entry = |value: f64| Entry::new(value.to_string(), value).hint([value.round() as f32]);
    /// Builder::new(gap.clone()).build(&path, (0..50).map(f64::from).map(entry))?;
    /// assert_eq!(Index::open(&path, gap)?.nearest(1).to_entry(&entry(41.2))?.neighbors[0].id, "41");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_entry(&self, entry: &Entry<M::Object>) -> Result<Answer> {
        self.to_entries(std::slice::from_ref(entry)).map(|mut answers| answers.remove(0))
    }

    /// The same for many, using all threads.
    pub fn to_entries(&self, entries: &[Entry<M::Object>]) -> Result<Vec<Answer>> {
        if self.index.spec().is_matrix() {
            return entries.iter().map(|entry| self.to_distances(&entry.id, &entry.distances)).collect();
        }
        self.to_hinted(
            &entries.iter().map(|entry| (&*entry.id, &entry.object, entry.hint.as_deref())).collect::<Vec<_>>(),
        )
    }

    fn to_hinted(&self, objects: &[Hinted<'_, M::Object>]) -> Result<Vec<Answer>> {
        let (index, prepared) = (self.index, self.prepare()?);
        if index.spec().is_matrix() {
            return Err(Error::invalid(
                "this index was built from a matrix and has no measure, so a query has to bring its \"distances\"",
            ));
        }
        index.check_once()?;
        let mut answers = vec![];
        for objects in objects.chunks(TOGETHER) {
            let queries =
                objects.iter().map(|&(name, object, _)| index.as_stored(name, object)).collect::<Result<Vec<_>>>()?;
            let operands = index.operands(&queries);
            let number = |place: usize| (operands.catalog.len() + place) as u32;
            let leads = self.leads(&prepared, objects)?;
            let searches = leads.iter().map(|lead| self.led_search(&prepared, None, self.mode, lead.as_ref()));
            let mut searches = searches.collect::<Result<Vec<_>>>()?;
            let meter = Meter::new(&operands, &*index.monitor);
            drive(&mut searches, &meter, |place, node| (number(place), node))?;
            index.note_query_calls(meter.calls())?;
            for (place, search) in searches.iter().enumerate() {
                self.check_triangles(&prepared, number(place), search, &operands)?;
                answers.push(self.answer(search, search.calls() as u64)?);
            }
        }
        Ok(answers)
    }

    /// A faulty hint is an error even where the search would not read it.
    fn leads(&self, prepared: &Prepared, objects: &[Hinted<'_, M::Object>]) -> Result<Vec<Option<Lead>>> {
        let (index, space) = (self.index, self.space_for_leads(prepared)?);
        let form = &index.snapshot().manifest.hints;
        if let Some((name, ..)) = objects.iter().find(|(.., hint)| space.is_some() && !form.is_own && hint.is_none())
            && !index.state.has_missed_hint.swap(true, Relaxed)
        {
            index.monitor.notice(&format!("{name:?} has no hint, with which a query would take fewer calls"));
        }
        let lead = |&(name, object, brought): &Hinted<'_, M::Object>| {
            let is_read = space.is_some() || brought.is_some();
            let hint = if is_read { hint_for(form, index.measure(), (name, object), brought)? } else { None };
            space.map_or(Ok(None), |space| space.lead(hint.as_deref()))
        };
        objects.par_iter().map(lead).collect::<Vec<_>>().into_iter().collect()
    }

    /// Answers for an object that is known by its distances to stored ones, at no calls. With all
    /// of them the answer is exact; otherwise those to the vantage objects rank it.
    pub fn to_distances(&self, name: &str, distances: &[(String, f64)]) -> Result<Answer> {
        let (contents, mut prepared) = (&self.index.snapshot().contents, self.prepare()?);
        let mut known = vec![];
        for (id, distance) in check_distances(name, distances, self.index.spec().values())? {
            known.extend(contents.find(id)?.map(|node| Link { node, distance }));
        }
        for vantage in &mut prepared.vantages {
            *vantage = vantage.filter(|&node| !contents.graph.removed.contains(node));
        }
        let mut search = self.search(&prepared, None, Mode::Exact)?.knowing(known.iter().copied());
        if !search.knows_all() && (self.mode == Mode::Exact || self.limit().is_some() || self.reranks) {
            return Err(Error::input(
                name,
                "an answer that is exact, re-ranked or within a radius needs its distance to every object",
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
        self.answer(&search, 0).map(|answer| Answer { exact: !self.reranks, ..answer })
    }
}
