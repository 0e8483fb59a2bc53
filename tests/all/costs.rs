//! Searches under measures whose calls are quicker than the work of saving them.

use fastrand::Rng;
use vindex::measure::{Cost, from_fn};
use vindex::{AnyMeasure, Builder, Entry, Index, Measure, Object};

use crate::common::*;

fn build(folder: &Sandbox, measure: &str, objects: &[Entry<Object>]) -> Index<AnyMeasure> {
    Builder::new(measure.parse::<AnyMeasure>().unwrap()).build(folder.path("i"), objects.to_vec()).unwrap();
    Index::open_stored(folder.path("i")).unwrap()
}

fn vectors(points: impl IntoIterator<Item = Point>) -> Vec<Entry<Object>> {
    let entry =
        |(number, point): (usize, Point)| Entry::new(number.to_string(), point.into()).label(["a", "b"][number % 2]);
    points.into_iter().enumerate().map(entry).collect()
}

fn ranked<'a>(
    index: &Index<AnyMeasure>,
    objects: impl IntoIterator<Item = &'a Entry<Object>>,
    query: &Object,
) -> Vec<(String, f32)> {
    let distance = |entry: &Entry<Object>| index.measure().distance(query, &entry.object).unwrap() as f32;
    let mut ranked: Vec<_> = objects.into_iter().map(|entry| (entry.id.clone(), distance(entry))).collect();
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    ranked
}

#[test]
fn an_exact_search_that_leaves_the_links_equals_brute_force_among_ties_and_copies() {
    // On a line every bound is tight, and in many dimensions none is.
    for (dimensions, values, measure) in [(1, 9, "l1"), (3, 12, "l2"), (7, 3, "l1"), (30, 200, "l2")] {
        let (folder, rng) = (Sandbox::new(), &mut Rng::with_seed(dimensions));
        let mut point = || (0..dimensions).map(|_| f64::from(rng.u8(..values))).collect::<Point>();
        let mut all = vectors((0..1300).map(|_| point()));
        let mut index = build(&folder, measure, &all[..1250]);
        index.insert(all[1250..].to_vec()).unwrap();
        index.remove(all.drain(600..640).map(|entry| entry.id)).unwrap();
        for (k, shift) in [(1, 0.0), (10, 0.5), (10, 900.0), (150, 0.0), (700, 0.25)] {
            let query = Object::from(point().into_iter().map(|value| value + shift).collect::<Point>());
            let (answer, truth) = (index.nearest(k).to(&query).unwrap(), ranked(&index, &all, &query));
            assert_eq!(found(&answer), first(truth.clone(), k));
            let most = if dimensions <= 3 && k <= 150 && shift < 1.0 { all.len() / 2 } else { all.len() + 16 };
            assert!(answer.exact && answer.calls <= most as u64, "{} calls for {k} in {dimensions}", answer.calls);

            let within: Vec<_> = truth.iter().filter(|found| found.1 <= truth[k].1).cloned().collect();
            assert_eq!(found(&index.within(truth[k].1.into()).to(&query).unwrap()), within);
            let labelled = ranked(&index, all.iter().step_by(2), &query);
            assert_eq!(found(&index.nearest(k).label("a").to(&query).unwrap()), first(labelled, k));
            let others = ranked(&index, all.iter().filter(|entry| entry.id != all[k].id), &all[k].object);
            assert_eq!(found(&index.nearest(k).to_id(&all[k].id).unwrap()), first(others, k));
        }
    }
}

#[test]
fn a_default_query_scans_where_that_is_quicker_and_one_for_a_recall_saves_calls_all_the_same() {
    let (folder, all) = (Sandbox::new(), vectors(cloud(450, 1.0, 1)));
    let (index, query) = (build(&folder, "cosine", &all[1..]), &all[0].object);
    let answer = index.nearest(10).to(query).unwrap();
    assert_eq!((answer.exact, answer.calls, found(&answer)), (true, 449, first(ranked(&index, &all[1..], query), 10)));
    let forecast = index.info().unwrap().forecast;
    assert_eq!(forecast.expected_calls, 449.0);
    assert_mentions(&forecast.to_string(), &["so quick", "one for a recall"]);
    assert!(index.nearest(10).recall(0.99).to(query).unwrap().calls < 150);

    // A host's calls may take any time.
    let measure = index.measure().clone();
    let hosted =
        index.with_measure(measure.clone().run_by(Cost::UNKNOWN, move |batch| measure.distances(batch))).unwrap();
    assert!(hosted.nearest(10).to(query).unwrap().calls < 150);
}

#[test]
fn a_users_measure_that_states_a_low_cost_is_scanned_and_still_checked() {
    let (folder, all) = (Sandbox::new(), cloud(450, 1.0, 1));
    let scaled = |factor: f64| from_fn("squared", move |a: &Point, b: &Point| Ok(factor * squared(a, b)));
    let quick = |factor| scaled(factor).costing(Cost::of(std::time::Duration::from_nanos(20)));
    Builder::new(quick(1.0)).build(folder.path("i"), entries(&all[1..], 0)).unwrap();

    let index = Index::open(folder.path("i"), quick(1.0)).unwrap();
    let scanned = index.nearest(10).to(&all[0]).unwrap();
    assert_eq!((scanned.exact, scanned.calls), (true, 449));
    assert!(index.nearest(10).exact().to_id("7").unwrap().calls > 0 && !folder.path("i/index.journal").exists());

    let unstated = Index::open(folder.path("i"), scaled(1.0)).unwrap();
    assert!(unstated.nearest(10).to(&all[0]).unwrap().calls < 150);
    assert_eq!(found(&unstated.nearest(10).exact().to(&all[0]).unwrap()), found(&scanned));
    assert!(Index::open(folder.path("i"), quick(2.0)).unwrap().nearest(10).to(&all[0]).is_err());
}

#[test]
fn a_default_query_that_goes_on_for_long_ends_as_a_scan() {
    let (folder, rng) = (Sandbox::new(), &mut Rng::with_seed(1));
    // The columns say nothing of a query that lies in other dimensions than the data's own few.
    let mut point =
        |noise: f64| (0..200).map(|i| (rng.f64() - 0.5) * if i < 3 { 1.0 } else { noise }).collect::<Point>();
    let all = vectors((0..3000).map(|_| point(0.01)));
    let index = build(&folder, "cosine", &all);
    let near = index.nearest(10).to(&point(0.01).into()).unwrap();
    assert!(!near.exact && near.calls < 120, "{}", near.calls);
    let mut scans = 0;
    for _ in 0..10 {
        let query = Object::from([vec![0.0; 3], point(1.0)[3..].to_vec()].concat());
        let answer = index.nearest(10).to(&query).unwrap();
        if answer.calls > 300 {
            assert_eq!(
                (answer.exact, answer.calls, found(&answer)),
                (true, 3000, first(ranked(&index, &all, &query), 10))
            );
            scans += 1;
        }
    }
    assert!(scans > 0);
}

#[test]
fn a_large_build_finds_small_groups_that_only_the_estimate_leads_to() {
    let (folder, rng) = (Sandbox::new(), &mut Rng::with_seed(1));
    let centers: Vec<Point> = (0..4100).map(|_| (0..48).map(|_| rng.f64()).collect()).collect();
    let mut near = |center: &Point| center.iter().map(|value| value + 0.2 * rng.f64()).collect::<Point>();
    let all = vectors(centers.iter().cycle().take(5 * centers.len()).map(&mut near));
    let builder = Builder::new("l2".parse::<AnyMeasure>().unwrap()).sample(vindex::Sample::Of(160));
    assert!(builder.build(folder.path("i"), all.clone()).unwrap().calls <= 200 * all.len() as u64);
    let index = Index::open_stored(folder.path("i")).unwrap();

    let (mut linked, mut found) = (0, 0);
    for (group, center) in centers.iter().enumerate().take(200) {
        let members = |answer: vindex::Answer| {
            answer.neighbors.iter().filter(|near| near.id.parse::<usize>().unwrap() % centers.len() == group).count()
        };
        linked += members(index.nearest(4).budget(4).to_id(&all[group].id).unwrap());
        found += members(index.nearest(5).recall(0.95).to(&near(center).into()).unwrap());
    }
    assert!(linked >= 4 * 196 && found >= 5 * 190, "{linked} of 800 are linked, and {found} of 1,000 are found");
}
