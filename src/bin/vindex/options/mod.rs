//! Groups of options that several commands share, and what they turn into.

mod choice;
mod filter;
mod input;
mod measure;
mod mode;
mod wanted;

pub use choice::ChoiceOptions;
pub use filter::FilterOptions;
pub use input::{InputOptions, LabelOptions};
pub use measure::MeasureOptions;
pub use mode::ModeOptions;
pub use wanted::Wanted;
