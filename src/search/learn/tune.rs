//! The three ways in which an index comes by its tuning.

use super::calibrate::{FEWEST_PROBES, Scope, outlasts_probes, stop_rule};
use super::estimator::with_best_estimators;
use super::forecast::{FOR_RECALL, grown, mean_calls};
use super::probe::Probe;
use super::reach::reach;
use super::train::trained;
use super::trials::Sources;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::search::guided::model::Model;
use crate::search::machine::Method;
use crate::search::space::Space;
use crate::search::tuning::Tuning;

/// Hints of a lower quality are not worth a model.
const USELESS: f32 = 0.2;
/// A search is long if it measures one in so many objects.
const OBJECTS_PER_LONG_SEARCH: usize = 20;
/// Probes enough for a forecast.
const MOST_FORESEEING: usize = 100;

/// Whether hints of this quality, where it is known, are worth trying.
pub(crate) fn may_serve(hint_quality: Option<f32>) -> bool {
    hint_quality.is_none_or(|quality| quality >= USELESS)
}

#[derive(Clone, Copy, PartialEq)]
enum Training {
    None,
    /// For objects like the stored ones, which is all that linking needs.
    AsStored,
    AllKinds,
}

struct Tuner<'a> {
    sources: Sources<'a>,
    seed: u64,
    monitor: &'a dyn Monitor,
}

impl Tuning {
    /// Trained on all kinds of query, and then calibrated.
    pub fn fitted(space: Space<'_>, probes: &[Probe], seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        Tuner { sources: Sources::new(space, probes)?, seed, monitor }.tuning(space, Training::AllKinds)
    }

    /// The tuning of `space`, with its stopping rules measured anew.
    pub fn calibrated(space: Space<'_>, probes: &[Probe], seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        Tuner { sources: Sources::new(space, probes)?, seed, monitor }.tuning(space, Training::None)
    }

    /// Trained for linking, with the models that `[plain, hinted]` ask for.
    pub fn for_linking(
        space: Space<'_>,
        [plain, hinted]: [bool; 2],
        probes: &[Probe],
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let tuner = Tuner { sources: Sources::new(space, probes)?, seed, monitor };
        Ok(Self {
            plain: tuner.trained(space.model, if plain { Training::AsStored } else { Training::None })?,
            hinted: hinted.then(|| tuner.trained_for_hints(space, Training::AsStored)).transpose()?,
            ..Self::default()
        })
    }

    /// What `expected_calls` will be once the graph has grown to `objects`, roughly. `None` if too little is known.
    pub fn foreseen_calls(
        space: Space<'_>,
        probes: &[Probe],
        objects: usize,
        monitor: &dyn Monitor,
    ) -> Result<Option<f32>> {
        let is_current = |probe: &&Probe| probe.horizon as usize == space.graph.len();
        let probes: Vec<_> = probes.iter().filter(is_current).take(MOST_FORESEEING).cloned().collect();
        let tuner = Tuner { sources: Sources::new(space, &probes)?, seed: 0, monitor };
        if !space.is_metric && tuner.sources.as_stored().len() < FEWEST_PROBES {
            return Ok(None);
        }
        let calls = match space.is_metric {
            true => tuner.exact_calls()?,
            false => tuner.calibrated(space.hinted.unwrap_or(space.model).clone(), Scope::Usual)?.1,
        };
        Ok(Some(calls.map_or(objects as f32, |calls| grown(calls, space, objects))))
    }
}

impl Tuner<'_> {
    fn tuning(&self, space: Space<'_>, training: Training) -> Result<Tuning> {
        let (plain, hint_quality) = (self.trained(space.model, training)?, self.sources.hint_quality()?);
        // Hints that have been set aside get their next chance with the next training.
        let is_tried = (space.hinted.is_some() || training == Training::AllKinds) && space.hints.count()? > 0;
        let hinted = (is_tried && may_serve(hint_quality))
            .then(|| self.calibrated(self.trained_for_hints(space, training)?, Scope::All));
        let hinted = hinted.transpose()?.filter(|(_, calls)| calls.is_some());

        // Without its hint, a query then finds its neighbours by luck, and a few scans cannot vouch for that.
        let sources = self.sources.under(&plain);
        let long = space.graph.live_len() / OBJECTS_PER_LONG_SEARCH;
        let needs_hints = hinted.is_some() && outlasts_probes(sources.space, &sources.as_stored(), long)?;
        let plain =
            if needs_hints { (Model { stop_rule: None, ..plain }, None) } else { self.calibrated(plain, Scope::All)? };
        let gains =
            |calls: f32| plain.1.is_none_or(|plain| calls < plain || 2.0 * plain > space.graph.live_len() as f32);
        let (hinted, calls) = hinted.filter(|(_, calls)| calls.is_some_and(gains)).unzip();
        let expected_calls = if space.is_metric { self.exact_calls()? } else { calls.unwrap_or(plain.1) };
        Ok(Tuning { plain: plain.0, hinted, needs_hints, hint_quality, expected_calls })
    }

    fn exact_calls(&self) -> Result<Option<f32>> {
        mean_calls(
            self.sources.space,
            Method::Triangles,
            self.sources.as_stored().iter().filter(|trial| trial.is_whole()),
        )
    }

    fn trained_for_hints(&self, space: Space<'_>, training: Training) -> Result<Model> {
        self.trained(space.hinted.unwrap_or(&Model::hinted()), training)
    }

    fn trained(&self, old: &Model, training: Training) -> Result<Model> {
        if training == Training::None {
            return Ok(old.clone());
        }
        let sources = self.sources.under(old);
        let as_stored = sources.as_stored();
        let first = with_best_estimators(sources.space, &as_stored)?;
        let sources = self.sources.under(&first);
        let unlike = if training == Training::AllKinds { sources.unlike(self.seed) } else { vec![] };
        trained(sources.space, &as_stored, &unlike, self.seed, self.monitor)
    }

    /// The model with its stopping rules, and the mean calls of a query for the default recall.
    fn calibrated(&self, old: Model, scope: Scope) -> Result<(Model, Option<f32>)> {
        let (sources, mut model) = (self.sources.under(&old), Model { stop_rule: None, ..old.clone() });
        let mut trials = sources.as_stored();
        if trials.len() < FEWEST_PROBES {
            return Ok((model, None));
        }
        model.hint_use.iter_mut().for_each(|usage| usage.reach = reach(sources.space, &trials));
        let can_probes_judge = !outlasts_probes(sources.space, &trials, 0)?;
        if scope == Scope::All {
            // Made-up queries that the training has not seen.
            trials.extend(sources.unlike(!self.seed));
        }
        trials.retain(|trial| can_probes_judge || trial.is_whole());
        model.stop_rule = stop_rule(sources.space, &trials, scope, self.seed, self.monitor)?;
        let as_stored = trials.iter().filter(|trial| model.stop_rule.is_some() && trial.kind.is_as_stored());
        let calls = mean_calls(sources.space.under(&model), FOR_RECALL, as_stored)?;
        Ok((model, calls))
    }
}
