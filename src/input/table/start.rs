//! A table's header and first rows, from which its columns are told.

use crate::error::{Error, Failure, Result};
use crate::files::Lines;
use crate::files::plain_extension;
use crate::input::description::Sheet;
use crate::input::note::Note;
use crate::table::{Header, Row, Spaces, Table, starts_with_header};

/// A table at its first row below any titles.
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
        let mut header = (stated != Some(false)).then(|| table.take_comment()).flatten();
        let has_comment = header.is_some();
        if header.is_none() && stated.map_or_else(|| has_header(table.preview(), known), Ok)? {
            header = table.take_header(may_be_ragged);
        }
        let taken =
            table.titles().into_iter().chain(header.iter().map(|row| format!("line {} as the header", row.line)));
        let width = header.as_ref().map_or(width, |header| header.cells.len());
        Ok(Self { taken: taken.collect(), header, has_comment, rows: table.preview().to_vec(), width })
    }

    /// Whether the first rows all have the usual width.
    pub fn is_even(&self) -> bool {
        self.rows.iter().all(|row| row.cells.len() == self.width)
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

    /// One sentence of what was taken for what, and of the columns that were passed over.
    pub fn account(&self, roles: &[(Option<usize>, &str)], others: &[usize]) -> Option<Note> {
        let role = |&(column, role): &(Option<usize>, &str)| Some(format!("{} as {role}", self.called(column?)));
        let taken: Vec<_> = self.taken.iter().cloned().chain(roles.iter().filter_map(role)).collect();
        let mut passed: Vec<_> = others.iter().take(8).map(|&column| self.called(column)).collect();
        passed.extend((others.len() > 8).then(|| format!("{} more", others.len() - 8)));
        let parts = [("took", taken), ("passed over", passed)].into_iter().filter(|(_, items)| !items.is_empty());
        let parts = parts.map(|(verb, items)| format!("{verb} {}", items.join(", ")));
        let text = parts.reduce(|first, second| format!("{first}; {second}"))?;
        Some(Note { text, is_warning: !others.is_empty() })
    }
}

fn has_header(rows: &[Row], known: Option<&Sheet>) -> Result<bool, Failure> {
    let (Some(first), names) = (rows.first(), known.and_then(|sheet| sheet.names.as_ref())) else { return Ok(false) };
    let repeats = |names: &Vec<String>| {
        let cells: std::collections::HashSet<_> = first.cells.iter().collect();
        names.iter().all(|name| cells.contains(name))
    };
    match (starts_with_header(rows), known) {
        (Header::Present, _) => Ok(true),
        _ if rows.len() > 1 && names.is_some_and(repeats) => Ok(true),
        (Header::Absent, _) | (Header::Unclear, Some(Sheet { is_headless: true, .. })) => Ok(false),
        (Header::Unclear, _) => {
            let shown = first.cells[..first.cells.len().min(4)].join(", ");
            let cause = format!("its first row, {shown}, ..., could name the columns or be an object");
            Err(Error::invalid(cause).remedied("say which with [--header] or [--no-header]").into())
        }
    }
}
