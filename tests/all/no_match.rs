//! Pairs that do not match at all: in searches, changes, exports, scores and pages.

use serde_json::json;
use vindex::{Entry, Index, Mode};

use crate::common::*;

/// The same number from 0 to 1 for a pair in either order.
pub fn draw(a: &Point, b: &Point) -> f64 {
    (xxhash_rust::xxh3::xxh3_64(&(hash(a) ^ hash(b)).to_le_bytes()) >> 11) as f64 / (1u64 << 53) as f64
}

/// The `k` nearest that match.
pub fn truth(measure: &Counted, all: &[Entry<Point>], query: &Point, k: usize) -> Vec<(String, f32)> {
    first(brute_force(measure, all, query).into_iter().filter(|found| found.1.is_finite()).collect(), k)
}

pub fn recall(found: &[(String, f32)], truth: &[(String, f32)]) -> f64 {
    let hits = truth.iter().filter(|wanted| found.iter().any(|found| found.0 == wanted.0)).count();
    if truth.is_empty() { 1.0 } else { hits as f64 / truth.len() as f64 }
}

/// Builds, inserts and removes, and holds exact and default answers to brute force.
fn answers_hold(measure: Counted, seed: u64) {
    let folder = Sandbox::new();
    let mut all = entries(&cloud(420, 0.0, seed), 0);
    vindex::Builder::new(measure.clone()).build(folder.path("i"), all[..400].to_vec()).unwrap();
    let mut index = Index::open(folder.path("i"), measure.clone()).unwrap();
    index.insert(all[400..].to_vec()).unwrap();
    index.remove(all.drain(..10).map(|entry| entry.id)).unwrap();
    for entry in &all[350..360] {
        let others: Vec<_> = all.iter().filter(|other| other.id != entry.id).cloned().collect();
        let answer = index.nearest(10).exact().to_id(&entry.id).unwrap();
        assert_eq!(found(&answer), truth(&measure, &others, &entry.object, 10));
    }
    let mut pairs = measure.log();
    let calls = pairs.len();
    pairs.sort_unstable();
    pairs.dedup();
    assert!((calls - pairs.len()) as u64 <= check_calls(calls as u64) + 40, "{} repeats", calls - pairs.len());

    let mut recalls = 0.0;
    let queries = [cloud(60, 0.0, seed + 100), cloud(4, 3.0, seed + 200)].concat();
    for query in &queries {
        let truth = truth(&measure, &all, query, 10);
        let exact = index.nearest(10).exact().to(query).unwrap();
        assert_eq!((found(&exact), exact.exact), (truth.clone(), true));
        let within = index.within(f64::INFINITY).exact().to(query).unwrap();
        assert_eq!(found(&within), self::truth(&measure, &all, query, usize::MAX));
        recalls += recall(&found(&index.nearest(10).recall(0.99).to(query).unwrap()), &truth);
        for other in
            [index.nearest(10).rerank(), index.nearest(10).mode(Mode::VantageOnly), index.nearest(10).budget(30)]
        {
            assert!(other.to(query).unwrap().neighbors.iter().all(|found| found.distance.is_none_or(f32::is_finite)));
        }
    }
    assert!(recalls / queries.len() as f64 >= 0.975, "{}", recalls / queries.len() as f64);
}

#[test]
fn far_pairs_that_do_not_match_are_in_no_answer_and_give_a_metric_no_bound() {
    let points = cloud(100, 0.0, 9);
    let mut distances: Vec<_> =
        points.iter().flat_map(|a| points.iter().map(|b| euclidean(a, b))).filter(|&d| d > 0.0).collect();
    distances.sort_by(f64::total_cmp);
    for (is_metric, share) in [(true, 0.0), (true, 0.5), (false, 0.5), (true, 0.99), (false, 0.99)] {
        let limit = distances.get(((1.0 - share) * distances.len() as f64) as usize).map_or(f64::MAX, |&limit| limit);
        answers_hold(
            Counted::new(is_metric, move |a, b| Some(euclidean(a, b)).filter(|&d| d <= limit).unwrap_or(f64::INFINITY)),
            1,
        );
    }
}

#[test]
fn so_are_pairs_that_do_not_match_however_near_they_lie() {
    for (is_metric, share) in [(true, 0.5), (false, 0.5), (true, 0.0002)] {
        answers_hold(
            Counted::new(is_metric, move |a, b| if draw(a, b) < share { f64::INFINITY } else { euclidean(a, b) }),
            2,
        );
    }
}

const SCORES: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    gap = abs(request["a"]["vector"][0] - request["b"]["vector"][0])
    print(request["n"], 10 - gap if gap <= 2 else "-inf", flush=True)
"#;

#[test]
fn no_match_among_scores_passes_through_eval_the_report_a_matrix_and_an_export() {
    let sandbox = Sandbox::new();
    sandbox.write("scores.py", SCORES);
    let record = |n: usize| format!("{}\n", json!({"id": n, "label": n / 3, "vector": [n / 3 * 10 + n % 3]}));
    sandbox.write("all.jsonl", (0..30).map(record).collect::<String>());
    let measure = "--measure-server 'python3 scores.py'";
    sandbox.run(&format!("build all.jsonl --records --similarity --symmetric {measure}"));
    assert_eq!(neighbor_ids(&sandbox.json(&format!("query --id 3 {measure}"))), ["4", "5"]);
    let evaluation = sandbox.json(&format!("eval -k 4 {measure}"));
    assert_eq!(
        [&evaluation["search"]["recall"], &evaluation["overall"]["roc_auc"], &evaluation["overall"]["specificity"]],
        [1.0; 3]
    );
    sandbox.run(&format!("report {measure}"));

    sandbox.run("export -o export.jsonl");
    assert!(sandbox.read("export.jsonl").contains(r#""-inf""#));
    assert!(sandbox.json(&format!("-i copy build export.jsonl {measure}"))["calls"].as_u64() < Some(40));
    for file in ["all.npy", "all.csv"] {
        sandbox.run(&format!("matrix all.jsonl --records --similarity -o {file} {measure}"));
        sandbox.run(&format!("-i of-matrix build --force --similarity --matrix {file}"));
        assert_eq!(neighbor_ids(&sandbox.json("-i of-matrix query --id 3")), ["4", "5"]);
        assert!(sandbox.json(&format!("select {file} --similarity -p 3"))["results"][0]["loss"].is_f64());
    }
}
