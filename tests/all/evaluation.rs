//! Evaluation against the full matrix, and against real queries.

use vindex::eval::Options;
use vindex::{Entry, Mode};

use crate::common::*;

#[test]
fn scores_are_those_of_the_true_ranking_and_search_figures_hold_for_new_objects() {
    let (folder, measure) = (Sandbox::new(), Counted::new(false, squared).symmetric(true));
    let class = |point: &Point| ((point[0] * 3.0) as u8).to_string();
    let mut all: Vec<_> = cloud(700, 0.0, 1)
        .into_iter()
        .enumerate()
        .map(|(n, point)| Entry::new(n.to_string(), point.clone()).label(class(&point)))
        .collect();
    (all[0].label, all[1].label) = (None, Some("alone".into()));
    vindex::Builder::new(measure.clone()).build(folder.path("i"), all.clone()).unwrap();
    let index = vindex::Index::open(folder.path("i"), measure.clone()).unwrap();

    let mut options = Options::new(10);
    let evaluation = index.evaluate(&options).unwrap();
    // With the build, it measures every pair that has a query in it once, some again as checks,
    // and one object with itself.
    let (calls, repeats) = measure.take();
    assert!((700 * 699 / 2 - 1..=700 * 699 / 2).contains(&(calls - repeats as u64 - 1)), "{calls}, {repeats}");
    assert!(repeats as u64 <= 11 + 2 * check_calls(calls), "{repeats}");
    assert_eq!(
        (evaluation.queries, evaluation.unlabelled, evaluation.singletons, evaluation.classes.len()),
        (698, 1, 1, 3)
    );
    let bullseye = |query: &Entry<Point>| {
        let size = all.iter().filter(|entry| entry.label == query.label).count();
        let ranked = first(brute_force(&measure, &all, &query.object), 2 * size);
        ranked.iter().filter(|(id, _)| all[id.parse::<usize>().unwrap()].label == query.label).count() as f64
            / size as f64
    };
    assert!((evaluation.overall.bullseye - all[2..].iter().map(bullseye).sum::<f64>() / 698.0).abs() < 1e-12);

    options.mode = Mode::Budget(14);
    let cheap = index.evaluate(&options).unwrap();
    let recall = |query: &Point| {
        let truth = first(brute_force(&measure, &all, query), 10);
        found(&index.nearest(10).budget(14).to(query).unwrap()).iter().filter(|found| truth.contains(found)).count()
            as f64
            / 10.0
    };
    let on_new_objects = cloud(400, 0.0, 2).iter().map(recall).sum::<f64>() / 400.0;
    assert!(
        (cheap.search.recall - on_new_objects).abs() < 0.04 && cheap.search.recall < 0.95,
        "{:?} against {on_new_objects}",
        cheap.search
    );
    assert_eq!((cheap.search.calls, cheap.overall.map), (14.0, None));

    (options.mode, options.queries) = (Mode::VantageOnly, Some(30));
    let sampled = index.evaluate(&options).unwrap();
    assert_eq!(
        (sampled.queries, sampled.classes.len(), sampled.search.calls, sampled.overall.map.is_some()),
        (30, 3, 16.0, true)
    );
}

#[test]
fn eval_prints_json_and_safe_csv_also_from_a_matrix_and_needs_two_classes() {
    let sandbox = Sandbox::new();
    sandbox.write("m.csv", ",a,b,c,d\na,0,1,5,6\nb,1,0,2,7\nc,5,2,0,3\nd,6,7,3,0\n");
    sandbox.write("labels.tsv", "a\t=1+1\nb\t=1+1\nc\tother\nd\tother\n");
    sandbox.run("build --matrix m.csv");
    sandbox.fails("eval", &["two classes", "--labels"]);
    sandbox.run("build --matrix m.csv --labels labels.tsv --force");
    let scores = sandbox.json("eval -k 1");
    assert_eq!(
        [&scores["overall"]["precision"], &scores["classes"]["other"]["precision"], &scores["search"]["recall"]],
        [0.75, 0.5, 1.0]
    );
    assert_mentions(&sandbox.run("eval -k 1 --csv").0, &["class,precision,", "\noverall,0.75,", "\n'=1+1,1,"]);
}
