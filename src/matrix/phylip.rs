//! PHYLIP's matrices, square or lower, and `mash triangle`: a count, then a name and values for
//! each object, on as many lines as they take.

use std::io::Read;
use std::path::Path;

use super::reading::Reading;
use super::{Draft, Matrix, check};
use crate::error::{At, Error, Result, excerpt};
use crate::files::{Lines, Stream};
use crate::table::is_missing;

/// Strict PHYLIP pads or cuts each name to this width, and a value may follow at once.
const NAME_WIDTH: usize = 10;

/// `None` if the file does not start with a count.
pub fn read(path: &Path, reading: Reading<'_>) -> Result<Option<Matrix>> {
    let mut lines = Lines::open(path)?;
    let count = lines.next().transpose()?.and_then(|(_, line)| line.trim().parse::<usize>().ok());
    let (Some(len @ 1..), Some((_, first))) = (count, lines.next().transpose()?) else { return Ok(None) };
    if first.contains([',', ';']) && first.split([',', ';']).all(|cell| is_value(cell.trim())) {
        return Ok(None);
    }
    let bytes = std::io::copy(&mut Stream::open(path)?.take((len as u64).saturating_pow(2) / 2), &mut std::io::sink());
    if len.saturating_mul(len - 1) as u64 > bytes.at(path)?.saturating_mul(2) + 10_000 {
        let cause = format!("it is too short for the {len} objects that its first line announces");
        return Err(Error::input(path.display(), cause));
    }
    // Nothing in the file says which layout it has. If none fits, the one that reads furthest has the true fault.
    let mut furthest: Option<(usize, Error)> = None;
    for layout in [Layout::Square, Layout::Lower, Layout::LowerWithDiagonal] {
        for name_end in NAME_ENDS {
            let mut values = 0;
            let error = match read_as(path, reading, len, layout, name_end, &mut values) {
                Ok(matrix) if layout == Layout::Lower => {
                    return reading.refuse_identities(path, matrix.cells().iter().copied()).map(|()| Some(matrix));
                }
                Ok(matrix) => return Ok(Some(matrix)),
                Err(error) => error,
            };
            if furthest.as_ref().is_none_or(|(most, _)| values > *most) {
                furthest = Some((values, error));
            }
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

/// Where the names of a file end.
#[derive(Clone, Copy, PartialEq)]
enum NameEnd {
    FirstSpace,
    FixedWidth,
    Tab,
    BeforeNumber,
    /// Before the first number with a decimal point, so that a name may hold whole numbers.
    BeforeFraction,
}

const NAME_ENDS: [NameEnd; 5] =
    [NameEnd::FirstSpace, NameEnd::FixedWidth, NameEnd::Tab, NameEnd::BeforeNumber, NameEnd::BeforeFraction];

/// Reads the file under one guess at its form, and counts in `parsed` the values that it gets through.
fn read_as(
    path: &Path,
    reading: Reading<'_>,
    len: usize,
    layout: Layout,
    end: NameEnd,
    parsed: &mut usize,
) -> Result<Matrix> {
    let fault_in = |line: usize, cause: String| Error::input(format!("{}, line {line}", path.display()), cause);
    let mut lines = Lines::open(path)?.skip(1).peekable();
    // The matrix is allocated only after a whole row has been read, since most guesses fail before that.
    let mut draft = None;
    let mut names = vec![];
    for row in 0..len {
        let Some((number, mut text)) = lines.next().transpose()? else {
            let cause = format!("it ends after {row} of the {len} objects that its first line announces");
            return Err(Error::input(path.display(), cause));
        };
        let fault = |cause| fault_in(number, cause);
        let expected = match layout {
            Layout::Square => len,
            Layout::Lower => row,
            Layout::LowerWithDiagonal => row + 1,
        };
        let continues = |line: &Result<(usize, String)>| {
            line.as_ref().is_ok_and(|(_, line)| line.starts_with([' ', '\t']) && line.split_whitespace().all(is_value))
        };
        let (name_length, mut count) = split(&text, end).unwrap_or((0, 0));
        while let Some(Ok((_, more))) = lines.next_if(|line| count < expected && continues(line)) {
            count += more.split_whitespace().count();
            text.push_str(&more);
        }
        let name = text[..name_length].trim();
        if name.is_empty() || count != expected {
            let name = if name.is_empty() { text.split_whitespace().next().unwrap_or_default() } else { name };
            return Err(fault(format!("row {} ({name}) has {count} values where {expected} belong", row + 1)));
        }
        names.push(name.to_owned());
        let mut values = vec![];
        for (column, cell) in text[name_length..].split_whitespace().enumerate() {
            let value = cell.parse().map_err(|_| format!("{} is not a number", excerpt(cell)));
            let fault = |cause| fault(format!("{}: {cause}", check::place(Some(&names), row, column)));
            values.push(reading.cell(cell, value, fault)?);
            *parsed += 1;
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
        return Err(fault_in(number, format!("there is more after the {len} objects that the first line announces")));
    }
    draft.expect("the count is at least 1, so a row has been read").finish(Some(names))
}

fn is_value(word: &str) -> bool {
    word.parse::<f64>().is_ok() || !word.is_empty() && is_missing(word)
}

/// Returns the length of a line's name in bytes, and the number of values after it.
fn split(text: &str, name_end: NameEnd) -> Option<(usize, usize)> {
    let words = || text.split_whitespace().map(|word| (word, word.as_ptr().addr() - text.as_ptr().addr())).skip(1);
    let start_of =
        |is_wanted: fn(&str) -> bool| words().find(|(word, _)| is_wanted(word)).map_or(text.len(), |word| word.1);
    let end = match name_end {
        NameEnd::FirstSpace => start_of(|_| true),
        NameEnd::FixedWidth => text.char_indices().nth(NAME_WIDTH).map_or(text.len(), |(end, _)| end),
        NameEnd::Tab => text.find('\t').unwrap_or(text.len()),
        NameEnd::BeforeNumber => start_of(is_value),
        NameEnd::BeforeFraction => start_of(|word| is_value(word) && word.contains('.')),
    };
    // An end that cuts through a number, or takes one into the name, is not the file's.
    let is_swallowed =
        |(word, start): (&str, usize)| is_value(word) && (start + word.len() > end || word.contains('.'));
    let swallows = name_end != NameEnd::Tab && words().take_while(|word| word.1 < end).any(is_swallowed);
    (!swallows).then(|| (end, text[end..].split_whitespace().count()))
}
