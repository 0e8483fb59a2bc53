//! Neighbour graphs and groups, made in rounds and held to brute force.

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::json;
use vindex::measure::NO_MATCH;
use vindex::{Answer, Builder, Entry, Index, Monitor, Query};

use crate::common::*;

const OBJECTS: usize = 600;
const ALL_PAIRS: u64 = (OBJECTS * (OBJECTS - 1) / 2) as u64;

fn lazy(path: &Path, measure: &Counted, all: &[Entry<Point>]) -> Index<Counted> {
    Builder::new(measure.clone()).lazy().force(true).build(path, all.to_vec()).unwrap();
    measure.take();
    Index::open(path, measure.clone()).unwrap()
}

fn graph(query: Query<'_, Counted>) -> Vec<Answer> {
    let mut answers = vec![];
    let keep = |_: &str, answer| {
        answers.push(answer);
        Ok(())
    };
    query.to_all(keep).unwrap();
    answers
}

fn calls(answers: &[Answer]) -> u64 {
    answers.iter().map(|answer| answer.calls).sum()
}

/// Each object's true answer, among those that pass.
fn truth(
    measure: &Counted,
    all: &[Entry<Point>],
    k: usize,
    passes: impl Fn(&Entry<Point>, f32) -> bool,
) -> Vec<Vec<(String, f32)>> {
    let answer = |query: &Entry<Point>| {
        let is_wanted = |other: &&Entry<Point>| {
            let distance = measure.between(&query.object, &other.object);
            other.id != query.id && distance.is_finite() && passes(other, distance)
        };
        first(brute_force(measure, all.iter().filter(is_wanted), &query.object), k)
    };
    all.iter().map(answer).collect()
}

/// The mean over the answers that should have a neighbour. A tie with the last stands in for no nearer object.
fn recall(answers: &[Answer], truth: &[Vec<(String, f32)>]) -> f64 {
    let share = |(answer, truth): (&Answer, &Vec<(String, f32)>)| {
        let last = truth.last()?.1;
        let found = found(answer);
        let ties = |list: &[(String, f32)]| list.iter().filter(|other| other.1 == last).count();
        let nearer = found.iter().filter(|other| other.1 < last).count();
        Some((nearer + ties(&found).min(ties(truth))) as f64 / truth.len() as f64)
    };
    let shares: Vec<_> = answers.iter().zip(truth).filter_map(share).collect();
    shares.iter().sum::<f64>() / shares.len() as f64
}

/// A symmetric number from 0 to 1 that says nothing of any other pair.
fn chance(a: &Point, b: &Point) -> f64 {
    Rng::with_seed(hash(a) ^ hash(b)).f64()
}

fn noise(a: &Point, b: &Point) -> f64 {
    if a == b { 0.0 } else { 0.1 + chance(a, b) }
}

fn relatives_in_noise(a: &Point, b: &Point) -> f64 {
    let distance = jaccard(a, b);
    if distance < 1.0 { distance } else { 1.0 + chance(a, b) }
}

fn tight_groups(size: usize, seed: u64) -> Vec<Point> {
    let centers = cloud(OBJECTS / size, 0.0, seed);
    let near = |(number, shift): (usize, Point)| {
        centers[number % centers.len()].iter().zip(shift).map(|(center, shift)| center + 0.01 * shift).collect()
    };
    cloud(OBJECTS, 0.0, seed + 1).into_iter().enumerate().map(near).collect()
}

fn mostly_copies(seed: u64) -> Vec<Point> {
    let points = cloud(OBJECTS, 0.0, seed);
    (0..OBJECTS).map(|number| points[if number % 10 == 0 { number } else { 0 }].clone()).collect()
}

#[test]
fn the_recall_holds_and_is_audited_on_any_data_for_no_more_than_all_pairs() {
    type Function = fn(&Point, &Point) -> f64;
    let only_near: Function = |a, b| Some(squared(a, b)).filter(|&distance| distance < 0.2).unwrap_or(NO_MATCH);
    let cases: [(&str, Vec<Point>, Function, bool, u64); 10] = [
        ("a cloud", cloud(OBJECTS, 0.0, 1), squared, true, ALL_PAIRS / 5),
        ("undeclared symmetry", cloud(OBJECTS, 0.0, 2), squared, false, ALL_PAIRS / 2),
        ("uphill", cloud(OBJECTS, 0.0, 3), uphill, false, ALL_PAIRS / 2),
        ("no match", cloud(OBJECTS, 0.0, 4), only_near, true, ALL_PAIRS),
        ("tight groups", tight_groups(20, 5), squared, true, ALL_PAIRS / 5),
        ("small groups", tight_groups(5, 6), squared, true, ALL_PAIRS / 3),
        ("copies", mostly_copies(7), squared, true, ALL_PAIRS / 4),
        ("noise", cloud(OBJECTS, 0.0, 8), noise, true, ALL_PAIRS),
        ("relatives", families(OBJECTS, 9), relatives_in_noise, true, ALL_PAIRS),
        ("containment", families(OBJECTS, 10), containment, false, 2 * ALL_PAIRS),
    ];
    let folder = Sandbox::new();
    for (name, points, function, is_symmetric, most_calls) in cases {
        let measure = Counted::new(false, function).symmetric(is_symmetric);
        let all = entries(&points, 0);
        let index = lazy(&folder.path("i"), &measure, &all);
        let answers = graph(index.nearest(15));
        let made = measure.log().len() as u64;
        let recall = recall(&answers, &truth(&measure, &all, 15, |_, _| true));
        let audited = index.info().unwrap().link_recall.unwrap();
        assert!(recall >= 0.987 && (audited - recall).abs() <= 0.01, "{name}: {recall}, audited as {audited}");
        let paid = calls(&answers);
        assert!(paid <= most_calls && (paid..paid + check_calls(paid) + 40).contains(&made), "{name}: {paid}, {made}");
        assert!(recall == 1.0 || !answers.iter().all(|answer| answer.exact), "{name}");
    }
}

#[test]
fn scores_filters_and_limits_keep_the_recall_on_a_lazy_index_and_on_a_built_one() {
    let folder = Sandbox::new();
    let distances = Counted::new(false, squared).symmetric(true);
    let scores = Counted::new(false, |a, b| (-8.0 * squared(a, b)).exp()).symmetric(true).similarity();
    let all = entries(&cloud(OBJECTS, 0.0, 1), 0);
    for mut index in [lazy(&folder.path("lazy"), &distances, &all), built(&folder.path("built"), &distances, &all)] {
        index.remove(["3", "500"]).unwrap();
        let live: Vec<_> = all.iter().filter(|entry| !["3", "500"].contains(&entry.id.as_str())).cloned().collect();
        let is_even = |other: &Entry<Point>, _| other.label.as_deref() == Some("even");
        let is_rare = |other: &Entry<Point>, _| other.label.as_deref() == Some("rare");
        let cases = [
            (graph(index.nearest(5).label("even")), truth(&distances, &live, 5, is_even)),
            (graph(index.nearest(20).label("rare")), truth(&distances, &live, 20, is_rare)),
            (graph(index.within(0.05)), truth(&distances, &live, usize::MAX, |_, distance| distance <= 0.05)),
            (graph(index.nearest(40).radius(0.3)), truth(&distances, &live, 40, |_, distance| distance <= 0.3)),
            (graph(index.within(0.6)), truth(&distances, &live, usize::MAX, |_, distance| distance <= 0.6)),
        ];
        for (case, (answers, truth)) in cases.iter().enumerate() {
            assert!(recall(answers, truth) >= 0.987, "case {case}: {}", recall(answers, truth));
            let farthest = |list: &[(String, f32)]| list.last().map_or(0.0, |last| last.1);
            assert!(answers.iter().zip(truth).all(|(answer, truth)| {
                answer.neighbors.len() == truth.len() || farthest(&found(answer)) <= farthest(truth)
            }));
        }
    }
    let answers = graph(lazy(&folder.path("scores"), &scores, &all).nearest(10));
    let truth = truth(&distances, &all, 10, |_, _| true);
    let is_true = |(answer, truth): (&Answer, &Vec<(String, f32)>)| {
        answer.neighbors.iter().filter(|neighbor| truth.iter().any(|other| other.0 == neighbor.id)).count()
    };
    assert!(answers.iter().zip(&truth).map(is_true).sum::<usize>() >= OBJECTS * 10 * 987 / 1000);
    assert!(calls(&answers) < ALL_PAIRS / 4);
}

#[test]
fn an_exact_graph_under_a_metric_is_that_of_brute_force_with_its_ties_and_copies() {
    let folder = Sandbox::new();
    let measure = Counted::new(true, euclidean);
    for points in [cloud(OBJECTS, 0.0, 1), grid(OBJECTS, &mut Rng::with_seed(2)), mostly_copies(3), cloud(12, 0.0, 4)] {
        let all = entries(&points, 0);
        let index = lazy(&folder.path("i"), &measure, &all);
        let answers = graph(index.nearest(8));
        assert!(answers.iter().all(|answer| answer.exact) && calls(&answers) < ALL_PAIRS / 2);
        assert_eq!(answers.iter().map(found).collect::<Vec<_>>(), truth(&measure, &all, 8, |_, _| true));
        let answers = graph(index.within(0.4).label("odd"));
        let passes = |other: &Entry<Point>, distance| other.label.as_deref() == Some("odd") && distance <= 0.4;
        assert_eq!(answers.iter().map(found).collect::<Vec<_>>(), truth(&measure, &all, usize::MAX, passes));
    }
}

#[test]
fn the_graph_is_the_same_on_any_number_of_threads() {
    let measure = Counted::new(false, squared).symmetric(true);
    // More targets than one leaf takes.
    let all = entries(&cloud(2500, 0.0, 1), 0);
    let [one, three] = [1, 3].map(|threads| {
        let folder = Sandbox::new();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| graph(lazy(&folder.path("i"), &measure, &all).nearest(10)))
    });
    assert!(one == three && calls(&one) < 2500 * 60);
}

#[test]
fn a_graph_goes_on_after_a_failure_and_then_is_free_as_long_as_its_calls_are_kept() {
    let folder = Sandbox::new();
    let left = Arc::new(AtomicU64::new(u64::MAX));
    let allowance = left.clone();
    let measure = Counted::fallible(false, move |a, b| {
        let left = allowance.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        left.map(|_| squared(a, b)).map_err(|_| "no calls are left".into())
    });
    let measure = measure.symmetric(true);
    let all = entries(&cloud(OBJECTS, 0.0, 1), 0);
    let truth = truth(&measure, &all, 15, |_, _| true);
    let whole = calls(&graph(lazy(&folder.path("i"), &measure, &all).nearest(15)));
    let open = || Index::open(folder.path("i"), measure.clone()).unwrap();
    for tenths in [1, 5, 8] {
        let index = lazy(&folder.path("i"), &measure, &all);
        left.store(whole * tenths / 10, Relaxed);
        index.nearest(15).to_all(|_, _| Ok(())).unwrap_err();
        left.store(u64::MAX, Relaxed);
        let answers = graph(open().nearest(15));
        let (made, repeated) = measure.take();
        assert!(
            made < whole * 13 / 10 && repeated as u64 <= 2 * check_calls(made) + 80,
            "{made} of {whole}, {repeated}"
        );
        assert!(recall(&answers, &truth) >= 0.987);

        let again = graph(open().nearest(15));
        assert!(again.iter().map(found).eq(answers.iter().map(found)));
        assert!(calls(&again) == 0 && measure.take().0 <= 3);
        assert!(calls(&graph(open().nearest(12))) < whole / 3);
    }
    for file in files(&folder.path("i")).iter().filter(|file| file.to_string_lossy().contains("journal")) {
        std::fs::remove_file(folder.path("i").join(file)).unwrap();
    }
    assert!(recall(&graph(open().nearest(15)), &truth) >= 0.987);
}

#[test]
fn a_budget_is_kept_and_more_of_it_finds_more() {
    let folder = Sandbox::new();
    let all = entries(&cloud(OBJECTS, 0.0, 1), 0);
    for is_symmetric in [true, false] {
        let measure = Counted::new(false, squared).symmetric(is_symmetric);
        let truth = truth(&measure, &all, 10, |_, _| true);
        let recalls = [10, 25, 80].map(|budget| {
            let answers = graph(lazy(&folder.path("i"), &measure, &all).nearest(10).budget(budget));
            assert!(answers.iter().all(|answer| answer.calls <= budget as u64 && answer.neighbors.len() == 10));
            assert!(measure.take().0 <= calls(&answers) + check_calls(calls(&answers)) + 40);
            recall(&answers, &truth)
        });
        assert!(recalls.is_sorted() && recalls[2] > 0.99, "{recalls:?}");
    }
}

#[test]
fn hints_find_relatives_that_nothing_else_leads_to_whatever_their_lengths() {
    let folder = Sandbox::new();
    let measure = Counted::new(false, jaccard).symmetric(true);
    let rng = &mut Rng::with_seed(1);
    let mut all = entries(&families(OBJECTS, 2), 0);
    for entry in &mut all {
        let family = &mut Rng::with_seed(entry.object[0] as u64);
        let length = 100f32.powf(rng.f32());
        entry.hint = Some((0..24).map(|_| length * (family.f32() - 0.5 + 0.2 * (rng.f32() - 0.5))).collect());
    }
    let answers = graph(lazy(&folder.path("i"), &measure, &all).within(0.99));
    assert!(recall(&answers, &truth(&measure, &all, usize::MAX, |_, distance| distance <= 0.99)) >= 0.99);
    assert!(calls(&answers) < ALL_PAIRS / 5, "{}", calls(&answers));
}

#[test]
fn groups_are_those_of_brute_force_and_many_copies_take_few_calls() {
    let folder = Sandbox::new();
    for (points, is_metric) in [(tight_groups(6, 1), false), (mostly_copies(2), false), (tight_groups(6, 3), true)] {
        let measure = Counted::new(is_metric, euclidean).symmetric(true);
        let all = entries(&points, 0);
        let mut taken = HashSet::new();
        let mut expected = vec![];
        for (entry, near) in all.iter().zip(truth(&measure, &all, usize::MAX, |_, distance| distance <= 0.03)) {
            let free: Vec<_> = near.into_iter().map(|other| other.0).filter(|id| !taken.contains(id)).collect();
            if !taken.contains(&entry.id) && !free.is_empty() {
                expected.push([vec![entry.id.clone()], free].concat());
                taken.extend(expected.last().unwrap().clone());
            }
        }
        let mut groups = vec![];
        let keep = |ids| {
            groups.push(ids);
            Ok(())
        };
        assert_eq!(lazy(&folder.path("i"), &measure, &all).within(0.03).groups(keep).unwrap(), is_metric);
        assert_eq!(groups, expected);
        assert!(measure.take().0 < ALL_PAIRS / 4);
    }
}

/// Keeps the stages, and the calls that had been made at the first warning.
struct Watcher {
    measure: Counted,
    stages: Mutex<Vec<String>>,
    warning: Mutex<Option<(usize, String)>>,
}

impl Monitor for Watcher {
    fn stage(&self, name: &str, _total: u64) {
        self.stages.lock().unwrap().push(name.to_owned());
    }

    fn warning(&self, message: &str) {
        self.warning.lock().unwrap().get_or_insert((self.measure.log().len(), message.to_owned()));
    }
}

#[test]
fn progress_shows_the_recall_and_only_hopeless_data_is_warned_of_early() {
    let folder = Sandbox::new();
    let all = entries(&cloud(1000, 0.0, 1), 0);
    for (function, is_hopeless) in [(noise as fn(&Point, &Point) -> f64, true), (squared, false)] {
        let measure = Counted::new(false, function).symmetric(true);
        let watcher =
            Arc::new(Watcher { measure: measure.clone(), stages: Mutex::default(), warning: Mutex::default() });
        graph(lazy(&folder.path("i"), &measure, &all).monitor(watcher.clone()).nearest(10));
        let warning = watcher.warning.lock().unwrap().take();
        assert_eq!(warning.is_some(), is_hopeless);
        if let Some((calls, message)) = warning {
            assert!(calls < 1000 * 999 / 2 / 5, "{calls}");
            assert_mentions(&message, &["most of the", "pairs"]);
            assert!(watcher.stages.lock().unwrap().iter().any(|stage| stage.ends_with("% found")));
        }
    }
}

#[test]
fn a_lazy_index_holds_a_measure_to_its_claim_and_its_past_on_pairs_that_its_build_never_met() {
    let folder = Sandbox::new();
    let all = entries(&families(OBJECTS, 1), 0);
    let falsely_symmetric = Counted::new(false, containment).symmetric(true);
    let error = lazy(&folder.path("i"), &falsely_symmetric, &all).nearest(3).to_all(|_, _| Ok(())).unwrap_err();
    assert_mentions(&error.to_string(), &["symmetric"]);

    let has_changed = Arc::new(AtomicBool::new(false));
    let switch = has_changed.clone();
    let measure =
        Counted::new(false, move |a, b| jaccard(a, b).powi(1 + i32::from(switch.load(Relaxed)))).symmetric(true);
    graph(lazy(&folder.path("i"), &measure, &all).nearest(3).budget(60));
    has_changed.store(true, Relaxed);
    let error = Index::open(folder.path("i"), measure).unwrap().nearest(3).to_all(|_, _| Ok(())).unwrap_err();
    assert_mentions(&error.to_string(), &["any more"]);
}

#[test]
fn mutual_neighbours_are_in_each_others_answers_and_only_a_graph_has_them() {
    let sandbox = Sandbox::with_points(60);
    let all = sandbox.json_lines("graph -k 3");
    let names = |line: &serde_json::Value, other: &str| neighbor_ids(line).contains(&other);
    for (line, mutual) in all.iter().zip(sandbox.json_lines("graph -k 3 --mutual")) {
        let mut expected = neighbor_ids(line);
        expected.retain(|id| names(&all[id[1..].parse::<usize>().unwrap()], line["query"].as_str().unwrap()));
        assert_eq!(neighbor_ids(&mutual), expected);
    }
    let index = Index::open_stored(sandbox.path(".vindex")).unwrap();
    assert_mentions(&index.nearest(3).mutual().to_id("p1").unwrap_err().to_string(), &["only a graph"]);
}

#[test]
fn graphml_is_read_back_with_its_ids_labels_meta_and_edges() {
    let sandbox = Sandbox::new();
    let records = [
        json!({"id": "a <&\"> b", "label": "]]>", "vector": [0], "meta": {"n": 1, "at": {"x": true}, "label": "own"}}),
        json!({"id": "bell\u{7}", "vector": [1], "meta": {"n": 2.5, "tags": ["x"]}}),
        json!({"id": "c", "vector": [5]}),
    ];
    sandbox.write("all.jsonl", records.map(|record| format!("{record}\n")).concat());
    sandbox.run("build --lazy all.jsonl");
    sandbox.fails("graph --graphml missing/g.graphml", &["missing/g.graphml"]);
    let script = r#"
import json, sys, xml.etree.ElementTree as tree
root = tree.parse("g.graphml").getroot()
keys = {key.get("id"): f'{key.get("attr.name")}:{key.get("attr.type")}' for key in root.iterfind("{*}key")}
data = lambda element: {keys[field.get("key")]: field.text for field in element}
nodes = {node.get("id"): data(node) for node in root.iterfind(".//{*}node")}
edges = [[edge.get("source"), edge.get("target"), data(edge)] for edge in root.iterfind(".//{*}edge")]
json.dump([root.find("{*}graph").get("edgedefault"), nodes, edges], sys.stdout)
"#;
    let read = |options: &str| {
        sandbox.run(&format!("graph -k 1 --graphml g.graphml {options}"));
        let output = std::process::Command::new("python3").args(["-c", script]).current_dir(sandbox.path("")).output();
        serde_json::from_str::<serde_json::Value>(&texts(output.unwrap(), 0).0).unwrap()
    };
    let [a, bell] = ["a <&\"> b", "bell\\u{7}"];
    let directed = read("");
    let fields = json!({"name:string": a, "label:string": "]]>", "n:double": "1", "at.x:boolean": "true", "meta.label:string": "own"});
    assert_eq!((&directed[0], &directed[1][a]), (&json!("directed"), &fields));
    assert_eq!(directed[1][bell]["tags:string"], r#"["x"]"#);
    assert_eq!(directed[2][2], json!(["c", bell, {"distance:double": "4.0", "rank:int": "1"}]));
    let mutual = read("--mutual");
    assert_eq!((&mutual[0], &mutual[2]), (&json!("undirected"), &json!([[a, bell, {"distance:double": "1.0"}]])));
}

#[test]
fn a_dry_run_makes_no_call_and_its_range_holds_the_graph() {
    let folder = Sandbox::new();
    let measure = Counted::new(false, squared).symmetric(true);
    let index = lazy(&folder.path("i"), &measure, &entries(&tight_groups(5, 1), 0));
    let plan = index.nearest(15).plan_graph().unwrap();
    assert!(measure.take().0 == 0 && (ALL_PAIRS - 40..=ALL_PAIRS).contains(&plan.most.calls));
    assert_eq!(index.nearest(15).budget(20).plan_graph().unwrap().most.calls, 20 * OBJECTS as u64);
    let paid = calls(&graph(index.nearest(15)));
    assert!((plan.usual_calls[0]..=plan.usual_calls[1]).contains(&paid), "{paid} for {plan:?}");
    let reopened = Index::open(folder.path("i"), measure).unwrap().nearest(15).plan_graph().unwrap();
    assert_eq!((reopened.most.calls, reopened.usual_calls), (plan.most.calls - paid, [0, 0]));
}

#[test]
fn the_program_gives_a_range_of_calls_until_the_graph_is_known() {
    let sandbox = Sandbox::new();
    copy_folder(&fixture("shapes"), &sandbox.path("shapes"));
    sandbox.run("build --lazy shapes");
    assert_mentions(&sandbox.run("graph -k 2 --dry-run").0, &["on easy data", "on hard data"]);
    sandbox.run("graph -k 2");
    assert_mentions(&sandbox.run("graph -k 2 --dry-run").0, &["usually 0 calls"]);
}
