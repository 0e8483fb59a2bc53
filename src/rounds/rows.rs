//! What is known of each object: which pairs have been measured, and the values of the nearest.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::measured::MeasuredSet;
use super::question::{Direction, Outcome, Question};
use crate::format::prefetch;
use crate::measure::{Node, Pair, Value};

/// All rows together keep about this many cells, which is 768 MiB.
const MOST_CELLS: usize = 48 << 20;
/// However many rows there are, each keeps this many.
const FEWEST_CELLS: usize = 48;
/// One in so many cells of a full row is a far one. Without any, the coordinates would fold up.
const CELLS_PER_FAR_CELL: usize = 3;
/// A batch is added to so many stretches of rows, each of which reads all of it.
const STRETCHES: usize = 16;

/// The bit that marks a cell as incoming.
const INCOMING: u32 = 1 << 31;

/// A known pair, in the row of one of its objects.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Cell {
    tagged: u32,
    pub value: Value,
    /// The value on the [ruler](super::ruler).
    pub distance: f32,
    /// The distance less the coordinates' guess.
    pub residual: f32,
}

impl Cell {
    #[inline(always)]
    pub fn other(&self) -> Node {
        self.tagged & !INCOMING
    }

    /// Whether it was measured from the other object, under a measure that has a direction. Then it only steers.
    #[inline(always)]
    pub fn is_incoming(&self) -> bool {
        self.tagged & INCOMING != 0
    }

    fn key(&self) -> u64 {
        u64::from(self.value.ordinal()) << 32 | u64::from(self.tagged)
    }
}

#[derive(Clone, Default)]
pub(super) struct Row {
    /// The nearest first.
    pub cells: Box<[Cell]>,
    /// Every target that the object has been measured against.
    pub measured: MeasuredSet,
    /// Values that are still to be sorted in, each with its cell's tag.
    new: Vec<(u32, Value)>,
}

impl Row {
    /// The cells that may be in the object's answer, the nearest first.
    pub fn outgoing(&self) -> impl Iterator<Item = &Cell> + Clone {
        self.cells.iter().filter(|cell| !cell.is_incoming())
    }

    /// The `k` nearest cells with a value below `bound`.
    pub fn nearest(&self, k: usize, bound: Value) -> impl Iterator<Item = &Cell> + Clone {
        self.outgoing().take_while(move |cell| cell.value < bound).take(k)
    }

    fn push(&mut self, question: &Question, room: usize, tagged: u32, value: Value) {
        self.new.push((tagged, value));
        // Sorting in takes time in proportion to the row, so long rows do it seldom.
        if self.new.len() >= (room / 2).max(self.measured.len() / 8) {
            self.settle(question, room);
        }
    }

    fn settle(&mut self, question: &Question, room: usize) {
        if self.new.is_empty() {
            return;
        }
        let mut new = std::mem::take(&mut self.new);
        new.sort_by_key(|&(tagged, _)| tagged);
        new.dedup_by_key(|&mut (tagged, _)| tagged);
        let mut measured: Vec<_> = self.measured.iter().collect();
        new.retain(|(tagged, _)| measured.binary_search(tagged).is_err());

        let mut cells = self.cells.to_vec();
        for (tagged, value) in new {
            let cell = Cell { tagged, value, distance: 0.0, residual: 0.0 };
            if !cell.is_incoming() {
                measured.push(tagged);
            }
            if !value.has_failed() {
                cells.push(cell);
            }
        }
        measured.sort();
        self.measured = MeasuredSet::new(&measured);
        cells.sort_by_key(Cell::key);
        cells.dedup_by_key(|cell| cell.key());
        self.cells = trimmed(cells, question, room).as_slice().into();
    }
}

/// The objects whose rows take a pair's value, each with the tag of its cell.
fn places(question: &Question, (a, b): Pair) -> impl Iterator<Item = (Node, u32)> {
    let in_first = (a != b && question.is_target(b)).then_some((a, b));
    let tag = match question.direction {
        Direction::Symmetric => Some(a),
        Direction::OneWay => Some(a | INCOMING),
        Direction::BothWays => None,
    };
    let in_second = if a != b && question.is_target(a) { tag.map(|tag| (b, tag)) } else { None };
    in_first.into_iter().chain(in_second)
}

/// The whole answer, the nearest cells, and a random few of the rest.
fn trimmed(mut cells: Vec<Cell>, question: &Question, room: usize) -> Vec<Cell> {
    if cells.len() <= room {
        return cells;
    }
    let may_answer = |cell: &Cell| !cell.is_incoming() && cell.value < question.bound();
    let answer = (1..).zip(&cells).filter(|(_, cell)| may_answer(cell)).take(question.k);
    let answer_end = answer.last().map_or(0, |(end, _)| end);
    let far_room = room / CELLS_PER_FAR_CELL;
    let mut far = cells.split_off(answer_end.max(room - far_room));
    if far.len() > far_room {
        far.select_nth_unstable_by_key(far_room, |cell| cell.key().wrapping_mul(0x9e37_79b9_7f4a_7c15));
        far.truncate(far_room);
        far.sort_unstable_by_key(Cell::key);
    }
    cells.extend(far);
    cells
}

pub(super) struct Rows {
    pub all: Vec<Row>,
    /// The cells that a row keeps.
    room: usize,
}

impl Rows {
    pub fn new(objects: usize) -> Self {
        Self { all: vec![Row::default(); objects], room: (MOST_CELLS / objects.max(1)).max(FEWEST_CELLS) }
    }

    #[inline(always)]
    pub fn of(&self, object: Node) -> &Row {
        &self.all[object as usize]
    }

    /// Says that the first `count` cells of these objects are soon to be read. In a large graph, waiting for them one
    /// at a time would take most of a round.
    #[inline(always)]
    pub fn expect_cells(&self, objects: impl IntoIterator<Item = Node>, count: usize) {
        for object in objects {
            let cells = &self.of(object).cells;
            prefetch(bytemuck::cast_slice(&cells[..count.min(cells.len())]));
        }
    }

    /// Takes a value, which may be known already. [`settle`](Self::settle) must follow before the rows are read.
    pub fn add(&mut self, question: &Question, pair: Pair, value: Value) {
        for (object, tagged) in places(question, pair) {
            self.all[object as usize].push(question, self.room, tagged, value);
        }
    }

    /// Takes the outcomes of a batch, and settles the rows. It fills one stretch of rows at a time, since the values
    /// that wait to be sorted in would otherwise be a large part of the memory.
    pub fn add_outcomes(&mut self, question: &Question, outcomes: impl Iterator<Item = Outcome> + Clone + Sync) {
        let stretch = self.all.len().div_ceil(STRETCHES).max(1);
        self.all.par_chunks_mut(stretch).enumerate().for_each(|(number, rows)| {
            let mut add = |pair, value| {
                for (object, tagged) in places(question, pair) {
                    if let Some(row) = (object as usize).checked_sub(number * stretch).and_then(|at| rows.get_mut(at)) {
                        row.push(question, self.room, tagged, value);
                    }
                }
            };
            for Outcome { pair, value, reverse } in outcomes.clone() {
                add(pair, value);
                if let (Direction::BothWays, Some(reverse)) = (question.direction, reverse) {
                    add((pair.1, pair.0), reverse);
                }
            }
            rows.iter_mut().for_each(|row| row.settle(question, self.room));
        });
    }

    pub fn settle(&mut self, question: &Question) {
        self.all.par_iter_mut().for_each(|row| row.settle(question, self.room));
    }

    /// The calls that would measure every pair that is still unknown.
    pub fn unknown_pairs(&self, question: &Question) -> u64 {
        let half_calls = |(object, row): (Node, &Row)| {
            let is_shared = question.is_two_way() && question.is_target(object);
            (question.row_len(object) - row.measured.len()) as u64 * if is_shared { 1 } else { 2 }
        };
        (0..).zip(&self.all).map(half_calls).sum::<u64>().div_ceil(2)
    }

    /// The targets that an object has not been measured against.
    pub fn unknown_of(&self, object: Node, targets: &[Node]) -> impl Iterator<Item = Node> {
        let mut measured = self.of(object).measured.iter().peekable();
        targets.iter().copied().filter(move |&target| measured.next_if_eq(&target).is_none() && target != object)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_rows_keep_the_whole_answer_and_know_every_pair_once() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let value = |a: Node, b: Node| Value(((a * b + a + b) % 97) as f32);
        for (direction, k) in [(Direction::Symmetric, 3), (Direction::Symmetric, 30), (Direction::OneWay, 30)] {
            let question = Question::plain(100, k, direction);
            let mut rows = Rows { room: 12, ..Rows::new(100) };
            let mut known = std::collections::BTreeSet::new();
            for (a, b) in (0..6000).map(|_| (rng.u32(..100), rng.u32(..100))).filter(|(a, b)| a != b) {
                rows.add(&question, (a, b), value(a, b));
                known.insert(question.ordered((a, b)));
            }
            rows.settle(&question);
            assert_eq!(rows.unknown_pairs(&question), question.all_pairs() - known.len() as u64);
            for a in 0..100 {
                let mut expected: Vec<_> = (0..100).filter(|&b| known.contains(&question.ordered((a, b)))).collect();
                assert!(rows.of(a).measured.iter().eq(expected.iter().copied()));
                expected.sort_by_key(|&b| value(a, b).ordinal());
                assert!(rows.of(a).outgoing().map(Cell::other).take(k).eq(expected.into_iter().take(k)));
            }
            assert!(direction == Direction::OneWay || rows.all.iter().all(|row| row.cells.len() <= k.max(8) + 4));
        }
    }

    #[test]
    fn each_direction_of_a_batch_reaches_its_row_in_every_stretch() {
        const OBJECTS: Node = 37;
        let question = Question::plain(OBJECTS as usize, 3, Direction::BothWays);
        let value = |a: Node, b: Node| Value((100 * a + b) as f32);
        let pairs = (0..OBJECTS).flat_map(|a| (a + 1..OBJECTS).map(move |b| (a, b)));
        let mut rows = Rows::new(OBJECTS as usize);
        rows.add_outcomes(&question, pairs.map(|(a, b)| question.outcome((a, b), [value(a, b), value(b, a)])));
        for a in 0..OBJECTS {
            let expected = (0..OBJECTS).filter(|&b| b != a).map(|b| (b, value(a, b)));
            assert!(rows.of(a).cells.iter().map(|cell| (cell.other(), cell.value)).eq(expected), "{a}");
        }
    }
}
