//! Indexes that 0.2.0 wrote. `fixtures/format-2` must never be written again.

use serde_json::{Value, json};

use crate::common::*;
use crate::format_1::neighbors;
use crate::sync::counts;

const BY_SERVER: &str = "--measure-server 'python3 -B overlap.py'";

fn with_old_indexes() -> Sandbox {
    let sandbox = Sandbox::new();
    copy_folder(&fixture("format-2"), &sandbox.path(""));
    sandbox
}

#[test]
fn each_answers_as_it_did_before_and_after_an_insert_and_a_compaction() {
    let distances: serde_json::Map<_, _> = (0..=60).map(|row| (row.to_string(), json!(500))).collect();
    let by_function = format!("{BY_SERVER} --measure-name overlap");
    for (name, measure, mut record) in [
        ("shapes", "", json!({ "contour": [[0, 0], [4, 1], [2, 3]] })),
        ("series", "", json!({ "series": [0, 900, 0] })),
        ("matrix", "", json!({ "distances": distances })),
        ("program", BY_SERVER, json!({ "text": "1 2 3", "hint": [0, 3, 0, 0, 0, 0, 0, 0, 0, 0] })),
        ("function", &by_function, json!({ "text": "1 2 3" })),
    ] {
        let sandbox = with_old_indexes();
        let run = |command: &str| sandbox.json_lines(&format!("-i {name} {command}"));
        let graph = || run(&format!("graph --exact -k 2 {measure}"));
        let recorded: Vec<Value> =
            sandbox.read(&format!("{name}.jsonl")).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let (info, answers) = (run("info").remove(0), graph());
        assert_eq!(info["format"], 2);
        assert_eq!(neighbors(&answers), neighbors(&recorded), "{name}");
        assert!(name != "program" || answers.iter().all(|answer| answer["calls"] == 0), "its journal has every pair");
        assert_eq!(run("verify")[0]["objects"], recorded.len());
        let get_all = format!("get {}", sandbox.run(&format!("-i {name} list")).0.replace('\n', " "));
        let entries = run(&get_all);

        record["id"] = "later".into();
        sandbox.write("later.jsonl", record.to_string());
        run(&format!("insert later.jsonl {measure}"));
        assert_eq!(run("verify")[0]["objects"], recorded.len() + 1);
        let migrated = run("info").remove(0);
        assert_eq!(migrated["format"], vindex::FORMAT);
        for field in ["measure", "metric", "similarity", "vantages", "strategy", "loss", "seed", "calibrated"] {
            assert_eq!(migrated[field], info[field], "{name}");
        }
        for command in ["remove later", "compact"] {
            run(command);
            assert_eq!(run("verify")[0]["objects"], recorded.len());
            assert_eq!(neighbors(&graph()), neighbors(&recorded), "{name}");
            assert_eq!(run(&get_all), entries, "{name}");
        }
    }
}

#[test]
fn a_sync_removes_only_what_can_be_shown_to_have_come_from_the_inputs() {
    let sandbox = with_old_indexes();
    for class in ["fish", "key", "star"] {
        copy_folder(&fixture("shapes").join(class), &sandbox.path("drawings").join(class));
    }
    std::fs::remove_file(sandbox.path("drawings/key/02.png")).unwrap();
    // One star had been removed, and one fish inserted from elsewhere.
    assert_eq!(counts(&sandbox.json("-i shapes sync")), [1, 0, 0, 1]);
    assert_eq!(counts(&sandbox.json("-i shapes sync")), [0; 4]);
    assert_eq!(sandbox.json("-i shapes get new-fish")["label"], "fish");

    // Nothing tells where a record came from, until a sync has met it.
    let record = |id: &str| sandbox.json(&format!("-i series get {id}")).to_string() + "\n";
    sandbox.write("some.jsonl", record("s0") + &record("s1"));
    assert_eq!(counts(&sandbox.json("-i series sync some.jsonl")), [0; 4]);
    sandbox.write("some.jsonl", record("s0"));
    assert_eq!(counts(&sandbox.json("-i series sync")), [0, 0, 0, 1]);
    assert_eq!(sandbox.json("-i series verify")["objects"], 156);
}
