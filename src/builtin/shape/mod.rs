//! `shape`: silhouettes and contours, by their height functions.

mod align;
mod contour;
pub mod descriptor;
mod heights;
#[cfg(feature = "images")]
mod silhouette;
#[cfg(feature = "images")]
pub mod tones;

use descriptor::Shape;

use super::kind::{Kind, Mismatch, Name, Parsed, Picture, Reading, found};
use super::object::Object;
use crate::error::Failure;
use crate::measure::{Cost, Spec};

pub fn parse(name: &Name<'_>) -> Parsed {
    if name.is("shape", "") { found(Spec::built_in("shape"), Shapes) } else { Ok(None) }
}

struct Shapes;

impl Kind for Shapes {
    fn convert(&self, object: &Object) -> Result<Option<Object>, Failure> {
        let Object::Contour(points) = object else { return Ok(None) };
        Ok(Some(Object::Shape(Shape::from_contour(points)?)))
    }

    fn check(&self, object: &Object) -> Result<(), Failure> {
        if let Object::Shape(_) = object { Ok(()) } else { Err(Mismatch.into()) }
    }

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        let (Object::Shape(a), Object::Shape(b)) = (a, b) else { return Err(Mismatch.into()) };
        Ok(a.distance(b))
    }

    fn cost(&self, _: &Object) -> Cost {
        Cost::nanoseconds(11_000.0)
    }

    fn reading(&self) -> Reading {
        Reading::Outlines
    }

    #[cfg(feature = "images")]
    fn describe_image(&self, image: image::RgbaImage, viewing: super::kind::Viewing) -> Result<Object, Failure> {
        let tones = tones::Tones::of(&image, viewing.background).ok_or("the image is blank")?;
        if viewing.is_guessed && tones.two_tone_share() < tones::SURELY_PHOTO {
            return Err(super::kind::Mixture("color").into());
        }
        Ok(Object::Contour(silhouette::outline(&image, &tones)?))
    }

    fn picture<'a>(&self, object: &'a Object) -> Option<Picture<'a>> {
        let Object::Shape(shape) = object else { return None };
        Some(Picture::Outline(shape.outline()))
    }
}
