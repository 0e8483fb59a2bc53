//! The three ways in which an index comes by its tuning.

use super::calibrate::{FEWEST_PROBES, stop_rule};
use super::probe::Examples;
use super::train::trained;
use super::trials::Sources;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::search::guided::tuning::Tuning;
use crate::search::space::Space;

impl Tuning {
    /// Trained on all kinds of query, and then calibrated.
    pub fn fitted(space: Space<'_>, examples: &Examples, seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        let sources = Sources::new(space, examples).with_columns()?;
        let trained = trained(space, &sources.as_stored(), &sources.unlike(seed), seed, monitor)?;
        drop(sources);
        Self::calibrated(Space { tuning: &trained, ..space }, examples, seed, monitor)
    }

    /// The tuning of `space`, with its stopping rule measured anew.
    pub fn calibrated(space: Space<'_>, examples: &Examples, seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        let sources = Sources::new(space, examples).with_columns()?;
        let (mut trials, mut tuning) = (sources.as_stored(), Self { stop_rule: None, ..space.tuning.clone() });
        if trials.len() >= FEWEST_PROBES {
            // Made-up queries that the training has not seen.
            trials.extend(sources.unlike(!seed));
            tuning.stop_rule = stop_rule(space, &trials, seed, monitor)?;
        }
        Ok(tuning)
    }

    /// Trained for objects like the stored ones, which is all that linking needs.
    pub fn for_linking(space: Space<'_>, examples: &Examples, seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        trained(space, &Sources::new(space, examples).as_stored(), &[], seed, monitor)
    }
}
