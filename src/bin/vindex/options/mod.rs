//! Groups of options that several commands share, and what they turn into.

mod choice;
mod input;
mod measure;
mod search;

pub use choice::ChoiceOptions;
pub use input::{InputOptions, LabelOptions};
pub use measure::MeasureOptions;
pub use search::{FilterOptions, ModeOptions, Wanted};
