//! Exact SFLOO on the first 8,090 MNIST rows, beside a plain transcription of the paper.
//!
//!     cargo bench --bench selection -- FOLDER

mod data;

use data::timed;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use vindex::Matrix;
use vindex::select::Study;

/// The size of the paper's largest database.
const OBJECTS: usize = 8090;
const CANDIDATES_TIMED: usize = 8;

fn row(matrix: &Matrix, row: usize) -> &[f32] {
    &matrix.view().to_slice().unwrap_or_default()[row * matrix.len()..][..matrix.len()]
}

/// The loss of one more vantage object, given the running sums of those before it.
fn plain_loss(matrix: &Matrix, sums: &[Vec<f32>], candidate: usize) -> f64 {
    let column = row(matrix, candidate);
    let loss = |query: usize| {
        // With all the instructions that this processor has.
        let best = dispatch!(Level::new(), _ => plain_match(&sums[query], column, query));
        f64::from(row(matrix, query)[best])
    };
    (0..matrix.len()).into_par_iter().map(loss).sum::<f64>() / matrix.len() as f64
}

#[inline(always)]
fn plain_match(sums: &[f32], column: &[f32], query: usize) -> usize {
    let mut best = (f32::INFINITY, 0);
    for (other, (sum, distance)) in sums.iter().zip(column).enumerate() {
        let total = sum + (distance - column[query]) * (distance - column[query]);
        if total < best.0 && other != query {
            // As a C compiler has it. Without a branch, the loop takes four times as long.
            std::hint::cold_path();
            best = (total, other);
        }
    }
    best.1
}

fn main() -> anyhow::Result<()> {
    let (measure, objects) = data::load(&data::arguments()?.0, "mnist")?;
    let (named, scratch): (Vec<_>, _) =
        ((0..OBJECTS).map(|row| row.to_string()).zip(objects).collect(), tempfile::tempdir()?);
    Matrix::compute(&measure, &named, Some(&scratch.path().join("l2.npy")), &())?;
    let matrix = Matrix::read(scratch.path().join("l2.npy"))?;
    let before = data::private_megabytes(std::process::id());
    let runs = [10, 40]
        .map(|p| (p, data::with_peak_megabytes(std::process::id(), || timed(|| Study::new(p).choose(&matrix, &())))));

    println!("| p | SFLOO | plain, scaled up | ratio | memory beyond the matrix |\n|---|---|---|---|---|");
    for (p, ((chosen, seconds), peak)) in runs {
        let chosen = chosen?;
        let gap = |a: usize, b: usize| {
            chosen[..p - 1].iter().map(|&v| (row(&matrix, v)[a] - row(&matrix, v)[b]).powi(2)).sum()
        };
        let sums: Vec<Vec<f32>> =
            (0..OBJECTS).into_par_iter().map(|a| (0..OBJECTS).map(|b| gap(a, b)).collect()).collect();
        let rivals =
            (0..OBJECTS).filter(|row| !chosen.contains(row)).step_by(OBJECTS / CANDIDATES_TIMED).take(CANDIDATES_TIMED);
        let losses = || rivals.clone().map(|rival| plain_loss(&matrix, &sums, rival)).collect::<Vec<_>>();
        let (plain, losses) = (data::best_seconds(losses), losses());
        let winner = plain_loss(&matrix, &sums, chosen[p - 1]);
        anyhow::ensure!(losses.iter().all(|&loss| loss >= winner), "the plain formula prefers another object");
        let plain = plain / CANDIDATES_TIMED as f64 * (0..p).map(|step| OBJECTS - step).sum::<usize>() as f64;
        let share = (peak - before) / (OBJECTS * OBJECTS * 4) as f64 * 1e8;
        println!(
            "| {p} | {seconds:.1} s | {plain:.0} s | {:.0} | {:.0} MB, {share:.0}% of it |",
            plain / seconds,
            peak - before
        );
    }
    Ok(())
}
