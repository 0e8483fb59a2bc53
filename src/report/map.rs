//! The t-SNE map, from each dot's nearest other dots.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use bhtsne::{Neighbor, tSNE};
use rayon::prelude::*;

use super::picture::range;
use crate::error::Result;
use crate::eval::Truth;
use crate::graph::{Graph, Link, NEAR};

/// The map is a grid with so many cells a side, and no two dots share one.
pub const SIDE: u16 = 2048;
const PERPLEXITY: usize = 30;
/// A map with fewer dots than this is drawn as a circle.
const DOTS_PER_PERPLEXITY: usize = 8;

/// For each dot, the numbers of its nearest dots and their distances, nearest first.
type Neighbors = Vec<Vec<(usize, f32)>>;

fn most_neighbors(dots: usize) -> usize {
    3 * PERPLEXITY.min(dots / DOTS_PER_PERPLEXITY)
}

pub fn true_neighbors(truth: &Truth, dots: &[usize]) -> Neighbors {
    let of = |&dot: &usize| {
        let nearest = truth.ranking_among(dot, most_neighbors(dots.len()), dots.iter().copied());
        let number = |place| dots.partition_point(|&other| other < place);
        nearest.into_iter().map(|place| (number(place), truth.scale.distance(truth.row(dot)[place]))).collect()
    };
    dots.par_iter().map(of).collect()
}

/// Estimates the neighbours from the links alone. Each node belongs to the dot that is nearest along links,
/// and two dots are neighbours where a link joins their nodes.
pub fn linked(graph: &Graph, truth: &Truth, dots: &[usize]) -> Result<Neighbors> {
    let mut owners: Vec<Option<(usize, f32)>> = vec![None; graph.len()];
    let mut waiting = BinaryHeap::new();
    for (dot, &place) in dots.iter().enumerate() {
        owners[truth.objects.nodes[place] as usize] = Some((dot, 0.0));
        waiting.push(Reverse(Link { node: truth.objects.nodes[place], distance: 0.0 }.key()));
    }
    let mut members = vec![vec![]; dots.len()];
    while let Some(Link { node, distance }) = waiting.pop().map(|key| Link::from_key(key.0)) {
        let Some((dot, _)) = owners[node as usize].filter(|&(_, least)| least == distance) else { continue };
        members[dot].push((node, distance));
        for link in graph.links(node)?.map(|link| Link { distance: distance + link.distance, ..link }) {
            let Some(owner) = owners.get_mut(link.node as usize) else { continue };
            if owner.is_none_or(|(_, least)| link.distance < least) {
                *owner = Some((dot, link.distance));
                waiting.push(Reverse(link.key()));
            }
        }
    }
    let count = most_neighbors(dots.len()).min(NEAR);
    let of = |(dot, members): (usize, &Vec<(u32, f32)>)| {
        let mut paths = vec![];
        for &(node, distance) in members {
            let path = |link: Link| {
                owners.get(link.node as usize)?.map(|(other, rest)| (other, distance + link.distance + rest))
            };
            paths.extend(graph.links(node)?.filter_map(path));
        }
        paths.sort_by(|a, b| a.1.total_cmp(&b.1));
        // t-SNE needs the same number of neighbours for every dot, so other dots fill the list, from far away.
        let far = paths.last().map_or(1.0, |path| (3.0 * path.1).clamp(f32::MIN_POSITIVE, f32::MAX));
        let others = (1..dots.len()).map(|step| ((dot + step) % dots.len(), far));
        let mut seen = HashSet::from([dot]);
        Ok(paths.into_iter().chain(others).filter(|path| seen.insert(path.0)).take(count).collect())
    };
    members.par_iter().enumerate().map(of).collect()
}

/// A cell for each dot.
pub fn cells(neighbors: Neighbors, seed: u64) -> Vec<[u16; 2]> {
    let positions = positions(neighbors, seed);
    let ranges = [0, 1].map(|axis| range(positions.iter().map(|at| at[axis])));
    // How far along a spiral around each cell the free ones start.
    let mut steps = HashMap::<[i32; 2], u32>::new();
    let mut taken = HashSet::new();
    let place = |at: &[f64; 2]| {
        let wanted = [0, 1].map(|axis| {
            let (low, high) = ranges[axis];
            let share = (at[axis] - low) / (high - low);
            (if share.is_finite() { share } else { 0.5 } * f64::from(SIDE)) as i32
        });
        let step = steps.entry(wanted).or_default();
        loop {
            let radius = 0.6 * f64::from(*step).sqrt();
            let (sin, cos) = (2.4 * f64::from(*step)).sin_cos();
            let cell = [(0, cos), (1, sin)]
                .map(|(axis, share)| (wanted[axis] + (radius * share).round() as i32).clamp(0, SIDE.into()) as u16);
            *step += 1;
            if taken.insert(cell) {
                return cell;
            }
        }
    };
    positions.iter().map(place).collect()
}

fn positions(neighbors: Neighbors, seed: u64) -> Vec<[f64; 2]> {
    let n = neighbors.len();
    let perplexity = neighbors[0].len() / 3;
    if perplexity == 0 {
        return (0..n).map(|dot| (dot as f64 / n as f64 * std::f64::consts::TAU).sin_cos().into()).collect();
    }
    let scaled = |row: Vec<(usize, f32)>| {
        // t-SNE sets a scale for each point anyway. This one keeps its search for it in range.
        let farthest = f64::from(row[row.len() - 1].1.clamp(f32::MIN_POSITIVE, f32::MAX));
        let neighbor = |(index, distance)| Neighbor { index, distance: (f64::from(distance) / farthest).min(1.0) };
        row.into_iter().map(neighbor).collect()
    };
    let rows: Vec<Vec<_>> = neighbors.into_iter().map(scaled).collect();
    let mut rng = fastrand::Rng::with_seed(seed);
    let start: Vec<_> = (0..2 * n).map(|_| (rng.f64() - 0.5) * 1e-3).collect();
    let dots = vec![(); n];
    let embed = || {
        let mut map: tSNE<'_, f64, (), 2> = tSNE::new(&dots);
        let learning_rate = (n as f64 / 12.0).max(20.0);
        map.perplexity(perplexity as f64).epochs(750).learning_rate(learning_rate).initial_embedding(start.clone());
        map.barnes_hut_with_neighbors(0.5, &rows).embedding()
    };
    // On one thread its sums have one order, and so the seed gives one map.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let flat = if let Ok(pool) = pool { pool.install(embed) } else { embed() };
    flat.as_chunks().0.to_vec()
}
