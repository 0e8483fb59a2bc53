//! Pairs that fail: stopping, trying again, passing over, listing, and measuring again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use serde_json::json;
use vindex::{Builder, ErrorKind, Index};

use crate::common::*;
use crate::no_match::{draw, recall, truth};

#[test]
fn with_one_pair_in_a_hundred_failing_answers_hold_and_say_what_they_lack() {
    for is_metric in [true, false] {
        let folder = Sandbox::new();
        let is_mended = Arc::new(AtomicBool::new(false));
        let mended = is_mended.clone();
        let fails = |a: &Point, b: &Point| draw(a, b) < 0.01 && a != b;
        let function = move |a: &Point, b: &Point| {
            if fails(a, b) && !mended.load(Relaxed) { Err("too slow".into()) } else { Ok(euclidean(a, b)) }
        };
        let strict = Counted::fallible(is_metric, function).symmetric(true);
        let measure = strict.clone().calling(json!({"skip_failed": true}));
        let without_failed = Counted::new(false, move |a, b| if fails(a, b) { f64::INFINITY } else { euclidean(a, b) });
        let all = entries(&cloud(400, 0.0, 3), 0);

        let error = Builder::new(strict.clone()).build(folder.path("i"), all.clone()).unwrap_err();
        assert_mentions(&error.to_string(), &["too slow", "skip_failed", "retries"]);
        measure.take();
        Builder::new(measure.clone()).build(folder.path("i"), all.clone()).unwrap();
        let mut index = Index::open(folder.path("i"), measure.clone()).unwrap();
        index
            .nearest(5)
            .exact()
            .to_all(|id, answer| {
                let (own, others): (Vec<_>, Vec<_>) = all.iter().cloned().partition(|entry| entry.id == id);
                assert_eq!(found(&answer), truth(&without_failed, &others, &own[0].object, 5));
                let whole = first(brute_force(&Counted::new(false, euclidean), &others, &own[0].object), 5);
                assert_eq!(answer.exact, answer.failed == 0);
                assert!(answer.failed > 0 || found(&answer) == whole);
                Ok(())
            })
            .unwrap();
        let (calls, repeats) = measure.take();
        assert!(repeats as u64 <= check_calls(calls) + 70, "{repeats}");

        let queries = cloud(60, 0.0, 4);
        let answer = |query| found(&index.nearest(10).recall(0.99).to(query).unwrap());
        let recalls = queries.iter().map(|query| recall(&answer(query), &truth(&without_failed, &all, query, 10)));
        assert!(recalls.sum::<f64>() / 60.0 >= 0.975);

        let failed = vindex::failed(&index).unwrap();
        let object = |id: &str| &all[id.parse::<usize>().unwrap()].object;
        assert!(
            failed.len() > 400
                && failed.iter().all(|pair| fails(object(&pair.a), object(&pair.b)) && pair.cause == "too slow")
        );
        vindex::retry_failed(&mut index).unwrap();
        assert_eq!(vindex::failed(&index).unwrap(), failed);
        is_mended.store(true, Relaxed);
        vindex::retry_failed(&mut index).unwrap();
        assert_eq!(vindex::failed(&index).unwrap(), []);
        index
            .nearest(5)
            .exact()
            .to_all(|id, answer| {
                let others = all.iter().filter(|entry| entry.id != id);
                assert_eq!((found(&answer), answer.exact), (first(brute_force(&strict, others, object(id)), 5), true));
                Ok(())
            })
            .unwrap();
        vindex::verify(folder.path("i"), &()).unwrap();
    }
}

#[test]
fn a_call_that_fails_now_and_then_is_tried_again_with_many_under_way() {
    for parallel_calls in [1, 8] {
        let (calls, under_way, most) = (AtomicUsize::new(0), AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
        let seen = most.clone();
        let measure = Counted::fallible(false, move |a, b| {
            seen.fetch_max(under_way.fetch_add(1, Relaxed) + 1, Relaxed);
            std::thread::sleep(std::time::Duration::from_micros(500));
            under_way.fetch_sub(1, Relaxed);
            if calls.fetch_add(1, Relaxed) % 100 == 7 { Err("busy".into()) } else { Ok(euclidean(a, b)) }
        });
        let measure = measure.calling(json!({"retries": 4, "parallel_calls": parallel_calls}));
        let (folder, all) = (Sandbox::new(), entries(&cloud(30, 0.0, 5), 0));
        let index = built(&folder.path("i"), &measure, &all);
        let answer = index.nearest(3).exact().to(&all[0].object).unwrap();
        assert_eq!(found(&answer), first(brute_force(&Counted::new(false, euclidean), &all, &all[0].object), 3));
        assert!(answer.exact && (parallel_calls == 1 || most.load(Relaxed) == 8));
    }
}

#[test]
fn a_batch_that_fails_for_one_pair_loses_only_that() {
    let gaps = |a: &f64, others: &[&f64]| {
        if others.iter().any(|b| a + **b == 3.0 && *a * **b == 2.0) {
            Err("no".into())
        } else {
            Ok(others.iter().map(|b| (a - *b).abs()).collect())
        }
    };
    let measure =
        vindex::measure::from_batch_fn("gaps", gaps).symmetric().calling(spelled(json!({"skip_failed": true})));
    let folder = Sandbox::new();
    Builder::new(measure.clone())
        .build(folder.path("i"), (0..20).map(|n| vindex::Entry::new(n.to_string(), f64::from(n))))
        .unwrap();
    let failed = vindex::failed(&Index::open(folder.path("i"), measure).unwrap()).unwrap();
    assert_eq!(failed.iter().map(|pair| [&*pair.a, &*pair.b]).collect::<Vec<_>>(), [["2", "1"]]);
}

#[test]
fn work_stops_when_most_calls_fail_or_the_measure_breaks_down_and_records_none_of_that() {
    for working_calls in [0, 3000] {
        let (folder, calls) = (Sandbox::new(), AtomicUsize::new(0));
        let function = move |a: &Point, b: &Point| {
            if calls.fetch_add(1, Relaxed) < working_calls { Ok(euclidean(a, b)) } else { Err("down".into()) }
        };
        let measure = Counted::fallible(false, function).calling(json!({"skip_failed": true}));
        let error = Builder::new(measure.clone()).build(folder.path("i"), entries(&cloud(200, 0.0, 6), 0)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::MeasureFailed);
        assert!(measure.log().len() < working_calls + 1100 && !folder.path("i/failed-pairs").exists());
    }
}

const SERVER: &str = r#"
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    a, b = request["a"]["vector"][0], request["b"]["vector"][0]
    fails = ({a, b} == {3, 4} or 20 in (a, b)) and not os.path.exists("mended")
    print(request["n"], "nan" if fails else abs(a - b), flush=True)
"#;

#[test]
fn the_program_names_the_ways_on_and_an_object_whose_every_pair_fails() {
    let sandbox = Sandbox::new();
    sandbox.write("server.py", SERVER);
    sandbox.write("all.jsonl", (0..30).map(|n| format!("{}\n", json!({"id": n, "vector": [n]}))).collect::<String>());
    let measure = "--measure-server 'python3 server.py'";
    sandbox.fails(&format!("build all.jsonl --records --symmetric {measure}"), &["NaN", "--retries", "--skip-failed"]);
    let (_, notices) = sandbox.run(&format!("build all.jsonl --records --symmetric --skip-failed {measure}"));
    assert_mentions(&notices, &["30 failed pairs", r#"every pair of "20""#]);
    let answer = sandbox.json(&format!("query --id 3 -k 2 --exact --skip-failed {measure}"));
    assert_eq!(
        (neighbor_ids(&answer), &answer["exact"], &answer["failed"]),
        (vec!["2", "1"], &json!(false), &json!(2))
    );
    assert_eq!(sandbox.json(&format!("query --id 3 -k 1 --skip-failed {measure}"))["failed"], 2);
    sandbox.fails(&format!("query --id 3 --exact {measure}"), &["--skip-failed"]);

    sandbox.run(&format!("report --all-pairs --skip-failed -o page.html {measure}"));
    assert!(sandbox.read("page.html").contains(r#""has_failed_pairs":true"#));

    sandbox.run("remove 20");
    sandbox.run("compact");
    assert!(std::fs::metadata(sandbox.path(".vindex/failed-pairs")).unwrap().len() < 200);
    assert_eq!(
        sandbox.json_lines("failed"),
        [json!({"a": "4", "b": "3", "cause": "the distance is NaN (not a number)"})]
    );
    sandbox.write("mended", "");
    assert_mentions(&sandbox.run(&format!("failed --retry {measure}")).0, &["1 of 1"]);
    let answer = sandbox.json(&format!("query --id 3 -k 2 --exact {measure}"));
    assert_eq!((neighbor_ids(&answer), &answer["exact"]), (vec!["2", "4"], &json!(true)));
}
