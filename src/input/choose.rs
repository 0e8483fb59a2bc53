//! Lets the first objects decide the measure.

use rayon::prelude::*;

use super::convert::picture_measure;
use super::fields::{Fields, Payload};
use super::record::{Content, Raw};
use crate::error::{Error, Result};
use crate::measures::{AnyMeasure, Object};

/// The objects that have a say.
pub const VOTERS: usize = 32;

pub fn measure(first: &[Result<Raw>]) -> Result<AnyMeasure> {
    // What cannot be read has no vote, and gets its error when its turn comes.
    let vote = |raw: &Result<Raw>| raw.as_ref().ok().and_then(|raw| vote(&raw.content));
    let votes: Vec<_> = first.par_iter().filter_map(vote).collect();
    let support = |name: &&String| votes.iter().filter(|vote| vote == name).count();
    match votes.iter().rev().max_by_key(support).map_or("shape", String::as_str) {
        "matrix" => Ok(AnyMeasure::matrix()),
        name => name.parse().map_err(|cause| {
            Error::invalid(format!(
                "these objects were exported under the measure `{name}`, which has to be given again ({cause})"
            ))
        }),
    }
}

fn vote(content: &Content) -> Option<String> {
    let name = match content {
        Content::File(_) | Content::Image(_) => picture_measure(content)?,
        Content::Object(object) => usual_measure(object)?,
        Content::Json { text, folder } => {
            let mut record = Fields::parse(text).ok()?;
            if let Some(name) = record.measure() {
                return Some(name.to_owned());
            }
            match record.take_payload(folder).ok()? {
                Payload::Path(path) => picture_measure(&Content::File(path))?,
                Payload::Object(object, _) => usual_measure(&object)?,
                Payload::Descriptor(_) => return None,
            }
        }
    };
    Some(name.to_owned())
}

pub fn usual_measure(object: &Object) -> Option<&'static str> {
    Some(match object {
        Object::Nothing => "matrix",
        Object::Contour(_) | Object::Shape(_) => "shape",
        Object::Vector(_) => "l2",
        Object::Series(_) => "dtw",
        Object::Text(_) => "edit",
        Object::Points(_) => "emd",
        Object::External(_) | Object::Opaque(_) => return None,
    })
}
