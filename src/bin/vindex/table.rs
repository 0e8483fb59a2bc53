//! Columns of text for a terminal.

use crate::console::printable;

/// Aligns rows. The columns that `is_text` picks go to the left, and the others to the right.
pub fn aligned(rows: &[Vec<String>], is_text: impl Fn(usize) -> bool) -> String {
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths: Vec<_> = (0..columns)
        .map(|column| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0))
        .collect();
    let padded = |(column, cell): (usize, &String)| {
        let padding = " ".repeat(widths[column] - cell.chars().count());
        if is_text(column) { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
    };
    let line = |row: &Vec<String>| {
        row.iter()
            .enumerate()
            .filter(|&(column, _)| widths[column] > 0)
            .map(padded)
            .collect::<Vec<_>>()
            .join("  ")
            .trim_end()
            .to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Formats numbers alike, so that the largest of them shows about `digits` significant digits.
pub fn number_format(largest: f64, digits: i32) -> impl Fn(f64) -> String {
    move |value| match largest.log10().floor() as i32 {
        _ if largest == 0.0 => "0".into(),
        magnitude @ -4..9 => format!("{value:.*}", (digits - 1 - magnitude).max(0) as usize),
        _ => format!("{value:.*e}", digits as usize - 1),
    }
}
