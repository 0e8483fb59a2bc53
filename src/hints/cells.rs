//! A tree of k-means cells over the rows, which says where to read first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::form::squared_gap;
use crate::error::Result;
use crate::format::Column;
use crate::graph::Rated;

const LEAF: usize = 96;
const BRANCHES: usize = 16;
/// Centres are moved so many times, by so many members each.
const ROUNDS: usize = 4;
const MEMBERS_PER_CENTER: usize = 48;
/// A cell counts as nearer than its centre by this share of its spread.
const SPREAD_SHARE: f32 = 0.2;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Cell {
    /// Its rows, and its cells if it is no leaf.
    rows: [u32; 2],
    cells: [u32; 2],
    /// The mean squared distance of its rows from their centre.
    spread: f32,
}

/// The first is the root.
#[derive(Clone, Default)]
pub(super) struct Cells {
    pub cells: Column<Cell>,
    pub centers: Column<f32>,
}

pub(super) type Member<'a> = (u32, &'a [f32]);

/// The squared distance between two rows.
pub(super) fn gap(a: &[f32], b: &[f32]) -> f32 {
    dispatch!(Level::new(), simd => squared_gap(simd, a, b))
}

impl Cells {
    /// Puts the members in the order of the leaves, and within each by node.
    pub fn over(members: &mut [Member<'_>], width: usize) -> Self {
        let mut cells = vec![];
        let mut centers = vec![];
        let mut level = vec![(0, members)];
        while !level.is_empty() {
            let grown: Vec<_> =
                level.par_iter_mut().map(|(_, members)| (center(members, width), split(members))).collect();
            let next_level = cells.len() + level.len();
            let mut below = vec![];
            for ((mut start, mut members), ((center, spread), sizes)) in level.into_iter().zip(grown) {
                let rows = [start, start + members.len() as u32];
                let first = (next_level + below.len()) as u32;
                cells.push(Cell { rows, cells: [first, first + sizes.len() as u32], spread });
                centers.extend(center);
                for size in sizes {
                    below.push((start, members.split_off_mut(..size).unwrap_or_default()));
                    start += size as u32;
                }
            }
            level = below;
        }
        Self { cells: cells.into(), centers: centers.into() }
    }

    /// Hands `read` the rows of each leaf, the nearest first, for as long as it asks for more.
    pub fn walk(&self, row: &[f32], mut read: impl FnMut(Range<usize>) -> Result<bool>) -> Result<()> {
        let mut open = BinaryHeap::from_iter((self.cells.len() > 0).then_some(Reverse(Rated::new(0, 0.0))));
        while let Some(Reverse(nearest)) = open.pop() {
            let number = nearest.number();
            let Cell { rows, cells: [first, end], .. } = self.cells.row(number as usize, 1)?[0];
            if first == end && !read(rows[0] as usize..rows[1] as usize)? {
                break;
            } else if first <= number {
                return Err(self.cells.fault("its hints' cells are no tree"));
            }
            for (child, cell) in (first..).zip(self.cells.get(first as usize..end as usize)?) {
                let distance = gap(row, self.centers.row(child as usize, row.len())?) - SPREAD_SHARE * cell.spread;
                open.push(Reverse(Rated::new(child, if distance > 0.0 { distance } else { 0.0 })));
            }
        }
        Ok(())
    }
}

/// The mean of the rows, and their spread.
fn center(members: &[Member<'_>], width: usize) -> (Vec<f32>, f32) {
    let mut sums = vec![0.0; width];
    let count = members.len().max(1) as f64;
    for (_, row) in members {
        sums.iter_mut().zip(*row).for_each(|(sum, &cell)| *sum += f64::from(cell));
    }
    let center: Vec<_> = sums.into_iter().map(|sum| (sum / count) as f32).collect();
    let spread = members.iter().map(|(_, row)| f64::from(gap(row, &center))).sum::<f64>() / count;
    (center, spread as f32)
}

/// Orders the members by their cells, and returns the sizes of those; none for a leaf.
fn split(members: &mut [Member<'_>]) -> Vec<usize> {
    if members.len() <= LEAF {
        members.sort_unstable_by_key(|member| member.0);
        return vec![];
    }
    let branches = BRANCHES.min(members.len() / (LEAF / 2));
    let width = members[0].1.len();
    let mut rng = fastrand::Rng::with_seed(members.len() as u64);
    let mut some = |count| rng.choose_multiple(members.iter().copied(), count);
    let mut centers: Vec<_> = some(branches).iter().map(|member| member.1.to_vec()).collect();
    let sample = some(branches * MEMBERS_PER_CENTER);
    for _ in 0..ROUNDS {
        let mut groups = vec![vec![]; centers.len()];
        sample.iter().for_each(|member| groups[nearest(&centers, member.1).number() as usize].push(*member));
        centers = groups.iter().filter(|group| !group.is_empty()).map(|group| center(group, width).0).collect();
    }
    let mut placed: Vec<_> = members.par_iter().map(|&member| (nearest(&centers, member.1), member)).collect();
    placed.sort_unstable_by_key(|(cell, member)| (cell.number(), *cell, member.0));
    members.iter_mut().zip(&placed).for_each(|(member, placed)| *member = placed.1);
    // Copies, or one centre that is near to all, must not make the tree deep.
    let cells = placed.chunk_by(|a, b| a.0.number() == b.0.number());
    cells.flat_map(|cell| cell.chunks(placed.len() * 3 / 4).map(<[_]>::len)).collect()
}

/// The nearest centre.
fn nearest(centers: &[Vec<f32>], row: &[f32]) -> Rated {
    let rated = (0..).zip(centers).map(|(number, center)| Rated::new(number, gap(center, row)));
    rated.min().unwrap_or(Rated::new(0, 0.0))
}
