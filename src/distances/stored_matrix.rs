//! The matrix that an index with no measure keeps.
//!
//! Each object's descriptor is its row of the lower triangle, in the shorter of two forms. A full
//! row has an `f32` for each earlier serial number, and NaN where the distance was never given.
//! A sparse row has a `u32` serial number and an `f32` for each distance given, in order.
//!
//! A column of the triangle is spread over all later rows, so the runs hold its transpose.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::committed::Committed;
use super::stored_values::StoredValues;
use crate::builtin::is_matrix;
use crate::error::{Error, Result};
use crate::graph::Nodes;
use crate::measure::{Measured, Node, Pair, Spec, Value};
use crate::store::{Catalog, ObjectMap, Rows, Runs, Snapshot};

type Word = [u8; 4];

/// The values that are stored for the objects of `catalog`. Its first nodes are those of `snapshot`, if there is one.
pub(crate) fn stored_values<'a>(
    spec: &Spec,
    catalog: &'a Catalog,
    objects: &'a ObjectMap,
    snapshot: Option<&'a Snapshot>,
) -> Result<Option<Box<dyn StoredValues + 'a>>> {
    if !is_matrix(spec) {
        return Ok(snapshot.map(Committed::open));
    }
    Ok(Some(Box::new(StoredMatrix {
        catalog,
        objects,
        lists_only_matches: spec.lists_only_matches,
        transposed: snapshot.map(|snapshot| (&snapshot.runs, snapshot.manifest.distances.transposed)),
        descriptors: vec![OnceLock::new(); catalog.len()],
        nodes_by_serial: catalog.nodes_by_serial()?,
        columns: OnceLock::new(),
    })))
}

/// The descriptor of the object `serial`, from its values by earlier serial number.
pub(crate) fn encode_row(serial: u32, values: &BTreeMap<u32, Value>) -> Vec<u8> {
    if 2 * values.len() < serial as usize {
        values.iter().flat_map(|(other, value)| [other.to_le_bytes(), value.0.to_le_bytes()]).flatten().collect()
    } else {
        (0..serial).flat_map(|other| values.get(&other).map_or(f32::NAN, |value| value.0).to_le_bytes()).collect()
    }
}

#[derive(Clone, Copy)]
struct Descriptor<'a> {
    serial: u32,
    words: &'a [Word],
}

fn value_in(word: Word) -> Option<Value> {
    Some(Value(f32::from_le_bytes(word))).filter(|value| !value.0.is_nan())
}

impl Descriptor<'_> {
    fn is_full(&self) -> bool {
        self.words.len() == self.serial as usize
    }

    fn get(&self, other: u32) -> Option<Value> {
        if self.is_full() {
            return value_in(*self.words.get(other as usize)?);
        }
        let cells: &[[Word; 2]] = self.words.as_chunks().0;
        value_in(cells[cells.binary_search_by_key(&other, |cell| u32::from_le_bytes(cell[0])).ok()?][1])
    }

    /// The serial numbers that it has a value with, rising, and those values.
    fn cells(&self) -> Vec<(u32, Value)> {
        if self.is_full() {
            return (0..).zip(self.words).filter_map(|(other, &word)| Some((other, value_in(word)?))).collect();
        }
        let cells = self.words.as_chunks().0.iter();
        cells.filter_map(|&[other, word]| Some((u32::from_le_bytes(other), value_in(word)?))).collect()
    }
}

/// The transpose of the rows that the runs do not cover.
#[derive(Default)]
struct Columns {
    /// The serial numbers and nodes of the full rows, in order.
    full_rows: Vec<(u32, Node)>,
    /// By serial number, what the sparse rows say of it.
    mentions: FxHashMap<u32, Vec<Measured>>,
    cells: u64,
}

struct StoredMatrix<'a> {
    catalog: &'a Catalog,
    objects: &'a ObjectMap,
    lists_only_matches: bool,
    /// The runs, which hold the transpose of the rows of this many nodes.
    transposed: Option<(&'a Runs, u32)>,
    /// Each node's descriptor, once its checksum has been tested.
    descriptors: Vec<OnceLock<Descriptor<'a>>>,
    nodes_by_serial: FxHashMap<u32, Node>,
    columns: OnceLock<Columns>,
}

impl<'a> StoredMatrix<'a> {
    fn descriptor(&self, node: Node) -> Result<Descriptor<'a>> {
        let cached = self.descriptors.get(node as usize);
        if let Some(&descriptor) = cached.and_then(OnceLock::get) {
            return Ok(descriptor);
        }
        let listing = self.catalog.listing(node)?;
        let read = Descriptor { serial: listing.serial, words: self.objects.get(listing.descriptor)?.as_chunks().0 };
        Ok(cached.map_or(read, |cached| *cached.get_or_init(|| read)))
    }

    fn columns(&self) -> Result<&Columns> {
        if let Some(columns) = self.columns.get() {
            return Ok(columns);
        }
        let mut columns = Columns::default();
        for node in self.transposed.map_or(0, |(_, nodes)| nodes)..self.len() {
            let descriptor = self.descriptor(node)?;
            columns.cells += descriptor.words.len() as u64;
            if descriptor.is_full() {
                columns.full_rows.push((descriptor.serial, node));
            } else {
                for (other, value) in descriptor.cells() {
                    columns.mentions.entry(other).or_default().push(Measured { node, value });
                }
            }
        }
        columns.full_rows.sort_unstable();
        Ok(self.columns.get_or_init(|| columns))
    }
}

impl StoredValues for StoredMatrix<'_> {
    fn len(&self) -> u32 {
        self.catalog.len() as u32
    }

    fn get(&self, pair: Pair) -> Result<Option<Value>> {
        let (later, earlier) = self.catalog.newer_first(pair)?;
        if later == earlier {
            return Ok(Some(Value(0.0)));
        }
        Ok(self.descriptor(later)?.get(self.catalog.listing(earlier)?.serial))
    }

    fn row(&self, node: Node) -> Result<Vec<Measured>> {
        let mut kept = self.transposed.map_or(Ok(vec![]), |(runs, _)| runs.row(node))?;
        kept.retain(|other| other.node < self.len());
        Ok([self.own_row(node)?, kept, Rows::row(self, node)?].concat())
    }

    /// Its values with the objects that came before it.
    fn own_row(&self, node: Node) -> Result<Vec<Measured>> {
        let by_node = |(other, value)| Some(Measured { node: *self.nodes_by_serial.get(&other)?, value });
        Ok(self.descriptor(node)?.cells().into_iter().filter_map(by_node).collect())
    }

    fn final_row(&self, node: Node) -> Result<Option<Vec<Measured>>> {
        StoredValues::row(self, node).map(Some)
    }

    fn in_place_of_call(&self, (a, b): Pair) -> Option<Result<Value>> {
        if self.lists_only_matches {
            return Some(Ok(Value::NO_MATCH));
        }
        let id = |node| self.catalog.listing(node).map_or("?", |listing| listing.id);
        let cause = format!("its distance to {:?} was not given, and this index has no measure", id(b));
        Some(Err(
            Error::input(id(a), cause).remedied("[insert] it again with [--replace], or remove the newer of the two")
        ))
    }

    fn rows_to_keep(&self) -> Result<Option<&dyn Rows>> {
        self.columns().map(|_| Some(self as &dyn Rows))
    }

    fn descriptor_without(&self, node: Node, removed: &Nodes) -> Result<Option<Vec<u8>>> {
        let descriptor = self.descriptor(node)?;
        let is_live = |serial: &u32| self.nodes_by_serial.get(serial).is_some_and(|&other| !removed.contains(other));
        let live_cells = descriptor.cells().into_iter().filter(|(serial, _)| is_live(serial));
        Ok(Some(encode_row(descriptor.serial, &live_cells.collect())))
    }
}

/// The part of the transpose that the runs lack.
impl Rows for StoredMatrix<'_> {
    fn count(&self) -> u64 {
        self.columns.get().map_or(0, |columns| columns.cells)
    }

    fn nodes(&self) -> Vec<Node> {
        match self.columns.get() {
            Some(Columns { full_rows, mentions, .. }) if full_rows.is_empty() => {
                mentions.keys().filter_map(|serial| self.nodes_by_serial.get(serial)).copied().collect()
            }
            _ => (0..self.len()).collect(),
        }
    }

    fn row(&self, node: Node) -> Result<Vec<Measured>> {
        let Columns { full_rows, mentions, .. } = self.columns()?;
        let serial = self.catalog.listing(node)?.serial;
        let mut row = mentions.get(&serial).cloned().unwrap_or_default();
        for &(_, later) in &full_rows[full_rows.partition_point(|row| row.0 <= serial)..] {
            row.extend(self.descriptor(later)?.get(serial).map(|value| Measured { node: later, value }));
        }
        Ok(row)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_gives_back_its_distances_in_either_form() {
        let rng = &mut fastrand::Rng::with_seed(0);
        for serial in 0..40 {
            for share in [0.0, 0.3, 0.5, 1.0] {
                let given: BTreeMap<_, _> =
                    (0..serial).filter(|_| rng.f32() < share).map(|other| (other, Value(other as f32 / 4.0))).collect();
                let bytes = encode_row(serial, &given);
                assert_eq!(bytes.len(), (8 * given.len()).min(4 * serial as usize));
                let row = Descriptor { serial, words: bytes.as_chunks().0 };
                assert!(row.cells().into_iter().eq(given.clone()));
                assert!((0..=serial).all(|other| row.get(other) == given.get(&other).copied()));
            }
        }
    }
}
