//! The function of a Rust, Python or C host. Its own objects' bytes are passed through; files and
//! records are read and stored as for a program.

use super::kind::{Kind, Mismatch, Picture, Reading};
use super::object::Object;
use super::program::external::{External, Finder};
use crate::error::{Error, Failure};

pub struct Function {
    pub name: String,
    pub finder: Finder,
}

impl Function {
    fn absence(&self) -> Error {
        Error::invalid(format!("this index measures with the function `{}`", self.name)).remedied(
            "open it from the Rust, Python or C program that has it, or give a program that name with [--measure-name=]",
        )
    }
}

impl Kind for Function {
    fn check(&self, object: &Object) -> Result<(), Failure> {
        if let Object::Opaque(_) | Object::External(_) = object { Ok(()) } else { Err(Mismatch.into()) }
    }

    fn distance(&self, _: &Object, _: &Object) -> Result<f64, Failure> {
        Err(self.absence().into())
    }

    fn decode(&self, bytes: &[u8]) -> Option<Object> {
        Some(External::stored_in(bytes).map_or_else(|| Object::Opaque(bytes.to_vec()), Object::External))
    }

    fn finder(&self) -> Option<&Finder> {
        Some(&self.finder)
    }

    fn why_absent(&self) -> Option<Error> {
        Some(self.absence())
    }

    fn reading(&self) -> Reading {
        Reading::External
    }

    fn picture<'a>(&self, object: &'a Object) -> Option<Picture<'a>> {
        let summary = match object {
            Object::External(external) => external.summary(),
            Object::Opaque(bytes) => super::program::tagged::external(bytes).ok()?.summary(),
            _ => return None,
        };
        Some(Picture::Text(summary.into()))
    }
}
