//! The objects' hints, and the way to those that are nearest to a query's.
//!
//! Like the graph, they have a base that may be mapped and a tail in memory. Both follow from the
//! hints in the objects file, so neither is in the log.

mod cells;
mod form;
mod quality;

pub(crate) use form::{Form, LONGEST_HINT};

use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::format::{CheckedFile, Column, ColumnWriter};
use crate::graph::Link;
use crate::least::least_by_key;
use cells::{Cells, Member};
use form::squared_gap;

/// The nearest nodes that a shortlist lists.
const LISTED: usize = 1024;
/// A shortlist reads at least so many rows. Where the cells say little it reads more: up to a share of
/// all, or to a number that is quick whatever share it is.
const FEWEST_READS: usize = 4096;
const QUICK_READS: usize = 20_000;
const ROWS_PER_READ: usize = 20;
/// How many a shortlist needs shows in where the few nearest of some rows lie.
const TESTED_ROWS: usize = 128;
const TESTED_NEAREST: usize = 3;
const NO_PLACE: u32 = u32::MAX;

/// A query's hint as a row, and the nodes that it points to.
#[derive(Clone)]
pub(crate) struct Shortlist {
    pub row: Vec<f32>,
    /// By the distance between the rows.
    pub nearest: Vec<Link>,
}

#[derive(Clone, Default)]
struct Base {
    /// Leaf by leaf.
    rows: Column<f32>,
    nodes: Column<u32>,
    /// By node, its row. The last nodes are left out if they have none.
    places: Column<u32>,
    cells: Cells,
    reads: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Hints {
    pub form: Form,
    base: Base,
    /// The rows of nodes that are new, or whose hints have changed, since the last fold.
    tail: FxHashMap<u32, Option<Arc<[f32]>>>,
}

impl Hints {
    pub fn new(form: Form) -> Self {
        Self { form, ..Self::default() }
    }

    /// Maps the base from a file, if that has one.
    pub fn open(file: &Arc<CheckedFile>, form: Form) -> Result<Self> {
        if !file.has_column("hints") {
            return Ok(Self::new(form));
        }
        let base = Base {
            rows: file.column("hints")?,
            nodes: file.column("hints.nodes")?,
            places: file.column("hints.places")?,
            cells: Cells { cells: file.column("hints.cells")?, centers: file.column("hints.centers")? },
            reads: file.column::<u32>("hints.reads")?.row(0, 1)?[0] as usize,
        };
        Ok(Self { base, ..Self::new(form) })
    }

    /// Writes hints that have been folded.
    pub fn write(&self, file: &mut ColumnWriter) -> Result<()> {
        let Base { rows, nodes, places, cells, reads } = &self.base;
        if nodes.len() == 0 {
            return Ok(());
        }
        file.add("hints", rows.all()?)?;
        file.add("hints.nodes", nodes.all()?)?;
        file.add("hints.places", places.all()?)?;
        file.add("hints.cells", cells.cells.all()?)?;
        file.add("hints.centers", cells.centers.all()?)?;
        file.add("hints.reads", &[*reads as u32])
    }

    pub fn set(&mut self, node: u32, hint: Option<&[f32]>) -> Result<()> {
        if hint.is_some() || self.has(node)? {
            self.tail.insert(node, hint.map(|hint| self.form.row(hint).into()));
        }
        Ok(())
    }

    /// Checks every byte, after which no read fails.
    pub fn check_all(&self) -> Result<()> {
        let Base { rows, nodes, places, cells, .. } = &self.base;
        rows.all().and(nodes.all()).and(places.all()).and(cells.cells.all()).and(cells.centers.all()).map(drop)
    }

    pub fn tail_len(&self) -> usize {
        self.tail.len()
    }

    /// The nodes that have a hint, removed ones included.
    pub fn count(&self) -> Result<usize> {
        let in_base = self.tail.keys().map(|&node| Ok(usize::from(self.place(node)?.is_some())));
        Ok((self.base.nodes.len() + self.tail.values().flatten().count()).saturating_sub(in_base.sum::<Result<_>>()?))
    }

    fn place(&self, node: u32) -> Result<Option<usize>> {
        let places = &self.base.places;
        let place = if (node as usize) < places.len() { places.row(node as usize, 1)?[0] } else { NO_PLACE };
        Ok((place != NO_PLACE).then_some(place as usize))
    }

    pub fn has(&self, node: u32) -> Result<bool> {
        self.tail.get(&node).map_or_else(|| Ok(self.place(node)?.is_some()), |row| Ok(row.is_some()))
    }

    pub fn row(&self, node: u32) -> Result<Option<&[f32]>> {
        match self.tail.get(&node) {
            Some(row) => Ok(row.as_deref()),
            None => self.place(node)?.map(|place| self.base.rows.row(place, self.form.width())).transpose(),
        }
    }

    /// The distance between a shortlist's row and a node's.
    pub fn gap(&self, shortlist: &Shortlist, node: u32) -> Result<Option<f32>> {
        Ok(self.row(node)?.map(|row| cells::gap(&shortlist.row, row).sqrt()))
    }

    /// The shortlist of a stored object, which is left out of it.
    pub fn shortlist_of(&self, node: u32, horizon: u32, is_visible: impl Fn(u32) -> bool) -> Result<Option<Shortlist>> {
        let shortlist = |row: &[f32]| self.shortlist(row.to_vec(), horizon, |other| other != node && is_visible(other));
        self.row(node)?.map(shortlist).transpose()
    }

    /// Looks among the visible nodes below `horizon`.
    pub fn shortlist(&self, row: Vec<f32>, horizon: u32, is_visible: impl Fn(u32) -> bool) -> Result<Shortlist> {
        let keys = least_by_key(self.read(&row, self.base.reads, horizon, is_visible)?, LISTED, |&key| key);
        let nearest = keys.into_iter().map(Link::from_key).map(|link| Link { distance: link.distance.sqrt(), ..link });
        Ok(Shortlist { row, nearest: nearest.collect() })
    }

    /// The keys of about `reads` rows of the base and of the whole tail, in the order read.
    fn read(&self, row: &[f32], reads: usize, horizon: u32, is_visible: impl Fn(u32) -> bool) -> Result<Vec<u64>> {
        let Base { rows, nodes, cells, .. } = &self.base;
        let mut keys = vec![];
        cells.walk(row, |leaf| {
            let nodes = nodes.get(leaf.clone())?;
            let count = nodes.partition_point(|&node| node < horizon);
            let members = rows.get(leaf.start * row.len()..(leaf.start + count) * row.len())?.chunks(row.len());
            dispatch!(Level::new(), simd => {
                for (&node, other) in nodes.iter().zip(members) {
                    if is_visible(node) && !self.tail.contains_key(&node) {
                        keys.push(Link { node, distance: squared_gap(simd, row, other) }.key());
                    }
                }
            });
            Ok(keys.len() < reads)
        })?;
        for (node, other) in self.tail_members().filter(|&(node, _)| node < horizon && is_visible(node)) {
            keys.push(Link { node, distance: cells::gap(row, other) }.key());
        }
        Ok(keys)
    }

    fn tail_members(&self) -> impl Iterator<Item = Member<'_>> {
        self.tail.iter().filter_map(|(&node, row)| Some((node, row.as_deref()?)))
    }

    pub fn fold(&mut self) -> Result<()> {
        if self.tail.is_empty() {
            return Ok(());
        }
        let Base { rows, nodes, .. } = &self.base;
        let width = self.form.width().max(1);
        let kept = nodes.all()?.iter().copied().zip(rows.all()?.chunks_exact(width));
        let mut members: Vec<_> =
            kept.filter(|(node, _)| !self.tail.contains_key(node)).chain(self.tail_members()).collect();
        members.sort_unstable_by_key(|member| member.0);
        let mut places = vec![NO_PLACE; members.last().map_or(0, |last| last.0 as usize + 1)];
        let cells = Cells::over(&mut members, width);
        (0..).zip(&members).for_each(|(place, member)| places[member.0 as usize] = place);
        let (nodes, rows): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        self.base = Base { rows: rows.concat().into(), nodes: nodes.into(), places: places.into(), cells, reads: 0 };
        self.tail = FxHashMap::default();
        self.base.reads = self.reads_needed()?;
        Ok(())
    }

    /// Four times as many as bring all but a hundredth of the nearest.
    fn reads_needed(&self) -> Result<usize> {
        let len = self.base.nodes.len();
        if len <= FEWEST_READS {
            return Ok(FEWEST_READS);
        }
        let turns = |number: usize| {
            let row = self.base.rows.row((2 * number + 1) * len / (2 * TESTED_ROWS), self.form.width())?;
            let keys = self.read(row, usize::MAX, u32::MAX, |_| true)?;
            // Of rows that tie, the first read will do. One of the nearest is the row itself.
            let read: Vec<_> = keys.into_iter().map(|key| key >> 32).zip(0usize..).collect();
            Ok(least_by_key(read, TESTED_NEAREST + 1, |&read| read).into_iter().map(|read| read.1).collect::<Vec<_>>())
        };
        let mut turns = (0..TESTED_ROWS).into_par_iter().map(turns).collect::<Result<Vec<_>>>()?.concat();
        turns.sort_unstable();
        Ok((4 * turns[turns.len() * 99 / 100]).clamp(FEWEST_READS, QUICK_READS.max(len / ROWS_PER_READ)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn brute_force(all: &[Option<Vec<f32>>], query: &[f32], is_wanted: impl Fn(u32) -> bool) -> Vec<u32> {
        let gap = |hint: &Vec<f32>| hint.iter().zip(query).map(|(a, b)| (a - b).powi(2)).sum();
        let links = (0..).zip(all).filter_map(|(node, hint)| Some(Link { node, distance: gap(hint.as_ref()?) }));
        let mut links: Vec<_> = links.filter(|link| is_wanted(link.node)).collect();
        links.sort_by_key(Link::key);
        links.iter().take(LISTED).map(|link| link.node).collect()
    }

    #[test]
    fn a_small_set_is_read_whole_through_folds_changes_copies_and_gaps() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let (mut hints, mut all) = (Hints::new(Form { length: 3, ..Form::default() }), vec![None; 2500]);
        for step in 0..4000 {
            let node = rng.usize(..all.len());
            all[node] = (step % 9 > 0).then(|| [0, 1, 2].map(|_| f32::from(rng.u8(..3) * rng.u8(..3))).to_vec());
            hints.set(node as u32, all[node].as_deref()).unwrap();
            if step % 1500 == 1499 {
                hints.fold().unwrap();
            }
            if step % 250 == 0 {
                let shortlist = hints.shortlist(hints.form.row(&[1.0, 0.0, 2.0]), 2000, |node| node % 7 > 0).unwrap();
                let expected = brute_force(&all, &[1.0, 0.0, 2.0], |node| node < 2000 && node % 7 > 0);
                assert_eq!(shortlist.nearest.iter().map(|link| link.node).collect::<Vec<_>>(), expected);
                assert_eq!(hints.count().unwrap(), all.iter().flatten().count());
            }
        }
    }

    #[test]
    fn of_a_large_set_a_small_share_is_read_unless_it_has_no_structure() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for (length, len, most_reads) in [(6, 60_000, 7500), (200, 9000, 9000)] {
            let mut point = || (0..length).map(|_| rng.f32()).collect::<Vec<_>>();
            let all: Vec<_> = (0..len).map(|_| Some(point())).collect();
            let mut hints = Hints::new(Form { length, ..Form::default() });
            (0..).zip(&all).for_each(|(node, hint)| hints.set(node, hint.as_deref()).unwrap());
            hints.fold().unwrap();
            for query in [(); 10].map(|()| point()) {
                let reads = std::cell::Cell::new(0);
                let shortlist =
                    hints.shortlist(hints.form.row(&query), len, |_| reads.replace(reads.get() + 1) < len).unwrap();
                let found: Vec<_> = shortlist.nearest[..10].iter().map(|link| link.node).collect();
                assert_eq!(found, brute_force(&all, &query, |_| true)[..10]);
                assert!(reads.get() <= most_reads, "{} of {len}", reads.get());
            }
        }
    }
}
