//! An embedded, on-disk index that finds the nearest objects under a dissimilarity that is
//! expensive and often no metric. The cost that counts is calls to that measure, and every answer
//! reports its calls and whether it is exact.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("tracks.vindex");
//! use vindex::{Builder, Entry, Index};
//!
//! type Track = Vec<u8>;
//! fn align(a: &Track, b: &Track) -> f64 {
//!     a.iter().zip(b).map(|(x, y)| f64::from(x.abs_diff(*y)).sqrt()).sum()
//! }
//!
//! let measure = vindex::measure::from_fn("my-alignment/1", |a: &Track, b: &Track| Ok(align(a, b)));
//! let entries = (0..200).map(|n| Entry::new(format!("track-{n}"), vec![n, n / 2, n % 7]));
//! Builder::new(measure.clone()).build(&path, entries)?;
//!
//! let mut index = Index::open(&path, measure)?;
//! index.insert([Entry::new("new", vec![9, 90, 9]).label("jazz")])?;
//! let answer = index.nearest(10).recall(0.95).to(&vec![9, 90, 9])?;
//! assert_eq!(answer.neighbors[0].id, "new");
//! println!("{} calls, exact: {}", answer.calls, answer.exact);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | to | see |
//! |---|---|
//! | build, change and query an index | [`Builder`], [`Index`], [`Query`] |
//! | compare your own objects | [`Measure`], [`measure::from_fn`] |
//! | use a built-in measure or a program | [`measures`] |
//! | read images, meshes, JSON, tables and text | [`input`] |
//! | study vantage objects on a matrix | [`select`], [`Matrix`] |
//! | judge search and retrieval | [`eval`] |
//! | do just what the program does, in a front end of your own | [`commands`] |
//!
//! The features `images` (image files as inputs), `photo` (that measure), `report` (HTML pages) and `cli` (the program)
//! are on by default; a host that needs none of them sets `default-features = false`.
#![deny(unsafe_code)]
#![warn(missing_docs)]

mod build;
mod builtin;
pub mod commands;
mod distances;
mod error;
pub mod eval;
mod files;
mod fork;
mod format;
mod graph;
mod hints;
mod index;
pub mod input;
mod lanes;
mod least;
mod matrix;
pub mod measure;
mod monitor;
mod net;
#[cfg(feature = "report")]
pub mod report;
mod rounds;
mod search;
pub mod select;
mod simd;
mod store;
mod table;
mod transaction;

pub use build::{BuildOptions, Builder, Entry, Forecast, Sample, Summary};
pub use builtin::{AnyMeasure, Object};
pub use error::{Control, Error, ErrorKind, Remedy, Result};
pub use files::spreadsheet_text;
pub use fork::{on_own_threads, ready_thread};
pub use format::FORMAT;
pub use index::{
    Answer, Condition, Existing, FailedPair, Filter, GraphPlan, HintInfo, Index, Info, Mode, Neighbor, Query,
    QueryOptions, Repair, SharedIndex, SyncOptions, Synced, Update, Vote, failed, repair, retry_failed, verify,
};
pub use matrix::Matrix;
pub use measure::{Measure, Spec};
pub use monitor::{Monitor, Plan};

pub mod measures {
    //! The built-in measures and users' programs, behind one type that is chosen at run time.
    //!
    //! ```
    //! use vindex::{AnyMeasure, Measure};
    //! let edit: AnyMeasure = "edit".parse()?;
    //! assert_eq!(edit.distance(&"kitten".into(), &"sitting".into()).unwrap(), 3.0);
    //! # Ok::<(), vindex::Error>(())
    //! ```

    pub use crate::builtin::{
        AnyMeasure, External, Mesh, Object, Pick, Points, Program, Series, Shape, Solid, dominant_colors,
    };
}
