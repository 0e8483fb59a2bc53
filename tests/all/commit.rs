//! A change that is stopped at any step of its commit leaves the old index or the new one.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use vindex::{Builder, Entry, Error, Index, Monitor, Sample};

use crate::common::*;

/// Copies the folder as a crash would leave it, before and after each step of a commit.
struct Crashes {
    folder: Sandbox,
    images: Mutex<(bool, Vec<PathBuf>)>,
}

impl Monitor for Crashes {
    fn stage(&self, name: &str, _: u64) {
        self.images.lock().unwrap().0 = name == "saving";
        self.advance(0);
    }

    fn advance(&self, _: u64) {
        if let (true, images) = &mut *self.images.lock().unwrap() {
            images.push(self.folder.path(format!("crash-{}", images.len())));
            copy_folder(&self.folder.path("i"), &images[images.len() - 1]);
        }
    }
}

fn builder(measure: &Counted) -> Builder<Counted> {
    Builder::new(measure.clone()).vantages(3).sample(Sample::Of(8)).budget(12)
}

fn stop_at_each_step(size: Option<usize>, change: impl Fn(&std::path::Path, &Counted, Arc<Crashes>)) {
    let (crashes, measure) =
        (Arc::new(Crashes { folder: Sandbox::new(), images: Mutex::default() }), Counted::new(true, euclidean));
    let path = crashes.folder.path("i");
    size.inspect(|&size| _ = builder(&measure).build(&path, entries(&cloud(size, 0.0, 1), 0)).unwrap());
    let contents = |path: &PathBuf| match Index::open(path, measure.clone()) {
        Err(Error::NoIndex(_)) => None,
        index => Some(index.unwrap().entries().unwrap().map(Result::unwrap).collect::<Vec<_>>()),
    };
    let old = contents(&path);
    change(&path, &measure, crashes.clone());
    let (new, images) = (contents(&path), crashes.images.lock().unwrap().1.clone());
    assert_eq!(images.len(), 6);
    for (step, image) in images.iter().enumerate() {
        let mut expected = if step < 5 { old.clone() } else { new.clone() };
        assert_eq!(contents(image), expected, "after step {step}");
        // The next writer goes on from there, and what the crash left does not get in its way.
        let next = Entry::new("next", vec![0.25; 8]);
        match expected {
            Some(_) => Index::open(image, measure.clone()).unwrap().insert([next.clone()]),
            None => builder(&measure).build(image, [next.clone()]),
        }
        .unwrap();
        expected.get_or_insert_default().push(next);
        assert_eq!(contents(image), expected);
        vindex::verify(image, &()).unwrap();
        // The stopped change's calls may stay, for when it is run again.
        ["calls.journal", "index.journal"].iter().for_each(|name| _ = std::fs::remove_file(image.join(name)));
        // The manifest, the lock and one generation.
        assert_eq!(std::fs::read_dir(image).unwrap().count(), 3, "{:?}", files(image));
    }
}

fn opened(path: &std::path::Path, measure: &Counted, crashes: Arc<Crashes>) -> Index<Counted> {
    Index::open(path, measure.clone()).unwrap().monitor(crashes)
}

#[test]
fn of_a_first_build_and_of_a_forced_one() {
    for size in [None, Some(20)] {
        stop_at_each_step(size, |path, measure, crashes| {
            _ = builder(measure).force(true).monitor(crashes).build(path, entries(&cloud(15, 0.0, 2), 100)).unwrap()
        });
    }
}

#[test]
fn of_an_insert_that_appends_that_folds_and_that_builds_again() {
    for (size, added) in [(20, 3), (700, 600), (20, 30)] {
        stop_at_each_step(Some(size), |path, measure, crashes| {
            _ = opened(path, measure, crashes).replace(entries(&cloud(added, 0.0, 2), size - 1)).unwrap()
        });
    }
}

#[test]
fn of_a_first_build_whose_manifest_is_then_damaged() {
    let sandbox = Sandbox::with_points(5);
    sandbox.write(".vindex/first-build", "");
    sandbox.write(".vindex/manifest", "");
    sandbox.fails("build points.jsonl", &["already an index"]);
    assert_eq!(sandbox.json("repair")["objects"], 5);
}

#[test]
fn of_a_removal_and_of_a_compaction() {
    stop_at_each_step(Some(20), |path, measure, crashes| {
        _ = opened(path, measure, crashes).remove(["1", "2"]).unwrap()
    });
    stop_at_each_step(Some(20), |path, measure, crashes| _ = opened(path, measure, crashes).compact().unwrap());
}
