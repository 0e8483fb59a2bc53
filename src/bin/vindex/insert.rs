use std::path::PathBuf;

use anyhow::Result;
use vindex::Existing;

use crate::console::counted;
use crate::context::Context;
use crate::options::{InputOptions, MeasureOptions};

#[derive(clap::Args)]
pub struct Insert {
    /// Files and folders [default: standard input]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Replace the objects whose ids are there already
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    measure: MeasureOptions,
    #[command(flatten)]
    input: InputOptions,
}

impl Insert {
    pub fn run(self, context: &Context) -> Result<()> {
        let (mut index, mut count) = (context.open_to_measure(&self.measure)?, 0);
        let entries = self.input.open(&self.inputs, Some(index.measure()), &[], context)?.inspect(|_| count += 1);
        let summary = index.try_insert(entries, if self.replace { Existing::Replace } else { Existing::Refuse })?;
        context.print_summary(&format!("inserted {}", counted(count, "object")), summary)
    }
}
