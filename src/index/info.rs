//! What an index holds and was built with.

use serde::Serialize;

use super::handle::Index;
use crate::build::Forecast;
use crate::builtin::is_matrix;
use crate::error::Result;
use crate::hints::Form;
use crate::measure::{Measure, Profile};
use crate::search::Tuning;
use crate::store::{Contents, Manifest, Snapshot};

/// A description of an index.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// The number of objects.
    pub objects: usize,
    /// The measure's name, or its command line.
    pub measure: String,
    /// Whether the measure is a metric.
    pub metric: bool,
    /// Whether it is declared symmetric, so that a distance serves both ways.
    pub symmetric: bool,
    /// Whether it gives scores, of which more is nearer.
    pub similarity: bool,
    /// Whether one call gives the values of both directions.
    pub both_ways: bool,
    /// How far two calls on one pair have differed: the root mean square, as a share of a usual value. `None` if no
    /// pair that could show it has been measured twice.
    pub noise: Option<f32>,
    /// The ids of the vantage objects, in the order chosen. Removed ones have no id.
    pub vantages: Vec<String>,
    /// The format version.
    pub format: u32,
    /// The strategy that chose the vantage objects.
    pub strategy: String,
    /// The loss that it minimised.
    pub loss: String,
    /// The selection function.
    pub selection: String,
    /// The seed.
    pub seed: u64,
    /// What the sample showed of the measure.
    #[serde(flatten)]
    pub profile: Profile,
    /// Whether it was built [lazily](crate::Builder::lazy), and so has no vantage objects.
    pub lazy: bool,
    /// The share of the true neighbours that are known, as the latest graph of the k nearest has audited it. `None` if
    /// there has been none since the index last changed.
    pub link_recall: Option<f64>,
    /// Whether a recall can be kept short of an exact search.
    pub calibrated: bool,
    /// What a query costs.
    #[serde(flatten)]
    pub forecast: Forecast,
    /// The hints, if any object has one.
    pub hints: Option<HintInfo>,
    /// What it remembers of how its inputs were read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reading: Option<serde_json::Value>,
    /// Removed objects whose space `compact` would free.
    pub removed: usize,
    /// The size on disk.
    pub bytes: u64,
    /// Why `optimize` would pay, if it would.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

/// A description of an index's hints.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HintInfo {
    /// The values in each.
    pub length: usize,
    /// The objects that have one.
    pub objects: usize,
    /// Whether the measure makes them.
    pub from_measure: bool,
    /// From 0 to 1: how much of what is nearest under the measure is among the first few by hint.
    /// `None` if no object tried has a near neighbour.
    pub quality: Option<f32>,
    /// Whether they steer searches, which they do only where that saves calls.
    pub used: bool,
}

impl<M: Measure> Index<M> {
    /// Describes the index.
    pub fn info(&self) -> Result<Info> {
        let Snapshot { manifest: Manifest { spec, profile, format, .. }, contents, .. } = self.snapshot();
        let settings = &self.state.settings;
        let tuning = self.state.tuning(&*self.monitor)?;
        let id = |node| Ok(contents.catalog.listing(node)?.id.to_owned());
        let audits = self.folder.read_audits(&self.snapshot().manifest);
        Ok(Info {
            objects: self.len(),
            measure: spec.to_string(),
            metric: spec.metric,
            symmetric: spec.is_symmetric(),
            similarity: spec.similarity,
            both_ways: spec.both_ways,
            noise: if spec.built_in { Some(0.0) } else { self.state.noise.get().map(|noise| noise.share) },
            vantages: self.live_vantages().map(id).collect::<Result<_>>()?,
            format: *format,
            strategy: settings.strategy.to_string(),
            loss: settings.loss.to_string(),
            selection: settings.selection.to_string(),
            seed: settings.seed,
            profile: *profile,
            lazy: self.is_lazy(),
            link_recall: audits.iter().rfind(|audited| audited.restriction == 0).map(|audited| audited.recall),
            calibrated: tuning.stop_rule().is_some(),
            forecast: self.forecast(tuning),
            hints: self.hint_info(tuning)?,
            reading: self.reading(),
            removed: contents.graph.removed.len(),
            bytes: self.folder.size(),
            advice: self.advice(),
        })
    }

    pub(super) fn reading(&self) -> Option<serde_json::Value> {
        self.snapshot().manifest.reading.parse().ok()
    }

    fn forecast(&self, tuning: &Tuning) -> Forecast {
        let space = self.state.space(&[], tuning);
        if is_matrix(self.spec()) {
            return Forecast::new(self.len(), Some(0.0), 0.0, &space);
        }
        Forecast::new(self.len(), tuning.expected_calls, self.build_calls(), &space.costing(self.cost()))
    }

    /// The calls of its build, in proportion to its size now.
    pub(crate) fn build_calls(&self) -> f64 {
        let per_object = self.snapshot().manifest.cost.build_calls;
        per_object.map_or_else(|| self.plan_optimize().calls as f64, |calls| f64::from(calls) * self.len() as f64)
    }

    fn hint_info(&self, tuning: &Tuning) -> Result<Option<HintInfo>> {
        let Contents { graph, hints, .. } = &self.snapshot().contents;
        let Form { length, is_own: from_measure, .. } = hints.form;
        if length == 0 {
            return Ok(None);
        }
        let objects = graph.live().map(|node| hints.has(node).map(usize::from)).sum::<Result<_>>()?;
        let used = tuning.hinted.is_some();
        Ok((objects > 0).then_some(HintInfo { length, objects, from_measure, quality: tuning.hint_quality, used }))
    }

    pub(crate) fn live_vantages(&self) -> impl Iterator<Item = u32> {
        let Snapshot { manifest, contents, .. } = self.snapshot();
        let chosen = manifest.vantages.iter().take(manifest.chosen).map(|vantage| vantage.node);
        chosen.filter(|&node| !contents.graph.removed.contains(node))
    }

    pub(super) fn advice(&self) -> Option<String> {
        let settings = &self.state.settings;
        let upkeep = &self.snapshot().manifest.upkeep;
        let tuning = self.state.tuning(&*self.monitor).ok()?;
        // A small index with a measure chooses its vantage objects again by itself.
        let small = if is_matrix(self.spec()) { settings.p } else { settings.fully_known_size() };
        let reason = if self.len() <= small || self.is_lazy() {
            return None;
        } else if self.live_vantages().count() * 2 <= settings.p {
            "half of the vantage objects or more have been removed".into()
        } else if let Some(drift) = tuning.drift() {
            format!("objects like the latest need {:.1} times the calls of earlier ones", drift)
        } else if self.len() >= 2 * upkeep.chosen_at {
            format!("the vantage objects were chosen when the index had {} objects", upkeep.chosen_at)
        } else if tuning.stop_rule().is_none() && settings.steps(0.0).unhinted > 0 {
            "recall is no longer calibrated, so queries are exact".into()
        } else {
            return None;
        };
        Some(format!("{reason}; `vindex optimize` would make queries cheaper"))
    }
}
