//! The time of a default query beside that of a scan of the same index, on one thread, where calls are
//! quick or the data has no structure.
//!
//!     cargo bench --bench scans -- FOLDER

mod data;

use fastrand::Rng;
use vindex::measures::Points;
use vindex::{AnyMeasure, Builder, Entry, Index, Mode, Object};

const QUERIES: usize = 40;

type Maker = fn(&mut Rng) -> Object;

fn noise(rng: &mut Rng, length: usize) -> Vec<f64> {
    (0..length).map(|_| rng.f64() - 0.5).collect()
}

/// One of 100 groups.
fn in_group(rng: &mut Rng) -> Object {
    let center = noise(&mut Rng::with_seed(rng.u64(..100)), 32);
    Object::Vector(center.into_iter().map(|value| value + 0.3 * (rng.f64() - 0.5)).collect())
}

fn letters(rng: &mut Rng, length: usize) -> Object {
    Object::Text((0..length + rng.usize(..5)).map(|_| rng.lowercase()).collect())
}

fn points(rng: &mut Rng, count: usize) -> Object {
    Object::Points(Points::new(noise(rng, 3 * count), vec![1.0; count]).expect("they are finite"))
}

fn outline(rng: &mut Rng) -> Object {
    let corner = |step: u8| {
        let ((sine, cosine), radius) = ((f64::from(step) * std::f64::consts::TAU / 40.0).sin_cos(), 0.3 + rng.f64());
        [radius * cosine, radius * sine]
    };
    Object::Contour((0..40).map(corner).collect())
}

fn row(what: &str, measure: &AnyMeasure, objects: Vec<Object>, queries: &[Object]) -> anyhow::Result<()> {
    let (folder, len) = (tempfile::tempdir()?, objects.len());
    let entries = objects.into_iter().enumerate().map(|(number, object)| Entry::new(number.to_string(), object));
    Builder::new(measure.clone()).build(folder.path(), entries)?;
    let (index, alone) = (Index::open_stored(folder.path())?, rayon::ThreadPoolBuilder::new().num_threads(1).build()?);
    let calls = |mode| -> vindex::Result<u64> {
        queries.iter().map(|query| Ok(index.nearest(10).mode(mode).to(query)?.calls)).sum()
    };
    // In turns, so that other work on the machine slows both alike.
    let mut best = [f64::INFINITY; 2];
    for (turn, mode) in [Mode::Default, Mode::Budget(len)].into_iter().cycle().take(10).enumerate() {
        best[turn % 2] =
            best[turn % 2].min(alone.install(|| data::timed(|| calls(mode)).1) * 1e3 / queries.len() as f64);
    }
    let ([default, scan], calls) = (best, calls(Mode::Default)? / queries.len() as u64);
    println!("| `{}` | {what} | {len} | {calls} | {default:.2} | {scan:.2} | {:.2} |", index.spec(), default / scan);
    Ok(())
}

fn main() -> anyhow::Result<()> {
    let cases: [(&str, &str, usize, [Maker; 2]); 12] = [
        ("l2", "noise in 4 dimensions", 300, [|rng| noise(rng, 4).into(); 2]),
        ("l2", "noise in 24 dimensions", 20_000, [|rng| noise(rng, 24).into(); 2]),
        ("l1", "noise in 200 dimensions", 3000, [|rng| noise(rng, 200).into(); 2]),
        ("cosine", "groups", 1000, [in_group; 2]),
        ("cosine", "groups, and queries in any direction", 20_000, [in_group, |rng| noise(rng, 32).into()]),
        ("cosine", "noise in 300 dimensions", 3000, [|rng| noise(rng, 300).into(); 2]),
        ("dtw", "noise of 100 steps", 1500, [|rng| noise(rng, 100).into(); 2]),
        ("edit", "random words", 10_000, [|rng| letters(rng, 6); 2]),
        ("edit", "300 random letters", 1500, [|rng| letters(rng, 300); 2]),
        ("emd", "sets of 4 random points", 3000, [|rng| points(rng, 4); 2]),
        ("emd", "sets of 16 random points", 800, [|rng| points(rng, 16); 2]),
        ("shape", "random stars", 400, [outline; 2]),
    ];
    println!("| measure | data | objects | calls | ms | a scan's | ratio |\n|---|---|---|---|---|---|---|");
    for (measure, what, len, [object, query]) in cases {
        let rng = &mut Rng::with_seed(1000);
        let objects = (0..len).map(|_| object(rng)).collect();
        row(what, &measure.parse()?, objects, &[(); QUERIES].map(|()| query(rng)))?;
    }
    for name in ["crop", "mnist"] {
        let (measure, mut objects) = data::load(&data::arguments()?.0, name)?;
        Rng::with_seed(0).shuffle(&mut objects);
        let queries = objects.split_off(objects.len() - 5 * QUERIES);
        row(name, &measure, objects, &queries)?;
    }
    Ok(())
}
