//! Hints save calls where they are good, cost none where they are not, and never cost recall.

use std::sync::Arc;

use fastrand::Rng;
use vindex::{AnyMeasure, Builder, Entry, Index, Query};

use crate::common::*;

/// The first six of a point's eight coordinates, roughly.
fn rough(entries: Vec<Entry<Point>>) -> Vec<Entry<Point>> {
    let hint = |point: &Point| point[..6].iter().map(|x| (x * 30.0).round() as f32).collect::<Vec<_>>();
    entries.into_iter().map(|entry| entry.clone().hint(hint(&entry.object))).collect()
}

/// Each entry with the hint of another.
fn swapped(mut entries: Vec<Entry<Point>>) -> Vec<Entry<Point>> {
    let mut hints: Vec<_> = entries.iter().map(|entry| entry.hint.clone()).collect();
    hints.rotate_left(1);
    entries.iter_mut().zip(hints).for_each(|(entry, hint)| entry.hint = hint);
    entries
}

/// The mean calls of queries that have to find 98% of the `k` nearest within `radius`.
#[track_caller]
fn calls_within(
    index: &Index<Counted>,
    stored: &[Entry<Point>],
    queries: &[Entry<Point>],
    k: usize,
    radius: f32,
) -> f64 {
    let query: Query<'_, _> =
        if radius.is_finite() { index.nearest(k).radius(radius.into()) } else { index.nearest(k) };
    let (mut hits, mut wanted, mut calls) = (0, 0, 0);
    for (entry, answer) in queries.iter().zip(query.to_entries(queries).unwrap()) {
        let mut truth = first(brute_force(index.measure(), stored, &entry.object), k);
        truth.retain(|near| near.1 <= radius);
        hits += found(&answer).iter().filter(|found| truth.contains(found)).count();
        (wanted, calls) = (wanted + truth.len(), calls + answer.calls);
    }
    index.measure().log();
    assert!(wanted > 0 && hits as f64 >= 0.98 * wanted as f64, "{hits} of {wanted}, with {calls} calls");
    calls as f64 / queries.len() as f64
}

#[track_caller]
fn calls(index: &Index<Counted>, stored: &[Entry<Point>], queries: &[Entry<Point>]) -> f64 {
    calls_within(index, stored, queries, 10, f32::INFINITY)
}

#[test]
fn good_hints_cut_a_build_and_the_recall_holds_with_wrong_ones_without_any_and_through_changes() {
    let (sandbox, measure) = (Sandbox::new(), Counted::new(false, squared));
    let (mut all, plain) = (rough(entries(&cloud(2000, 0.0, 1), 0)), entries(&cloud(120, 0.0, 2), 0));
    let (path, queries) = (sandbox.path("i"), rough(plain.clone()));
    let summary = Builder::new(measure.clone()).build(&path, all.clone()).unwrap();
    assert!(summary.calls < 65 * 2000 && summary.calls == measure.take().0, "{summary:?}");
    let mut index = Index::open(&path, measure).unwrap();
    let info = index.info().unwrap();
    assert!(info.hints.is_some_and(|hints| hints.used && hints.quality > Some(0.9) && hints.objects == 2000));
    let hinted = calls(&index, &all, &queries);
    assert!(hinted < calls(&index, &all, &plain) && (info.forecast.expected_calls / hinted - 1.0).abs() < 0.3);
    calls(&index, &all, &swapped(queries.clone()));
    calls(&index, &all, &rough(entries(&cloud(60, 0.6, 3), 0)));

    // An object without a hint takes a full search, and is found by queries that have one.
    let (unhinted, later) = (entries(&cloud(40, 0.0, 4), 5000), rough(entries(&cloud(600, 0.0, 5), 6000)));
    assert!(index.insert(unhinted.clone()).unwrap().calls > 100 * 40);
    for entry in rough(unhinted.clone()) {
        assert_eq!(index.nearest(10).to_entry(&entry).unwrap().neighbors[0].id, entry.id);
    }
    assert!(index.insert(later.clone()).unwrap().calls < 65 * 600);
    index.remove(all.drain(..300).map(|entry| entry.id)).unwrap();
    all.extend(unhinted.into_iter().chain(later));
    calls(&index, &all, &queries);
    index.compact().unwrap();
    assert_eq!(vindex::verify(&path, &()).unwrap(), all.len());
    assert!(calls(&index, &all, &queries) < 1.5 * hinted);
    assert_eq!(index.get("6000").unwrap().unwrap().hint, all.iter().find(|entry| entry.id == "6000").unwrap().hint);
}

#[test]
fn misleading_hints_are_set_aside_until_good_ones_take_their_place_at_no_cost() {
    let (sandbox, measure) = (Sandbox::new(), Counted::new(false, squared));
    let (all, queries) = (entries(&cloud(1200, 0.0, 1), 0), entries(&cloud(150, 0.0, 2), 0));
    let without = calls(&built(&sandbox.path("plain"), &measure, &all), &all, &queries);
    let mut index = built(&sandbox.path("misled"), &measure, &swapped(rough(all.clone())));
    assert!(index.info().unwrap().hints.is_some_and(|hints| !hints.used && hints.quality < Some(0.1)));
    assert!(calls(&index, &all, &swapped(rough(queries.clone()))) < 1.2 * without);
    assert!(index.replace(rough(all.clone())).unwrap().calls <= 3);
    assert!(index.info().unwrap().hints.unwrap().used && calls(&index, &all, &rough(queries)) < without);
}

/// Counts of a set's members in a few bins, and longer for some sets than their relatives.
fn with_counts(entries: Vec<Entry<Point>>) -> Vec<Entry<Point>> {
    let counts = |set: &Point| {
        let mut counts = vec![0.0; 200];
        set.iter().for_each(|member| counts[hash(&vec![*member]) as usize % 200] += 1.0);
        counts
    };
    entries.into_iter().map(|entry| entry.clone().hint(counts(&entry.object))).collect()
}

#[test]
fn where_nearly_all_pairs_are_at_a_ceiling_the_forecast_names_hints_and_those_find_the_relatives() {
    let (sandbox, measure) = (Sandbox::new(), Counted::new(false, jaccard).symmetric(true));
    let mut all = entries(&families(900, 1), 0);
    let queries = all.split_off(820);
    let notices = Arc::new(Notices(measure.clone(), Default::default()));
    let summary = Builder::new(measure.clone()).monitor(notices.clone()).build(sandbox.path("plain"), all.clone());
    let (spent, forecast) = notices.1.lock().unwrap().remove(0);
    assert_mentions(&forecast, &["forecast", "hardly beat a scan", "hints"]);
    assert!(2 * spent < summary.unwrap().calls);

    let mut index = built(&sandbox.path("i"), &measure, &with_counts(all[..800].to_vec()));
    index.insert(all[800..].to_vec()).unwrap();
    assert!(calls_within(&index, &all, &with_counts(queries.clone()), usize::MAX, 0.9) < 130.0);
    calls_within(&index, &all, &queries, 3, 0.9);
}

#[test]
fn at_a_ceiling_a_hint_that_leads_to_nothing_is_no_proof_unless_it_is_trusted() {
    let (sandbox, measure) = (Sandbox::new(), Counted::new(false, jaccard).symmetric(true));
    let mut all = with_counts(entries(&families(960, 2), 0));
    let queries = all.split_off(880);
    let index = built(&sandbox.path("i"), &measure, &all);
    let misled = swapped(queries.clone());
    calls_within(&index, &all, &misled, 4, f32::INFINITY);
    calls_within(&index, &all, &misled, usize::MAX, 0.99);
    assert!(calls_within(&index, &all, &queries, usize::MAX, 0.99) < 130.0);

    let stranger = with_counts(entries(&[vec![9e6, 9e6 + 1.0]], 0)).remove(0);
    let query =
        |trusts: bool| index.query(&spelled(serde_json::json!({ "k": 9, "radius": 0.99, "trust_hints": trusts })));
    let [wary, trusting] = [false, true].map(|trusts| query(trusts).unwrap().to_entry(&stranger).unwrap());
    assert!(wary.neighbors.is_empty() && trusting.neighbors.is_empty());
    assert!(3 * trusting.calls < wary.calls, "{} and {}", trusting.calls, wary.calls);
}

#[test]
fn a_faulty_hint_is_an_error_that_names_its_object_and_changes_nothing() {
    let (sandbox, measure) = (Sandbox::new(), Counted::new(false, squared));
    let all = rough(entries(&cloud(30, 0.0, 1), 0));
    let mut index = built(&sandbox.path("i"), &measure, &all);
    for (hint, cause) in [(vec![1.0; 5], "5 values"), (vec![f32::NAN; 6], "NaN"), (vec![f32::INFINITY; 6], "infinite")]
    {
        let odd = Entry::new("odd one", vec![0.0; 8]).hint(hint);
        let build =
            Builder::new(measure.clone()).build(sandbox.path("other"), all.iter().cloned().chain([odd.clone()]));
        let errors = [build.err(), index.nearest(1).exact().to_entry(&odd).err(), index.insert([odd]).err()];
        errors.into_iter().for_each(|error| assert_mentions(&error.unwrap().to_string(), &["odd one", cause]));
    }
    assert_eq!((index.len(), measure.take().0 <= 3), (30, true));
}

#[test]
fn edit_brings_hints_for_long_texts_alone_and_those_of_entries_come_first() {
    let (sandbox, rng, edit) = (Sandbox::new(), &mut Rng::with_seed(1), "edit".parse::<AnyMeasure>().unwrap());
    let ancestors: Vec<String> = (0..120).map(|_| (0..260).map(|_| rng.lowercase()).collect()).collect();
    let mut relative = |number: usize| {
        let text: String =
            ancestors[number % 120].chars().map(|c| if rng.u8(..10) == 0 { rng.lowercase() } else { c }).collect();
        Entry::new(number.to_string(), text.as_str().into())
    };
    let (all, query): (Vec<_>, _) = ((0..480).map(&mut relative).collect(), relative(7));
    Builder::new(edit.clone()).build(sandbox.path("own"), all.clone()).unwrap();
    let mut index = Index::open_stored(sandbox.path("own")).unwrap();
    assert!(index.info().unwrap().hints.is_some_and(|hints| hints.from_measure && hints.used));
    let answer = index.nearest(4).recall(0.99).to(&query.object).unwrap();
    assert!(answer.calls < 100 && answer.neighbors == index.nearest(4).to(&query.object).unwrap().neighbors);
    assert_mentions(
        &index.insert([Entry::new("new", "text".into()).hint([1.0])]).unwrap_err().to_string(),
        &["its measure"],
    );

    let hints_of = |builder: Builder<AnyMeasure>, entries: &[Entry<vindex::Object>]| {
        builder.force(true).build(sandbox.path("few"), entries.to_vec()).unwrap();
        Index::open_stored(sandbox.path("few"))
            .unwrap()
            .info()
            .unwrap()
            .hints
            .map(|hints| (hints.length, hints.objects))
    };
    assert_eq!(
        hints_of(Builder::new(edit.clone()).options(spelled(serde_json::json!({ "no_hints": true }))), &all[..5]),
        None
    );
    assert_eq!(hints_of(Builder::new(edit.clone()), &[Entry::new("short", "word".into())]), None);
    assert_eq!(
        hints_of(Builder::new(edit), &[all[0].clone(), all[1].clone().hint([1.0]), all[2].clone()]),
        Some((1, 1))
    );
}
