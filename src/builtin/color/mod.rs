//! `color`: the earth mover's distance between photos' dominant colours.

pub mod palette;

use super::emd::PointSets;
use super::kind::{Kind, Mismatch, Name, Parsed, Picture, Reading, found};
use super::object::Object;
use crate::error::Failure;
use crate::measure::{Cost, Spec};

pub fn parse(name: &Name<'_>) -> Parsed {
    if name.is("color", "") { found(Spec::built_in("color").metric(true), Colors) } else { Ok(None) }
}

struct Colors;

impl Kind for Colors {
    fn check(&self, object: &Object) -> Result<(), Failure> {
        match object {
            Object::Points(colors) if colors.dimensions() != 3 => Err("a colour needs 3 coordinates".into()),
            Object::Points(colors) => colors.check(),
            _ => Err(Mismatch.into()),
        }
    }

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        PointSets.distance(a, b)
    }

    fn cost(&self, object: &Object) -> Cost {
        PointSets.cost(object)
    }

    fn reading(&self) -> Reading {
        Reading::Colors
    }

    #[cfg(feature = "images")]
    fn describe_image(&self, image: image::RgbaImage, _: super::kind::Viewing) -> Result<Object, Failure> {
        Ok(Object::Points(palette::dominant_colors(image.as_chunks().0)?))
    }

    fn picture<'a>(&self, object: &'a Object) -> Option<Picture<'a>> {
        PointSets.picture(object)
    }
}
