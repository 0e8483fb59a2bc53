//! Numbers the nodes that a search comes to. This is done for every link, and whether a node is new is as
//! good as random, so unlike a general map it has no branch on that.

const EMPTY: u64 = u64::MAX;
/// At least, so that few look-ups go past their first cell.
const CELLS_PER_NODE: usize = 3;

pub(super) struct Slots {
    /// By slot.
    pub nodes: Vec<u32>,
    /// Each is a node above its slot. Their number is a power of two.
    cells: Vec<u64>,
}

impl Slots {
    pub fn new(expected: usize) -> Self {
        let cells = vec![EMPTY; (expected.max(1) * CELLS_PER_NODE).next_power_of_two()];
        Self { nodes: Vec::with_capacity(expected), cells }
    }

    pub fn get(&self, node: u32) -> Option<usize> {
        Some(self.cells[place(&self.cells, node)]).filter(|&cell| cell != EMPTY).map(|cell| cell as u32 as usize)
    }

    /// Turns each of `count` nodes into its slot. New nodes take the next ones.
    #[inline(always)]
    pub fn assign<'n>(&mut self, count: usize, nodes: impl Iterator<Item = &'n mut u32>) {
        let mut next = self.nodes.len();
        if (next + count) * CELLS_PER_NODE > self.cells.len() {
            self.grow(next + count);
        }
        self.nodes.resize(next + count, 0);
        let (cells, by_slot) = (&mut self.cells[..], &mut self.nodes[..]);
        for node in nodes {
            let cell = &mut cells[place(cells, *node)];
            by_slot[next] = *node;
            // An earlier slot is less, and so is anything than an empty cell.
            *cell = (*cell).min(u64::from(*node) << 32 | next as u64);
            *node = *cell as u32;
            next += usize::from(*node as usize == next);
        }
        self.nodes.truncate(next);
    }

    #[cold]
    fn grow(&mut self, nodes: usize) {
        self.cells = vec![EMPTY; (2 * nodes * CELLS_PER_NODE).next_power_of_two()];
        for (slot, &node) in (0..).zip(&self.nodes) {
            let place = place(&self.cells, node);
            self.cells[place] = u64::from(node) << 32 | slot;
        }
    }
}

/// Of the node's cell, or of the empty one that it would take.
#[inline(always)]
fn place(cells: &[u64], node: u32) -> usize {
    let mut place = (u64::from(node).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - cells.len().ilog2())) as usize;
    loop {
        let held = (cells[place] >> 32) as u32;
        if (held ^ node).min(!held) == 0 {
            return place;
        }
        place = (place + 1) & (cells.len() - 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_are_numbered_as_they_first_come() {
        let (mut slots, mut plain, rng) =
            (Slots::new(0), std::collections::HashMap::new(), &mut fastrand::Rng::with_seed(1));
        for round in 0..400 {
            let nodes: Vec<_> = (0..rng.usize(..60)).map(|_| rng.u32(..3000) << (round % 3 * 10)).collect();
            let mut assigned = nodes.clone();
            slots.assign(nodes.len(), assigned.iter_mut());
            for (node, slot) in nodes.into_iter().zip(assigned) {
                let next = plain.len() as u32;
                assert_eq!((slot, slots.nodes[slot as usize]), (*plain.entry(node).or_insert(next), node));
            }
        }
        assert!((0..9000).all(|node| slots.get(node) == plain.get(&node).map(|&slot| slot as usize)));
        assert_eq!(slots.nodes.len(), plain.len());
    }
}
