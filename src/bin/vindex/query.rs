//! `query` and `classify`, which take the same queries.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use vindex::commands::{self, QueryRequest};
use vindex::{AnyMeasure, Index, Monitor, Vote};

use crate::answers::{AnswerOptions, warn_of_approximation};
use crate::context::{Context, is_closed_pipe};
use crate::options::{InputOptions, MeasureOptions, Wanted};

#[derive(clap::Args)]
pub struct Asked {
    /// Files and folders whose objects are the queries [default: standard input]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Query with a stored object, which is left out (may be repeated)
    #[arg(long, conflicts_with = "inputs", allow_hyphen_values = true)]
    id: Vec<String>,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    pub measure: MeasureOptions,
    #[command(flatten)]
    input: InputOptions,
}

impl Asked {
    /// The index, and the search in it.
    fn open(self, context: &Context) -> Result<(Index<AnyMeasure>, QueryRequest<'static>)> {
        let mut options = self.wanted.options()?;
        options.parallel_calls = self.measure.parallel_calls;
        let index = self.measure.open(context)?;
        let queries = if self.id.is_empty() {
            commands::Queries::New(self.input.of_paths_or_pipe(self.inputs)?)
        } else {
            commands::Queries::Stored(self.id)
        };
        Ok((index, QueryRequest { queries, options, page: None }))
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
    pub queries: Asked,
}

impl Query {
    pub fn run(self, context: &Context) -> Result<()> {
        let (index, mut search) = self.queries.open(context)?;
        let has_page = self.html.is_some();
        search.options.meta = self.answers.meta;
        search.page = self.html;
        let mut printer = self.answers.printer(index.spec().similarity, context)?;
        Ok(commands::query(&index, search, |query, answer| match printer.print(query.id, answer) {
            // The page is still wanted.
            Err(error) if has_page && is_closed_pipe(&error) => Ok(()),
            printed => printed,
        })?)
    }
}

pub fn classify(queries: Asked, context: &Context) -> Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        query: &'a str,
        #[serde(flatten)]
        vote: &'a Vote,
    }
    let (index, mut search) = queries.open(context)?;
    search.options.labelled = true;
    let (mut labelled, mut right) = (0, 0);
    let mut is_approximate = false;
    commands::query(&index, search, |query, answer| {
        let vote = answer.vote();
        if query.label.is_some() {
            labelled += 1;
            right += usize::from(query.label == vote.label.as_deref());
        }
        is_approximate |= !answer.exact && !answer.reranked;
        context.write(|out| writeln!(out, "{}", serde_json::to_string(&Line { query: query.id, vote: &vote })?))
    })?;
    if is_approximate {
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
