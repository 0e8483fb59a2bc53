//! Orders the objects around a query by diffusion over their links.
//!
//! An object's *relevance* is the chance that a walk from it, along the links and by their weights, reaches
//! the query before it gives up or strays. So what is joined to the query by many short steps comes before what is
//! near by chance. The walks stay within a pool around the query, and cost no call.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::visited::Visited;
use crate::error::Result;
use crate::graph::{Link, NEAR};
use crate::least::least_by_key;
use crate::measure::{Node, Value};

/// The links that a walk takes, and those that count in full if both ends have them.
const TAKEN: usize = 16;
const CLOSE: usize = 8;
const LOOSE_WEIGHT: f32 = 0.1;
/// A link's weight falls as a Gaussian of this width, in mean link lengths of its denser end.
const WIDTH: f32 = 0.75;
/// The chance that a walk takes another step.
const DAMPING: f32 = 0.98;
/// The pool has five times the answer's length, within these bounds.
const POOL: [usize; 2] = [64, 512];
const STEPS: usize = 20;

/// The lengths of a node's links: their mean, and that of the last one that is close or is taken.
#[derive(Clone, Copy)]
struct Surroundings {
    mean: f32,
    close: f32,
    taken: f32,
}

impl Surroundings {
    fn of(links: &[Link]) -> Self {
        let links = &links[..links.len().min(NEAR)];
        let length = |rank: usize| links.get(rank - 1).or(links.last()).map_or(0.0, |link| link.distance);
        Self {
            mean: links.iter().map(|link| link.distance / links.len() as f32).sum(),
            close: length(CLOSE),
            taken: length(TAKEN),
        }
    }

    fn nearness(self, other: Self, distance: f32) -> f32 {
        let steps = if distance == 0.0 { 0.0 } else { distance / self.mean.min(other.mean) / WIDTH };
        (-steps * steps).exp().max(1e-12)
    }

    fn weight(self, other: Self, distance: f32) -> f32 {
        self.nearness(other, distance) * if distance <= self.close.min(other.close) { 1.0 } else { LOOSE_WEIGHT }
    }
}

struct Member {
    node: u32,
    around: Surroundings,
    links: Vec<Link>,
}

/// The nodes that may be in a re-ranked answer of `k`, each with its relevance; the highest first, then the nearest.
pub(super) fn reranked(visited: &Visited<'_>, k: usize) -> Result<Vec<(u32, f32)>> {
    let measured = least_by_key(visited.seen.clone(), 4 * POOL[1], Link::key);
    let mut best = visited.best();
    best.sort_unstable_by_key(|found| (found.value.ordinal(), found.node));
    let plain: Vec<_> = best.iter().map(|found| found.node).collect();
    let links_of = |node| {
        let mut links: Vec<_> = visited.graph.links(node)?.filter(|link| visited.is_visible(link.node)).collect();
        links.sort_by_key(Link::key);
        links.dedup_by_key(|link| link.node);
        Ok(links)
    };
    let mut all: FxHashMap<_, _> = plain.iter().map(|&node| (node, 0.0)).collect();
    let pool = relevances(&measured, &plain[..plain.len().min(k)], links_of)?;
    all.extend(pool.into_iter().filter(|&(node, relevance)| relevance > 0.0 && visited.admits(node)));
    let mut all: Vec<_> = all.into_iter().collect();
    all.sort_by_cached_key(|&(node, relevance)| {
        (Reverse(relevance.to_bits()), visited.value(node).map_or(u32::MAX, Value::ordinal), node)
    });
    Ok(all)
}

/// The relevance of each node in the pool, from 0 to 1. `measured` is what is known of the query, nearest
/// first; `answer` is its plain answer; `links_of` gives a node's links, nearest first.
fn relevances(
    measured: &[Link],
    answer: &[u32],
    links_of: impl Fn(u32) -> Result<Vec<Link>>,
) -> Result<Vec<(u32, f32)>> {
    let query = Surroundings::of(measured);
    let size = (5 * answer.len()).clamp(POOL[0], POOL[1]);
    let seeds = measured.iter().take(TAKEN).map(|link| link.node).chain(answer.iter().copied().take(size / 2));
    let (pool, places) = gathered(query, measured, seeds, size, links_of)?;

    // A query far from everything would have no weight left, or only that to outliers.
    let least_mean = measured.first().map_or(0.0, |link| link.distance);
    let mut direct = vec![0.0; pool.len()];
    for (link, &place) in measured.iter().filter_map(|link| Some((link, places.get(&link.node)?))) {
        let own = pool[place].around;
        if link.distance <= own.taken.max(query.taken) {
            direct[place] = query.weight(Surroundings { mean: own.mean.max(least_mean), ..own }, link.distance);
        }
    }
    let mut degrees = direct.clone();
    let mut edges = vec![];
    for (place, Member { node, around, links }) in pool.iter().enumerate() {
        for link in links.iter().take(TAKEN) {
            match places.get(&link.node).map(|&other| (other, &pool[other])) {
                None => degrees[place] += LOOSE_WEIGHT * around.nearness(*around, link.distance),
                Some((other, end)) if other > place || end.links.iter().take(TAKEN).all(|back| back.node != *node) => {
                    let weight = around.weight(end.around, link.distance);
                    [place, other].into_iter().for_each(|end| degrees[end] += weight);
                    edges.push((place, other, f64::from(weight)));
                }
                Some(_) => {}
            }
        }
    }
    let chances = solved(&degrees, &edges, &direct);
    // A near copy is at least as relevant as its direct link says.
    Ok(pool
        .iter()
        .zip(chances)
        .zip(direct)
        .map(|((member, chance), direct)| (member.node, (chance as f32).max(direct).min(1.0)))
        .collect())
}

/// The seeds, and then the nodes that most of a walk from the query flows into; and each one's place.
fn gathered(
    query: Surroundings,
    measured: &[Link],
    mut seeds: impl Iterator<Item = u32>,
    size: usize,
    links_of: impl Fn(u32) -> Result<Vec<Link>>,
) -> Result<(Vec<Member>, FxHashMap<u32, usize>)> {
    let mut pool = Vec::with_capacity(size);
    let mut places = FxHashMap::default();
    let mut flows = FxHashMap::<Node, f32>::default();
    let mut waiting = BinaryHeap::new();
    let mut from = (1.0, query, &measured[..measured.len().min(TAKEN)]);
    while pool.len() < size {
        let (flow, around, links) = from;
        let weights: Vec<_> = links.iter().map(|link| around.weight(around, link.distance)).collect();
        let share = flow / weights.iter().sum::<f32>();
        for (link, weight) in links.iter().zip(&weights).filter(|(link, _)| !places.contains_key(&link.node)) {
            let flow = flows.entry(link.node).or_default();
            *flow += share * weight;
            waiting.push((flow.to_bits(), link.node));
        }
        let mut next = seeds.by_ref().chain(std::iter::from_fn(|| waiting.pop().map(|(_, node)| node)));
        let Some(node) = next.find(|node| !places.contains_key(node)) else { break };
        let links = links_of(node)?;
        let around = Surroundings::of(&links);
        places.insert(node, pool.len());
        pool.push(Member { node, around, links });
        from = (flows.get(&node).copied().unwrap_or(0.0), around, &pool[pool.len() - 1].links);
    }
    Ok((pool, places))
}

/// Solves (degrees / damping - weights) chances = direct, by conjugate gradients on the degrees' scale.
fn solved(degrees: &[f32], edges: &[(usize, usize, f64)], direct: &[f32]) -> Vec<f64> {
    let diagonal: Vec<_> = degrees.iter().map(|degree| f64::from(degree / DAMPING).max(1e-30)).collect();
    let mut rest: Vec<_> = direct.iter().copied().map(f64::from).collect();
    let [mut chances, mut direction, mut image] = [(); 3].map(|()| vec![0.0; rest.len()]);
    let mut last_error = f64::INFINITY;
    for _ in 0..STEPS {
        let error: f64 = rest.iter().zip(&diagonal).map(|(rest, diagonal)| rest * rest / diagonal).sum();
        if error < 1e-60 {
            break;
        }
        for place in 0..rest.len() {
            direction[place] = rest[place] / diagonal[place] + error / last_error * direction[place];
            image[place] = diagonal[place] * direction[place];
        }
        for &(a, b, weight) in edges {
            image[a] -= weight * direction[b];
            image[b] -= weight * direction[a];
        }
        let length = error / direction.iter().zip(&image).map(|(a, b)| a * b).sum::<f64>();
        for place in 0..rest.len() {
            chances[place] += length * direction[place];
            rest[place] -= length * image[place];
        }
        last_error = error;
    }
    chances
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_solution_is_what_walks_come_to() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let direct: Vec<_> = (0..40).map(|place| if place < 5 { rng.f32() } else { 0.0 }).collect();
        let edges: Vec<_> =
            (0..200).map(|edge| (edge % 40, (edge + rng.usize(1..40)) % 40, f64::from(rng.f32()))).collect();
        let (mut degrees, mut chances) = (direct.clone(), vec![0.0; 40]);
        edges.iter().for_each(|&(a, b, weight)| [a, b].into_iter().for_each(|end| degrees[end] += weight as f32));
        for _ in 0..2000 {
            let mut sums: Vec<_> = direct.iter().copied().map(f64::from).collect();
            edges.iter().for_each(|&(a, b, weight)| {
                [(a, b), (b, a)].into_iter().for_each(|(a, b)| sums[a] += weight * chances[b])
            });
            chances = sums.iter().zip(&degrees).map(|(sum, degree)| sum * f64::from(DAMPING / degree)).collect();
        }
        assert!(solved(&degrees, &edges, &direct).iter().zip(chances).all(|(a, b)| (a - b).abs() < 1e-4 && b > 0.05));
    }
}
