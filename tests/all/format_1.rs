//! Indexes that 0.1.0 wrote. `fixtures/format-1` must never be written again.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use vindex::measure::Failure;
use vindex::{Entry, Index, Measure, Spec};

use crate::common::*;

const BY_SERVER: &str = "--measure-server 'python3 -B containment.py'";

fn with_old_indexes() -> Sandbox {
    let sandbox = Sandbox::new();
    copy_folder(&fixture("format-1"), &sandbox.path(""));
    sandbox
}

pub fn neighbors(answers: &[Value]) -> Vec<(&Value, &Value)> {
    answers.iter().map(|answer| (&answer["query"], &answer["neighbors"])).collect()
}

/// `--recall` is served without a scan, and finds nearly all of the exact answers.
fn assert_recall_is_served(sandbox: &Sandbox, index: &str, options: &str) {
    let [exact, guided] =
        ["--exact", "--recall 0.9"].map(|mode| sandbox.json_lines(&format!("-i {index} graph -k 2 {mode} {options}")));
    let hits =
        exact.iter().zip(&guided).filter(|(a, b)| a["neighbors"][0]["distance"] == b["neighbors"][0]["distance"]);
    assert!(hits.count() * 10 >= exact.len() * 8, "{index}");
}

#[test]
fn built_in_measures_and_a_matrix_give_the_same_answers_before_and_after_their_first_change() {
    let distances: serde_json::Map<_, _> = (0..=60).map(|row| (row.to_string(), json!(500))).collect();
    for (name, mut record) in [
        ("shapes", json!({ "contour": [[0, 0], [4, 1], [2, 3]] })),
        ("series", json!({ "series": [0, 900, 0] })),
        ("matrix", json!({ "distances": distances })),
        ("costs", json!({ "vector": [0, 0, 1] })),
    ] {
        let (sandbox, graph) = (with_old_indexes(), format!("-i {name} graph --exact -k 2"));
        let recorded: Vec<Value> =
            sandbox.read(&format!("{name}.jsonl")).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let folder = sandbox.path(name);
        let bytes = || files(&folder).iter().map(|file| std::fs::read(folder.join(file)).unwrap()).collect::<Vec<_>>();
        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o555)).unwrap();
        let (before, info) = (bytes(), sandbox.json(&format!("-i {name} info")));
        assert_eq!(neighbors(&sandbox.json_lines(&graph)), neighbors(&recorded));
        assert_recall_is_served(&sandbox, name, "");
        assert_eq!(sandbox.json(&format!("-i {name} verify"))["objects"], recorded.len());
        assert!(bytes() == before && info["format"] == 1 && info["calibrated"] == (name != "costs"), "{info}");

        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
        record["id"] = "later".into();
        sandbox.write("later.json", record.to_string());
        sandbox.run(&format!("-i {name} insert later.json"));
        assert_eq!(sandbox.json(&format!("-i {name} verify"))["objects"], recorded.len() + 1);
        sandbox.run(&format!("-i {name} remove later"));
        assert_eq!(neighbors(&sandbox.json_lines(&graph)), neighbors(&recorded));
        let migrated = sandbox.json(&format!("-i {name} info"));
        assert_eq!(migrated["format"], vindex::FORMAT);
        for field in ["measure", "metric", "vantages", "strategy", "loss", "selection", "seed", "calibrated"] {
            assert_eq!(migrated[field], info[field]);
        }
    }
}

#[test]
fn a_reader_leaves_its_tuning_for_the_next_until_a_change() {
    let (sandbox, query) = (with_old_indexes(), "-i shapes query --id new-fish --recall 0.9");
    let (kept, first) = (sandbox.path("shapes/tuning"), sandbox.json(query));
    let written = || kept.metadata().unwrap().modified().unwrap();
    let (bytes, when) = (std::fs::read(&kept).unwrap(), written());
    assert!(sandbox.json(query) == first && written() == when);

    sandbox.run("-i series info");
    for other in [std::fs::read(sandbox.path("series/tuning")).unwrap(), bytes[..99].to_vec()] {
        std::fs::write(&kept, other).unwrap();
        assert!(sandbox.json(query) == first && std::fs::read(&kept).unwrap() == bytes);
    }
    sandbox.run("-i shapes compact");
    assert!(!kept.exists());
}

#[test]
fn every_kind_of_change_can_be_the_migration() {
    for command in ["remove h1", "compact", "optimize", "repair"] {
        let sandbox = with_old_indexes();
        if command == "repair" {
            std::fs::remove_file(sandbox.path("costs/manifest")).unwrap();
        }
        sandbox.run(&format!("-i costs {command}"));
        sandbox.run("-i costs verify");
        assert_eq!(sandbox.json("-i costs info")["format"], vindex::FORMAT);
        assert!(sandbox.json_lines("-i costs graph").iter().all(|answer| answer["calls"] == 0), "{command}");
    }
    let sandbox = with_old_indexes();
    assert_eq!(sandbox.json("-i shapes get new-fish")["meta"]["drawn_by"], "examples/draw_fixtures.rs");
    sandbox.fails("-i shapes get shapes/star/01.png", &["not in the index"]);
}

fn words_missing(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(|text| text.split(' ').collect::<BTreeSet<_>>());
    1.0 - a.intersection(&b).count() as f64 / a.len() as f64
}

/// The Python package's function and its way to store a text.
#[derive(Clone)]
struct PythonFunction;

impl Measure for PythonFunction {
    type Object = String;

    fn spec(&self) -> Spec {
        Spec::new("containment")
    }

    fn distance(&self, a: &String, b: &String) -> Result<f64, Failure> {
        Ok(words_missing(a, b))
    }

    fn encode(&self, text: &String) -> Result<Vec<u8>, Failure> {
        Ok(format!("S{text}").into())
    }

    fn decode(&self, bytes: &[u8]) -> Result<String, Failure> {
        Ok(String::from_utf8(bytes[1..].to_vec())?)
    }
}

/// The three nearest to `own` by brute force.
fn nearest_texts(texts: &[(String, String)], own: usize) -> Vec<(String, f32)> {
    let others = texts.iter().filter(|other| other.0 != texts[own].0);
    let mut ranked: Vec<_> = others.map(|(id, text)| (id.clone(), words_missing(&texts[own].1, text) as f32)).collect();
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    first(ranked, 3)
}

#[test]
fn a_functions_distances_keep_their_direction() {
    let sandbox = with_old_indexes();
    let mut index = Index::open(sandbox.path("function"), PythonFunction).unwrap();
    for later in ["later", "last"] {
        let texts: Vec<_> =
            index.entries().unwrap().map(Result::unwrap).map(|entry| (entry.id, entry.object)).collect();
        let mut calls = 0;
        for own in (0..texts.len()).step_by(2) {
            let answer = index.nearest(3).exact().to_id(&texts[own].0).unwrap();
            assert_eq!(found(&answer), nearest_texts(&texts, own));
            calls += answer.calls;
        }
        assert!(calls < if later == "later" { 55 * 109 * 3 / 4 } else { 200 }, "{calls}");
        assert!(index.nearest(3).recall(0.9).to(&texts[0].1).unwrap().calls < 100);
        // Its probes were measured in one direction, so they alone may not end a search.
        assert!(index.nearest(1).recall(0.5).to(&format!("{} unknown", texts[0].1)).unwrap().calls > 50);
        index.insert([Entry::new(later, "1 2 3".to_owned())]).unwrap();
        vindex::verify(sandbox.path("function"), &()).unwrap();
    }
}

#[test]
fn so_do_a_programs_and_those_of_its_export() {
    let sandbox = with_old_indexes();
    sandbox.write("later.jsonl", json!({ "id": "later", "text": "1 2 3" }).to_string());
    let assert_exact = |index: &str| {
        let stored = Index::open_stored(sandbox.path(index)).unwrap();
        let text = |entry: Entry<vindex::Object>| {
            let fields = serde_json::to_value(&entry.object).unwrap()["External"]["content"]["Record"].take();
            let record: Value = serde_json::from_str(fields.as_str().unwrap()).unwrap();
            (entry.id, record["text"].as_str().unwrap().to_owned())
        };
        let texts: Vec<_> = stored.entries().unwrap().map(Result::unwrap).map(text).collect();
        for (own, answer) in
            sandbox.json_lines(&format!("-i {index} graph --exact -k 3 {BY_SERVER}")).iter().enumerate()
        {
            let truth: Vec<_> = nearest_texts(&texts, own).into_iter().map(|nearest| nearest.0).collect();
            assert_eq!(neighbor_ids(answer), truth);
        }
    };
    assert_exact("program");
    assert_recall_is_served(&sandbox, "program", BY_SERVER);
    sandbox.run(&format!("-i program insert later.jsonl {BY_SERVER}"));
    assert_exact("program");
    assert_eq!(sandbox.json("-i program verify")["objects"], 110);
    sandbox.run(&format!("-i again build program-export.jsonl {BY_SERVER}"));
    assert_exact("again");
}

#[test]
fn a_tuning_of_another_version_is_fitted_again_at_no_calls() {
    let (folder, measure) = (Sandbox::new(), Counted::new(false, squared));
    built(&folder.path("i"), &measure, &entries(&cloud(400, 0.0, 1), 0));
    // The section's name is followed by its version, and the frame starts with its length and checksum.
    let mut bytes = std::fs::read(folder.path("i/manifest")).unwrap();
    let version = bytes.windows(6).position(|name| name == b"tuning").unwrap() + 6;
    bytes[version] = 99;
    let checksum = crc32fast::hash(&[&bytes[12..20], &bytes[24..]].concat());
    bytes[20..24].copy_from_slice(&checksum.to_le_bytes());
    folder.write("i/manifest", &bytes);

    let mut index = Index::open(folder.path("i"), measure.clone()).unwrap();
    assert!(index.info().unwrap().calibrated && measure.take().0 == 0);
    assert!(index.nearest(5).recall(0.9).to(&cloud(1, 0.0, 2)[0]).unwrap().calls < 150);
    index.remove(["1"]).unwrap();
    let bytes = std::fs::read(folder.path("i/manifest")).unwrap();
    assert_ne!(bytes[bytes.windows(6).position(|name| name == b"tuning").unwrap() + 6], 99);
}
