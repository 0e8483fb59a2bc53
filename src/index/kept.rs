//! The matrix that an index with no measure keeps.
//!
//! Each object's descriptor is its row of the lower triangle, in the shorter of two forms. A full
//! row has an `f32` for each earlier serial number, and NaN where the distance was never given.
//! A sparse row has a `u32` serial number and an `f32` for each distance given, in order.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::graph::Link;
use crate::measure::{Oracle, Pair};
use crate::store::{Catalog, ObjectMap};

type Word = [u8; 4];

/// The descriptor of the object `serial`, from its distances by earlier serial number.
pub(super) fn encode_row(serial: u32, distances: &BTreeMap<u32, f32>) -> Vec<u8> {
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
        Some(f32::from_le_bytes(word)).filter(|distance| *distance >= 0.0)
    }

    /// The serial numbers that it has a distance to, rising, with those distances.
    fn cells(&self) -> impl Iterator<Item = (u32, f32)> {
        let full = (0..).zip(self.words.iter().copied()).take(if self.is_full() { self.words.len() } else { 0 });
        let sparse = self.sparse_cells().iter().map(|&[other, distance]| (u32::from_le_bytes(other), distance));
        full.chain(sparse).map(|(other, word)| (other, f32::from_le_bytes(word))).filter(|cell| cell.1 >= 0.0)
    }
}

/// The upper triangle, which is spread over the rows of later objects.
#[derive(Default)]
struct Columns {
    nodes_by_serial: FxHashMap<u32, u32>,
    /// The serial numbers and nodes of the full rows, in order.
    full_rows: Vec<(u32, u32)>,
    /// By serial number, what the sparse rows say of it.
    mentions: FxHashMap<u32, Vec<Link>>,
}

pub(crate) struct KeptMatrix<'a> {
    catalog: &'a Catalog,
    objects: &'a ObjectMap,
    /// Each node's row, once checked.
    rows: Vec<OnceLock<Row<'a>>>,
    columns: OnceLock<Columns>,
}

impl<'a> KeptMatrix<'a> {
    pub fn new(catalog: &'a Catalog, objects: &'a ObjectMap) -> Self {
        Self { catalog, objects, rows: vec![OnceLock::new(); catalog.len()], columns: OnceLock::new() }
    }

    fn row(&self, node: u32) -> Result<Row<'a>> {
        let cached = self.rows.get(node as usize);
        if let Some(&row) = cached.and_then(OnceLock::get) {
            return Ok(row);
        }
        let card = self.catalog.card(node)?;
        let row = Row { serial: card.serial, words: self.objects.get(card.descriptor)?.as_chunks().0 };
        Ok(cached.map_or(row, |cached| *cached.get_or_init(|| row)))
    }

    fn columns(&self) -> Result<&Columns> {
        if let Some(columns) = self.columns.get() {
            return Ok(columns);
        }
        let mut columns = Columns::default();
        for node in 0..self.catalog.len() as u32 {
            let row = self.row(node)?;
            columns.nodes_by_serial.insert(row.serial, node);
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

    pub fn get(&self, a: u32, b: u32) -> Result<Option<f32>> {
        let (first, second) = (self.row(a)?, self.row(b)?);
        let (earlier, later) = if first.serial < second.serial { (first, second) } else { (second, first) };
        Ok(if a == b { Some(0.0) } else { later.get(earlier.serial) })
    }

    /// The distances that are known from `node` to objects that came before it, in the order of input.
    pub fn to_earlier(&self, node: u32) -> Result<Vec<Link>> {
        let nodes = &self.columns()?.nodes_by_serial;
        let link = |(other, distance)| Some(Link { node: *nodes.get(&other)?, distance });
        Ok(self.row(node)?.cells().filter_map(link).collect())
    }

    /// The distances that are known from `node` to the nodes below `horizon`.
    pub fn known(&self, node: u32, horizon: usize) -> Result<Vec<Link>> {
        let Columns { full_rows, mentions, .. } = self.columns()?;
        let serial = self.row(node)?.serial;
        let mut links = self.to_earlier(node)?;
        for &(_, later) in &full_rows[full_rows.partition_point(|row| row.0 <= serial)..] {
            links.extend(self.row(later)?.get(serial).map(|distance| Link { node: later, distance }));
        }
        links.extend(mentions.get(&serial).into_iter().flatten());
        links.retain(|link| (link.node as usize) < horizon);
        Ok(links)
    }
}

impl Oracle for KeptMatrix<'_> {
    fn distances(&self, pairs: &[Pair]) -> Result<Vec<f32>> {
        let distance = |&(a, b): &Pair| match self.get(a, b)? {
            Some(distance) => Ok(distance),
            None => Err(Error::input(
                self.catalog.card(a)?.id,
                format!(
                    "its distance to {:?} was not given, and this index has no measure; give it with `insert --replace`, or remove the newer of the two",
                    self.catalog.card(b)?.id
                ),
            )),
        };
        pairs.iter().map(distance).collect()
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
