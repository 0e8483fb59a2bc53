//! Columns of text for a terminal.

use crate::console::printable;

/// Aligns rows. The columns that `is_text` picks go to the left, and the others to the right.
pub fn aligned(rows: &[Vec<String>], is_text: impl Fn(usize) -> bool) -> String {
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let widths: Vec<_> = (0..columns).map(|column| width(column).unwrap_or(0)).collect();
    let mut lines = vec![];
    for row in &rows {
        let mut cells = vec![];
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            if width > 0 {
                let padding = " ".repeat(width - cell.chars().count());
                cells.push(if is_text(column) { format!("{cell}{padding}") } else { format!("{padding}{cell}") });
            }
        }
        lines.push(cells.join("  ").trim_end().to_owned());
    }
    lines.join("\n")
}

/// Formats numbers alike, so that the largest of them shows about `digits` significant digits.
pub fn number_format(largest: f64, digits: i32) -> impl Fn(f64) -> String {
    let magnitude = largest.log10().floor() as i32;
    move |value| {
        if largest == 0.0 {
            "0".into()
        } else if (-4..9).contains(&magnitude) {
            format!("{value:.*}", (digits - 1 - magnitude).max(0) as usize)
        } else {
            format!("{value:.*e}", digits as usize - 1)
        }
    }
}
