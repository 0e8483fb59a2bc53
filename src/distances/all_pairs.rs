//! Measures all pairs into a matrix.

use std::path::{Path, PathBuf};

use super::journal::Work;
use super::ledger::{Ledger, Trust};
use super::operands::Named;
use super::timing::Timing;
use crate::error::Result;
use crate::matrix::{Destination, Draft, Matrix};
use crate::measure::{Measure, Oracle, Values};
use crate::monitor::Monitor;

/// A batch is a tile of the matrix, so that few objects are decoded or sent for many pairs.
const TILE: usize = 256;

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
        let (destination, spec) = (Destination::new(output)?, measure.spec());
        let (named, len) = (Named::new(measure, objects)?, objects.len());
        let mut ledger = Ledger::new(&spec, &named, monitor)?;
        ledger.resume(Self::journal_path(output), Work::Writing(0), Trust::Nothing)?;
        monitor.planned(
            &Timing::of(&ledger, len)?
                .plan(len, (len * len.saturating_sub(1) / 2 + len * usize::from(spec.similarity)) as u64),
        );
        let own = if spec.similarity {
            Some(ledger.meter.distances(&(0..len as u32).map(|a| (a, a)).collect::<Vec<_>>())?)
        } else {
            None
        };
        let matrix = Self::measured(&ledger.once(), spec.values(), len, own.as_deref(), destination.folder(), monitor)?;
        destination.write(&matrix.with_names(objects.iter().map(|(name, _)| name.clone()).collect()))?;
        Ok(ledger.finish())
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
        monitor.stage("measuring all pairs", (len * len.saturating_sub(1) / 2) as u64);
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
