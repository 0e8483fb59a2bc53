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

pub(crate) use all_pairs::Cells;
pub(crate) use checks::{CHECKED_PAIRS, Difference, Reference, spread};
pub(crate) use committed::Committed;
pub(crate) use journal::{Journalled, Work, forget_in_journal};
pub(crate) use ledger::{FIRST_CHECK_AFTER, Ledger, Trust, most_check_calls};
pub(crate) use meter::Meter;
pub(crate) use operands::{Hashes, Named, Numbered, Operands, decode, mean_cost};
pub(crate) use stored_matrix::{StoredMatrix, encode_row};
pub(crate) use table::Table;
pub(crate) use timing::{TIMED_OBJECTS, Timing, batch_overhead};
pub(crate) use triangles::{broken_triangle, check_triangles};
