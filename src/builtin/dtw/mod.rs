//! `dtw`: dynamic time warping between series.

pub mod series;
mod warp;

use std::borrow::Cow;
use std::ops::ControlFlow;

use series::Series;

use super::kind::{Kind, Mismatch, Name, Parsed, Picture, Reading, Report, found, whole_number};
use super::object::Object;
use crate::error::Failure;
use crate::measure::{Cost, Spec};

/// `window=N` and `normalize=z`, in any order and with commas between them.
pub fn parse(name: &Name<'_>) -> Parsed {
    if name.family != "dtw" {
        return Ok(None);
    }
    let mut dtw = Dtw { window: None, normalizes: false };
    let parameters = format!("{}={}", name.key, name.value);
    for parameter in parameters.to_lowercase().split([',', ':']).filter(|parameter| *parameter != "=") {
        match parameter.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
            Some(("window", steps)) => dtw.window = Some(whole_number(steps)?),
            Some(("normalize" | "normalise", "z")) => dtw.normalizes = true,
            _ => return Ok(None),
        }
    }
    let name = match (dtw.window, dtw.normalizes) {
        (None, false) => "dtw".into(),
        (None, true) => "dtw:normalize=z".into(),
        (Some(steps), false) => format!("dtw:window={steps}"),
        (Some(steps), true) => format!("dtw:window={steps},normalize=z"),
    };
    found(Spec::built_in(name), dtw)
}

struct Dtw {
    window: Option<usize>,
    /// Series are stored as they came, and normalised for each distance.
    normalizes: bool,
}

impl Dtw {
    fn prepared<'a>(&self, series: &'a Series) -> Cow<'a, Series> {
        if self.normalizes { Cow::Owned(series.z_normalized()) } else { Cow::Borrowed(series) }
    }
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
        warp::distance(&self.prepared(a), &self.prepared(b), self.window)
    }

    fn cost(&self, object: &Object) -> Cost {
        let Object::Series(series) = object else { return Cost::UNKNOWN };
        let steps = series.steps().count();
        let band = self.window.map_or(steps, |window| steps.min(window.saturating_mul(2).saturating_add(1)));
        let at = |per_cell: f32| {
            series.values.len() as f32 * (per_cell * band as f32 + if self.normalizes { 8.0 } else { 3.0 })
        };
        Cost::nanoseconds(at(0.2)).alone(at(0.8))
    }

    fn pairs_per_task(&self) -> usize {
        warp::LANES
    }

    fn distances(&self, pairs: &[(&Object, &Object)], report: Report<'_>) -> Option<ControlFlow<()>> {
        let prepared = |pair| as_series(pair).map(|(a, b)| (self.prepared(a), self.prepared(b)));
        let prepared = pairs.iter().map(prepared).collect::<Option<Vec<_>>>()?;
        let distances = warp::in_lanes(&prepared.iter().map(|(a, b)| (&**a, &**b)).collect::<Vec<_>>(), self.window)?;
        Some((0..pairs.len()).try_for_each(|lane| report(lane, Ok(distances[lane]))))
    }

    fn reading(&self) -> Reading {
        Reading::Series
    }

    fn picture<'a>(&self, object: &'a Object) -> Option<Picture<'a>> {
        let Object::Series(series) = object else { return None };
        Some(Picture::Lines(&series.values, series.channels))
    }
}
