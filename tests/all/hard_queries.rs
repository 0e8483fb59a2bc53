//! Under default settings the recall holds for queries unlike the stored objects, and on data that is not smooth.

use fastrand::Rng;
use vindex::{Answer, Entry, Index, Mode, Query};

use crate::common::*;

/// Twice the miss that the default recall allows.
const LEAST_RECALL: f64 = 0.98;

/// What is asked for: the `k` nearest within `radius`, among those with `label`.
#[derive(Clone, Copy, Debug)]
struct Ask {
    k: usize,
    radius: f32,
    label: Option<&'static str>,
}

fn nearest(k: usize) -> Ask {
    Ask { k, radius: f32::INFINITY, label: None }
}

struct Case {
    _folder: Sandbox,
    index: Index<Counted>,
    stored: Vec<Entry<Point>>,
}

impl Case {
    fn new(function: fn(&Point, &Point) -> f64, points: &[Point]) -> Self {
        let (folder, stored) = (Sandbox::new(), entries(points, 0));
        Self { index: built(&folder.path("i"), &Counted::new(false, function), &stored), _folder: folder, stored }
    }

    fn query(&self, ask: Ask) -> Query<'_, Counted> {
        let query = self.index.nearest(ask.k);
        let query = if ask.radius.is_finite() { query.radius(ask.radius.into()) } else { query };
        ask.label.into_iter().fold(query, Query::label)
    }

    /// The share of the true answer that was found, if there is one. Ties with the last of a full
    /// answer are left out, since a ceiling would make any answer look good.
    fn recall(&self, ask: Ask, point: &Point, own: Option<&str>, answer: &Answer) -> Option<f64> {
        let is_wanted = |entry: &&Entry<Point>| {
            Some(&*entry.id) != own && ask.label.is_none_or(|label| entry.label.as_deref() == Some(label))
        };
        let all = brute_force(self.index.measure(), self.stored.iter().filter(is_wanted), point);
        let next = all.get(ask.k).map_or(f32::INFINITY, |next| next.1);
        let truth: Vec<_> = all.iter().take_while(|found| found.1 < next && found.1 <= ask.radius).collect();
        let hits = found(answer).iter().filter(|found| truth.contains(found)).count();
        (!truth.is_empty()).then(|| hits as f64 / truth.len() as f64)
    }

    /// Returns the mean calls.
    #[track_caller]
    fn assert_kept<'a>(&self, ask: Ask, asked: impl Iterator<Item = (&'a Point, Option<&'a str>, Answer)>) -> f64 {
        let results: Vec<_> =
            asked.map(|(point, own, answer)| (self.recall(ask, point, own, &answer), answer.calls)).collect();
        let recalls: Vec<_> = results.iter().filter_map(|result| result.0).collect();
        let recall = recalls.iter().sum::<f64>() / recalls.len() as f64;
        let calls = results.iter().map(|result| result.1).sum::<u64>() as f64 / results.len() as f64;
        assert!(recall >= LEAST_RECALL, "a recall of {recall} with {calls} calls for {ask:?}");
        self.index.measure().take();
        calls
    }

    #[track_caller]
    fn new_objects(&self, ask: Ask, queries: &[Point]) -> f64 {
        self.assert_kept(ask, queries.iter().map(|point| (point, None, self.query(ask).to(point).unwrap())))
    }

    #[track_caller]
    fn by_id(&self, ask: Ask) -> f64 {
        let answer = |entry: &Entry<Point>| self.query(ask).to_id(&entry.id).unwrap();
        self.assert_kept(
            ask,
            self.stored.iter().take(200).map(|entry| (&entry.object, Some(&*entry.id), answer(entry))),
        )
    }

    #[track_caller]
    fn graph(&self, ask: Ask) -> f64 {
        let mut answers = vec![];
        let keep = |_: &str, answer| {
            answers.push(answer);
            Ok(())
        };
        self.query(ask).to_all(keep).unwrap();
        let asked = self.stored.iter().zip(answers).step_by(5);
        self.assert_kept(ask, asked.map(|(entry, answer)| (&entry.object, Some(&*entry.id), answer)))
    }
}

/// Points around `groups` fixed centres in 24 dimensions.
fn grouped(count: usize, groups: usize, noise: f64, seed: u64) -> Vec<Point> {
    let rng = &mut Rng::with_seed(seed);
    let point = |number: usize| {
        let mut centre = Rng::with_seed(hash(&vec![(number % groups) as f64]));
        (0..24).map(|_| centre.f64() + noise * (rng.f64() - 0.5)).collect()
    };
    (0..count).map(point).collect()
}

#[test]
fn for_copies_and_for_queries_ever_farther_from_the_data() {
    let stored = grouped(1500, 20, 0.3, 1);
    let case = Case::new(squared, &stored);
    assert!(case.new_objects(nearest(10), &stored[..200]) < 150.0);
    for (noise, most_calls) in [(0.3, 100.0), (1.0, 200.0), (100.0, 750.0)] {
        let calls = case.new_objects(nearest(10), &grouped(200, 20, noise, 2));
        assert!(calls < most_calls, "{calls} calls at a noise of {noise}");
    }
}

#[test]
fn for_answers_that_leave_a_tight_group_also_after_growth_and_removals() {
    let (all, queries) = (grouped(1800, 30, 0.03, 1), grouped(90, 30, 0.03, 2));
    let assert_all_kept = |case: &Case| {
        let calls = case.new_objects(nearest(100), &queries);
        assert!(calls < case.stored.len() as f64 / 2.0, "{calls} calls");
        case.new_objects(Ask { radius: 2.5, ..nearest(usize::MAX) }, &queries);
        case.new_objects(Ask { label: Some("rare"), ..nearest(10) }, &queries);
        case.new_objects(Ask { label: Some("odd"), ..nearest(10) }, &queries);
        case.by_id(nearest(70));
    };
    let mut case = Case::new(squared, &all[..1200]);
    assert_all_kept(&case);
    case.stored = entries(&all, 0);
    case.index.insert(case.stored[1200..].to_vec()).unwrap();
    assert_all_kept(&case);
    let removed = case.stored.extract_if(.., |entry| hash(&entry.object).is_multiple_of(3));
    case.index.remove(removed.map(|entry| entry.id)).unwrap();
    assert_all_kept(&case);
}

#[test]
fn in_groups_smaller_than_k() {
    let case = Case::new(squared, &grouped(1500, 300, 0.03, 1));
    assert!(case.new_objects(nearest(10), &grouped(200, 300, 0.03, 2)) < 150.0);
    case.by_id(nearest(10));
    case.graph(nearest(10));
}

/// No few columns explain this measure, so links and the stopping rule have to do the work.
#[test]
fn just_past_the_size_of_groups_under_the_largest_gap() {
    let largest_gap = |a: &Point, b: &Point| a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    let case = Case::new(largest_gap, &grouped(1600, 20, 0.03, 1));
    case.new_objects(nearest(100), &grouped(100, 20, 0.03, 2));
    case.new_objects(nearest(10), &grouped(200, 20, 3.0, 2));
}

#[test]
fn for_a_radius_that_holds_few_and_ends_in_ties() {
    let differing = |a: &Point, b: &Point| a.iter().zip(b).filter(|(a, b)| a != b).count() as f64;
    let rng = &mut Rng::with_seed(1);
    let words: Vec<Point> = (0..2300).map(|_| (0..7).map(|_| f64::from(rng.u8(..6))).collect()).collect();
    Case::new(differing, &words[300..]).new_objects(Ask { radius: 2.0, ..nearest(usize::MAX) }, &words[..300]);
}

#[test]
fn under_a_metric_a_high_recall_costs_no_more_than_a_cheap_exact_answer() {
    let (folder, rng) = (Sandbox::new(), &mut Rng::with_seed(1));
    let points: Vec<Point> = (0..1600).map(|_| vec![rng.f64(), rng.f64(), rng.f64()]).collect();
    let index = built(&folder.path("i"), &Counted::new(true, euclidean), &entries(&points[100..], 0));
    let [high, exact] = [Mode::Recall(0.9995), Mode::Exact].map(|mode| {
        points[..100].iter().map(|point| index.nearest(1).mode(mode).to(point).unwrap().calls).sum::<u64>()
    });
    assert!(high <= exact, "{high} and {exact} calls");
}

#[test]
fn where_nearly_all_pairs_are_at_a_ceiling_and_the_measure_is_not_symmetric() {
    let sets = families(900, 1);
    let case = Case::new(containment, &sets[100..]);
    for k in [1, 10] {
        case.new_objects(nearest(k), &sets[..100]);
        case.new_objects(nearest(k), &sets[100..200]);
        case.by_id(nearest(k));
    }
    case.graph(nearest(1));
}

#[test]
fn on_a_lattice_full_of_ties() {
    let lattice: Vec<_> = (0..400).map(|number| vec![f64::from(number / 20), f64::from(number % 20)]).collect();
    let rng = &mut Rng::with_seed(1);
    let queries: Vec<_> = (0..200).map(|_| vec![19.0 * rng.f64(), 19.0 * rng.f64()]).collect();
    let case = Case::new(squared, &lattice);
    for k in [1, 3, 10] {
        assert!(case.new_objects(nearest(k), &queries) < 40.0);
    }
}

#[test]
fn a_label_costs_little_more_than_the_exact_answer() {
    let labelled = |(number, entry): (usize, Entry<Point>)| entry.label((number % 7).to_string());
    let stored: Vec<_> = entries(&grouped(1400, 200, 0.5, 1), 0).into_iter().enumerate().map(labelled).collect();
    let folder = Sandbox::new();
    let case =
        Case { index: built(&folder.path("i"), &Counted::new(false, squared), &stored), _folder: folder, stored };
    assert!(case.new_objects(Ask { label: Some("3"), ..nearest(10) }, &grouped(50, 200, 0.5, 2)) < 1.3 * 200.0);
}

#[test]
fn the_sample_shapes_find_their_own_neighbours() {
    let folder = Sandbox::new();
    let shapes = fixture("shapes").display().to_string();
    folder.run(&format!("build {shapes}"));
    let [found, truth] = ["", " --exact"].map(|mode| folder.json_lines(&format!("query {shapes}{mode}")));
    let hits = found
        .iter()
        .zip(&truth)
        .map(|(found, truth)| neighbor_ids(found).iter().filter(|id| neighbor_ids(truth).contains(id)).count());
    assert!(hits.sum::<usize>() as f64 >= 0.99 * 10.0 * truth.len() as f64 && truth.len() > 100);
}
