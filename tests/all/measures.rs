//! Measures that misbehave, and the built-in ones at their edges.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use vindex::{AnyMeasure, Builder, Index, Measure};

use crate::common::*;

fn line(count: usize) -> Vec<vindex::Entry<Point>> {
    entries(&(0..count).map(|n| vec![n as f64]).collect::<Vec<_>>(), 0)
}

#[test]
fn what_is_no_distance_is_an_error_that_names_both_objects() {
    for (value, cause) in [
        (f64::NAN, "NaN"),
        (f64::NEG_INFINITY, "infinitely near"),
        (-0.5, "negative"),
        (1e200, "range"),
        (1e-200, "range"),
    ] {
        let measure = Counted::new(false, move |a, b| if (a[0], b[0]) == (7.0, 3.0) { value } else { 1.0 });
        let folder = Sandbox::new();
        assert_mentions(
            &Builder::new(measure).build(folder.path("i"), line(10)).unwrap_err().to_string(),
            &["\"7\" against \"3\"", cause],
        );
        assert_eq!(files(&folder.path("i")), [std::path::Path::new("calls.journal")]);
    }
    let folder = Sandbox::new();
    let index = built(&folder.path("i"), &Counted::new(false, |a, b| euclidean(a, b) - 1e-12), &line(3));
    assert_eq!(found(&index.nearest(1).to(&vec![2.0]).unwrap()), [("2".into(), 0.0)]);
}

#[test]
fn a_false_claim_to_be_a_metric_is_refused_with_a_counter_example() {
    let folder = Sandbox::new();
    let refusal = |measure, entries| Builder::new(measure).build(folder.path("i"), entries).unwrap_err().to_string();
    assert_mentions(
        &refusal(Counted::new(true, squared), line(3)),
        &["\"2\", \"1\" and \"0\"", "triangle", "4 apart", "1 + 1"],
    );
    assert_mentions(&refusal(Counted::new(true, |a, b| if a < b { 1.5 } else { 1.0 }), line(20)), &["not symmetric"]);

    // An index that starts empty finds out as it grows.
    let mut index = built(&folder.path("empty"), &Counted::new(true, squared), &[]);
    assert_mentions(&index.insert(line(5)).unwrap_err().to_string(), &["triangle"]);
    assert_eq!(
        built(&folder.path("honest"), &Counted::new(false, squared), &line(3))
            .info()
            .unwrap()
            .profile
            .triangle_violations,
        1.0
    );
}

#[test]
fn an_asymmetric_measure_gets_the_query_first() {
    let uphill = Counted::new(false, |a, b| if a[0] > b[0] { a[0] - b[0] } else { 3.0 * (b[0] - a[0]) });
    let (folder, all) = (Sandbox::new(), line(40));
    let index = built(&folder.path("i"), &uphill, &all);
    assert!(index.info().unwrap().profile.asymmetry > Some(0.6));
    assert_eq!(
        found(&index.nearest(6).exact().to(&vec![20.5]).unwrap()),
        first(brute_force(&uphill, &all, &vec![20.5]), 6)
    );
    assert_eq!(found(&index.nearest(6).exact().to_id("20").unwrap()), brute_force(&uphill, &all, &vec![20.0])[1..7]);
}

#[test]
fn symmetry_that_was_never_tested_is_not_assumed() {
    let uphill = Counted::new(false, |a, b| if a[0] > b[0] { 1.0 } else { 3.0 } * euclidean(a, b));
    let (folder, all) = (Sandbox::new(), line(40));
    Builder::new(uphill.clone()).vantages(4).budget(4).build(folder.path("i"), all.clone()).unwrap();
    let index = Index::open(folder.path("i"), uphill.clone()).unwrap();
    assert_eq!(found(&index.nearest(39).exact().to_id("20").unwrap()), brute_force(&uphill, &all, &vec![20.0])[1..]);
}

#[test]
fn a_changed_measure_is_noticed_without_any_vantage_object() {
    let folder = Sandbox::new();
    let mut index = built(&folder.path("i"), &Counted::new(false, squared), &line(30));
    index.remove(index.info().unwrap().vantages).and_then(|_| index.compact()).unwrap();
    let mut index = Index::open(folder.path("i"), Counted::new(false, |a, b| 2.0 * squared(a, b))).unwrap();
    assert_mentions(&index.insert(entries(&[vec![0.5]], 30)).unwrap_err().to_string(), &["has changed from"]);
}

/// A measure that works for `allowance` calls.
fn failing_after(allowance: usize) -> Counted {
    let calls = Arc::new(AtomicUsize::new(0));
    Counted::fallible(false, move |a, b| {
        if calls.fetch_add(1, Relaxed) < allowance { Ok(squared(a, b)) } else { Err("out of paper".into()) }
    })
}

#[test]
fn a_build_or_an_insert_that_fails_goes_on_where_it_was() {
    let (folder, working, all) = (Sandbox::new(), Counted::new(false, squared), entries(&cloud(600, 0.0, 1), 0));
    let build = |measure: Counted, name| Builder::new(measure).build(folder.path(name), all[..500].to_vec());
    let insert = |measure: Counted, name| Index::open(folder.path(name), measure)?.insert(all[500..].to_vec());
    let whole =
        [build(working.clone(), "whole"), insert(working.clone(), "whole")].map(|summary| summary.unwrap().calls);

    for (work, calls) in [&build as &dyn Fn(_, _) -> _, &insert].into_iter().zip(whole) {
        let paid = calls * 3 / 4;
        assert_mentions(&work(failing_after(paid as usize), "stopped").unwrap_err().to_string(), &["out of paper"]);
        let rest = work(working.clone(), "stopped").unwrap().calls;
        assert!(paid + rest <= calls + 20 + check_calls(rest), "{paid} and {rest} calls for {calls}");
    }
    let answers = ["whole", "stopped"]
        .map(|name| Index::open(folder.path(name), working.clone()).unwrap().nearest(9).to(&vec![0.4; 8]).unwrap());
    assert_eq!(answers[0], answers[1]);
    assert!(!folder.path("stopped/calls.journal").exists());
}

#[test]
fn calls_are_not_taken_over_for_changed_objects_or_a_changed_measure() {
    let mut all = entries(&cloud(30, 0.0, 1), 0);
    for measure in [Counted::new(false, euclidean), Counted::new(false, squared)] {
        let folder = Sandbox::new();
        Builder::new(failing_after(400)).build(folder.path("i"), all.clone()).unwrap_err();
        all[5].object[0] += 1.0;
        let index = built(&folder.path("i"), &measure, &all);
        for entry in &all {
            assert_eq!(
                found(&index.nearest(29).exact().to_id(&entry.id).unwrap()),
                brute_force(&measure, &all, &entry.object)[1..]
            );
        }
    }
}

#[test]
fn another_measure_is_refused() {
    let sandbox = Sandbox::with_points(5);
    sandbox.fails("query --id p1 --measure l1", &["`l2`", "`l1`"]);
    built(&sandbox.path("own"), &Counted::new(false, squared), &line(9));
    let mut index = Index::open(sandbox.path("own"), Counted::new(false, |a, b| 2.0 * squared(a, b))).unwrap();
    assert_mentions(&index.insert(entries(&[vec![0.5]], 9)).unwrap_err().to_string(), &["has changed from"]);
    sandbox.fails("-i own query --id 1", &["`counted`", "Rust, Python or C"]);
    assert_eq!(sandbox.json("-i own remove 1")["objects"], 8);
}

#[test]
fn edit_counts_characters_after_normalisation_as_the_plain_table_does() {
    let (edit, rng) = ("edit".parse::<AnyMeasure>().unwrap(), &mut fastrand::Rng::with_seed(1));
    assert_eq!(edit.distance(&"cafe\u{301}".into(), &"caf\u{e9}".into()).unwrap(), 0.0);
    for _ in 0..100 {
        let [a, b] =
            [(); 2].map(|()| (0..rng.usize(..90)).map(|_| ['a', 'b', 'ß', '魚'][rng.usize(..4)]).collect::<Vec<_>>());
        let mut row: Vec<_> = (0..=b.len()).collect();
        for (i, x) in a.iter().enumerate() {
            let above = std::mem::replace(&mut row, vec![i + 1]);
            b.iter()
                .enumerate()
                .for_each(|(j, y)| row.push((above[j] + usize::from(x != y)).min(above[j + 1] + 1).min(row[j] + 1)));
        }
        assert_eq!(
            edit.distance(&String::from_iter(a).as_str().into(), &String::from_iter(&b).as_str().into()).unwrap(),
            row[b.len()] as f64
        );
    }
}

#[test]
fn each_built_in_measure_gives_a_worked_value_from_an_index() {
    let sandbox = Sandbox::new();
    sandbox.write("cost.csv", "0,2,5\n2,0,3\n5,3,0\n");
    for (measure, stored, query, distance) in [
        ("l1", r#""vector": [1, 2]"#, r#""vector": [4, -2]"#, 7.0),
        ("cosine", r#""vector": [1, 0]"#, r#""vector": [3, 4]"#, 0.4),
        ("dtw", r#""series": [[0, 0], [3, 4]]"#, r#""series": [[0, 0], [0, 0], [0, 0]]"#, 5.0),
        ("dtw:window=0", r#""series": [0, 3, 3]"#, r#""series": [0, 0, 3]"#, 3.0),
        ("emd:grid=2x3", r#""vector": [2, 0, 0, 0, 0, 0]"#, r#""vector": [0, 0, 1, 1, 0, 0]"#, 1.5),
        ("emd:cost=cost.csv", r#""vector": [1, 0, 0]"#, r#""vector": [0, 1, 1]"#, 3.5),
        ("emd", r#""points": [[0, 0]], "weights": [9]"#, r#""points": [[3, 4], [0, 1]], "weights": [1, 3]"#, 2.0),
    ] {
        sandbox.write("stored.json", format!("{{{stored}}}"));
        sandbox.write("query.json", format!("{{{query}}}"));
        sandbox.run(&format!("build stored.json --force --measure {measure}"));
        // The index holds the costs.
        let _ = measure.contains("cost").then(|| std::fs::remove_file(sandbox.path("cost.csv")));
        assert_eq!(sandbox.json("query query.json")["neighbors"][0]["distance"], distance, "{measure}");
    }
}

#[test]
fn z_normalised_series_are_compared_as_the_plain_formula_makes_them() {
    let [plain, normalised] =
        ["dtw:window=3", "DTW:normalize=z, window=3"].map(|name| name.parse::<AnyMeasure>().unwrap());
    assert_eq!(normalised.spec().name, "dtw:window=3,normalize=z");
    assert!("dtw:normalize=max".parse::<AnyMeasure>().is_err());
    let z = |values: &Point| {
        let mean = values.iter().sum::<f64>() / 8.0;
        let deviation = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 8.0).sqrt();
        values.iter().map(|value| (value - mean) / deviation).collect::<Point>()
    };
    let (all, folder) = (cloud(40, 5.0, 3), Sandbox::new());
    let entries =
        all.iter().enumerate().map(|(number, values)| vindex::Entry::new(number.to_string(), values.clone().into()));
    Builder::new(normalised.clone()).build(folder.path("i"), entries).unwrap();
    let stretched: Point = all[0].iter().map(|value| (value - 77.0) * 1e200).collect();
    for (id, distance) in
        found(&Index::open_stored(folder.path("i")).unwrap().nearest(40).to(&stretched.into()).unwrap())
    {
        let expected = plain.distance(&z(&all[0]).into(), &z(&all[id.parse::<usize>().unwrap()]).into()).unwrap();
        assert!((f64::from(distance) - expected).abs() < 1e-5, "{id}");
    }
    let two = |values: [f64; 6]| vindex::Object::Series(vindex::measures::Series::new(values.into(), 2).unwrap());
    let apart = normalised.distance(&two([1.0, 0.1, 2.0, 0.1, 3.0, 0.1]), &two([10.0, 7.0, 30.0, 7.0, 50.0, 7.0]));
    assert!(apart.unwrap() < 1e-6);
}
