//! `edit`: the Levenshtein distance over Unicode characters, after NFC.

mod grams;
mod lanes;

use std::ops::ControlFlow;

use lanes::{LANES, Pack};
use rapidfuzz::distance::levenshtein;
use unicode_normalization::{UnicodeNormalization, is_nfc};

#[cfg(feature = "report")]
use super::kind::Picture;
use super::kind::{Kind, Mismatch, Name, Parsed, Reading, Report, found};
use super::object::Object;
use crate::error::Failure;
use crate::measure::Spec;

const CHEAP_BYTES: u64 = 200;

pub fn parse(name: &Name<'_>) -> Parsed {
    if name.is("edit", "") {
        found(Spec::built_in("edit").metric(true).cheap_below(CHEAP_BYTES), Edit)
    } else {
        Ok(None)
    }
}

struct Edit;

/// A text that needs no converting.
fn text(object: &Object) -> Option<&str> {
    match object {
        Object::Text(text) if text.is_ascii() || is_nfc(text) => Some(text),
        _ => None,
    }
}

/// For pairs with the same first text. One alone is quicker without lanes.
fn in_lanes(pairs: &[(&Object, &Object)]) -> Option<[usize; LANES]> {
    let ([(first, _), _, ..], mut others, mut distances) = (pairs, [""; LANES], None) else { return None };
    for (other, (_, object)) in others.iter_mut().zip(pairs) {
        *other = text(object)?;
    }
    Pack::new(&others)?.compare(&[text(first)?], |found| distances = Some(found));
    distances
}

impl Kind for Edit {
    fn convert(&self, object: &Object) -> Result<Option<Object>, Failure> {
        Ok(match object {
            Object::Text(text) if !is_nfc(text) => Some(Object::Text(text.nfc().collect())),
            _ => None,
        })
    }

    fn check(&self, object: &Object) -> Result<(), Failure> {
        if let Object::Text(_) = object { Ok(()) } else { Err(Mismatch.into()) }
    }

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        let (Object::Text(a), Object::Text(b)) = (a, b) else { return Err(Mismatch.into()) };
        Ok(levenshtein::distance(a.chars(), b.chars()) as f64)
    }

    fn hint(&self, object: &Object) -> Option<Vec<f32>> {
        if let Object::Text(text) = object { grams::hint(text) } else { None }
    }

    fn pairs_per_task(&self) -> usize {
        32
    }

    fn distances(&self, pairs: &[(&Object, &Object)], report: Report<'_>) -> Option<ControlFlow<()>> {
        let groups = pairs.chunk_by(|one, next| std::ptr::eq(one.0, next.0)).flat_map(|run| run.chunks(LANES));
        let (mut place, mut groups) = (0, groups.map(|group| (group, in_lanes(group))));
        Some(groups.try_for_each(|(group, distances)| {
            group.iter().enumerate().try_for_each(|(lane, (a, b))| {
                place += 1;
                report(place - 1, distances.map_or_else(|| self.distance(a, b), |found| Ok(found[lane] as f64)))
            })
        }))
    }

    fn block(&self, rows: &[&Object], columns: &[&Object]) -> Option<Vec<f32>> {
        let [rows, columns] =
            [rows, columns].map(|side| side.iter().map(|&object| text(object)).collect::<Option<Vec<_>>>());
        let (rows, columns) = (rows?, columns?);
        let mut cells = vec![0.0; rows.len() * columns.len()];
        for (left, group) in (0..).step_by(LANES).zip(columns.chunks(LANES)) {
            let mut places = cells.chunks_mut(columns.len()).map(|row| &mut row[left..][..group.len()]);
            let mut put = |found: [usize; LANES]| {
                places.next().into_iter().flatten().zip(found).for_each(|(cell, distance)| *cell = distance as f32)
            };
            let alone =
                |a: &str, lane| group.get(lane).map_or(0, |b: &&str| levenshtein::distance(a.chars(), b.chars()));
            match Pack::new(group) {
                Some(pack) => pack.compare(&rows, put),
                None => rows.iter().for_each(|a| put(std::array::from_fn(|lane| alone(a, lane)))),
            }
        }
        Some(cells)
    }

    fn reading(&self) -> Reading {
        Reading::Texts
    }

    #[cfg(feature = "report")]
    fn picture<'a>(&self, object: &'a Object) -> Option<Picture<'a>> {
        let Object::Text(text) = object else { return None };
        Some(Picture::Text(text.into()))
    }
}
