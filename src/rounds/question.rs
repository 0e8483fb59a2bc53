//! The graph that rounds are asked for.

use crate::graph::Nodes;
use crate::measure::{Node, Pair, Value};

/// Rounds look for at least so many neighbours of each object. Fewer would not lead from one object to the next.
pub(super) const FEWEST_NEIGHBORS: usize = 10;

/// What one call tells of a pair's two directions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    /// Its value holds for both.
    Symmetric,
    /// It gives a value for each.
    BothWays,
    /// It gives only the one that was asked for.
    OneWay,
}

/// Each object's `k` nearest within a `limit`. Objects are numbered from 0, in the order that breaks ties.
#[derive(Clone)]
pub(crate) struct Question {
    pub objects: usize,
    /// The *targets*, which may be neighbours; `None` for all.
    pub among: Option<Nodes>,
    pub k: usize,
    /// The largest value of a neighbour.
    pub limit: Option<Value>,
    /// Whether only the objects that start a group need all that is within the limit.
    pub is_for_groups: bool,
    /// Whether the audit may assume that no neighbour hides where nothing points.
    pub trusts_hints: bool,
    pub direction: Direction,
    /// What it costs, in calls, to turn to another first object. Rounds are larger if that is much.
    pub batch_overhead: f32,
    /// No pair has a lower value.
    pub least_value: Value,
}

impl Question {
    #[inline(always)]
    pub fn is_target(&self, object: Node) -> bool {
        self.among.as_ref().is_none_or(|among| among.contains(object))
    }

    pub fn targets(&self) -> usize {
        self.among.as_ref().map_or(self.objects, Nodes::len)
    }

    /// The targets that an object could have as neighbours.
    pub fn row_len(&self, object: Node) -> usize {
        self.targets() - usize::from(self.is_target(object))
    }

    /// Whether one call serves the rows of both objects.
    pub fn is_two_way(&self) -> bool {
        self.direction != Direction::OneWay
    }

    /// Whether a call for this pair also serves the row of its second object.
    pub fn serves_both(&self, (first, _): Pair) -> bool {
        self.is_two_way() && self.is_target(first)
    }

    /// The one order in which a pair is asked for, whichever end has proposed it.
    pub fn ordered(&self, (a, b): Pair) -> Pair {
        if self.serves_both((a, b)) { (a.max(b), a.min(b)) } else { (a, b) }
    }

    /// The neighbours that rounds look for around a usual object, as far as that is known beforehand.
    pub fn usual_neighbors(&self) -> usize {
        if self.limit.is_some() { FEWEST_NEIGHBORS } else { self.k.min(self.objects).max(FEWEST_NEIGHBORS) }
    }

    /// The calls that measure every pair that matters.
    pub fn all_pairs(&self) -> u64 {
        let targets = self.targets() as u64;
        let among_targets = targets * targets.saturating_sub(1);
        (self.objects as u64 - targets) * targets + if self.is_two_way() { among_targets / 2 } else { among_targets }
    }

    /// What a call has shown, from the pair's value and its reverse.
    pub(super) fn outcome(&self, pair: Pair, [value, reverse]: [Value; 2]) -> Outcome {
        Outcome { pair, value, reverse: self.serves_both(pair).then_some(reverse) }
    }

    /// Values below this are within the limit, and are matches.
    pub fn bound(&self) -> Value {
        self.limit.map_or(Value::NO_MATCH, |limit| Value(limit.0.next_up()))
    }
}

/// What one call has shown.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outcome {
    pub pair: Pair,
    pub value: Value,
    /// The value for the second object's row, if the call [serves both](Question::serves_both).
    pub reverse: Option<Value>,
}

impl Outcome {
    /// The objects whose rows it belongs to, each with its value there.
    pub fn ends(self) -> impl Iterator<Item = (Node, Value)> {
        std::iter::once((self.pair.0, self.value)).chain(self.reverse.map(|value| (self.pair.1, value)))
    }
}

#[cfg(test)]
impl Question {
    /// The `k` nearest by distance, among all.
    pub fn plain(objects: usize, k: usize, direction: Direction) -> Self {
        let least_value = Value(0.0);
        Self {
            objects,
            among: None,
            k,
            limit: None,
            is_for_groups: false,
            trusts_hints: false,
            direction,
            batch_overhead: 0.0,
            least_value,
        }
    }
}
