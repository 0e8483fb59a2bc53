//! `query` and `classify`, which take the same queries.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Serialize;
use vindex::{Answer, AnyMeasure, Entry, Index, Monitor, Object, QueryOptions, Vote};

use crate::answers::{AnswerOptions, warn_of_approximation};
use crate::context::{Context, is_closed_pipe};
use crate::options::{InputOptions, MeasureOptions, Wanted};
use crate::values::count_up_to;

/// Queries from files that are answered together.
const BATCH: usize = 256;

#[derive(clap::Args)]
pub struct Queries {
    /// Files and folders whose objects are the queries [default: standard input]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Query with a stored object, which is left out (may be repeated)
    #[arg(long, conflicts_with = "inputs", allow_hyphen_values = true)]
    id: Vec<String>,
    /// Calls that one query may have under way: a few more calls, and less waiting
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count_up_to(1024))]
    pub parallel_calls: usize,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    measure: MeasureOptions,
    #[command(flatten)]
    input: InputOptions,
}

impl Queries {
    /// Hands each query and its answer to `deliver`.
    fn answer(
        mut self,
        index: &Index<AnyMeasure>,
        options: &QueryOptions,
        context: &Context,
        mut deliver: impl FnMut(Entry<Object>, Answer) -> vindex::Result<()>,
    ) -> Result<()> {
        let (query, mut answered) = (index.query(options)?.parallel_calls(self.parallel_calls), self.id.len());
        for id in &self.id {
            let answer = query.to_id(id)?;
            index.get(id)?.map_or(Ok(()), |entry| deliver(entry, answer))?;
        }
        if self.id.is_empty() {
            // A program at the other end of a pipe may wait for each answer.
            self.input.interactive = self.inputs.iter().all(|path| path.as_os_str() == "-");
            let size = if self.input.interactive { 1 } else { BATCH };
            let mut entries = self.input.open_for(&self.inputs, index, context)?.labelled_like(index);
            while let batch @ [_, ..] = &entries.by_ref().take(size).collect::<vindex::Result<Vec<_>>>()?[..] {
                answered += batch.len();
                batch
                    .iter()
                    .cloned()
                    .zip(query.to_entries(batch)?)
                    .try_for_each(|(entry, answer)| deliver(entry, answer))?;
            }
        }
        ensure!(answered > 0, "the input holds no object to query with");
        Ok(index.check_answers()?)
    }
}

#[derive(clap::Args)]
pub struct Query {
    /// Also write a page that shows each query beside its results
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    answers: AnswerOptions,
    #[command(flatten)]
    pub queries: Queries,
}

impl Query {
    pub fn run(mut self, context: &Context) -> Result<()> {
        self.queries.input.outputs.extend(self.html.clone());
        let (page, mut options) =
            (self.html.as_deref().map(vindex::report::page_at).transpose()?, self.queries.wanted.options()?);
        options.meta = self.answers.meta;
        let index = self.queries.measure.open(context)?;
        let (mut printer, mut shown) = (self.answers.printer(index.spec().similarity, context)?, vec![]);
        self.queries.answer(&index, &options, context, |entry, answer| {
            match printer.print(&entry.id, &answer) {
                // The page is still wanted.
                Err(error) if page.is_some() && is_closed_pipe(&error) => {}
                printed => printed?,
            }
            shown.extend(page.is_some().then_some((entry, answer)));
            Ok(())
        })?;
        if let Some(page) = page {
            let html = vindex::report::answers_at(page.folder(), &index, &shown)?;
            page.write(|file| file.write_all(html.as_bytes()))?;
        }
        Ok(())
    }
}

pub fn classify(queries: Queries, context: &Context) -> Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        query: &'a str,
        #[serde(flatten)]
        vote: &'a Vote,
    }
    let (mut options, index) = (queries.wanted.options()?, queries.measure.open(context)?);
    options.labelled = true;
    ensure!(
        !index.labels()?.is_empty(),
        "no object of the index has a label; give some with `vindex update --labels FILE`"
    );
    let (mut labelled, mut right, mut is_exact) = (0, 0, true);
    queries.answer(&index, &options, context, |entry, answer| {
        let vote = answer.vote();
        labelled += usize::from(entry.label.is_some());
        right += usize::from(entry.label.is_some() && entry.label == vote.label);
        is_exact &= answer.exact;
        context.write(|out| writeln!(out, "{}", serde_json::to_string(&Line { query: &entry.id, vote: &vote })?))
    })?;
    if !is_exact && !options.rerank {
        warn_of_approximation(context);
    }
    if labelled > 0 {
        let accuracy = right as f64 / labelled as f64;
        context.console.notice(&format!(
            "{right} of the {labelled} queries with a label got that one: an accuracy of {accuracy:.4}"
        ));
    }
    Ok(())
}
