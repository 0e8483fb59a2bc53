//! The commands that look after an index: `remove`, `optimize`, `compact`, `verify` and `repair`.

use std::path::PathBuf;

use anyhow::Result;
use vindex::AnyMeasure;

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
pub struct Verify {
    /// Where a program's files are now, if they have been moved
    #[arg(long, env = "VINDEX_ROOT", value_name = "DIR")]
    root: Option<PathBuf>,
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<()> {
        let (objects, mut index) = (vindex::verify(&context.index, &*context.console)?, context.open()?);
        if let Some(root) = self.root {
            index = index.with_measure(AnyMeasure::from_spec_under(index.spec(), root)?)?;
        }
        let (ids, faults): (Vec<_>, Vec<_>) = index.stale_objects()?.into_iter().unzip();
        context.console.clear();
        let text = || {
            let sound =
                format!("{} is sound, and holds {}", context.index.display(), counted(objects as u64, "object"));
            let stale = format!("{} changed or gone:", counted(ids.len() as u64, "file"));
            let heading = std::iter::once(sound).chain((!ids.is_empty()).then_some(stale));
            heading.chain(faults.iter().map(|fault| printable(&worded(fault)))).collect::<Vec<_>>().join("\n")
        };
        Ok(context.print(&serde_json::json!({ "objects": objects, "stale": ids }), text)?)
    }
}

pub fn repair(context: &Context) -> Result<()> {
    let repair = vindex::repair(&context.index, &*context.console)?;
    context.console.clear();
    Ok(context.print(&repair, || {
        let listed = |what: &'static str, items: &[String]| {
            items.iter().map(|item| format!("{what}: {}", printable(item))).collect::<Vec<_>>()
        };
        let mut lines = [
            listed("found", &repair.damage),
            listed("lost, to be inserted again", &repair.lost),
            listed("saved without its meta and thumbnail, or without its hint", &repair.lost_details),
        ]
        .concat();
        lines.extend(
            repair.set_aside.iter().map(|path| {
                format!("the damaged files are kept in {} until the next `vindex compact`", path.display())
            }),
        );
        let outcome = match (&repair.damage[..], &repair.set_aside) {
            ([], _) => "nothing to repair",
            (_, None) => "repaired, and nothing was lost",
            _ => "repaired",
        };
        lines.push(format!(
            "{outcome}; {} holds {}",
            context.index.display(),
            counted(repair.objects as u64, "object")
        ));
        lines.join("\n")
    })?)
}
