//! The values that entries bring with them. Under a measure, those of an export spare calls. In an index of a matrix,
//! they are all that there is of an object.

use std::collections::{BTreeMap, HashMap};

use super::entry::Entry;
use crate::builtin::is_matrix;
use crate::distances::{CHECKED_PAIRS, KnownPairs, Ledger, Table, encode_row, stored_values};
use crate::error::{Error, Result};
use crate::format;
use crate::matrix::Matrix;
use crate::measure::{Call, Node, Spec, Value, ValueKind};
use crate::monitor::Monitor;
use crate::store::{Catalog, Contents, FirstArgument, ObjectMap};

/// The objects of a list of matches that vantage objects are chosen among.
const SAMPLE_OF_LIST: usize = 1000;

/// What the entries of one command have brought so far.
#[derive(Default)]
pub(crate) struct Brought {
    /// By the hash of its id, the serial number of each exported entry that is still as it was.
    unchanged: HashMap<u64, u32>,
    exported: Vec<ExportedValue>,
    has_warned: bool,
    /// In an index of a matrix: by id, the values with objects that have not come yet, and their serial numbers.
    awaited: HashMap<String, Vec<(u32, Value)>>,
}

struct ExportedValue {
    serial: u32,
    other_id_hash: u64,
    value: Value,
    first: FirstArgument,
}

/// Where a new entry stands among the others.
pub(super) struct Position<'a> {
    pub spec: &'a Spec,
    pub serial: u32,
    /// The serial numbers of the entries before it.
    pub earlier: &'a HashMap<Box<str>, u32>,
    pub existing: Option<&'a Contents>,
    /// The matrix that a build was given.
    pub given: Option<&'a Matrix>,
    pub monitor: &'a dyn Monitor,
}

impl Brought {
    /// Takes an entry's values, and returns its descriptor. `encoded` is what the measure has made of its object.
    pub(super) fn take<O>(&mut self, entry: &mut Entry<O>, encoded: Vec<u8>, at: Position<'_>) -> Result<Vec<u8>> {
        let id = &entry.id;
        if is_matrix(at.spec) {
            // There are no calls for a hint to save.
            entry.hint = None;
            return self.matrix_row(entry, at);
        } else if let Some(exported) = &entry.exported {
            let values = checked_values(id, &entry.distances, at.spec.values())?;
            if let Some(first) = FirstArgument::of_record(exported.checksum, at.spec, format::hash(&encoded), &values) {
                self.unchanged.insert(format::hash(id.as_bytes()), at.serial);
                for (other, value) in values {
                    let other_id_hash = format::hash(other.as_bytes());
                    self.exported.push(ExportedValue { serial: at.serial, other_id_hash, value, first });
                }
            }
        } else if !entry.distances.is_empty() && !self.has_warned {
            self.has_warned = true;
            let warning = format!("passed over the \"distances\" of {id:?}: under a measure, only an export's count");
            at.monitor.warning(&warning);
        }
        Ok(encoded)
    }

    fn matrix_row<O>(&mut self, entry: &Entry<O>, at: Position<'_>) -> Result<Vec<u8>> {
        let place = at.serial as usize;
        if let Some(matrix) = at.given
            && entry.distances.is_empty()
            && place < matrix.len()
            && matrix.name(place) == entry.id
        {
            return Ok((0..place).flat_map(|other| matrix.value(place, other).0.to_le_bytes()).collect());
        }
        let mut row: BTreeMap<_, _> = self.awaited.remove(&entry.id).into_iter().flatten().collect();
        for (other, value) in checked_values(&entry.id, &entry.distances, at.spec.values())? {
            if let Some(&earlier) = at.earlier.get(other) {
                row.insert(earlier, value);
                continue;
            }
            // Even a stored id may come later in the batch, to replace its object.
            self.awaited.entry(other.to_owned()).or_default().push((at.serial, value));
            if let Some(contents) = at.existing
                && let Some(node) = contents.find(other)?
            {
                row.insert(contents.catalog.listing(node)?.serial, value);
            }
        }
        Ok(encode_row(at.serial, &row))
    }

    /// Gives the ledger an export's values, unless the measure has changed in a way that its checksums cannot show.
    pub fn give_to(self, ledger: &Ledger<'_>, catalog: &Catalog) -> Result<()> {
        if self.exported.is_empty() {
            return Ok(());
        }
        let nodes = catalog.nodes_by_serial()?;
        let call = |exported: &ExportedValue| -> Option<Call> {
            // An id may mean another object than it did when the value was measured.
            let (own, other) = (exported.serial, *self.unchanged.get(&exported.other_id_hash)?);
            let (a, b) = match exported.first {
                FirstArgument::Own => (own, other),
                FirstArgument::Newer => (own.max(other), own.min(other)),
            };
            Some(((*nodes.get(&a)?, *nodes.get(&b)?), exported.value))
        };
        let table = Table::default();
        self.exported.iter().filter_map(call).for_each(|(pair, value)| table.insert(pair, value));
        let meter = &ledger.meter;
        if !ledger.spec().stable
            && let Some(difference) = KnownPairs::in_table(&table, CHECKED_PAIRS, meter)?.first_change(meter)?
        {
            let change = difference.as_change();
            meter.monitor.warning(&format!("the measure has changed since the export ({change}): measuring afresh"));
            return Ok(());
        }
        table.for_each(|pair, value| ledger.give(pair, value))
    }
}

/// How many of the first objects have brought all values among themselves, if objects are known by nothing else.
pub(super) fn complete_prefix(spec: &Spec, listings: &[Box<[u8]>], objects: &ObjectMap) -> Result<Option<usize>> {
    if !is_matrix(spec) {
        return Ok(None);
    } else if spec.lists_only_matches {
        // All values are known, and the sample's matrix takes memory by the square of its objects.
        return Ok(Some(listings.len().min(SAMPLE_OF_LIST)));
    }
    let mut catalog = Catalog::default();
    listings.iter().try_for_each(|listing| catalog.push(listing.clone()))?;
    let Some(matrix) = stored_values(spec, &catalog, objects, None)? else { return Ok(None) };
    for node in 0..listings.len() {
        if matrix.own_row(node as Node)?.len() < node {
            return Ok(Some(node));
        }
    }
    Ok(Some(listings.len()))
}

/// Fails unless stored objects can be compared with inputs by their content.
pub(crate) fn require_content(spec: &Spec) -> Result<()> {
    if is_matrix(spec) {
        let fault = Error::invalid("an index of a matrix has no objects to compare inputs with");
        return Err(fault.remedied("[build] it again"));
    }
    Ok(())
}

/// The values of the distances or scores that the entry `name` brings.
pub(crate) fn checked_values<'a>(
    name: &str,
    distances: &'a [(String, f64)],
    values: ValueKind,
) -> Result<Vec<(&'a str, Value)>> {
    let check = |(other, distance): &'a (String, f64)| match values.checked(*distance) {
        Ok(value) => Ok((other.as_str(), value)),
        Err(error) => Err(Error::placed(format!("{name}, to {other:?}"), error.into())),
    };
    distances.iter().map(check).collect()
}
