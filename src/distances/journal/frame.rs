//! The bytes of a journal.

use serde::{Deserialize, Serialize};

use crate::distances::operands::Identity;
use crate::format;
use crate::measure::Spec;

/// Tells the calls of one command on given objects from those of any other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Work {
    Reading,
    /// A hash of the objects that are being linked, in order.
    Writing(u64),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::distances) struct Author {
    /// Hashes of the measure's name with the index's lineage, and of its command line and code.
    pub measure: u64,
    pub revision: u64,
    pub chain: u64,
    pub work: Work,
}

impl Author {
    pub fn new(spec: &Spec, lineage: Option<u64>, chain: u64, work: Work) -> Self {
        let measure = format::hash(&format::encode(&(&spec.name, format::hash(&spec.setup), lineage)));
        let measure = measure ^ u64::from(spec.similarity);
        Self { measure, revision: format::hash(&format::encode(&(&spec.program, spec.revision))), chain, work }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Frame {
    pub author: Author,
    pub seconds_per_call: f32,
    pub objects: Vec<Identity>,
    /// Two places in `objects`, and their distance.
    pub calls: Vec<(u32, u32, f32)>,
}

/// The whole frames in `bytes`, each with the range that it takes.
pub(super) fn frames(bytes: &[u8]) -> impl Iterator<Item = (std::ops::Range<usize>, Frame)> {
    let mut rest = bytes;
    std::iter::from_fn(move || {
        while !rest.is_empty() {
            let start = bytes.len() - rest.len();
            match format::unframe(&mut rest).map(format::decode) {
                Some(Ok(frame)) => return Some((start..bytes.len() - rest.len(), frame)),
                Some(Err(_)) => {}
                None => rest = &rest[1..],
            }
        }
        None
    })
}
