//! Folds the tail into a new base.
//!
//! The result depends only on the edges ever offered, and not on when earlier folds happened.
//! That is what lets `verify` and `repair` derive the read files from the log.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Base, Graph, Link, NEAR, Tree, scales};
use crate::error::Result;
use crate::format::zeros;

/// Links back to nodes that count this one among their nearest. An outlier is among nobody's
/// nearest, and no search would reach it without them.
const BACK: usize = 24;

impl Graph {
    pub fn fold(&mut self) -> Result<()> {
        let len = self.len();
        let width = self.width();
        let mut near = zeros::<Link>(len * NEAR);
        let mut points = zeros(len * width);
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

        let (links, link_starts) = with_back_links(len, |node| &near[node * NEAR..][..counts[node].into()]);
        drop(near);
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

/// Each node's near links and then its back links, and where each node's links start.
fn with_back_links<'a>(len: usize, near_of: impl Fn(usize) -> &'a [Link] + Sync) -> (Vec<Link>, Vec<u64>) {
    let last_keys: Vec<_> =
        (0..len).into_par_iter().map(|node| near_of(node).get(NEAR - 1).map_or(u64::MAX, Link::key)).collect();
    // A counting sort of the links that are not returned, by the end that lacks them. Their order there is of no account.
    let counts: Vec<_> = (0..len).map(|_| AtomicU32::new(0)).collect();
    let unreturned_of = |node: u32| {
        let last_keys = &last_keys;
        let is_lacking = move |link: &Link| Link { node, ..*link }.key() > last_keys[link.node as usize];
        let ranked = near_of(node as usize).iter().zip(0u64..).filter(move |(link, _)| is_lacking(link));
        let counts = &counts;
        ranked.map(move |(link, rank)| {
            (link.node, counts[link.node as usize].fetch_add(1, Relaxed), rank << 32 | u64::from(node))
        })
    };
    let unreturned = (0..len as u32).into_par_iter().flat_map_iter(unreturned_of).collect_vec_list();
    let count = |node: usize| counts[node].load(Relaxed) as usize;
    let starts = running_sums((0..len).map(count));
    let link_starts = running_sums((0..len).map(|node| near_of(node).len() + count(node).min(BACK)));
    // Each is the link's rank at the end that has it, above that end.
    let offers: Vec<_> = (0..starts[len] as usize).into_par_iter().map(|_| AtomicU64::new(0)).collect();
    unreturned.into_par_iter().flatten().for_each(|(node, turn, offer)| {
        offers[starts[node as usize] as usize + turn as usize].store(offer, Relaxed);
    });

    let mut links = zeros::<Link>(link_starts[len] as usize);
    let mut rest = &mut links[..];
    let rows: Vec<_> = link_starts.windows(2).filter_map(|at| rest.split_off_mut(..(at[1] - at[0]) as usize)).collect();
    rows.into_par_iter().enumerate().for_each_init(Vec::new, |best, (node, row)| {
        let (near, back) = row.split_at_mut(near_of(node).len());
        near.copy_from_slice(near_of(node));
        best.clear();
        best.extend(offers[starts[node] as usize..starts[node + 1] as usize].iter().map(|offer| offer.load(Relaxed)));
        if best.len() > BACK {
            best.select_nth_unstable(BACK);
        }
        for (link, &offer) in back.iter_mut().zip(&*best) {
            *link = Link { node: offer as u32, ..near_of(offer as u32 as usize)[(offer >> 32) as usize] };
        }
        back.sort_unstable_by_key(Link::key);
    });
    (links, link_starts)
}

/// From 0 to the whole sum.
fn running_sums(counts: impl Iterator<Item = usize>) -> Vec<u64> {
    let sums = counts.scan(0, |sum, count| {
        *sum += count as u64;
        Some(*sum)
    });
    std::iter::once(0).chain(sums).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::VectorShape;

    #[test]
    fn the_links_are_the_nearest_offered_and_the_best_ranked_of_those_not_returned() {
        const LEN: usize = 400;
        let rng = &mut fastrand::Rng::with_seed(1);
        // The first nodes are near to all, and many lengths tie.
        let edges = |node: usize| {
            let others = (0..node as u32).filter(|&other| other < 3 || (other + node as u32).is_multiple_of(5));
            let link = |other| Link { node: other, distance: rng.u8(..if other < 3 { 3 } else { 40 }).into() };
            others.map(link).collect::<Vec<_>>()
        };
        let edges: Vec<_> = (0..LEN).map(edges).collect();
        let mut near = edges.clone();
        for (node, links) in (0..).zip(&edges) {
            links.iter().for_each(|link| near[link.node as usize].push(Link { node, ..*link }));
        }
        for links in &mut near {
            links.sort_by_key(Link::key);
            links.truncate(NEAR);
        }
        for together in [1, 150] {
            let mut graph = Graph::new(VectorShape::default());
            for batch in edges.chunks(together) {
                graph.extend(batch.iter().map(|edges| (&[][..], &edges[..]))).unwrap();
                if graph.len().is_multiple_of(50) || graph.len() == LEN {
                    graph.fold().unwrap();
                }
            }
            for (node, own) in (0..).zip(&near) {
                let is_lacking = |from: &u32| own.iter().all(|link| link.node != *from);
                let rank = |from: u32| Some((near[from as usize].iter().position(|link| link.node == node)?, from));
                let mut ranks: Vec<_> = (0..LEN as u32).filter(is_lacking).filter_map(rank).collect();
                ranks.sort();
                assert!(node > 0 || ranks.len() > BACK);
                let back =
                    ranks.iter().take(BACK).map(|&(rank, from)| Link { node: from, ..near[from as usize][rank] });
                let mut back: Vec<_> = back.collect();
                back.sort_by_key(Link::key);
                assert_eq!(graph.links(node).unwrap().collect::<Vec<_>>(), [&own[..], &back].concat());
            }
        }
    }
}
