//! Takes in new entries: checks each, and streams it into the objects file.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::kept::encode_row;
use super::{Entry, Exported};
use crate::error::{Error, Result, excerpt};
use crate::format;
use crate::matrix::Matrix;
use crate::measure::{Measure, checked};
use crate::monitor::{Monitor, go_on};
use crate::store::{Card, Contents, Details, ObjectMap, Writer};

const MOST_OBJECTS: u32 = 1_000_000_000;
const LONGEST_NAME: usize = 4096;
/// Deeper metadata could be written, but not read back from an export.
const DEEPEST_META: usize = 100;

/// Entries that are in the objects file, and not yet in the index.
#[derive(Default)]
pub(super) struct Staged {
    /// Encoded, in the order of input.
    pub cards: Vec<Box<[u8]>>,
    /// Each id's serial number.
    pub serials: HashMap<Box<str>, u32>,
    /// The distances that entries brought: a serial number, the hash of the other's id, the distance.
    pub brought: Vec<(u32, u64, f32)>,
    /// The ranks and ids of entries that were vantage objects before an export.
    pub vantages: Vec<(usize, String)>,
    pub next_serial: u32,
    /// For a matrix index: distances to ids that have not come yet.
    pub awaited: HashMap<String, Vec<(u32, f32)>>,
}

/// What new entries are staged against.
pub(super) struct Stager<'a, M> {
    pub measure: &'a M,
    pub existing: Option<&'a Contents>,
    /// The matrix that an index with no measure is built from, whose rows the entries are.
    pub rows: Option<&'a Matrix>,
    pub monitor: &'a dyn Monitor,
}

impl<M: Measure> Stager<'_, M> {
    pub fn stage(
        &self,
        entries: impl Iterator<Item = Result<Entry<M::Object>>>,
        first_serial: u32,
        writer: &mut Writer<'_>,
    ) -> Result<Staged> {
        let mut staged = Staged { next_serial: first_serial, ..Staged::default() };
        let spec = self.measure.spec();
        // The serial numbers of exported entries, and the ids of those that are still as they were.
        let (mut exported, mut unchanged) = (HashSet::new(), HashSet::new());
        self.monitor.stage("reading objects", 0);
        for entry in entries {
            go_on(self.monitor)?;
            let (entry, serial) = (entry?, staged.next_serial);
            check(&entry)?;
            if serial >= MOST_OBJECTS {
                return Err(Error::invalid(format!("an index takes at most {MOST_OBJECTS} objects")));
            }
            let mut descriptor = self.measure.encode(&entry.object).map_err(|cause| Error::input(&entry.id, cause))?;
            if spec.is_matrix() {
                descriptor = self.matrix_row(&entry, &mut staged)?;
            } else if entry
                .exported
                .as_ref()
                .is_none_or(|exported| exported.seal == Exported::seal(&spec, format::hash(&descriptor)))
            {
                if entry.exported.is_some() {
                    exported.insert(serial);
                    unchanged.insert(format::hash(entry.id.as_bytes()));
                }
                for (other, distance) in check_distances(&entry.id, &entry.distances)? {
                    staged.brought.push((serial, format::hash(other.as_bytes()), distance));
                }
            }
            if staged.serials.insert(entry.id.as_str().into(), serial).is_some() {
                return Err(Error::input(&entry.id, "two objects have this id"));
            }
            let meta = entry.meta.as_ref().map(ToString::to_string);
            let details = Details { meta: meta.as_deref(), thumbnail: entry.thumbnail.as_deref() };
            let has_details = details.meta.is_some() || details.thumbnail.is_some();
            let details = has_details.then(|| writer.append(&format::encode(&details))).transpose()?;
            let card = Card {
                serial,
                id: &entry.id,
                label: entry.label.as_deref(),
                descriptor: writer.append(&descriptor)?,
                details,
            };
            staged.cards.push(format::encode(&card).into());
            if let Some(Exported { vantage: Some(rank), .. }) = entry.exported {
                staged.vantages.push((rank, entry.id));
            }
            staged.next_serial += 1;
            self.monitor.advance(1);
        }
        // An id may mean another object than it did when the distance was measured.
        if !staged.brought.is_empty() {
            let here: HashSet<_> = staged.serials.keys().map(|id| format::hash(id.as_bytes())).collect();
            staged.brought.retain(|(serial, other, _)| {
                if exported.contains(serial) { &unchanged } else { &here }.contains(other)
            });
        }
        Ok(staged)
    }

    fn matrix_row(&self, entry: &Entry<M::Object>, staged: &mut Staged) -> Result<Vec<u8>> {
        let serial = staged.next_serial;
        if let Some(matrix) = self.rows {
            return Ok(bytemuck::cast_slice(&matrix.row(serial as usize)[..serial as usize]).to_vec());
        }
        let mut row: BTreeMap<_, _> = staged.awaited.remove(&entry.id).into_iter().flatten().collect();
        for (other, distance) in check_distances(&entry.id, &entry.distances)? {
            if let Some(&earlier) = staged.serials.get(other) {
                row.insert(earlier, distance);
                continue;
            }
            // Even a stored id may come later in the batch, to replace its object.
            staged.awaited.entry(other.to_owned()).or_default().push((serial, distance));
            if let Some(contents) = self.existing
                && let Some(node) = contents.find(other)?
            {
                row.insert(contents.catalog.card(node)?.serial, distance);
            }
        }
        Ok(encode_row(serial, &row))
    }
}

pub(super) fn check_distances<'a>(name: &str, distances: &'a [(String, f64)]) -> Result<Vec<(&'a str, f32)>> {
    let check = |(other, distance): &'a (String, f64)| {
        Ok((other.as_str(), checked(*distance).map_err(|cause| Error::input(name, format!("to {other:?}, {cause}")))?))
    };
    distances.iter().map(check).collect()
}

fn check<O>(entry: &Entry<O>) -> Result<()> {
    fn is_shallow(value: &serde_json::Value, levels: usize) -> bool {
        let mut inner = value
            .as_array()
            .into_iter()
            .flatten()
            .chain(value.as_object().into_iter().flat_map(|fields| fields.values()));
        inner.all(|value| levels > 0 && is_shallow(value, levels - 1))
    }
    let cause = if entry.id.is_empty() || entry.id.contains(['\n', '\r', '\0']) {
        "an id has to be one line of text".into()
    } else if entry.id.len().max(entry.label.as_ref().map_or(0, String::len)) > LONGEST_NAME {
        format!("an id or a label may have at most {LONGEST_NAME} bytes")
    } else if entry.meta.as_ref().is_some_and(|meta| !is_shallow(meta, DEEPEST_META)) {
        format!("its meta is nested deeper than the limit of {DEEPEST_META} levels")
    } else {
        return Ok(());
    };
    Err(Error::input(format!("the object {}", excerpt(&entry.id)), cause))
}

/// Copies a stored object into a new generation, and returns its card there.
pub(super) fn carry_over(from: &ObjectMap, card: Card<'_>, writer: &mut Writer<'_>) -> Result<Box<[u8]>> {
    let details = card.details.map(|details| writer.append(from.get(details)?)).transpose()?;
    Ok(format::encode(&Card { descriptor: writer.append(from.get(card.descriptor)?)?, details, ..card }).into())
}
