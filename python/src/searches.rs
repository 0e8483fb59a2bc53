//! Queries, graphs and scoring, as plain data for the Python half.

use std::io::Write;
use std::path::Path;

use pyo3::prelude::*;
use vindex::{Answer, AnyMeasure, Error, Index, QueryOptions, Result, Vote, eval, report};

use crate::entries::Inputs;
use crate::watch::{Watch, from_json};

/// Queries that are held at a time.
const BATCH: usize = 256;

#[derive(FromPyObject)]
#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Queries {
    /// With whether they have to be just one.
    New(Inputs, bool),
    Stored(Vec<String>),
}

/// Each query's id, vote and answer. They are also shown on a `page`, if one is named.
pub fn answer(
    index: &Index<AnyMeasure>,
    queries: Queries,
    wanted: &QueryOptions,
    page: Option<&Path>,
    watch: &Watch,
) -> Result<Vec<(String, Vote, Answer)>> {
    let outputs = page.map(Path::to_owned);
    let (page, query) = (page.map(report::page_at).transpose()?, index.query(wanted)?);
    let (mut answers, mut shown) = (vec![], vec![]);
    let mut deliver = |entry: vindex::Entry<_>, answer: Answer| {
        answers.push((entry.id.clone(), answer.vote(), answer.clone()));
        shown.extend(page.is_some().then_some((entry, answer)));
    };
    match queries {
        Queries::Stored(ids) => {
            for id in ids {
                let answer = query.to_id(&id)?;
                deliver(index.get(&id)?.ok_or(Error::UnknownId(id))?, answer);
            }
        }
        Queries::New(inputs, is_one) => {
            let mut entries = inputs.beside_outputs(outputs).beside(index, watch)?;
            loop {
                let batch = entries.by_ref().take(if is_one { 2 } else { BATCH }).collect::<Result<Vec<_>>>()?;
                if is_one && batch.len() != 1 {
                    return Err(Error::input(
                        "the query",
                        "its file has to hold just one object; `query_many` takes more",
                    ));
                }
                let (found, is_last) = (query.to_entries(&batch)?, batch.len() < BATCH);
                batch.into_iter().zip(found).for_each(|(entry, answer)| deliver(entry, answer));
                if is_last {
                    break;
                }
            }
            if !is_one {
                index.check_answers()?;
            }
        }
    }
    if let Some(page) = page {
        let html = report::answers_at(page.folder(), index, &shown)?;
        page.write(|file| file.write_all(html.as_bytes()))?;
    }
    Ok(answers)
}

/// An object's id, the ids and the distances or scores of its nearest, and whether those are exact.
pub type Row = (String, Vec<(String, Option<f64>)>, bool);

pub fn graph(index: &Index<AnyMeasure>, wanted: &QueryOptions) -> Result<Vec<Row>> {
    let mut rows = vec![];
    index.query(wanted)?.to_all(|id, answer| {
        // The shortest decimal is what an answer has: 0.3, where widening would give 0.30000001.
        let value = |neighbor: &vindex::Neighbor| neighbor.measured()?.to_string().parse().ok();
        let neighbors = answer.neighbors.iter().map(|neighbor| (neighbor.id.clone(), value(neighbor)));
        rows.push((id.to_owned(), neighbors.collect(), answer.exact));
        Ok(())
    })?;
    Ok(rows)
}

/// The searches' options, and then `queries`, `seed`, `include_query` and `all_pairs`.
#[derive(FromPyObject)]
pub struct Scoring(#[pyo3(from_py_with = wanted)] QueryOptions, Option<usize>, u64, bool, bool);

fn wanted(json: &Bound<'_, PyAny>) -> PyResult<QueryOptions> {
    from_json(&json.extract::<String>()?)
}

impl Scoring {
    pub fn options(&self) -> Result<eval::Options> {
        let Self(wanted, queries, seed, include_query, all_pairs) = self;
        let mut options = eval::Options::new(wanted.k.unwrap_or_default());
        (options.mode, options.rerank, options.queries, options.seed) =
            (wanted.mode()?, wanted.rerank, *queries, *seed);
        (options.include_query, options.all_pairs) = (*include_query, *all_pairs);
        options.trust_hints = wanted.trust_hints;
        Ok(options)
    }
}
