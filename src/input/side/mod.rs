//! Files beside the inputs, which give each object its label or its hint.

mod hints;
mod items;
mod keys;
mod labels;

pub use hints::HintFile;
pub use labels::Labels;
