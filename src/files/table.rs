//! Tables as people save them: any common separator, quotes, blank rows and empty margins.

use std::collections::VecDeque;
use std::path::Path;

use super::Lines;
use super::lines::LONGEST_LINE;
use super::number::{Mark, is_number};
use crate::error::{Error, Result};

/// Rows that are read ahead to tell the table's form.
const PREVIEW: usize = 40;
/// In order of preference: a cell is more likely to hold a later one than an earlier one.
const SEPARATORS: [char; 4] = ['\t', ';', ',', '|'];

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
}

pub(crate) struct Table {
    lines: Lines,
    /// A space stands for any run of spaces and tabs.
    separator: Option<char>,
    splitter: csv_core::Reader,
    unsplit: VecDeque<(usize, String)>,
    ahead: VecDeque<Row>,
    margin: usize,
    mark: Mark,
}

impl Table {
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(Lines::open(path)?, true)
    }

    /// Where `spaces_separate` is false, a table with no other separator has one column.
    pub fn new(mut lines: Lines, spaces_separate: bool) -> Result<Self> {
        let mut unsplit = lines.by_ref().take(PREVIEW).collect::<Result<VecDeque<_>>>()?;
        // Excel's hint.
        let declared =
            unsplit.front().and_then(|(_, line)| line.strip_prefix("sep=")?.chars().next()).filter(char::is_ascii);
        if declared.is_some() {
            unsplit.pop_front();
        }
        let later = || unsplit.iter().skip(unsplit.len() / 2).map(|(_, line)| line);
        let separates = |separator: &char| {
            let holding =
                later().filter(|line| line.split('"').step_by(2).any(|unquoted| unquoted.contains(*separator)));
            holding.count() * 2 > later().count()
        };
        let separator = declared.or(SEPARATORS.into_iter().find(separates)).or(spaces_separate.then_some(' '));
        let splitter = csv_core::ReaderBuilder::new()
            .delimiter(separator.unwrap_or('\0') as u8)
            .terminator(csv_core::Terminator::Any(b'\r'))
            .build();
        let mut table =
            Self { lines, separator, splitter, unsplit, ahead: VecDeque::new(), margin: 0, mark: Mark::Point };
        while !table.unsplit.is_empty() {
            let row = table.read_row()?;
            table.ahead.extend(row);
        }
        let later = || table.ahead.iter().skip(table.ahead.len() / 2);
        let empty_start = |row: &Row| row.cells.iter().take_while(|cell| cell.is_empty()).count();
        table.margin = table.ahead.iter().filter(|row| row.cells.len() > 1).map(empty_start).min().unwrap_or(0);
        let cells = later().chain(table.ahead.iter().skip(1)).flat_map(|row| &row.cells).map(String::as_str);
        table.mark = Mark::of(cells, separator == Some(';'));
        for row in &mut table.ahead {
            row.cells.drain(..table.margin.min(row.cells.len()));
        }
        // A title in the margin has gone with it, and no row is ever empty.
        table.ahead.retain(|row| !row.cells.is_empty());
        Ok(table)
    }

    pub fn is_split_by_spaces(&self) -> bool {
        self.separator == Some(' ')
    }

    /// The first rows, still to be read.
    pub fn preview(&mut self) -> &[Row] {
        self.ahead.make_contiguous()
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
        while let (Some(row), Some(below)) = (self.ahead.front(), self.ahead.get(1)) {
            let filled = row.cells.iter().filter(|cell| !cell.is_empty()).count();
            let is_text = !row.has_number(0) && row.numbers() * 2 <= filled;
            let over_header = below.numbers() == 0 && self.ahead.back().is_some_and(|last| last.numbers() > 0);
            let is_narrow = filled + 1 < width || (filled < width && (filled <= 1 || over_header));
            let is_comment = row.cell(0) == "#" || row.cell(0).starts_with("# ") && row.cells.len() != width;
            // A header has a cell over each column, a corner aside.
            let misfits = row.cells.len() + 1 < width || row.cells.len() > width + 1 || filled <= 1;
            // Above another row of text, such as units, one that fills the columns is still the header.
            let fits_by_design = !self.is_split_by_spaces() && filled + usize::from(row.cell(0).is_empty()) == width;
            let is_wide_title = over_header && below.cells.len() + 1 >= width && width > 3 && !fits_by_design;
            if !(is_comment || is_text && (is_narrow && misfits || is_wide_title)) {
                break;
            }
            self.ahead.pop_front();
        }
    }

    pub fn place(&self, row: &Row) -> String {
        self.lines.place(row.line)
    }

    pub fn fault(&self, row: &Row, cause: impl std::fmt::Display) -> Error {
        self.lines.fault(row.line, cause)
    }

    pub fn number(&self, cell: &str) -> Result<f64, String> {
        self.mark.parse(cell)
    }

    fn next_line(&mut self) -> Result<Option<(usize, String)>> {
        self.unsplit.pop_front().map(Ok).or_else(|| self.lines.next()).transpose()
    }

    fn read_row(&mut self) -> Result<Option<Row>> {
        while let Some((line, text)) = self.next_line()? {
            let mut cells = match self.separator {
                _ if text.contains('"') => self.split_quoted(line, text)?,
                Some(' ') => text.split_whitespace().map(str::to_owned).collect(),
                Some(separator) => text.split(separator).map(tidy).collect(),
                None => vec![tidy(&text)],
            };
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

    fn split_quoted(&mut self, line: usize, mut text: String) -> Result<Vec<String>> {
        use csv_core::ReadFieldResult::Field;
        let by_spaces = self.separator == Some(' ');
        if by_spaces {
            text = text.replace('\t', " ");
        }
        let (mut cells, mut cell) = (vec![], vec![]);
        loop {
            text.push('\r');
            let (mut rest, mut buffer) = (text.as_bytes(), vec![0; text.len()]);
            while !rest.is_empty() {
                // Spaces may stand between a separator and an opening quote.
                let spaces = rest.iter().take_while(|&&byte| byte == b' ' && cell.is_empty()).count();
                let (result, read, written) = self.splitter.read_field(&rest[spaces..], &mut buffer);
                rest = &rest[spaces + read..];
                cell.extend_from_slice(&buffer[..written]);
                if let Field { record_end } = result {
                    cells.push(tidy(&String::from_utf8_lossy(&std::mem::take(&mut cell)).replace('\r', "\n")));
                    if record_end {
                        return Ok(cells);
                    }
                }
            }
            let continued = self.next_line()?.filter(|_| cell.len() <= LONGEST_LINE);
            text = continued.ok_or_else(|| self.lines.fault(line, "a quote is opened here and never closed"))?.1;
        }
    }
}

fn tidy(cell: &str) -> String {
    super::plain_text(cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{200b}')).to_owned()
}

impl Iterator for Table {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        self.ahead.pop_front().map(Ok).or_else(|| self.read_row().transpose())
    }
}
