//! Pages for people to look at. Each is one HTML file that loads nothing from the network.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("index");
//! # let words = ["heron", "herring", "melon", "lemon"].map(|word| vindex::Entry::new(word, word.into()));
//! # vindex::Builder::new("edit".parse::<vindex::AnyMeasure>()?).build(&path, words)?;
//! let index = vindex::Index::open_stored(&path)?;
//! let html = vindex::report::overview(&index, &vindex::eval::Options::new(2))?;
//! assert!(html.contains("herring"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answers;
mod cards;
mod map;
mod overview;
mod page;
mod picture;

pub use answers::{answers, answers_at};
pub use overview::{Report, overview};
pub(crate) use page::page_at;
