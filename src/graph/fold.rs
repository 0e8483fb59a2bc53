//! Folds the tail into a new base.
//!
//! The result depends only on the edges ever offered, and not on when earlier folds happened.
//! That is what lets `verify` and `repair` derive the read files from the log.

use rayon::prelude::*;

use super::{Base, Graph, Link, NEAR, Tree, scales};
use crate::error::Result;
use crate::format::room_for;

/// Links back to nodes that count this one among their nearest. An outlier is among nobody's
/// nearest, and no search would reach it without them.
const BACK: usize = 24;

impl Graph {
    pub fn fold(&mut self) -> Result<()> {
        let (len, width) = (self.len(), self.width());
        let (mut near, mut points) = (room_for(len * NEAR), room_for(len * width));
        near.resize(len * NEAR, Link { node: 0, distance: 0.0 });
        points.resize(len * width, 0.0);
        let rows = near.par_chunks_mut(NEAR).zip(points.par_chunks_mut(width)).enumerate();
        let counts = rows.map(|(node, (near, point))| {
            let links = self.near_links(node as u32)?;
            near[..links.len()].copy_from_slice(&links);
            point[..self.shape.columns].copy_from_slice(self.point(node as u32)?.vector);
            point[self.shape.columns..].copy_from_slice(&scales(&links));
            Ok(links.len() as u8)
        });
        let counts = counts.collect::<Result<Vec<_>>>()?;
        *self = Self { removed: std::mem::take(&mut self.removed), ..Self::new(self.shape) };

        let near_of = |node: usize| &near[node * NEAR..][..counts[node].into()];
        let last_keys: Vec<_> = (0..len).map(|node| near_of(node).get(NEAR - 1).map_or(u64::MAX, Link::key)).collect();
        let last_keys = &last_keys;
        // Each is the end that lacks the link, its rank at the other end, and that other end.
        let mut unreturned: Vec<(u32, u8, u32)> = (0..len as u32)
            .into_par_iter()
            .flat_map_iter(|node| {
                let lacks = move |link: &Link| Link { node, ..*link }.key() > last_keys[link.node as usize];
                near_of(node as usize)
                    .iter()
                    .zip(0..)
                    .filter(move |(link, _)| lacks(link))
                    .map(move |(link, rank)| (link.node, rank, node))
            })
            .collect();
        unreturned.par_sort_unstable();

        let mut groups = unreturned.chunk_by(|a, b| a.0 == b.0).peekable();
        let (mut links, mut link_starts) = (room_for(near.len() + unreturned.len().min(len * BACK)), vec![0]);
        for node in 0..len {
            links.extend(near_of(node));
            let start = links.len();
            let back = groups.next_if(|group| group[0].0 as usize == node).unwrap_or_default().iter().take(BACK);
            links.extend(back.map(|&(_, rank, from)| Link { node: from, ..near_of(from as usize)[usize::from(rank)] }));
            links[start..].sort_unstable_by_key(Link::key);
            link_starts.push(links.len() as u64);
        }
        let tree = Tree::over(&points, width, self.shape.chosen, 0);
        self.base = Base { len, points: points.into(), links: links.into(), link_starts: link_starts.into(), tree };
        Ok(())
    }

    /// The nearest of all links that a node has been offered.
    pub fn near_links(&self, node: u32) -> Result<Vec<Link>> {
        let mut links: Vec<_> = self.links(node)?.collect();
        links.sort_by_key(Link::key);
        links.dedup_by_key(|link| link.node);
        links.truncate(NEAR);
        if links.iter().any(|link| link.node as usize >= self.len()) { Err(self.no_such_node()) } else { Ok(links) }
    }

    /// For each node of a folded graph, its edges to earlier nodes. Pushing the nodes with these
    /// edges, and folding, gives the same graph.
    pub fn edges_by_later_end(&self) -> Result<Vec<Vec<Link>>> {
        let mut edges = vec![vec![]; self.len()];
        for node in 0..self.len() as u32 {
            for &link in self.base_links(node)?.iter().take(NEAR) {
                let (later, earlier) = (node.max(link.node), node.min(link.node));
                let list: &mut Vec<Link> = edges.get_mut(later as usize).ok_or_else(|| self.no_such_node())?;
                // A later node's turn comes last, so this looks through few entries, hubs aside.
                if node != later || !list.iter().take(8 * NEAR).any(|held| held.node == earlier) {
                    list.push(Link { node: earlier, ..link });
                }
            }
        }
        edges.par_iter_mut().for_each(|list| {
            list.sort_unstable_by_key(Link::key);
            list.dedup_by_key(|link| link.node);
            list.shrink_to_fit();
        });
        Ok(edges)
    }
}
