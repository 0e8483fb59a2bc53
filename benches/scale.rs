//! The program at growing sizes, on 8 x 8 colour patches cut from photos, under `l2`.
//!
//!     cargo bench --bench scale -- FOLDER [SIZE...] [--no-peers] [--hints] [--beside=PROGRAM] [--graph]
//!
//! With `--hints`, each patch at half its size is its hint. `--beside` adds a row for another
//! release of the program. `--graph` makes the graph of the 15 nearest from a lazy index, in place of all else.

mod data;

use std::cell::RefCell;
use std::io::{BufRead, BufReader, BufWriter};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use data::timed;
use hnsw_rs::prelude::{Distance, Hnsw};
use npyz::WriterBuilder;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

const SIDE: u32 = 8;
const VALUES: usize = (SIDE * SIDE * 3) as usize;
const QUERIES: usize = 200;

fn patches(photos: &[image::RgbImage], count: usize, seed: u64) -> Vec<u8> {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let patch = |number: usize| {
        let photo = &photos[number % photos.len()];
        image::imageops::crop_imm(photo, rng.u32(..photo.width() - SIDE), rng.u32(..photo.height() - SIDE), SIDE, SIDE)
            .to_image()
            .into_raw()
    };
    (0..count).flat_map(patch).collect()
}

fn write_npy(path: &Path, patches: &[u8], width: usize) -> Result<()> {
    let file = BufWriter::new(std::fs::File::create(path)?);
    let mut array = npyz::WriteOptions::new()
        .default_dtype()
        .shape(&[(patches.len() / width) as u64, width as u64])
        .writer(file)
        .begin_nd()?;
    array.extend(patches.iter().copied())?;
    Ok(array.finish()?)
}

fn hints(patches: &[u8]) -> Vec<u8> {
    let shrunk =
        |patch: &[u8]| data::shrunk(&patch.iter().copied().map(f64::from).collect::<Vec<_>>(), SIDE as usize, 2);
    patches.chunks(VALUES).flat_map(shrunk).map(|mean| mean.round() as u8).collect()
}

/// A program, and the folder that it runs in.
type Place<'a> = (&'a Path, &'a Path);

/// The program's lines of JSON, its seconds and its peak megabytes.
fn vindex((program, folder): Place<'_>, arguments: &str) -> Result<(Vec<Value>, f64, f64)> {
    let mut command = Command::new(program);
    command.current_dir(folder).args(["--json", "--quiet"]).args(arguments.split(' ')).stdout(Stdio::piped());
    let (finished, seconds) =
        timed(|| command.spawn().map(|child| data::with_peak_megabytes(child.id(), || child.wait_with_output())));
    let (output, peak) = finished?;
    let output = output?;
    ensure!(output.status.success(), "vindex {arguments} failed");
    Ok((serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect::<Result<_, _>>()?, seconds, peak))
}

/// The median milliseconds of a command that is given one new object.
fn from_new_process(place: Place<'_>, command: &str, objects: &[u8], has_hints: bool) -> Result<f64> {
    let mut times = vec![];
    for (number, object) in objects.chunks(VALUES).enumerate() {
        let mut record = json!({ "id": number, "vector": object });
        if has_hints {
            record["hint"] = hints(object).into();
        }
        std::fs::write(place.1.join("one.json"), record.to_string())?;
        times.push(vindex(place, &format!("{command} one.json"))?.1 * 1e3);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

fn distance(a: &[u8], b: &[u8]) -> f64 {
    f64::from(a.iter().zip(b).map(|(&a, &b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>()).sqrt()
}

/// Counted from 0.
fn nth_distance(query: &[u8], database: &[u8], place: usize) -> f64 {
    let mut distances: Vec<_> = database.chunks(VALUES).map(|other| distance(query, other)).collect();
    *distances.select_nth_unstable_by(place, f64::total_cmp).1
}

thread_local! {
    /// During a query, the addresses of the patches that it has met. So it pays for a pair once.
    static MET: RefCell<Option<FxHashSet<[usize; 2]>>> = const { RefCell::new(None) };
}

struct Metered;

impl Distance<u8> for Metered {
    fn eval(&self, a: &[u8], b: &[u8]) -> f32 {
        MET.with_borrow_mut(|met| met.as_mut().map(|met| met.insert([a, b].map(|patch| patch.as_ptr().addr()))));
        distance(a, b) as f32
    }
}

/// The calls of hnsw_rs for a recall of 0.95 and of 0.99, or the most that were tried and their recall.
fn hnsw_calls(database: &[u8], queries: &[u8], limits: &[f64]) -> String {
    let graph = Hnsw::new(16, database.len() / VALUES, 16, 100, Metered);
    graph.parallel_insert_slice(&database.chunks(VALUES).zip(0..).collect());
    let trial = |ef: usize| {
        let search = |(query, &limit): (&[u8], &f64)| {
            MET.set(Some(FxHashSet::default()));
            let hits = graph.search(query, 10, ef).iter().filter(|found| f64::from(found.distance) <= limit).count();
            [hits as f64 / 10.0, MET.take().map_or(0, |met| met.len()) as f64].map(|value| value / QUERIES as f64)
        };
        queries.chunks(VALUES).zip(limits).map(search).fold([0.0; 2], |sums, one| [sums[0] + one[0], sums[1] + one[1]])
    };
    let curve: Vec<_> =
        std::iter::successors(Some(10), |ef| Some(ef * 4 / 3)).take_while(|&ef| ef < 1500).map(trial).collect();
    let at = |recall: f64| {
        let [reached, calls] = curve.iter().find(|point| point[0] >= recall).unwrap_or(&curve[curve.len() - 1]);
        format!("{calls:.0} ({reached:.3})")
    };
    format!("{}, {}", at(0.95), at(0.99))
}

/// Prints what the graph of the 15 nearest takes at a recall of 0.99. Its recall is that of a sample of the objects.
fn graph_row(program: &Path, database: &[u8]) -> Result<()> {
    const K: usize = 15;
    const SAMPLED: usize = 4000;
    let scratch = tempfile::tempdir()?;
    let place = (program, scratch.path());
    let size = database.len() / VALUES;
    write_npy(&scratch.path().join("patches.npy"), database, VALUES)?;
    vindex(place, "build --lazy patches.npy")?;
    let mut command = Command::new(program);
    command.current_dir(scratch.path()).args(format!("--json --quiet graph -k {K} --recall 0.99").split(' '));
    command.stdout(std::fs::File::create(scratch.path().join("graph.jsonl"))?);
    let (finished, seconds) =
        timed(|| command.spawn().map(|mut child| data::with_peak_megabytes(child.id(), || child.wait())));
    let (status, megabytes) = finished?;
    ensure!(status?.success(), "the graph failed");

    let rng = &mut fastrand::Rng::with_seed(0);
    let mut calls = 0.0;
    let mut sample = vec![];
    for (number, line) in BufReader::new(std::fs::File::open(scratch.path().join("graph.jsonl"))?).lines().enumerate() {
        let answer: Value = line?.parse()?;
        calls += answer["calls"].as_f64().unwrap_or(f64::NAN);
        if rng.usize(..size) < SAMPLED {
            sample.push((number, answer));
        }
    }
    let hits = |(number, answer): &(usize, Value)| {
        // The patch itself is among its nearest.
        let limit = nth_distance(&database[number * VALUES..][..VALUES], database, K) * (1.0 + 1e-6);
        (0..K).filter(|&rank| answer["neighbors"][rank]["distance"].as_f64().is_some_and(|own| own <= limit)).count()
    };
    let recall = sample.par_iter().map(hits).sum::<usize>() as f64 / (K * sample.len()) as f64;
    println!(
        "| {size} | {:.0} | {recall:.4} | {:.1} | {megabytes:.0} MB |",
        calls / size as f64,
        seconds * 1e6 / calls
    );
    Ok(())
}

fn main() -> Result<()> {
    let (folder, mut sizes) = data::arguments()?;
    let has_peer = sizes.extract_if(.., |argument| argument == "--no-peers").count() == 0;
    let has_hints = sizes.extract_if(.., |argument| argument == "--hints").count() > 0;
    let is_for_graph = sizes.extract_if(.., |argument| argument == "--graph").count() > 0;
    let others = sizes.extract_if(.., |argument| argument.starts_with("--beside="));
    let others = others.map(|argument| std::path::absolute(&argument["--beside=".len()..]));
    let programs =
        [Ok(env!("CARGO_BIN_EXE_vindex").into())].into_iter().chain(others).collect::<Result<Vec<_>, _>>()?;
    let input = |name: &str| {
        format!("{name}.npy{}", if has_hints { format!(" --hints {name}-hints.npy") } else { String::new() })
    };
    let sizes = if sizes.is_empty() {
        vec![10_000, 100_000, 1_000_000]
    } else {
        sizes.iter().map(|size| size.parse()).collect::<Result<_, _>>()?
    };
    let mut files = std::fs::read_dir(folder.join("wang1000/images"))?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    files.sort();
    let photos = files.par_iter().map(|path| Ok(image::open(path)?.into_rgb8())).collect::<Result<Vec<_>>>()?;
    if is_for_graph {
        println!("| objects | calls per object | recall | µs per call | memory |\n|---|---|---|---|---|");
        return sizes.into_iter().try_for_each(|size| graph_row(&programs[0], &patches(&photos, size, 0)));
    }
    let queries = patches(&photos.iter().step_by(photos.len() / QUERIES).cloned().collect::<Vec<_>>(), QUERIES, 1);

    println!(
        "| objects | build: calls and µs per object | memory | disk per object, beyond it | calls (recall) at `--recall` 0.95, 0.99 | the same of hnsw_rs | exact: calls (expected) | new process: query, re-ranked, exact query, re-ranked, insert | 200 queries re-ranked, over plain |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for (size, program) in sizes.into_iter().flat_map(|size| programs.iter().map(move |program| (size, program))) {
        let (scratch, database) = (tempfile::tempdir()?, patches(&photos, size, 0));
        let (folder, is_own) = (scratch.path(), *program == programs[0]);
        let place = (program.as_path(), folder);
        for (name, patches) in [("patches", &database), ("queries", &queries)] {
            write_npy(&folder.join(format!("{name}.npy")), patches, VALUES)?;
            write_npy(&folder.join(format!("{name}-hints.npy")), &hints(patches), VALUES / 4)?;
        }
        let (built, seconds, megabytes) = vindex(place, &format!("build {}", input("patches")))?;
        let number = |value: &Value| value.as_f64().unwrap_or(f64::NAN);
        let info = vindex(place, "info")?.0.remove(0);
        let disk = number(&info["bytes"]) / size as f64 - VALUES as f64;

        let limits: Vec<_> =
            queries.par_chunks(VALUES).map(|query| nth_distance(query, &database, 9) * (1.0 + 1e-6)).collect();
        let ask = |mode: &str| vindex(place, &format!("query {} {mode}", input("queries"))).map(|output| output.0);
        let (guided, exact) = ([ask("--recall 0.95")?, ask("--recall 0.99")?], ask("--exact")?);
        let calls =
            |answers: &[Value]| answers.iter().map(|answer| number(&answer["calls"])).sum::<f64>() / QUERIES as f64;
        let hits = |(answer, &limit): (&Value, _)| {
            (0..10).filter(|&rank| number(&answer["neighbors"][rank]["distance"]) <= limit).count()
        };
        let recall =
            |answers: &[Value]| answers.iter().zip(&limits).map(hits).sum::<usize>() as f64 / (10 * QUERIES) as f64;
        ensure!(recall(&exact) == 1.0, "an exact answer is wrong");
        let reranked = |mode: &str| if is_own { format!("{mode} --rerank") } else { mode.to_owned() };
        let [plain, with_reranking] =
            ["--recall 0.95".into(), reranked("--recall 0.95")].map(|mode| data::best_seconds(|| ask(&mode)));
        let commands = [
            "query --recall 0.95".into(),
            reranked("query --recall 0.95"),
            "query".into(),
            reranked("query"),
            "insert".into(),
        ];
        let time =
            |command: &String| from_new_process(place, command, &queries, has_hints).map(|time| format!("{time:.1}"));
        println!(
            "| {size}{} | {:.0}, {:.0} | {megabytes:.0} MB | {disk:.0} B | {} | {} | {:.0} ({}) | {} ms | {:.2} |",
            if is_own { String::new() } else { format!(", {} (never re-ranked)", program.display()) },
            number(&built[0]["calls"]) / size as f64,
            seconds * 1e6 / size as f64,
            guided.map(|answers| format!("{:.0} ({:.3})", calls(&answers), recall(&answers))).join(", "),
            if has_peer && is_own { hnsw_calls(&database, &queries, &limits) } else { "-".into() },
            calls(&exact),
            info["expected_calls"],
            commands.iter().map(time).collect::<Result<Vec<_>>>()?.join(", "),
            with_reranking / plain,
        );
    }
    Ok(())
}
