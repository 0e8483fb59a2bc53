//! The distances from a query that can be replayed: a probe, a scan, or a blend of scans.

use super::probe::Probe;
use crate::graph::Link;

pub(super) enum Row<'a> {
    Probe(&'a Probe),
    Scan(&'a [f32]),
    Blend(Blend<'a>),
}

/// A weighted sum of scans, with weights that add up to 1, plus an offset.
///
/// Among points in space such a sum of squared distances is the squared distance from another point,
/// and the offset moves that point away from all data. Under other measures it is a fair stand-in.
pub(super) struct Blend<'a> {
    pub parts: Vec<(&'a [f32], f64)>,
    pub offset: f64,
    /// Whether the squares are summed, as befits a metric.
    pub squares: bool,
}

fn cell(scan: &[f32], node: u32) -> f32 {
    scan.get(node as usize).copied().unwrap_or(f32::INFINITY)
}

impl Blend<'_> {
    fn horizon(&self) -> u32 {
        self.parts.iter().map(|part| part.0.len() as u32).min().unwrap_or(0)
    }

    /// Without the offset, and `None` where a part does not know the node.
    fn sum(&self, node: u32) -> Option<f64> {
        let power = |distance: f64| if self.squares { distance * distance } else { distance };
        let terms = self.parts.iter().map(|&(scan, weight)| weight * power(cell(scan, node).into()));
        Some(terms.sum::<f64>()).filter(|sum| sum.is_finite())
    }

    /// The least and the mean of the sums.
    pub fn range(&self) -> Option<(f64, f64)> {
        let sums = (0..self.horizon()).filter_map(|node| self.sum(node));
        let (least, total, count) =
            sums.fold((f64::MAX, 0.0, 0.0), |so_far, sum| (sum.min(so_far.0), so_far.1 + sum, so_far.2 + 1.0));
        (count > 0.0).then(|| (least, total / count))
    }
}

impl Row<'_> {
    /// The nodes that there were when it was measured.
    pub fn horizon(&self) -> u32 {
        match self {
            Self::Probe(probe) => probe.horizon,
            Self::Scan(scan) => scan.len() as u32,
            Self::Blend(blend) => blend.horizon(),
        }
    }

    /// Infinite where it is not known.
    pub fn distance(&self, node: u32) -> f32 {
        match self {
            Self::Probe(probe) if probe.node == Some(node) => 0.0,
            Self::Probe(probe) => probe.known.get(&node).copied().unwrap_or(f32::INFINITY),
            Self::Scan(scan) => cell(scan, node),
            Self::Blend(blend) => blend.sum(node).map_or(f32::INFINITY, |sum| {
                let sum = (sum + blend.offset).max(0.0);
                (if blend.squares { sum.sqrt() } else { sum }) as f32
            }),
        }
    }

    /// The `count` nearest of the wanted nodes, in order, as far as they are known.
    pub fn nearest(&self, count: usize, is_wanted: impl Fn(u32) -> bool) -> Vec<Link> {
        let (horizon, link) = (self.horizon(), |node| Link { node, distance: self.distance(node) });
        let mut links: Vec<_> = match self {
            Self::Probe(probe) => {
                let nodes = probe.known.keys().copied().filter(|&node| Some(node) != probe.node).chain(probe.node);
                nodes.map(link).filter(|link| link.distance <= probe.radius && link.node < horizon).collect()
            }
            _ => (0..horizon).map(link).collect(),
        };
        links.retain(|link| link.distance.is_finite() && is_wanted(link.node));
        if links.len() > count {
            links.select_nth_unstable_by_key(count, Link::key);
            links.truncate(count);
        }
        links.sort_unstable_by_key(Link::key);
        links.shrink_to_fit();
        links
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blend_of_points_is_a_point() {
        let points = [[0.0, 0.0], [4.0, 0.0], [0.0, 3.0], [7.0, 7.0], [-2.0, 5.0f32]];
        let scan = |from: [f32; 2]| points.map(|to| (from[0] - to[0]).hypot(from[1] - to[1]));
        let (a, b, expected) = (scan(points[1]), scan(points[2]), scan([6.0, -1.5]));
        // 1.5 a - 0.5 b, whose sums fall short by 1.5 * 0.5 * |a - b|^2.
        let row = Row::Blend(Blend { parts: vec![(&a, 1.5), (&b, -0.5)], offset: 18.75, squares: true });
        assert!((0..5).all(|node| (row.distance(node) - expected[node as usize]).abs() < 1e-4));
        assert_eq!(row.distance(5), f32::INFINITY);
        assert_eq!(row.nearest(2, |node| node != 0).iter().map(|link| link.node).collect::<Vec<_>>(), [1, 2]);
    }
}
