//! Numbers as spreadsheets write them: with a decimal point or comma, and in groups of three.

use crate::error::excerpt;

/// Which character a file uses as its decimal mark.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mark {
    #[default]
    Point,
    Comma,
    /// No number seen settles it. A point is a decimal mark all the same, unless the file's
    /// semicolons suggest a locale that groups thousands with it.
    Open {
        point_may_group: bool,
    },
}

impl Mark {
    /// The mark of the first cell that is a number under only one of the two.
    pub fn of<'a>(mut cells: impl Iterator<Item = &'a str>, semicolons: bool) -> Self {
        let telling = |cell| match (read(cell, '.', ','), read(cell, ',', '.')) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        };
        cells.find_map(telling).unwrap_or(Self::Open { point_may_group: semicolons })
    }

    pub fn parse(self, cell: &str) -> Result<f64, String> {
        if let (Self::Point, Ok(number)) = (self, cell.parse()) {
            return Ok(number);
        }
        match (self, read(cell, '.', ','), read(cell, ',', '.')) {
            (Self::Point, Some(number), _) | (Self::Comma, _, Some(number)) => Ok(number),
            (Self::Open { .. }, Some(number), None) | (Self::Open { .. }, None, Some(number)) => Ok(number),
            (Self::Open { point_may_group }, Some(with_point), Some(with_comma)) => {
                let may_be_grouped = cell.contains(',') || point_may_group && cell.contains('.');
                if !may_be_grouped {
                    return Ok(with_point);
                }
                let remedy = "save the file with commas between the cells and a decimal point";
                Err(format!("{cell:?} could be {with_point} or {with_comma}; {remedy}"))
            }
            (_, None, None) if cell.is_empty() => Err("the cell is empty".into()),
            (_, None, None) => Err(format!("{} is not a number", excerpt(cell))),
            _ => Err(format!("{cell:?} has another decimal mark than the numbers before it")),
        }
    }
}

/// Whether a cell is a finite number under either mark.
pub fn is_number(cell: &str) -> bool {
    read(cell, '.', ',').or_else(|| read(cell, ',', '.')).is_some_and(f64::is_finite)
}

/// The number in a cell, if that is whole however it is written.
pub fn whole_number(cell: &str) -> Option<i64> {
    let number = read(cell, '.', ',').or_else(|| read(cell, ',', '.'))?;
    (number.fract() == 0.0).then_some(number as i64)
}

pub fn is_missing(cell: &str) -> bool {
    ["", "nan", "na", "n/a", "#n/a", "null", "?"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

fn read(cell: &str, decimal: char, grouping: char) -> Option<f64> {
    let (sign, digits) = cell.strip_prefix(['-', '\u{2212}']).map_or(("", cell), |digits| ("-", digits));
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let groups: Vec<_> = whole.split([grouping, ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}']).collect();
    if groups.len() > 1 {
        let are_digits = groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()));
        let are_threes = (1..=3).contains(&groups[0].len()) && groups[1..].iter().all(|group| group.len() == 3);
        if whole.starts_with('0') || !are_digits || !are_threes {
            return None;
        }
    }
    let point = if digits.contains(decimal) { "." } else { "" };
    format!("{sign}{}{point}{fraction}", groups.concat()).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_of(cells: &[&str], semicolons: bool) -> Result<f64, String> {
        Mark::of(cells.iter().copied(), semicolons).parse(cells[cells.len() - 1])
    }

    #[test]
    fn the_other_cells_decide_what_a_mark_means() {
        assert_eq!(last_of(&["0,5", "1,234"], true), Ok(1.234));
        assert_eq!(last_of(&["0,5", "1.234"], true), Ok(1234.0));
        assert_eq!(last_of(&["0.5", "1,234"], false), Ok(1234.0));
        assert_eq!(last_of(&["7", "1.234"], false), Ok(1.234));
        assert_eq!(last_of(&["\u{2212}1\u{a0}234,5"], true), Ok(-1234.5));
        assert_eq!(last_of(&["1,5e-3"], true), Ok(0.0015));
        assert!(last_of(&["7", "1,234"], false).unwrap_err().contains("could be 1234 or 1.234"));
        assert!(last_of(&["7", "1.234"], true).unwrap_err().contains("could be"));
        assert!(last_of(&["0,5", "0.5"], true).unwrap_err().contains("decimal mark"));
        assert!(last_of(&["1,2,3"], true).unwrap_err().contains("not a number"));
    }
}
