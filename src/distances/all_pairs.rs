//! Measures all pairs into a matrix.

use std::path::{Path, PathBuf};

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::journal::Work;
use super::ledger::{Ledger, Trust};
use super::operands::Named;
use super::timing::Timing;
use crate::error::{Error, Result};
use crate::matrix::{Destination, Draft, Matrix};
use crate::measure::{Measure, Oracle, Values};
use crate::monitor::{Monitor, go_on};

/// A batch is a tile of the matrix, so that few objects are decoded or sent for many pairs.
const TILE: usize = 256;

fn pairs_among(objects: usize) -> u64 {
    (objects * objects.saturating_sub(1) / 2) as u64
}

impl Matrix {
    /// Measures each pair of the named objects once, with the later one as `a`, and under a similarity each with
    /// itself too. It writes the
    /// result as [`write`](Self::write) does. Until then the calls are kept in `OUTPUT.journal`,
    /// so that a run that is stopped goes on where it was. Returns the calls made.
    pub fn compute<M: Measure>(
        measure: &M,
        objects: &[(String, M::Object)],
        output: &Path,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let destination = Destination::new(output)?;
        let folder = destination.folder().to_owned();
        let save = |matrix: Self| destination.write(&matrix);
        Self::of_all_pairs(measure, objects, (&folder, Some(Self::journal_path(output))), monitor, save)
            .map(|(calls, ())| calls)
    }

    /// The same matrix in a nameless temporary file, with no journal.
    pub fn of_objects<M: Measure>(measure: &M, objects: &[(String, M::Object)], monitor: &dyn Monitor) -> Result<Self> {
        Self::of_all_pairs(measure, objects, (&std::env::temp_dir(), None), monitor, Ok).map(|(_, matrix)| matrix)
    }

    /// The calls, and what `deliver` makes of the matrix. The journal stays until that has succeeded.
    fn of_all_pairs<M: Measure, T>(
        measure: &M,
        objects: &[(String, M::Object)],
        (folder, journal): (&Path, Option<PathBuf>),
        monitor: &dyn Monitor,
        deliver: impl FnOnce(Self) -> Result<T>,
    ) -> Result<(u64, T)> {
        let (named, len, spec) = (Named::new(measure, objects)?, objects.len(), measure.spec());
        let mut ledger = Ledger::new(&spec, &named, monitor)?;
        journal.map_or(Ok(()), |journal| ledger.resume(journal, Work::Writing(0), Trust::Nothing))?;
        monitor.planned(
            &Timing::of(&ledger, len)?.plan(len, pairs_among(len) + (len * usize::from(spec.similarity)) as u64),
        );
        let own = if spec.similarity {
            Some(ledger.meter.distances(&(0..len as u32).map(|a| (a, a)).collect::<Vec<_>>())?)
        } else {
            None
        };
        let has_blocks = ledger.is_cheap() && measure.block(&[], &[]).is_some();
        let matrix = match has_blocks {
            true => Self::in_blocks(
                measure,
                &objects.iter().map(|(_, object)| object).collect::<Vec<_>>(),
                folder,
                monitor,
            )?,
            false => Self::measured(&ledger.once(), spec.values(), len, own.as_deref(), folder, monitor)?,
        };
        let delivered = deliver(matrix.with_names(objects.iter().map(|(name, _)| name.clone()).collect()))?;
        let calls = ledger.finish();
        Ok((if has_blocks { pairs_among(len) } else { calls }, delivered))
    }

    /// Past the ledger, which keeps nothing of so cheap a measure.
    fn in_blocks<M: Measure>(
        measure: &M,
        objects: &[&M::Object],
        folder: &Path,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let mut draft = Draft::new(folder, objects.len())?;
        monitor.stage("measuring all pairs", pairs_among(objects.len()));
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
            monitor.advance(pairs_among(bottom) - pairs_among(top));
        }
        draft.finish(None)
    }

    /// Where [`compute`](Self::compute) keeps its calls until `output` is written.
    pub fn journal_path(output: &Path) -> PathBuf {
        let mut path = output.as_os_str().to_owned();
        path.push(".journal");
        path.into()
    }

    /// The matrix of the first `len` objects, in a nameless file in `folder`. `own` are the values on its diagonal.
    pub(crate) fn measured(
        oracle: &dyn Oracle,
        values: Values,
        len: usize,
        own: Option<&[f32]>,
        folder: &Path,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let mut draft = Draft::new(folder, len)?;
        monitor.stage("measuring all pairs", pairs_among(len));
        for (top, left) in (0..len).step_by(TILE).flat_map(|top| (0..=top).step_by(TILE).map(move |left| (top, left))) {
            let cells: Vec<_> =
                (top..len.min(top + TILE)).flat_map(|a| (left..a.min(left + TILE)).map(move |b| (a, b))).collect();
            let pairs: Vec<_> = cells.iter().map(|&(a, b)| (a as u32, b as u32)).collect();
            for (&(a, b), distance) in cells.iter().zip(oracle.distances_with_progress(&pairs, monitor)?) {
                draft.set_both(a, b, values.turned(distance));
            }
        }
        own.into_iter().flatten().enumerate().for_each(|(a, &own)| draft.set_both(a, a, values.turned(own)));
        Ok(draft.finish(None)?.of(values))
    }
}
