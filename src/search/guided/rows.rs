//! The part of a vector that a search reads again and again.

use crate::lanes::LANES;

/// The columns that are used, at most.
pub const COLUMNS: usize = 64;

/// The start of a vector, with zeros after a short one.
pub type Row = [f32; COLUMNS];

pub fn padded(vector: &[f32]) -> Row {
    let (mut row, len) = ([0.0; COLUMNS], vector.len().min(COLUMNS));
    row[..len].copy_from_slice(&vector[..len]);
    row
}

/// The rows of the candidates that have been placed. All vectors have one length, so one list stays empty.
pub(super) struct Rows<'a> {
    stored: Vec<&'a Row>,
    padded: Vec<Row>,
}

impl<'a> Rows<'a> {
    pub fn new(expected: usize) -> Self {
        Self { stored: Vec::with_capacity(expected), padded: vec![] }
    }

    pub fn len(&self) -> usize {
        self.stored.len() + self.padded.len()
    }

    #[inline(always)]
    pub fn push(&mut self, vector: &'a [f32]) {
        match vector.first_chunk() {
            Some(row) => self.stored.push(row),
            None => self.padded.push(padded(vector)),
        }
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> &Row {
        self.stored.get(slot).copied().unwrap_or_else(|| &self.padded[slot])
    }

    #[inline(always)]
    pub fn of(&self, slots: &[u32; LANES]) -> [&Row; LANES] {
        let mut rows = [self.get(slots[0] as usize); LANES];
        for (row, &slot) in rows.iter_mut().zip(slots) {
            *row = self.get(slot as usize);
        }
        rows
    }
}
