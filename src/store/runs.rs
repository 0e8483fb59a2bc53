//! The values that an index keeps, in a few immutable files called *runs*.
//!
//! A run has a row for some nodes: their values with others, by rising node. A change writes one
//! run, which takes in the newest ones unless those are much larger. So there are few runs, and a
//! value is copied only a logarithmic number of times.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::format::{CheckedFile, Column, ColumnWriter, Layout};
use crate::measure::{Measured, Node, Value};

/// Each run is more than this many times as large as the next.
const GROWTH: u64 = 4;
pub(super) const PREFIX: &str = "distances-";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunRef {
    commit: u64,
    values: u64,
    layout: Layout,
}

impl RunRef {
    pub(super) fn path(&self, generation: &Path) -> PathBuf {
        path(generation, self.commit)
    }
}

fn path(generation: &Path, commit: u64) -> PathBuf {
    generation.join(format!("{PREFIX}{commit}"))
}

/// Values that are to be kept.
pub(crate) trait Rows {
    /// About how many there are.
    fn count(&self) -> u64;
    /// The nodes that may have a row, in any order.
    fn nodes(&self) -> Vec<u32>;
    fn row(&self, node: u32) -> Result<Vec<Measured>>;
}

/// A row's cells are its nodes and then its values. Nodes that follow each other are left out.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Head {
    start: u64,
    len: u32,
    /// The first of nodes that follow each other, or `LISTED`.
    first: u32,
}

const LISTED: u32 = u32::MAX;

#[derive(Clone)]
struct Run {
    stored: RunRef,
    file: Arc<CheckedFile>,
    /// The nodes that have a row, rising, and the head of each.
    nodes: Column<u32>,
    heads: Column<Head>,
    cells: Column<u32>,
}

impl Run {
    fn head(&self, node: u32) -> Result<Option<Head>> {
        let place = self.nodes.find(0..self.nodes.len(), node)?;
        place.map(|place| Ok(self.heads.row(place, 1)?[0])).transpose()
    }

    fn get(&self, a: u32, b: u32) -> Result<Option<Value>> {
        let Some(Head { start, len, first }) = self.head(a)? else { return Ok(None) };
        let start = start as usize;
        let cell = if first == LISTED {
            self.cells.find(start..start.saturating_add(len as usize), b)?.map(|place| place + len as usize)
        } else {
            b.checked_sub(first).filter(|&step| step < len).map(|step| start.saturating_add(step as usize))
        };
        cell.map(|cell| Ok(Value(f32::from_bits(self.cells.get(cell..cell.saturating_add(1))?[0])))).transpose()
    }

    fn extend_row(&self, node: Node, row: &mut Vec<Measured>) -> Result<()> {
        let Some(Head { start, len, first }) = self.head(node)? else { return Ok(()) };
        let start = start as usize;
        let listed = if first == LISTED { len as usize } else { 0 };
        let (nodes, values) = self.cells.get(start..start.saturating_add(listed + len as usize))?.split_at(listed);
        let node = |place: u32| nodes.get(place as usize).copied().unwrap_or(first.wrapping_add(place));
        let values: &[Value] = bytemuck::cast_slice(values);
        row.extend((0..).zip(values).map(|(place, &value)| Measured { node: node(place), value }));
        Ok(())
    }
}

#[derive(Clone, Default)]
pub(crate) struct Runs {
    files: Vec<Run>,
    /// Rows that an older format held elsewhere. The next run takes them in.
    pub(super) migrated: Arc<BTreeMap<Node, Vec<Measured>>>,
}

impl Runs {
    pub fn open(generation: &Path, stored: &[RunRef]) -> Result<Self> {
        let open = |stored: &RunRef| {
            let file = CheckedFile::open(&stored.path(generation), &stored.layout)?;
            let (nodes, heads, cells) = (file.column("nodes")?, file.column("heads")?, file.column("cells")?);
            Ok(Run { stored: stored.clone(), file, nodes, heads, cells })
        };
        Ok(Self { files: stored.iter().map(open).collect::<Result<_>>()?, ..Self::default() })
    }

    /// The runs that are whole, and what is wrong with the first that is not.
    pub fn salvage(generation: &Path, stored: &[RunRef]) -> (Self, Option<crate::Error>) {
        let mut whole = Self::default();
        let mut first_fault = None;
        for one in stored.chunks(1) {
            match Self::open(generation, one).and_then(|run| run.check_all().map(|()| run)) {
                Ok(run) => whole.files.extend(run.files),
                Err(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        (whole, first_fault)
    }

    pub fn check_all(&self) -> Result<()> {
        self.files.iter().try_for_each(|run| run.file.check_all())
    }

    pub fn get(&self, a: u32, b: u32) -> Result<Option<Value>> {
        if let Some(found) = self.migrated.get(&a).and_then(|row| row.iter().find(|measured| measured.node == b)) {
            return Ok(Some(found.value));
        }
        self.files.iter().find_map(|run| run.get(a, b).transpose()).transpose()
    }

    /// The nodes that have a row, some of them more than once.
    pub fn nodes(&self) -> Result<Vec<u32>> {
        Ok(self.files.iter().map(|run| run.nodes.all()).collect::<Result<Vec<_>>>()?.concat())
    }

    /// A node's row, in no order.
    pub fn row(&self, node: u32) -> Result<Vec<Measured>> {
        let mut row = self.migrated.get(&node).cloned().unwrap_or_default();
        self.files.iter().try_for_each(|run| run.extend_row(node, &mut row)).map(|()| row)
    }

    /// Writes the run of `commit`, and returns all the runs that there are then.
    pub(super) fn add(&self, rows: &dyn Rows, generation: &Path, commit: u64, salt: u32) -> Result<Vec<RunRef>> {
        let mut staying = self.files.clone();
        let mut merged = Self { files: vec![], migrated: self.migrated.clone() };
        let mut nodes: Vec<_> = rows.nodes().into_iter().chain(self.migrated.keys().copied()).collect();
        let mut count = rows.count() + self.migrated.values().map(|row| row.len() as u64).sum::<u64>();
        while let Some(run) = staying.pop_if(|run| count > 0 && run.stored.values <= GROWTH * count) {
            nodes.extend(run.nodes.all()?);
            count += run.stored.values;
            merged.files.push(run);
        }
        let mut stored: Vec<_> = staying.into_iter().map(|run| run.stored).collect();
        if count > 0 {
            nodes.sort_unstable();
            nodes.dedup();
            let file = ColumnWriter::create(&path(generation, commit), salt)?;
            let (values, layout) = write(file, nodes, |node| Ok([merged.row(node)?, rows.row(node)?].concat()))?;
            stored.push(RunRef { commit, values, layout });
        }
        Ok(stored)
    }
}

/// Returns the number of values, and the layout.
fn write(mut file: ColumnWriter, nodes: Vec<u32>, row: impl Fn(u32) -> Result<Vec<Measured>>) -> Result<(u64, Layout)> {
    let mut heads = vec![];
    let mut start = 0;
    file.add::<u32>("cells", &[])?;
    for &node in &nodes {
        let mut row = row(node)?;
        row.sort_by_key(|cell| cell.node);
        row.dedup_by_key(|cell| cell.node);
        let is_unbroken = |first: &u32| row.last().is_some_and(|last| (last.node - first) as usize + 1 == row.len());
        let first = row.first().map(|cell| cell.node).filter(is_unbroken).unwrap_or(LISTED);
        let mut cells = if first == LISTED { row.iter().map(|cell| cell.node).collect() } else { vec![] };
        cells.extend(row.iter().map(|cell| cell.value.0.to_bits()));
        file.extend(&cells)?;
        heads.push(Head { start, len: row.len() as u32, first });
        start += cells.len() as u64;
    }
    file.add("nodes", &nodes)?;
    file.add("heads", &heads)?;
    Ok((heads.iter().map(|head| u64::from(head.len)).sum(), file.finish()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    type Plain = BTreeMap<(u32, u32), Value>;

    impl Rows for Plain {
        fn count(&self) -> u64 {
            self.len() as u64
        }

        fn nodes(&self) -> Vec<u32> {
            self.keys().map(|pair| pair.0).collect()
        }

        fn row(&self, node: u32) -> Result<Vec<Measured>> {
            Ok(self.range((node, 0)..(node + 1, 0)).map(|(pair, &value)| Measured { node: pair.1, value }).collect())
        }
    }

    #[test]
    fn runs_stay_few_and_hold_what_a_plain_map_does() {
        let (folder, rng) = (tempfile::tempdir().unwrap(), &mut fastrand::Rng::with_seed(1));
        let (mut runs, mut all) = (Runs::default(), Plain::new());
        for commit in 0..60 {
            let (from, first) = (rng.u32(..50), rng.u32(..30));
            let pairs: Vec<_> = match commit % 3 {
                0 => (first..first + rng.u32(..20)).map(|b| (from, b)).collect(),
                _ => (0..rng.u32(..40)).map(|_| (rng.u32(..50), rng.u32(..50))).collect(),
            };
            let new: Plain = pairs.into_iter().map(|(a, b)| ((a, b), Value((a * 64 + b) as f32))).collect();
            runs = Runs::open(folder.path(), &runs.add(&new, folder.path(), commit, 1).unwrap()).unwrap();
            all.extend(new);
            assert!(runs.files.len() <= 5);
            for a in 0..51 {
                assert!((0..51).all(|b| runs.get(a, b).unwrap() == all.get(&(a, b)).copied()));
                let mut row = runs.row(a).unwrap();
                row.sort_by_key(|cell| cell.node);
                row.dedup();
                assert_eq!(row, all.row(a).unwrap());
            }
        }
    }
}
