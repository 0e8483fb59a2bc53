//! PHYLIP's matrices, square or lower, and `mash triangle`: a count, then a name and values for
//! each object, on as many lines as they take.

use std::path::Path;

use super::{Draft, Matrix, check, narrowed};
use crate::error::{At, Error, Result, excerpt};
use crate::files::Lines;
use crate::measure::Values;

/// Strict PHYLIP pads or cuts each name to this width, and a value may follow at once.
const NAME_WIDTH: usize = 10;

/// `None` if the file does not start with a count.
pub fn read(path: &Path, kind: Values) -> Result<Option<Matrix>> {
    let mut lines = Lines::open(path)?;
    let count = lines.next().transpose()?.and_then(|(_, line)| line.trim().parse::<usize>().ok());
    let (Some(len @ 1..), Some((_, first))) = (count, lines.next().transpose()?) else { return Ok(None) };
    if first.contains([',', ';']) && !first.contains([' ', '\t']) {
        return Ok(None);
    }
    if len.saturating_mul(len - 1) as u64 > path.metadata().at(path)?.len().saturating_mul(2) + 10_000 {
        return Err(Error::input(
            path.display(),
            format!("it is too short for the {len} objects that its first line announces"),
        ));
    }
    // Nothing in the file says which layout it has. The one that reads furthest has the true fault.
    let mut furthest: Option<(usize, Error)> = None;
    for layout in [Layout::Square, Layout::Lower, Layout::LowerWithDiagonal] {
        let mut values = 0;
        match read_as(path, kind, len, layout, &mut values) {
            Ok(matrix) => return Ok(Some(matrix)),
            Err(error) if furthest.as_ref().is_none_or(|(most, _)| values > *most) => furthest = Some((values, error)),
            Err(_) => {}
        }
    }
    furthest.map_or(Ok(None), |(_, error)| Err(error))
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Square,
    Lower,
    LowerWithDiagonal,
}

fn read_as(path: &Path, kind: Values, len: usize, layout: Layout, values_read: &mut usize) -> Result<Matrix> {
    let mut lines = Lines::open(path)?.skip(1).peekable();
    let (mut draft, mut names) = (None, vec![]);
    for row in 0..len {
        let ended = || {
            Error::input(
                path.display(),
                format!("it ends after {row} of the {len} objects that its first line announces"),
            )
        };
        let (number, mut text) = lines.next().transpose()?.ok_or_else(ended)?;
        let fault = |cause: String| Error::input(format!("{}, line {number}", path.display()), cause);
        let expected = match layout {
            Layout::Square => len,
            Layout::Lower => row,
            Layout::LowerWithDiagonal => row + 1,
        };
        let continues = |line: &Result<(usize, String)>| {
            line.as_ref().is_ok_and(|(_, line)| line.starts_with([' ', '\t']) && line.split_whitespace().all(is_value))
        };
        let mut words = text.split_whitespace().count();
        while let Some(Ok((_, more))) = lines
            .next_if(|line| words <= expected + NAME_WIDTH / 2 && continues(line) && split(&text, expected).is_none())
        {
            words += more.split_whitespace().count();
            text.push_str(&more);
        }
        let (name, cells) = split(&text, expected).ok_or_else(|| {
            let name = text.split_whitespace().next().unwrap_or_default();
            fault(format!("row {} ({name}) has {} values where {expected} belong", row + 1, words - 1))
        })?;
        names.push(name.to_owned());
        let mut values = vec![];
        for (column, cell) in cells.iter().enumerate() {
            let value = cell
                .parse()
                .map_err(|_| format!("{} is not a number", excerpt(cell)))
                .and_then(|value| narrowed(kind, value));
            values.push(value.map_err(|cause| fault(format!("{}: {cause}", check::place(Some(&names), row, column))))?);
            *values_read += 1;
        }
        let draft = match &mut draft {
            Some(draft) => draft,
            none => none.insert(Draft::temporary(len)?),
        };
        for (column, value) in values.into_iter().enumerate() {
            if layout == Layout::Square { *draft.at(row, column) = value } else { draft.set_both(row, column, value) }
        }
    }
    if let Some((number, _)) = lines.next().transpose()? {
        return Err(Error::input(
            format!("{}, line {number}", path.display()),
            format!("there is more after the {len} objects that the first line announces"),
        ));
    }
    draft.map_or_else(|| Draft::temporary(0), Ok)?.finish(Some(names))
}

fn is_value(word: &str) -> bool {
    word.parse::<f64>().is_ok()
}

/// A row's name and its `expected` values: the name ends at the first space, at its fixed width,
/// at a tab, or before the first number.
fn split(text: &str, expected: usize) -> Option<(&str, Vec<&str>)> {
    let indent = text.len() - text.trim_start().len();
    let first_space = text[indent..].find(char::is_whitespace).map_or(text.len(), |end| indent + end);
    let fixed = text.char_indices().nth(NAME_WIDTH).map_or(text.len(), |(end, _)| end);
    let words = text.split_whitespace().skip(1);
    let first_value =
        words.map(|word| (word, word.as_ptr().addr() - text.as_ptr().addr())).find(|(word, _)| is_value(word));
    let ends = [
        first_space,
        fixed,
        text.find('\t').unwrap_or(first_space),
        first_value.map_or(text.len(), |(_, start)| start),
    ];
    ends.into_iter().enumerate().find_map(|(way, end)| {
        let (name, values) = (text[..end].trim(), text[end..].split_whitespace().collect::<Vec<_>>());
        // A width that cuts through a number, or takes one into the name, is not the file's.
        let swallows_a_value = way == 1
            && first_value.is_some_and(|(word, start)| start < end && (start + word.len() > end || word.contains('.')));
        (values.len() == expected && !name.is_empty() && !swallows_a_value).then_some((name, values))
    })
}
