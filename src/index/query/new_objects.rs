//! Queries with objects that are not in the index.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::answer::{Answer, Mode};
use super::request::{Prepared, Query, TOGETHER};
use crate::build::{Entry, checked_values, hint_for};
use crate::builtin::is_matrix;
use crate::distances::Meter;
use crate::error::{Error, Result};
use crate::hints::Shortlist;
use crate::index::handle::Index;
use crate::measure::{Measure, Measured, Node, Oracle, Value};
use crate::search::{Search, drive};

/// What a search needs of a new object.
struct NewObject<'a, O> {
    name: &'a str,
    object: &'a O,
    hint: Option<&'a [f32]>,
}

impl<M: Measure> Query<'_, M> {
    /// Answers for one object.
    pub fn to(&self, object: &M::Object) -> Result<Answer> {
        if is_matrix(self.index.spec()) {
            return Err(Error::invalid(
                "this index was built from a matrix and has no measure, so a query has to bring its \"distances\"",
            ));
        }
        let mut answers = vec![];
        self.measure_and_answer(&[NewObject { name: "the query", object, hint: None }], &mut answers)?;
        Ok(answers.remove(0).1)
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

    /// Answers for many entries, using all threads.
    pub fn to_entries(&self, entries: &[Entry<M::Object>]) -> Result<Vec<Answer>> {
        let mut answers = vec![];
        self.answer_into(entries, &mut answers)?;
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }

    /// Adds each answer to `answers`, with the place of its entry. After an error, those that were finished are there.
    pub(crate) fn answer_into(&self, entries: &[Entry<M::Object>], answers: &mut Vec<(usize, Answer)>) -> Result<()> {
        if is_matrix(self.index.spec()) {
            for (place, entry) in entries.iter().enumerate() {
                answers.push((place, self.to_distances(&entry.id, &entry.distances)?));
            }
            return Ok(());
        }
        let objects = entries.iter().map(|it| NewObject { name: &it.id, object: &it.object, hint: it.hint.as_deref() });
        self.measure_and_answer(&objects.collect::<Vec<_>>(), answers)
    }

    fn measure_and_answer(
        &self,
        objects: &[NewObject<'_, M::Object>],
        answers: &mut Vec<(usize, Answer)>,
    ) -> Result<()> {
        let index = self.index;
        let prepared = self.prepare(objects.len())?;
        index.check_once()?;
        for (first, objects) in (0..).step_by(TOGETHER).zip(objects.chunks(TOGETHER)) {
            let queries =
                objects.iter().map(|new| index.as_stored(new.name, new.object)).collect::<Result<Vec<_>>>()?;
            let operands = index.operands(&queries);
            let query_node = |place: usize| (operands.catalog.len() + place) as Node;
            let shortlists = self.shortlists(&prepared, objects)?;
            let searches =
                shortlists.iter().map(|shortlist| self.search(&prepared, None, self.mode, shortlist.as_ref()));
            let mut searches = searches.collect::<Result<Vec<_>>>()?;
            // No ledger is needed, since nothing is known of a new object, and nothing is kept.
            let meter = Meter::new(&operands, &*index.monitor);
            let driven = drive(&mut searches, &meter, |place, node| (query_node(place), node));
            if driven.is_ok() {
                index.note_query_calls(meter.calls())?;
            }
            for (place, search) in searches.iter().enumerate().filter(|(_, search)| search.is_done()) {
                self.check_triangles(&prepared, query_node(place), search, &operands)?;
                answers.push((first + place, self.answer(search, search.calls() as u64)?));
            }
            driven?;
            meter.failures.conclude(&operands, &*index.monitor)?;
        }
        Ok(())
    }

    /// A faulty hint is an error even where the search would not read it.
    fn shortlists(&self, prepared: &Prepared, objects: &[NewObject<'_, M::Object>]) -> Result<Vec<Option<Shortlist>>> {
        let index = self.index;
        let space = self.space_for_shortlists(prepared, self.mode)?;
        let form = &index.snapshot().manifest.hints;
        if space.is_some()
            && !form.is_own
            && let Some(NewObject { name, .. }) = objects.iter().find(|new| new.hint.is_none())
            && !index.state.has_missed_hint.swap(true, Relaxed)
        {
            index.monitor.notice(&format!("{name:?} has no hint, with which a query would take fewer calls"));
        }
        let shortlist = |new: &NewObject<'_, M::Object>| {
            let is_read = space.is_some() || new.hint.is_some();
            let hint = if is_read { hint_for(form, index.measure(), new.name, new.object, new.hint)? } else { None };
            space.map_or(Ok(None), |space| space.shortlist(hint.as_deref()))
        };
        // All are collected first, so that the error is that of the first faulty one.
        objects.par_iter().map(shortlist).collect::<Vec<_>>().into_iter().collect()
    }

    /// Ends a search that has been given all that its query lists, if the pairs that are not listed are no match.
    pub(super) fn ended_if_rest_is_no_match<'s>(&self, search: Search<'s>) -> Result<Search<'s>> {
        if self.index.spec().lists_only_matches { search.knowing_all_matches() } else { Ok(search) }
    }

    /// Answers for an object that is known by its distances to stored ones, at no calls. With all
    /// of them the answer is exact; otherwise those to the vantage objects rank it.
    fn to_distances(&self, name: &str, distances: &[(String, f64)]) -> Result<Answer> {
        let contents = &self.index.snapshot().contents;
        let prepared = self.prepare(1)?;
        let mut known = vec![];
        for (id, value) in checked_values(name, distances, self.index.spec().values())? {
            known.extend(contents.find(id)?.map(|node| Measured { node, value }));
        }
        let search = self.search(&prepared, None, Mode::Exact, None)?.knowing(known.iter().copied());
        let search = self.ended_if_rest_is_no_match(search)?;
        if search.knows_all() && self.mode != Mode::VantageOnly {
            return self.answer(&search, 0).map(|answer| Answer { exact: !answer.reranked, ..answer });
        } else if self.needs_whole_row() {
            let cause = "an answer that is exact, re-ranked or within a radius needs its distance to every object";
            return Err(Error::input(name, cause));
        } else if let Some(node) = self.chosen(&prepared).find(|&node| known.iter().all(|other| other.node != node)) {
            let cause =
                format!("its distance to the vantage object {:?} is missing", contents.catalog.listing(node)?.id);
            return Err(Error::input(name, cause).remedied("[info] lists them all"));
        }
        self.answer(&self.search(&prepared, None, Mode::VantageOnly, None)?.knowing(known), 0)
    }
}

impl<M: Measure> Index<M> {
    /// The values from each of these new objects to each of the `nodes`, one object after the other.
    pub(crate) fn values_from(&self, entries: &[&Entry<M::Object>], nodes: &[Node]) -> Result<Vec<Value>> {
        if is_matrix(self.spec()) {
            let mut values = vec![];
            for entry in entries {
                let brought: HashMap<_, _> =
                    checked_values(&entry.id, &entry.distances, self.spec().values())?.into_iter().collect();
                for &node in nodes {
                    let id = self.snapshot().contents.catalog.listing(node)?.id;
                    let missing = || Error::input(&entry.id, format!("its distance to {id:?} is missing"));
                    let unlisted = self.spec().lists_only_matches.then_some(Value::NO_MATCH);
                    values.push(brought.get(id).copied().or(unlisted).ok_or_else(missing)?);
                }
            }
            return Ok(values);
        }
        let queries =
            entries.iter().map(|entry| self.as_stored(&entry.id, &entry.object)).collect::<Result<Vec<_>>>()?;
        let operands = self.operands(&queries);
        let query_nodes = (operands.catalog.len() as Node..).take(queries.len());
        let pairs: Vec<_> = query_nodes.flat_map(|query| nodes.iter().map(move |&node| (query, node))).collect();
        let meter = Meter::new(&operands, &*self.monitor);
        let values = meter.values_with_progress(&pairs, &*self.monitor)?;
        meter.failures.conclude(&operands, &*self.monitor)?;
        self.note_query_calls(pairs.len() as u64).map(|()| values)
    }
}
