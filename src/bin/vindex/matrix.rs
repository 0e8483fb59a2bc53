use std::path::PathBuf;

use anyhow::Result;
use vindex::commands;

use crate::console::counted;
use crate::context::Context;
use crate::options::{InputOptions, MeasureOptions};

#[derive(clap::Args)]
pub struct Matrix {
    /// Files and folders [default: standard input]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The file to write: square f32 .npy, or .csv or .tsv with ids
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    measure: MeasureOptions,
    #[command(flatten)]
    input: InputOptions,
}

impl Matrix {
    pub fn run(self, context: &Context) -> Result<()> {
        let measure = self.measure.measure(true, context)?;
        let inputs = self.input.of_paths_or_pipe(self.inputs)?;
        let (summary, _) =
            commands::matrix(inputs, measure, self.measure.claims(), Some(&self.output), &*context.console)?;
        context.console.clear();
        Ok(context.print(&summary, || {
            let objects = counted(summary.objects as u64, "object");
            format!(
                "wrote the matrix of {objects} to {}, with {}",
                self.output.display(),
                counted(summary.calls, "call")
            )
        })?)
    }
}
