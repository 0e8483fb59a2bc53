//! Objects from arrays, whose first axis counts them.

use std::sync::Arc;

use super::description::{Channels, Description};
use super::options::{IdFrom, SeriesIn};
use super::raw::{Content, Part, Raw, Raws, Source};
use super::rules::Rules;
use super::table;
use crate::builtin::{Object, Points, Reading};
use crate::error::{Error, Failure, Result};
use crate::files::{Archive, Array, MOST_VALUES, too_many_values};

/// Four channels of the largest image.
const MOST_SAMPLES: usize = 800_000_000;

/// The most elements that a row of an array can have, whatever the array turns out to hold.
pub fn most_in_row(rules: &Rules) -> usize {
    if takes_images(rules) { MOST_SAMPLES } else { MOST_VALUES }
}

fn takes_images(rules: &Rules) -> bool {
    rules.is(Reading::Outlines) || rules.is(Reading::Colors)
}

/// What the axes of one object are.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// All axes are flattened into one.
    Vector,
    Series(Channels),
    Contour,
    Points,
    Pixels,
}

impl Layout {
    pub fn of(shape: &[usize], rules: &mut Rules) -> Result<Self, Failure> {
        let size = shape.iter().fold(1usize, |size, &side| size.saturating_mul(side));
        let layout = Self::by_shape(shape, rules)?;
        // An image has a limit of its own.
        if size > MOST_VALUES && layout != Self::Pixels {
            return Err(too_many_values(size, MOST_VALUES).into());
        }
        Ok(layout)
    }

    fn by_shape(shape: &[usize], rules: &mut Rules) -> Result<Self, Failure> {
        let refusal = |what: &str| Err(format!("an object has the shape {shape:?}, and {what}").into());
        match (rules.reading, shape) {
            (Some(Reading::Series), [] | [_]) => Ok(Self::Series(Channels { count: 1, first: false })),
            (Some(Reading::Series), &[a, b]) => channels([a, b], rules).map(Self::Series),
            (Some(Reading::Series), _) => refusal("a series is steps x channels"),
            (Some(Reading::Outlines), [_, 2] | [_, 1, 2]) => Ok(Self::Contour),
            (Some(Reading::Outlines | Reading::Colors), [_, _] | [_, _, 1 | 3 | 4]) => Ok(Self::Pixels),
            (Some(Reading::Outlines), _) => refusal("a contour is points x 2, or an image height x width (x 3 or 4)"),
            (Some(Reading::Colors), _) => refusal("an image is height x width (x 3 or 4)"),
            (Some(Reading::Points), [_, _]) => Ok(Self::Points),
            _ => Ok(Self::Vector),
        }
    }

    pub fn content(self, part: Part) -> Result<Content, Failure> {
        let width = part.shape.last().copied().unwrap_or(1);
        Ok(Content::Object(match self {
            Self::Pixels => return Ok(Content::Pixels(part)),
            Self::Vector => Object::Vector(part.values().collect()),
            Self::Series(Channels { count, first: false }) => table::series(part.values().collect(), count)?,
            Self::Series(Channels { count, first: true }) => {
                let value = |index| part.array.value(part.start + index % count * width + index / count);
                table::series((0..count * width).map(value).collect(), count)?
            }
            Self::Contour => Object::Contour(table::unpadded(part.values().collect(), 2).as_chunks().0.to_vec()),
            Self::Points => {
                let coordinates = table::unpadded(part.values().collect(), width);
                let weights = vec![1.0; coordinates.len() / width.max(1)];
                Object::Points(Points::new(coordinates, weights)?)
            }
        }))
    }
}

/// Which of two axes has the channels: as the user says, or as the count of the index's shows.
fn channels([a, b]: [usize; 2], rules: &mut Rules) -> Result<Channels, Failure> {
    let known = rules.known.channels.filter(|known| [a, b].contains(&known.count));
    let as_known = known.map(|known| if a == b { known.first } else { a == known.count });
    let Some(first) = rules.options.channels_first.or(as_known).or((b <= a).then_some(false)) else {
        let cause = format!("a series has the shape [{a}, {b}], which as steps x channels is more channels than steps");
        let remedy = "pass [--channels-first], or [--channels-last] if that is so";
        return Err(Error::invalid(cause).remedied(remedy).into());
    };
    let channels = Channels { count: if first { a } else { b }, first };
    rules.known.channels.get_or_insert(channels);
    Ok(channels)
}

pub fn read_archive(source: Source, mut archive: Archive, rules: &mut Rules) -> Result<Raws> {
    let mut name_arrays = [None, None];
    for (role, given) in rules.named_columns().into_iter().enumerate() {
        if let Some(name) = given.or(rules.known.name_arrays[role].clone()).filter(|name| archive.has(name)) {
            name_arrays[role] = Some(archive.array(Some(&name), usize::MAX)?);
            rules.known.name_arrays[role].get_or_insert(name);
        }
    }
    let name = rules.options.array.clone().or(rules.choices.array.clone().filter(|name| archive.has(name)));
    let remedy = "say which has the objects with [--array=]; [--label-column=] may name another";
    match archive.array(name.as_deref(), most_in_row(rules)) {
        Err(error @ Error::Input { .. }) => Err(error.remedied(remedy)),
        array => read(source, array?, name_arrays, rules),
    }
}

/// `name_arrays` may have an id and a label for each object.
pub fn read(source: Source, array: Array, name_arrays: [Option<Array>; 2], rules: &mut Rules) -> Result<Raws> {
    let mut array = array.of_numbers(&source.id)?;
    let series_in = rules.choices.series_in;
    if array.shape.len() == 2 && series_in == Some(SeriesIn::Columns) {
        array = array.transposed();
    }
    let is_one_object = match array.shape[..] {
        [] | [_] => true,
        [height, width] => {
            let Description { table, channels, .. } = &rules.known;
            let is_known_series =
                table.is_none() && channels.is_some_and(|known| [height, width].contains(&known.count));
            let has_known_length = table.as_ref().is_some_and(|sheet| sheet.values == Some(array.len()));
            let is_known_vector = rules.is(Reading::Vectors) && has_known_length && array.len() > width;
            let has_two_axes = takes_images(rules) || rules.is(Reading::Points) || series_in == Some(SeriesIn::Files);
            is_known_series || is_known_vector || has_two_axes
        }
        _ => takes_images(rules) && Layout::of(&array.shape, rules).is_ok(),
    };
    let count = if is_one_object { 1 } else { array.shape[0] };
    let shape = if is_one_object { array.shape.clone() } else { array.shape[1..].to_vec() };
    let size: usize = shape.iter().product();
    if size == 0 {
        return Err(Error::input(&source.id, "its rows hold no values"));
    } else if let Some(names) = name_arrays.iter().flatten().find(|names| names.len() != count) {
        return Err(Error::input(&source.id, format!("it has {} ids or labels for {count} objects", names.len())));
    }
    let layout = Layout::of(&shape, rules).map_err(|cause| Error::placed(&source.id, cause))?;
    // An option that has named an array of ids or labels does not name a column as well.
    let [ids, labels] = name_arrays;
    let [id_column, label_column] = rules.named_columns();
    let columns = [if ids.is_some() { None } else { id_column }, if labels.is_some() { None } else { label_column }];
    let ids = if rules.choices.id_from == Some(IdFrom::Row) { None } else { ids };
    let array = Arc::new(array);
    let raws: Raws = if shape.len() < 2 || layout == Layout::Vector {
        table::read_array(source, array, [count, size], columns, rules)?
    } else {
        Box::new((0..count).map(move |row| {
            let place = format!("{}, row {}", source.id, row + 1);
            let content = layout.content(Part { array: array.clone(), start: row * size, shape: shape.clone() });
            Ok(source.raw(row + 1, place.clone(), content.map_err(|cause| Error::placed(place, cause))))
        }))
    };
    Ok(Box::new(raws.enumerate().map(move |(row, raw)| {
        let raw = raw?.named(ids.as_ref().map(|ids| ids.text(row)));
        Ok(Raw { label: labels.as_ref().map(|labels| labels.text(row)).or(raw.label), ..raw })
    })))
}
