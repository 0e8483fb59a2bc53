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
        let before = index.clone();
        let mut count = 0;
        let entries = self.input.open_for(&self.inputs, &index, context)?.joining(&before)?.inspect(|_| count += 1);
        let summary = index.try_insert(entries, if self.replace { Existing::Replace } else { Existing::Refuse })?;
        context.print_summary(&format!("inserted {}", counted(count, "object")), summary)
    }
}
