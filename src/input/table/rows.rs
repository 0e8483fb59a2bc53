//! Tables and arrays with an object a row.

use std::sync::Arc;

use super::columns::{Columns, Named, spelled_plainly};
use super::series::series;
use super::start::Start;
use crate::builtin::{Object, Reading};
use crate::error::{Error, Failure, Result};
use crate::files::Array;
use crate::input::description::Sheet;
use crate::input::options::IdFrom;
use crate::input::raw::{Content, Raw, Raws, Source};
use crate::input::rules::Rules;
use crate::table::{ClassWatch, Look, Row, Table, are_generic, is_missing, rises_evenly, time_column};

/// An array's columns are told from its first rows: at most this many rows, and about this many values.
const ARRAY_PREVIEW: usize = 40;
const ARRAY_PREVIEW_VALUES: usize = 100_000;

/// Makes raw objects of the rows of a table or an array.
struct RowReader {
    source: Source,
    start: Start,
    columns: Columns,
    is_series: bool,
    takes_ids: bool,
    has_whole_labels: bool,
    watch: Option<ClassWatch>,
    count: usize,
}

impl RowReader {
    fn new(source: Source, start: Start, named: Named, rules: &mut Rules) -> Result<Self> {
        let columns = find_columns(&start, &named, rules).map_err(|cause| Error::placed(&source.id, cause))?;
        let is_series = rules.is(Reading::Series);
        let [_, named_label] = named;
        let may_hide_class = named_label.is_none()
            && columns.label.is_none()
            && rules.known.table.as_ref().is_none_or(|known| is_series && !known.is_unlabelled && !known.starts_whole);
        let watch = may_hide_class.then(|| ClassWatch::new(start.names(&columns.values).as_deref(), is_series));
        let is_unlabelled = named_label.is_some() && columns.label.is_none();
        let is_headless = rules.options.header == Some(false);
        let sheet = || Sheet { is_unlabelled, is_headless, ..columns.sheet(&start, is_series) };
        rules.known.table.get_or_insert_with(sheet);
        if let Some(account) = start.account(&[(columns.id, "ids"), (columns.label, "labels")], &columns.others) {
            rules.note(&source.id, account);
        }
        let has_whole_labels = columns.label.is_some_and(|label| Look::of(&start.rows, label) == Look::Whole);
        let takes_ids = rules.choices.id_from != Some(IdFrom::Row);
        Ok(Self { source, start, columns, is_series, takes_ids, has_whole_labels, watch, count: 0 })
    }

    fn object(&mut self, values: Vec<f64>) -> Result<Object, Failure> {
        let object = if self.is_series { series(values, 1)? } else { Object::Vector(values) };
        if let (Some(watch), Object::Vector(values)) = (&mut self.watch, &object) {
            watch.see(values);
        }
        Ok(object)
    }

    fn raw(&mut self, place: String, object: Result<Object>, cell: impl Fn(usize) -> String) -> Result<Raw> {
        self.count += 1;
        if self.count >= 64 && self.count.is_power_of_two() {
            self.refuse_hidden_class()?;
        }
        let id = if self.takes_ids { self.columns.id.map(&cell) } else { None };
        let id = id.map(|id| if id.contains("e+") { spelled_plainly(&id) } else { id });
        let label = self.columns.label.map(&cell).filter(|label| !label.is_empty());
        let label = label.map(|label| if self.has_whole_labels { spelled_plainly(&label) } else { label });
        Ok(Raw { label, ..self.source.raw(self.count, place, object.map(Content::Object)).named(id) })
    }

    fn refuse_hidden_class(&mut self) -> Result<()> {
        let Some(place) = self.watch.as_ref().and_then(ClassWatch::verdict) else { return Ok(()) };
        let column = self.columns.values.get(place).copied().unwrap_or(place);
        let cause = format!("{} has a few whole numbers beside fractions, as classes do", self.start.called(column));
        self.watch = None;
        Err(Error::input(&self.source.id, cause).remedied(match column {
            0 => "pass [--label-column=] 1, or [--label-column=] none if they are values",
            _ => "name it with [--label-column=], or pass [--label-column=] none if they are values",
        }))
    }

    /// Calls `next` until it has no more rows, and then looks once more for a hidden class.
    fn into_raws(mut self, mut next: impl FnMut(&mut Self) -> Option<Result<Raw>> + Send + 'static) -> Raws {
        Box::new(std::iter::from_fn(move || next(&mut self).or_else(|| self.refuse_hidden_class().err().map(Err))))
    }

    fn values(&self, table: &Table, row: &Row) -> Result<Vec<f64>> {
        let Start { header, width, .. } = &self.start;
        if row.cells.len() > *width && (header.is_some() || !self.is_series) {
            let cause = format!("the row has {} cells where the table has {width} columns", row.cells.len());
            return Err(table.fault(row, cause));
        }
        let value = |column: usize| {
            let cell = row.cell(column);
            if self.is_series && is_missing(cell) {
                return Ok(f64::NAN);
            }
            let cause = match table.number(cell) {
                Ok(number) if number.is_finite() => return Ok(number),
                Ok(number) => format!("{number} is not a finite number"),
                Err(cause) => cause,
            };
            let fault = table.fault(row, format!("{}: {cause}", self.start.called(column)));
            Err(if row.numbers() == 0 && self.columns.values.len() > 1 {
                fault.remedied("if the row holds units or notes, delete it")
            } else if !row.has_number(column) && !is_missing(cell) {
                fault.remedied("if the column holds ids or labels, name it with [--id-column=] or [--label-column=]")
            } else {
                fault
            })
        };
        self.columns.values.iter().copied().chain(*width..row.cells.len()).map(value).collect()
    }
}

fn find_columns(start: &Start, named: &Named, rules: &Rules) -> Result<Columns, Failure> {
    let known = rules.known.table.as_ref();
    let is_series = rules.is(Reading::Series);
    let mut columns = Columns::of(start, named, known)?;
    if rules.is(Reading::Texts) {
        columns.take_texts(start);
    } else if !is_series && known.is_none() && start.header.is_some() && !start.rows.is_empty() {
        let (empty, filled): (Vec<_>, Vec<_>) =
            columns.values.iter().partition(|&&column| Look::of(&start.rows, column) == Look::Empty);
        if !filled.is_empty() {
            columns.others.extend(empty);
            columns.values = filled;
        }
    }
    if let Some(known) = known
        && (is_series || rules.choices.by_position || !columns.match_names(start, known)?)
    {
        columns = columns.match_places(start, known, named, rules)?;
    }
    Ok(columns)
}

/// Why a table looks as if time ran down its rows, if it does.
fn sign_of_time(start: &Start, columns: &Columns, is_id_given: bool) -> Option<String> {
    let Start { header, rows, .. } = start;
    let id = if is_id_given { None } else { columns.id };
    let unclaimed: Vec<_> = id.iter().chain(&columns.others).chain(&columns.values).copied().collect();
    let first = *columns.values.first()?;
    let is_tall = columns.id.or(columns.label).is_none() && rows.len() > 2 * start.width;
    let rising = (is_tall && rises_evenly(rows, first)).then_some(first);
    if rows.len() <= 1 {
        None
    } else if let Some(time) = time_column(header.as_ref(), rows, &unclaimed).or(rising) {
        Some(format!("{} looks like time", start.called(time)))
    } else if columns.values.len() == 1 {
        Some("each row has one value".into())
    } else {
        let has_own_names = start.names(&columns.values).is_some_and(|names| !are_generic(&names));
        (is_tall && has_own_names).then(|| "it has a few named columns and many rows".into())
    }
}

pub fn read(source: Source, mut table: Table, start: Start, rules: &mut Rules) -> Result<Raws> {
    let named = rules.named_columns();
    let is_id_given = named[0].is_some();
    let is_first_table = rules.known.table.is_none();
    let reader = RowReader::new(source, start, named, rules)?;
    let RowReader { source, start, columns, .. } = &reader;
    let may_run_down = reader.is_series
        && rules.options.series_in.is_none()
        && (is_first_table || rules.choices.series_in.is_none() || columns.values.len() == 1);
    if may_run_down && let Some(sign) = sign_of_time(start, columns, is_id_given) {
        return Err(Error::input(&source.id, format!("{sign}, so the series may not lie in its rows"))
            .remedied("pass [--series-in=] columns for time down the rows, or [--series-in=] rows"));
    }
    let is_text = |&column: &usize| {
        let is_named_so = start.header.as_ref().and_then(|header| header.column_among(&["text"])) == Some(column);
        is_named_so || rules.is(Reading::Texts) || start.rows.iter().all(|row| !row.has_number(column))
    };
    let text_column = if columns.values.len() == 1 { Some(columns.values[0]).filter(is_text) } else { None };
    let mut totals = vec![];
    Ok(reader.into_raws(move |reader| {
        let row = match table.next()? {
            Ok(row) => row,
            Err(error) if table.lines.has_ended() => return Some(Err(error)),
            Err(error) => return Some(reader.raw(reader.source.id.clone(), Err(error), |_| String::new())),
        };
        let place = table.lines.place(row.line);
        let object = match text_column {
            Some(column) if row.cells.len() <= reader.start.width => Ok(Object::Text(row.cell(column).to_owned())),
            _ => reader.values(&table, &row).and_then(|values| {
                if is_total(&row, &values, &mut totals) {
                    return Err(table.fault(&row, "this row is the total of those above, and no object; delete it"));
                }
                reader.object(values).map_err(|cause| Error::placed(&place, cause))
            }),
        };
        let mut names = [reader.columns.id, reader.columns.label].into_iter().flatten().map(|column| row.cell(column));
        let holds_rows = |name: &str| name.contains('\n') && name.contains([',', ';', '\t']);
        if row.spans_lines() && (object.is_err() || names.any(holds_rows)) {
            return Some(Err(table.fault(&row, "a quote that is opened here takes in the rows below")));
        }
        Some(reader.raw(place, object, |column| row.cell(column).to_owned()))
    }))
}

/// Whether a row calls itself a total and is one. It is added to the running `totals`.
fn is_total(row: &Row, values: &[f64], totals: &mut Vec<f64>) -> bool {
    const NAMES: [&str; 4] = ["total", "totals", "grand total", "sum"];
    totals.resize(values.len(), 0.0);
    let is_named = row.cells.iter().take(3).any(|cell| NAMES.iter().any(|name| cell.eq_ignore_ascii_case(name)));
    let is_sum =
        is_named && values.iter().zip(&*totals).all(|(value, total)| (value - total).abs() <= 0.01 * total.abs());
    totals.iter_mut().zip(values).for_each(|(total, value)| *total += value);
    is_sum
}

/// Reads an array of `count` rows and `width` columns as a table without a header.
pub fn read_array(
    source: Source,
    array: Arc<Array>,
    [count, width]: [usize; 2],
    named: Named,
    rules: &mut Rules,
) -> Result<Raws> {
    let row =
        |row: usize| Row { line: row + 1, cells: (0..width).map(|column| array.text(row * width + column)).collect() };
    let shown = count.min(ARRAY_PREVIEW).min(ARRAY_PREVIEW_VALUES.div_ceil(width));
    let start = Start { rows: (0..shown).map(row).collect(), width, ..Start::default() };
    Ok(RowReader::new(source, start, named, rules)?.into_raws(move |reader| {
        let row = reader.count;
        if row >= count {
            return None;
        }
        let place = format!("{}, row {}", reader.source.id, row + 1);
        let values = reader.columns.values.iter().map(|column| array.value(row * width + column)).collect();
        let object = reader.object(values).map_err(|cause| Error::placed(&place, cause));
        Some(reader.raw(place, object, |column| array.text(row * width + column)))
    }))
}
