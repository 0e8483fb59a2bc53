//! The commands of the program, for any front end.
//!
//! The program, the Python package and the C library each fill in a request, call the function of that name here, and
//! show its result. So they read inputs, refuse requests and warn in the same way. A command that is one method of
//! [`Index`](crate::Index), such as `remove` or `compact`, is not repeated here.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let (words, path) = (folder.path().join("words.txt"), folder.path().join("index"));
//! use std::sync::Arc;
//! use vindex::commands::{self, Build, GraphRequest, Inputs};
//!
//! std::fs::write(&words, "heron\nmelon\n")?;
//! let build = Build { inputs: Some(Inputs::files([&words])), ..Build::default() };
//! commands::build(&path, build, Arc::new(()))?;
//!
//! commands::graph(&vindex::Index::open_stored(&path)?, GraphRequest::default(), |_query, answer| {
//!     assert_eq!(answer.neighbors[0].distance, Some(2.0));
//!     Ok(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod change;
mod graph;
mod graphml;
mod inputs;
mod labels;
mod matrix;
mod open;
mod query;
mod read;
mod scoring;

pub use build::{Build, Built, build};
pub use change::{Relabelling, insert, sync, update};
pub use graph::{GraphRequest, graph};
pub use inputs::{EntryStream, Inputs, Objects};
pub use labels::GivenLabels;
pub use matrix::{MatrixFile, Missing, matrix, select};
pub use open::{Claims, FirstCheck, calling, check_claims, open};
pub use query::{Queries, QueryName, QueryRequest, query};
pub use read::{Record, Verified, export, get, verify};
#[cfg(feature = "report")]
pub use scoring::report;
pub use scoring::{Scoring, evaluate};
