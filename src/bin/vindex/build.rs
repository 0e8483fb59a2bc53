use std::path::PathBuf;

use anyhow::Result;
use vindex::commands::{self, Built};
use vindex::select::Strategy;
use vindex::{BuildOptions, Sample};

use crate::context::Context;
use crate::options::{ChoiceOptions, InputOptions, MeasureOptions};
use crate::values::{Usage, count_up_to};

#[derive(clap::Args)]
pub struct Build {
    /// Files and folders; `-` is standard input [default: the current folder, unless --matrix is given]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Distances that are known already: of the inputs, or with no inputs, all that there is
    #[arg(long, value_name = "FILE")]
    matrix: Option<PathBuf>,
    /// Replace an index that is there
    #[arg(long)]
    force: bool,
    /// Say what the build would cost, and stop
    #[arg(long)]
    dry_run: bool,
    /// Store the objects, and measure nothing yet: `graph` pays for what it needs, and a query measures every object
    #[arg(long, conflicts_with_all = ["build_budget", "matrix"])]
    lazy: bool,
    /// The most calls per object, down to the number of vantage objects; 0 is --lazy [default: 184 more than those, or
    /// about 34 more with good hints]
    #[arg(long, value_name = "CALLS")]
    build_budget: Option<usize>,
    /// The number of vantage objects [default: 16]
    #[arg(short = 'p', long = "vantages", value_name = "N", value_parser = count_up_to(1024))]
    p: Option<usize>,
    /// sfloo, cv:T, ncv:T, maximin, cluster, 1loo, random or manual:ID+ID+... [default: sfloo]
    #[arg(long)]
    strategy: Option<Strategy>,
    /// The objects among which all pairs are measured to choose from [default: 300]
    #[arg(long, value_name = "N|all")]
    sample: Option<Sample>,
    /// Do without hints, those of a built-in measure included
    #[arg(long, conflicts_with = "hints")]
    no_hints: bool,
    #[command(flatten)]
    choice: ChoiceOptions,
    #[command(flatten)]
    measure: MeasureOptions,
    #[command(flatten)]
    input: InputOptions,
}

impl Build {
    pub fn run(self, context: &Context) -> Result<()> {
        let is_matrix_alone = self.inputs.is_empty() && self.matrix.is_some();
        let measure = self.measure.measure(!is_matrix_alone, context)?;
        if is_matrix_alone && measure.is_some() {
            return Err(Usage("a measure needs inputs to measure; name them beside --matrix".into()).into());
        } else if is_matrix_alone && self.input.hints.is_some() {
            return Err(Usage("an index of a matrix makes no calls, so it has no use for --hints".into()).into());
        }
        let mut options = BuildOptions::default();
        options.p = self.p;
        options.strategy = self.strategy;
        options.sample = self.sample;
        options.loss = self.choice.loss.clone();
        options.selection = self.choice.selection;
        options.build_budget = if self.lazy { Some(0) } else { self.build_budget };
        options.seed = self.choice.seed;
        options.no_hints = self.no_hints.then_some(true);
        let mut request = commands::Build {
            measure,
            claims: self.measure.claims(),
            matrix: self.matrix.map(|path| self.choice.matrix_file(path, self.measure.similarity)),
            options,
            force: self.force,
            dry_run: self.dry_run,
            ..Default::default()
        };
        if is_matrix_alone {
            request.row_labels = self.input.labels.given();
        } else {
            request.inputs = Some(self.input.of(if self.inputs.is_empty() { vec![".".into()] } else { self.inputs }));
        }
        match commands::build(&context.index, request, context.console.clone())? {
            Built::Done(summary) => context.print_summary("built", summary),
            Built::Planned(plan) => Ok(context.print(&plan, || {
                if is_matrix_alone {
                    format!("{} objects: no calls, since the matrix holds every distance", plan.objects)
                } else {
                    context.console.describe(&plan)
                }
            })?),
        }
    }
}
