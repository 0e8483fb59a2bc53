use std::path::PathBuf;

use anyhow::Result;
use vindex::{Existing, commands};

use crate::console::counted;
use crate::context::Context;
use crate::options::{InputOptions, MeasureOptions};

#[derive(clap::Args)]
pub struct Insert {
    /// Files and folders [default: standard input]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Replace the objects whose ids are there already; labels and meta stay unless new ones come
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    measure: MeasureOptions,
    #[command(flatten)]
    input: InputOptions,
}

impl Insert {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut index = self.measure.open(context)?;
        let existing = if self.replace { Existing::Replace } else { Existing::Refuse };
        let (summary, count) = commands::insert(&mut index, self.input.of_paths_or_pipe(self.inputs)?, existing)?;
        context.print_summary(&format!("inserted {}", counted(count as u64, "object")), summary)
    }
}
