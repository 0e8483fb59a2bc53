//! What a search walks: each node's vantage vector and links, and a tree over the vectors.
//!
//! Nodes are numbered in the order that they were linked in. Most are in an immutable *base*,
//! which may be mapped from a file. The newest are in a *tail* in memory, until the two are folded.

mod fold;
mod gained;
mod link;
mod nodes;
mod tree;

pub(crate) use link::{Link, Rated};
pub(crate) use nodes::Nodes;
pub(crate) use tree::{Norm, Walk};

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::format::{CheckedFile, Column, ColumnWriter, prefetch};
use crate::measure::Node;
use gained::Gained;
use tree::Tree;

/// A node links to this many of the nearest that it was ever measured against.
pub(crate) const NEAR: usize = 32;
/// The link whose length stands for the scale around a node.
const TYPICAL_LINK: usize = 10;
/// Values that follow a node's vector in its row: its typical link and its reach.
const SCALES: usize = 2;

/// The columns of a vector. The first are the distances to the `chosen` vantage objects, which a query measures too
/// and the tree is made of. The others are those to the *reference objects*, which are drawn at random. A query uses
/// those columns without measuring them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct VectorShape {
    pub chosen: usize,
    pub columns: usize,
}

/// A node's place among the others.
#[derive(Clone, Copy)]
pub(crate) struct Point<'a> {
    pub vector: &'a [f32],
    /// The length of its tenth link.
    pub typical: f32,
    /// The length of its last near link: what it does not link to is likely to be farther.
    pub reach: f32,
}

#[derive(Clone, Default)]
struct Base {
    len: usize,
    points: Column<f32>,
    /// Each node's near links, then those back to nodes that have it as a near link; by distance.
    links: Column<Link>,
    link_starts: Column<u64>,
    tree: Tree,
}

#[derive(Clone, Default)]
pub(crate) struct Graph {
    pub shape: VectorShape,
    base: Base,
    tail_len: usize,
    tail_points: Vec<f32>,
    gained: Gained,
    /// Each tree is more than twice as large as the next.
    tail_trees: Vec<Tree>,
    /// Removed nodes keep their number, and are passed over, until the index is compacted.
    pub removed: Nodes,
}

impl Graph {
    pub fn new(shape: VectorShape) -> Self {
        Self { shape, ..Self::default() }
    }

    /// Maps the base from a file.
    pub fn open(file: &Arc<CheckedFile>, shape: VectorShape) -> Result<Self> {
        let points: Column<f32> = file.column("points")?;
        let len = points.len() / (shape.columns + SCALES);
        let removed = Nodes::from_words(file.column::<u64>("removed")?.all()?.to_vec());
        let tree = Tree {
            nodes: file.column("tree.nodes")?,
            leaves: file.column("tree.leaves")?,
            boxes: file.column("tree.boxes")?,
        };
        if tree.nodes.len() != len || removed.len() > len {
            return Err(points.fault("its columns differ in length"));
        }
        Ok(Self {
            base: Base { len, points, links: file.column("links")?, link_starts: file.column("links.starts")?, tree },
            removed,
            ..Self::new(shape)
        })
    }

    /// Writes a graph that has been folded.
    pub fn write(&self, file: &mut ColumnWriter) -> Result<()> {
        let Base { points, links, link_starts, tree, .. } = &self.base;
        file.add("points", points.all()?)?;
        file.add("links", links.all()?)?;
        file.add("links.starts", link_starts.all()?)?;
        file.add("removed", &self.removed.words)?;
        file.add("tree.nodes", tree.nodes.all()?)?;
        file.add("tree.leaves", tree.leaves.all()?)?;
        file.add("tree.boxes", tree.boxes.all()?)
    }

    /// All nodes, removed ones included.
    pub fn len(&self) -> usize {
        self.base.len + self.tail_len
    }

    pub fn tail_len(&self) -> usize {
        self.tail_len
    }

    /// The numbers that are stored for each node.
    fn width(&self) -> usize {
        self.shape.columns + SCALES
    }

    pub fn live_len(&self) -> usize {
        self.len() - self.removed.len()
    }

    pub fn live(&self) -> impl Iterator<Item = u32> {
        (0..self.len() as u32).filter(|&node| !self.removed.contains(node))
    }

    #[inline(always)]
    pub fn point(&self, node: u32) -> Result<Point<'_>> {
        let columns = self.shape.columns;
        let width = self.width();
        let row = match (node as usize).checked_sub(self.base.len) {
            None => self.base.points.row(node as usize, width)?,
            Some(index) => {
                self.tail_points.get(index * width..(index + 1) * width).ok_or_else(|| self.no_such_node())?
            }
        };
        Ok(Point { vector: &row[..columns], typical: row[columns], reach: row[columns + 1] })
    }

    /// Says that these nodes' [points](Self::point) are soon to be read.
    #[inline(always)]
    pub fn expect_points(&self, nodes: &[u32]) {
        let base = self.base.points.unchecked_bytes();
        let width = self.width() * size_of::<f32>();
        let tail: &[u8] = bytemuck::cast_slice(&self.tail_points);
        for &node in nodes {
            let start = node as usize * width;
            let (rows, start) = start.checked_sub(base.len()).map_or((base, start), |start| (tail, start));
            prefetch(rows.get(start..start + width).unwrap_or_default());
        }
    }

    /// Says that a node's [`links`](Self::links) are soon to be read.
    pub fn expect_links(&self, node: u32) {
        prefetch(bytemuck::cast_slice(self.gained.of(node)));
        if (node as usize) < self.base.len
            && let Ok(&[start, end]) = self.base.link_starts.get(node as usize..node as usize + 2)
        {
            let [start, end] = [start, end].map(|link| (link as usize).saturating_mul(size_of::<Link>()));
            prefetch(self.base.links.unchecked_bytes().get(start..end).unwrap_or_default());
        }
    }

    fn no_such_node(&self) -> Error {
        self.base.links.fault("a link leads to no object")
    }

    /// The distances that the graph holds from a node: to the `vantages` that are given, and along its links.
    pub fn distances_from(&self, node: Node, vantages: &[Option<Node>]) -> Result<impl Iterator<Item = Link>> {
        let columns = vantages.iter().zip(self.point(node)?.vector);
        let columns = columns.filter_map(|(&vantage, &distance)| Some(Link { node: vantage?, distance }));
        Ok(columns.chain(self.links(node)?))
    }

    /// A node's links: those of the base, and those gained since.
    #[inline]
    pub fn links(&self, node: u32) -> Result<impl Iterator<Item = Link> + Clone> {
        self.link_lists(node).map(|[base, gained]| base.iter().chain(gained).copied())
    }

    /// The two lists of links apart, for loops that have to be quick.
    #[inline]
    pub fn link_lists(&self, node: u32) -> Result<[&[Link]; 2]> {
        Ok([self.base_links(node)?, self.gained.of(node)])
    }

    fn base_links(&self, node: u32) -> Result<&[Link]> {
        if (node as usize) < self.base.len {
            self.base.links.ragged_row(node as usize, &self.base.link_starts)
        } else {
            Ok(&[])
        }
    }

    /// Of the distances that a node has measured, those that enter its links or the other end's.
    pub fn worth_linking(&self, mut measured: Vec<Link>) -> Result<Vec<Link>> {
        measured.sort_unstable_by_key(Link::key);
        let mut edges = Vec::with_capacity(NEAR + 8);
        for (rank, link) in measured.into_iter().enumerate() {
            if rank < NEAR || link.distance < self.point(link.node)?.reach {
                edges.push(link);
            }
        }
        Ok(edges)
    }

    /// Adds nodes, each with its vector and its edges, by distance, to earlier ones.
    /// [`index_tail`](Self::index_tail) must follow before the next search.
    pub fn extend<'n>(&mut self, nodes: impl IntoIterator<Item = (&'n [f32], &'n [Link])>) -> Result<()> {
        let mut all_edges = vec![];
        for (vector, edges) in nodes {
            if vector.len() != self.shape.columns {
                return Err(self.base.points.fault("a vantage vector has the wrong length"));
            }
            all_edges.extend(edges.iter().map(|&edge| (self.len() as u32, edge)));
            self.tail_points.extend(vector.iter().chain(&scales(edges)));
            self.tail_len += 1;
        }
        self.offer(&all_edges)
    }

    pub fn push(&mut self, vector: &[f32], edges: &[Link]) -> Result<()> {
        self.extend([(vector, edges)])
    }

    /// Adds edges between nodes that are there, and returns those that are new. A pair keeps the length that it was
    /// first given, although its two directions may differ.
    pub fn connect(&mut self, node: Node, edges: &[Link]) -> Result<Vec<Link>> {
        let mut new = vec![];
        for &edge in edges {
            let holds = |from: Node, to: Node| self.links(from).map(|mut links| links.any(|link| link.node == to));
            if !holds(node, edge.node)? && !holds(edge.node, node)? {
                self.offer(&[(node, edge)])?;
                new.push(edge);
            }
        }
        Ok(new)
    }

    /// Offers each edge to both of its ends, which keep it if it is among their nearest.
    pub fn offer(&mut self, edges: &[(Node, Link)]) -> Result<()> {
        if edges.iter().any(|&(node, edge)| node.max(edge.node) as usize >= self.len()) {
            return Err(self.no_such_node());
        }
        self.gained.offer(edges);
        Ok(())
    }

    /// Puts the nodes that were pushed into a tree.
    pub fn index_tail(&mut self) -> Result<()> {
        let mut start = self.base.len + self.tail_trees.iter().map(|tree| tree.nodes.len()).sum::<usize>();
        if start < self.len() {
            let len = self.len();
            while let Some(tree) = self.tail_trees.pop_if(|tree| tree.nodes.len() <= 2 * (len - start)) {
                start -= tree.nodes.len();
            }
            let points = &self.tail_points[(start - self.base.len) * self.width()..];
            self.tail_trees.push(Tree::over(points, self.width(), self.shape.chosen, start as u32));
        }
        Ok(())
    }

    fn trees(&self) -> impl Iterator<Item = &Tree> {
        std::iter::once(&self.base.tree).chain(&self.tail_trees)
    }
}

/// The typical link and the reach, from links by distance. A node with room for more links
/// reaches everything.
fn scales(links: &[Link]) -> [f32; SCALES] {
    let typical = links.get(TYPICAL_LINK - 1).or(links.last()).map_or(0.0, |link| link.distance);
    [typical, links.get(NEAR - 1).map_or(f32::MAX, |link| link.distance)]
}
