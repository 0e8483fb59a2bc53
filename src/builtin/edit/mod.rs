//! `edit`: the Levenshtein distance over Unicode characters, after NFC.

mod grams;
mod lanes;

use std::ops::ControlFlow;

use lanes::{LANES, Pack};
use rapidfuzz::distance::levenshtein;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::kind::{Kind, Mismatch, Name, Parsed, Picture, Reading, Report, found};
use super::object::Object;
use crate::error::Failure;
use crate::measure::{Cost, Spec};

pub fn parse(name: &Name<'_>) -> Parsed {
    if name.is("edit", "") { found(Spec::built_in("edit").metric(true), Edit) } else { Ok(None) }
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
fn in_lanes(pairs: &[(&str, &str)]) -> Option<[usize; LANES]> {
    let [(first, _), _, ..] = pairs else { return None };
    let mut others = [""; LANES];
    others.iter_mut().zip(pairs).for_each(|(other, pair)| *other = pair.1);
    let mut distances = None;
    Pack::new(&others)?.compare(&[first], |found| distances = Some(found));
    distances
}

fn alone(a: &str, b: &str) -> usize {
    levenshtein::distance(a.chars(), b.chars())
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
        Ok(alone(a, b) as f64)
    }

    fn hint(&self, object: &Object) -> Option<Vec<f32>> {
        if let Object::Text(text) = object { grams::hint(text) } else { None }
    }

    fn cost(&self, object: &Object) -> Cost {
        let Object::Text(text) = object else { return Cost::UNKNOWN };
        let at = |per_word: f32| text.len() as f32 * (2.0 + per_word * text.len().div_ceil(64) as f32);
        Cost::nanoseconds(at(0.5)).alone(at(2.5))
    }

    fn pairs_per_task(&self) -> usize {
        32
    }

    fn distances(&self, pairs: &[(&Object, &Object)], report: Report<'_>) -> Option<ControlFlow<()>> {
        let pairs = pairs.iter().map(|&(a, b)| text(a).zip(text(b))).collect::<Option<Vec<_>>>()?;
        let mut groups = pairs.chunk_by(|one, next| std::ptr::eq(one.0, next.0)).flat_map(|run| run.chunks(LANES));
        let mut place = 0;
        Some(groups.try_for_each(|group| {
            let distances = in_lanes(group);
            group.iter().enumerate().try_for_each(|(lane, (a, b))| {
                place += 1;
                report(place - 1, Ok(distances.map_or_else(|| alone(a, b), |found| found[lane]) as f64))
            })
        }))
    }

    fn block(&self, rows: &[&Object], columns: &[&Object]) -> Option<Vec<f32>> {
        let rows = rows.iter().copied().map(text).collect::<Option<Vec<_>>>()?;
        let columns = columns.iter().copied().map(text).collect::<Option<Vec<_>>>()?;
        let mut cells = vec![0.0; rows.len() * columns.len()];
        for (left, group) in (0..).step_by(LANES).zip(columns.chunks(LANES)) {
            let mut places = cells.chunks_mut(columns.len()).map(|row| &mut row[left..][..group.len()]);
            let mut put = |found: [usize; LANES]| {
                places.next().into_iter().flatten().zip(found).for_each(|(cell, distance)| *cell = distance as f32)
            };
            let by_itself = |a: &str, lane| group.get(lane).map_or(0, |b: &&str| alone(a, b));
            match Pack::new(group) {
                Some(pack) => pack.compare(&rows, put),
                None => rows.iter().for_each(|a| put(std::array::from_fn(|lane| by_itself(a, lane)))),
            }
        }
        Some(cells)
    }

    fn reading(&self) -> Reading {
        Reading::Texts
    }

    fn picture<'a>(&self, object: &'a Object) -> Option<Picture<'a>> {
        let Object::Text(text) = object else { return None };
        Some(Picture::Text(text.into()))
    }
}
