//! `emd`: the earth mover's distance between point sets, or histograms under a ground cost.

mod ground;
pub mod points;
mod transport;

use std::path::Path;

use ground::Ground;

use super::kind::{Kind, Mismatch, Name, Parsed, Picture, Reading, found, whole_number};
use super::numbers::check_numbers;
use super::object::Object;
use crate::error::Failure;
use crate::matrix::Matrix;
use crate::measure::{Cost, Spec};

pub fn parse(name: &Name<'_>) -> Parsed {
    let (spec, ground) = if name.is("emd", "") {
        return found(Spec::built_in("emd").metric(true), PointSets);
    } else if name.is("emd", "grid") {
        let sides = name.value.split(['x', 'X']).map(whole_number).collect::<Result<Vec<_>, _>>()?;
        let grid = sides.iter().map(usize::to_string).collect::<Vec<_>>().join("x");
        (Spec::built_in(format!("emd:grid={grid}")), Ground::grid(&sides)?)
    } else if name.is("emd", "cost") {
        let costs: Vec<f32> = match name.recorded.and_then(|recorded| recorded.setup) {
            Some(setup) => bytemuck::pod_collect_to_vec(setup),
            None => Matrix::read(name.value)?.view().iter().copied().collect(),
        };
        if costs.iter().any(|cost| cost.is_infinite()) {
            return Err("a cost is infinite; use a large number for moves that are to be avoided".into());
        }
        let file = Path::new(name.value).file_name().unwrap_or_default().display();
        let spec = Spec { setup: bytemuck::cast_slice(&costs).to_vec(), ..Spec::built_in(format!("emd:cost={file}")) };
        (spec, Ground::table(costs, name.recorded.and_then(|recorded| recorded.metric))?)
    } else {
        return Ok(None);
    };
    found(spec.metric(ground.is_metric()), Histograms(ground))
}

/// The cost of a call between two sets of this many points.
fn transport_cost(points: usize) -> Cost {
    Cost::nanoseconds(200.0 + 27.0 * (points as f32).powi(2))
}

pub struct PointSets;

impl Kind for PointSets {
    fn check(&self, object: &Object) -> Result<(), Failure> {
        match object {
            Object::Points(points) => points.check(),
            Object::Vector(_) => Err("a histogram needs a ground cost: emd:grid=RxC or emd:cost=FILE".into()),
            _ => Err(Mismatch.into()),
        }
    }

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        let (Object::Points(a), Object::Points(b)) = (a, b) else { return Err(Mismatch.into()) };
        ground::between_points(a, b)
    }

    fn cost(&self, object: &Object) -> Cost {
        let Object::Points(points) = object else { return Cost::UNKNOWN };
        transport_cost(points.weights().len())
    }

    fn reading(&self) -> Reading {
        Reading::Points
    }

    fn picture<'a>(&self, object: &'a Object) -> Option<Picture<'a>> {
        let Object::Points(points) = object else { return None };
        Some(Picture::Dots(points.coordinates(), points.dimensions()))
    }
}

struct Histograms(Ground);

impl Kind for Histograms {
    fn check(&self, object: &Object) -> Result<(), Failure> {
        let Object::Vector(bins) = object else { return Err(Mismatch.into()) };
        check_numbers(bins).and_then(|()| self.0.check(bins))
    }

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        let (Object::Vector(a), Object::Vector(b)) = (a, b) else { return Err(Mismatch.into()) };
        self.0.distance(a, b)
    }

    fn cost(&self, object: &Object) -> Cost {
        let Object::Vector(bins) = object else { return Cost::UNKNOWN };
        // Each bin that is in use either gives or takes.
        transport_cost(bins.iter().filter(|&&weight| weight > 0.0).count() * 2 / 3)
    }

    fn hint(&self, object: &Object) -> Option<Vec<f32>> {
        if let Object::Vector(bins) = object { self.0.hint(bins) } else { None }
    }

    fn picture<'a>(&self, object: &'a Object) -> Option<Picture<'a>> {
        let Object::Vector(bins) = object else { return None };
        Some(Picture::Values(bins))
    }
}
