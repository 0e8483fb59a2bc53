//! The commands that look after an index: `remove`, `optimize`, `compact`, `failed`, `verify` and `repair`.

use std::path::PathBuf;

use anyhow::Result;
use vindex::commands;

use crate::console::{counted, printable, worded};
use crate::context::Context;
use crate::options::MeasureOptions;

#[derive(clap::Args)]
pub struct Remove {
    /// The objects' ids
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

impl Remove {
    pub fn run(self, context: &Context) -> Result<()> {
        let summary = context.open()?.remove(&self.ids)?;
        let count = self.ids.iter().collect::<std::collections::HashSet<_>>().len();
        context.print_summary(&format!("removed {}", counted(count as u64, "object")), summary)
    }
}

#[derive(clap::Args)]
pub struct Optimize {
    /// Say what it would cost, and stop
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    measure: MeasureOptions,
}

impl Optimize {
    pub fn run(self, context: &Context) -> Result<()> {
        if self.dry_run {
            let plan = context.open()?.plan_optimize();
            return Ok(context.print(&plan, || context.console.describe(&plan))?);
        }
        context.print_summary("optimized", self.measure.open(context)?.optimize()?)
    }
}

#[derive(clap::Args)]
pub struct Compact {
    #[command(flatten)]
    measure: MeasureOptions,
}

impl Compact {
    pub fn run(self, context: &Context) -> Result<()> {
        context.print_summary("compacted", self.measure.open_if_given(context)?.compact()?)
    }
}

#[derive(clap::Args)]
pub struct Failed {
    /// Measure them again
    #[arg(long)]
    retry: bool,
    #[command(flatten)]
    measure: MeasureOptions,
}

impl Failed {
    pub fn run(self, context: &Context) -> Result<()> {
        if !self.retry {
            let pairs = vindex::failed(&context.open()?)?;
            return Ok(
                context.write(|out| pairs.iter().try_for_each(|pair| writeln!(out, "{}", serde_json::json!(pair))))?
            );
        }
        let mut index = self.measure.open(context)?;
        let before = vindex::failed(&index)?.len();
        let summary = vindex::retry_failed(&mut index)?;
        let mended = before.saturating_sub(vindex::failed(&index)?.len());
        context.print_summary(&format!("measured {mended} of {}", counted(before as u64, "failed pair")), summary)
    }
}

#[derive(clap::Args)]
pub struct Verify {
    /// Where a program's files are now, if they have been moved
    #[arg(long, env = "VINDEX_ROOT", value_name = "DIR")]
    root: Option<PathBuf>,
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<()> {
        let verified = commands::verify(&context.index, self.root, context.console.clone())?;
        context.console.clear();
        Ok(context.print(&verified, || {
            let objects = counted(verified.objects as u64, "object");
            let mut lines = vec![format!("{} is sound, and holds {objects}", context.index.display())];
            if !verified.stale.is_empty() {
                lines.push(format!("{} changed or gone:", counted(verified.stale.len() as u64, "file")));
            }
            lines.extend(verified.causes.iter().map(|cause| printable(&worded(cause))));
            lines.join("\n")
        })?)
    }
}

pub fn repair(context: &Context) -> Result<()> {
    let repair = vindex::repair(&context.index, &*context.console)?;
    context.console.clear();
    Ok(context.print(&repair, || {
        let mut lines = vec![];
        for (what, items) in [
            ("found", &repair.damage),
            ("lost, to be inserted again", &repair.lost),
            ("saved without its meta and thumbnail, or without its hint", &repair.lost_details),
        ] {
            lines.extend(items.iter().map(|item| format!("{what}: {}", printable(item))));
        }
        if let Some(path) = &repair.set_aside {
            lines.push(format!("the damaged files are kept in {} until the next `vindex compact`", path.display()));
        }
        let outcome = match (&repair.damage[..], &repair.set_aside) {
            ([], _) => "nothing to repair",
            (_, None) => "repaired, and nothing was lost",
            _ => "repaired",
        };
        let objects = counted(repair.objects as u64, "object");
        lines.push(format!("{outcome}; {} holds {objects}", context.index.display()));
        lines.join("\n")
    })?)
}
