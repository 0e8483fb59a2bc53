//! Lets the first objects decide the measure.

use std::path::PathBuf;

use rayon::prelude::*;

use super::image;
use super::raw::{Content, Raw};
use super::record::{Fields, Payload};
use crate::builtin::{AnyMeasure, Recorded};
use crate::error::{Error, Result};

/// The objects that have a say.
pub const VOTERS: usize = 32;

/// Image files vote through some that are spread over all the `images`, since like ones sort together.
pub fn measure(first: &[Raw], images: &[PathBuf]) -> Result<AnyMeasure> {
    // What cannot be read has no vote, and gets its error when its turn comes.
    let contents = || first.iter().filter_map(|raw| raw.content.as_ref().ok());
    let (files, others): (Vec<_>, Vec<_>) = contents().partition(|content| matches!(content, Content::File(_)));
    let spread = images.iter().step_by(images.len().div_ceil(files.len().max(1)).max(1)).take(files.len());
    let files: Vec<_> = spread.map(|path| Content::File(path.into())).collect();
    let votes: Vec<_> = files.par_iter().chain(others).filter_map(vote).collect();
    let support = |name: &str| votes.iter().filter(|vote| *vote == name).count();
    let records = || contents().filter_map(record_in);
    let name = votes.iter().rev().max_by_key(|name| support(name)).map_or("shape", String::as_str);
    // A few screenshots or scans among photos are photos too.
    let (photos, shapes) = (support("color"), support("shape"));
    if name == "color" && shapes * 2 > photos {
        let cause =
            format!("the inputs are a mixture: {photos} of those tried call for `color`, and {shapes} for `shape`");
        return Err(Error::invalid(cause).remedied("choose with [--measure=]"));
    }
    let setup = records().find_map(|record| record.setup());
    let similarity = records().any(|record| record.has_scores());
    let recorded = Recorded { setup: setup.as_deref(), metric: None, similarity };
    AnyMeasure::named(name, Some(recorded), &()).map_err(|cause| {
        let exported = format!("these objects were exported under the measure `{name}`");
        Error::invalid(format!("{exported}, which has to be given again ({cause})"))
    })
}

fn record_in(content: &Content) -> Option<Fields> {
    if let Content::Json { text, .. } = content { Fields::parse(text).ok() } else { None }
}

fn vote(content: &Content) -> Option<String> {
    let name = match content {
        Content::File(_) | Content::Image(_) | Content::Pixels(_) => image::measure_for(content)?,
        Content::Own(kind, _) => kind.name,
        Content::Sequence(_) => "edit",
        Content::Object(object) => object.usual_measure()?,
        Content::Json { folder, .. } => {
            let mut record = record_in(content)?;
            if let Some(name) = record.measure() {
                return Some(name.to_owned());
            }
            match record.take_payload(folder).ok()? {
                Payload::Path(path) => return vote(&Content::at(path)),
                Payload::Object(object, _) => object.usual_measure()?,
                Payload::Descriptor(_) => return None,
            }
        }
    };
    Some(name.to_owned())
}
