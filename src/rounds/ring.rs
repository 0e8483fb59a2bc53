//! A lot for every pair, drawn once and never stored.
//!
//! The objects stand on a ring in a random order, and a pair's lot is the share of the way across the ring between its
//! ends. So the pairs with the lowest lots can be listed without a look at the others.

use crate::measure::{Node, Pair};

pub(super) struct Ring {
    order: Vec<Node>,
    /// Each object's place in the order.
    places: Vec<u32>,
}

impl Ring {
    pub fn new(objects: usize, rng: &mut fastrand::Rng) -> Self {
        let mut order: Vec<_> = (0..objects as Node).collect();
        rng.shuffle(&mut order);
        let mut places = vec![0; objects];
        (0..).zip(&order).for_each(|(place, &object)| places[object as usize] = place);
        Self { order, places }
    }

    fn steps_across(&self) -> usize {
        self.order.len() / 2
    }

    /// Uniform from 0 to 1, and the same in both directions.
    #[inline(always)]
    pub fn lot(&self, (a, b): Pair) -> f32 {
        self.lot_between(self.places[a as usize], self.places[b as usize])
    }

    #[inline(always)]
    fn lot_between(&self, first: u32, second: u32) -> f32 {
        let steps = first.abs_diff(second).min(self.order.len() as u32 - first.abs_diff(second));
        // Pairs that are equally many steps apart are spread over the last step, by the golden ratio.
        let fraction = ((first.min(second) ^ steps << 20).wrapping_mul(0x9e37_79b9) >> 8) as f32 / (1 << 24) as f32;
        (steps as f32 - fraction) / self.steps_across() as f32
    }

    /// The objects whose lots with `object` are at most `chance`. One may come twice.
    pub fn around(&self, object: Node, chance: f32) -> impl Iterator<Item = Node> {
        let len = self.order.len();
        let place = self.places[object as usize] as usize;
        let most_steps = ((chance * self.steps_across() as f32).ceil() as usize).min(self.steps_across());
        let in_range = move |offset| {
            let other = place + len - most_steps + offset;
            // This is the remainder, for less than a division takes.
            other - len * (usize::from(other >= len) + usize::from(other >= 2 * len))
        };
        let others = (0..=2 * most_steps).map(in_range).filter(move |&other| other != place);
        others
            .filter(move |&other| self.lot_between(place as u32, other as u32) <= chance)
            .map(|other| self.order[other])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pairs_around_an_object_are_those_with_low_lots_and_are_their_share_of_all() {
        for objects in [200, 201] {
            let ring = Ring::new(objects as usize, &mut fastrand::Rng::with_seed(1));
            for chance in [0.003, 0.1, 0.7, 1.0] {
                let mut drawn = 0;
                for object in 0..objects {
                    let listed: std::collections::BTreeSet<_> = ring.around(object, chance).collect();
                    let low = (0..objects).filter(|&other| other != object && ring.lot((other, object)) <= chance);
                    assert!(low.eq(listed.iter().copied()));
                    drawn += listed.len();
                }
                let share = drawn as f32 / (objects * (objects - 1)) as f32;
                assert!((share / chance - 1.0).abs() < 0.1, "{share} for {chance}");
            }
        }
    }
}
