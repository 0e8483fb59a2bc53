//! Calls, recall and time per query: vindex beside HNSW, a classic VP tree, the paper's rule with
//! re-ranking, and a full scan. All pay for a pair once per query.
//!
//!     cargo bench --bench calls -- FOLDER [SET...] [--no-peers] [--plot=FILE.svg]
//!
//! The set `random` is a matrix with no structure, and `hard` a table of generated cases. Neither needs data.
//! `hints` is a table of good, poor and misleading hints.

#[path = "../data/mod.rs"]
mod data;
mod hard;
mod hints;
mod ours;
mod peers;
mod plot;
mod task;

use task::{Curve, Task};

const RECALLS: [f64; 3] = [0.9, 0.95, 0.99];

fn least_calls(curves: &[Curve], recall: f64) -> Option<f64> {
    curves.iter().filter_map(|curve| curve.at(recall)).map(|point| point.calls).reduce(f64::min)
}

/// The peer's calls over ours, with its best curve. Where its least effort is past `recall` already,
/// ours has to reach what that gives.
fn ratio_at_equal_recall(ours: &Curve, theirs: &[Curve], recall: f64) -> Option<f64> {
    let ratio = |curve: &Curve| Some(curve.at(recall)?.calls / ours.at(recall.max(curve.0[0].recall))?.calls);
    theirs.iter().filter_map(ratio).reduce(f64::min)
}

fn row(name: &str, curves: &[Curve], milliseconds: Option<f64>) {
    let calls = RECALLS.map(|recall| least_calls(curves, recall).map_or("-".into(), |calls| format!("{calls:.0}")));
    println!("| {name} | {} | {} |", calls.join(" / "), milliseconds.map_or("-".into(), |time| format!("{time:.2}")));
}

fn main() -> anyhow::Result<()> {
    let (folder, arguments) = data::arguments()?;
    let (flags, mut names): (Vec<_>, Vec<_>) =
        arguments.iter().map(String::as_str).partition(|argument| argument.starts_with("--"));
    if names.is_empty() {
        names = data::SETS.iter().map(|set| set.name).chain(["random", "hard", "hints"]).collect();
    }
    let mut panels = vec![];
    for name in names {
        if ["hard", "hints"].contains(&name) {
            if name == "hard" { hard::run() } else { hints::run(&folder) }?;
            continue;
        }
        let task = Task::load(&folder, name)?;
        let ours = ours::run(&task)?;
        println!("\n### {name}: {} objects, {} queries\n", task.database.len(), task.queries.len());
        println!("| method | calls for recall@10 of 0.90 / 0.95 / 0.99 | ms at 0.95 |\n|---|---|---|");
        row("vindex", std::slice::from_ref(&ours.curve), Some(ours.milliseconds));
        if !flags.contains(&"--no-peers") && name != "random" {
            let (hnsw, paper) = (peers::hnsw(&task, &[4, 6, 8, 12, 16, 24, 32]), peers::paper(&task)?);
            row("hnsw_rs, best M", &hnsw.curves, Some(hnsw.milliseconds));
            row("the paper's rule with re-ranking, best p", &paper, None);
            let (tree, scan) = (peers::vp_tree(&task), peers::scan_milliseconds(&task));
            println!("| vpsearch | {:.0} for {:.3} | {:.2} |", tree.0.calls, tree.0.recall, tree.1);
            println!("| full scan | {} | {scan:.2} |", task.database.len());
            let ratios = RECALLS.map(|recall| ratio_at_equal_recall(&ours.curve, &hnsw.curves, recall));
            let ratios = ratios.map(|ratio| ratio.map_or("-".into(), |ratio| format!("{ratio:.2}")));
            println!("| hnsw_rs over vindex | {} | {:.2} |", ratios.join(" / "), hnsw.milliseconds / ours.milliseconds);
            panels.push((name, [vec![ours.curve.clone()], hnsw.curves, paper]));
        }
        println!("\n{}", ours.notes);
    }
    if let Some(path) = flags.iter().find_map(|flag| flag.strip_prefix("--plot=")) {
        std::fs::write(path, plot::svg(&panels))?;
    }
    Ok(())
}
