//! The matrix of an index that has no measure.
//!
//! Each object's descriptor is its row of the lower triangle: an `f32` for each earlier serial
//! number, and NaN where the distance was never given.

use std::sync::OnceLock;

use crate::error::{Error, Result};
use crate::graph::Link;
use crate::measure::{Oracle, Pair};
use crate::store::{Catalog, ObjectMap};

/// An object's serial number and its cells.
type Row<'a> = (usize, &'a [[u8; 4]]);

pub(crate) struct Table<'a> {
    catalog: &'a Catalog,
    objects: &'a ObjectMap,
    /// Each node's row, once checked.
    rows: Vec<OnceLock<Row<'a>>>,
}

impl<'a> Table<'a> {
    pub fn new(catalog: &'a Catalog, objects: &'a ObjectMap) -> Self {
        Self { catalog, objects, rows: vec![OnceLock::new(); catalog.len()] }
    }

    fn row(&self, node: u32) -> Result<Row<'a>> {
        let cached = self.rows.get(node as usize);
        if let Some(&row) = cached.and_then(OnceLock::get) {
            return Ok(row);
        }
        let card = self.catalog.card(node)?;
        let row = (card.serial as usize, self.objects.get(card.descriptor)?.as_chunks().0);
        Ok(cached.map_or(row, |cached| *cached.get_or_init(|| row)))
    }

    pub fn get(&self, a: u32, b: u32) -> Result<Option<f32>> {
        let (first, second) = (self.row(a)?, self.row(b)?);
        let (earlier, later) = if first.0 < second.0 { (first, second) } else { (second, first) };
        let cell = later.1.get(earlier.0).map(|&bytes| f32::from_le_bytes(bytes));
        Ok(if a == b { Some(0.0) } else { cell.filter(|distance| *distance >= 0.0) })
    }

    /// The distances that are known from `node` to `others`.
    pub fn known(&self, node: u32, others: impl Iterator<Item = u32>) -> Result<Vec<Link>> {
        let link =
            |other| self.get(node, other).map(|found| found.map(|distance| Link { node: other, distance })).transpose();
        others.filter(|&other| other != node).filter_map(link).collect()
    }
}

impl Oracle for Table<'_> {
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
