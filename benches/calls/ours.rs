//! vindex with default settings.

use std::fmt::Write;
use std::path::Path;

use vindex::commands::{self, FirstCheck};
use vindex::{Builder, Entry, HintInfo, Index, Mode, Summary};

use crate::RECALLS;
use crate::data::{best_seconds, timed};
use crate::task::{Curve, Point, Stored, Task};

const SWEEP: [f64; 17] =
    [0.3, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.88, 0.9, 0.92, 0.94, 0.96, 0.97, 0.98, 0.99, 0.995, 0.998];

pub struct Outcome {
    pub curve: Curve,
    pub milliseconds: f64,
    pub notes: String,
}

fn trial(task: &Task, index: &Index<Stored<'_>>, k: usize, mode: Mode) -> Point {
    task.mean(|query| {
        let answer = index.nearest(k).mode(mode).to(&task.object(query)).expect("the index is sound");
        let found = answer.neighbors.iter().filter_map(|neighbor| neighbor.id.parse().ok());
        Point {
            effort: if let Mode::Recall(recall) = mode { recall } else { 1.0 },
            calls: answer.calls as f64,
            recall: task.recall(query, k, found),
        }
    })
}

fn build(task: &Task, folder: &Path) -> vindex::Result<Summary> {
    let entries = task.database.iter().map(|&number| Entry::new(number.to_string(), task.object(number)));
    Builder::new(Stored { task, looks_up: false }).build(folder, entries)
}

/// The index under a measure that looks its calls up. Only queries can be, so a check on stored pairs would fail.
fn looking_up<'a>(task: &'a Task, folder: &Path) -> vindex::Result<Index<Stored<'a>>> {
    commands::open(folder, Stored { task, looks_up: true }, FirstCheck::Skipped)
}

pub fn once(task: &Task, mode: Mode) -> anyhow::Result<Point> {
    let folder = tempfile::tempdir()?;
    build(task, folder.path())?;
    Ok(trial(task, &looking_up(task, folder.path())?, task.k, mode))
}

/// The build's calls per object, what the index says of its hints, the curve, and the point at a recall of 0.99.
pub fn calls_alone(task: &Task) -> anyhow::Result<(f64, Option<HintInfo>, Curve, Point)> {
    let folder = tempfile::tempdir()?;
    let calls = build(task, folder.path())?.calls as f64 / task.database.len() as f64;
    let index = looking_up(task, folder.path())?;
    Ok((calls, index.info()?.hints, curve(task, &index), trial(task, &index, task.k, Mode::Recall(0.99))))
}

fn curve(task: &Task, index: &Index<Stored<'_>>) -> Curve {
    Curve(SWEEP.iter().map(|&recall| trial(task, index, task.k, Mode::Recall(recall))).collect())
}

pub fn run(task: &Task) -> anyhow::Result<Outcome> {
    let folder = tempfile::tempdir()?;
    let (summary, build_seconds) = timed(|| build(task, folder.path()));
    let real = Index::open(folder.path(), Stored { task, looks_up: false })?;
    let quick = looking_up(task, folder.path())?;
    let curve = curve(task, &quick);

    // The peers run on one thread too.
    let (alone, at_95) = (
        rayon::ThreadPoolBuilder::new().num_threads(1).build()?,
        Mode::Recall(curve.at(0.95).map_or(1.0, |point| point.effort)),
    );
    let [seconds, own_seconds] =
        [&real, &quick].map(|index| alone.install(|| best_seconds(|| trial(task, index, task.k, at_95))));
    let point = trial(task, &quick, task.k, at_95);
    let per_query = 1e3 / task.queries.len() as f64;

    let (calls_per_object, own_work) =
        (summary?.calls as f64 / task.database.len() as f64, own_seconds * per_query * 1e3 / point.calls);
    let mut notes = format!(
        "Build: {calls_per_object:.0} calls per object, {build_seconds:.1} s. Own work: {own_work:.1} µs per call."
    );
    let (taken, expected) = (trial(task, &quick, task.k, Mode::Default).calls, real.info()?.forecast.expected_calls);
    let kind = if real.spec().metric { "exact" } else { "0.99" };
    write!(notes, " Default query ({kind}): {taken:.0} calls, and {expected} expected.")?;
    notes += "\nRecall delivered (calls) for 0.90 / 0.95 / 0.99:";
    for k in [1, 10, 50] {
        let delivered = RECALLS
            .map(|recall| trial(task, &quick, k, Mode::Recall(recall)))
            .map(|point| format!("{:.3} ({:.0})", point.recall, point.calls));
        write!(notes, "\n- k = {k}: {}", delivered.join(" / "))?;
    }
    Ok(Outcome { curve, milliseconds: seconds * per_query, notes })
}
