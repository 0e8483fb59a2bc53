//! The three ways in which an index comes by its tuning.

use super::calibrate::{FEWEST_PROBES, stop_rule};
use super::estimator::best_estimator;
use super::probe::Probe;
use super::train::trained;
use super::trials::Sources;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::search::guided::tuning::Tuning;
use crate::search::space::Space;

impl Tuning {
    /// Trained on all kinds of query, and then calibrated.
    pub fn fitted(space: Space<'_>, probes: &[Probe], seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        let mut sources = Sources::new(space, probes)?;
        let first = Self { estimator: best_estimator(space, &sources.as_stored())?, ..space.tuning.clone() };
        sources.squares = first.estimator.squares;
        let trained =
            trained(Space { tuning: &first, ..space }, &sources.as_stored(), &sources.unlike(seed), seed, monitor)?;
        with_stop_rule(Space { tuning: &trained, ..space }, &sources, seed, monitor)
    }

    /// The tuning of `space`, with its stopping rule measured anew.
    pub fn calibrated(space: Space<'_>, probes: &[Probe], seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        with_stop_rule(space, &Sources::new(space, probes)?, seed, monitor)
    }

    /// Trained for objects like the stored ones, which is all that linking needs.
    pub fn for_linking(space: Space<'_>, probes: &[Probe], seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        let sources = Sources::new(space, probes)?;
        let trials = sources.as_stored();
        let first = Self { estimator: best_estimator(space, &trials)?, ..space.tuning.clone() };
        trained(Space { tuning: &first, ..space }, &trials, &[], seed, monitor)
    }
}

fn with_stop_rule(space: Space<'_>, sources: &Sources<'_>, seed: u64, monitor: &dyn Monitor) -> Result<Tuning> {
    let (mut trials, mut tuning) = (sources.as_stored(), Tuning { stop_rule: None, ..space.tuning.clone() });
    if trials.len() >= FEWEST_PROBES {
        // Made-up queries that the training has not seen.
        trials.extend(sources.unlike(!seed));
        tuning.stop_rule = stop_rule(space, &trials, seed, monitor)?;
    }
    Ok(tuning)
}
