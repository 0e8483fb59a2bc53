//! At any loss of power, the index is in its old or its new state, with every change that was acknowledged.

mod disk;
mod trace;

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use disk::{Disk, Image, Loss, read_image};
use vindex::{AnyMeasure, Builder, Entry, Error, Index};

use crate::common::*;

const CHANGES: [&str; 9] = [
    "build ../first.jsonl --measure emd:grid=16 -p 3 --sample 8 --build-budget 12",
    "insert ../few.jsonl",
    "remove 2 3 41",
    "compact",
    "insert --replace ../few.jsonl",
    "optimize",
    "insert ../many.jsonl",
    // This one is smaller than the index, and still folds the tail.
    "insert --replace ../half.jsonl",
    "build --force ../few.jsonl --measure emd:grid=16",
];

/// The format and everything that the index holds; `None` where there is none yet.
type State = Option<(u32, Vec<u8>)>;

fn state(path: &Path) -> vindex::Result<State> {
    match Index::open_stored(path) {
        Err(Error::NoIndex(_)) => Ok(None),
        index => {
            let (index, mut export) = (index?, vec![]);
            index.export(&mut export)?;
            // An export also has the calls that an unfinished change has left in the journal.
            if path.join("index.journal").exists() {
                let copy = Sandbox::new();
                copy_folder(path, &copy.path("i"));
                std::fs::remove_file(copy.path("i/index.journal")).unwrap();
                return state(&copy.path("i"));
            }
            Ok(Some((index.info()?.format, export)))
        }
    }
}

/// Commands that ran one after the other, so that each inherits what the last left unsynced.
struct History {
    root: PathBuf,
    start: Image,
    events: Vec<trace::Event>,
    /// The number of events and the state, at the start and as each command is acknowledged.
    acknowledged: Vec<(usize, State)>,
}

/// With fewer bins, calls would be too cheap to keep.
const BINS: usize = 16;

fn histogram(number: usize, bins: usize) -> Vec<f64> {
    [number, number * number % 17].into_iter().chain([9; BINS]).take(bins).map(|weight| weight as f64).collect()
}

impl History {
    fn record(old_index: Option<&str>, commands: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        // The index of format 1 has three bins.
        let histogram = |n| histogram(n, if old_index.is_some() { 3 } else { BINS });
        for (name, ids) in [("first", 0..40), ("few", 40..43), ("many", 43..600), ("half", 0..290)] {
            let record = |n: usize| format!("{{\"id\": {n}, \"meta\": {n}, \"vector\": {:?}}}\n", histogram(n));
            sandbox.write(format!("{name}.jsonl"), ids.map(record).collect::<String>());
        }
        std::fs::create_dir(sandbox.path("disk")).unwrap();
        let root = sandbox.path("disk").canonicalize().unwrap();
        old_index.inspect(|name| copy_folder(&fixture(name), &root.join("i")));
        let (start, mut events) = (read_image(&root), vec![]);
        let mut acknowledged = vec![(0, state(&root.join("i")).unwrap())];
        for command in commands {
            trace::record(&root, &format!("-i i {command}"), &mut events);
            acknowledged.push((events.len(), state(&root.join("i")).unwrap()));
        }
        let replayed =
            Disk::new(&root, &start, &events, |_| false).after(events.len(), Loss::Nothing, &mut fastrand::Rng::new());
        assert!(replayed == read_image(&root), "the record lacks something that the program did");
        Self { root, start, events, acknowledged }
    }

    /// Tries each of `losses` at one moment in `stride`, and at each acknowledgement. Returns the number of distinct states.
    fn survives(&self, stride: usize, losses: &[Loss], is_deleted: impl Fn(&Path) -> bool) -> Result<usize, String> {
        let (disk, rng) =
            (Disk::new(&self.root, &self.start, &self.events, is_deleted), &mut fastrand::Rng::with_seed(1));
        let mut moments: Vec<_> = disk.moments().collect();
        moments.sort_unstable();
        moments.dedup();
        let ends = self.acknowledged.iter().map(|(events, _)| *events);
        let (hasher, mut seen, mut distinct) = (RandomState::new(), HashSet::new(), HashSet::new());
        for moment in ends.chain(moments.into_iter().step_by(stride)) {
            let done = self.acknowledged.partition_point(|(events, _)| *events <= moment) - 1;
            let allowed = &self.acknowledged[done..=done + usize::from(self.acknowledged[done].0 < moment)];
            for &loss in losses {
                let image = disk.after(moment, loss, rng);
                distinct.insert(hasher.hash_one(&image));
                if seen.insert(hasher.hash_one((&image, done, allowed.len()))) {
                    let context =
                        |fault| format!("{loss:?} lost after event {moment}, with {done} commands done: {fault}");
                    check(&image, allowed).map_err(context)?;
                }
            }
        }
        Ok(distinct.len())
    }
}

/// The index opens in one of the `allowed` states, is sound, and takes the next change.
fn check(image: &Image, allowed: &[(usize, State)]) -> Result<(), Box<dyn std::error::Error>> {
    let sandbox = Sandbox::new();
    for (path, bytes) in image {
        bytes.as_ref().map_or_else(
            || std::fs::create_dir(sandbox.path(path)),
            |bytes| std::fs::write(sandbox.path(path), bytes),
        )?;
    }
    let path = sandbox.path("i");
    let is_new = Index::open_stored(&path).ok().is_none_or(|index| index.spec().name == "emd:grid=16");
    let next = [Entry::new("next", histogram(1, if is_new { BINS } else { 3 }).into())];
    let found = state(&path)?;
    if allowed.iter().all(|(_, state)| *state != found) {
        return Err("the index is in neither its old nor its new state".into());
    }
    let summary = match found {
        Some(_) => vindex::verify(&path, &()).and_then(|_| Index::open_stored(&path)?.insert(next)),
        None => Builder::new("emd:grid=16".parse::<AnyMeasure>()?).build(&path, next),
    }?;
    assert_eq!(vindex::verify(&path, &())?, summary.objects);
    Ok(())
}

/// All kinds of change, and migrations that append and one that writes a new generation.
fn histories() -> [History; 4] {
    [
        History::record(None, &CHANGES),
        History::record(Some("format-1/costs"), &["insert ../few.jsonl", "remove h1"]),
        History::record(Some("format-1/costs"), &["compact"]),
        History::record(Some("format-2/series"), &["remove s1"]),
    ]
}

#[test]
fn at_some_moments_of_every_change() {
    for history in histories() {
        let states = history.survives(7, &[Loss::Everything, Loss::Inodes, Loss::Sectors], |_| false).unwrap();
        // How many there are depends on sled's threads, but some lie between the commands.
        assert!(states > history.acknowledged.len(), "{states} states");
    }
}

#[test]
#[ignore = "takes minutes"]
fn at_every_moment_of_every_change() {
    let random = [Loss::Inodes, Loss::Changes, Loss::Sectors].repeat(12);
    let losses = [&[Loss::Nothing, Loss::Everything][..], &random].concat();
    let states: usize = histories().iter().map(|history| history.survives(1, &losses, |_| false).unwrap()).sum();
    println!("{states} distinct states");
    assert!(states >= 2000);
}

#[test]
fn but_not_without_the_sync_of_the_objects_the_distances_or_the_manifest() {
    let history = History::record(None, &CHANGES[..2]);
    for name in ["objects", "distances-", ".vindex-part"] {
        let is_deleted = |path: &Path| path.file_name().is_some_and(|file| file.to_string_lossy().starts_with(name));
        assert!(history.survives(usize::MAX, &[Loss::Everything], is_deleted).is_err(), "{name}");
    }
}
