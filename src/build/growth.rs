//! Grows the graph from the sample to all objects, and tunes the search on the way.

use super::budget::Budget;
use super::forecast::Forecast;
use super::linker::{Depth, Linker};
use super::probes::MOST_PROBES;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::search::{DEEP, FEWEST_PROBES, Probe, Tuning};

/// The model is trained again each time that the graph has grown by this factor.
const TRAINING_GROWTH: usize = 8;
/// The forecast is made when one in so many objects is linked, and so many at least. A tiny index gets none.
const FORECAST_SHARE: usize = 5;
const FORECAST_FROM: usize = 200;
const FEWEST_FOR_FORECAST: usize = 100;
/// It is given again at the end if it was off by this factor.
const FORECAST_ERROR: f64 = 1.5;

pub(super) struct Growth<'a> {
    pub budget: &'a Budget,
    /// Whether linking needs the plain model, and the hinted one.
    pub models: [bool; 2],
    pub seed: u64,
    pub monitor: &'a dyn Monitor,
}

impl Growth<'_> {
    /// The linker starts with the sample, and its probes.
    pub fn run(&self, linker: &mut Linker<'_, '_>) -> Result<()> {
        let sample = linker.graph().len();
        let len = linker.transaction.contents.catalog.len();
        let of_sample = linker.probes.len();
        // An early node has been found by more searches than a late one, so probes are drawn from all.
        let drawn = fastrand::Rng::with_seed(self.seed).choose_multiple(0..len, MOST_PROBES);
        let later = drawn.into_iter().filter(|&node| node >= sample);
        linker.probes.extend(later.map(|node| Probe::unsearched(node as u32)));
        let foreseen = self.link_the_rest(linker, of_sample)?;

        // Old links stay candidates, so that building again can only improve them.
        let transaction = &mut *linker.transaction;
        if let Some(previous) = transaction.previous
            && previous.manifest.scale.origin == transaction.manifest.scale.origin
        {
            let ceilings = [previous.manifest.scale.ceiling, transaction.manifest.scale.ceiling];
            for node in previous.contents.graph.live() {
                let mut links = previous.contents.graph.near_links(node)?;
                links.retain(|link| ceilings.iter().all(|ceiling| ceiling.leaves_alone(link.distance)));
                transaction.link_as_before(node, links)?;
            }
        }
        transaction.contents.graph.fold()?;
        if sample < len {
            self.deepen_probes(linker, of_sample)?;
        }
        self.monitor.stage("tuning the search", 0);
        linker.tuning = Tuning::fitted(linker.space(), &linker.probes, self.seed, self.monitor)?;

        let forecast = self.forecast(linker, linker.tuning.expected_calls, self.budget.for_sample + linker.spent);
        let is_off =
            |early: Forecast| (early.expected_calls / forecast.expected_calls).ln().abs() > FORECAST_ERROR.ln();
        if self.gives_forecast(len) && foreseen.is_none_or(is_off) {
            forecast.tell("as built,", self.monitor);
        }
        Ok(())
    }

    /// Returns the forecast that it has given.
    fn link_the_rest(&self, linker: &mut Linker<'_, '_>, of_sample: usize) -> Result<Option<Forecast>> {
        let sample = linker.graph().len();
        let len = linker.transaction.contents.catalog.len();
        let depth = Depth::Steps(self.budget.steps);
        let forecast_at = sample.max(len / FORECAST_SHARE).max(FORECAST_FROM);
        let mut foreseen = None;
        while linker.graph().len() < len {
            let linked = linker.graph().len();
            if self.budget.steps.hinted > 0 {
                if linked > sample {
                    let limit = linker.spent + self.budget.for_probes / 8;
                    linker.deepen(0..of_sample.min(MOST_PROBES / 3), DEEP / 3, limit)?;
                }
                self.monitor.stage("tuning the search", 0);
                linker.tuning =
                    Tuning::for_linking(linker.space(), self.models, &linker.probes, self.seed, self.monitor)?;
            }
            // A training shortly before the end would have little left to serve.
            let end = Some(linked.max(1) * TRAINING_GROWTH).filter(|end| end * 2 < len).unwrap_or(len);
            self.monitor.stage("linking objects", len as u64);
            self.monitor.advance(linked as u64);
            if self.gives_forecast(len) && (linked..end).contains(&forecast_at) {
                linker.link_until(forecast_at, depth)?;
                let calls = Tuning::foreseen_calls(linker.space(), &linker.probes, len, self.monitor)?;
                foreseen = calls.map(|calls| self.forecast(linker, Some(calls), self.budget.most_calls));
                if let Some(forecast) = foreseen {
                    forecast.tell("forecast:", self.monitor);
                }
            }
            linker.link_until(end, depth)?;
        }
        Ok(foreseen)
    }

    fn gives_forecast(&self, objects: usize) -> bool {
        objects >= FEWEST_FOR_FORECAST && self.budget.most_calls > 0
    }

    fn forecast(&self, linker: &Linker<'_, '_>, query_calls: Option<f32>, build_calls: u64) -> Forecast {
        Forecast::new(linker.transaction.contents.catalog.len(), query_calls, build_calls as f64, &linker.space())
    }

    /// Searches deep for the probes, as far as the budget goes.
    /// The first probes are `of_sample`, and the later ones take the places of as many of those.
    fn deepen_probes(&self, linker: &mut Linker<'_, '_>, of_sample: usize) -> Result<()> {
        let probes = &mut linker.probes;
        probes.drain(of_sample.saturating_sub(probes.len().saturating_sub(MOST_PROBES))..of_sample);
        fastrand::Rng::with_seed(self.seed).shuffle(probes);
        let count = probes.len();
        self.monitor.stage("searching deep to calibrate recall", count as u64);
        let done = linker.deepen(0..count, DEEP, self.budget.after_sample)?;
        linker.link_probes()?;
        if done >= 2 * FEWEST_PROBES {
            linker.probes.truncate(done);
        }
        linker.probes.retain(Probe::is_searched);
        Ok(())
    }
}
