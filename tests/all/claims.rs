//! An exact answer rests on nothing that was guessed: claims are declared, and checked where it can show.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use serde_json::json;
use vindex::{Builder, Entry, Error, Index, Matrix, Sample};

use crate::common::*;

/// The same as [`jaccard`] for unrelated sets, and not for relatives.
fn dice(a: &Point, b: &Point) -> f64 {
    jaccard(a, b) / (2.0 - jaccard(a, b))
}

#[test]
fn a_false_claim_of_symmetry_is_refused_although_nearly_all_pairs_agree() {
    let (folder, claimed) = (Sandbox::new(), Counted::new(false, containment).symmetric(true));
    // A sample of two has no relatives, which then show only as objects are linked.
    for sample in [300, 2] {
        let builder = Builder::new(claimed.clone()).vantages(2).sample(Sample::Of(sample));
        let error = builder.build(folder.path("i"), entries(&families(240, 1), 0)).unwrap_err();
        assert!(matches!(error, Error::NotSymmetric(_)), "{error}");
    }
    let mut strangers = families(240, 1);
    strangers.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let mut index =
        built(&folder.path("j"), &claimed, &entries(&strangers.iter().step_by(6).cloned().collect::<Vec<_>>(), 0));
    index.insert(entries(&strangers[1..6], 100)).unwrap();
    let error = Index::open(folder.path("j"), claimed).unwrap().nearest(1).exact().to_id("100").unwrap_err();
    assert!(matches!(error, Error::NotSymmetric(_)), "{error}");
}

#[test]
fn a_measure_that_differs_only_on_relatives_is_refused_by_every_command_that_measures() {
    let (folder, all) = (Sandbox::new(), entries(&families(420, 1), 0));
    built(&folder.path("i"), &Counted::new(false, jaccard), &all[..400]);
    let mut index = Index::open(folder.path("i"), Counted::new(false, dice)).unwrap();
    for error in [
        index.nearest(1).to(&all[400].object).err(),
        index.nearest(1).to_id("3").err(),
        index.nearest(1).to_all(|_, _| Ok(())).err(),
        index.evaluate(&vindex::eval::Options::new(1)).err(),
        index.insert(all[400..].to_vec()).err(),
        index.optimize().err(),
    ] {
        assert!(matches!(error, Some(Error::WrongMeasure { .. })), "{error:?}");
    }
}

#[test]
fn a_build_that_is_resumed_under_such_a_measure_starts_afresh() {
    let (folder, all, left) = (Sandbox::new(), entries(&families(240, 1), 0), AtomicI64::new(20_000));
    let failing =
        move |a: &Point, b: &Point| if left.fetch_sub(1, Relaxed) > 0 { Ok(jaccard(a, b)) } else { Err("out".into()) };
    Builder::new(Counted::fallible(false, failing)).build(folder.path("i"), all.clone()).unwrap_err();
    let index = built(&folder.path("i"), &Counted::new(false, dice), &all);
    for entry in &all[..40] {
        let truth = brute_force(index.measure(), all.iter().filter(|other| other.id != entry.id), &entry.object);
        assert_eq!(found(&index.nearest(5).exact().to_id(&entry.id).unwrap()), first(truth, 5));
    }
}

#[test]
fn a_matrix_in_another_order_is_refused_although_most_of_it_is_1() {
    for seed in 0..10 {
        let (folder, sets) = (Sandbox::new(), families(240, seed));
        let mut shuffled = sets.clone();
        fastrand::Rng::with_seed(seed).shuffle(&mut shuffled);
        let build = |rows: &[Point]| {
            let matrix = Matrix::from_fn(rows.len(), |a, b| jaccard(&rows[a], &rows[b])).unwrap();
            Builder::new(Counted::new(false, jaccard)).matrix(matrix).build(folder.path("i"), entries(&sets, 0))
        };
        assert_mentions(&build(&shuffled).unwrap_err().to_string(), &["does not match"]);
        assert!(seed > 0 || build(&sets).unwrap().calls <= 19 + 8);
    }
}

#[test]
fn a_given_matrix_serves_an_asymmetric_measure_in_its_own_direction_only() {
    let (folder, measure, points) = (Sandbox::new(), Counted::new(false, uphill), cloud(40, 0.0, 1));
    let matrix = Matrix::from_fn(40, |a, b| uphill(&points[a.max(b)], &points[a.min(b)])).unwrap();
    let all = entries(&points, 0);
    Builder::new(measure.clone()).matrix(matrix).build(folder.path("i"), all.clone()).unwrap();
    let answer = Index::open(folder.path("i"), measure.clone()).unwrap().nearest(39).exact().to_id("30").unwrap();
    assert_eq!(found(&answer), brute_force(&measure, all.iter().filter(|entry| entry.id != "30"), &points[30]));
    assert!(answer.calls <= 9);
}

#[test]
fn a_measured_matrix_has_each_direction_and_serves_a_build_in_both() {
    let (folder, measure, all) = (Sandbox::new(), Counted::new(false, uphill), entries(&cloud(40, 0.0, 1), 0));
    let (objects, file): (Vec<_>, _) =
        (all.iter().map(|e| (e.id.clone(), e.object.clone())).collect(), folder.path("m.npy"));
    let matrix = Matrix::compute(&measure, &objects, None, &()).unwrap().1;
    matrix.write(&file).unwrap();
    for ((a, b), &cell) in matrix.view().indexed_iter() {
        assert_eq!(cell, measure.between(&all[a].object, &all[b].object));
    }
    let falsely_symmetric = measure.clone().symmetric(true);
    let refusals = [
        Matrix::read(&file).err(),
        vindex::select::Study::new(2).run(&matrix, &()).err(),
        Matrix::compute(&falsely_symmetric, &objects, None, &()).err(),
        Builder::new(falsely_symmetric).matrix(matrix).build(folder.path("i"), all.clone()).err(),
    ];
    refusals.into_iter().for_each(|error| assert_mentions(&error.unwrap().to_string(), &["not", "symmetric"]));

    let matrix = vindex::commands::MatrixFile { path: file, ..Default::default() }.read(&()).unwrap();
    assert!(Builder::new(measure.clone()).matrix(matrix).build(folder.path("i"), all.clone()).unwrap().calls < 20);
    let index = Index::open(folder.path("i"), measure.clone()).unwrap();
    for entry in &all {
        let answer = index.nearest(39).exact().to_id(&entry.id).unwrap();
        assert_eq!(found(&answer), brute_force(&measure, all.iter().filter(|e| e.id != entry.id), &entry.object));
        assert_eq!(answer.calls, 0);
    }
}

#[test]
fn a_broken_triangle_is_an_error_with_its_three_objects_when_an_insert_or_a_query_measures_it() {
    // A metric but for the one point that is near to everything.
    let wormhole = |a: &Point, b: &Point| if a[0] < 0.0 || b[0] < 0.0 { 0.01 } else { euclidean(a, b) };
    let (folder, measure) = (Sandbox::new(), Counted::new(true, wormhole));
    let mut index = built(&folder.path("i"), &measure, &entries(&cloud(320, 0.0, 1), 0));
    let query = index.nearest(3).to(&vec![-1.0; 8]).unwrap_err();
    assert_mentions(&query.to_string(), &["\"the query\"", "break the triangle inequality", "0.01 + 0.01"]);
    let insert = index.insert([Entry::new("hole", vec![-1.0; 8])]).unwrap_err();
    assert!(matches!(&insert, Error::NotMetric(evidence) if evidence.contains("\"hole\"")), "{insert}");
    assert_eq!(index.len(), 320);
}

const LOADS_A_MODULE: &str = r#"
import json, sys
from gap import gap
for line in sys.stdin:
    request = json.loads(line)
    print(request["a"]["id"], request["b"]["id"], file=open("calls", "a"))
    print(request["n"], gap(*(float(open(request[side]["path"]).read()) for side in "ab")), flush=True)
"#;
const BY_SERVER: &str = "--measure-server 'python3 -B server.py'";

fn with_a_program() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("server.py", LOADS_A_MODULE);
    sandbox.write("gap.py", "def gap(a, b): return abs(a - b)");
    (0..20).for_each(|n| _ = sandbox.write(format!("data/{n}.bin"), (n * n).to_string()));
    sandbox.write("new.bin", "50");
    sandbox.run(&format!("build data -p 4 --symmetric {BY_SERVER}"));
    sandbox
}

#[test]
fn an_edit_to_a_module_that_the_program_loads_is_refused_and_is_checked_for_once() {
    let sandbox = with_a_program();
    sandbox.write("server.py", format!("# only a comment\n{LOADS_A_MODULE}"));
    for (command, calls) in [("query --id data/1.bin --id data/2.bin --exact", 3), ("insert new.bin", 3 + 20 + 2)] {
        sandbox.write("calls", "");
        sandbox.run(&format!("--threads 1 {command} {BY_SERVER}"));
        assert_eq!(sandbox.read("calls").lines().count(), calls, "{command}");
    }
    sandbox.run("export -o export.jsonl");
    sandbox.write("gap.py", "def gap(a, b): return abs(a - b) ** 0.5");
    sandbox.fails(&format!("query new.bin {BY_SERVER}"), &["has changed from"]);
    assert_mentions(&sandbox.run(&format!("-i again build export.jsonl {BY_SERVER}")).1, &["measuring afresh"]);
    assert_eq!(sandbox.json(&format!("-i again query --id data/4.bin {BY_SERVER}"))["neighbors"][1]["distance"], 3.0);
}

#[test]
fn a_file_that_has_changed_is_named_by_stored_queries_and_by_verify() {
    let sandbox = with_a_program();
    assert_eq!(sandbox.json("verify")["stale"], json!([]));
    sandbox.write("data/7.bin", "0");
    for command in [
        "query --id data/7.bin",
        "query --id data/8.bin -k 1",
        "query --id data/19.bin -k 1 --exact",
        "graph",
        "report",
    ] {
        sandbox.fails(&format!("{command} {BY_SERVER}"), &["7.bin has changed", "`vindex insert` it with --replace"]);
    }
    assert_mentions(&sandbox.run("verify").0, &["7.bin has changed"]);
    std::fs::rename(sandbox.path("data"), sandbox.path("moved")).unwrap();
    assert_eq!(sandbox.json("verify --root moved")["stale"], json!(["data/7.bin"]));
}

#[test]
fn a_removed_vantage_object_is_never_shown_to_the_program_again() {
    let sandbox = with_a_program();
    let vantage = sandbox.json("info")["vantages"][0].as_str().unwrap().to_owned();
    sandbox.run(&format!("remove {vantage}"));
    sandbox.write("calls", "");
    for command in ["query new.bin --vantage-only", "query new.bin", "insert new.bin", "graph", "optimize"] {
        sandbox.run(&format!("{command} {BY_SERVER}"));
    }
    assert!(sandbox.read("calls").lines().count() > 20 && !sandbox.read("calls").contains(&vantage));
}

#[test]
fn under_a_measure_only_an_exports_own_distances_are_trusted() {
    let sandbox = Sandbox::new();
    let records = [json!({"id": "a", "vector": [0]}), json!({"id": "b", "vector": [100], "distances": {"a": 0.1}})];
    sandbox.write("stray.jsonl", records.map(|record| record.to_string()).join("\n"));
    assert_mentions(&sandbox.run("build stray.jsonl").1, &["passed over the \"distances\" of \"b\""]);
    sandbox.write("edited.jsonl", sandbox.run("export").0.replace(":100.0}", ":0.1}"));
    assert!(sandbox.read("edited.jsonl").contains("0.1"));
    sandbox.run("-i edited build edited.jsonl");
    for index in [".vindex", "edited"] {
        assert_eq!(sandbox.json(&format!("-i {index} query --id a"))["neighbors"][0]["distance"], 100.0);
    }
}

#[test]
fn what_readers_paid_for_never_reaches_another_build_in_the_same_folder() {
    let (folder, all) = (Sandbox::new(), entries(&cloud(60, 0.0, 1), 0));
    // The fault shows on too few pairs for a check to meet one.
    let faulty = Counted::new(false, |a, b| if a[0] < 0.05 && b[0] > 0.9 { 0.5 } else { uphill(a, b) });
    let (path, mended) = (folder.path("i"), Counted::new(false, uphill));
    let old = built(&path, &faulty, &all[..59]);
    std::fs::remove_dir_all(&path).unwrap();
    let mut index = built(&path, &mended, &all[..59]);
    old.nearest(1).exact().to_all(|_, _| Ok(())).unwrap();
    index.insert(all[59..].to_vec()).unwrap();
    for entry in &all {
        let truth = brute_force(&mended, all.iter().filter(|other| other.id != entry.id), &entry.object);
        assert_eq!(found(&index.nearest(60).exact().to_id(&entry.id).unwrap()), truth);
    }
}
