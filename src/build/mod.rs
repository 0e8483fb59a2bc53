//! From entries to a generation: staging, the sample, vantage objects, linking and probes.

mod budget;
mod builder;
mod carry;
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

pub(crate) use budget::{Budget, Hinting, Steps};
pub use builder::{Builder, Summary};
pub(crate) use carry::give_exported;
pub(crate) use construct::{Construction, Previous};
pub use entry::Entry;
pub(crate) use entry::{Declared, Exported, one_line};
pub use forecast::Forecast;
pub(crate) use hinting::hint_for;
pub(crate) use linker::{Depth, Linker, scan_pair};
pub(crate) use order::{shuffled, work_of};
pub(crate) use probes::{MOST_PROBES, cached, load_probes, save_probes, uncached};
pub(crate) use settings::Settings;
pub use settings::{BuildOptions, Sample};
pub(crate) use stage::{Staged, Stager, carry_over, check_distances, check_entry, repeated};
