//! Generated data on which a search has to leave its group, or finds none to start from.

use fastrand::Rng;
use vindex::{Mode, Object};

use crate::task::Task;
use crate::{ours, peers};

const DIMENSIONS: usize = 32;
const OBJECTS: usize = 3200;
const STRIDE: usize = 16;

/// Points around `groups` random centres, and queries that are `query_noise` from one, under `cosine`.
struct Case {
    name: &'static str,
    groups: usize,
    noise: f64,
    query_noise: f64,
    k: usize,
}

const fn case(name: &'static str, groups: usize, noise: f64, query_noise: f64, k: usize) -> Case {
    Case { name, groups, noise, query_noise, k }
}

const CASES: [Case; 8] = [
    case("loose groups, queries like them", 31, 0.3, 0.3, 10),
    case("queries twice as noisy", 31, 0.3, 0.6, 10),
    case("queries over three times as noisy", 31, 0.3, 1.0, 10),
    case("queries in any direction", 31, 0.3, 100.0, 10),
    case("tight groups of 75, k = 10", 41, 0.05, 0.05, 10),
    case("tight groups of 75, k = 100", 41, 0.05, 0.05, 100),
    case("tight groups of 75, k = 200", 41, 0.05, 0.05, 200),
    case("tight groups of 5, k = 10", 641, 0.05, 0.05, 10),
];

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

impl Case {
    fn task(&self) -> anyhow::Result<Task> {
        let rng = &mut Rng::with_seed(0);
        let centres: Vec<_> = (0..self.groups).map(|_| [(); DIMENSIONS].map(|()| normal(rng))).collect();
        let object = |number: usize| {
            let noise = if number.is_multiple_of(STRIDE) { self.query_noise } else { self.noise };
            Object::from(centres[number % self.groups].map(|value| value + noise * normal(rng)).to_vec())
        };
        Task::new(Some("cosine".parse()?), (0..OBJECTS).map(object).collect(), STRIDE, self.k)
    }
}

pub fn run() -> anyhow::Result<()> {
    println!(
        "| case | vindex by default: recall | calls | hnsw_rs at 0.99: calls | over vindex's |\n|---|---|---|---|---|"
    );
    for case in CASES {
        let task = case.task()?;
        let point = ours::once(&task, Mode::Default)?;
        let curves = peers::hnsw(&task, &[4, 8, 16, 32]).curves;
        let theirs = crate::least_calls(&curves, 0.99).unwrap_or(f64::NAN);
        println!(
            "| {} | {:.3} | {:.0} | {theirs:.0} | {:.1} |",
            case.name,
            point.recall,
            point.calls,
            theirs / point.calls
        );
    }
    Ok(())
}
