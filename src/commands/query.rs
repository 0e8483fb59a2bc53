//! `query`, and with it `classify`.

use std::path::Path;

use super::inputs::{Inputs, Objects};
use crate::build::Entry;
use crate::builtin::{AnyMeasure, Object};
use crate::error::{Error, Result};
use crate::index::{Answer, Index, Query, QueryOptions};

/// New objects that are searched for together.
const BATCH: usize = 256;

/// The objects whose neighbours are sought.
pub enum Queries<'a> {
    /// The stored objects with these ids.
    Stored(Vec<String>),
    /// New objects. The measure is checked after the last.
    New(Inputs<'a>),
    /// Inputs that have to hold just one object. A host sends many such queries, so the handle checks the measure
    /// only now and then.
    One(Inputs<'a>),
}

impl Default for Queries<'_> {
    fn default() -> Self {
        Self::Stored(vec![])
    }
}

/// What to [`query`].
#[derive(Default)]
pub struct QueryRequest<'a> {
    /// Whose neighbours are sought.
    pub queries: Queries<'a>,
    /// Which neighbours, and how.
    pub options: QueryOptions,
    /// A page to write, which shows each query beside its answer.
    #[cfg(feature = "report")]
    pub page: Option<std::path::PathBuf>,
}

/// Which query an answer is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueryName<'a> {
    /// Its id.
    pub id: &'a str,
    /// Its own label.
    pub label: Option<&'a str>,
}

impl<'a> QueryName<'a> {
    pub(super) fn of_stored(index: &'a Index<AnyMeasure>, id: &'a str) -> Result<Self> {
        Ok(Self { id, label: index.snapshot().contents.catalog.listing(index.node(id)?)?.label })
    }
}

/// Hands each query's answer to `each`, in the order of the queries. If the measure fails, `each` first gets the
/// answers that are finished.
pub fn query(
    index: &Index<AnyMeasure>,
    search: QueryRequest<'_>,
    mut each: impl FnMut(QueryName<'_>, &Answer) -> Result<()>,
) -> Result<()> {
    #[cfg(feature = "report")]
    if let Some(page) = &search.page {
        return query_with_page(index, search.queries, &search.options, page, each);
    }
    answer_all(index, search.queries, &search.options, |name, _, answer| each(name, answer))
}

#[cfg(feature = "report")]
fn query_with_page(
    index: &Index<AnyMeasure>,
    mut queries: Queries<'_>,
    options: &QueryOptions,
    path: &Path,
    mut each: impl FnMut(QueryName<'_>, &Answer) -> Result<()>,
) -> Result<()> {
    use std::io::Write;

    let page = crate::report::page_at(path)?;
    if let Queries::New(inputs) | Queries::One(inputs) = &mut queries {
        inputs.options.outputs.push(path.to_owned());
    }
    let mut shown = vec![];
    answer_all(index, queries, options, |name, new_entry, answer| {
        let entry = match new_entry {
            Some(entry) => entry.clone(),
            None => index.entry(index.node(name.id)?)?,
        };
        shown.push((entry, answer.clone()));
        each(name, answer)
    })?;
    let html = crate::report::answers_at(page.folder(), index, &shown)?;
    page.write(|file| file.write_all(html.as_bytes()))
}

/// `each` also gets the query's entry, if that is a new object.
fn answer_all(
    index: &Index<AnyMeasure>,
    queries: Queries<'_>,
    options: &QueryOptions,
    mut each: impl FnMut(QueryName<'_>, Option<&Entry<Object>>, &Answer) -> Result<()>,
) -> Result<()> {
    if options.labelled && index.labels()?.is_empty() {
        return Err(Error::invalid("no object of the index has a label").remedied("give some with [update]"));
    }
    let query = index.query(options)?;
    match queries {
        Queries::Stored(ids) => {
            ids.iter().try_for_each(|id| each(QueryName::of_stored(index, id)?, None, &query.to_id(id)?))
        }
        Queries::One(inputs) => {
            let entries = inputs.read_as_queries(index)?.take(2).collect::<Result<Vec<_>>>()?;
            if entries.len() != 1 {
                return Err(Error::input("the query", "its file has to hold just one object")
                    .remedied("[query-many] takes more"));
            }
            answer_new(&query, &entries, &mut each)
        }
        Queries::New(mut inputs) => {
            // A program at the other end of a pipe may wait for each answer.
            inputs.options.interactive =
                matches!(&inputs.objects, Objects::Files(paths) if paths.iter().all(|path| path == Path::new("-")));
            let batch_size = if inputs.options.interactive { 1 } else { BATCH };
            // An empty list in memory has an empty list of answers. An empty file is more likely a mistake.
            let mut lacks_objects = matches!(inputs.objects, Objects::Files(_));
            let mut entries = inputs.read_as_queries(index)?;
            loop {
                let batch = entries.by_ref().take(batch_size).collect::<Result<Vec<_>>>()?;
                if batch.is_empty() {
                    break;
                }
                answer_new(&query, &batch, &mut each)?;
                lacks_objects = false;
            }
            if lacks_objects {
                return Err(Error::invalid("the input holds no object to query with"));
            }
            index.check_answers()
        }
    }
}

fn answer_new(
    query: &Query<'_, AnyMeasure>,
    entries: &[Entry<Object>],
    each: &mut impl FnMut(QueryName<'_>, Option<&Entry<Object>>, &Answer) -> Result<()>,
) -> Result<()> {
    let mut answers = vec![];
    let outcome = query.answer_into(entries, &mut answers);
    for (place, answer) in answers {
        let entry = &entries[place];
        each(QueryName { id: &entry.id, label: entry.label.as_deref() }, Some(entry), &answer)?;
    }
    outcome
}
