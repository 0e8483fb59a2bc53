//! Which column is the time, and which way that runs.

use std::cmp::Ordering;

use super::number::is_number;
use super::row::Row;

const NAMES: [&str; 13] = [
    "time",
    "timestamp",
    "timestep",
    "date",
    "datetime",
    "ds",
    "step",
    "frame",
    "seconds",
    "hour",
    "day",
    "month",
    "year",
];
const UNITS: [&str; 10] = ["s", "sec", "seconds", "ms", "us", "ns", "min", "h", "utc", "time"];

/// Whether a name is such as `t`, `Date` or `time (s)`. `T` is a temperature, and `t0` a step.
pub fn names_time(name: &str) -> bool {
    let mut words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_among = |names: &[&str], word: &str| names.iter().any(|name| name.eq_ignore_ascii_case(word));
    words.next().is_some_and(|word| word == "t" || is_among(&NAMES, word)) && words.all(|word| is_among(&UNITS, word))
}

fn is_date(cell: &str) -> bool {
    let has_year = cell.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() == 4);
    let is_of_digits = cell.chars().all(|c| c.is_ascii_digit() || " -/.:+TZAPM".contains(c));
    let is_short_date = cell.len() <= 8 && cell.matches('/').count() == 2;
    let has_form = has_year || is_short_date || cell.contains(':');
    cell.starts_with(|c: char| c.is_ascii_digit()) && is_of_digits && has_form && !is_number(cell)
}

/// The first of `columns` that holds dates or times of day, or else is named as the time.
pub(crate) fn time_column(header: Option<&Row>, rows: &[Row], columns: &[usize]) -> Option<usize> {
    let is_dated = |&&column: &&usize| rows.iter().filter(|row| is_date(row.cell(column))).count() * 2 > rows.len();
    let is_named = |&&column: &&usize| header.is_some_and(|row| names_time(row.cell(column)));
    columns.iter().find(is_dated).or_else(|| columns.iter().find(is_named)).copied()
}

/// Whether a column's numbers rise in equal steps for long enough to be a clock's.
pub(crate) fn rises_evenly(rows: &[Row], column: usize) -> bool {
    let numbers: Vec<f64> = rows.iter().map_while(|row| row.cell(column).replace(',', ".").parse().ok()).collect();
    numbers.len() == rows.len().max(8) && has_even_steps(&numbers)
}

pub fn has_even_steps(numbers: &[f64]) -> bool {
    numbers.windows(3).all(|three| (three[0] + three[2] - 2.0 * three[1]).abs() < 0.01 * (three[1] - three[0]))
}

/// Which way some times run. Equal ones may follow each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Course {
    /// Times whose order cannot be told, such as the names of months, count as running forward.
    Forward,
    Backward,
    /// The time at this place lies before the one above it.
    Broken(usize),
}

pub(crate) fn course(times: &[&str]) -> Course {
    let by = |day_first: bool| {
        let keys = times.iter().map(|time| key(time, day_first)).collect::<Option<Vec<_>>>()?;
        let first = |order| keys.windows(2).position(|pair| pair[0].partial_cmp(&pair[1]) == Some(order));
        Some(match (first(Ordering::Greater), first(Ordering::Less)) {
            (None, _) => Course::Forward,
            (Some(_), None) => Course::Backward,
            (Some(fall), Some(_)) => Course::Broken(fall + 1),
        })
    };
    // Where the day and the month could be either way round, the times show which by being in order.
    let rank = |course: &Course| match course {
        Course::Forward => 0,
        Course::Backward => 1,
        Course::Broken(place) => usize::MAX - place,
    };
    [true, false].into_iter().filter_map(by).min_by_key(rank).unwrap_or(Course::Forward)
}

/// A time as numbers to sort by, with the largest unit first.
fn key(time: &str, day_first: bool) -> Option<Vec<f64>> {
    if let Ok(number) = time.replace(',', ".").parse() {
        return Some(vec![number]);
    }
    if !is_date(time) {
        return None;
    }
    let clock_start = |colon: usize| time[..colon].rfind([' ', 'T']).map_or(0, |space| space + 1);
    let (date, clock) = time.split_at(time.find(':').map_or(time.len(), clock_start));
    let numbers =
        |text: &str, marks: &[char]| text.split(marks).filter_map(|part| part.parse().ok()).collect::<Vec<f64>>();
    let mut date = numbers(date, &['-', '/', '.', ' ', 'T']);
    if date.first().is_some_and(|&first| first < 100.0) {
        date.reverse();
        if date.len() == 3 && !day_first {
            date.swap(1, 2);
        }
    }
    let (local, zone) = clock.split_at(clock.find(['+', '-']).unwrap_or(clock.len()));
    let seconds = |text| {
        let counts = numbers(text, &[':', ' ', 'Z', 'A', 'P', '+', '-']);
        counts.iter().zip([3600.0, 60.0, 1.0]).map(|(count, unit)| count * unit).sum::<f64>()
    };
    let mut of_day = seconds(local);
    if local.ends_with('M') {
        of_day = of_day % 43_200.0 + 43_200.0 * f64::from(local.ends_with("PM"));
    }
    // Summer time repeats an hour, in another zone.
    let offset = if zone.contains(':') { seconds(zone) * if zone.starts_with('-') { -1.0 } else { 1.0 } } else { 0.0 };
    date.get(1).is_none_or(|&month| month <= 12.0).then(|| [date, vec![of_day - offset]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_in_their_usual_spellings_run_as_a_calendar_says() {
        for times in [
            ["9,5", "10", "10,25"],
            ["2023-12-31", "2024-1-2", "2024-01-10"],
            ["12/31/2023", "1/2/2024", "2/1/2024"],
            ["30.01.2024", "01.02.2024", "02.02.2024"],
            ["9:59:59", "10:00:03.25", "10:00:03.5"],
            ["1/2/24 12:30 AM", "1/2/24 11:00 AM", "1/2/24 1:00 PM"],
            ["2023-10-29T02:30:00+02:00", "2023-10-29T02:00:00+01:00", "2023-10-29T02:30:00+01:00"],
        ] {
            let [a, b, c] = times;
            let courses = [[a, b, c], [c, b, a], [a, c, b]].map(|times| course(&times));
            assert_eq!(courses[..2], [Course::Forward, Course::Backward], "{times:?}");
            assert_eq!(courses[2], Course::Broken(2), "{times:?}");
        }
        assert_eq!(course(&["May", "April"]), Course::Forward);
    }
}
