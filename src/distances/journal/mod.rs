//! Calls that are paid for and not yet part of a commit, in a file that any process may append to.
//!
//! Objects are known there by their content, so the calls outlive any change of the inputs. A command writes numbered
//! frames of calls, and after each check of its measure a frame with the verdict. Commands belong to one *chain* if
//! they have been found to share one measure, so that one test speaks for all of them. A torn frame is stepped over.

mod append;
mod frame;
mod journalled;
mod read;
mod rewrite;
mod unchecked;

pub(super) use append::Journal;
pub(super) use frame::Author;
pub(crate) use frame::Work;
pub(crate) use journalled::Journalled;
pub(super) use read::{Chain, find};
pub(super) use rewrite::Remains;
pub(crate) use rewrite::forget_in_journal;
pub(super) use unchecked::Unchecked;
