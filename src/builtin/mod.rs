//! The measures that the crate can make by itself, a folder each, behind one type that is chosen at
//! run time. The public name of this module is `measures`.

mod absent;
mod any;
mod color;
mod dtw;
mod edit;
mod emd;
mod function;
mod kind;
mod mesh;
mod names;
mod numbers;
mod object;
mod photo;
mod program;
mod shape;
mod vector;

pub(crate) use absent::{MATRIX, is_matrix};
pub use any::AnyMeasure;
pub use color::palette::dominant_colors;
pub use dtw::series::Series;
pub use emd::points::Points;
pub use kind::Background;
#[cfg(feature = "report")]
pub(crate) use kind::Picture;
pub(crate) use kind::{FileKind, Kind, Mismatch, Mixture, Reading, Recorded, Viewing};
pub use mesh::descriptor::Solid;
pub use mesh::files::open as read_mesh;
pub use mesh::surface::Mesh;
pub(crate) use names::FILE_KINDS;
pub use object::Object;
pub use program::external::External;
pub(crate) use program::external::hash_file;
pub(crate) use program::hint::HintCommand;
pub use program::pick::Pick;
pub use program::run::Program;
pub use shape::descriptor::Shape;
#[cfg(feature = "images")]
pub(crate) use shape::tones::measure_for as measure_for_image;
