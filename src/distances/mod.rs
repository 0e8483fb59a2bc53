//! Where distances come from. Every command that needs one between stored objects asks the
//! [`Ledger`], which answers from what is known, in the direction asked, and pays for the rest.

mod all_pairs;
mod checks;
mod committed;
mod journal;
mod ledger;
mod meter;
mod operands;
mod stored_matrix;
mod table;
#[cfg(test)]
mod tests;
mod timing;
mod triangles;

pub(crate) use checks::{CHECKED_PAIRS, Reference, spread};
pub(crate) use committed::Committed;
pub(crate) use journal::{Journalled, Work};
pub(crate) use ledger::{Ledger, Trust};
pub(crate) use meter::Meter;
pub(crate) use operands::{Named, Numbered, Operands, content_hash, decode};
pub(crate) use stored_matrix::{StoredMatrix, encode_row};
pub(crate) use table::Table;
pub(crate) use timing::{TIMED_OBJECTS, Timing, batch_overhead};
pub(crate) use triangles::{broken_triangle, check_triangles};
