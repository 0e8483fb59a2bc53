//! Reads any bytes as each kind of input, and measures what comes of it. The first byte picks the
//! format and the measure.
#![no_main]

use vindex::Measure;
use vindex::input::{Entries, Options};

const NAMES: [&str; 7] = ["t.jsonl", "t.json", "t.csv", "t.txt", "t.fasta", "t.npy", "labels"];
const MEASURES: [&str; 6] = ["", "dtw:window=1", "emd", "emd:grid=2x2", "shape", "cosine"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, content)) = input.split_first() else { return };
    let (folder, choice) = (tempfile::tempdir().unwrap(), usize::from(choice));
    let path = folder.path().join(NAMES[choice % NAMES.len()]);
    std::fs::write(&path, content).unwrap();
    if path.ends_with("labels") {
        let (objects, mut options) = (folder.path().join("objects.csv"), Options::default());
        std::fs::write(&objects, "id,x\na,0.5\nx/b.png,1.5\n").unwrap();
        options.labels = Some(path);
        let _ = Entries::open(&[objects], None, &options, &()).map(Iterator::count);
        return;
    }
    let measure = MEASURES[choice / NAMES.len() % MEASURES.len()].parse().ok();
    let Ok(entries) = Entries::open(&[path], measure.as_ref(), &Options::default(), &()) else { return };
    let measure = entries.measure().clone();
    for pair in entries.flatten().collect::<Vec<_>>().windows(2) {
        let _ = measure.distance(&pair[0].object, &pair[1].object);
    }
});
