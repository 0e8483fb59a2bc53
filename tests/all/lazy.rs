//! An index that was built with no vantage objects and no links.

use serde_json::json;
use vindex::{Builder, Index};

use crate::common::*;

#[test]
fn a_lazy_index_measures_only_its_checks_through_every_change_and_answers_exactly() {
    for is_metric in [false, true] {
        let folder = Sandbox::new();
        let measure = Counted::new(is_metric, euclidean);
        let all = entries(&cloud(500, 0.0, 1), 0);
        let planned = Builder::new(measure.clone()).lazy().plan(all.iter().cloned().map(Ok)).unwrap().calls;
        measure.take();
        let summary = Builder::new(measure.clone()).lazy().build(folder.path("i"), all[..400].to_vec()).unwrap();
        assert!(summary.calls == measure.take().0 && summary.calls <= planned && planned <= 60);

        let mut index = Index::open(folder.path("i"), measure.clone()).unwrap();
        index.insert(all[400..].to_vec()).unwrap();
        index.remove(["0", "1"]).unwrap();
        assert!(measure.take().0 <= 6);
        let query = &cloud(1, 0.0, 2)[0];
        let expected = first(brute_force(&measure, &all[2..], query), 10);
        for _ in 0..2 {
            let answer = index.nearest(10).to(query).unwrap();
            assert_eq!((found(&answer), answer.exact, answer.calls), (expected.clone(), true, 498));
            let answer = index.nearest(10).budget(30).rerank().to(query).unwrap();
            assert!(answer.calls <= 30 && answer.neighbors.len() == 10 && !answer.exact);
            assert_eq!(vindex::verify(folder.path("i"), &()).unwrap(), 498);
            assert_eq!(index.compact().unwrap().calls, 0);
        }
        assert!(index.info().unwrap().lazy);

        index.optimize().unwrap();
        let answer = index.nearest(10).to(query).unwrap();
        assert!(found(&answer) == expected && answer.calls < 200 && !index.info().unwrap().lazy);
    }
}

#[test]
fn an_empty_lazy_index_grows_and_still_notices_another_measure() {
    let folder = Sandbox::new();
    let measure = Counted::new(false, squared);
    Builder::new(measure.clone()).lazy().build(folder.path("i"), []).unwrap();
    let mut index = Index::open(folder.path("i"), measure.clone()).unwrap();
    for entry in entries(&cloud(30, 0.0, 1), 0) {
        index.nearest(3).to_all(|_, _| Ok(())).unwrap();
        index.insert([entry]).unwrap();
    }
    let other = Index::open(folder.path("i"), Counted::new(false, euclidean)).unwrap();
    assert_mentions(&other.nearest(1).to_id("3").unwrap_err().to_string(), &["any more"]);
}

#[test]
fn every_command_works_on_a_lazy_index_or_names_the_way_out() {
    let sandbox = Sandbox::with_points(300);
    let exact = sandbox.json_lines("graph -k 4");
    sandbox.run("build --force --lazy points.jsonl");
    assert_mentions(&sandbox.run("info").0, &["lazy", "optimize"]);
    assert_mentions(&sandbox.run("graph --dry-run").0, &["300 objects", "at most"]);
    assert!(sandbox.json_lines("graph -k 4").iter().map(neighbor_ids).eq(exact.iter().map(neighbor_ids)));
    assert_mentions(&sandbox.run("graph --recall 0.9").1, &["audit", "of the true neighbours"]);
    assert!(sandbox.json("graph --recall 0.9 --rerank")["neighbors"][0]["relevance"].is_number());
    assert_eq!(sandbox.json("query --id p9 -k 4")["neighbors"], exact[9]["neighbors"]);
    sandbox.fails("query --id p9 --vantage-only", &["no vantage object", "optimize"]);
    for line in ["groups --radius 2", "eval", "report -o r.html", "sync", "verify", "repair", "export -o all.jsonl"] {
        sandbox.run(line);
    }
    sandbox.run("build --force all.jsonl");
    assert_eq!(sandbox.json("info")["lazy"], json!(true));
    sandbox.run("matrix points.jsonl -o m.npy");
    sandbox.fails("build --force --matrix m.npy --build-budget 0", &["lazy", "matrix"]);
}
