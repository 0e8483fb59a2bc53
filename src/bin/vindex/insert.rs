use std::cell::OnceCell;
use std::path::{Path, PathBuf};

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
        let mut index = self.measure.open(context)?;
        let before = index.clone();
        let entries = self.input.open(&self.inputs, Some(index.measure()), &[], context)?;
        let labels = OnceCell::new();
        let mut count = 0;
        let entries = entries.avoiding(|id| before.contains(id).unwrap_or(false)).map(|entry| {
            let mut entry = entry?;
            count += 1;
            // One folder alone gives no labels, unless its name is a label already.
            let file = Some(Path::new(&entry.id)).filter(|path| entry.label.is_none() && path.is_file());
            if let Some(folder) = file.and_then(|path| path.parent()?.file_name()?.to_str()) {
                entry.label = labels.get_or_init(|| before.labels().unwrap_or_default()).get(folder).cloned();
            }
            Ok(entry)
        });
        let summary = index.try_insert(entries, if self.replace { Existing::Replace } else { Existing::Refuse })?;
        context.print_summary(&format!("inserted {}", counted(count, "object")), summary)
    }
}
