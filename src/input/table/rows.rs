//! Tables and arrays with an object a row.

use std::sync::Arc;

use super::columns::{Columns, spelled_plainly};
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

/// The rows of an array that show its columns, and the most values of them.
const ARRAY_PREVIEW: usize = 40;
const ARRAY_PREVIEW_VALUES: usize = 100_000;

/// What tables and arrays do alike with their rows.
struct Rows {
    source: Source,
    start: Start,
    columns: Columns,
    is_series: bool,
    takes_ids: bool,
    has_whole_labels: bool,
    watch: Option<ClassWatch>,
    count: usize,
}

impl Rows {
    fn new(source: Source, start: Start, named: [Option<String>; 2], rules: &mut Rules) -> Result<Self> {
        let columns = settled(&start, &named, rules).map_err(|cause| Error::placed(&source.id, cause))?;
        let is_series = rules.is(Reading::Series);
        let may_hide_class = named[1].is_none()
            && columns.label.is_none()
            && rules.known.table.as_ref().is_none_or(|known| is_series && !known.is_unlabelled && !known.starts_whole);
        let watch = may_hide_class.then(|| ClassWatch::new(start.names(&columns.values).as_deref(), is_series));
        let is_unlabelled = named[1].is_some() && columns.label.is_none();
        let is_headless = rules.options.header == Some(false);
        rules.known.table.get_or_insert_with(|| Sheet {
            is_unlabelled,
            is_headless,
            ..columns.sheet(&start, is_series)
        });
        let account = start.account(&[(columns.id, "ids"), (columns.label, "labels")], &columns.others);
        account.into_iter().for_each(|account| rules.note(&source.id, account));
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
        let id = self.columns.id.filter(|_| self.takes_ids).map(&cell);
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

    /// Reads until `next` has no more.
    fn into_raws(mut self, mut next: impl FnMut(&mut Self) -> Option<Result<Raw>> + Send + 'static) -> Raws {
        Box::new(std::iter::from_fn(move || next(&mut self).or_else(|| self.refuse_hidden_class().err().map(Err))))
    }

    fn values(&self, table: &Table, row: &Row) -> Result<Vec<f64>> {
        let Start { header, width, .. } = &self.start;
        if row.cells.len() > *width && (header.is_some() || !self.is_series) {
            return Err(
                table.fault(row, format!("the row has {} cells where the table has {width} columns", row.cells.len()))
            );
        }
        let value = |column: usize| {
            let cause = match table.number(row.cell(column)) {
                Ok(number) if number.is_finite() => return Ok(number),
                _ if self.is_series && is_missing(row.cell(column)) => return Ok(f64::NAN),
                number => number.map_or_else(|cause| cause, |number| format!("{number} is not a finite number")),
            };
            let fault = table.fault(row, format!("{}: {cause}", self.start.called(column)));
            Err(if row.numbers() == 0 && self.columns.values.len() > 1 {
                fault.remedied("if the row holds units or notes, delete it")
            } else if !row.has_number(column) && !is_missing(row.cell(column)) {
                fault.remedied("if the column holds ids or labels, name it with [--id-column=] or [--label-column=]")
            } else {
                fault
            })
        };
        self.columns.values.iter().copied().chain(*width..row.cells.len()).map(value).collect()
    }
}

fn settled(start: &Start, named: &[Option<String>; 2], rules: &Rules) -> Result<Columns, Failure> {
    let (known, is_series) = (rules.known.table.as_ref(), rules.is(Reading::Series));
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
        columns = columns.match_places(start, known, named.each_ref().map(Option::is_some), rules)?;
    }
    Ok(columns)
}

/// Why a table looks as if time ran down its rows, if it does.
fn sign_of_time(start: &Start, columns: &Columns, is_id_given: bool) -> Option<String> {
    let Start { header, rows, .. } = start;
    let id = columns.id.filter(|_| !is_id_given);
    let unclaimed: Vec<_> = id.iter().chain(&columns.others).chain(&columns.values).copied().collect();
    let first = *columns.values.first().filter(|_| rows.len() > 1)?;
    let is_tall = columns.id.or(columns.label).is_none() && rows.len() > 2 * start.width;
    if let Some(time) =
        time_column(header.as_ref(), rows, &unclaimed).or((is_tall && rises_evenly(rows, first)).then_some(first))
    {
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
    let (is_id_given, is_first_table) = (named[0].is_some(), rules.known.table.is_none());
    let rows = Rows::new(source, start, named, rules)?;
    let Rows { start, columns, .. } = &rows;
    let is_open = rules.options.series_in.is_none()
        && (is_first_table || rules.choices.series_in.is_none() || columns.values.len() == 1);
    if let Some(sign) = (rows.is_series && is_open).then(|| sign_of_time(start, columns, is_id_given)).flatten() {
        return Err(Error::input(&rows.source.id, format!("{sign}, so the series may not lie in its rows"))
            .remedied("pass [--series-in=] columns for time down the rows, or [--series-in=] rows"));
    }
    let is_text = |&column: &usize| {
        let is_named_so = start.header.as_ref().and_then(|header| header.column_among(&["text"])) == Some(column);
        is_named_so || rules.is(Reading::Texts) || start.rows.iter().all(|row| !row.has_number(column))
    };
    let (text, mut totals) =
        (columns.values.first().copied().filter(|_| columns.values.len() == 1).filter(is_text), vec![]);
    Ok(rows.into_raws(move |rows| {
        let row = match table.next()? {
            Ok(row) => row,
            Err(error) if table.has_ended() => return Some(Err(error)),
            Err(error) => return Some(rows.raw(rows.source.id.clone(), Err(error), |_| String::new())),
        };
        let object = match text {
            Some(column) if row.cells.len() <= rows.start.width => Ok(Object::Text(row.cell(column).to_owned())),
            _ => rows.values(&table, &row).and_then(|values| match is_total(&row, &values, &mut totals) {
                true => Err(table.fault(&row, "this row is the total of those above, and no object; delete it")),
                false => rows.object(values).map_err(|cause| Error::placed(table.place(&row), cause)),
            }),
        };
        let mut names = [rows.columns.id, rows.columns.label].into_iter().flatten().map(|column| row.cell(column));
        if row.spans_lines()
            && (object.is_err() || names.any(|name| name.contains('\n') && name.contains([',', ';', '\t'])))
        {
            return Some(Err(table.fault(&row, "a quote that is opened here takes in the rows below")));
        }
        Some(rows.raw(table.place(&row), object, |column| row.cell(column).to_owned()))
    }))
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

pub fn read_array(
    source: Source,
    array: Arc<Array>,
    [count, width]: [usize; 2],
    named: [Option<String>; 2],
    rules: &mut Rules,
) -> Result<Raws> {
    let row =
        |row: usize| Row { line: row + 1, cells: (0..width).map(|column| array.text(row * width + column)).collect() };
    let shown = count.min(ARRAY_PREVIEW).min(ARRAY_PREVIEW_VALUES.div_ceil(width));
    let start = Start { rows: (0..shown).map(row).collect(), width, ..Start::default() };
    Ok(Rows::new(source, start, named, rules)?.into_raws(move |rows| {
        let row = Some(rows.count).filter(|&row| row < count)?;
        let place = format!("{}, row {}", rows.source.id, row + 1);
        let object = rows.object(rows.columns.values.iter().map(|column| array.value(row * width + column)).collect());
        let object = object.map_err(|cause| Error::placed(&place, cause));
        Some(rows.raw(place, object, |column| array.text(row * width + column)))
    }))
}
