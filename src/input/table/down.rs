//! Tables in which time runs down the rows: *wide* ones with a series a column, *long* ones in
//! which a column says whose step a row is, and recordings of one series each.

use std::collections::{HashMap, HashSet};

use super::columns::{Columns, column_named, spelled_plainly};
use super::series::series;
use super::start::Start;
use crate::error::{Error, Failure, Result, excerpt};
use crate::input::note::Note;
use crate::input::options::{IdFrom, SeriesIn};
use crate::input::raw::{Content, Raw, Raws, Source};
use crate::input::rules::Rules;
use crate::table::{Course, Look, Table, course, is_missing, rises_evenly, time_column};

struct Step {
    line: usize,
    time: String,
    /// Its cells in the columns of ids and of labels.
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
    /// Whether that column is so by its name or by an option, and not only by holding text.
    is_owner_named: bool,
}

fn refusal(cause: String, remedy: &'static str) -> Failure {
    Error::invalid(cause).remedied(remedy).into()
}

impl Layout {
    fn of(start: &Start, rules: &Rules) -> Result<Self, Failure> {
        let (Start { header, rows, width, .. }, named, known) =
            (start, rules.named_columns(), rules.known.table.as_ref());
        if header.is_none()
            && *width > 1
            && rules.options.series_in.is_none()
            && known.is_some_and(|sheet| sheet.names.is_some())
        {
            let cause = "it has no header, unlike the index's tables, whose series ran down the rows".into();
            return Err(refusal(cause, "say where its series lie with [--series-in=]"));
        }
        let mut columns = Columns::of(start, &named, known)?;
        let named_time = |name: &String| column_named(name, header.as_ref(), *width);
        let remembered =
            rules.choices.time_column.as_ref().filter(|_| *width > 1).and_then(|name| named_time(name).ok());
        let unclaimed: Vec<_> =
            (0..*width).filter(|&column| named[0].is_none() || Some(column) != columns.id).collect();
        let time = match rules.options.time_column.as_ref().map(named_time).transpose()?.or(remembered) {
            Some(time) => time,
            None => match (time_column(header.as_ref(), rows, &unclaimed), &columns.values[..]) {
                (None, &[first, _, ..]) if rises_evenly(rows, first) => {
                    let cause = format!("{} rises evenly, and may be the time", start.called(first));
                    return Err(refusal(cause, "name it with [--time-column=], or pass [--time-column=] none"));
                }
                (time, _) => time,
            },
        };
        let is_text = |column: &usize| Look::of(rows, *column) == Look::Text;
        let (texts, values): (Vec<_>, _) =
            columns.values.iter().partition(|column| header.is_none() && is_text(column));
        (columns.values, columns.id) = (values, columns.id.filter(|&id| Some(id) != time));
        columns.others.extend(texts);
        [&mut columns.values, &mut columns.others]
            .into_iter()
            .for_each(|all| all.retain(|&column| Some(column) != time));
        // Row numbers name no series.
        let corner =
            columns.id.take_if(|id| named[0].is_none() && header.as_ref().is_some_and(|row| row.cell(*id).is_empty()));
        let is_owner_named = columns.id.is_some();
        if let Some(place) = columns.others.iter().position(is_text).filter(|_| !is_owner_named && named[0].is_none()) {
            columns.id = Some(columns.others.remove(place));
        }
        columns.others.extend(corner);
        if columns.values.is_empty() {
            return Err("it has no column of values".into());
        }
        Ok(Self { time, columns, is_owner_named })
    }

    fn steps(&self, table: &mut Table, start: &Start) -> Result<Vec<Step>> {
        let is_text = |&&column: &&usize| Look::of(&start.rows, column) == Look::Text;
        let (mut steps, remarks) = (vec![], self.columns.others.iter().filter(is_text).copied().collect::<Vec<_>>());
        while let Some(row) = table.next().transpose()? {
            if row.cells.len() > start.width || row.spans_lines() {
                let cause = format!(
                    "the row has {} cells where the table has {} columns, or an open quote",
                    row.cells.len(),
                    start.width
                );
                return Err(table.fault(&row, cause));
            }
            let value = |&column: &usize| match row.cell(column) {
                cell if is_missing(cell) => Ok(f64::NAN),
                cell => {
                    table.number(cell).map_err(|cause| table.fault(&row, format!("{}: {cause}", start.called(column))))
                }
            };
            let [time, owner, label] = [self.time, self.columns.id, self.columns.label]
                .map(|column| column.map_or(String::new(), |column| row.cell(column).to_owned()));
            let has_digit = |time: &str| time.contains(|c: char| c.is_ascii_digit());
            if !has_digit(&time) && steps.first().is_some_and(|first: &Step| has_digit(&first.time)) {
                let fault = table.fault(&row, format!("{} is no time", excerpt(&time)));
                return Err(fault.remedied("if the row holds totals or notes, delete it"));
            }
            steps.push(Step {
                line: row.line,
                time,
                owner,
                label,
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

/// Turns steps that run backwards, and returns whether it did. A coarse clock may repeat a time, but
/// only for a single value: else the rows are those of several series.
fn put_in_order(steps: &mut [&Step], file: &str) -> Result<bool> {
    let fault = |step: &Step, cause: String| {
        Error::input(format!("{file}, line {}", step.line), cause).remedied(
            "name the one column that tells the series apart with [--id-column=], or give the rows one rising time; \
             [--time-column=] none takes them as they are",
        )
    };
    let mut firsts = HashMap::new();
    for (place, step) in steps.iter().enumerate() {
        let (first, above) = (*firsts.entry(&step.time).or_insert(place), steps[place.saturating_sub(1)]);
        let goes_on = step.values.len() == 1
            && (&step.time, &step.label, &step.remarks) == (&above.time, &above.label, &above.remarks);
        if first != place && !goes_on {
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
    let (in_file_order, has_channels) =
        (columns.values.clone(), is_long || rules.choices.series_in == Some(SeriesIn::Files));
    if let Some(known) =
        rules.known.table.as_ref().filter(|_| has_channels && in_file_order.len() > 1 && !rules.choices.by_position)
    {
        columns.match_names(&start, known).map_err(in_file)?;
    }
    rules.known.table.get_or_insert_with(|| columns.sheet(&start, false));
    let roles = [(time, "the time"), (columns.id, "the series' ids"), (columns.label, "labels")];
    start.account(&roles, &columns.others).into_iter().for_each(|account| rules.note(&source.id, account));
    let places: Vec<_> =
        columns.values.iter().map(|column| in_file_order.partition_point(|other| other < column)).collect();

    steps.iter_mut().filter(|_| !is_long).for_each(|step| step.owner.clear());
    let (mut groups, mut numbers) = (Vec::<Vec<&Step>>::new(), HashMap::new());
    for step in &steps {
        let number = *numbers.entry(&step.owner).or_insert(groups.len());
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
            let name = match &start.header {
                _ if is_long => Some(group[0].owner.clone()),
                Some(header) if channels.len() < places.len() => {
                    Some(header.cell(in_file_order[channels[0]]).to_owned())
                }
                _ => None,
            };
            let place = name.as_ref().map_or(source.id.clone(), |name| format!("{}, series {name:?}", source.id));
            // A series may start later than others.
            let filled = group.iter().skip_while(|step| channels.iter().all(|&channel| step.values[channel].is_nan()));
            let values = filled.flat_map(|step| channels.iter().map(|&channel| step.values[channel])).collect();
            let content =
                series(values, channels.len()).map(Content::Object).map_err(|cause| Error::placed(&place, cause));
            let raw = source.raw(raws.len() + 1, place, content);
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
