//! `graph` and `groups`, which query with every stored object.

use anyhow::Result;
use vindex::commands::{self, Queries, QueryRequest};

use crate::answers::{AnswerOptions, warn_of_approximation};
use crate::context::Context;
use crate::options::{MeasureOptions, Wanted};

#[derive(clap::Args)]
pub struct Graph {
    #[command(flatten)]
    answers: AnswerOptions,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    measure: MeasureOptions,
}

impl Graph {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut options = self.wanted.options()?;
        options.meta = self.answers.meta;
        let index = self.measure.open(context)?;
        let mut printer = self.answers.printer(index.spec().similarity, context)?;
        let search = QueryRequest { queries: Queries::All, options, page: None };
        Ok(commands::query(&index, search, |query, answer| printer.print(query.id, answer))?)
    }
}

#[derive(clap::Args)]
#[command(mut_arg("k", |k| k.hide(true)), group = clap::ArgGroup::new("limit").args(["radius", "at_least"]).required(true))]
pub struct Groups {
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    measure: MeasureOptions,
}

impl Groups {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = self.wanted.options()?;
        let index = self.measure.open(context)?;
        let print = |ids| context.write(|out| writeln!(out, "{}", serde_json::json!({ "ids": ids })));
        if !index.query(&options)?.groups(print)? {
            warn_of_approximation(context);
        }
        Ok(())
    }
}
