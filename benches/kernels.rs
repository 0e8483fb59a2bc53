//! The tuned `shape` kernel beside its plain version, and the time per pair of each measure.
//!
//!     cargo bench --bench kernels -- FOLDER
//!
//! `benches/measures.py` sets the other measures beside their Python peers.

mod data;

use std::hint::black_box;
use std::ops::ControlFlow;

use vindex::measure::Batch;
use vindex::{Measure, Object};

const PAIRS: usize = 1000;

/// The best of a few runs, in microseconds per pair.
fn per_pair(work: impl Fn()) -> f64 {
    data::best_seconds(work) * 1e6 / PAIRS as f64
}

fn main() -> anyhow::Result<()> {
    let (folder, _) = data::arguments()?;
    let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    println!("| set | measure | µs a pair | in a batch | plain | plain over tuned |\n|---|---|---|---|---|---|");
    for set in data::SETS.iter().filter(|set| set.name != "squid") {
        let (measure, objects) = data::load(&folder, set.name)?;
        let rng = &mut fastrand::Rng::with_seed(0);
        let pairs: Vec<_> = (0..PAIRS).map(|_| (&objects[rng.usize(..1000)], &objects[rng.usize(..1000)])).collect();
        let single = per_pair(|| pairs.iter().for_each(|(a, b)| _ = black_box(measure.distance(a, b))));
        let report = |_, distance| {
            let _ = black_box(distance);
            ControlFlow::Continue(())
        };
        let batched = per_pair(|| alone.install(|| measure.distances(&Batch::new(&pairs, &report))));
        let plain = |pair: &(&Object, &Object)| {
            if let (Object::Shape(a), Object::Shape(b)) = pair { Some(a.plain_distance(b)) } else { None }
        };
        let plain = plain(&pairs[0]).map(|_| per_pair(|| pairs.iter().for_each(|pair| _ = black_box(plain(pair)))));
        let plain = plain.map_or("- | -".into(), |plain| format!("{plain:.0} | {:.1}", plain / single));
        println!("| {} | `{}` | {single:.2} | {batched:.2} | {plain} |", set.name, set.measure);
    }
    Ok(())
}
