//! Tables and `.npy` arrays with an object a row.

use std::path::Path;

use super::options::Options;
use super::raw::{Content, Raw, Raws};
use super::walk::Source;
use crate::builtin::{Object, Series};
use crate::error::{Error, Result};
use crate::files::{Lines, Npy, Row, Table};

pub const ID_NAMES: [&str; 6] = ["id", "name", "file", "filename", "#sampleid", "sample"];
pub const LABEL_NAMES: [&str; 4] = ["label", "class", "labels", "category"];

/// The column that the user names, by its header or its number from 1.
pub fn column_named(name: &str, header: Option<&Row>, width: usize) -> Result<usize, String> {
    let by_number =
        name.trim().parse::<usize>().ok().filter(|number| (1..=width).contains(number)).map(|number| number - 1);
    by_number.or_else(|| column_among(&[name.trim()], header)).ok_or_else(|| match header {
        Some(header) => format!(
            "there is no column {name:?}; the first are {}",
            header.cells[..header.cells.len().min(12)].join(", ")
        ),
        None => format!("there is no column {name:?}; the {width} columns have no names, so give a number from 1"),
    })
}

pub fn column_among(names: &[&str], header: Option<&Row>) -> Option<usize> {
    names.iter().find_map(|name| header?.cells.iter().position(|cell| cell.to_lowercase() == name.to_lowercase()))
}

pub fn is_missing(cell: &str) -> bool {
    ["", "nan", "na", "n/a"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

struct Columns {
    id: Option<usize>,
    label: Option<usize>,
    /// Row numbers beside the ids, as pandas and R write them, and named columns of remarks.
    ignored: Vec<usize>,
    width: usize,
}

impl Columns {
    fn new(options: &Options, header: Option<&Row>, width: usize) -> Result<Self, String> {
        let named = |name: &Option<String>| name.as_deref().map(|name| column_named(name, header, width)).transpose();
        let (id, label) = (named(&options.id_column)?, named(&options.label_column)?);
        let unnamed_first = header.filter(|header| header.cell(0).is_empty()).map(|_| 0);
        let id = id.or(column_among(&ID_NAMES, header).or(unnamed_first).filter(|&column| Some(column) != label));
        let label = label.or(column_among(&LABEL_NAMES, header).filter(|&column| Some(column) != id));
        Ok(Self { id, label, ignored: unnamed_first.into_iter().collect(), width })
    }

    fn holds_values(&self, column: usize) -> bool {
        ![self.id, self.label].contains(&Some(column)) && !self.ignored.contains(&column)
    }

    fn values(&self) -> Vec<usize> {
        (0..self.width).filter(|&column| self.holds_values(column)).collect()
    }

    /// The column whose cells are the objects, if they are texts.
    fn text(&self, header: Option<&Row>, rows: &[Row]) -> Option<usize> {
        let [column] = self.values()[..] else { return None };
        let is_text = column_among(&["text"], header) == Some(column) || rows.iter().all(|row| !row.has_number(column));
        is_text.then_some(column)
    }

    /// Passes over columns of text that stand beside numbers, and returns a note of them.
    fn ignore_remarks(&mut self, header: &Row, rows: &[Row]) -> Option<String> {
        let is_remark = |&column: &usize| {
            rows.iter().any(|row| !is_missing(row.cell(column))) && !rows.iter().any(|row| row.has_number(column))
        };
        let remarks: Vec<_> = self.values().into_iter().filter(is_remark).collect();
        if remarks.is_empty() || remarks == self.values() {
            return None;
        }
        let names: Vec<_> = remarks.iter().map(|&column| header.cell(column)).collect();
        self.ignored.extend(remarks);
        Some(format!("passed over columns of text ({}); --id-column and --label-column take one", names.join(", ")))
    }

    fn name(&self, raw: Raw, cell: impl Fn(usize) -> String) -> Raw {
        Raw { id: self.id.map_or(raw.id, &cell), label: self.label.map(&cell).filter(|label| !label.is_empty()), ..raw }
    }
}

/// A table at its first row below any titles.
pub fn open_table(path: &Path) -> Result<Table> {
    let mut table = Table::new(Lines::open(path)?, true)?;
    // Spaces separate numbers, but not the words of a single column of text.
    let last_rows = table.preview().iter().rev().take(5);
    let is_prose = last_rows.clone().map(Row::numbers).sum::<usize>() * 3 < last_rows.map(|row| row.cells.len()).sum();
    if crate::files::extension(path) == "csv" && table.is_split_by_spaces() && is_prose {
        table = Table::new(Lines::open(path)?, false)?;
    }
    table.skip_titles();
    Ok(table)
}

pub fn of_table(source: Source, options: &Options, is_series: bool) -> Result<Raws> {
    let in_file = |cause| Error::input(source.path.display(), cause);
    let mut table = open_table(&source.path)?;
    let width = table.width();
    let has_header = match options.header {
        Some(has_header) => has_header,
        None => starts_with_header(table.preview())
            .map_err(|cause| in_file(cause).remedied("say which with [--header] or [--no-header]"))?,
    };
    let mut header = if has_header { table.next().transpose()? } else { None };
    // R leaves out the corner above its row names.
    if let Some(header) = header.as_mut().filter(|header| header.cells.len() + 1 == width && !is_series) {
        header.cells.insert(0, String::new());
    }
    let width = header.as_ref().map_or(width, |header| header.cells.len());
    let mut columns = Columns::new(options, header.as_ref(), width).map_err(in_file)?;
    let text_column = columns.text(header.as_ref(), table.preview());
    let mut note = header.as_ref().and_then(|header| columns.ignore_remarks(header, table.preview()));

    let (mut rows, mut totals) = (0, vec![]);
    Ok(Box::new(std::iter::from_fn(move || {
        rows += 1;
        Some(table.next()?.and_then(|row| {
            let object = match text_column {
                Some(column) if row.cells.len() <= columns.width => Object::Text(row.cell(column).to_owned()),
                _ => Object::Vector(values(&table, &row, &columns, header.as_ref(), is_series)?),
            };
            if let Object::Vector(values) = &object
                && is_total(&row, values, &mut totals)
            {
                return Err(table.fault(&row, "this row is the total of those above, and no object; delete it"));
            }
            let raw = Raw { note: note.take(), ..source.raw(rows, table.place(&row), Content::Object(object)) };
            Ok(columns.name(raw, |column| row.cell(column).to_owned()))
        }))
    })))
}

/// Whether a row calls itself a total and is one. It is added to the running `totals`.
fn is_total(row: &Row, values: &[f64], totals: &mut Vec<f64>) -> bool {
    totals.resize(values.len(), 0.0);
    let is_named = row
        .cells
        .iter()
        .take(3)
        .any(|cell| ["total", "totals", "grand total", "sum"].iter().any(|name| cell.eq_ignore_ascii_case(name)));
    let is_sum =
        is_named && values.iter().zip(&*totals).all(|(value, total)| (value - total).abs() <= 0.01 * total.abs());
    totals.iter_mut().zip(values).for_each(|(total, value)| *total += value);
    is_sum
}

fn values(table: &Table, row: &Row, columns: &Columns, header: Option<&Row>, is_series: bool) -> Result<Vec<f64>> {
    if row.cells.len() > columns.width && (header.is_some() || !is_series) {
        return Err(table.fault(
            row,
            format!("the row has {} cells where the table has {} columns", row.cells.len(), columns.width),
        ));
    }
    let mut places: Vec<_> =
        (0..columns.width.max(row.cells.len())).filter(|&column| columns.holds_values(column)).collect();
    // Shorter series are padded at their end.
    while places.pop_if(|&mut column| is_series && is_missing(row.cell(column))).is_some() {}
    let value = |column: usize| {
        let number = table.number(row.cell(column)).and_then(|number| {
            if number.is_finite() { Ok(number) } else { Err(format!("{number} is not a finite number")) }
        });
        number.map_err(|cause| {
            let name = header.map_or(String::new(), |header| format!(" ({})", header.cell(column)));
            let fault = table.fault(row, format!("column {}{name}: {cause}", column + 1));
            if row.numbers() == 0 && places.len() > 1 {
                fault.remedied("if the row holds units or notes, delete it")
            } else if !row.has_number(column) && !is_missing(row.cell(column)) {
                fault.remedied("if the column holds ids or labels, name it with [--id-column=] or [--label-column=]")
            } else {
                fault
            }
        })
    };
    places.iter().copied().map(value).collect()
}

pub fn starts_with_header(rows: &[Row]) -> Result<bool, String> {
    let Some((first, below)) = rows.split_first() else { return Ok(false) };
    let names_a_column = column_among(&[&ID_NAMES[..], &LABEL_NAMES, &["text"]].concat(), Some(first)).is_some();
    let is_numeric = |column: &usize| below.iter().filter(|row| row.has_number(*column)).count() * 2 > below.len();
    let numeric: Vec<_> = (0..first.cells.len()).filter(is_numeric).collect();
    let names_above_numbers = numeric.iter().filter(|&&column| !first.has_number(column)).count();
    if names_a_column
        || names_above_numbers * 2 > numeric.len()
        || first.counts_up() && first.numbers() < first.cells.len() && first.cell(0).is_empty()
    {
        return Ok(true);
    }
    // pandas names columns 0, 1, 2, ...
    let has_fractions = below.iter().flat_map(|row| &row.cells).any(|cell| cell.contains(['.', ',']));
    match first.counts_up() && first.cell(0) == "0" && first.cells.len() > 3 && !below.is_empty() {
        true if !has_fractions => Err("its first row, 0, 1, 2, ..., could name the columns or be an object".into()),
        counts_up => Ok(counts_up),
    }
}

/// The first axis counts the objects. A third holds a series' channels, or else is flattened.
pub fn of_array(source: Source, options: &Options, is_series: bool) -> Result<Raws> {
    let array = Npy::open(&source.path)?;
    let (rows, width, channels) = match array.shape[..] {
        [] => (1, 1, 1),
        [width] => (1, width, 1),
        [rows, steps, channels] if is_series => (rows, steps * channels, channels),
        [rows, ref rest @ ..] => (rows, rest.iter().product(), 1),
    };
    if width == 0 {
        return Err(Error::input(source.path.display(), "its rows hold no values"));
    }
    let columns = Columns::new(options, None, width).map_err(|cause| Error::input(source.path.display(), cause))?;
    Ok(Box::new((0..rows).map(move |row| {
        let (place, cell) =
            (format!("{}, row {}", source.path.display(), row + 1), |column| array.value(row * width + column));
        let mut values: Vec<_> = (0..width).filter(|&column| columns.holds_values(column)).map(cell).collect();
        while values.pop_if(|value| is_series && value.is_nan()).is_some() {}
        let object = if channels > 1 {
            Object::Series(Series::new(values, channels).map_err(|cause| Error::input(&place, cause))?)
        } else {
            Object::Vector(values)
        };
        Ok(columns.name(source.raw(row + 1, place, Content::Object(object)), |column| cell(column).to_string()))
    })))
}
