//! The other methods.

use std::sync::Mutex;

use hnsw_rs::prelude::{Distance, Hnsw};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use vindex::Matrix;
use vindex::select::Study;

use crate::data::{best_seconds, timed};
use crate::task::{Curve, Point, Task};

const LARGEST_EF: usize = 1500;

/// Counts a query's calls, and remembers them so that no pair is paid for twice.
struct Meter<'a> {
    task: &'a Task,
    /// All pairs of the database, so that building many graphs takes no time.
    matrix: Option<Matrix>,
    /// The query under way, whether its calls are real, and its distances so far.
    query: Mutex<(Option<u32>, bool, FxHashMap<u32, f32>)>,
}

impl<'a> Meter<'a> {
    fn new(task: &'a Task, matrix: Option<Matrix>) -> Self {
        Self { task, matrix, query: Mutex::default() }
    }

    fn distance(&self, a: u32, b: u32) -> f32 {
        match &mut *self.query.lock().unwrap() {
            (Some(query), is_real, known) => {
                let other = if a == *query { b } else { a };
                *known.entry(other).or_insert_with(|| {
                    if *is_real { self.task.call(*query, other) } else { self.task.look_up(*query, other) }
                })
            }
            _ => self
                .matrix
                .as_ref()
                .map_or_else(|| self.task.call(a, b), |matrix| matrix.view()[[a as usize, b as usize]]),
        }
    }

    fn trial(&self, effort: usize, is_real: bool, search: impl Fn(u32) -> Vec<u32>) -> Point {
        self.task.mean(|query| {
            *self.query.lock().unwrap() = (Some(query), is_real, FxHashMap::default());
            let recall = self.task.recall(query, self.task.k, search(query).into_iter());
            Point {
                effort: effort as f64,
                calls: std::mem::take(&mut *self.query.lock().unwrap()).2.len() as f64,
                recall,
            }
        })
    }
}

impl Distance<u32> for &Meter<'_> {
    fn eval(&self, a: &[u32], b: &[u32]) -> f32 {
        self.distance(a[0], b[0])
    }
}

pub struct Hnsws {
    pub curves: Vec<Curve>,
    /// Of the graph with the fewest calls at a recall of 0.95.
    pub milliseconds: f64,
}

pub fn hnsw(task: &Task, all_links: &[usize]) -> Hnsws {
    let lower: Vec<Vec<_>> =
        (0..task.len() as u32).into_par_iter().map(|a| (0..=a).map(|b| task.call(a, b)).collect()).collect();
    let meter = Meter::new(task, Matrix::from_fn(task.len(), |a, b| lower[a.max(b)][a.min(b)].into()).ok());
    let mut order = task.database.clone();
    fastrand::Rng::with_seed(0).shuffle(&mut order);
    let (mut curves, mut best) = (vec![], (f64::INFINITY, f64::NAN));
    for &links in all_links {
        let graph = Hnsw::new(links, order.len(), 16, 200, &meter);
        order.iter().for_each(|&number| graph.insert((&[number][..], number as usize)));
        let trial = |ef, is_real| {
            meter.trial(ef, is_real, |query| {
                graph.search(&[query], task.k, ef).iter().map(|found| found.d_id as u32).collect()
            })
        };
        let (mut curve, mut ef) = (Curve(vec![]), task.k);
        while ef <= LARGEST_EF && curve.at(0.995).is_none() {
            curve.0.push(trial(ef, false));
            ef += ef / if ef < 4 * task.k { 5 } else { 2 };
        }
        if let Some(point) = curve.at(0.95).filter(|point| point.calls < best.0) {
            best = (
                point.calls,
                best_seconds(|| trial(point.effort.round() as usize, true)) * 1e3 / task.queries.len() as f64,
            );
        }
        curves.push(curve);
    }
    Hnsws { curves, milliseconds: best.1 }
}

/// SFLOO on a sample of 300; then the objects with the most similar vantage vectors are measured.
pub fn paper(task: &Task) -> anyhow::Result<Vec<Curve>> {
    let sample = fastrand::Rng::with_seed(0).choose_multiple(task.database.iter().copied(), 300);
    let matrix = Matrix::from_fn(sample.len(), |a, b| task.call(sample[a], sample[b]).into())?;
    let vantages: Vec<_> = Study::new(32).choose(&matrix, &())?.into_iter().map(|row| sample[row]).collect();
    let vectors: Vec<Vec<_>> =
        (0..task.len() as u32).into_par_iter().map(|a| vantages.iter().map(|&v| task.call(a, v)).collect()).collect();
    let curve = |p: usize| {
        let order_for = |&query: &u32| {
            let gap = |other: u32| {
                vectors[query as usize][..p]
                    .iter()
                    .zip(&vectors[other as usize])
                    .map(|(a, b)| (a - b) * (a - b))
                    .sum::<f32>()
            };
            let mut order: Vec<_> =
                task.database.iter().copied().filter(|other| !vantages[..p].contains(other)).collect();
            order.sort_by_cached_key(|&other| gap(other).to_bits());
            (query, [&vantages[..p], &order].concat())
        };
        let orders: FxHashMap<_, _> = task.queries.par_iter().map(order_for).collect();
        let efforts = std::iter::successors(Some(p + task.k), |calls| Some(calls * 9 / 8 + 1))
            .take_while(|&calls| calls < task.database.len());
        let point = |calls: usize| {
            task.mean(|query| Point {
                effort: calls as f64,
                calls: calls as f64,
                recall: task.recall(query, task.k, orders[&query][..calls].iter().copied()),
            })
        };
        Curve(efforts.map(point).collect())
    };
    Ok([4, 8, 12, 16, 24, 32].map(curve).into())
}

#[derive(Clone)]
struct Item<'a>(u32, &'a Meter<'a>);

impl vpsearch::MetricSpace for Item<'_> {
    type UserData = ();
    type Distance = f32;

    fn distance(&self, other: &Self, (): &()) -> f32 {
        self.1.distance(self.0, other.0)
    }
}

/// The best so far, and how many are wanted.
struct Nearest(Vec<(f32, u32)>, usize);

impl vpsearch::BestCandidate<Item<'_>, ()> for Nearest {
    type Output = Vec<u32>;

    fn consider(&mut self, item: &Item<'_>, distance: f32, _: usize, (): &()) {
        self.0.insert(self.0.partition_point(|held| held.0 <= distance), (distance, item.0));
        self.0.truncate(self.1);
    }

    fn distance(&self) -> f32 {
        self.0.get(self.1 - 1).map_or(f32::MAX, |last| last.0)
    }

    fn result(self, (): &()) -> Vec<u32> {
        self.0.into_iter().map(|(_, number)| number).collect()
    }
}

/// With its milliseconds per query. It assumes a metric, so elsewhere its recall is below 1.
pub fn vp_tree(task: &Task) -> (Point, f64) {
    let meter = Meter::new(task, None);
    let tree = vpsearch::Tree::new_with_user_data_ref(
        &task.database.iter().map(|&number| Item(number, &meter)).collect::<Vec<_>>(),
        &(),
    );
    let (point, seconds) = timed(|| {
        meter.trial(0, true, |query| tree.find_nearest_custom(&Item(query, &meter), &(), Nearest(vec![], task.k)))
    });
    (point, seconds * 1e3 / task.queries.len() as f64)
}

pub fn scan_milliseconds(task: &Task) -> f64 {
    let queries = &task.queries[..20];
    let (sum, seconds) = timed(|| {
        queries.iter().flat_map(|&query| task.database.iter().map(move |&other| task.call(query, other))).sum::<f32>()
    });
    std::hint::black_box(sum);
    seconds * 1e3 / queries.len() as f64
}
