//! What commands cost, and what they say that they will.

use vindex::{Builder, Entry, Index, Matrix};

use crate::common::*;

#[test]
fn a_build_that_fails_on_one_object_keeps_its_calls_when_that_is_dropped() {
    let points = cloud(700, 0.0, 1);
    let clean = Builder::new(Counted::new(false, squared)).build(Sandbox::new().path("i"), entries(&points, 0));
    // It fails when it is first measured, or only against its nearest neighbour.
    for (bad, is_choosy) in [(3, false), (699, false), (500, true)] {
        let (folder, bad_point) = (Sandbox::new(), points[bad].clone());
        let reach = points.iter().map(|point| squared(point, &bad_point)).filter(|&d| d > 0.0).fold(9.0, f64::min);
        let measure = Counted::fallible(false, move |a, b| match squared(a, b) {
            distance if [a, b].contains(&&bad_point) && (!is_choosy || distance <= reach) => Err("bad".into()),
            distance => Ok(distance),
        });
        Builder::new(measure.clone()).build(folder.path("i"), entries(&points, 0)).unwrap_err();
        // The later objects' ids shift, as row numbers do.
        let rest = [&points[..bad], &points[bad + 1..]].concat();
        Builder::new(measure.clone()).build(folder.path("i"), entries(&rest, 0)).unwrap();
        let (calls, needed) = (measure.take().0, clean.as_ref().unwrap().calls);
        assert!(calls < needed * 105 / 100, "{calls} calls for {needed}, without object {bad}");
    }
}

#[test]
fn compacting_after_most_objects_are_removed_leaves_queries_as_cheap() {
    let (folder, measure, all) = (Sandbox::new(), Counted::new(true, euclidean), entries(&cloud(2000, 0.0, 1), 0));
    let mut index = built(&folder.path("i"), &measure, &all);
    index.remove(all[200..].iter().map(|entry| &entry.id)).unwrap();
    let calls = |index: &Index<Counted>| {
        let mut calls = [0, 0];
        for query in cloud(50, 0.0, 2) {
            let exact = index.nearest(5).to(&query).unwrap();
            assert_eq!(found(&exact), first(brute_force(&measure, &all[..200], &query), 5));
            calls = [calls[0] + exact.calls, calls[1] + index.nearest(5).recall(0.95).to(&query).unwrap().calls];
        }
        calls
    };
    let before = calls(&index);
    assert!(index.compact().unwrap().calls <= 16 * (200 + 300) + 48 * 200 + 3);
    let after = calls(&index);
    assert!((0..2).all(|mode| after[mode] < before[mode] * 12 / 10), "{after:?} calls after {before:?}");
}

#[test]
fn eval_and_graph_of_the_fixtures_take_no_call() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("build {}", fixture("shapes").display()));
    assert!(!sandbox.run("eval").1.contains("calls to the measure"));
    assert!(sandbox.json_lines("graph --exact").iter().all(|answer| answer["calls"] == 0));
}

#[test]
fn the_start_of_a_server_is_not_taken_for_the_time_of_a_call() {
    let sandbox = Sandbox::new();
    let server =
        "import json, sys, time\ntime.sleep(1)\nfor line in sys.stdin: print(json.loads(line)['n'], 1, flush=True)";
    sandbox.write("server.py", server);
    sandbox.write("texts.txt", (0..100).map(|n| format!("text {n}\n")).collect::<String>());
    let plan = sandbox.json("build texts.txt --records --dry-run --measure-server 'python3 server.py'");
    // A third of a second for each of 4,950 calls would be a hundred times as much.
    assert!((1.0..60.0).contains(&plan["seconds"].as_f64().unwrap()), "{plan}");
}

#[test]
fn a_stored_query_in_an_index_of_a_matrix_reads_no_other_objects_row() {
    let (folder, gap) = (Sandbox::new(), |a: usize, b: usize| (a * a).abs_diff(b * b) as f64);
    Matrix::from_fn(60, gap).unwrap().write(folder.path("m.npy")).unwrap();
    folder.run("-i i build --matrix m.npy");
    let mut last = Entry::new("60", vindex::Object::Nothing);
    last.distances = (0..60).map(|b| (b.to_string(), gap(60, b))).collect();
    Index::open_stored(folder.path("i")).unwrap().insert([last]).unwrap();
    // All rows from the eleventh on are destroyed.
    let mut objects = std::fs::read(folder.path("i/generation-1/objects")).unwrap();
    objects[4 * 45..].fill(0xff);
    folder.write("i/generation-1/objects", objects);
    let answer = Index::open_stored(folder.path("i")).unwrap().nearest(60).to_id("9").unwrap();
    assert_eq!((answer.exact, answer.neighbors.len()), (true, 60));
    assert!(found(&answer).iter().all(|(id, distance)| f64::from(*distance) == gap(9, id.parse().unwrap())));
}

#[test]
fn rows_of_a_file_keep_their_calls_under_a_program_although_their_numbers_shift() {
    let sandbox = Sandbox::new();
    let server = r#"
import json, sys
log = open("calls", "a", buffering=1)
for line in sys.stdin:
    request = json.loads(line)
    print(request["n"], abs(float(request["a"]["text"]) - float(request["b"]["text"])), flush=True)
    log.write("call\n")
"#;
    sandbox.write("server.py", server);
    let (rows, build) = (
        (0..150).map(|n| format!("{}\n", n * n)).collect::<String>(),
        "build rows.txt --records --measure-server 'python3 server.py'",
    );
    for bad in ["one", "two", "three"] {
        sandbox.write("calls", "");
        sandbox.write("rows.txt", format!("{bad}\n{rows}"));
        sandbox.fails(&format!("-i {bad} {build} --sample 30 --build-budget 40"), &["ValueError"]);
        sandbox.write("rows.txt", &rows);
        sandbox.run(&format!("-i {bad} {build} --sample 30 --build-budget 40"));
        assert!(sandbox.read("calls").lines().count() < 150 * 40);
    }
}
