//! The three ways in which an index comes by its tuning.

use super::calibrate::{FEWEST_PROBES, Scope, stop_rule};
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

    /// What `expected_calls` will be once the graph has grown to `objects`, roughly.
    pub fn foreseen_calls(space: Space<'_>, probes: &[Probe], objects: usize, monitor: &dyn Monitor) -> Result<Option<f32>> {
        let is_current = |probe: &&Probe| probe.horizon as usize == space.graph.len();
        let probes: Vec<_> = probes.iter().filter(is_current).take(MOST_FORESEEING).cloned().collect();
        let tuner = Tuner { sources: Sources::new(space, &probes)?, seed: 0, monitor };
        let calls = match space.is_metric {
            true => tuner.exact_calls()?,
            false => tuner.calibrated(space.hinted.unwrap_or(space.model).clone(), Scope::Usual)?.1,
        };
        Ok(calls.map(|calls| grown(calls, space, objects)))
    }
}

impl Tuner<'_> {
    fn tuning(&self, space: Space<'_>, training: Training) -> Result<Tuning> {
        let (plain, plain_calls) = self.calibrated(self.trained(space.model, training)?, Scope::All)?;
        let hint_quality = self.sources.hint_quality()?;
        let (mut hinted, mut expected_calls) = (None, plain_calls);
        // Hints that have been set aside get their next chance with the next training.
        let is_tried = space.hinted.is_some() || training == Training::AllKinds;
        if is_tried && space.hints.count()? > 0 && may_serve(hint_quality) {
            let is_only_way = plain_calls.is_none_or(|calls| 2.0 * calls > space.graph.live_len() as f32);
            let mut model = self.trained_for_hints(space, training)?;
            model.hint_use.iter_mut().for_each(|usage| usage.is_only_way = is_only_way);
            let (model, calls) = self.calibrated(model, Scope::All)?;
            if calls.is_some() && (is_only_way || calls < plain_calls) {
                (hinted, expected_calls) = (Some(model), calls);
            }
        }
        if space.is_metric {
            expected_calls = self.exact_calls()?;
        }
        Ok(Tuning { plain, hinted, hint_quality, expected_calls })
    }

    fn exact_calls(&self) -> Result<Option<f32>> {
        mean_calls(self.sources.space, Method::Triangles, self.sources.as_stored().iter().filter(|trial| trial.is_whole()))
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
        let as_stored = trials.len();
        if as_stored < FEWEST_PROBES {
            return Ok((model, None));
        }
        model.hint_use.iter_mut().for_each(|usage| usage.reach = reach(sources.space, &trials));
        if scope == Scope::All {
            // Made-up queries that the training has not seen.
            trials.extend(sources.unlike(!self.seed));
        }
        model.stop_rule = stop_rule(sources.space, &trials, scope, self.seed, self.monitor)?;
        let space = sources.space.under(&model);
        let calls = mean_calls(space, FOR_RECALL, trials[..as_stored].iter().filter(|_| model.stop_rule.is_some()))?;
        if crate::knob("V", 0.0) > 0.0 {
            eprintln!("  trials {} prefix {} {:?} {:?} calls {calls:?} whole {:?}", as_stored, model.prefix, model.estimator, model.hint_use.as_ref().map(|u| (u.estimator, u.reach.0[10], u.is_only_way)),
                mean_calls(space, FOR_RECALL, trials[..as_stored].iter().filter(|t| t.is_whole()))?);
        }
        Ok((model, calls))
    }
}
