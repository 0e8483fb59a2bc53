//! `edit`: the Levenshtein distance over Unicode characters, after NFC.

mod grams;

use rapidfuzz::distance::levenshtein;
use unicode_normalization::{UnicodeNormalization, is_nfc};

#[cfg(feature = "report")]
use super::kind::Picture;
use super::kind::{Kind, Mismatch, Name, Parsed, Reading, found};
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

    fn reading(&self) -> Reading {
        Reading::Texts
    }

    #[cfg(feature = "report")]
    fn picture<'a>(&self, object: &'a Object) -> Option<Picture<'a>> {
        let Object::Text(text) = object else { return None };
        Some(Picture::Text(text.into()))
    }
}
