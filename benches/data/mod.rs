//! The public data sets that the benchmarks read. `docs/benchmarks.md` gives the folder's layout.
#![allow(dead_code, reason = "each benchmark uses a part")]

use std::path::{Path, PathBuf};
use std::time::Instant;

use vindex::input::{Entries, Options};
use vindex::{AnyMeasure, Entry, Object};

pub struct Set {
    pub name: &'static str,
    path: &'static str,
    pub measure: &'static str,
    /// Every object at a multiple of this is a query, and the others are the database.
    pub stride: usize,
}

pub const SETS: [Set; 6] = [
    Set { name: "mpeg7", path: "mpeg7/images", measure: "shape", stride: 5 },
    Set { name: "squid", path: "squid/images", measure: "shape", stride: 5 },
    Set { name: "digits", path: "digits/digits.jsonl", measure: "emd:grid=8x8", stride: 5 },
    Set { name: "crop", path: "crop/Crop_TRAIN.tsv", measure: "dtw:window=5", stride: 24 },
    Set { name: "mnist", path: "mnist/images.npy", measure: "l2", stride: 33 },
    Set { name: "wang1000", path: "wang1000/images", measure: "color", stride: 5 },
];

pub fn load(folder: &Path, name: &str) -> anyhow::Result<(AnyMeasure, Vec<Object>)> {
    let set = SETS.iter().find(|set| set.name == name).ok_or_else(|| anyhow::anyhow!("there is no set {name:?}"))?;
    let (measure, mut options) = (set.measure.parse()?, Options::default());
    options.label_column = (name == "crop").then(|| "1".into());
    let entries = Entries::open(&[folder.join(set.path)], Some(&measure), &options, &())?;
    Ok((measure, entries.map(|entry| entry.map(|Entry { object, .. }| object)).collect::<Result<_, _>>()?))
}

/// A square image with the mean of each square of `factor` pixels a side.
pub fn shrunk(image: &[f64], side: usize, factor: usize) -> Vec<f64> {
    let (channels, small) = (image.len() / (side * side), side / factor);
    let mut means = vec![0.0; small * small * channels];
    for (cell, value) in image.iter().enumerate() {
        let (row, column) = (cell / channels / side / factor, cell / channels % side / factor);
        means[(row * small + column) * channels + cell % channels] += value / (factor * factor) as f64;
    }
    means
}

/// The data folder and the arguments after it.
pub fn arguments() -> anyhow::Result<(PathBuf, Vec<String>)> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let folder =
        arguments.next().ok_or_else(|| anyhow::anyhow!("name the data folder: cargo bench --bench NAME -- FOLDER"))?;
    Ok((folder.into(), arguments.collect()))
}

/// The result of `work`, and the seconds that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

/// A process's memory outside mapped files, as Linux reports it.
pub fn private_megabytes(process: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    kilobytes.map_or(f64::NAN, |kilobytes| kilobytes * 1024e-6)
}

/// The result of `work`, and the most of that memory that the process held meanwhile.
pub fn with_peak_megabytes<T>(process: u32, work: impl FnOnce() -> T) -> (T, f64) {
    let (done, is_done) = std::sync::mpsc::channel::<()>();
    let watcher = std::thread::spawn(move || {
        let mut peak = f64::NAN;
        while is_done.recv_timeout(std::time::Duration::from_millis(10))
            == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
        {
            peak = private_megabytes(process).max(peak);
        }
        peak
    });
    let result = work();
    drop(done);
    (result, watcher.join().unwrap_or(f64::NAN))
}

/// The least seconds of several runs, since other work on the machine only ever adds time.
pub fn best_seconds<T>(work: impl Fn() -> T) -> f64 {
    (0..7).map(|_| timed(&work).1).fold(f64::INFINITY, f64::min)
}
