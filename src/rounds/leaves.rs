//! Splits the objects into leaves of those that are near in the coordinates. An object looks at all targets of its
//! own leaf. Each round splits anew, so that no boundary lasts.

use fearless_simd::{f32x16, prelude::*};

use super::coordinates::{DIMENSIONS, Point};
use super::scene::Scene;
use crate::lanes::LANES;
use crate::measure::Node;

/// Looking at this many targets takes about as long as rating one object's candidates.
const MOST_TARGETS: usize = 2048;

/// Orders `objects` leaf by leaf, and returns the leaves. It cuts across the line between two random objects.
pub(super) fn split<'a>(objects: &'a mut [Node], scene: &Scene<'_>, seed: u64) -> Vec<&'a [Node]> {
    if objects.iter().filter(|&&object| scene.question.is_target(object)).count() <= MOST_TARGETS {
        return vec![objects];
    }
    let rng = &mut fastrand::Rng::with_seed(seed);
    let place = |object: Node| scene.coordinates.points[object as usize].place();
    let [from, to] = [(); 2].map(|()| place(objects[rng.usize(..objects.len())]));
    let along = |object| place(object).iter().zip(from).zip(to).map(|((own, from), to)| own * (to - from)).sum();
    let mut placed: Vec<(f32, _)> = objects.iter().map(|&object| (along(object), object)).collect();
    let middle = rng.usize(objects.len() * 2 / 5..objects.len() * 3 / 5);
    placed.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    objects.iter_mut().zip(placed).for_each(|(object, placed)| *object = placed.1);

    let (low, high) = objects.split_at_mut(middle);
    let seeds = [rng.u64(..), rng.u64(..)];
    let (low, high) = rayon::join(|| split(low, scene, seeds[0]), || split(high, scene, seeds[1]));
    [low, high].concat()
}

/// Sixteen targets of a leaf, one in each lane.
#[derive(Default)]
struct Block {
    places: [[f32; LANES]; DIMENSIONS],
    offsets: [f32; LANES],
    radii: [f32; LANES],
}

pub(super) struct Leaf {
    pub targets: Vec<Node>,
    blocks: Vec<Block>,
}

impl Leaf {
    pub fn new(objects: &[Node], scene: &Scene<'_>) -> Self {
        let targets: Vec<_> = objects.iter().copied().filter(|&object| scene.question.is_target(object)).collect();
        let block = |targets: &[Node]| {
            let mut block = Block::default();
            for (lane, &target) in targets.iter().enumerate() {
                let point = &scene.coordinates.points[target as usize];
                block.places.iter_mut().zip(point.place()).for_each(|(lanes, &place)| lanes[lane] = place);
                block.offsets[lane] = point.as_second();
                if scene.question.is_two_way() {
                    block.radii[lane] = scene.surroundings[target as usize].radius;
                }
            }
            block
        };
        Self { blocks: targets.chunks(LANES).map(block).collect(), targets }
    }

    /// For each target, its guessed distance from `point` over the larger of their radii.
    #[inline(always)]
    pub fn rate<S: Simd>(&self, simd: S, point: &Point, radius: f32, ratings: &mut Vec<f32>) {
        ratings.resize(self.blocks.len() * LANES, 0.0);
        for (block, ratings) in self.blocks.iter().zip(ratings.chunks_exact_mut(LANES)) {
            let mut squares = f32x16::splat(simd, 0.0);
            for (places, &own) in block.places.iter().zip(point.place()) {
                let differences = f32x16::from_slice(simd, places) - own;
                squares = differences.mul_add(differences, squares);
            }
            let guesses = squares.sqrt() + f32x16::from_slice(simd, &block.offsets) + point.as_first();
            (guesses.max(0.0) / f32x16::from_slice(simd, &block.radii).max(radius)).store_slice(ratings);
        }
    }
}
