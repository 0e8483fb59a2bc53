//! Tables in which time runs down the rows: *wide* ones with a series a column, *long* ones in
//! which a column says whose step a row is, and recordings of one series each.

use std::collections::{HashMap, HashSet};

use super::columns::{Columns, column_named, spelled_plainly};
use super::series::series;
use super::start::Start;
use crate::error::{Error, Failure, Result, excerpt};
use crate::files::at_line;
use crate::input::note::Note;
use crate::input::options::{IdFrom, SeriesIn};
use crate::input::raw::{Content, Raw, Raws, Source};
use crate::input::rules::Rules;
use crate::table::{Course, Look, Table, course, rises_evenly, time_column};

/// A row of the table, as one step of time.
struct Step {
    line: usize,
    time: String,
    /// The id of the series that the step belongs to.
    owner: String,
    label: String,
    /// Its other cells of text.
    remarks: Vec<String>,
    values: Vec<f64>,
}

/// `columns.id` is the column that may say whose step a row is.
struct Layout {
    time: Option<usize>,
    columns: Columns,
    /// Whether its header or an option made `columns.id` the column of ids, and not only the text in it.
    is_owner_named: bool,
}

fn refusal(cause: String, remedy: &'static str) -> Failure {
    Error::invalid(cause).remedied(remedy).into()
}

impl Layout {
    fn of(start: &Start, rules: &Rules) -> Result<Self, Failure> {
        let Start { header, rows, width, .. } = start;
        let named = rules.named_columns();
        let is_id_given = named[0].is_some();
        let known = rules.known.table.as_ref();
        let lacks_header = header.is_none() && known.is_some_and(|sheet| sheet.names.is_some());
        if lacks_header && *width > 1 && rules.options.series_in.is_none() {
            let cause = "it has no header, unlike the index's tables, whose series ran down the rows".into();
            return Err(refusal(cause, "say where its series lie with [--series-in=]"));
        }
        let mut columns = Columns::of(start, &named, known)?;
        let time = find_time(start, &columns, is_id_given, rules)?;
        let is_text = |column: &usize| Look::of(rows, *column) == Look::Text;
        if header.is_none() {
            columns.others.extend(columns.values.extract_if(.., |column| is_text(column)));
        }
        columns.id.take_if(|id| Some(*id) == time);
        columns.values.retain(|&column| Some(column) != time);
        columns.others.retain(|&column| Some(column) != time);
        // Row numbers name no series.
        let is_unnamed = |column: usize| header.as_ref().is_some_and(|header| header.cell(column).is_empty());
        let corner = columns.id.take_if(|id| !is_id_given && is_unnamed(*id));
        let is_owner_named = columns.id.is_some();
        if !is_owner_named && !is_id_given {
            columns.id = columns.others.iter().position(is_text).map(|place| columns.others.remove(place));
        }
        columns.others.extend(corner);
        if columns.values.is_empty() {
            return Err("it has no column of values".into());
        }
        Ok(Self { time, columns, is_owner_named })
    }

    fn steps(&self, table: &mut Table, start: &Start) -> Result<Vec<Step>> {
        let is_text = |&&column: &&usize| Look::of(&start.rows, column) == Look::Text;
        let remarks: Vec<_> = self.columns.others.iter().filter(is_text).copied().collect();
        let width = start.width;
        let mut steps = vec![];
        while let Some(row) = table.next().transpose()? {
            let cells = row.cells.len();
            if cells > width || row.spans_lines() {
                let cause = format!("the row has {cells} cells where the table has {width} columns, or an open quote");
                return Err(table.fault(&row, cause));
            }
            let value = |&column: &usize| {
                let number = table.number_or_nan(row.cell(column));
                number.map_err(|cause| table.fault(&row, format!("{}: {cause}", start.called(column))))
            };
            let text = |column: Option<usize>| column.map_or("", |column| row.cell(column)).to_owned();
            let time = text(self.time);
            let has_digit = |time: &str| time.contains(|c: char| c.is_ascii_digit());
            if !has_digit(&time) && steps.first().is_some_and(|first: &Step| has_digit(&first.time)) {
                let fault = table.fault(&row, format!("{} is no time", excerpt(&time)));
                return Err(fault.remedied("if the row holds totals or notes, delete it"));
            }
            steps.push(Step {
                line: row.line,
                time,
                owner: text(self.columns.id),
                label: text(self.columns.label),
                remarks: remarks.iter().map(|&column| row.cell(column).to_owned()).collect(),
                values: self.columns.values.iter().map(value).collect::<Result<_>>()?,
            });
        }
        Ok(steps)
    }

    /// Whether the table is long. If it is not, the column that might have made it so is passed over.
    fn settle_owner(&mut self, steps: &mut [Step], start: &Start) -> Result<bool, Failure> {
        let repeats_times =
            self.time.is_some() && steps.iter().map(|step| &step.time).collect::<HashSet<_>>().len() < steps.len();
        if self.columns.id.is_none() && repeats_times && steps.iter().any(|step| step.label != steps[0].label) {
            steps.iter_mut().for_each(|step| step.owner.clone_from(&step.label));
            self.columns.id = self.columns.label;
        }
        let Some(column) = self.columns.id else { return Ok(false) };
        let owners = steps.iter().map(|step| &step.owner).collect::<HashSet<_>>().len();
        if owners == steps.len() || owners == 1 && !self.is_owner_named {
            self.columns.others.extend(self.columns.id.take());
        } else if !self.is_owner_named && !repeats_times {
            let cause = format!("{} may say which series a row belongs to, or be a remark", start.called(column));
            return Err(refusal(cause, "name it with [--id-column=], or pass [--id-column=] none"));
        }
        Ok(self.columns.id.is_some())
    }
}

/// The column of the time: the one that the options name, or the index remembers, or the table shows.
fn find_time(start: &Start, columns: &Columns, is_id_given: bool, rules: &Rules) -> Result<Option<usize>, Failure> {
    let named = |name: &String| column_named(name, start.header.as_ref(), start.width);
    if let Some(name) = &rules.options.time_column {
        return Ok(named(name)?);
    }
    if start.width > 1
        && let Some(Ok(remembered)) = rules.choices.time_column.as_ref().map(named)
    {
        return Ok(remembered);
    }
    let unclaimed: Vec<_> = (0..start.width).filter(|&column| !is_id_given || Some(column) != columns.id).collect();
    let time = time_column(start.header.as_ref(), &start.rows, &unclaimed);
    if time.is_none() && columns.values.len() > 1 && rises_evenly(&start.rows, columns.values[0]) {
        let cause = format!("{} rises evenly, and may be the time", start.called(columns.values[0]));
        return Err(refusal(cause, "name it with [--time-column=], or pass [--time-column=] none"));
    }
    Ok(time)
}

/// Reverses steps that run backwards, and returns whether it did. A coarse clock may repeat a time in a table with
/// one column of values. Any other repeat means that the rows belong to several series, and is refused.
fn put_in_order(steps: &mut [&Step], file: &str) -> Result<bool> {
    let remedy = "name the one column that tells the series apart with [--id-column=], or give the rows one rising \
                  time; [--time-column=] none takes them as they are";
    let fault = |step: &Step, cause: String| at_line(file, step.line, cause).remedied(remedy);
    let mut firsts = HashMap::new();
    for (place, step) in steps.iter().enumerate() {
        let first = *firsts.entry(&step.time).or_insert(place);
        let above = steps[place.saturating_sub(1)];
        let is_like_above = step.time == above.time && step.label == above.label && step.remarks == above.remarks;
        if first != place && !(is_like_above && step.values.len() == 1) {
            return Err(fault(step, format!("the time {} is that of line {} too", step.time, steps[first].line)));
        }
    }
    match course(&steps.iter().map(|step| step.time.as_str()).collect::<Vec<_>>()) {
        Course::Forward => Ok(false),
        Course::Backward => {
            steps.reverse();
            Ok(true)
        }
        Course::Broken(place) => {
            Err(fault(steps[place], format!("the time {} lies before {}", steps[place].time, steps[place - 1].time)))
        }
    }
}

pub fn read(source: Source, mut table: Table, start: Start, rules: &mut Rules) -> Result<Raws> {
    let in_file = |cause| Error::placed(&source.id, cause);
    let mut layout = Layout::of(&start, rules).map_err(in_file)?;
    let mut steps = layout.steps(&mut table, &start)?;
    let is_long = layout.settle_owner(&mut steps, &start).map_err(in_file)?;
    let Layout { time, mut columns, .. } = layout;

    // The columns are channels, or else a series each.
    let has_channels = is_long || rules.choices.series_in == Some(SeriesIn::Files);
    let in_file_order = columns.values.clone();
    let goes_by_names = has_channels && in_file_order.len() > 1 && !rules.choices.by_position;
    if goes_by_names && let Some(known) = &rules.known.table {
        columns.match_names(&start, known).map_err(in_file)?;
    }
    rules.known.table.get_or_insert_with(|| columns.sheet(&start, false));
    let roles = [(time, "the time"), (columns.id, "the series' ids"), (columns.label, "labels")];
    if let Some(account) = start.account(&roles, &columns.others) {
        rules.note(&source.id, account);
    }
    let places: Vec<_> =
        columns.values.iter().map(|column| in_file_order.partition_point(|other| other < column)).collect();

    // The steps are grouped by series, in order of first appearance. A table that is not long has one group.
    let mut groups: Vec<Vec<&Step>> = vec![];
    let mut numbers = HashMap::new();
    for step in &steps {
        let number = *numbers.entry(if is_long { step.owner.as_str() } else { "" }).or_insert(groups.len());
        groups.resize_with(groups.len().max(number + 1), Vec::new);
        groups[number].push(step);
    }
    let mut raws = vec![];
    for mut group in groups {
        if time.is_some() && put_in_order(&mut group, &source.id)? {
            let text = "its time runs backwards, so its rows are read from the last".into();
            rules.note(&source.id, Note { text, is_warning: false });
        }
        let is_labelled_alike = group.iter().all(|step| step.label == group[0].label);
        let label = Some(spelled_plainly(&group[0].label)).filter(|label| is_labelled_alike && !label.is_empty());
        for channels in places.chunks(if has_channels { places.len() } else { 1 }) {
            let name = if is_long {
                Some(group[0].owner.clone())
            } else if channels.len() < places.len() {
                start.header.as_ref().map(|header| header.cell(in_file_order[channels[0]]).to_owned())
            } else {
                None
            };
            let place = name.as_ref().map_or(source.id.clone(), |name| format!("{}, series {name:?}", source.id));
            // A series may start later than others.
            let filled = group.iter().skip_while(|step| channels.iter().all(|&channel| step.values[channel].is_nan()));
            let values = filled.flat_map(|step| channels.iter().map(|&channel| step.values[channel])).collect();
            let object = series(values, channels.len()).map_err(|cause| Error::placed(&place, cause));
            let raw = source.raw(raws.len() + 1, place, object.map(Content::Object));
            let name = if rules.choices.id_from == Some(IdFrom::Row) { None } else { name };
            let raw = match name {
                Some(name) if is_long || source.is_alone => raw.named(Some(name)),
                Some(name) => raw.named(Some(format!("{}:{name}", source.id))),
                None if !is_long && channels.len() == places.len() && !source.is_piped => raw.standing_for(&source),
                None => raw,
            };
            raws.push(Ok(Raw { label: label.clone(), folder_label: source.label.clone(), ..raw }));
        }
    }
    Ok(Box::new(raws.into_iter()))
}
