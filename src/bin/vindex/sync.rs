//! `sync` and `update`, which keep an index in step with a collection.

use std::path::PathBuf;

use anyhow::Result;
use vindex::commands::{self, Relabelling};
use vindex::{SyncOptions, Synced};

use crate::console::counted;
use crate::context::Context;
use crate::options::{InputOptions, LabelOptions, MeasureOptions};

#[derive(clap::Args)]
pub struct Sync {
    /// Files and folders, all of them [default: those of the build, or of the last sync]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Say what would change and about what that would cost, and stop
    #[arg(long)]
    dry_run: bool,
    /// Also remove the objects that did not come from the inputs, such as those inserted from elsewhere
    #[arg(long)]
    prune: bool,
    /// Allow removing more than half of the objects, or one that a skipped input may be
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    measure: MeasureOptions,
    #[command(flatten)]
    input: InputOptions,
}

impl Sync {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut index = self.measure.open_if_given(context)?;
        let mut options = SyncOptions::default();
        options.prune = self.prune;
        options.force = self.force;
        options.dry_run = self.dry_run;
        let synced = commands::sync(&mut index, self.input.of(self.inputs), self.measure.root.as_deref(), options)?;
        context.console.clear();
        Ok(context.print(&synced, || {
            let Synced { added, changed, moved, removed, calls, objects, .. } = synced;
            let (would, up_to, holds) = if self.dry_run { ("would be: ", "about ", "would hold") } else { ("", "", "holds") };
            format!(
                "{would}{added} added, {changed} changed, {moved} moved and {removed} removed, with {up_to}{}; {} {holds} {}",
                counted(calls, "call"),
                context.index.display(),
                counted(objects as u64, "object")
            )
        })?)
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("news").args(["label", "meta", "labels"]).required(true).multiple(true))]
pub struct Update {
    /// The objects' ids [default with --labels: all that the file names]
    #[arg(value_name = "ID", required_unless_present = "labels")]
    ids: Vec<String>,
    /// Their new label; '' takes it away
    #[arg(long, allow_hyphen_values = true, conflicts_with = "labels")]
    label: Option<String>,
    /// Their new meta, in place of the old; null takes it away
    #[arg(long, value_name = "JSON", allow_hyphen_values = true, requires = "ids")]
    meta: Option<String>,
    #[command(flatten)]
    labels: LabelOptions,
}

impl Update {
    pub fn run(self, context: &Context) -> Result<()> {
        let ids = if self.ids.is_empty() { None } else { Some(self.ids) };
        let request = Relabelling { ids, label: self.label, meta: self.meta, labels: self.labels.given() };
        let (summary, count) = commands::update(&mut context.open()?, request)?;
        context.print_summary(&format!("updated {}", counted(count as u64, "object")), summary)
    }
}
