//! The VP tree over the vantage vectors.
//!
//! Each split takes the vantage object that spreads a branch's members most, and divides them at
//! their median distance to it. Each branch keeps the least and the largest distance to every
//! vantage object. That one box bounds d_V, any prefix of it, w_V and the triangle bound alike.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::{Graph, Rated};
use crate::error::Result;
use crate::format::{Column, zeros};

const LEAF: usize = 32;

/// The shape follows from the size: all leaves but the last are full, a branch's first half has
/// the larger share of them, and branches are numbered depth first.
#[derive(Clone, Default)]
pub(super) struct Tree {
    /// The nodes, leaf by leaf.
    pub nodes: Column<u32>,
    /// Their vectors, by leaf and then by vantage object, so that a leaf is scored in SIMD lanes.
    pub leaves: Column<f32>,
    /// For each branch, the `p` least distances and then the `p` largest.
    pub boxes: Column<f32>,
}

impl Tree {
    /// The tree over rows of `width` values that start with a vector, numbered from `first`.
    pub fn over(rows: &[f32], width: usize, p: usize, first: u32) -> Self {
        let vector = |member: u32| &rows[member as usize * width..][..p];
        let mut members: Vec<_> = (0..(rows.len() / width) as u32).collect();
        let leaf_count = members.len().div_ceil(LEAF);
        let mut boxes = vec![0.0; (2 * leaf_count).saturating_sub(1) * 2 * p];
        if p > 0 && leaf_count > 0 {
            grow(&mut members, &mut boxes, p, &vector);
        }
        let mut leaves = zeros(leaf_count * LEAF * p);
        let to_fill = leaves.par_chunks_mut((LEAF * p).max(1)).zip(members.par_chunks(LEAF));
        to_fill.with_min_len(64).for_each(|(leaf, members)| {
            for (lane, &member) in members.iter().enumerate() {
                vector(member).iter().enumerate().for_each(|(column, &distance)| leaf[column * LEAF + lane] = distance);
            }
        });
        let nodes: Vec<_> = members.into_iter().map(|member| first + member).collect();
        Self { nodes: nodes.into(), leaves: leaves.into(), boxes: boxes.into() }
    }
}

fn grow<'a>(members: &mut [u32], boxes: &mut [f32], p: usize, vector: &(impl Fn(u32) -> &'a [f32] + Sync)) {
    let (own, below) = boxes.split_at_mut(2 * p);
    let (low, high) = own.split_at_mut(p);
    low.fill(f32::MAX);
    let mut widen = |least: &[f32], largest: &[f32]| {
        low.iter_mut().zip(least).for_each(|(low, &value)| *low = low.min(value));
        high.iter_mut().zip(largest).for_each(|(high, &value)| *high = high.max(value));
    };
    if members.len() <= LEAF {
        return members.iter().for_each(|&member| widen(vector(member), vector(member)));
    }
    let sample: Vec<_> = members.iter().step_by(members.len().div_ceil(128)).map(|&member| vector(member)).collect();
    let spread = |column: usize| {
        let mean = sample.iter().map(|vector| f64::from(vector[column])).sum::<f64>() / sample.len() as f64;
        // Guided search often uses only the first vantage objects, so those are favoured.
        sample.iter().map(|vector| (f64::from(vector[column]) - mean).powi(2)).sum::<f64>() / (8 + column) as f64
    };
    let column =
        (0..p).map(|column| (column, spread(column))).max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |widest| widest.0);
    let first_leaves = members.len().div_ceil(LEAF).div_ceil(2);
    let mut keys: Vec<_> = members.iter().map(|&node| Rated::new(node, vector(node)[column])).collect();
    keys.select_nth_unstable(first_leaves * LEAF);
    members.iter_mut().zip(keys).for_each(|(member, key)| *member = key.number());

    let (inner, outer) = members.split_at_mut(first_leaves * LEAF);
    let (inner_boxes, outer_boxes) = below.split_at_mut((2 * first_leaves - 1) * 2 * p);
    if inner.len() > 2048 {
        rayon::join(|| grow(inner, inner_boxes, p, vector), || grow(outer, outer_boxes, p, vector));
    } else {
        grow(inner, inner_boxes, p, vector);
        grow(outer, outer_boxes, p, vector);
    }
    for child in [inner_boxes, outer_boxes] {
        widen(&child[..p], &child[p..2 * p]);
    }
}

/// How a walk rates a vector, from its gaps to the query's, each times a factor.
#[derive(Clone, Copy)]
pub(crate) enum Norm {
    /// d_V, squared.
    Squares,
    /// w_V.
    Sum,
    /// The triangle bound.
    Largest,
}

impl Norm {
    #[inline(always)]
    fn add(self, total: f32, apart: f32) -> f32 {
        match self {
            Self::Squares => total + apart * apart,
            Self::Sum => total + apart,
            Self::Largest if apart > total => apart,
            Self::Largest => total,
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Branch {
    /// The bits of a value that no member is below.
    bound: u32,
    leaves: u32,
    tree: u32,
    number: u32,
    first_leaf: u32,
}

/// The nodes in order of their vectors' likeness to a query's.
pub(crate) struct Walk<'a> {
    graph: &'a Graph,
    norm: Norm,
    /// For each vantage object in use: its column, the query's distance to it, and the factor.
    terms: Vec<(usize, f32, f32)>,
    /// Under [`Norm::Largest`], the distance that stands for a gap, and so gives no bound.
    pub gap: f32,
    branches: BinaryHeap<Reverse<Branch>>,
    /// For each leaf that has been opened, its members' keys. Most are never asked for, so the heap has
    /// only each leaf's next, with that leaf's place here.
    opened: Vec<[u64; LEAF]>,
    members: BinaryHeap<Reverse<(u64, u32)>>,
}

impl<'a> Walk<'a> {
    pub fn new(graph: &'a Graph, norm: Norm, terms: Vec<(usize, f32, f32)>) -> Self {
        let roots = graph.trees().zip(0..).filter(|(tree, _)| tree.nodes.len() > 0);
        let root = |(tree, number): (&Tree, _)| {
            Reverse(Branch {
                bound: 0,
                leaves: tree.nodes.len().div_ceil(LEAF) as u32,
                tree: number,
                number: 0,
                first_leaf: 0,
            })
        };
        let branches = roots.map(root).collect();
        Self { graph, norm, terms, gap: f32::INFINITY, branches, opened: vec![], members: BinaryHeap::new() }
    }

    /// The next node, rated by the walk's norm.
    pub fn next(&mut self) -> Result<Option<Rated>> {
        self.next_within(usize::MAX)
    }

    /// Like `next`, but once `most_leaves` are open it takes the best of those. The order is then
    /// rough, and the work is bounded whatever the size of the tree.
    pub fn next_within(&mut self, most_leaves: usize) -> Result<Option<Rated>> {
        self.settle(most_leaves, f32::INFINITY)?;
        let Some(mut best) = self.members.peek_mut() else { return Ok(None) };
        let Reverse((key, leaf)) = *best;
        match least_from(&self.opened[leaf as usize], key + 1) {
            Some(next) => *best = Reverse((next, leaf)),
            None => _ = PeekMut::pop(best),
        }
        Ok(Some(Rated(key)))
    }

    /// Adds the next node and the rest of its leaf, as far as they are within `limit`. Returns whether there were any.
    pub fn next_leaf(&mut self, limit: f32, nodes: &mut Vec<u32>) -> Result<bool> {
        self.settle(usize::MAX, limit)?;
        let last = Rated::new(u32::MAX - 1, limit).0;
        let Some(Reverse((first, leaf))) = self.members.pop().filter(|best| best.0.0 <= last) else { return Ok(false) };
        let mut within = [0; LEAF];
        let mut count = 0;
        for &key in &self.opened[leaf as usize] {
            within[count % LEAF] = key as u32;
            count += usize::from((first <= key) & (key <= last));
        }
        nodes.extend_from_slice(&within[..count]);
        Ok(true)
    }

    /// Opens branches within `limit` until the next node is known, or `most_leaves` are open.
    fn settle(&mut self, most_leaves: usize, limit: f32) -> Result<()> {
        while let Some(Reverse(branch)) = self.branches.peek() {
            let is_settled = |&Reverse((best, _)): &Reverse<(u64, u32)>| {
                self.opened.len() >= most_leaves || ((best >> 32) as u32) < branch.bound
            };
            if self.members.peek().is_some_and(is_settled) || f32::from_bits(branch.bound) > limit {
                break;
            }
            if let Some(Reverse(branch)) = self.branches.pop() {
                self.open(branch, limit)?;
            }
        }
        Ok(())
    }

    /// Goes down to the nearest leaf, and keeps the other halves for later. What is beyond `limit` is lost.
    fn open(&mut self, mut branch: Branch, limit: f32) -> Result<()> {
        let Some(tree) = self.graph.trees().nth(branch.tree as usize) else { return Ok(()) };
        let p = self.graph.shape.chosen;
        while branch.leaves > 1 {
            let half = |number: u32, first_leaf, leaves| -> Result<Branch> {
                let (low, high) = tree.boxes.row(number as usize, 2 * p)?.split_at(p);
                let known = self.terms.iter().filter(|term| high[term.0] < self.gap);
                let apart =
                    known.map(|&(column, own, factor)| (low[column] - own).max(own - high[column]).max(0.0) * factor);
                let bound = apart.fold(0.0, |total, apart| self.norm.add(total, apart)).to_bits();
                Ok(Branch { bound, leaves, tree: branch.tree, number, first_leaf })
            };
            let first = branch.leaves.div_ceil(2);
            let inner = half(branch.number + 1, branch.first_leaf, first)?;
            let outer = half(branch.number + 2 * first, branch.first_leaf + first, branch.leaves - first)?;
            let farther;
            (branch, farther) = if inner.bound <= outer.bound { (inner, outer) } else { (outer, inner) };
            let is_lost = |branch: &Branch| f32::from_bits(branch.bound) > limit;
            if is_lost(&branch) {
                return Ok(());
            } else if !is_lost(&farther) {
                self.branches.push(Reverse(farther));
            }
        }
        let start = branch.first_leaf as usize * LEAF;
        let (columns, _) = tree.leaves.row(branch.first_leaf as usize, LEAF * p)?.as_chunks::<LEAF>();
        let totals = dispatch!(Level::new(), _ => match self.norm {
            // A loop for each, since one that asks which it is does not fill SIMD lanes.
            Norm::Squares => totals(Norm::Squares, &self.terms, columns, self.gap),
            Norm::Sum => totals(Norm::Sum, &self.terms, columns, self.gap),
            Norm::Largest => totals(Norm::Largest, &self.terms, columns, self.gap),
        });
        let nodes = tree.nodes.get(start..tree.nodes.len().min(start + LEAF))?;
        let mut keys = [u64::MAX; LEAF];
        for ((key, &node), total) in keys.iter_mut().zip(nodes).zip(totals) {
            *key = Rated::new(node, total).0;
        }
        if let Some(least) = least_from(&keys, 0).filter(|&key| limit == f32::INFINITY || Rated(key).rating() <= limit)
        {
            self.members.push(Reverse((least, self.opened.len() as u32)));
            self.opened.push(keys);
        }
        Ok(())
    }
}

#[inline(always)]
fn totals(norm: Norm, terms: &[(usize, f32, f32)], columns: &[[f32; LEAF]], gap: f32) -> [f32; LEAF] {
    let mut totals = [0.0; LEAF];
    for &(column, own, factor) in terms {
        for (total, &distance) in totals.iter_mut().zip(&columns[column]) {
            let is_gap = matches!(norm, Norm::Largest) && distance == gap;
            *total = norm.add(*total, if is_gap { 0.0 } else { (distance - own).abs() * factor });
        }
    }
    totals
}

/// The least key that is not below `floor`. Spare places hold the largest that there is.
fn least_from(keys: &[u64; LEAF], floor: u64) -> Option<u64> {
    let excess = dispatch!(Level::new(), _ => keys.iter().map(|key| key.wrapping_sub(floor)).fold(u64::MAX, u64::min));
    excess.checked_add(floor).filter(|&key| key < u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_over_base_and_tail_gives_every_node_in_sorted_order() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for (len, p) in [(0, 3), (1, 1), (33, 0), (500, 5), (700, 2)] {
            let mut graph = Graph::new(crate::graph::VectorShape { chosen: p, columns: p });
            let vectors: Vec<Vec<f32>> =
                (0..=len).map(|_| (0..p).map(|_| f32::from(rng.u8(0..20))).collect()).collect();
            for (count, vector) in vectors[1..].iter().enumerate() {
                graph.push(vector, &[]).unwrap();
                if count == len / 2 {
                    graph.fold().unwrap()
                } else if count % 37 == 0 {
                    graph.index_tail().unwrap()
                }
            }
            graph.index_tail().unwrap();
            for norm in [Norm::Squares, Norm::Sum, Norm::Largest] {
                let mut walk =
                    Walk::new(&graph, norm, (0..p).map(|column| (column, vectors[0][column], 0.5)).collect());
                let walked: Vec<_> = std::iter::from_fn(|| walk.next().unwrap()).collect();
                let value = |vector: &[f32]| {
                    vector.iter().zip(&vectors[0]).fold(0.0, |total, (a, b)| norm.add(total, (a - b).abs() * 0.5))
                };
                let mut sorted: Vec<_> =
                    vectors[1..].iter().zip(0..).map(|(vector, node)| Rated::new(node, value(vector))).collect();
                sorted.sort_unstable();
                assert_eq!(walked, sorted);
            }
        }
    }
}
