//! The file of pairs that have failed and were passed over. Any process may append to it.
//!
//! It knows objects by their content and id, as a journal does. No answer rests on it: if it is lost, those pairs are
//! only tried again. A pair that has a value by now may still be in it, and does not count.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::operands::{Identity, Operands};
use crate::error::{At, Result};
use crate::format;
use crate::measure::Pair;
use crate::store::Folder;

/// A cause is cut to so many characters, since it may hold a program's standard error.
const LONGEST_CAUSE: usize = 500;

#[derive(Serialize, Deserialize)]
struct Record {
    /// A hash of the measure's name.
    measure: u64,
    objects: [Identity; 2],
    cause: String,
}

fn measure_of(operands: &dyn Operands) -> u64 {
    format::hash(operands.spec().name.as_bytes())
}

/// A torn frame is stepped over.
fn records(mut bytes: &[u8]) -> Vec<Record> {
    let mut records = vec![];
    while !bytes.is_empty() {
        match format::unframe(&mut bytes) {
            Some(frame) => records.extend(format::decode(frame).ok()),
            None => bytes = &bytes[1..],
        }
    }
    records
}

/// The recorded pairs among these objects, each with its latest cause.
pub(crate) fn read_failed_pairs(folder: &Folder, operands: &dyn Operands) -> Result<BTreeMap<Pair, String>> {
    let path = folder.failed_pairs();
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
        other => other.at(&path)?,
    };
    let nodes = (0..operands.len()).map(|node| Ok((operands.hashes(node)?.identity, node)));
    let nodes: FxHashMap<_, _> = nodes.collect::<Result<_>>()?;
    let own = records(&bytes).into_iter().filter(|record| record.measure == measure_of(operands));
    let by_nodes = |Record { objects: [a, b], cause, .. }| Some(((*nodes.get(&a)?, *nodes.get(&b)?), cause));
    Ok(own.filter_map(by_nodes).collect())
}

pub(super) fn record_failed_pairs(folder: &Folder, failed: &[(Pair, String)], operands: &dyn Operands) -> Result<()> {
    if failed.is_empty() || !folder.is_writable() {
        return Ok(());
    }
    let mut bytes = vec![];
    for ((a, b), cause) in failed {
        let objects = [operands.hashes(*a)?.identity, operands.hashes(*b)?.identity];
        let record =
            Record { measure: measure_of(operands), objects, cause: cause.chars().take(LONGEST_CAUSE).collect() };
        bytes.extend(format::frame(&format::encode(&record)));
    }
    let path = folder.failed_pairs();
    under_lock(&mut folder.open_shared_file(&path).at(&path)?, |file| file.write_all(&bytes)).at(&path)
}

/// Drops the pairs of these objects, whose causes may name them.
pub(crate) fn forget_failed_pairs(path: &Path, removed: &HashSet<Identity>) -> Result<()> {
    let Ok(mut file) = File::options().read(true).write(true).open(path) else { return Ok(()) };
    let rewrite = |file: &mut File| {
        let mut bytes = vec![];
        file.read_to_end(&mut bytes)?;
        let mut staying = records(&bytes);
        staying.retain(|record| !record.objects.iter().any(|object| removed.contains(object)));
        let bytes: Vec<_> = staying.iter().flat_map(|record| format::frame(&format::encode(record))).collect();
        file.rewind()?;
        file.write_all(&bytes)?;
        file.set_len(bytes.len() as u64)
    };
    under_lock(&mut file, rewrite).at(path)
}

fn under_lock(file: &mut File, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    file.lock()?;
    let written = write(file).and_then(|()| file.sync_data());
    file.unlock().and(written)
}
