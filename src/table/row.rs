//! A table's row.

use super::number::is_number;

/// Trimmed cells, without empty ones at the end.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub line: usize,
    pub cells: Vec<String>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn has_number(&self, column: usize) -> bool {
        is_number(self.cell(column))
    }

    pub fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| is_number(cell)).count()
    }

    /// Whether the numbers among the cells count up from 0 or 1, as default column names do.
    pub fn counts_up(&self) -> bool {
        let numbers: Vec<_> =
            self.cells.iter().filter(|cell| is_number(cell)).map(|cell| cell.parse::<usize>().ok()).collect();
        numbers.len() > 1 && (0..2).any(|start| (start..).zip(&numbers).all(|(count, &number)| number == Some(count)))
    }

    /// The column with the first of these names that the row has, in any letter case.
    pub fn column_among(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.cells.iter().position(|cell| cell.to_lowercase() == name.to_lowercase()))
    }

    /// Whether a quote has joined several lines into it.
    pub fn spans_lines(&self) -> bool {
        self.cells.iter().any(|cell| cell.contains('\n'))
    }
}
