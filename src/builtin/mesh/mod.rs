//! `mesh`: 3D surfaces, by their depth images and by the patches around some of their points.

mod depth;
pub mod descriptor;
pub mod files;
mod frames;
mod kernel;
mod patches;
mod picture;
mod pose;
pub mod surface;
mod views;

use descriptor::Solid;
use serde::Deserialize;
use surface::Mesh;

use super::kind::{FileKind, Kind, Mismatch, Name, Parsed, Reading, found};
use super::object::Object;
use crate::error::Failure;
use crate::measure::{Cost, Spec};

pub fn parse(name: &Name<'_>) -> Parsed {
    if name.is("mesh", "") { found(Spec::built_in("mesh"), Meshes) } else { Ok(None) }
}

pub static FILES: FileKind = FileKind {
    name: "mesh",
    plural: "meshes",
    extensions: &["obj", "off", "ply", "stl"],
    has_signature: files::has_signature,
    read: |stream| files::read(stream).map(Object::Mesh),
    from_json,
};

fn from_json(value: &serde_json::Value) -> Result<Object, Failure> {
    let (Some(vertices), Some(faces)) = (value.get("vertices"), value.get("faces")) else {
        return Err("it has to have \"vertices\" and \"faces\"".into());
    };
    Mesh::new(Vec::<[f64; 3]>::deserialize(vertices)?, Vec::<Vec<i64>>::deserialize(faces)?).map(Object::Mesh)
}

struct Meshes;

fn solid(object: &Object) -> Result<&Solid, Failure> {
    if let Object::Solid(solid) = object { Ok(solid) } else { Err(Mismatch.into()) }
}

impl Kind for Meshes {
    fn convert(&self, object: &Object) -> Result<Option<Object>, Failure> {
        let Object::Mesh(mesh) = object else { return Ok(None) };
        Ok(Some(Object::Solid(Solid::from_mesh(mesh)?)))
    }

    fn check(&self, object: &Object) -> Result<(), Failure> {
        solid(object).map(drop)
    }

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        Ok(solid(a)?.distance(solid(b)?))
    }

    fn hint(&self, object: &Object) -> Option<Vec<f32>> {
        solid(object).ok().map(Solid::hint)
    }

    fn cost(&self, _: &Object) -> Cost {
        Cost::nanoseconds(23_000.0)
    }

    fn reading(&self) -> Reading {
        Reading::Own(&FILES)
    }

    #[cfg(feature = "report")]
    fn picture<'a>(&self, object: &'a Object) -> Option<super::kind::Picture<'a>> {
        solid(object).ok()?.picture().map(super::kind::Picture::Shaded)
    }
}
