//! An index that is built from an export equals the one that was exported.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::common::*;
use crate::format_1::neighbors;
use crate::sync::counts;

/// The Manhattan distance. Its argument makes that `lopsided`, or a `score`.
const SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    gaps = [x - y for x, y in zip(request["a"]["vector"], request["b"]["vector"])]
    value = sum(2 * gap if gap > 0 and sys.argv[1] == "lopsided" else abs(gap) for gap in gaps)
    print(request["n"], 500 - value if sys.argv[1] == "score" else value, flush=True)
"#;

fn record(id: &str, rng: &mut Rng) -> String {
    let vector = [(); 3].map(|()| rng.u32(..1000));
    let label = rng.choice([json!(null), json!("a"), json!("b")]);
    json!({ "id": id, "label": label, "meta": rng.choice([None, Some(7)]), "vector": vector, "hint": vector[..2] })
        .to_string()
        + "\n"
}

fn assert_equal_after_a_random_history(measure: &str, claims: &str, seed: u64) {
    let (sandbox, rng) = (Sandbox::new(), &mut Rng::with_seed(seed));
    sandbox.write("server.py", SERVER);
    let mut rows: Vec<_> = (0..40).map(|number| record(&format!("r{number}"), rng)).collect();
    sandbox.write("rows.jsonl", rows.concat());
    sandbox.run(&format!("build rows.jsonl -p 3 --sample 10 --build-budget 16 --seed {seed} {measure} {claims}"));
    for step in 0..8 {
        let ids = sandbox.run("list").0;
        let id = rng.choice(ids.lines().collect::<Vec<_>>()).unwrap();
        sandbox.write("new.jsonl", record(&format!("new{step}"), rng));
        sandbox.run(&match rng.u8(..7) {
            0 => format!("insert new.jsonl {measure}"),
            1 => format!("remove {id}"),
            2 => format!("update {id} --label c --meta '{{\"step\": {step}}}'"),
            3 => {
                rows.swap_remove(rng.usize(..rows.len()));
                rows.push(record(&format!("late{step}"), rng));
                sandbox.write("rows.jsonl", rows.concat());
                format!("sync {measure}")
            }
            4 => format!("compact {measure}"),
            _ => format!("query --id {id} --exact {measure}"),
        });
    }
    sandbox.run("export -o export.jsonl");
    sandbox.run(&format!("-i again build export.jsonl {measure}"));

    let both = |command: &str| [".vindex", "again"].map(|index| sandbox.json_lines(&format!("-i {index} {command}")));
    let [info, info_again] = both("info");
    for field in ["objects", "measure", "metric", "symmetric", "similarity", "loss", "selection", "seed", "reading"] {
        assert_eq!(info[0][field], info_again[0][field], "{field}, with seed {seed}");
    }
    let [ids, ids_again] = [".vindex", "again"].map(|index| sandbox.run(&format!("-i {index} list")).0);
    assert_eq!(ids, ids_again);
    let [entries, entries_again] = both(&format!("get {}", ids.replace('\n', " ")));
    assert_eq!(entries, entries_again);
    let [synced, synced_again] = both(&format!("sync --dry-run {measure}"));
    assert_eq!(counts(&synced[0]), counts(&synced_again[0]), "with seed {seed}");

    // All pairs together cost no more than they did, so none that was known has been lost.
    let calls = |answers: &[Value]| answers.iter().map(|answer| answer["calls"].as_u64().unwrap()).sum::<u64>();
    let [graph, graph_again] = both(&format!("graph --exact -k 999 {measure}"));
    assert_eq!(neighbors(&graph), neighbors(&graph_again));
    assert!(measure.is_empty() || calls(&graph_again) <= calls(&graph), "with seed {seed}");
}

#[test]
fn under_a_built_in_measure() {
    (0..3).for_each(|seed| assert_equal_after_a_random_history("", "--measure l1", seed));
}

#[test]
fn under_a_program_with_each_of_its_claims() {
    let cases = [("lopsided", ""), ("plain", "--metric"), ("score", "--similarity --symmetric")];
    for (seed, (kind, claims)) in (0..6).zip(cases.into_iter().cycle()) {
        assert_equal_after_a_random_history(&format!("--measure-server 'python3 server.py {kind}'"), claims, seed);
    }
}
