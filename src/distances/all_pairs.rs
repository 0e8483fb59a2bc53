//! Measures all pairs into a matrix.

use std::path::{Path, PathBuf};

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::journal::Work;
use super::known_pairs::{KnownPairs, NOISE_PAIRS, REVERSED_PAIRS, spread};
use super::ledger::{Ledger, Trust, most_check_calls};
use super::operands::Numbered;
use super::timing::Timing;
use crate::error::{Error, Result};
use crate::matrix::{Destination, Draft, Matrix};
use crate::measure::{Measure, Measured, Node, Oracle, Value, ValueKind};
use crate::monitor::{Monitor, go_on};

/// A batch is a tile of the matrix, so that few objects are decoded or sent for many pairs.
const TILE: usize = 256;

fn pair_count(objects: usize) -> u64 {
    (objects * objects.saturating_sub(1) / 2) as u64
}

impl Matrix {
    /// Measures each of the named objects, as `a`, against each other one, and under a similarity against itself too.
    /// Under a measure that is declared symmetric, one call serves both directions. Returns the calls and the matrix.
    ///
    /// A pair that is no match is infinitely far, and one that has failed and was passed over is NaN.
    ///
    /// An `output` is written as by [`write`](Self::write). Until then the calls are kept in `OUTPUT.journal`, so that
    /// a run that is stopped goes on where it was.
    pub fn compute<M: Measure>(
        measure: &M,
        objects: &[(String, M::Object)],
        output: Option<&Path>,
        monitor: &dyn Monitor,
    ) -> Result<(u64, Self)> {
        let destination = output.map(Destination::new).transpose()?;
        let folder = &destination.as_ref().map_or_else(std::env::temp_dir, |file| file.folder().to_owned());
        let len = objects.len();
        let spec = measure.spec();
        let operands = Numbered::in_memory(measure, &spec, objects)?;
        let mut ledger = Ledger::new(&operands, None, monitor);
        if let Some(output) = output {
            ledger.resume(Self::journal_path(output), Work::Writing(0), Trust::Nothing)?;
        }
        let diagonal: Vec<_> = if spec.similarity { (0..len as Node).map(|a| (a, a)).collect() } else { vec![] };
        let calls = pair_count(len) * if spec.serves_both_directions() { 1 } else { 2 } + diagonal.len() as u64;
        let checks = if spec.stable { 0 } else { most_check_calls(calls) + (REVERSED_PAIRS + NOISE_PAIRS) as u64 };
        monitor.planned(&Timing::of(&ledger, len)?.plan(len, calls + checks));
        ledger.learn_noise()?;
        let is_claim_tested = spec.stable || !spec.is_symmetric() || ledger.test_symmetry()?.is_informative;

        let has_blocks = ledger.is_cheap() && measure.block(&[], &[]).is_some();
        let mut matrix = if has_blocks {
            Self::in_blocks(measure, &objects.iter().map(|(_, object)| object).collect::<Vec<_>>(), folder, monitor)?
        } else {
            let diagonal = &ledger.once().values(&diagonal)?;
            let cells = Cells { len, values: spec.values(), diagonal, mirrors: spec.is_symmetric() };
            Self::measured(&ledger.once(), cells, folder, monitor)?
        };
        if !is_claim_tested {
            // The first pairs were all at 0 or at a ceiling.
            let cell = |a: Node, b: Node| Measured { node: b, value: matrix.value(a as usize, b as usize) };
            let rows = spread(len).map(|a| Ok((a, (0..a).map(|b| cell(a, b)).collect())));
            ledger.test_symmetry_on(&KnownPairs::among(rows, REVERSED_PAIRS, &ledger.meter)?)?;
        }
        ledger.check_latest_calls()?;
        if !spec.is_symmetric() {
            matrix = matrix.compared_both_ways();
        }
        let matrix = matrix.with_names(objects.iter().map(|(name, _)| name.clone()).collect());
        if let Some(destination) = destination {
            destination.write(&matrix)?;
        }
        let calls = ledger.finish();
        Ok((if has_blocks { pair_count(len) } else { calls }, matrix))
    }

    /// Goes past the ledger, which keeps nothing of so cheap a measure.
    fn in_blocks<M: Measure>(
        measure: &M,
        objects: &[&M::Object],
        folder: &Path,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let mut draft = Draft::new(folder, objects.len())?;
        monitor.stage("measuring all pairs", pair_count(objects.len()));
        for (top, rows) in (0..).step_by(TILE).zip(objects.chunks(TILE)) {
            go_on(monitor)?;
            let bottom = top + rows.len();
            let blocks = objects[..bottom].par_chunks(TILE).map(|columns| measure.block(rows, columns));
            let blocks: Vec<_> =
                blocks.collect::<Option<_>>().ok_or_else(|| Error::invalid("the objects differ in kind"))?;
            for (left, block) in (0..).step_by(TILE).zip(blocks) {
                draft.set_block(
                    (top, left),
                    ArrayView2::from_shape((rows.len(), block.len() / rows.len()), &block).map_err(Error::invalid)?,
                );
            }
            monitor.advance(pair_count(bottom) - pair_count(top));
        }
        draft.finish(None)
    }

    /// Where [`compute`](Self::compute) keeps its calls until `output` is written.
    pub(crate) fn journal_path(output: &Path) -> PathBuf {
        let mut path = output.as_os_str().to_owned();
        path.push(".journal");
        path.into()
    }

    /// The matrix of the first objects, in a nameless file in `folder`.
    pub(crate) fn measured(
        oracle: &dyn Oracle,
        cells: Cells<'_>,
        folder: &Path,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let Cells { len, values, diagonal, mirrors } = cells;
        let mut draft = Draft::new(folder, len)?;
        monitor.stage("measuring all pairs", pair_count(len) * if mirrors { 1 } else { 2 });
        for top in (0..len).step_by(TILE) {
            for left in (0..if mirrors { top + 1 } else { len }).step_by(TILE) {
                let row = |a: usize| {
                    let end = if mirrors { a } else { len }.min(left + TILE);
                    (left..end).filter(move |&b| b != a).map(move |b| (a as u32, b as u32))
                };
                let pairs: Vec<_> = (top..len.min(top + TILE)).flat_map(row).collect();
                for (&(a, b), value) in pairs.iter().zip(oracle.values_with_progress(&pairs, monitor)?) {
                    *draft.at(a as usize, b as usize) = values.shown(value);
                    if mirrors {
                        *draft.at(b as usize, a as usize) = values.shown(value);
                    }
                }
            }
        }
        diagonal.iter().enumerate().for_each(|(a, &value)| *draft.at(a, a) = values.shown(value));
        Ok(draft.finish(None)?.of(values))
    }
}

/// Which cells of a matrix are measured.
#[derive(Clone, Copy)]
pub(crate) struct Cells<'a> {
    pub len: usize,
    pub values: ValueKind,
    /// It is empty if each object has 0 with itself.
    pub diagonal: &'a [Value],
    /// Whether only the lower triangle is measured, and the upper one is its mirror image.
    pub mirrors: bool,
}
