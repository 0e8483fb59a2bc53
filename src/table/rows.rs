//! Splits a table's lines into rows, with quotes, blank rows and empty margins.

use std::collections::VecDeque;

use super::dialect::{Spaces, separator, with_doubled_quotes};
use super::heading::{Header, as_header, is_title, starts_with_header};
use super::number::{Mark, is_missing};
use super::row::Row;
use crate::error::{Error, Result};
use crate::files::{LONGEST_LINE, Line, Lines, MOST_VALUES, plain_text};

/// Rows that are read ahead to tell the table's form.
const PREVIEW: usize = 40;
/// Very long rows take many times their bytes as cells, so fewer are read ahead.
const PREVIEW_BYTES: usize = 8 << 20;
const LEAST_PREVIEW: usize = 2;

#[derive(Default)]
pub(crate) struct Table {
    pub lines: Lines,
    /// A space stands for any run of spaces and tabs.
    separator: Option<char>,
    splitter: csv_core::Reader,
    unsplit: VecDeque<Line>,
    ahead: VecDeque<Row>,
    titles: Vec<Row>,
    /// The number of empty columns at the left, which are dropped from every row.
    margin: usize,
    mark: Mark,
}

impl Table {
    /// Reads a table whose separator is known to be the comma.
    pub fn of_plain_csv(mut lines: Lines) -> Result<Self> {
        let unsplit = preview(&mut lines)?;
        Self::split_by(Some(','), lines, unsplit)
    }

    pub fn new(mut lines: Lines, spaces: Spaces) -> Result<Self> {
        let mut unsplit = preview(&mut lines)?;
        // Excel lets a first line such as `sep=;` declare the separator.
        let declared =
            unsplit.front().and_then(|(_, line)| line.strip_prefix("sep=")?.chars().next()).filter(char::is_ascii);
        if declared.is_some() {
            unsplit.pop_front();
        }
        let texts: Vec<_> = unsplit.iter().map(|(_, line)| line.as_str()).collect();
        let separator = declared.or_else(|| separator(&texts, spaces));
        Self::split_by(separator, lines, unsplit)
    }

    fn split_by(separator: Option<char>, lines: Lines, unsplit: VecDeque<Line>) -> Result<Self> {
        let splitter = csv_core::ReaderBuilder::new()
            .delimiter(separator.unwrap_or('\0') as u8)
            .terminator(csv_core::Terminator::Any(b'\r'))
            .build();
        let mut table = Self { lines, separator, splitter, unsplit, ..Self::default() };
        while !table.unsplit.is_empty() {
            let row = table.read_row()?;
            table.ahead.extend(row);
        }
        let empty_start = |row: &Row| row.cells.iter().take_while(|cell| cell.is_empty()).count();
        table.margin = table.ahead.iter().filter(|row| row.cells.len() > 1).map(empty_start).min().unwrap_or(0);
        // The later rows are asked first, since they are the least likely to be titles or a header.
        let rows = table.ahead.iter().skip(table.ahead.len() / 2).chain(table.ahead.iter().skip(1));
        table.mark = Mark::of(rows.flat_map(|row| &row.cells).map(String::as_str), separator == Some(';'));
        for row in &mut table.ahead {
            row.cells.drain(..table.margin.min(row.cells.len()));
        }
        // A title in the margin has gone with it, and no row is ever empty.
        table.ahead.retain(|row| !row.cells.is_empty());
        table.ahead.make_contiguous();
        Ok(table)
    }

    /// Whether empty columns at the left have been dropped.
    pub fn has_margin(&self) -> bool {
        self.margin > 0
    }

    /// The first rows, still to be read.
    pub fn preview(&self) -> &[Row] {
        self.ahead.as_slices().0
    }

    /// The usual number of cells in the first rows.
    pub fn width(&self) -> usize {
        let mut widths: Vec<_> = self.ahead.iter().skip(self.ahead.len() / 2).map(|row| row.cells.len()).collect();
        widths.sort_unstable();
        widths.get(widths.len() / 2).copied().unwrap_or(0)
    }

    /// Drops what stands above the table: comments, and text that does not span it.
    pub fn skip_titles(&mut self) {
        let width = self.width();
        while let [row, rest @ ..] = self.preview()
            && let (Some(below), Some(last)) = (rest.first(), rest.last())
            && is_title(row, below, last, width, self.separator == Some(' '))
        {
            self.skip_title();
        }
    }

    pub fn skip_title(&mut self) {
        self.titles.extend(self.ahead.pop_front());
    }

    /// Which lines have been dropped, as in "line 1 as a title".
    pub fn titles(&self) -> Option<String> {
        match &self.titles[..] {
            [] => None,
            [title] => Some(format!("line {} as a title", title.line)),
            [first, .., last] => Some(format!("lines {} to {} as titles", first.line, last.line)),
        }
    }

    /// Takes the first row as the header, with a cell over each column and no mark of a comment.
    pub fn take_header(&mut self, may_be_ragged: bool) -> Option<Row> {
        let width = self.width();
        let mut header = self.ahead.pop_front()?;
        header.cells[0] = header.cells[0].trim_start_matches(['#', ' ']).to_owned();
        // R leaves out the corner above its row names.
        let is_even = !may_be_ragged || self.ahead.iter().all(|row| row.cells.len() == width);
        if header.cells.len() + 1 == width && is_even {
            header.cells.insert(0, String::new());
        }
        Some(header)
    }

    /// Takes a comment just above the values as the header, if it can be one.
    pub fn take_comment(&mut self) -> Option<Row> {
        let header = as_header(self.titles.last()?, self.preview(), self.width())?;
        if starts_with_header(self.preview()) == Header::Present {
            return None;
        }
        self.titles.pop();
        Some(header)
    }

    pub fn fault(&self, row: &Row, cause: impl std::fmt::Display) -> Error {
        self.lines.fault(row.line, cause)
    }

    pub fn number(&self, cell: &str) -> Result<f64, String> {
        self.mark.parse(cell)
    }

    /// The number in a cell, or NaN if the cell marks a missing value.
    pub fn number_or_nan(&self, cell: &str) -> Result<f64, String> {
        if is_missing(cell) { Ok(f64::NAN) } else { self.number(cell) }
    }

    fn next_line(&mut self) -> Result<Option<Line>> {
        self.unsplit.pop_front().map(Ok).or_else(|| self.lines.next()).transpose()
    }

    fn read_row(&mut self) -> Result<Option<Row>> {
        while let Some((line, text)) = self.next_line()? {
            if text.len() > MOST_VALUES && text.matches(self.separator.unwrap_or('\n')).count() >= MOST_VALUES {
                return Err(self.lines.fault(line, format!("the row has more cells than the limit of {MOST_VALUES}")));
            }
            let mut cells = if text.contains('"') { self.split_quoted(line, text)? } else { self.split_plain(&text) };
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            if !cells.is_empty() {
                if cells.iter().take(self.margin).any(|cell| !cell.is_empty()) {
                    return Err(self.lines.fault(line, "the row has a value in a column that is empty above it"));
                }
                cells.drain(..self.margin);
                return Ok(Some(Row { line, cells }));
            }
        }
        Ok(None)
    }

    fn split_plain(&self, text: &str) -> Vec<String> {
        match self.separator {
            Some(' ') => text.split_whitespace().map(str::to_owned).collect(),
            Some(separator) => text.split(separator).map(tidy).collect(),
            None => vec![tidy(text)],
        }
    }

    /// Splits a line that has quotes, and reads further lines for as long as a quote is open.
    fn split_quoted(&mut self, line: usize, mut text: String) -> Result<Vec<String>> {
        if self.separator == Some(' ') {
            text = text.replace('\t', " ");
        }
        text = with_doubled_quotes(text, self.separator.unwrap_or(','));
        let mut cells = vec![];
        let mut cell = vec![];
        let mut length = 0;
        loop {
            text.push('\r');
            length += text.len();
            let mut rest = text.as_bytes();
            let mut buffer = vec![0; text.len()];
            while !rest.is_empty() {
                // Spaces may stand between a separator and an opening quote.
                let spaces = rest.iter().take_while(|&&byte| byte == b' ' && cell.is_empty()).count();
                let (result, read, written) = self.splitter.read_field(&rest[spaces..], &mut buffer);
                rest = &rest[spaces + read..];
                cell.extend_from_slice(&buffer[..written]);
                if let csv_core::ReadFieldResult::Field { record_end } = result {
                    cells.push(tidy(&String::from_utf8_lossy(&std::mem::take(&mut cell)).replace('\r', "\n")));
                    if record_end {
                        return Ok(cells);
                    }
                }
            }
            let cause = if length > LONGEST_LINE || cells.len() > MOST_VALUES {
                format!("not closed within the limit of {} MiB for a row", LONGEST_LINE >> 20)
            } else if let Some((_, continued)) = self.next_line()? {
                text = continued;
                continue;
            } else {
                "never closed".into()
            };
            self.lines.end();
            return Err(self.lines.fault(line, format!("a quote is opened here and {cause}")));
        }
    }
}

fn preview(lines: &mut Lines) -> Result<VecDeque<Line>> {
    let mut first = VecDeque::new();
    let mut bytes = 0;
    while (first.len() < PREVIEW && bytes < PREVIEW_BYTES || first.len() < LEAST_PREVIEW)
        && let Some(line) = lines.next().transpose()?
    {
        bytes += line.1.len();
        first.push_back(line);
    }
    Ok(first)
}

fn tidy(cell: &str) -> String {
    plain_text(cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{200b}')).to_owned()
}

impl Iterator for Table {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        self.ahead.pop_front().map(Ok).or_else(|| self.read_row().transpose())
    }
}
