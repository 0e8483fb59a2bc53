//! The commands that only read: `info`, `list`, `get` and `export`.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::json;
use vindex::{HintInfo, Info, commands};

use crate::console::counted;
use crate::context::Context;
use crate::options::FilterOptions;
use crate::output::Output;
use crate::table::aligned;

const LAZY: &str = "the index is lazy, so a query measures every object; `vindex optimize` builds it";

pub fn info(context: &Context) -> Result<()> {
    let info = context.open()?.info()?;
    Ok(context.print(&info, || info_table(&info))?)
}

fn info_table(info: &Info) -> String {
    let Info { profile, strategy, loss, selection, seed, vantages, .. } = info;
    let cost = std::time::Duration::try_from_secs_f64(profile.seconds_per_call).unwrap_or_default();
    let mut objects = info.objects.to_string();
    if info.removed > 0 {
        objects += &format!(" ({} removed, whose space `compact` frees)", info.removed);
    }
    let claims = match (info.similarity, info.metric, info.symmetric) {
        (true, _, true) => "scores, symmetric",
        (true, _, false) => "scores, not declared symmetric",
        (false, true, _) => "a metric",
        (false, false, true) => "symmetric, no metric",
        (false, false, false) => "no metric, not declared symmetric",
    };
    let asymmetry = profile.asymmetry.map(|share| format!("{:.2}% at most, in the sample", share * 100.0));
    let recall = if info.calibrated { "calibrated" } else { "not calibrated, so --recall searches exactly" };
    let row = |name: &str, value: String| vec![name.to_owned(), value];
    let mut rows = vec![
        row("objects", objects),
        row(
            "measure",
            format!("{} ({claims}{})", info.measure, if info.both_ways { ", both ways from one call" } else { "" }),
        ),
        row("cost per call", format!("{cost:.1?}")),
        row(
            "noise",
            info.noise
                .map_or("not measured".into(), |share| format!("{:.3}% between two calls on a pair", share * 100.0)),
        ),
        row("asymmetry", asymmetry.unwrap_or("not tested".into())),
        row("triangle violations", format!("{:.3}% of the sample's triples", profile.triangle_violations * 100.0)),
        row("recall", recall.into()),
        row("forecast", if info.lazy { LAZY.into() } else { info.forecast.to_string() }),
        row("hints", info.hints.map_or("none".into(), |hints| describe_hints(hints, info.lazy))),
        row("on disk", format!("{}, format {}", HumanBytes(info.bytes), info.format)),
        row("vantage objects", format!("{}, by {strategy} with {loss} and {selection}, seed {seed}", vantages.len())),
    ];
    rows.extend(vantages.iter().map(|id| row("", id.clone())));
    rows.extend(
        info.link_recall.map(|share| row("last graph", format!("{:.2}% of the true neighbours", share * 100.0))),
    );
    rows.extend(info.advice.iter().map(|advice| row("advice", advice.clone())));
    aligned(&rows, |_| true)
}

fn describe_hints(hints: HintInfo, is_lazy: bool) -> String {
    let source = if hints.from_measure { " from the measure" } else { "" };
    let objects = counted(hints.objects as u64, "object");
    let quality = match hints.quality {
        Some(share) => format!("they lead to {:.0}% of what is nearest", 100.0 * share),
        None => "they are not rated".into(),
    };
    let usage = if is_lazy {
        "graphs use them"
    } else if hints.used {
        "queries use them"
    } else {
        "would not save a query calls"
    };
    format!("{} values each{source} for {objects}; {quality}, and {usage}", hints.length)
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
        let objects = counted(index.len() as u64, "object");
        Ok(context.print(&summary, || format!("wrote {objects} to {}", path.display()))?)
    }
}
