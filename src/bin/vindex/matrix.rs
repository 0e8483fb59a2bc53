use std::path::PathBuf;

use anyhow::Result;
use vindex::{Measure, Monitor};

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
        let mut input = self.input;
        input.outputs = vec![self.output.clone(), vindex::Matrix::journal_path(&self.output)];
        let entries = input.open(&self.inputs, self.measure.measure(true, context)?.as_ref(), &[], context)?;
        let measure = entries.measure().clone();
        self.measure.check_claims(&measure.spec())?;
        context.console.stage("reading objects", 0);
        let objects =
            entries.map(|entry| entry.map(|entry| (entry.id, entry.object))).collect::<vindex::Result<Vec<_>>>()?;
        let calls = vindex::Matrix::compute(&measure, &objects, &self.output, &*context.console)?;
        context.console.clear();
        let text = || {
            format!(
                "wrote the matrix of {} to {}, with {}",
                counted(objects.len() as u64, "object"),
                self.output.display(),
                counted(calls, "call")
            )
        };
        Ok(context.print(&serde_json::json!({ "objects": objects.len(), "calls": calls }), text)?)
    }
}
