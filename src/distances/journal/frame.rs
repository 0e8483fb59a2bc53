//! The bytes of a journal.

use serde::{Deserialize, Serialize};

use crate::distances::operands::Identity;
use crate::error::Failure;
use crate::format;
use crate::measure::{Spec, Value};

/// Tells the calls of one command on given objects from those of any other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Work {
    Reading,
    /// A hash of the objects that are being linked, in order.
    Writing(u64),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::distances) struct Author {
    /// A hash of the measure's name and the index's lineage.
    pub measure: u64,
    /// A hash of the measure's command line and code.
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
    /// Two places in `objects`, and their value.
    pub calls: Vec<(u32, u32, Value)>,
    #[serde(skip)]
    pub ending: Ending,
}

/// The fields that follow the others. A frame without them is of the command 0, and unchecked.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ending {
    /// One for each object.
    pub fingerprints: Vec<u64>,
    /// A random number that tells the command from any other.
    pub command: u64,
    /// The frame's number in its command. With a verdict, that of the last frame which the verdict speaks of.
    pub number: u64,
    /// Whether a check has found the measure right. It holds for the frames that no earlier verdict spoke of.
    pub verdict: Option<bool>,
}

impl Frame {
    pub fn encode(&self) -> Vec<u8> {
        format::frame(&format::encode(&(self, &self.ending)))
    }

    fn decode(bytes: &[u8]) -> Result<Self, Failure> {
        format::decode(bytes).map(|(frame, ending)| Self { ending, ..frame }).or_else(|_| format::decode(bytes))
    }
}

/// The whole frames in `bytes`, each with the range that it takes.
pub(super) fn frames(bytes: &[u8]) -> impl Iterator<Item = (std::ops::Range<usize>, Frame)> {
    let mut rest = bytes;
    std::iter::from_fn(move || {
        while !rest.is_empty() {
            let start = bytes.len() - rest.len();
            match format::unframe(&mut rest).map(Frame::decode) {
                Some(Ok(frame)) => return Some((start..bytes.len() - rest.len(), frame)),
                Some(Err(_)) => {}
                None => rest = &rest[1..],
            }
        }
        None
    })
}
