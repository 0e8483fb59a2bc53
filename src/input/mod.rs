//! From files and folders to entries: images, meshes, JSON, tables, arrays, sequences and text.
//! `docs/inputs.md` describes the formats.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let (table, path) = (folder.path().join("points.csv"), folder.path().join("index"));
//! # std::fs::write(&table, "id,x,y\na,0,0\nb,3,4\n")?;
//! use vindex::input::{Entries, Options};
//! let entries = Entries::open(&[table], None, &Options::default(), &())?;
//! let measure = entries.measure().clone(); // `l2`, since the rows are vectors
//! let summary = vindex::Builder::new(measure).try_build(&path, entries)?;
//! assert_eq!(summary.objects, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod array;
mod choose;
mod convert;
mod description;
mod entries;
mod folder;
mod format;
mod frame;
#[cfg_attr(not(feature = "images"), path = "image/absent.rs")]
mod image;
#[cfg(feature = "report")]
mod locations;
mod memo;
mod note;
mod options;
mod places;
mod raw;
mod read;
mod reader;
mod record;
mod rules;
mod side;
mod sync;
mod table;
mod tally;
mod target;
mod text;
mod walk;

pub use crate::builtin::{Background, read_mesh};
pub use crate::files::Array;
pub use entries::Entries;
pub use frame::{Cells, Frame};
#[cfg(feature = "report")]
pub(crate) use locations::{Locations, look_at};
pub use options::{IdFrom, Options, SeriesIn};
pub use reader::{Given, Reader};
pub(crate) use side::Labels;
pub(crate) use target::Purpose;
