//! Answers against brute force, and calls against a count of them.

use fastrand::Rng;
use vindex::select::Selection;
use vindex::{Builder, Entry, Index, Mode, Sample};

use crate::common::*;

const MODES: [Mode; 5] = [Mode::Default, Mode::Exact, Mode::Recall(0.9), Mode::Budget(40), Mode::VantageOnly];

#[test]
fn exact_equals_brute_force_with_ties_before_and_after_inserts_and_reopening() {
    for (seed, size) in [(1, 5), (2, 60), (3, 420), (4, 700)] {
        let (folder, rng) = (Sandbox::new(), &mut Rng::with_seed(seed));
        let measure = if seed == 3 { Counted::new(false, squared) } else { Counted::new(true, euclidean) };
        let all = entries(&grid(size + size / 3, rng), 0);
        let mut index = built(&folder.path("i"), &measure, &all[..size]);
        let mut check = |index: &Index<Counted>, stored: &[Entry<Point>]| {
            for query in
                grid(12, rng).into_iter().chain(cloud(4, 1.0, seed).into_iter().map(|point| point[..3].to_vec()))
            {
                let (k, truth) = (rng.usize(1..25), brute_force(&measure, stored, &query));
                let answer = index.nearest(k).exact().to(&query).unwrap();
                assert!(answer.exact);
                assert_eq!(found(&answer), first(truth.clone(), k));

                let radius = truth[k.min(truth.len() - 1)].1;
                let within: Vec<_> = truth.iter().filter(|found| found.1 <= radius).cloned().collect();
                assert_eq!(found(&index.within(radius.into()).exact().to(&query).unwrap()), within);
                for label in ["rare", "odd"] {
                    let labelled = stored.iter().filter(|entry| entry.label.as_deref() == Some(label));
                    assert_eq!(
                        found(&index.nearest(k).label(label).exact().to(&query).unwrap()),
                        first(brute_force(&measure, labelled, &query), k)
                    );
                }
                let own = &stored[rng.usize(..stored.len())];
                let others = stored.iter().filter(|entry| entry.id != own.id);
                assert_eq!(
                    found(&index.nearest(k).exact().to_id(&own.id).unwrap()),
                    first(brute_force(&measure, others, &own.object), k)
                );
            }
        };
        check(&index, &all[..size]);
        index.insert(all[size..].to_vec()).unwrap();
        check(&index, &all);
        check(&Index::open(folder.path("i"), measure.clone()).unwrap(), &all);
    }
}

#[test]
fn reported_calls_are_the_counted_ones_and_no_pair_is_paid_for_twice() {
    let (folder, measure, points) = (Sandbox::new(), Counted::new(true, euclidean), cloud(1000, 0.0, 1));
    let summary = Builder::new(measure.clone()).build(folder.path("i"), entries(&points[..800], 0)).unwrap();
    // Eight pairs are measured in reverse, to see whether the measure is symmetric, and eight again for its noise.
    assert_eq!(measure.take(), (summary.calls, 16 + check_calls(summary.calls) as usize));
    assert!(summary.calls <= 200 * 800);

    let mut index = Index::open(folder.path("i"), measure.clone()).unwrap();
    let summary = index.insert(entries(&points[800..], 800)).unwrap();
    let (calls, repeats) = measure.take();
    assert!(calls == summary.calls && repeats as u64 <= check_calls(calls), "{repeats} of {calls}");
    for (query, mode) in cloud(20, 0.0, 2).iter().zip(MODES.into_iter().cycle()) {
        for width in [1, 7] {
            let options = spelled(serde_json::json!({ "parallel_calls": width }));
            let calls = index.query(&options).unwrap().mode(mode).to(query).unwrap().calls;
            assert_eq!(measure.take(), (calls, 0));
            index.check_answers().unwrap();
            assert_eq!(measure.take().0, 1);
            assert!(calls < 500 && (mode != Mode::Budget(40) || calls == 40), "{mode:?} took {calls} calls");
        }
    }
    for mode in [Mode::Exact, Mode::Recall(0.99)] {
        let (all, mut calls) = (entries(&points, 0), 0);
        let each = |id: &str, answer: vindex::Answer| {
            let truth =
                brute_force(&measure, all.iter().filter(|entry| entry.id != id), &points[id.parse::<usize>().unwrap()]);
            assert!(mode != Mode::Exact || found(&answer) == first(truth, 5));
            calls += answer.calls;
            Ok(())
        };
        index.nearest(5).mode(mode).to_all(each).unwrap();
        let (counted, repeats) = measure.take();
        assert!((calls..=calls + check_calls(calls)).contains(&counted), "{counted} for {calls}");
        assert!(repeats as u64 <= counted - calls);
    }
}

#[test]
fn tiny_indexes_give_every_object_that_there_is() {
    for size in [0, 1, 2, 9] {
        let (folder, measure) = (Sandbox::new(), Counted::new(size != 2, euclidean));
        let all = entries(&cloud(size, 0.0, 1), 0);
        let index = built(&folder.path("i"), &measure, &all);
        for mode in MODES {
            assert_eq!(found(&index.nearest(20).mode(mode).to(&vec![0.5; 8]).unwrap()).len(), size);
            assert!(size == 0 || index.nearest(20).mode(mode).to_id("0").unwrap().neighbors.len() == size - 1);
        }
        if size > 2 {
            assert_mentions(
                &index.nearest(5).budget(3).to(&vec![0.5; 8]).unwrap_err().to_string(),
                &["budget of 3", "5 neighbours"],
            );
        }
    }
}

#[test]
fn identical_objects_stay_distinct_and_an_exact_copy_is_found() {
    let (folder, measure) = (Sandbox::new(), Counted::new(false, squared));
    let points = [vec![vec![0.5; 8]; 400], cloud(100, 0.0, 1)].concat();
    let index = built(&folder.path("i"), &measure, &entries(&points, 0));
    for mode in MODES {
        let answer = index.nearest(10).mode(mode).to_id("3").unwrap();
        let ids: std::collections::HashSet<_> =
            answer.neighbors.iter().map(|neighbor| neighbor.id.parse::<usize>().unwrap()).collect();
        assert!(ids.len() == 10 && ids.iter().all(|&id| id < 400 && id != 3), "{mode:?} gave {ids:?}");
        assert_eq!(index.nearest(1).mode(mode).to(&points[450]).unwrap().neighbors[0].id, "450");
    }
    assert_eq!(index.within(0.0).to(&points[0]).unwrap().neighbors.len(), 400);
}

#[test]
fn vantage_objects_are_listed_once_and_never_after_their_removal() {
    let (folder, measure, points) = (Sandbox::new(), Counted::new(true, euclidean), cloud(460, 0.0, 1));
    let mut all = entries(&points[..400], 0);
    let mut index = built(&folder.path("i"), &measure, &all);
    let vantages = index.info().unwrap().vantages;
    let query = &points[vantages[0].parse::<usize>().unwrap()];
    let times_listed = |index: &Index<Counted>| {
        MODES.map(|mode| match index.nearest(10).mode(mode).to(query) {
            Err(error) if mode == Mode::VantageOnly && error.to_string().contains("no vantage object left") => 0,
            answer => answer.unwrap().neighbors.iter().filter(|found| found.id == vantages[0]).count(),
        })
    };
    assert_eq!(times_listed(&index), [1; 5]);

    index.remove(&vantages).unwrap();
    all.retain(|entry| !vantages.contains(&entry.id));
    assert_mentions(&index.info().unwrap().advice.unwrap(), &["optimize"]);
    for round in 0..2 {
        // Compacting gives them successors.
        let listed = index.info().unwrap().vantages.len();
        assert_eq!((times_listed(&index), index.len(), listed), ([0; 5], all.len(), 16 * round));
        let more = entries(&points[400 + 30 * round..][..30], 400 + 30 * round);
        index.insert(more.clone()).unwrap();
        all.extend(more);
        assert_eq!(found(&index.nearest(10).to(query).unwrap()), first(brute_force(&measure, &all, query), 10));
        index.compact().unwrap();
    }
    index.insert([Entry::new(&vantages[0], query.clone())]).unwrap();
    index.optimize().unwrap();
    assert_eq!((times_listed(&index), index.info().unwrap().vantages.len()), ([1; 5], 16));
}

#[test]
fn vantage_only_follows_the_stored_selection_function() {
    for selection in [Selection::Euclidean, Selection::Weighted(0.3)] {
        let (folder, measure, points) = (Sandbox::new(), Counted::new(false, squared), cloud(200, 0.0, 1));
        let builder = Builder::new(measure.clone())
            .vantages(5)
            .options(serde_json::from_str(r#"{"strategy": "maximin"}"#).unwrap())
            .options(spelled(serde_json::json!({ "selection": selection.to_string() })))
            .sample(Sample::Of(20));
        builder.build(folder.path("i"), entries(&points, 0)).unwrap();
        let index = Index::open(folder.path("i"), measure).unwrap();
        let vantages: Vec<_> =
            index.info().unwrap().vantages.iter().map(|id| points[id.parse::<usize>().unwrap()].clone()).collect();
        for query in cloud(10, 0.0, 2) {
            let term = |own: f64, other: f64| {
                if selection == Selection::Euclidean {
                    (own - other).powi(2)
                } else {
                    (own - other).abs() / (0.3 + own)
                }
            };
            let value = |&row: &usize| {
                vantages
                    .iter()
                    .map(|vantage| term(squared(&query, vantage), squared(&points[row], vantage)))
                    .sum::<f64>()
            };
            let mut rows: Vec<_> = (0..200).collect();
            rows.sort_by(|a, b| value(a).total_cmp(&value(b)));
            let answer = index.nearest(8).mode(vindex::Mode::VantageOnly).to(&query).unwrap();
            assert_eq!(
                answer.neighbors.iter().map(|found| found.id.parse().unwrap()).collect::<Vec<usize>>(),
                rows[..8]
            );
            assert_eq!((answer.calls, answer.exact), (5, false));
        }
    }
}

/// All that a user can see of an index of `scale` times the usual distances, built on `threads`.
fn behaviour(scale: f64, threads: usize) -> Vec<(Vec<String>, u64)> {
    let (folder, measure) = (Sandbox::new(), Counted::new(true, move |a, b| scale * euclidean(a, b)));
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
        let mut index = built(&folder.path("i"), &measure, &entries(&cloud(500, 0.0, 1), 0));
        let mut seen =
            vec![(index.info().unwrap().vantages, index.insert(entries(&cloud(100, 0.0, 2), 500)).unwrap().calls)];
        for (query, mode) in cloud(25, 0.0, 3).iter().zip(MODES.into_iter().cycle()) {
            let answer = index.nearest(10).mode(mode).to(query).unwrap();
            seen.push((answer.neighbors.into_iter().map(|found| found.id).collect(), answer.calls));
        }
        seen
    })
}

#[test]
fn neither_the_threads_nor_the_scale_of_distances_change_an_answer() {
    let usual = behaviour(1.0, 1);
    assert_eq!(behaviour(2f64.powi(-100), 2), usual);
    assert_eq!(behaviour(2f64.powi(100), 5), usual);
}

#[test]
fn a_build_budget_is_kept_down_to_the_vantage_objects() {
    for budget in [8, 12, 40] {
        let (folder, measure, all) = (Sandbox::new(), Counted::new(false, squared), entries(&cloud(600, 0.0, 1), 0));
        let builder = Builder::new(measure.clone()).vantages(8).budget(budget);
        let plan = builder.plan(all.iter().cloned().map(Ok)).unwrap();
        let calls = builder.build(folder.path("i"), all.clone()).unwrap().calls;
        let on_top = if budget == 8 { check_calls(calls) } else { 0 };
        assert!(calls <= plan.calls && plan.calls <= 600 * budget as u64 + on_top, "{calls} calls, {plan:?}");
        let index = Index::open(folder.path("i"), measure).unwrap();
        assert_eq!(index.nearest(1).to(&all[77].object).unwrap().neighbors[0].id, "77");
    }
}
