//! A program that keeps its own objects in an index, under its own measure.
//!
//!     cargo run --example host

use serde::{Deserialize, Serialize};
use vindex::{Builder, Entry, Index};

#[derive(Serialize, Deserialize)]
struct Tune {
    pitches: Vec<i8>,
}

/// The cheapest alignment of two tunes' intervals, so that the key does not matter.
fn align(a: &Tune, b: &Tune) -> f64 {
    const GAP: f64 = 2.0;
    let intervals = |tune: &Tune| tune.pitches.windows(2).map(|pair| f64::from(pair[1] - pair[0])).collect::<Vec<_>>();
    let (a, b) = (intervals(a), intervals(b));
    let mut row: Vec<_> = (0..=b.len()).map(|j| j as f64 * GAP).collect();
    for x in a {
        let mut next = vec![row[0] + GAP];
        for (j, y) in b.iter().enumerate() {
            next.push((row[j] + (x - y).abs()).min(row[j + 1] + GAP).min(next[j] + GAP));
        }
        row = next;
    }
    row[b.len()]
}

/// A variation on one of many themes.
fn variation(theme: u64, seed: u64) -> Tune {
    let (mut theme, mut ornament) = (fastrand::Rng::with_seed(theme), fastrand::Rng::with_seed(seed));
    let key = ornament.i8(40..70);
    Tune { pitches: (0..24).map(|_| key + theme.i8(0..12) + i8::from(ornament.u8(..5) == 0)).collect() }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let measure = vindex::measure::from_fn("interval-alignment/1", |a: &Tune, b: &Tune| Ok(align(a, b)));
    let entries =
        (0..1000).map(|n| Entry::new(format!("tune-{n}"), variation(n % 50, n)).label(format!("theme-{}", n % 50)));
    let summary = Builder::new(measure.clone()).build(folder.path(), entries)?;
    println!("built an index of {} tunes with {} calls", summary.objects, summary.calls);

    let mut index = Index::open(folder.path(), measure)?;
    index.insert([Entry::new("new", variation(7, 1000)).label("theme-7").meta(serde_json::json!({ "tempo": 120 }))])?;
    let answer = index.nearest(5).recall(0.95).to(&variation(7, 1001))?;
    println!("the nearest to another variation on theme 7, for {} calls (exact: {}):", answer.calls, answer.exact);
    for neighbor in answer.neighbors {
        println!(
            "{:>6.1}  {}  {}",
            neighbor.distance.unwrap_or(f32::NAN),
            neighbor.id,
            neighbor.label.unwrap_or_default()
        );
    }
    Ok(())
}
