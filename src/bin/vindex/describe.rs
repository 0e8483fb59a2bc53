//! The commands that only read: `info`, `list`, `get` and `export`.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::json;
use vindex::{HintInfo, commands};

use crate::console::counted;
use crate::context::Context;
use crate::options::FilterOptions;
use crate::output::Output;
use crate::table::aligned;

pub fn info(context: &Context) -> Result<()> {
    let info = context.open()?.info()?;
    Ok(context.print(&info, || {
        let cost = std::time::Duration::try_from_secs_f64(info.profile.seconds_per_call).unwrap_or_default();
        let removed = if info.removed > 0 {
            format!(" ({} removed, whose space `compact` frees)", info.removed)
        } else {
            String::new()
        };
        let claims = match (info.metric, info.symmetric) {
            (_, true) if info.similarity => "scores, symmetric",
            _ if info.similarity => "scores, not declared symmetric",
            (true, _) => "a metric",
            (_, true) => "symmetric, no metric",
            _ => "no metric, not declared symmetric",
        };
        let mut rows = vec![
            ("objects", format!("{}{removed}", info.objects)),
            ("measure", format!("{} ({})", info.measure, claims)),
            ("cost per call", format!("{cost:.1?}")),
            (
                "asymmetry",
                info.profile
                    .asymmetry
                    .map_or("not tested".into(), |share| format!("{:.2}% at most, in the sample", share * 100.0)),
            ),
            (
                "triangle violations",
                format!("{:.3}% of the sample's triples", info.profile.triangle_violations * 100.0),
            ),
            (
                "recall",
                if info.calibrated { "calibrated" } else { "not calibrated, so --recall searches exactly" }.into(),
            ),
            ("forecast", info.forecast.to_string()),
            ("hints", info.hints.map_or("none".into(), described)),
            ("on disk", format!("{}, format {}", HumanBytes(info.bytes), info.format)),
            (
                "vantage objects",
                format!(
                    "{}, by {} with {} and {}, seed {}",
                    info.vantages.len(),
                    info.strategy,
                    info.loss,
                    info.selection,
                    info.seed
                ),
            ),
        ];
        rows.extend(info.vantages.iter().map(|id| ("", id.clone())));
        rows.extend(info.advice.iter().map(|advice| ("advice", advice.clone())));
        aligned(&rows.into_iter().map(|(name, value)| vec![name.into(), value]).collect::<Vec<_>>(), |_| true)
    })?)
}

fn described(hints: HintInfo) -> String {
    let HintInfo { length, objects, from_measure, quality, used, .. } = hints;
    format!(
        "{length} values each{} for {}; {}, and {}",
        if from_measure { " from the measure" } else { "" },
        counted(objects as u64, "object"),
        quality.map_or("they are not rated".into(), |share| format!(
            "they lead to {:.0}% of what is nearest",
            100.0 * share
        )),
        if used { "queries use them" } else { "would not save a query calls" },
    )
}

pub fn list(options: FilterOptions, context: &Context) -> Result<()> {
    let filter = options.filter()?;
    let ids = context.open()?.ids_where(&filter)?;
    Ok(context.write(|out| {
        ids.iter().try_for_each(|id| if context.json { writeln!(out, "{}", json!(id)) } else { writeln!(out, "{id}") })
    })?)
}

#[derive(clap::Args)]
pub struct Get {
    /// The objects' ids
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

impl Get {
    pub fn run(self, context: &Context) -> Result<()> {
        let index = context.open()?;
        for id in self.ids {
            let line = serde_json::to_string(&commands::get(&index, &id)?)?;
            context.write(|out| writeln!(out, "{line}"))?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Export {
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Export {
    pub fn run(self, context: &Context) -> Result<()> {
        let index = context.open()?;
        let Some(path) = &self.output else {
            return Ok(index.export(Output::new()).map(drop)?);
        };
        let summary = commands::export(&index, path)?;
        context.console.clear();
        Ok(context
            .print(&summary, || format!("wrote {} to {}", counted(index.len() as u64, "object"), path.display()))?)
    }
}
