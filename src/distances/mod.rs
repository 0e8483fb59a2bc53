//! Where values come from. Every command that needs one for two stored objects asks the [`Ledger`], which answers
//! from what is known, in the direction asked, and pays for the rest.

mod all_pairs;
mod committed;
mod failed_pairs;
mod failures;
mod journal;
mod known_pairs;
mod ledger;
mod meter;
mod operands;
mod stored_matrix;
mod stored_values;
mod table;
#[cfg(test)]
mod tests;
mod timing;
mod triangles;

pub(crate) use all_pairs::Cells;
pub(crate) use committed::Committed;
pub(crate) use failed_pairs::{forget_failed_pairs, read_failed_pairs};
pub(crate) use journal::{Journalled, Work, forget_in_journal};
pub(crate) use known_pairs::{CHECKED_PAIRS, Difference, KnownPairs, NOISE_PAIRS, spread};
pub(crate) use ledger::{FIRST_CHECK_AFTER, Ledger, Trust, View, most_check_calls};
pub(crate) use meter::Meter;
pub(crate) use operands::{Hashes, Numbered, Operands, decode, mean_cost};
pub(crate) use stored_matrix::{encode_row, stored_values};
pub(crate) use table::Table;
pub(crate) use timing::{TIMED_OBJECTS, Timing, batch_overhead, pairs_among};
pub(crate) use triangles::{broken_triangle, check_triangles};
