//! Lets the first objects decide the measure.

use rayon::prelude::*;

use super::fields::{Fields, Payload};
use super::image;
use super::raw::{Content, Raw};
use crate::builtin::AnyMeasure;
use crate::error::{Error, Result};

/// The objects that have a say.
pub const VOTERS: usize = 32;

pub fn measure(first: &[Result<Raw>]) -> Result<AnyMeasure> {
    // What cannot be read has no vote, and gets its error when its turn comes.
    let vote = |raw: &Result<Raw>| raw.as_ref().ok().and_then(|raw| vote(&raw.content));
    let votes: Vec<_> = first.par_iter().filter_map(vote).collect();
    let support = |name: &&String| votes.iter().filter(|vote| vote == name).count();
    match votes.iter().rev().max_by_key(support).map_or("shape", String::as_str) {
        "matrix" => Ok(AnyMeasure::matrix_of(records(first).any(|record| record.has_scores()))),
        name => AnyMeasure::named(name, exported_setup(first).as_deref(), None).map_err(|cause| {
            Error::invalid(format!(
                "these objects were exported under the measure `{name}`, which has to be given again ({cause})"
            ))
        }),
    }
}

/// What an export has kept in place of a file that its measure's name refers to.
fn exported_setup(first: &[Result<Raw>]) -> Option<Vec<u8>> {
    records(first).find_map(|record| record.setup())
}

fn records(first: &[Result<Raw>]) -> impl Iterator<Item = Fields> {
    first.iter().flatten().filter_map(|raw| match &raw.content {
        Content::Json { text, .. } => Fields::parse(text).ok(),
        _ => None,
    })
}

fn vote(content: &Content) -> Option<String> {
    let name = match content {
        Content::File(_) | Content::Image(_) => image::measure_for(content)?,
        Content::Object(object) => object.usual_measure()?,
        Content::Json { text, folder } => {
            let mut record = Fields::parse(text).ok()?;
            if let Some(name) = record.measure() {
                return Some(name.to_owned());
            }
            match record.take_payload(folder).ok()? {
                Payload::Path(path) => image::measure_for(&Content::File(path))?,
                Payload::Object(object, _) => object.usual_measure()?,
                Payload::Descriptor(_) => return None,
            }
        }
    };
    Some(name.to_owned())
}
