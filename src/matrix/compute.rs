//! Measures all pairs into a matrix.

use std::path::{Path, PathBuf};

use super::{Draft, Matrix};
use crate::error::{Error, Result};
use crate::format;
use crate::measure::{Loaded, Measure, Meter, Objects, Oracle};
use crate::monitor::{Monitor, Plan};

/// A batch is a tile of the matrix, so that few objects are decoded or sent for many pairs.
const TILE: usize = 256;

impl Matrix {
    /// Measures each pair of the named objects once, with the later one as `a`, and writes the
    /// result as [`write`](Self::write) does. Until then the calls are kept in `OUTPUT.journal`,
    /// so that a run that is stopped goes on where it was. Returns the calls made.
    pub fn compute<M: Measure>(
        measure: &M,
        objects: &[(String, M::Object)],
        output: &Path,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let destination = super::write::Destination::new(output)?;
        let hash = |(name, object): &(String, _)| {
            measure.encode(object).map(|bytes| format::hash(&bytes)).map_err(|cause| Error::input(name, cause))
        };
        let named = Named { objects, hashes: objects.iter().map(hash).collect::<Result<_>>()? };
        let mut meter = Meter::new(measure, &named, monitor);
        meter.keep_journal(&Self::journal_path(output))?;
        let len = objects.len();
        let seconds = meter.time_first_pairs(len as u32)?;
        monitor.planned(&Plan::new(len, (len * len.saturating_sub(1) / 2) as u64, seconds));
        let numbers: Vec<_> = (0..len as u32).collect();
        let matrix = Self::measured(&meter, &numbers, destination.folder(), monitor)?;
        destination.write(&Self { names: Some(objects.iter().map(|(name, _)| name.clone()).collect()), ..matrix })?;
        let calls = meter.calls();
        meter.finish(false);
        Ok(calls)
    }

    /// Where [`compute`](Self::compute) keeps its calls until `output` is written.
    pub fn journal_path(output: &Path) -> PathBuf {
        let mut path = output.as_os_str().to_owned();
        path.push(".journal");
        path.into()
    }

    /// The matrix of these objects, in a nameless file in `folder`.
    pub(crate) fn measured(oracle: &dyn Oracle, objects: &[u32], folder: &Path, monitor: &dyn Monitor) -> Result<Self> {
        let len = objects.len();
        let mut draft = Draft::new(folder, len)?;
        monitor.stage("measuring all pairs", (len * len.saturating_sub(1) / 2) as u64);
        for (top, left) in (0..len).step_by(TILE).flat_map(|top| (0..=top).step_by(TILE).map(move |left| (top, left))) {
            let cells: Vec<_> =
                (top..len.min(top + TILE)).flat_map(|a| (left..a.min(left + TILE)).map(move |b| (a, b))).collect();
            let pairs: Vec<_> = cells.iter().map(|&(a, b)| (objects[a], objects[b])).collect();
            for (&(a, b), distance) in cells.iter().zip(oracle.distances_with_progress(&pairs, monitor)?) {
                draft.set_both(a, b, distance);
            }
        }
        draft.finish(None)
    }
}

struct Named<'a, O> {
    objects: &'a [(String, O)],
    hashes: Vec<u64>,
}

impl<O: Sync> Objects<O> for Named<'_, O> {
    fn load(&self, number: u32) -> Result<Loaded<'_, O>> {
        Ok(Loaded::Borrowed(&self.objects[number as usize].1))
    }

    fn name(&self, number: u32) -> String {
        self.objects[number as usize].0.clone()
    }

    fn content_hash(&self, number: u32) -> Result<u64> {
        Ok(self.hashes[number as usize])
    }
}
