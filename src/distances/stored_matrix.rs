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

use crate::error::{Error, Result};
use crate::graph::{Link, Nodes};
use crate::measure::Pair;
use crate::store::{Catalog, ObjectMap, Rows, Runs, Snapshot};

type Word = [u8; 4];

/// The descriptor of the object `serial`, from its distances by earlier serial number.
pub(crate) fn encode_row(serial: u32, distances: &BTreeMap<u32, f32>) -> Vec<u8> {
    if 2 * distances.len() < serial as usize {
        distances.iter().flat_map(|(other, distance)| [other.to_le_bytes(), distance.to_le_bytes()]).flatten().collect()
    } else {
        (0..serial).flat_map(|other| distances.get(&other).unwrap_or(&f32::NAN).to_le_bytes()).collect()
    }
}

#[derive(Clone, Copy)]
struct Row<'a> {
    serial: u32,
    words: &'a [Word],
}

impl Row<'_> {
    fn is_full(&self) -> bool {
        self.words.len() == self.serial as usize
    }

    fn sparse_cells(&self) -> &[[Word; 2]] {
        if self.is_full() { &[] } else { self.words.as_chunks().0 }
    }

    fn get(&self, other: u32) -> Option<f32> {
        let word = if self.is_full() {
            *self.words.get(other as usize)?
        } else {
            let cells = self.sparse_cells();
            cells[cells.binary_search_by_key(&other, |cell| u32::from_le_bytes(cell[0])).ok()?][1]
        };
        Some(f32::from_le_bytes(word)).filter(|distance| !distance.is_nan())
    }

    /// The serial numbers that it has a distance to, rising, with those distances.
    fn cells(&self) -> impl Iterator<Item = (u32, f32)> {
        let full = (0..).zip(self.words.iter().copied()).take(if self.is_full() { self.words.len() } else { 0 });
        let sparse = self.sparse_cells().iter().map(|&[other, distance]| (u32::from_le_bytes(other), distance));
        full.chain(sparse).map(|(other, word)| (other, f32::from_le_bytes(word))).filter(|cell| !cell.1.is_nan())
    }
}

/// The transpose of the rows that the runs do not cover.
#[derive(Default)]
struct Columns {
    /// The serial numbers and nodes of the full rows, in order.
    full_rows: Vec<(u32, u32)>,
    /// By serial number, what the sparse rows say of it.
    mentions: FxHashMap<u32, Vec<Link>>,
    cells: u64,
}

pub(crate) struct StoredMatrix<'a> {
    catalog: &'a Catalog,
    objects: &'a ObjectMap,
    /// The runs, which hold the transpose of the rows of this many nodes.
    transposed: Option<(&'a Runs, u32)>,
    /// Each node's row, once checked.
    rows: Vec<OnceLock<Row<'a>>>,
    nodes_by_serial: FxHashMap<u32, u32>,
    columns: OnceLock<Columns>,
}

impl<'a> StoredMatrix<'a> {
    /// The first nodes of `catalog` are those of `snapshot`, if there is one.
    pub fn new(catalog: &'a Catalog, objects: &'a ObjectMap, snapshot: Option<&'a Snapshot>) -> Result<Self> {
        let by_serial = (0..catalog.len() as u32).map(|node| Ok((catalog.listing(node)?.serial, node)));
        Ok(Self {
            catalog,
            objects,
            transposed: snapshot.map(|snapshot| (&snapshot.runs, snapshot.manifest.distances.transposed)),
            rows: vec![OnceLock::new(); catalog.len()],
            nodes_by_serial: by_serial.collect::<Result<_>>()?,
            columns: OnceLock::new(),
        })
    }

    fn own_row(&self, node: u32) -> Result<Row<'a>> {
        let cached = self.rows.get(node as usize);
        if let Some(&row) = cached.and_then(OnceLock::get) {
            return Ok(row);
        }
        let listing = self.catalog.listing(node)?;
        let row = Row { serial: listing.serial, words: self.objects.get(listing.descriptor)?.as_chunks().0 };
        Ok(cached.map_or(row, |cached| *cached.get_or_init(|| row)))
    }

    fn columns(&self) -> Result<&Columns> {
        if let Some(columns) = self.columns.get() {
            return Ok(columns);
        }
        let mut columns = Columns::default();
        for node in self.transposed.map_or(0, |(_, nodes)| nodes)..self.catalog.len() as u32 {
            let row = self.own_row(node)?;
            columns.cells += row.words.len() as u64;
            if row.is_full() {
                columns.full_rows.push((row.serial, node));
            } else {
                for (other, distance) in row.cells() {
                    columns.mentions.entry(other).or_default().push(Link { node, distance });
                }
            }
        }
        columns.full_rows.sort_unstable();
        Ok(self.columns.get_or_init(|| columns))
    }

    pub fn get(&self, pair: Pair) -> Result<Option<f32>> {
        let (later, earlier) = self.catalog.newer_first(pair)?;
        Ok(if later == earlier { Some(0.0) } else { self.own_row(later)?.get(self.catalog.listing(earlier)?.serial) })
    }

    /// The distances that are known from `node` to objects that came before it, in the order of input.
    pub fn to_earlier(&self, node: u32) -> Result<Vec<Link>> {
        let link = |(other, distance)| Some(Link { node: *self.nodes_by_serial.get(&other)?, distance });
        Ok(self.own_row(node)?.cells().filter_map(link).collect())
    }

    /// A node's descriptor, without its distances to objects that are `removed` or no longer there.
    pub fn row_without(&self, node: u32, removed: &Nodes) -> Result<Vec<u8>> {
        let row = self.own_row(node)?;
        let is_live = |serial: &u32| self.nodes_by_serial.get(serial).is_some_and(|&other| !removed.contains(other));
        Ok(encode_row(row.serial, &row.cells().filter(|(serial, _)| is_live(serial)).collect()))
    }

    /// Those to later objects that the runs do not hold.
    fn to_later(&self, node: u32) -> Result<Vec<Link>> {
        let Columns { full_rows, mentions, .. } = self.columns()?;
        let (serial, mut links) = (self.catalog.listing(node)?.serial, vec![]);
        for &(_, later) in &full_rows[full_rows.partition_point(|row| row.0 <= serial)..] {
            links.extend(self.own_row(later)?.get(serial).map(|distance| Link { node: later, distance }));
        }
        links.extend(mentions.get(&serial).into_iter().flatten());
        Ok(links)
    }

    /// All distances that are known from `node`.
    pub fn row(&self, node: u32) -> Result<Vec<Link>> {
        let mut kept = self.transposed.map_or(Ok(vec![]), |(runs, _)| runs.row(node))?;
        kept.retain(|link| (link.node as usize) < self.catalog.len());
        Ok([self.to_earlier(node)?, kept, self.to_later(node)?].concat())
    }

    pub fn for_each(&self, mut each: impl FnMut(Pair, f32) -> Result<()>) -> Result<()> {
        for node in 0..self.catalog.len() as u32 {
            self.to_earlier(node)?.into_iter().try_for_each(|link| each((node, link.node), link.distance))?;
        }
        Ok(())
    }

    /// The error for a pair whose distance is not there.
    pub fn gap(&self, (a, b): Pair) -> Error {
        let id = |node| self.catalog.listing(node).map_or("?", |listing| listing.id);
        Error::input(id(a), format!("its distance to {:?} was not given, and this index has no measure", id(b)))
            .remedied("[insert] it again with [--replace], or remove the newer of the two")
    }

    /// What the next commit has to add to the runs, so that they hold the whole transpose.
    pub fn to_transpose(&self) -> Result<&dyn Rows> {
        self.columns().map(|_| self as &dyn Rows)
    }
}

impl Rows for StoredMatrix<'_> {
    fn count(&self) -> u64 {
        self.columns.get().map_or(0, |columns| columns.cells)
    }

    fn nodes(&self) -> Vec<u32> {
        match self.columns.get().filter(|columns| columns.full_rows.is_empty()) {
            Some(columns) => {
                columns.mentions.keys().filter_map(|serial| self.nodes_by_serial.get(serial)).copied().collect()
            }
            None => (0..self.catalog.len() as u32).collect(),
        }
    }

    fn row(&self, node: u32) -> Result<Vec<Link>> {
        self.to_later(node)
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
                    (0..serial).filter(|_| rng.f32() < share).map(|other| (other, other as f32 / 4.0)).collect();
                let bytes = encode_row(serial, &given);
                assert_eq!(bytes.len(), (8 * given.len()).min(4 * serial as usize));
                let row = Row { serial, words: bytes.as_chunks().0 };
                assert!(row.cells().eq(given.clone()));
                assert!((0..=serial).all(|other| row.get(other) == given.get(&other).copied()));
            }
        }
    }
}
