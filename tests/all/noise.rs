//! Measures that give a pair another value at each call.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use vindex::{Builder, ErrorKind, Index};

use crate::common::*;

/// The first value that each pair was given.
type Firsts = Arc<Mutex<HashMap<u64, f32>>>;

/// Its values are `factor` times the distance, with a normal error of this share. After `most_calls` it fails.
fn noisy(is_metric: bool, share: f64, factor: f64, most_calls: usize, firsts: &Firsts) -> Counted {
    let (firsts, calls) = (firsts.clone(), AtomicUsize::new(0));
    let asked = Mutex::new(HashMap::<u64, u64>::new());
    let function = move |a: &Point, b: &Point| {
        if calls.fetch_add(1, Relaxed) >= most_calls {
            return Err("stopped".into());
        }
        // The error does not depend on the order in which threads come.
        let pair = hash(a) ^ hash(b);
        let times = *asked.lock().unwrap().entry(pair).and_modify(|times| *times += 1).or_default();
        let rng = &mut fastrand::Rng::with_seed(pair ^ times ^ (most_calls as u64) << 8);
        let value = factor * euclidean(a, b) * (1.0 + share * ((0..12).map(|_| rng.f64()).sum::<f64>() - 6.0));
        firsts.lock().unwrap().entry(pair).or_insert(value as f32);
        Ok(value)
    };
    Counted::fallible(is_metric, function).symmetric(true)
}

#[test]
fn a_noisy_index_goes_on_opens_keeps_its_recall_and_refuses_doubled_values() {
    for (is_metric, share) in [(true, 0.0001), (false, 0.01), (true, 0.05), (false, 0.05)] {
        let (folder, firsts) = (Sandbox::new(), &Firsts::default());
        let all = entries(&cloud(400, 0.0, 7), 0);
        Builder::new(noisy(is_metric, share, 1.0, 20_000, firsts)).build(folder.path("i"), all.clone()).unwrap_err();
        let measure = noisy(is_metric, share, 1.0, 1 << 30, firsts);
        let calls = Builder::new(measure.clone()).build(folder.path("i"), all.clone()).unwrap().calls;
        assert!(calls + 20_000 <= 400 * 200, "{calls}");

        let index = Index::open(folder.path("i"), noisy(is_metric, share, 1.0, 1 << 29, firsts)).unwrap();
        let noise = f64::from(index.info().unwrap().noise.unwrap());
        assert!((0.7 * share..2.2 * share).contains(&noise), "{noise}");
        let mut hits = 0;
        for entry in &all[300..] {
            let answer = index.nearest(10).to_id(&entry.id).unwrap();
            assert!(!answer.exact || share < 0.001);
            let stored = index.within(f64::INFINITY).exact().to_id(&entry.id).unwrap();
            hits += found(&answer).iter().filter(|near| found(&stored)[..10].contains(near)).count();
            for (id, distance) in found(&stored) {
                let pair = hash(&entry.object) ^ hash(&all[id.parse::<usize>().unwrap()].object);
                assert_eq!(distance, firsts.lock().unwrap()[&pair]);
            }
        }
        assert!(hits >= 980, "{hits}");

        let doubled = Index::open(folder.path("i"), noisy(is_metric, share, 2.0, 1 << 28, firsts)).unwrap();
        assert_eq!(doubled.nearest(1).to(&all[0].object).unwrap_err().kind(), ErrorKind::MeasureUnfit);
    }
}

#[test]
fn a_build_under_a_changed_measure_takes_none_of_the_earlier_calls_and_drops_none() {
    let (folder, all) = (Sandbox::new(), entries(&cloud(80, 0.0, 8), 0));
    let build = |factor, most_calls| {
        Builder::new(noisy(false, 0.01, factor, most_calls, &Firsts::default()))
            .force(true)
            .build(folder.path("i"), all.clone())
    };
    build(1.0, 2500).unwrap_err();
    assert!(build(2.0, 1 << 30).unwrap().calls > 80 * 79 / 2);
    assert!(build(1.0, 1 << 29).unwrap().calls < 1200);
}

#[test]
fn noise_takes_a_pair_across_the_limit_of_matches_but_does_not_excuse_another_limit() {
    let all = entries(&cloud(90, 0.0, 9), 0);
    let mut distances: Vec<_> = all.iter().flat_map(|a| all.iter().map(|b| euclidean(&a.object, &b.object))).collect();
    distances.sort_by(f64::total_cmp);
    let median = distances[distances.len() / 2];
    // After `most_calls`, nothing matches.
    let limited = |share: f64, limit: f64, most_calls: u64| {
        let calls = AtomicUsize::new(0);
        let function = move |a: &Point, b: &Point| {
            let call = calls.fetch_add(1, Relaxed) as u64;
            let value = euclidean(a, b) * (1.0 + share * (2.0 * fastrand::Rng::with_seed(call).f64() - 1.0));
            if value < limit && call < most_calls { value } else { f64::INFINITY }
        };
        Counted::new(false, function).symmetric(true)
    };
    for share in [0.0, 0.0001, 0.01] {
        let folder = Sandbox::new();
        let error = Builder::new(limited(share, median, 3000)).build(folder.path("broken"), all.clone()).unwrap_err();
        assert_mentions(&error.to_string(), &["has changed"]);
        Builder::new(limited(share, median, u64::MAX)).build(folder.path("i"), all.clone()).unwrap();
        let query =
            |limit| Index::open(folder.path("i"), limited(share, limit, u64::MAX))?.nearest(1).to(&all[0].object);
        query(median).unwrap();
        for limit in [median / 2.0, f64::INFINITY] {
            assert_eq!(query(limit).unwrap_err().kind(), ErrorKind::MeasureUnfit, "{share} {limit}");
        }
    }
}
