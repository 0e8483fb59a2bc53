//! Measures and matrices of scores, of which more is nearer.

use serde_json::json;
use vindex::{Builder, Entry, Index, eval};

use crate::common::*;

/// Every entry by falling score, with ties in the order given.
fn best_first(measure: &Counted, entries: &[Entry<Point>], query: &Point) -> Vec<(String, f32)> {
    let mut ranked = brute_force(measure, entries, query);
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
}

fn product(a: &Point, b: &Point) -> f64 {
    a.iter().zip(b).map(|(x, y)| (x - 0.3) * (y - 0.3)).sum()
}

#[test]
fn exact_answers_rank_by_the_raw_score_of_any_sign_and_size() {
    let scores: [fn(&Point, &Point) -> f64; 4] = [
        product,
        |a, b| -1e30 * uphill(a, b),
        // Most are lost in rounding beside an object's score with itself.
        |a, b| (-60.0 * squared(a, b)).exp(),
        |a, b| (3.0 - 4.0 * euclidean(a, b)).round() + 0.0,
    ];
    for (number, score) in scores.into_iter().enumerate() {
        let (sandbox, measure) = (Sandbox::new(), Counted::new(false, score).similarity().symmetric(number != 1));
        let (all, queries) = (entries(&cloud(130, 0.0, 1), 0), cloud(4, 0.2, 2));
        let mut index = built(&sandbox.path("i"), &measure, &all[..110]);
        index.insert(all[110..].to_vec()).unwrap();
        index.remove(["0"]).unwrap();
        index.compact().unwrap();
        for query in &queries {
            let truth = best_first(&measure, &all[1..], query);
            let answer = index.nearest(60).exact().to(query).unwrap();
            assert!(answer.exact && answer.neighbors.iter().all(|neighbor| neighbor.distance.is_none()));
            assert_eq!(found(&answer), truth[..60]);
            let above = index.nearest(usize::MAX).at_least(truth[70].1.into()).exact().to(query).unwrap();
            assert_eq!(found(&above), truth[..truth.partition_point(|other| other.1 >= truth[70].1)]);
        }
        let of_stored = index.nearest(20).exact().to_id("1").unwrap();
        assert_eq!(found(&of_stored), best_first(&measure, &all[2..], &all[1].object)[..20]);
        assert_mentions(&index.within(1.0).to_id("1").unwrap_err().to_string(), &["at_least"]);
    }
}

#[test]
fn guided_search_keeps_its_recall_and_about_the_calls_of_the_same_measure_as_a_distance() {
    let (sandbox, all, queries) = (Sandbox::new(), entries(&cloud(1200, 0.0, 1), 0), cloud(150, 0.0, 2));
    let distances = built(&sandbox.path("d"), &Counted::new(false, squared), &all);
    let scores =
        built(&sandbox.path("s"), &Counted::new(false, |a, b| 100.0 - 500.0 * squared(a, b)).similarity(), &all);
    let (mut hits, mut calls) = (0, [0, 0]);
    for query in &queries {
        let answers = [&distances, &scores].map(|index| index.nearest(10).to(query).unwrap());
        let truth = first(best_first(scores.measure(), &all, query), 10);
        hits += found(&answers[1]).iter().filter(|found| truth.contains(found)).count();
        calls = [calls[0] + answers[0].calls, calls[1] + answers[1].calls];
    }
    assert!(hits >= 1470 && calls[1] * 4 < calls[0] * 5, "{hits} hits, {calls:?} calls");
    let mut options = eval::Options::new(5);
    (options.mode, options.queries) = (vindex::Mode::Exact, Some(20));
    assert_eq!(scores.evaluate(&options).unwrap().overall, distances.evaluate(&options).unwrap().overall);
}

#[test]
fn scores_are_not_taken_for_distances_nor_the_reverse_and_that_shows_after_few_calls() {
    let (sandbox, sets, points) = (Sandbox::new(), entries(&families(600, 1), 0), entries(&cloud(600, 0.0, 1), 0));
    for (measure, entries) in [
        (Counted::new(false, |a, b| 1.0 - jaccard(a, b)), &sets),
        (Counted::new(false, |a, b| 1.0 / (1.0 + squared(a, b))), &points),
        (Counted::new(false, |a, b| -squared(a, b)), &points),
        (Counted::new(false, squared).similarity(), &points),
        (Counted::new(true, product).similarity(), &points),
    ] {
        for budget in [16, 200] {
            let builder = Builder::new(measure.clone()).budget(budget);
            assert_mentions(
                &builder.build(sandbox.path("i"), entries.clone()).unwrap_err().to_string(),
                &["`similarity`"],
            );
            assert!(measure.take().0 < 520);
        }
    }
    // An index that starts empty is tried once it has a pair.
    let measure = Counted::new(false, |a, b| 1.0 / (1.0 + squared(a, b)));
    let mut index: Index<_> = built(&sandbox.path("empty"), &measure, &[]);
    let matrix = vindex::Matrix::from_fn(9, |a, b| {
        if a == b { 0.0 } else { measure.between(&points[a].object, &points[b].object).into() }
    });
    let build =
        Builder::new(measure.clone()).matrix(matrix.unwrap()).build(sandbox.path("given"), points[..9].to_vec());
    assert_mentions(&build.unwrap_err().to_string(), &["higher with themselves"]);
    assert_mentions(&index.insert(points[..9].to_vec()).unwrap_err().to_string(), &["higher with themselves"]);
    let unwilling = Counted::fallible(false, |a, b| if a == b { Err("the same".into()) } else { Ok(squared(a, b)) });
    assert_eq!(built(&sandbox.path("unwilling"), &unwilling, &points[..9]).len(), 9);
}

#[test]
fn a_matrix_of_scores_is_built_queried_added_to_and_exported() {
    let sandbox = Sandbox::new();
    sandbox.write("scores.csv", ",a,b,c,d\na,9,5,-2,0.1\nb,5,7,0,-3\nc,-2,0,30,8\nd,0.1,-3,8,12\n");
    sandbox.fails("build --matrix scores.csv", &["diagonal", "--similarity"]);
    sandbox.run("build --matrix scores.csv --similarity");
    sandbox.write("new.json", r#"{"id": "e", "similarities": {"a": 40, "b": -1, "c": -1, "d": 2}}"#);
    assert_eq!(neighbor_ids(&sandbox.json("query new.json --at-least -1")), ["a", "d", "b", "c"]);
    sandbox.run("insert new.json");
    let neighbor = |id, score| json!({ "id": id, "similarity": score, "label": null });
    let expected = json!([neighbor("e", 40.0), neighbor("b", 5.0), neighbor("d", 0.1), neighbor("c", -2.0)]);
    assert_eq!(sandbox.json("query --id a")["neighbors"], expected);
    sandbox.run("export -o all.jsonl");
    sandbox.run("build all.jsonl -i again");
    assert_eq!(sandbox.json("query --id a -i again")["neighbors"], expected);
    sandbox.fails("query --id a --radius 1", &["--at-least"]);
    sandbox.run("report");
    assert_eq!(sandbox.json("select scores.csv --similarity -p 2")["objects"], 4);
}

#[test]
fn a_program_gives_scores_to_a_matrix_and_an_index_alike() {
    let sandbox = Sandbox::new();
    sandbox.write("numbers.txt", "3\n-2\n5\n");
    let by_product = "--records --measure-cmd 'expr -- {a} * {b}'";
    sandbox.fails(&format!("build numbers.txt {by_product}"), &["negative", "--similarity"]);
    sandbox.run(&format!("matrix numbers.txt -o all.csv --similarity {by_product}"));
    assert_mentions(&sandbox.read("all.csv"), &[":1,9,-6,15\n", ":2,-6,4,-10\n"]);
    sandbox.run(&format!("build numbers.txt --matrix all.csv --similarity {by_product}"));
    assert_mentions(
        &sandbox.run(&format!("query numbers.txt -k 1 {by_product}")).0,
        &["15  numbers.txt:3", "4  numbers.txt:2"],
    );
    sandbox.fails("build numbers.txt --force --similarity", &["`edit` gives distances"]);
}
