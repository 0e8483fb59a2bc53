//! What stands above a table's values: titles, comments and the header.

use super::column::{Look, counts_rows, id_column, is_remark, label_column};
use super::number::{is_missing, is_number, whole_number};
use super::row::Row;
use super::time::{has_even_steps, names_time};

/// Whether a row is a comment, or text that does not span the table. `last` is the last row that has been read ahead.
pub fn is_title(row: &Row, below: &Row, last: &Row, width: usize, is_split_by_spaces: bool) -> bool {
    if row.cell(0) == "#" || row.cell(0).starts_with("# ") && row.cells.len() != width {
        return true;
    }
    let filled = row.cells.iter().filter(|cell| !cell.is_empty()).count();
    let over_header = below.numbers() == 0 && last.numbers() > 0;
    let is_like_below = |column| row.has_number(column) == below.has_number(column) || is_missing(row.cell(column));
    let is_short_object = row.numbers() > 0 && (0..row.cells.len().min(below.cells.len())).all(is_like_below);
    let is_text = !row.has_number(0) && row.numbers() * 2 <= filled && !is_short_object;
    let is_narrow = filled + 1 < width || (filled < width && (filled <= 1 || over_header));
    // A header has a cell over each column, a corner aside.
    let misfits = row.cells.len() + 1 < width || row.cells.len() > width + 1 || filled <= 1;
    // Above another row of text, such as units, one that fills the columns is still the header.
    let fits_by_design = !is_split_by_spaces && filled + usize::from(row.cell(0).is_empty()) == width;
    let is_wide_title = over_header && below.cells.len() + 1 >= width && width > 3 && !fits_by_design;
    is_text && (is_narrow && misfits || is_wide_title)
}

/// Reads a comment as a header if it has a word for each column, which is how NumPy's `savetxt` writes one.
pub fn as_header(comment: &Row, rows: &[Row], width: usize) -> Option<Row> {
    let text = comment.cells.join(" ");
    let words = text.strip_prefix('#')?.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty());
    let header = Row { line: comment.line, cells: words.map(str::to_owned).collect() };
    // Prose may have as many words, and among them `sample` or `class`.
    let mut names = [id_column(&header), label_column(&header)].into_iter().flatten();
    let is_prose = header.numbers() > 0 || names.any(|column| Look::of(rows, column) == Look::Fractions);
    (header.cells.len() == width && !is_prose).then_some(header)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Header {
    Present,
    Absent,
    /// The first row holds numbers that could be either.
    Unclear,
}

pub(crate) fn starts_with_header(rows: &[Row]) -> Header {
    let Some((first, below)) = rows.split_first() else { return Header::Absent };
    let numbers = plain_numbers(first);
    let is_rising = numbers.is_sorted_by(|a, b| a < b);
    let has_fraction = |cell: &String| is_number(cell) && whole_number(cell).is_none();
    let named_column = id_column(first).or(label_column(first)).or(first.column_among(&["text", "#id", "# id"]));
    if named_column.is_some() || names_time(first.cell(0)) {
        // An object may be called `sample`, so fractions leave it open unless they rise as wavelengths do.
        let may_be_object = first.cells.iter().any(has_fraction) && !(is_rising && numbers.first() >= Some(&100.0));
        return if may_be_object { Header::Unclear } else { Header::Present };
    }
    let is_numeric = |&column: &usize| below.iter().filter(|row| row.has_number(column)).count() * 2 > below.len();
    let numeric: Vec<_> = (0..first.cells.len()).filter(is_numeric).collect();
    let names = numeric.iter().filter(|&&column| !first.has_number(column) && !is_missing(first.cell(column)));
    let has_row_names = is_remark(below, 0) || below.len() > 1 && counts_rows(below, 0);
    let has_corner = first.cell(0).is_empty() && (first.counts_up() || has_row_names);
    if names.count() * 2 > numeric.len() || has_corner {
        return Header::Present;
    }
    let cells = || below.iter().flat_map(|row| &row.cells).filter(|cell| is_number(cell));
    let fractions = cells().filter(|cell| has_fraction(cell)).count();
    let is_whole = !first.cells.iter().any(|cell| cell.contains(['.', ',']));
    // pandas names columns 0, 1, 2, ...
    let is_counting = first.counts_up() && numbers.first() == Some(&0.0) && !below.is_empty();
    let stands_out = is_rising && numbers.len() >= 3 && is_whole && fractions * 3 > cells().count() * 2;
    if is_counting && first.cell(0) == "0" && numbers.len() > 3 {
        if cells().any(|cell| cell.contains(['.', ','])) { Header::Present } else { Header::Unclear }
    } else if stands_out && (is_counting || below.len() >= 4 || numbers[0] >= 100.0)
        || is_scale(first) && !below.is_empty() && !below.iter().any(is_scale)
    {
        Header::Unclear
    } else {
        Header::Absent
    }
}

/// Whether a row's numbers rise in equal steps from far above 0, as years and wavelengths do.
fn is_scale(row: &Row) -> bool {
    let numbers = plain_numbers(row);
    numbers.len() > 3 && numbers[0] >= 100.0 && has_even_steps(&numbers)
}

fn plain_numbers(row: &Row) -> Vec<f64> {
    row.cells.iter().filter_map(|cell| cell.parse().ok()).collect()
}
