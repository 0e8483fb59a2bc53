//! The recall that is asked for is delivered, on queries that the index has never seen.

use vindex::{Entry, Index, Query};

use crate::common::*;

/// The mean recall and calls. `truth` narrows a full ranking to the right answer.
fn trial(
    query: Query<'_, Counted>,
    measure: &Counted,
    stored: &[Entry<Point>],
    queries: &[Point],
    truth: impl Fn(Vec<(String, f32)>) -> Vec<(String, f32)>,
) -> (f64, f64) {
    let (mut hits, mut wanted, mut calls) = (0, 0, 0);
    for point in queries {
        let (truth, answer) = (truth(brute_force(measure, stored, point)), query.to(point).unwrap());
        hits += found(&answer).iter().filter(|found| truth.contains(found)).count();
        (wanted, calls) = (wanted + truth.len(), calls + answer.calls);
    }
    measure.take();
    (hits as f64 / wanted as f64, calls as f64 / queries.len() as f64)
}

/// Returns the calls at k = 10 and a recall of 0.95.
#[track_caller]
fn assert_recall_is_kept(index: &Index<Counted>, stored: &[Entry<Point>], queries: &[Point]) -> f64 {
    let mut usual_calls = 0.0;
    for (k, target) in [1, 10, 50].into_iter().flat_map(|k| [0.9, 0.95, 0.99].map(|target| (k, target))) {
        let (recall, calls) =
            trial(index.nearest(k).recall(target), index.measure(), stored, queries, |all| first(all, k));
        let allowed_miss = (2.0 * (1.0 - target)).min(1.02 - target);
        assert!(
            1.0 - recall <= allowed_miss + 1e-9,
            "a recall of {recall} for {target} at k = {k}, with {calls} calls"
        );
        usual_calls = if (k, target) == (10, 0.95) { calls } else { usual_calls };
    }
    usual_calls
}

#[test]
fn on_structured_data_with_few_calls_also_for_a_radius_a_label_and_a_large_k() {
    let (folder, measure) = (Sandbox::new(), Counted::new(false, squared));
    let (mut all, queries) = (entries(&cloud(2500, 0.0, 1), 0), cloud(250, 0.0, 2));
    let mut index = built(&folder.path("i"), &measure, &all);
    assert!(assert_recall_is_kept(&index, &all, &queries) < 60.0);
    // The last percent must not cost a scan.
    assert!(trial(index.nearest(10), &measure, &all, &queries, |all| first(all, 10)).1 < 80.0);

    let labelled =
        |label: &str| all.iter().filter(|entry| entry.label.as_deref() == Some(label)).cloned().collect::<Vec<_>>();
    let within = |all: Vec<(String, f32)>| all.into_iter().filter(|found| found.1 <= 0.08).collect();
    for (recall, calls) in [
        trial(index.within(0.08).recall(0.95), &measure, &all, &queries, within),
        trial(index.nearest(200).recall(0.95), &measure, &all, &queries[..40], |all| first(all, 200)),
        trial(index.nearest(10).label("odd").recall(0.95), &measure, &labelled("odd"), &queries, |all| first(all, 10)),
        trial(index.nearest(10).label("rare").recall(0.95), &measure, &labelled("rare"), &queries, |all| {
            first(all, 10)
        }),
    ] {
        assert!(recall >= 0.93 && calls < 700.0, "a recall of {recall} with {calls} calls");
    }

    let size = index.info().unwrap().bytes;
    index.remove(all.extract_if(.., |entry| hash(&entry.object).is_multiple_of(2)).map(|entry| entry.id)).unwrap();
    assert!(assert_recall_is_kept(&index, &all, &queries) < 100.0);
    index.compact().unwrap();
    assert!(assert_recall_is_kept(&index, &all, &queries) < 100.0);
    assert!(index.info().unwrap().bytes < size * 7 / 10);
}

#[test]
fn on_data_with_no_structure_and_after_it_has_grown() {
    let noise = |a: &Point, b: &Point| if a == b { 0.0 } else { fastrand::Rng::with_seed(hash(a) ^ hash(b)).f64() };
    let (folder, measure, all) = (Sandbox::new(), Counted::new(false, noise), entries(&cloud(640, 0.0, 1), 0));
    let mut index = built(&folder.path("i"), &measure, &all[..600]);
    assert!(assert_recall_is_kept(&index, &all[..600], &cloud(150, 0.0, 2)) > 500.0);
    index.insert(all[600..].to_vec()).unwrap();
    assert_recall_is_kept(&index, &all, &cloud(150, 0.0, 3));
}

#[test]
fn grown_from_three_objects_and_then_by_a_kind_never_seen() {
    let (folder, measure) = (Sandbox::new(), Counted::new(false, squared));
    let stranger = |seed, count| {
        cloud(count, 0.0, seed)
            .into_iter()
            .map(|point| [vec![3.0; 8], point, cloud(1, 0.0, seed).remove(0)].concat())
            .collect::<Vec<_>>()
    };
    let native = |seed, count| {
        cloud(count, 0.0, seed).into_iter().map(|point| [point, vec![0.0; 16]].concat()).collect::<Vec<_>>()
    };
    let all = entries(&[native(1, 1500), stranger(1, 800)].concat(), 0);
    let mut index = built(&folder.path("grown"), &measure, &all[..3]);
    while index.len() < 1500 {
        let batch = &all[index.len()..1500.min(index.len() + 1 + index.len() / 5)];
        assert!(index.insert(batch.to_vec()).unwrap().calls < 1500 + 320 * batch.len() as u64);
    }
    // With fewer, chance alone would often pass the miss that is allowed at k = 1.
    let queries = native(2, 800);
    let grown = assert_recall_is_kept(&index, &all[..1500], &queries);
    let fresh = assert_recall_is_kept(&built(&folder.path("fresh"), &measure, &all[..1500]), &all[..1500], &queries);
    assert!(grown < 1.4 * fresh, "{grown} calls against {fresh}");

    all[1500..].chunks(200).for_each(|batch| _ = index.insert(batch.to_vec()).unwrap());
    let strangers: Vec<_> = stranger(1, 1050).split_off(800);
    assert_recall_is_kept(&index, &all, &strangers);
    assert_recall_is_kept(&index, &all, &native(3, 250));
    assert!(index.info().unwrap().advice.is_some());
    index.optimize().unwrap();
    let optimized = assert_recall_is_kept(&index, &all, &strangers);
    let fresh = assert_recall_is_kept(&built(&folder.path("whole"), &measure, &all), &all, &strangers);
    assert!(optimized < 1.2 * fresh && index.info().unwrap().advice.is_none(), "{optimized} calls against {fresh}");
}
