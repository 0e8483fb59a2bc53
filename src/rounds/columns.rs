//! The few objects that are measured against all, before anything can be guessed.

use super::rows::Rows;
use crate::measure::{Node, Value};

/// An object is a column already if this share of its pairs is known.
const KNOWN_SHARE: f64 = 0.9;
/// A new column is the one of so many random targets that is farthest from the columns so far. The farthest of all
/// would be an outlier, which says little of the others.
const TRIED: usize = 30;

/// A side may be this many times the sum of the other two, and this share of all triangles may be worse than that.
const STRETCH: f32 = 1.1;
const BROKEN_SHARE: f32 = 0.02;
/// The objects whose triangles are tested.
const TESTED: usize = 500;

#[derive(Clone)]
pub(crate) struct Column {
    pub object: Node,
    /// Its value with each object.
    pub values: Vec<Value>,
}

/// The targets that have been measured against nearly all, such as an index's vantage objects. The best known come first.
pub(super) fn known_columns(rows: &Rows, targets: &[Node]) -> Vec<Node> {
    let known = |&target: &Node| rows.of(target).measured.len();
    let mut columns = targets.to_vec();
    columns.retain(|target| known(target) as f64 >= KNOWN_SHARE * targets.len() as f64);
    columns.sort_by_key(|target| std::cmp::Reverse(known(target)));
    columns
}

/// A target that is far from all these columns, unless those tried are all columns already.
pub(super) fn next_column(columns: &[Column], targets: &[Node], rng: &mut fastrand::Rng) -> Option<Node> {
    let nearest = |&target: &Node| columns.iter().map(|column| column.values[target as usize].ordinal()).min();
    let tried = (0..TRIED).filter_map(|_| rng.choice(targets).copied());
    tried.filter(|&target| columns.iter().all(|column| column.object != target)).max_by_key(nearest)
}

/// Whether distances nearly form triangles, so that coordinates can fit them as they are.
pub(super) fn form_triangles(columns: &[Column]) -> bool {
    let mut tested = 0;
    let mut broken = 0;
    for (first, second) in columns.iter().zip(columns.iter().skip(1)) {
        let between = first.values[second.object as usize].0;
        let sides = first.values.iter().zip(&second.values).step_by(first.values.len().div_ceil(TESTED));
        for (&Value(a), &Value(b)) in sides {
            let longest = a.max(b).max(between);
            tested += usize::from((a + b + between).is_finite());
            broken += usize::from(longest > STRETCH * (a + b + between - longest));
        }
    }
    tested > 0 && broken as f32 <= BROKEN_SHARE * tested as f32
}
