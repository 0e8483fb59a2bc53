//! A data set split into queries and a database, with the true answers.

use std::path::Path;

use rayon::prelude::*;
use vindex::measure::{Cost, Failure};
use vindex::{AnyMeasure, Measure, Object, Spec};

use crate::data;

const USUAL_K: usize = 10;

/// Objects are their numbers, so that every method runs the same code for a call.
pub struct Task {
    measure: Option<AnyMeasure>,
    pub objects: Vec<Object>,
    pub queries: Vec<u32>,
    pub database: Vec<u32>,
    /// For each query, its distance to every object, and those to the database in order.
    rows: Vec<(Vec<f32>, Vec<f32>)>,
    stride: usize,
    pub k: usize,
    /// By object, if vindex is to have any. A built-in measure's own are left out, as the peers have none.
    pub hints: Vec<Vec<f32>>,
}

impl Task {
    pub fn load(folder: &Path, name: &str) -> anyhow::Result<Self> {
        let (measure, objects) = if name == "random" {
            (None, vec![Object::Nothing; 2000])
        } else {
            data::load(folder, name).map(|(measure, objects)| (Some(measure), objects))?
        };
        let stride = data::SETS.iter().find(|set| set.name == name).map_or(5, |set| set.stride);
        Self::new(measure, objects, stride, USUAL_K)
    }

    /// Every object at a multiple of `stride` is a query.
    pub fn new(measure: Option<AnyMeasure>, objects: Vec<Object>, stride: usize, k: usize) -> anyhow::Result<Self> {
        // As stored, so that no call has to convert them.
        let stored = |object: Object| {
            measure.as_ref().map_or(Ok(Object::Nothing), |measure| measure.decode(&measure.encode(&object)?))
        };
        let objects =
            objects.into_iter().map(stored).collect::<Result<Vec<_>, _>>().map_err(anyhow::Error::from_boxed)?;
        let (queries, database) =
            (0..objects.len() as u32).partition(|&number| (number as usize).is_multiple_of(stride));
        let mut task = Self { measure, objects, queries, database, rows: vec![], stride, k, hints: vec![] };
        let row = |&query: &u32| {
            let row: Vec<_> = (0..task.objects.len() as u32).map(|other| task.call(query, other)).collect();
            let mut sorted: Vec<_> = task.database.iter().map(|&other| row[other as usize]).collect();
            sorted.sort_by(f32::total_cmp);
            (row, sorted)
        };
        task.rows = task.queries.par_iter().map(row).collect();
        Ok(task)
    }

    pub fn len(&self) -> usize {
        self.objects.len()
    }

    pub fn call(&self, a: u32, b: u32) -> f32 {
        match &self.measure {
            Some(measure) => measure
                .distance(&self.objects[a as usize], &self.objects[b as usize])
                .expect("the data is sound") as f32,
            None if a == b => 0.0,
            None => {
                fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64(bytemuck::bytes_of(&[a.min(b), a.max(b)]))).f32()
            }
        }
    }

    /// A query's distance, without the time of a call.
    pub fn look_up(&self, query: u32, other: u32) -> f32 {
        self.rows[query as usize / self.stride].0[other as usize]
    }

    /// Ties with the k-th nearest count as hits.
    pub fn recall(&self, query: u32, k: usize, found: impl Iterator<Item = u32>) -> f64 {
        let last = self.rows[query as usize / self.stride].1[k - 1];
        found.filter(|&other| self.look_up(query, other) <= last).take(k).count() as f64 / k as f64
    }

    /// The mean over the queries of what `search` gives for each.
    pub fn mean(&self, search: impl Fn(u32) -> Point) -> Point {
        let points: Vec<_> = self.queries.iter().map(|&query| search(query)).collect();
        let mean = |value: fn(&Point) -> f64| points.iter().map(value).sum::<f64>() / points.len() as f64;
        Point {
            effort: mean(|point| point.effort),
            calls: mean(|point| point.calls),
            recall: mean(|point| point.recall),
        }
    }

    /// An object as [`Stored`] takes it.
    pub fn object(&self, number: u32) -> (u32, Object) {
        (number, self.objects[number as usize].clone())
    }
}

/// The task's measure for vindex, which stores and decodes the real objects as it would in use.
pub struct Stored<'a> {
    pub task: &'a Task,
    /// Looks a query's distances up, so that what is timed is vindex's own work.
    pub looks_up: bool,
}

impl Measure for Stored<'_> {
    type Object = (u32, Object);

    fn spec(&self) -> Spec {
        self.task.measure.as_ref().map_or(Spec::new("random"), Measure::spec)
    }

    fn distance(&self, a: &Self::Object, b: &Self::Object) -> Result<f64, Failure> {
        match &self.task.measure {
            _ if self.looks_up => Ok(self.task.look_up(a.0, b.0).into()),
            Some(measure) => measure.distance(&a.1, &b.1),
            None => Ok(self.task.call(a.0, b.0).into()),
        }
    }

    /// Quick enough for whole searches on each thread, and too slow for a query to trade calls for time.
    fn cost(&self, _: &Self::Object) -> Cost {
        Cost::of(std::time::Duration::from_micros(100))
    }

    fn hint(&self, (number, _): &Self::Object) -> Option<Vec<f32>> {
        self.task.hints.get(*number as usize).cloned()
    }

    fn encode(&self, (number, object): &Self::Object) -> Result<Vec<u8>, Failure> {
        Ok([
            &number.to_le_bytes()[..],
            &self.task.measure.as_ref().map_or(Ok(vec![]), |measure| measure.encode(object))?,
        ]
        .concat())
    }

    fn decode(&self, bytes: &[u8]) -> Result<Self::Object, Failure> {
        let (number, rest) = bytes.split_first_chunk().ok_or("too short")?;
        Ok((
            u32::from_le_bytes(*number),
            self.task.measure.as_ref().map_or(Ok(Object::Nothing), |measure| measure.decode(rest))?,
        ))
    }
}

/// A setting of a method's effort, with the mean calls and recall that it gave.
#[derive(Clone, Copy)]
pub struct Point {
    pub effort: f64,
    pub calls: f64,
    pub recall: f64,
}

/// Points by rising effort.
#[derive(Clone)]
pub struct Curve(pub Vec<Point>);

impl Curve {
    /// Where the curve first reaches `recall`, between the two settings around it.
    pub fn at(&self, recall: f64) -> Option<Point> {
        let reached = self.0.iter().position(|point| point.recall >= recall)?;
        let (before, after) = (self.0[reached.saturating_sub(1)], self.0[reached]);
        let share = if reached == 0 { 0.0 } else { (recall - before.recall) / (after.recall - before.recall) };
        let between = |a: f64, b: f64| a + (b - a) * share;
        Some(Point { effort: between(before.effort, after.effort), calls: between(before.calls, after.calls), recall })
    }
}
