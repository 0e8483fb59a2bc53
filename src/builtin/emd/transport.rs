//! The transportation problem, solved exactly by the network simplex method.
//!
//! Masses are integers, and each supply is raised by a sliver (Orden's perturbation). No flow in a
//! basis is then 0, so every pivot gains and the method cannot cycle.

/// The most sources or sinks. Masses are multiples of twice this, which leaves room for the slivers.
pub const MOST_POINTS: usize = 1 << 12;
const GRAIN: i64 = 2 * MOST_POINTS as i64 + 2;
/// What the masses of one side add up to, in grains.
pub const TOTAL: i64 = 1 << 44;
const NONE: usize = usize::MAX;

/// Whole masses in the proportions of `weights`, adding up to `TOTAL`.
pub fn masses(weights: &[f64]) -> Vec<i64> {
    let scale = TOTAL as f64 / weights.iter().sum::<f64>();
    let mut masses: Vec<_> = weights.iter().map(|weight| (weight * scale) as i64).collect();
    let missing = TOTAL - masses.iter().sum::<i64>();
    if let Some(largest) = masses.iter_mut().max() {
        *largest += missing;
    }
    masses
}

/// The least cost of moving `supply` onto `demand`, as a share of `TOTAL`. Both hold a point's
/// number with its positive mass, and have the same sum.
pub fn least_cost(supply: &[(usize, i64)], demand: &[(usize, i64)], cost: impl Fn(usize, usize) -> f64) -> f64 {
    if supply.is_empty() || demand.is_empty() {
        return 0.0;
    }
    let mut costs = Vec::with_capacity(supply.len() * demand.len());
    for &(from, _) in supply {
        costs.extend(demand.iter().map(|&(to, _)| cost(from, to)));
    }
    if costs.iter().any(|cost| !cost.is_finite()) {
        return f64::INFINITY;
    }
    let mut basis = Basis::greedy(supply, demand, &costs);
    let tolerance = 1e-11 * costs.iter().fold(0.0, |largest: f64, &cost| largest.max(cost));
    let mut next_row = 0;
    while let Some((source, sink, reduced)) = basis.entering_arc(&mut next_row, tolerance) {
        basis.pivot(source, sink, reduced);
    }
    basis.cost() / TOTAL as f64
}

#[derive(Clone, Copy)]
struct Node {
    parent: usize,
    /// The flow on the arc to the parent. It always runs from the source to the sink.
    flow: i64,
    depth: usize,
    first_child: usize,
    next_sibling: usize,
}

/// A spanning tree of the sources `0..sources` and the sinks after them. On its arcs, the cost is
/// the sink's potential less the source's.
struct Basis<'a> {
    sources: usize,
    sinks: usize,
    costs: &'a [f64],
    nodes: Vec<Node>,
    potentials: Vec<f64>,
}

impl<'a> Basis<'a> {
    /// Each source in turn fills its cheapest open sinks. Whichever end of an arc runs out
    /// becomes a child of the other.
    fn greedy(supply: &[(usize, i64)], demand: &[(usize, i64)], costs: &'a [f64]) -> Self {
        let (sources, sinks) = (supply.len(), demand.len());
        let root = Node { parent: NONE, flow: 0, depth: 0, first_child: NONE, next_sibling: NONE };
        let nodes = vec![root; sources + sinks];
        let mut basis = Self { sources, sinks, costs, nodes, potentials: vec![0.0; sources + sinks] };
        let mut open: Vec<_> = demand.iter().enumerate().map(|(sink, &(_, mass))| (sink, mass * GRAIN)).collect();
        open[sinks - 1].1 += sources as i64;
        let mut closed = Vec::with_capacity(sources + sinks);
        for (source, row) in costs.chunks_exact(sinks).enumerate() {
            let mut left = supply[source].1 * GRAIN + 1;
            while left > 0 {
                let cheapest =
                    (1..open.len()).fold(0, |best, i| if row[open[i].0] < row[open[best].0] { i } else { best });
                let (sink, room) = open[cheapest];
                if room < left {
                    closed.push((sources + sink, source, room));
                    open.swap_remove(cheapest);
                } else {
                    closed.push((source, sources + sink, left));
                    open[cheapest].1 -= left;
                }
                left -= room;
            }
        }
        for (child, parent, flow) in closed.into_iter().rev() {
            basis.attach(child, parent, flow);
            basis.nodes[child].depth = basis.nodes[parent].depth + 1;
            let cost = basis.arc_cost(child, parent);
            basis.potentials[child] = basis.potentials[parent] + if child < sources { -cost } else { cost };
        }
        basis
    }

    fn arc_cost(&self, a: usize, b: usize) -> f64 {
        self.costs[a.min(b) * self.sinks + a.max(b) - self.sources]
    }

    /// The most promising arc of the next few rows that have one, with its reduced cost.
    fn entering_arc(&self, next_row: &mut usize, tolerance: f64) -> Option<(usize, usize, f64)> {
        const ROWS_PER_PIVOT: usize = 4;
        let sink_potentials = &self.potentials[self.sources..];
        let reduced_row = |source: usize| {
            let costs = &self.costs[source * self.sinks..][..self.sinks];
            costs.iter().zip(sink_potentials).map(|(cost, potential)| cost - potential)
        };
        let (mut best, mut best_source) = (-tolerance, NONE);
        for rows_seen in 1..=self.sources {
            let source = *next_row;
            *next_row = if source + 1 == self.sources { 0 } else { source + 1 };
            let reduced = reduced_row(source).fold(f64::INFINITY, |least, x| if x < least { x } else { least })
                + self.potentials[source];
            if reduced < best {
                (best, best_source) = (reduced, source);
            }
            if rows_seen >= ROWS_PER_PIVOT && best_source != NONE {
                break;
            }
        }
        let potential = *self.potentials.get(best_source)?;
        let sink = reduced_row(best_source).position(|reduced| reduced + potential == best)?;
        Some((best_source, self.sources + sink, best))
    }

    fn pivot(&mut self, source: usize, sink: usize, reduced: f64) {
        // Round the cycle, flow falls above each source on the source's side, and above each sink
        // on the sink's side. The least such flow leaves the basis.
        let sources = self.sources;
        let falls = |node: usize, side: usize| (node < sources) == (side == 0);
        let mut ends = [source, sink];
        let mut amount = i64::MAX;
        let (mut leaving, mut leaving_side) = (NONE, 0);
        while ends[0] != ends[1] {
            let side = usize::from(self.nodes[ends[0]].depth < self.nodes[ends[1]].depth);
            let node = self.nodes[ends[side]];
            if falls(ends[side], side) && node.flow < amount {
                amount = node.flow;
                (leaving, leaving_side) = (ends[side], side);
            }
            ends[side] = node.parent;
        }
        for (side, mut node) in [source, sink].into_iter().enumerate() {
            while node != ends[0] {
                self.nodes[node].flow += if falls(node, side) { -amount } else { amount };
                node = self.nodes[node].parent;
            }
        }

        // The subtree that the leaving arc cuts off is hung from the entering arc instead.
        let (top, mut parent) = if leaving_side == 0 { (source, sink) } else { (sink, source) };
        let mut node = top;
        let mut flow = amount;
        while parent != leaving {
            let before = self.nodes[node];
            self.detach(node);
            self.attach(node, parent, flow);
            (node, parent) = (before.parent, node);
            flow = before.flow;
        }
        self.shift_subtree(top, if leaving_side == 0 { -reduced } else { reduced });
    }

    fn shift_subtree(&mut self, top: usize, shift: f64) {
        let mut node = top;
        loop {
            self.potentials[node] += shift;
            self.nodes[node].depth = self.nodes[self.nodes[node].parent].depth + 1;
            if self.nodes[node].first_child != NONE {
                node = self.nodes[node].first_child;
                continue;
            }
            while node != top && self.nodes[node].next_sibling == NONE {
                node = self.nodes[node].parent;
            }
            if node == top {
                return;
            }
            node = self.nodes[node].next_sibling;
        }
    }

    fn attach(&mut self, child: usize, parent: usize, flow: i64) {
        let next_sibling = std::mem::replace(&mut self.nodes[parent].first_child, child);
        self.nodes[child] = Node { parent, flow, next_sibling, ..self.nodes[child] };
    }

    fn detach(&mut self, child: usize) {
        let Node { parent, next_sibling, .. } = self.nodes[child];
        let mut sibling = self.nodes[parent].first_child;
        if sibling == child {
            self.nodes[parent].first_child = next_sibling;
            return;
        }
        while self.nodes[sibling].next_sibling != child {
            sibling = self.nodes[sibling].next_sibling;
        }
        self.nodes[sibling].next_sibling = next_sibling;
    }

    /// Rounding to whole grains takes the slivers out again.
    fn cost(&self) -> f64 {
        let arcs = self.nodes.iter().enumerate().filter(|(_, node)| node.parent != NONE);
        arcs.map(|(child, node)| ((node.flow + GRAIN / 2) / GRAIN) as f64 * self.arc_cost(child, node.parent)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cheapest assignment of single units, by dynamic programming over subsets.
    fn cheapest_assignment(from: &[usize], to: &[usize], cost: &impl Fn(usize, usize) -> f64) -> f64 {
        let mut best = vec![0.0; 1 << to.len()];
        for taken in 1..best.len() {
            let last = from[taken.count_ones() as usize - 1];
            let options = (0..to.len()).filter(|j| taken >> j & 1 == 1);
            best[taken] = options.map(|j| best[taken ^ 1 << j] + cost(last, to[j])).fold(f64::INFINITY, f64::min);
        }
        best[best.len() - 1]
    }

    #[test]
    fn equals_the_cheapest_assignment_of_units_also_with_tied_costs() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for round in 0..500 {
            let costs: Vec<f64> =
                (0..100).map(|_| if round % 2 == 0 { rng.f64() } else { f64::from(rng.u8(0..3)) }).collect();
            let cost = |from: usize, to: usize| costs[from * 10 + to];
            let units = rng.usize(1..12);
            let [from, to] = [(); 2].map(|()| (0..units).map(|_| rng.usize(0..10)).collect::<Vec<_>>());
            let heap = |units: &[usize]| {
                let heaps = (0..10).map(|point| (point, units.iter().filter(|&&unit| unit == point).count() as i64));
                heaps.filter(|&(_, mass)| mass > 0).collect::<Vec<_>>()
            };
            let solved = least_cost(&heap(&from), &heap(&to), cost) * TOTAL as f64;
            assert!((solved - cheapest_assignment(&from, &to, &cost)).abs() < 1e-9);
        }
    }
}
