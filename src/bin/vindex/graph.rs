//! `graph` and `groups`, which query with every stored object.

use std::path::PathBuf;

use anyhow::Result;
use vindex::commands::{self, GraphRequest};

use crate::answers::{AnswerOptions, warn_of_approximation};
use crate::context::Context;
use crate::options::{MeasureOptions, Wanted};

#[derive(clap::Args)]
pub struct Graph {
    /// Only pairs that are each other's neighbours
    #[arg(long)]
    mutual: bool,
    /// Also write the graph with labels and meta, for Cytoscape or Gephi
    #[arg(long, value_name = "FILE")]
    graphml: Option<PathBuf>,
    /// Say what the graph would cost, and stop
    #[arg(long)]
    dry_run: bool,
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
        options.mutual = self.mutual;
        let index = self.measure.open(context)?;
        if self.dry_run {
            let plan = index.query(&options)?.plan_graph()?;
            return Ok(context.print(&plan, || context.console.describe_graph(&plan))?);
        }
        let mut printer = self.answers.printer(index.spec().similarity, context)?;
        let request = GraphRequest { options, graphml: self.graphml };
        Ok(commands::graph(&index, request, |query, answer| printer.print(query.id, answer))?)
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
