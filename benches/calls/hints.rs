//! Calls with hints of each kind, beside those with none.

use std::path::Path;

use vindex::Object;

use crate::ours::calls_alone;
use crate::task::Task;

type Hinter = fn(&[f64], &mut fastrand::Rng) -> Vec<f64>;

/// A square image with its sum brought to 1, under a Gaussian of one pixel.
fn blurred(image: &[f64], _: &mut fastrand::Rng) -> Vec<f64> {
    let (side, total) = (image.len().isqrt(), image.iter().sum::<f64>());
    let squared_gap = |a: usize, b: usize| (a / side).abs_diff(b / side).pow(2) + (a % side).abs_diff(b % side).pow(2);
    let at = |cell| {
        (0..image.len()).map(|other| image[other] / total * (-0.5 * squared_gap(cell, other) as f64).exp()).sum()
    };
    (0..image.len()).map(at).collect()
}

fn random(_: &[f64], rng: &mut fastrand::Rng) -> Vec<f64> {
    (0..16).map(|_| rng.f64()).collect()
}

pub fn run(folder: &Path) -> anyhow::Result<()> {
    let sets: [(&str, &[(&str, Hinter)]); 3] = [
        ("digits", &[("blurred", blurred), ("the top quarter", |image, _| image[..16].to_vec()), ("random", random)]),
        (
            "mnist",
            &[
                ("7 x 7", |image, _| crate::data::shrunk(image, 28, 4)),
                ("4 x 4", |image, _| crate::data::shrunk(image, 28, 7)),
                ("7 x 7, half of them upside down", |image, rng| {
                    let small = crate::data::shrunk(image, 28, 4);
                    if rng.bool() { small } else { small.into_iter().rev().collect() }
                }),
                ("random", random),
            ],
        ),
        ("crop", &[("the values", |series, _| series.to_vec())]),
    ];
    println!(
        "\n| set | hint | quality | build | calls for 0.95 / 0.99 | at `--recall 0.99` |\n|---|---|---|---|---|---|"
    );
    for (name, hinters) in sets {
        let mut task = Task::load(folder, name)?;
        row(name, "none", &task)?;
        for (hint, hinter) in hinters {
            let rng = &mut fastrand::Rng::with_seed(1);
            let hint_of = |object: &Object| {
                let record = object.to_json().unwrap_or_default();
                let values = record.as_object().and_then(|fields| fields.values().next()).cloned().unwrap_or_default();
                Ok(hinter(&serde_json::from_value::<Vec<f64>>(values)?, rng)
                    .into_iter()
                    .map(|value| value as f32)
                    .collect())
            };
            task.hints = task.objects.iter().map(hint_of).collect::<anyhow::Result<_>>()?;
            row(name, hint, &task)?;
        }
    }
    Ok(())
}

fn row(name: &str, hint: &str, task: &Task) -> anyhow::Result<()> {
    let (build, hints, curve, asked) = calls_alone(task)?;
    let quality = hints.and_then(|hints| hints.quality).map_or("-".into(), |quality| format!("{quality:.2}"));
    let calls = [0.95, 0.99].map(|recall| curve.at(recall).map_or("-".into(), |point| format!("{:.0}", point.calls)));
    println!(
        "| {name} | {hint} | {quality} | {build:.0} | {} | {:.0} ({:.3}) |",
        calls.join(" / "),
        asked.calls,
        asked.recall
    );
    Ok(())
}
