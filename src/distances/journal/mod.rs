//! Calls that are paid for and not yet part of a commit, in a file that any process may append to.
//!
//! Objects are known there by their content, so the calls outlive any change of the inputs. Frames
//! belong to a *chain*: runs that have been found to share one measure, so that one check speaks for
//! all of them. A torn frame is stepped over.

mod append;
mod frame;
mod read;

pub(super) use append::Journal;
pub(super) use frame::Author;
pub(crate) use frame::Work;
pub(crate) use read::Journalled;
pub(super) use read::{Chain, Remains, find};
