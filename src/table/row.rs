//! A table's row.

use super::number::is_number;

/// Whether these cells are 0, 1, 2, ... or 1, 2, 3, ...
pub fn count_up<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    (0..2).any(|start| (start..).zip(cells.clone()).all(|(count, cell)| cell.parse::<usize>() == Ok(count)))
}

/// A row's cells are trimmed, and empty cells at its end are dropped.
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

    /// How many cells hold a number.
    pub fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| is_number(cell)).count()
    }

    /// The first `count` cells, as a list for a message.
    pub fn first_cells(&self, count: usize) -> String {
        self.cells[..self.cells.len().min(count)].join(", ")
    }

    /// Whether the numbers among the cells count up from 0 or 1, as default column names do.
    pub fn counts_up(&self) -> bool {
        self.numbers() > 1 && count_up(self.cells.iter().map(String::as_str).filter(|cell| is_number(cell)))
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
