//! Takes in new entries: checks each, and streams it into the objects file.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::value::RawValue;

use super::entry::{Entry, Exported};
use super::hinting::hint_for;
use crate::distances::encode_row;
use crate::error::{Error, Result, excerpt};
use crate::format;
use crate::graph::Nodes;
use crate::hints::Form;
use crate::matrix::Matrix;
use crate::measure::{Measure, Pair, Spec, Values};
use crate::monitor::{Monitor, go_on};
use crate::store::{Contents, Details, Listing, ObjectMap, Provenance, Source, Writer};

const MOST_OBJECTS: u32 = 1_000_000_000;
const LONGEST_NAME: usize = 4096;
/// Deeper metadata could be written, but not read back from an export.
const DEEPEST_META: usize = 100;

/// Entries that are in the objects file, and not yet in the index.
#[derive(Default)]
pub(crate) struct Staged {
    /// Encoded, in the order of input.
    pub listings: Vec<Box<[u8]>>,
    /// Each id's serial number.
    pub serials: HashMap<Box<str>, u32>,
    /// The distances of an export, by the serial numbers of both objects in the order of measuring.
    pub exported: Vec<(Pair, f32)>,
    /// The ranks and ids of entries that were vantage objects before an export.
    pub vantages: Vec<(usize, String)>,
    pub next_serial: u32,
    /// The form of the index's hints, with those of these entries.
    pub hints: Form,
    /// The serial numbers of entries whose label is only their folder's name.
    pub with_folder_label: Nodes,
    /// How the entries were read, if they say.
    pub reading: Option<Arc<str>>,
    /// For a matrix index: distances to ids that have not come yet.
    pub awaited: HashMap<String, Vec<(u32, f32)>>,
}

/// What new entries are staged against.
pub(crate) struct Stager<'a, M> {
    pub measure: &'a M,
    /// The measure's spec, with the claims of the index.
    pub spec: &'a Spec,
    pub existing: Option<&'a Contents>,
    /// That of entries which name no file.
    pub source: Source<&'a str>,
    /// The matrix that an index with no measure is built from, whose rows the entries are.
    pub rows: Option<&'a Matrix>,
    pub no_hints: bool,
    pub monitor: &'a dyn Monitor,
}

impl<M: Measure> Stager<'_, M> {
    pub fn stage(
        &self,
        entries: impl Iterator<Item = Result<Entry<M::Object>>>,
        first_serial: u32,
        writer: &mut Writer<'_>,
    ) -> Result<Staged> {
        let hints = self.existing.map(|contents| contents.hints.form).unwrap_or_default();
        let mut staged = Staged { next_serial: first_serial, hints, ..Staged::default() };
        let spec = self.spec;
        let (mut sealed, mut places) = (Sealed::default(), Vec::<String>::new());
        self.monitor.stage("reading objects", 0);
        for entry in entries {
            go_on(self.monitor)?;
            let (mut entry, serial) = (entry?, staged.next_serial);
            check_entry(&entry)?;
            if serial >= MOST_OBJECTS {
                return Err(Error::invalid(format!("an index takes at most {MOST_OBJECTS} objects")));
            }
            let mut descriptor = self.measure.encode(&entry.object).map_err(|cause| Error::placed(&entry.id, cause))?;
            if spec.is_matrix() {
                descriptor = self.matrix_row(&entry, spec, &mut staged)?;
            } else if entry.exported.is_some() {
                sealed.take(&entry, serial, spec, format::hash(&descriptor))?;
            } else if !entry.distances.is_empty() && !std::mem::replace(&mut sealed.has_passed_over, true) {
                let id = &entry.id;
                self.monitor.warning(&format!(
                    "passed over the \"distances\" of {id:?}: under a measure, only an export's count"
                ));
            }
            if let Some(first) = staged.serials.insert(entry.id.as_str().into(), serial) {
                return Err(repeated(&entry, &places[(first - first_serial) as usize]));
            }
            if entry.origin.has_folder_label {
                staged.with_folder_label.insert(serial);
            }
            places.push(std::mem::take(&mut entry.origin.place));
            staged.reading = entry.origin.reading.take().or(staged.reading.take());
            let meta = entry.meta_json();
            let details = Details { meta: meta.as_deref().map(RawValue::get), thumbnail: entry.thumbnail.as_deref() };
            let has_details = details.meta.is_some() || details.thumbnail.is_some();
            let details = has_details.then(|| writer.append(&format::encode(&details))).transpose()?;
            let listing = Listing {
                serial,
                id: &entry.id,
                label: entry.label.as_deref(),
                descriptor: writer.append(&descriptor)?,
                details,
                hint: self
                    .hint(&entry, spec, &mut staged)?
                    .map(|hint| writer.append(bytemuck::cast_slice(&hint)))
                    .transpose()?,
                provenance: self.provenance(&entry),
            };
            staged.listings.push(listing.encode());
            if let Some(Exported { vantage: Some(rank), .. }) = entry.exported {
                staged.vantages.push((rank, entry.id));
            }
            staged.next_serial += 1;
            self.monitor.advance(1);
        }
        Ok(Staged { exported: sealed.between_unchanged(), ..staged })
    }

    /// An index that is built from an export remembers where the objects of the exported one came from.
    fn provenance<'e>(&'e self, entry: &'e Entry<M::Object>) -> Provenance<&'e str> {
        match &entry.exported {
            Some(exported) if self.existing.is_none() => exported.provenance.map(String::as_str),
            _ => entry.origin.provenance.map(|path| &**path).or(self.source),
        }
    }

    /// The first hint decides their length and their source.
    fn hint(&self, entry: &Entry<M::Object>, spec: &Spec, staged: &mut Staged) -> Result<Option<Vec<f32>>> {
        if self.no_hints || spec.is_matrix() {
            return Ok(None);
        }
        // Those that entries bring come before the measure's, unless the index has those already.
        let is_decided = self.existing.is_some_and(|contents| contents.hints.form.length > 0);
        if entry.hint.is_some() && staged.hints.is_own && !is_decided {
            staged.hints = Form::default();
            for listing in &mut staged.listings {
                *listing = Listing { hint: None, ..Listing::decode(listing)? }.encode();
            }
        }
        let hint = hint_for(&staged.hints, self.measure, (&entry.id, &entry.object), entry.hint.as_deref())?;
        if let Some(hint) = &hint {
            (staged.hints.length, staged.hints.is_own) = (hint.len(), entry.hint.is_none());
        }
        Ok(hint)
    }

    fn matrix_row(&self, entry: &Entry<M::Object>, spec: &Spec, staged: &mut Staged) -> Result<Vec<u8>> {
        let serial = staged.next_serial;
        if let Some(matrix) = self.rows {
            return Ok((0..serial as usize)
                .flat_map(|other| matrix.value(serial as usize, other).to_le_bytes())
                .collect());
        }
        let mut row: BTreeMap<_, _> = staged.awaited.remove(&entry.id).into_iter().flatten().collect();
        for (other, distance) in check_distances(&entry.id, &entry.distances, spec.values())? {
            if let Some(&earlier) = staged.serials.get(other) {
                row.insert(earlier, distance);
                continue;
            }
            // Even a stored id may come later in the batch, to replace its object.
            staged.awaited.entry(other.to_owned()).or_default().push((serial, distance));
            if let Some(contents) = self.existing
                && let Some(node) = contents.find(other)?
            {
                row.insert(contents.catalog.listing(node)?.serial, distance);
            }
        }
        Ok(encode_row(serial, &row))
    }
}

/// The distances of exported entries that are still as they were.
#[derive(Default)]
struct Sealed {
    /// By the hash of its id, the serial number of each such entry.
    serials: HashMap<u64, u32>,
    /// A serial number, the hash of the other's id, the distance, and whether it is of format 1.
    distances: Vec<(u32, u64, f32, bool)>,
    has_passed_over: bool,
}

impl Sealed {
    fn take<O>(&mut self, entry: &Entry<O>, serial: u32, spec: &Spec, descriptor_hash: u64) -> Result<()> {
        let (seal, distances) = (
            entry.exported.as_ref().map(|exported| exported.seal),
            check_distances(&entry.id, &entry.distances, spec.values())?,
        );
        let is_of_format_1 = !spec.similarity && seal == Some(Exported::seal_of_format_1(spec, descriptor_hash));
        if is_of_format_1 || seal == Some(Exported::seal(spec, descriptor_hash, &distances)) {
            self.serials.insert(format::hash(entry.id.as_bytes()), serial);
            let noted =
                |(other, distance): (&str, f32)| (serial, format::hash(other.as_bytes()), distance, is_of_format_1);
            self.distances.extend(distances.into_iter().map(noted));
        }
        Ok(())
    }

    /// An id may mean another object than it did when the distance was measured.
    fn between_unchanged(self) -> Vec<(Pair, f32)> {
        let pair = |(serial, other, distance, is_newer_first): (u32, u64, f32, bool)| {
            let other = *self.serials.get(&other)?;
            Some((if is_newer_first { (serial.max(other), serial.min(other)) } else { (serial, other) }, distance))
        };
        self.distances.iter().copied().filter_map(pair).collect()
    }
}

pub(crate) fn check_distances<'a>(
    name: &str,
    distances: &'a [(String, f64)],
    values: Values,
) -> Result<Vec<(&'a str, f32)>> {
    let check = |(other, distance): &'a (String, f64)| {
        let value =
            values.checked(*distance).map_err(|error| Error::placed(format!("{name}, to {other:?}"), error.into()));
        Ok((other.as_str(), value?))
    };
    distances.iter().map(check).collect()
}

pub(crate) fn repeated<O>(entry: &Entry<O>, first_place: &str) -> Error {
    if entry.origin.place.is_empty() || first_place.is_empty() {
        return Error::input(&entry.id, "two objects have this id");
    }
    let fault = Error::input(
        &entry.origin.place,
        format!("two objects have the id {:?}, this and that of {first_place}", entry.id),
    );
    fault.remedied(
        "rename one, or pass [--id-from=] row to number the objects, or [--id-from=] header for whole FASTA headers",
    )
}

pub(crate) fn check_entry<O>(entry: &Entry<O>) -> Result<()> {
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
    let place = [entry.origin.place.as_str(), if entry.origin.place.is_empty() { "" } else { ", " }].concat();
    Err(Error::input(format!("{place}the object {}", excerpt(&entry.id)), cause))
}

/// Copies a stored object into a new generation, perhaps with another `descriptor`, and returns its listing there.
pub(crate) fn carry_over(
    from: &ObjectMap,
    listing: Listing<'_>,
    descriptor: Option<&[u8]>,
    writer: &mut Writer<'_>,
) -> Result<Box<[u8]>> {
    let mut copy = |extent| writer.append(from.get(extent)?);
    let (details, hint) = (listing.details.map(&mut copy).transpose()?, listing.hint.map(&mut copy).transpose()?);
    let descriptor = writer.append(descriptor.map_or_else(|| from.get(listing.descriptor), Ok)?)?;
    Ok(Listing { descriptor, details, hint, ..listing }.encode())
}
