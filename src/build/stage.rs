//! Takes in new entries: checks each, and streams it into the objects file.

use std::collections::HashMap;

use serde_json::value::RawValue;

use super::brought::{Brought, Position};
use super::entry::{Entry, Exported};
use super::hinting::hint_for;
use crate::error::{Error, Result, excerpt};
use crate::format;
use crate::graph::Nodes;
use crate::hints::Form;
use crate::matrix::Matrix;
use crate::measure::Measure;
use crate::monitor::go_on;
use crate::store::{Details, Extent, Listing, ObjectMap, Provenance, Source, Writer};
use crate::transaction::Transaction;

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
    pub brought: Brought,
    /// The ranks and ids of entries that were vantage objects before an export.
    pub vantages: Vec<(usize, String)>,
    /// The serial numbers of entries whose label is only their folder's name.
    pub with_folder_label: Nodes,
}

/// How new entries are staged.
pub(crate) struct Stager<'a, M> {
    pub measure: &'a M,
    /// The source of entries that name no file.
    pub source: Source<&'a str>,
    /// The matrix that a build was given.
    pub given: Option<&'a Matrix>,
    pub no_hints: bool,
}

impl<M: Measure> Stager<'_, M> {
    /// Also brings the manifest up to date: its serial numbers, the form of its hints, and how inputs are read.
    pub fn stage(
        &self,
        entries: impl Iterator<Item = Result<Entry<M::Object>>>,
        transaction: &mut Transaction<'_>,
    ) -> Result<Staged> {
        let Transaction { site, writer, manifest, previous, .. } = transaction;
        let existing = previous.map(|previous| &previous.contents);
        let first_serial = manifest.next_serial;
        let had_hints = manifest.hints.length > 0;
        let mut staged = Staged::default();
        let mut places = Vec::<String>::new();
        let mut reading = None;
        site.monitor.stage("reading objects", 0);
        for entry in entries {
            go_on(site.monitor)?;
            let mut entry = entry?;
            check_entry(&entry)?;
            let serial = manifest.next_serial;
            if serial >= MOST_OBJECTS {
                return Err(Error::invalid(format!("an index takes at most {MOST_OBJECTS} objects")));
            }
            let encoded = self.measure.encode(&entry.object).map_err(|cause| Error::placed(&entry.id, cause))?;
            let earlier = &staged.serials;
            let at = Position { spec: site.spec, serial, earlier, existing, given: self.given, monitor: site.monitor };
            let descriptor = staged.brought.take(&mut entry, encoded, at)?;
            if let Some(first) = staged.serials.insert(entry.id.as_str().into(), serial) {
                return Err(repeated(&entry, &places[(first - first_serial) as usize]));
            }
            if entry.origin.has_folder_label {
                staged.with_folder_label.insert(serial);
            }
            places.push(std::mem::take(&mut entry.origin.place));
            reading = entry.origin.reading.take().or(reading);

            // Hints that entries bring come before the measure's, unless the index has those already.
            if entry.hint.is_some() && manifest.hints.is_own && !had_hints {
                manifest.hints = Form::default();
                for listing in &mut staged.listings {
                    *listing = Listing { hint: None, ..Listing::decode(listing)? }.encode();
                }
            }
            let meta = entry.meta_json();
            let details = Details { meta: meta.as_deref().map(RawValue::get), thumbnail: entry.thumbnail.as_deref() };
            let has_details = details.meta.is_some() || details.thumbnail.is_some();
            let listing = Listing {
                serial,
                id: &entry.id,
                label: entry.label.as_deref(),
                details: has_details.then(|| writer.append(&format::encode(&details))).transpose()?,
                descriptor: writer.append(&descriptor)?,
                hint: self.store_hint(&entry, &mut manifest.hints, writer)?,
                provenance: self.provenance(&entry, existing.is_none()),
            };
            staged.listings.push(listing.encode());
            if let Some(Exported { vantage: Some(rank), .. }) = entry.exported {
                staged.vantages.push((rank, entry.id));
            }
            manifest.next_serial += 1;
            site.monitor.advance(1);
        }
        if let Some(reading) = reading {
            manifest.reading = reading.to_string();
        }
        Ok(staged)
    }

    /// An index that is built from an export remembers where the objects of the exported one came from.
    fn provenance<'e>(&'e self, entry: &'e Entry<M::Object>, is_build: bool) -> Provenance<&'e str> {
        match &entry.exported {
            Some(exported) if is_build => exported.provenance.map(String::as_str),
            _ => entry.origin.provenance.map(|path| &**path).or(self.source),
        }
    }

    /// Writes the entry's hint, or else the measure's. The first hint decides the `form` of all.
    pub fn store_hint(
        &self,
        entry: &Entry<M::Object>,
        form: &mut Form,
        writer: &mut Writer<'_>,
    ) -> Result<Option<Extent>> {
        if self.no_hints {
            return Ok(None);
        }
        let hint = hint_for(form, self.measure, &entry.id, &entry.object, entry.hint.as_deref())?;
        let Some(hint) = hint else { return Ok(None) };
        *form = Form { length: hint.len(), is_own: entry.hint.is_none(), ..*form };
        writer.append(bytemuck::cast_slice(&hint)).map(Some)
    }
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
        let is_shallow = |inner| levels > 0 && is_shallow(inner, levels - 1);
        match value {
            serde_json::Value::Array(items) => items.iter().all(is_shallow),
            serde_json::Value::Object(fields) => fields.values().all(is_shallow),
            _ => true,
        }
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
    let comma = if entry.origin.place.is_empty() { "" } else { ", " };
    Err(Error::input(format!("{}{comma}the object {}", entry.origin.place, excerpt(&entry.id)), cause))
}

/// Copies a stored object into a new generation, perhaps with another `descriptor`, and returns its listing there.
pub(crate) fn carry_over<'a>(
    from: &ObjectMap,
    listing: Listing<'a>,
    descriptor: Option<&[u8]>,
    writer: &mut Writer<'_>,
) -> Result<Listing<'a>> {
    let mut copy = |extent| writer.append(from.get(extent)?);
    let details = listing.details.map(&mut copy).transpose()?;
    let hint = listing.hint.map(&mut copy).transpose()?;
    let descriptor = writer.append(descriptor.map_or_else(|| from.get(listing.descriptor), Ok)?)?;
    Ok(Listing { descriptor, details, hint, ..listing })
}
