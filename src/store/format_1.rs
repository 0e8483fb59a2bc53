//! Turns what format 1 stored into today's forms. These types are frozen.
//!
//! Its manifest was one positional struct, and it had no runs. Its other files are read as those of format 2 are, so
//! the first commit after it is the migration.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::manifest::{self, Cache, Manifest, ProbeRef, Upkeep, Vantage};
use crate::error::Failure;
use crate::format::{self, Layout};
use crate::graph::Link;
use crate::measure::{self, Measured, Node, Profile, Value};

/// The base's columns had no names, only this order.
const COLUMNS: [&str; 10] = [
    "points",
    "links",
    "links.starts",
    "removed",
    "tree.nodes",
    "tree.leaves",
    "tree.boxes",
    "listings",
    "listings.starts",
    "listings.by_id",
];

#[derive(Deserialize)]
struct Stored {
    commit: u64,
    files: Files,
    spec: Spec,
    settings: Settings,
    profile: Profile,
    vantages: Vec<Vantage>,
    next_serial: u32,
    tuning: Tuning,
    probes: Vec<ProbeRef>,
    upkeep: Upkeep,
}

#[derive(Deserialize)]
struct Files {
    generation: u64,
    objects_bytes: u64,
    base_commit: u64,
    salt: u32,
    column_bytes: Vec<u64>,
    tail_bytes: u64,
    tail_changes: u64,
    log_hash: u64,
}

#[derive(Deserialize)]
struct Spec {
    name: String,
    metric: bool,
    program: Option<String>,
    revision: u64,
    built_in: bool,
    #[serde(with = "format::bytes")]
    setup: Vec<u8>,
}

#[derive(Deserialize)]
struct Settings {
    p: usize,
    strategy: Strategy,
    loss: Loss,
    selection: Selection,
    sample: Option<usize>,
    calls_per_object: Option<usize>,
    seed: u64,
}

#[derive(Deserialize)]
enum Strategy {
    Sfloo,
    Cv(usize),
    Ncv(usize),
    Maximin,
    Cluster,
    OneLoo,
    Random,
    Manual(Vec<String>),
}

#[derive(Deserialize)]
enum Loss {
    Nearest,
    Cutoff(f64),
    Weighted(Vec<f64>),
}

#[derive(Deserialize)]
enum Selection {
    Euclidean,
    Weighted(f64),
}

/// That of version 1 of the search: the net's weights, the prefix, and the calibration.
#[derive(Serialize, Deserialize)]
struct Tuning([[f32; 16]; 26], f32, usize, u64, Vec<[f32; 29]>, f32);

pub fn decode(bytes: &[u8]) -> Result<Manifest, Failure> {
    let Stored { commit, files, spec, settings, profile, vantages, next_serial, tuning, probes, upkeep } =
        format::decode(bytes)?;
    let Files { generation, objects_bytes, base_commit, salt, column_bytes, tail_bytes, tail_changes, log_hash } =
        files;
    let base = Layout { salt, columns: COLUMNS.map(String::from).into_iter().zip(column_bytes).collect() };
    let Spec { name, metric, program, revision, built_in, setup } = spec;
    let spec =
        measure::Spec { metric, program, revision, built_in, symmetric: built_in, setup, ..measure::Spec::new(name) };
    Ok(Manifest {
        format: 1,
        commit,
        files: manifest::Files { generation, objects_bytes, base_commit, base, tail_bytes, tail_changes, log_hash },
        next_serial,
        profile,
        chosen: vantages.len(),
        vantages,
        probes,
        upkeep,
        tuning: Cache { version: 1, bytes: format::encode(&tuning) },
        ..Manifest::new(spec, settings.spelled())
    })
}

/// The rows that runs would hold. Format 1 had values only in the graph and in the `probes`, and measured each pair
/// with the newer object first, whichever of the two holds it.
pub fn rows(
    manifest: &Manifest,
    contents: &Contents,
    probes: &BTreeMap<Node, Vec<Link>>,
) -> crate::Result<BTreeMap<Node, Vec<Measured>>> {
    let vantages = manifest.vantages_in_use();
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for node in 0..contents.graph.len() as Node {
        let of_probe = probes.get(&node).into_iter().flatten().copied();
        for link in contents.graph.distances_from(node, &vantages)?.chain(of_probe).filter(|link| link.node != node) {
            let (newer, older) = contents.catalog.newer_first((node, link.node))?;
            rows.entry(newer).or_default().push(Measured { node: older, value: Value(link.distance) });
        }
    }
    Ok(rows)
}

/// The checksum of a record in an export. It did not cover the record's distances.
pub fn export_checksum(spec: &measure::Spec, descriptor_hash: u64) -> u64 {
    format::hash(&format::encode(&(spec.to_string(), spec.revision, &spec.setup, descriptor_hash)))
}

impl Settings {
    fn spelled(self) -> BTreeMap<String, String> {
        let strategy = match self.strategy {
            Strategy::Sfloo => ("strategy", "sfloo".into()),
            Strategy::Cv(t) => ("strategy", format!("cv:{t}")),
            Strategy::Ncv(t) => ("strategy", format!("ncv:{t}")),
            Strategy::Maximin => ("strategy", "maximin".into()),
            Strategy::Cluster => ("strategy", "cluster".into()),
            Strategy::OneLoo => ("strategy", "1loo".into()),
            Strategy::Random => ("strategy", "random".into()),
            Strategy::Manual(ids) => ("vantage_ids", serde_json::Value::from(ids).to_string()),
        };
        let loss = match self.loss {
            Loss::Nearest => "l0".into(),
            Loss::Cutoff(cutoff) => format!("lc:{cutoff}"),
            Loss::Weighted(weights) if weights.len() == 1 => "lk:1".into(),
            Loss::Weighted(weights) => {
                format!("lk:{}", weights.iter().map(f64::to_string).collect::<Vec<_>>().join("+"))
            }
        };
        let selection = match self.selection {
            Selection::Euclidean => "euclidean".into(),
            Selection::Weighted(offset) => format!("weighted:{offset}"),
        };
        let always = [
            ("p", self.p.to_string()),
            strategy,
            ("loss", loss),
            ("selection", selection),
            ("seed", self.seed.to_string()),
        ];
        let given = [("sample", self.sample), ("build_budget", self.calls_per_object)];
        let given = given.into_iter().filter_map(|(name, value)| Some((name, value?.to_string())));
        always.into_iter().chain(given).map(|(name, value)| (name.to_owned(), value)).collect()
    }
}
