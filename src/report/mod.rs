//! Pages for people to look at. Each is one HTML file that loads nothing from the network.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("index");
//! # let words = ["heron", "herring", "melon", "lemon"].map(|word| vindex::Entry::new(word, word.into()));
//! # vindex::Builder::new("edit".parse::<vindex::AnyMeasure>()?).build(&path, words)?;
//! let index = vindex::Index::open_stored(&path)?;
//! let html = vindex::report::overview(&index, &vindex::eval::Options::new(2))?;
//! assert!(html.contains("herring"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod map;
mod picture;

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::build::Entry;
use crate::builtin::{AnyMeasure, Object};
use crate::error::{Error, Result};
use crate::eval::{Options, Population, Truth};
use crate::index::{Answer, Index, Mode};

/// The neighbours that a click on the map shows.
const MOST_SHOWN: usize = 20;

/// The report on an index: a t-SNE map of its objects, quality per class, and curves. It takes
/// the calls of an [evaluation](Index::evaluate), and works without labels too.
pub fn overview(index: &Index<AnyMeasure>, options: &Options) -> Result<String> {
    if index.len() < 2 {
        return Err(Error::invalid("a report needs at least two objects"));
    }
    let objects = Population::of(index)?;
    let dots = objects.sample(options, |_| true)?;
    let truth = Truth::measure(index, objects, dots)?.reranked(index, options)?;
    let (objects, dots) = (&truth.objects, &truth.queries);
    let is_scored = objects.can_be_scored() && dots.iter().any(|&dot| objects.fellows(dot) > 0);
    let evaluation = is_scored.then(|| truth.evaluate(index, options)).transpose()?;
    let search = evaluation.as_ref().map_or_else(
        || truth.try_mode(index, dots, options.mode, options.k).map(|trial| trial.0),
        |evaluation| Ok(evaluation.search),
    )?;
    let curves = truth.curves(index, options.k)?;

    index.monitor.stage("drawing the map", 0);
    let neighbors: Vec<_> = dots.par_iter().map(|&dot| truth.ordered(dot, options.k.min(MOST_SHOWN))).collect();
    let vantages: Vec<_> =
        index.live_vantages().filter_map(|node| objects.nodes.iter().position(|&other| other == node)).collect();
    let shown: Vec<_> = dots
        .iter()
        .chain(neighbors.iter().flatten())
        .chain(&vantages)
        .copied()
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    let number = |place: &usize| shown.partition_point(|other| other < place);
    let describe = |&place: &usize| {
        let entry = index.entry(objects.nodes[place])?;
        Ok(
            json!({ "id": entry.id, "class": objects.classes[place], "picture": picture::of(index.measure(), &entry, shown.len()) }),
        )
    };
    let dot = |((place, at), neighbors): ((&usize, [f32; 2]), &Vec<usize>)| {
        let distances: Vec<_> =
            neighbors.iter().map(|&other| short(index.spec().values().turned(truth.row(*place)[other]))).collect();
        json!({ "object": number(place), "at": at.map(short), "neighbors": neighbors.iter().map(number).collect::<Vec<_>>(), "distances": distances })
    };
    let data = json!({
        "measure": index.spec().to_string(),
        "size": index.len(),
        "k": options.k,
        "mode": mode_name(options.mode),
        "reranked": options.rerank,
        "labels": objects.labels,
        "class_sizes": objects.class_sizes,
        "objects": shown.par_iter().map(describe).collect::<Result<Vec<_>>>()?,
        "dots": dots.iter().zip(map::positions(&truth, options.seed)).zip(&neighbors).map(dot).collect::<Vec<_>>(),
        "vantages": vantages.iter().map(number).collect::<Vec<_>>(),
        "search": search,
        "evaluation": evaluation,
        "curves": curves,
    });
    Ok(page(
        "vindex report",
        include_str!("overview.html"),
        &[include_str!("charts.js"), include_str!("map.js"), include_str!("overview.js")],
        &data,
    ))
}

/// A page that shows each query beside its answer.
pub fn answers(index: &Index<AnyMeasure>, queries: &[(Entry<Object>, Answer)]) -> Result<String> {
    let pictures = queries.iter().map(|(_, answer)| 1 + answer.neighbors.len()).sum();
    let describe = |entry: &Entry<Object>, distance: Option<f32>| json!({ "id": entry.id, "label": entry.label, "picture": picture::of(index.measure(), entry, pictures), "distance": distance.map(short) });
    let row = |(query, answer): &(Entry<Object>, Answer)| {
        let mut neighbors = vec![];
        for neighbor in &answer.neighbors {
            neighbors.extend(index.get(&neighbor.id)?.map(|entry| describe(&entry, neighbor.measured())));
        }
        Ok(
            json!({ "query": describe(query, None), "exact": answer.exact, "reranked": answer.reranked, "calls": answer.calls, "neighbors": neighbors }),
        )
    };
    let data = json!({ "measure": index.spec().to_string(), "size": index.len(), "rows": queries.iter().map(row).collect::<Result<Vec<_>>>()? });
    Ok(page("vindex answers", include_str!("answers.html"), &[include_str!("answers.js")], &data))
}

fn mode_name(mode: Mode) -> String {
    match mode {
        Mode::Default => "default".into(),
        Mode::Exact => "exact".into(),
        Mode::Recall(recall) => format!("recall {recall}"),
        Mode::Budget(calls) => format!("budget {calls}"),
        Mode::VantageOnly => "vantage only".into(),
    }
}

/// Four significant digits, which is all that a page shows.
fn short(value: f32) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(0.0)
}

/// Users' text reaches a page only as JSON with every `<` escaped, and the scripts set it as text.
fn page(title: &str, body: &str, scripts: &[&str], data: &Value) -> String {
    let (data, style) = (data.to_string().replace('<', "\\u003c"), include_str!("style.css"));
    let script = [&[include_str!("common.js")], scripts].concat().join("\n");
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
{body}
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
"#
    )
}
