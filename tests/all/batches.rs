//! Measures of one object against many, and records with fields of their own.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};
use vindex::Builder;
use vindex::measure::from_batch_fn;

use crate::common::*;

#[test]
fn searches_fill_their_batches_where_a_call_has_a_fixed_cost() {
    let (sandbox, requests) = (Sandbox::new(), AtomicUsize::new(0));
    let measure = from_batch_fn("slow start", |a: &Point, others: &[&Point]| {
        // The build times its first few.
        if requests.fetch_add(1, Relaxed) < 200 {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        Ok(others.iter().map(|b| squared(a, b)).collect())
    });
    let (all, queries) = (entries(&cloud(900, 0.0, 1), 0), cloud(60, 0.0, 2));
    let calls = Builder::new(measure.clone()).build(sandbox.path("i"), all.clone()).unwrap().calls;
    assert!(requests.swap(1000, Relaxed) * 10 < calls as usize);
    let index = vindex::commands::open(&sandbox.path("i"), measure, vindex::commands::FirstCheck::Skipped).unwrap();
    let (mut hits, mut calls) = (0, 0);
    for query in &queries {
        let truth = first(brute_force(&Counted::new(false, squared), &all, query), 10);
        let answer = index.nearest(10).to(query).unwrap();
        hits += found(&answer).iter().filter(|found| truth.contains(found)).count();
        calls += answer.calls as usize;
    }
    assert!(
        hits >= 590 && calls < 90 * 60 && (requests.load(Relaxed) - 1000) * 4 < calls,
        "{hits}, {calls}, {requests:?}"
    );
}

/// It notes each request, and is given its answer's form.
const SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    open("requests", "a").write(line)
    request = json.loads(line)
    gaps = [abs(request["a"]["Mass"] - b["Mass"]) for b in request["b"]]
    print(request["n"], *gaps[: int(sys.argv[1])], flush=True)
"#;

#[test]
fn a_batch_server_is_sent_the_records_own_fields_beside_a_payload_or_in_its_place() {
    let sandbox = Sandbox::new();
    sandbox.write("server.py", SERVER);
    let file = sandbox.write("some.bin", "bytes").canonicalize().unwrap();
    let records = [
        json!({ "id": "alone", "Mass": 1, "parts": { "x": [1] }, "note": null }),
        json!({ "id": "text", "text": "words", "Mass": 4 }),
        json!({ "id": "file", "path": file, "Mass": 6 }),
        json!({ "id": "vector", "vector": [1, 2], "Mass": 10 }),
    ];
    let line =
        |record: &Value| record.to_string().replacen('{', r#"{"label": "l", "meta": 1, "hint": [1], "#, 1) + "\n";
    sandbox.write("records.jsonl", records.iter().map(line).collect::<String>());
    let by_server = |most: usize| format!("--records --batch --measure-server 'python3 server.py {most}'");
    sandbox.fails(&format!("build records.jsonl {}", by_server(1)), &["instead of", "2 numbers"]);
    sandbox.run(&format!("build records.jsonl {}", by_server(9)));
    let answer = sandbox.json(&format!("query records.jsonl {}", by_server(9)));
    assert_eq!(answer["neighbors"][3], json!({ "id": "vector", "distance": 9.0, "label": "l" }));
    let requests = sandbox.read("requests");
    let mut requests = requests.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert!(requests.any(|request| request["b"] == json!(records)));
    assert_eq!(sandbox.command("query --id file --batch").output().unwrap().status.code(), Some(2));
}
