//! `dtw`: dynamic time warping between series.

pub mod series;
mod warp;

use std::ops::ControlFlow;

use series::Series;

#[cfg(feature = "report")]
use super::kind::Picture;
use super::kind::{Kind, Mismatch, Name, Parsed, Reading, Report, found, whole_number};
use super::object::Object;
use crate::error::Failure;
use crate::measure::Spec;

/// About a hundred steps.
const CHEAP_BYTES: u64 = 800;

pub fn parse(name: &Name<'_>) -> Parsed {
    let window = match (name.family.as_str(), name.key.as_str()) {
        ("dtw", "") => None,
        ("dtw", "window") => Some(whole_number(name.value)?),
        _ => return Ok(None),
    };
    let name = window.map_or("dtw".into(), |window| format!("dtw:window={window}"));
    found(Spec::built_in(name).cheap_below(CHEAP_BYTES), Dtw { window })
}

struct Dtw {
    window: Option<usize>,
}

fn as_series<'a>(&(a, b): &(&'a Object, &'a Object)) -> Option<(&'a Series, &'a Series)> {
    if let (Object::Series(a), Object::Series(b)) = (a, b) { Some((a, b)) } else { None }
}

impl Kind for Dtw {
    fn convert(&self, object: &Object) -> Result<Option<Object>, Failure> {
        let Object::Vector(values) = object else { return Ok(None) };
        Ok(Some(Object::Series(Series::new(values.clone(), 1)?)))
    }

    fn check(&self, object: &Object) -> Result<(), Failure> {
        if let Object::Series(series) = object { series.check() } else { Err(Mismatch.into()) }
    }

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        let (a, b) = as_series(&(a, b)).ok_or(Mismatch)?;
        warp::distance(a, b, self.window)
    }

    fn pairs_per_task(&self) -> usize {
        warp::LANES
    }

    fn distances(&self, pairs: &[(&Object, &Object)], report: Report<'_>) -> Option<ControlFlow<()>> {
        let distances = warp::in_lanes(&pairs.iter().map(as_series).collect::<Option<Vec<_>>>()?, self.window)?;
        Some((0..pairs.len()).try_for_each(|lane| report(lane, Ok(distances[lane]))))
    }

    fn reading(&self) -> Reading {
        Reading::Series
    }

    #[cfg(feature = "report")]
    fn picture<'a>(&self, object: &'a Object) -> Option<Picture<'a>> {
        let Object::Series(series) = object else { return None };
        Some(Picture::Lines(&series.values, series.channels))
    }
}
