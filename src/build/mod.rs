//! From entries to a generation: staging, the sample, vantage objects, linking and probes.

mod brought;
mod budget;
mod builder;
mod construct;
mod entry;
mod examine;
mod forecast;
mod growth;
mod hinting;
mod linker;
mod order;
mod probes;
mod sample;
mod settings;
mod stage;

pub(crate) use brought::{checked_values, require_content};
pub(crate) use budget::{Budget, Hinting, Steps};
pub use builder::{Builder, Summary};
pub(crate) use construct::Construction;
pub use entry::Entry;
pub(crate) use entry::{Declared, Exported, one_line};
pub use forecast::Forecast;
pub(crate) use hinting::hint_for;
pub(crate) use linker::{Depth, Linker, reference_pair};
pub(crate) use order::shuffled;
pub(crate) use probes::{MOST_PROBES, cached, load_probes, save_probes, uncached};
pub(crate) use settings::Settings;
pub use settings::{BuildOptions, Sample};
pub(crate) use stage::{Staged, Stager, carry_over, check_entry, repeated};
