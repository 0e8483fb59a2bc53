//! A list of the pairs that match, which takes memory by its lines and not by the square of its objects.

use super::check;
use super::pairs::{List, Names};
use crate::error::{Error, Result};
use crate::measure::{SCORES_REMEDY, ValueKind};

pub(crate) struct Sparse {
    pub names: Vec<String>,
    /// Each pair once, in order, with the later object first.
    matches: Vec<Match>,
}

#[derive(Clone, Copy)]
struct Match {
    later: u32,
    earlier: u32,
    /// Whether its line named the later object first.
    is_from_later: bool,
    /// The distance or the score.
    value: f32,
}

impl Sparse {
    /// A pair that is listed in one direction has that value in both. Where the two differ, it `takes_means` or fails.
    pub(super) fn of(list: &List<'_>, takes_means: bool) -> Result<Self> {
        let values = list.reading.values;
        let mut names = Names::default();
        let mut lines = vec![];
        let mut has_diagonal = false;
        list.for_each_line(|a, b, value| {
            let (first, second) = (names.number(a) as u32, names.number(b) as u32);
            if value.is_nan() {
                return Ok(());
            }
            let value = values.shown(values.checked(value.into())?);
            if first == second && values == ValueKind::Distances && value > 0.0 {
                return Err(Error::invalid(format!("{a:?} has {value} with itself, where a distance must be 0"))
                    .remedied(SCORES_REMEDY));
            }
            has_diagonal |= first == second;
            if first != second && value.is_finite() {
                lines.push(Match {
                    later: first.max(second),
                    earlier: first.min(second),
                    is_from_later: first > second,
                    value,
                });
            }
            Ok(())
        })?;
        let names = names.in_order;
        check::names_for(&names, names.len()).map_err(|error| Error::input(list.path.display(), error))?;
        if !has_diagonal {
            list.reading.refuse_identities(list.path, lines.iter().map(|line| line.value))?;
        }

        lines.sort_unstable_by_key(|line| (line.later, line.earlier, line.is_from_later));
        let mut matches = vec![];
        for pair in lines.chunk_by(|a, b| (a.later, a.earlier) == (b.later, b.earlier)) {
            let nearest =
                |lines: &[Match]| lines.iter().fold(lines[0].value, |nearest, line| list.nearer(nearest, line.value));
            let mut directions = pair.chunk_by(|a, b| a.is_from_later == b.is_from_later).map(nearest);
            let there = directions.next().unwrap_or_default();
            let back = directions.next().unwrap_or(there);
            if check::differ(there, back) && !takes_means {
                let (a, b) = (&names[pair[0].earlier as usize], &names[pair[0].later as usize]);
                let cause = format!("it is not symmetric: {a:?} to {b:?} is {there}, and the way back is {back}");
                return Err(Error::input(list.path.display(), cause).remedied("[--symmetrize] takes their mean"));
            }
            matches.push(Match { value: check::mean(there, back), ..pair[0] });
        }
        Ok(Self { names, matches })
    }

    pub fn rename(&mut self, names: Vec<String>) -> Result<()> {
        check::names_for(&names, self.names.len()).map(|()| self.names = names)
    }

    /// The names of the earlier objects that one matches, with their distances or scores.
    pub fn matches_of(&self, object: usize) -> Vec<(String, f64)> {
        let [start, end] =
            [object, object + 1].map(|later| self.matches.partition_point(|it| (it.later as usize) < later));
        self.matches[start..end].iter().map(|it| (self.names[it.earlier as usize].clone(), it.value.into())).collect()
    }
}
