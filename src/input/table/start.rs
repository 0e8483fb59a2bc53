//! A table's header and first rows, from which its columns are told.

use crate::error::{Error, Failure, Result};
use crate::files::{Lines, plain_extension};
use crate::input::description::Sheet;
use crate::input::note::Note;
use crate::table::{Header, Row, Spaces, Table, starts_with_header};

/// Opens a table and skips any titles above it.
pub fn open(lines: Lines) -> Result<Table> {
    let spaces = if plain_extension(&lines.path) == "csv" { Spaces::SeparateNumbers } else { Spaces::Separate };
    let mut table = Table::new(lines, spaces)?;
    table.skip_titles();
    Ok(table)
}

#[derive(Default)]
pub struct Start {
    pub header: Option<Row>,
    /// Whether the header is a comment, which may be prose.
    pub has_comment: bool,
    pub rows: Vec<Row>,
    pub width: usize,
    /// What has been taken for what, as in "line 2 as the header".
    pub taken: Vec<String>,
}

impl Start {
    /// Takes the header off a table, if the user has `stated` that it has one, or the table or a `known` one shows it.
    pub fn take(
        table: &mut Table,
        stated: Option<bool>,
        known: Option<&Sheet>,
        may_be_ragged: bool,
    ) -> Result<Self, Failure> {
        let width = table.width();
        let mut header = if stated == Some(false) { None } else { table.take_comment() };
        let has_comment = header.is_some();
        if !has_comment && (stated == Some(true) || stated.is_none() && has_header(table.preview(), known)?) {
            header = table.take_header(may_be_ragged);
        }
        let taken_header = header.as_ref().map(|row| format!("line {} as the header", row.line));
        let taken = [table.titles(), taken_header].into_iter().flatten().collect();
        let width = header.as_ref().map_or(width, |header| header.cells.len());
        Ok(Self { taken, header, has_comment, rows: table.preview().to_vec(), width })
    }

    /// Whether the first rows all have the usual width.
    pub fn is_even(&self) -> bool {
        self.rows.iter().all(|row| row.cells.len() == self.width)
    }

    /// Whether the header's first cell is empty, as it is above the row names that pandas and R write.
    pub fn has_corner(&self) -> bool {
        self.header.as_ref().is_some_and(|header| header.cell(0).is_empty())
    }

    pub fn names(&self, columns: &[usize]) -> Option<Vec<String>> {
        self.header.as_ref().map(|header| columns.iter().map(|&column| header.cell(column).to_owned()).collect())
    }

    /// A column as a message calls it.
    pub fn called(&self, column: usize) -> String {
        match self.header.as_ref().map(|header| header.cell(column)).filter(|name| !name.is_empty()) {
            Some(name) => format!("column {} ({name})", column + 1),
            None => format!("column {}", column + 1),
        }
    }

    /// A note that says which lines and columns were taken for what, and which columns were passed over.
    pub fn account(&self, roles: &[(Option<usize>, &str)], others: &[usize]) -> Option<Note> {
        let role = |&(column, role): &(Option<usize>, &str)| Some(format!("{} as {role}", self.called(column?)));
        let taken: Vec<_> = self.taken.iter().cloned().chain(roles.iter().filter_map(role)).collect();
        let mut passed: Vec<_> = others.iter().take(8).map(|&column| self.called(column)).collect();
        if others.len() > 8 {
            passed.push(format!("{} more", others.len() - 8));
        }
        let parts = [("took", taken), ("passed over", passed)].into_iter().filter(|(_, items)| !items.is_empty());
        let parts = parts.map(|(verb, items)| format!("{verb} {}", items.join(", ")));
        let text = parts.reduce(|first, second| format!("{first}; {second}"))?;
        Some(Note { text, is_warning: !others.is_empty() })
    }
}

fn has_header(rows: &[Row], known: Option<&Sheet>) -> Result<bool, Failure> {
    let Some(first) = rows.first() else { return Ok(false) };
    let guess = starts_with_header(rows);
    let known_names = known.and_then(|sheet| sheet.names.as_ref());
    let are_in_first_row = |names: &Vec<String>| {
        let cells: std::collections::HashSet<_> = first.cells.iter().collect();
        names.iter().all(|name| cells.contains(name))
    };
    if guess == Header::Present || rows.len() > 1 && known_names.is_some_and(are_in_first_row) {
        Ok(true)
    } else if guess == Header::Absent || known.is_some_and(|sheet| sheet.is_headless) {
        Ok(false)
    } else {
        let cause = format!("its first row, {}, ..., could name the columns or be an object", first.first_cells(4));
        Err(Error::invalid(cause).remedied("say which with [--header] or [--no-header]").into())
    }
}
