//! How a build's calls are shared out between the sample, the links and the calibration.

use super::linker::MOST_PROBES;
use crate::store::Settings;

pub(super) const DEFAULT_P: usize = 16;
const DEFAULT_SAMPLE: usize = 300;
/// Calls per object beyond the vantage vector, which make 200 with the default p.
const DEFAULT_EXTRA: usize = 184;
/// Of those, the share that goes into an object's own search.
const LINK_SHARE: f64 = 0.6;
/// Calls for timing the measure and for checking it.
const CHECKS: u64 = 24;

pub(super) struct Budget {
    /// Calls of an insert's search, beyond the vantage vector.
    pub steps: usize,
    /// Calls that may be spent once the sample is measured, and the part of them for deep searches.
    pub after_sample: u64,
    pub for_probes: u64,
    pub most_calls: u64,
    /// Whether there are calls to spare for checking the measure.
    pub has_slack: bool,
}

fn pairs(objects: usize) -> u64 {
    (objects * objects.saturating_sub(1) / 2) as u64
}

impl Settings {
    fn extra(&self) -> usize {
        self.calls_per_object.map_or(DEFAULT_EXTRA, |calls| calls.saturating_sub(self.p)).min(1 << 20)
    }

    /// The calls of an insert's search, and those that it saves up for deep searches.
    pub(super) fn insert_calls(&self) -> (usize, usize) {
        let steps = (self.extra() as f64 * LINK_SHARE) as usize;
        (steps, self.extra() - steps)
    }

    /// The objects among which all pairs are measured.
    pub(super) fn sample_size(&self, objects: usize) -> usize {
        let affordable = |&size: &usize| {
            pairs(size.saturating_sub(self.p)) <= pairs(self.p + 1) + (objects * self.extra()) as u64 * 3 / 10
        };
        let wanted = match (self.sample, self.calls_per_object) {
            (Some(size), _) => size,
            (None, None) => DEFAULT_SAMPLE.max(2 * self.p),
            (None, Some(calls))
                if pairs(objects.min(1 << 20)) <= objects.saturating_mul(calls) as u64 && objects <= DEFAULT_SAMPLE =>
            {
                objects
            }
            (None, Some(_)) => (0..=DEFAULT_SAMPLE).rev().find(affordable).unwrap_or(0),
        };
        let needed = self.strategy.objects_needed(self.p);
        // Test sets must leave a choice of candidates.
        let candidates = if needed > self.p { 4 * self.p } else { 0 };
        wanted.max(needed.saturating_add(candidates)).min(objects)
    }

    /// Up to this size an index knows all its pairs, so choosing vantage objects again is free.
    pub(super) fn fully_known_size(&self) -> usize {
        self.sample_size(MOST_PROBES)
    }
}

impl Budget {
    pub fn new(settings: &Settings, objects: usize, sample: usize, sample_is_free: bool) -> Self {
        let (rest, p) = ((objects - sample) as u64, settings.p.min(sample) as u64);
        let for_sample = if sample_is_free { 0 } else { pairs(sample) };
        let paying = if sample_is_free { rest } else { objects as u64 };
        let total = paying * (p + settings.extra() as u64);
        let (steps, saved) = settings.insert_calls();
        // The last deep search may run over its limit, by a full scan at most.
        let reserve = if settings.extra() > 0 { objects as u64 + CHECKS } else { 0 };
        let mut after_sample = total.saturating_sub(for_sample + reserve);
        // A sample that the user has made large is paid for on top.
        if settings.calls_per_object.is_none() && sample > DEFAULT_SAMPLE {
            after_sample = after_sample.max(rest * (p + (steps + saved) as u64));
        }
        let beyond_vectors = after_sample.saturating_sub(rest * p);
        let steps = steps.min((beyond_vectors * 4 / 5 / rest.max(1)) as usize);
        let for_probes = (beyond_vectors - rest * steps as u64).min(MOST_PROBES as u64 * 2 * rest);
        let after_sample = if for_probes > 0 { rest * (p + steps as u64) + for_probes } else { 0 };
        let most_calls = (for_sample + after_sample.max(rest * p) + reserve)
            .min(pairs(objects) - (pairs(sample) - for_sample) + CHECKS);
        Self { steps, after_sample, for_probes, most_calls, has_slack: settings.extra() > 0 }
    }
}
