use std::path::PathBuf;

use anyhow::Result;
use vindex::select::Strategy;
use vindex::{AnyMeasure, BuildOptions, Builder, Matrix, Measure, Sample};

use crate::context::Context;
use crate::options::{ChoiceOptions, InputOptions, MeasureOptions};
use crate::values::{Optionally, Usage, count, count_up_to};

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
    /// The most calls per object, down to the number of vantage objects [default: 184 more than those, or
    /// about 34 more with good hints]
    #[arg(long, value_name = "CALLS", value_parser = count())]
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
        match self
            .matrix
            .as_ref()
            .map(|path| self.choice.read_matrix(path, self.measure.similarity, !is_matrix_alone, context))
            .transpose()?
        {
            Some(matrix) if is_matrix_alone => self.build_rows(matrix, context),
            matrix => self.build_inputs(measure, matrix, context),
        }
    }

    fn build_rows(&self, matrix: Matrix, context: &Context) -> Result<()> {
        self.measure.check_claims(&AnyMeasure::matrix_of(matrix.is_similarity()).spec())?;
        let (labels, objects) =
            (self.input.labels.of_ids((0..matrix.len()).map(|row| matrix.name(row)), context)?, matrix.len());
        if self.dry_run {
            let plan = serde_json::json!({ "objects": objects, "calls": 0, "seconds": 0.0 });
            return Ok(context
                .print(&plan, || format!("{objects} objects: no calls, since the matrix holds every distance"))?);
        }
        context.print_summary(
            "built",
            self.configure(Builder::from_matrix(matrix), context).build_rows(&context.index, &labels)?,
        )
    }

    fn build_inputs(&self, measure: Option<AnyMeasure>, matrix: Option<Matrix>, context: &Context) -> Result<()> {
        let inputs = if self.inputs.is_empty() { &[PathBuf::from(".")] } else { &self.inputs[..] };
        let entries = self.input.open(inputs, measure.as_ref(), self.matrix.as_slice(), context)?;
        self.measure.check_claims(&entries.measure().spec())?;
        let builder = self.configure(Builder::new(entries.measure().clone()).with(matrix, Builder::matrix), context);
        if self.dry_run {
            let plan = builder.plan(entries)?;
            return Ok(context.print(&plan, || context.console.describe(&plan))?);
        }
        context.print_summary("built", builder.try_build(&context.index, entries.building(&context.index))?)
    }

    fn configure(&self, builder: Builder<AnyMeasure>, context: &Context) -> Builder<AnyMeasure> {
        let mut options = BuildOptions::default();
        (options.p, options.strategy, options.sample) = (self.p, self.strategy.clone(), self.sample);
        (options.loss, options.selection) = (self.choice.loss.clone(), self.choice.selection);
        (options.build_budget, options.seed) = (self.build_budget, self.choice.seed);
        options.no_hints = self.no_hints.then_some(true);
        builder.options(options).force(self.force).monitor(context.console.clone())
    }
}
