//! What separates a table's cells, and how its quotes are written.

use super::number::is_number;

/// These are in order of preference, since the later ones are more likely to occur within a cell.
const SEPARATORS: [char; 4] = ['\t', ';', ',', '|'];

/// What spaces do in a table that has no other separator.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spaces {
    Separate,
    /// They separate numbers, but not the words of a single column of text.
    SeparateNumbers,
    Join,
}

/// The separator that most of these lines have. A space stands for any run of spaces and tabs.
pub fn separator(lines: &[&str], spaces: Spaces) -> Option<char> {
    let separates = |separator: &char| {
        let rows = row_starts(lines, *separator);
        let later = &rows[rows.len() / 2..];
        let holding = later.iter().filter(|line| line.split('"').step_by(2).any(|bare| bare.contains(*separator)));
        holding.count() * 2 > later.len()
    };
    let words = || lines.iter().rev().take(5).flat_map(|line| line.split_whitespace());
    let is_prose = || words().filter(|word| is_number(word.trim_matches('"'))).count() * 3 < words().count();
    let by_spaces = spaces == Spaces::Separate || spaces == Spaces::SeparateNumbers && !is_prose();
    SEPARATORS.into_iter().find(separates).or(by_spaces.then_some(' '))
}

/// The lines that start a row, if this is the separator. The others go on with a cell whose quote is open.
fn row_starts<'a>(lines: &[&'a str], separator: char) -> Vec<&'a str> {
    let mut starts = vec![];
    let mut is_open = false;
    for &line in lines {
        if !is_open {
            starts.push(line);
        }
        if line.matches('"').count() % 2 == 1 {
            is_open = !is_open && line.rsplit_once('"').is_some_and(|(before, _)| before.ends_with(separator));
        }
    }
    starts
}

/// The line with R's `\"` as the usual `""`. A backslash may also end a quoted path, so this is done
/// only where all other quotes then stand at the ends of cells.
pub fn with_doubled_quotes(line: String, separator: char) -> String {
    if !line.contains("\\\"") {
        return line;
    }
    let without = format!("{separator}{}{separator}", line.replace("\\\"", "_"));
    let parts: Vec<_> = without.split('"').collect();
    let is_between_cells = |part: &&str| part.starts_with([separator, ' ']) && part.ends_with([separator, ' ']);
    let is_escaped = parts.len() % 2 == 1 && parts.iter().step_by(2).all(is_between_cells);
    if is_escaped { line.replace("\\\"", "\"\"") } else { line }
}
