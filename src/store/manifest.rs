//! The manifest: everything about a commit that is not per object, and the files that make it up.
//!
//! The structs that derive `Serialize` are the bytes of a section; see `sections.rs`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::objects::Extent;
use super::runs::RunRef;
use crate::format::{FORMAT, Layout};
use crate::graph::VectorShape;
use crate::hints::Form;
use crate::measure::{Node, Noise, Profile, Scale, Spec};

#[derive(Clone, Debug, Default)]
pub(crate) struct Manifest {
    /// The format that it was read in. It is always written in the newest.
    pub format: u32,
    pub commit: u64,
    pub files: Files,
    /// A random number that tells the index of one build from any other; 0 if that had format 1.
    pub lineage: u64,
    /// The serial number of the next object.
    pub next_serial: u32,
    /// Its `setup` is there once the objects file has been opened.
    pub spec: Spec,
    /// Copies of the spec's setup in the objects file. Nothing else could stand in for a damaged one.
    pub setup: Vec<Extent>,
    /// How the index was built, and is built again, as the command line spells it.
    pub settings: BTreeMap<String, String>,
    /// How its inputs were read, as JSON; empty if there is nothing to remember.
    pub reading: String,
    /// One for each column of the vectors: the `chosen` ones, and then the reference objects.
    pub vantages: Vec<Vantage>,
    pub chosen: usize,
    /// From the values in the runs to the distances in the graph and the probes.
    pub scale: Scale,
    /// `None` until pairs that could show it have been measured twice.
    pub noise: Option<Noise>,
    pub hints: Form,
    pub profile: Profile,
    pub probes: Vec<ProbeRef>,
    /// A few nodes that a sync has renamed with no measure at hand. The next check is made on these.
    pub renamed: Vec<u32>,
    pub upkeep: Upkeep,
    pub cost: BuildCost,
    pub tuning: Cache,
    pub distances: KeptDistances,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Files {
    pub generation: u64,
    pub objects_bytes: u64,
    /// The commit that wrote the base, which also names the tail.
    pub base_commit: u64,
    pub base: Layout,
    pub tail_bytes: u64,
    pub tail_changes: u64,
    /// A hash chained over the generation's changes, which shows a gap in the log.
    pub log_hash: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Vantage {
    pub node: u32,
    /// Some object lacks its distance to this one, so the column is no longer used.
    pub retired: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProbeRef {
    pub node: Option<u32>,
    pub horizon: u32,
    pub radius: f32,
    /// Its distances, in the objects file.
    pub links: Extent,
}

/// What the last build has seen of costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct BuildCost {
    /// The calls that it asked for, per object.
    pub build_calls: Option<f32>,
    /// Under a measure that takes batches: the fixed cost of one, in pairs.
    pub batch_overhead: Option<f32>,
}

/// What decides when the index tunes itself again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Upkeep {
    /// The live objects when the vantage objects were chosen, and when the model was trained.
    pub chosen_at: usize,
    pub trained_at: usize,
    /// Objects added or removed since the last calibration.
    pub changes: usize,
    /// Calls that inserts have saved up for deep searches.
    pub credit: i64,
}

/// Bytes that only their maker reads, and makes again if they are of another version.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cache {
    pub version: u32,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct KeptDistances {
    /// The largest first.
    pub runs: Vec<RunRef>,
    /// Where descriptors are rows of values, the runs hold the transpose of the rows of this many nodes.
    pub transposed: u32,
}

impl Manifest {
    pub fn new(spec: Spec, settings: BTreeMap<String, String>) -> Self {
        Self { format: FORMAT, spec, settings, ..Self::default() }
    }

    pub fn shape(&self) -> VectorShape {
        VectorShape { chosen: self.chosen.min(self.vantages.len()), columns: self.vantages.len() }
    }

    /// The node of each column that is not retired.
    pub fn vantages_in_use(&self) -> Vec<Option<Node>> {
        self.vantages.iter().map(|vantage| (!vantage.retired).then_some(vantage.node)).collect()
    }

    /// Whether the probes' distances may be unlike a query's. Format 1 measured each pair with the newer object
    /// first, which matters if the measure has a direction and the input had an order.
    pub fn has_biased_probes(&self) -> bool {
        self.lineage == 0 && !self.profile.is_two_way(&self.spec)
    }

    /// Only whole numbers are compared: one NaN would make a manifest differ from itself.
    pub fn is_same_commit(&self, other: &Self) -> bool {
        (self.commit, &self.files) == (other.commit, &other.files)
    }
}
