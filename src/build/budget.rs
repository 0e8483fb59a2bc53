//! How a build's calls are shared out between the sample, the links and the calibration.

use super::examine::OWN_PAIRS;
use super::probes::MOST_PROBES;
use super::settings::Settings;
use crate::builtin::is_matrix;
use crate::distances::{NOISE_PAIRS, most_check_calls};
use crate::measure::Spec;

const DEFAULT_SAMPLE: usize = 300;
/// The objects whose pairs a lazy build measures. They show the scale, and later checks measure them again.
const LAZY_SAMPLE: usize = 8;
/// Calls per object beyond the vantage vector, which make 200 with the default p.
const DEFAULT_EXTRA: usize = 184;
/// The same with good hints, and the qualities between which it falls to that.
const HINTED_EXTRA: usize = 34;
const POOR_HINTS: f32 = 0.7;
const GOOD_HINTS: f32 = 0.85;
/// A small index saves no calls on these: the sample, which bounds the reference objects, and the deep searches.
const LEAST_HINTED_SAMPLE: usize = 160;
const LEAST_FOR_PROBES: u64 = 30_000;
/// Of the extra calls, the most that go to reference objects, in number and as a share.
const MOST_REFERENCES: usize = 48;
const REFERENCE_SHARE: f64 = 0.3;
/// Of the rest, the share that goes into an object's own search.
const LINK_SHARE: f64 = 0.7;
/// Under a budget, the most tenths of those calls that the sample may take.
const SAMPLE_TENTHS: u64 = 3;
/// Of what the sample and the vectors leave, the most fifths that linking may take from calibration.
const LINKING_FIFTHS: u64 = 4;
/// A budget beyond this changes nothing, and could overflow.
const LARGEST_EXTRA: usize = 1 << 20;
/// The most calls for checking the measure, a journal, and distances that were given.
const CHECKS: u64 = 32;

#[derive(Default)]
pub(crate) struct Budget {
    pub references: usize,
    pub steps: Steps,
    pub for_sample: u64,
    /// Calls that may be spent once the sample is measured, and the part of them for deep searches.
    pub after_sample: u64,
    pub for_probes: u64,
    pub most_calls: u64,
    /// Whether there are calls to spare for checking the measure.
    pub has_slack: bool,
}

/// The calls of an insert's search, beyond its vantage vector.
#[derive(Clone, Copy, Default)]
pub(crate) struct Steps {
    pub hinted: usize,
    pub unhinted: usize,
}

/// What hints do for some objects. The default is nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hinting {
    pub quality: f32,
    /// Those of the objects that have none.
    pub unhinted: usize,
}

impl Hinting {
    pub const AT_BEST: Self = Self { quality: 1.0, unhinted: 0 };
}

impl Steps {
    /// The most for `objects`, if `unhinted` have no hint.
    pub fn total(self, objects: usize, unhinted: usize) -> u64 {
        (objects * self.hinted + unhinted.min(objects) * (self.unhinted - self.hinted)) as u64
    }
}

fn pairs(objects: usize) -> u64 {
    (objects * objects.saturating_sub(1) / 2) as u64
}

impl Settings {
    fn extra(&self, hint_quality: f32) -> usize {
        let trust = ((hint_quality - POOR_HINTS) / (GOOD_HINTS - POOR_HINTS)).clamp(0.0, 1.0);
        let by_default = DEFAULT_EXTRA - ((DEFAULT_EXTRA - HINTED_EXTRA) as f32 * trust) as usize;
        self.calls_per_object.map_or(by_default, |calls| calls.saturating_sub(self.p)).min(LARGEST_EXTRA)
    }

    fn references(&self, hint_quality: f32) -> usize {
        MOST_REFERENCES.min((self.extra(hint_quality) as f64 * REFERENCE_SHARE) as usize)
    }

    pub fn steps(&self, hint_quality: f32) -> Steps {
        let steps = |quality| ((self.extra(quality) - self.references(quality)) as f64 * LINK_SHARE) as usize;
        Steps { hinted: steps(hint_quality).min(steps(0.0)), unhinted: steps(0.0) }
    }

    /// The calls that an insert saves up for deep searches.
    pub fn saved(&self, hint_quality: f32) -> usize {
        self.extra(hint_quality) - self.references(hint_quality) - self.steps(hint_quality).hinted
    }

    /// The objects among which all pairs are measured.
    pub fn sample_size(&self, objects: usize, have_hints: bool) -> usize {
        if self.is_lazy() {
            return LAZY_SAMPLE.min(objects);
        }
        let wanted = match (self.sample, self.calls_per_object) {
            (Some(size), _) => size,
            (None, None) if have_hints && objects > DEFAULT_SAMPLE => {
                (5 * objects).isqrt().clamp(LEAST_HINTED_SAMPLE, DEFAULT_SAMPLE).max(2 * self.p)
            }
            (None, None) => DEFAULT_SAMPLE.max(2 * self.p),
            (None, Some(calls)) => self.affordable_sample(objects, calls),
        };
        let needed = self.strategy.objects_needed(self.p);
        // Test sets must leave a choice of candidates.
        let candidates = if needed > self.p { 4 * self.p } else { 0 };
        wanted.max(needed.saturating_add(candidates)).min(objects)
    }

    fn affordable_sample(&self, objects: usize, calls_per_object: usize) -> usize {
        if objects <= DEFAULT_SAMPLE && pairs(objects) <= objects.saturating_mul(calls_per_object) as u64 {
            return objects;
        }
        // Pairs with a vantage object are in the vectors anyway, which also pay twice for those among them.
        let allowed = pairs(self.p + 1) + (objects * self.extra(0.0)) as u64 * SAMPLE_TENTHS / 10;
        let allowed = allowed.saturating_sub((OWN_PAIRS + NOISE_PAIRS) as u64);
        (0..=DEFAULT_SAMPLE).rev().find(|size| pairs(size.saturating_sub(self.p)) <= allowed).unwrap_or(0)
    }

    /// Up to this size an index knows all its pairs, so choosing vantage objects again is free.
    pub fn fully_known_size(&self) -> usize {
        self.sample_size(MOST_PROBES, false)
    }
}

impl Budget {
    pub fn new(
        settings: &Settings,
        spec: &Spec,
        objects: usize,
        sample: usize,
        sample_is_free: bool,
        hinting: Hinting,
    ) -> Self {
        if is_matrix(spec) {
            // No call is made, and every probe's row is there already.
            return Self { after_sample: u64::MAX, ..Self::default() };
        }
        if settings.is_lazy() {
            let most_calls = pairs(sample) + if spec.stable || sample < 2 { 0 } else { CHECKS };
            return Self { for_sample: pairs(sample), most_calls, has_slack: true, ..Self::default() };
        }
        let rest = (objects - sample) as u64;
        let p = settings.p.min(sample) as u64;
        let per_object = p + settings.extra(hinting.quality) as u64;
        let (for_sample, paying) = if sample_is_free { (0, rest) } else { (pairs(sample), objects as u64) };
        let has_slack = settings.extra(0.0) > 0;
        // The last deep search may run over its limit, by a full scan at most.
        let is_checked = has_slack || sample_is_free || spec.is_symmetric() && !spec.stable;
        let checks = if is_checked { CHECKS } else { u64::from(!spec.stable) * (OWN_PAIRS + NOISE_PAIRS) as u64 };
        let along_the_way = if spec.stable { 0 } else { most_check_calls(for_sample.max(paying * per_object)) };
        let checks = checks + along_the_way;
        let reserve = u64::from(has_slack) * objects as u64 + checks;
        let mut left = (paying * per_object).saturating_sub(for_sample + reserve);
        // A sample that the user has made large is paid for on top.
        if settings.calls_per_object.is_none() && sample > DEFAULT_SAMPLE {
            left = left.max(rest * per_object);
        }

        let (wanted_references, wanted_steps) = (settings.references(hinting.quality), settings.steps(hinting.quality));
        if settings.extra(hinting.quality) < settings.extra(0.0) {
            let unhinted = (paying * (p + settings.extra(0.0) as u64)).saturating_sub(for_sample + reserve);
            let needed = rest * (p + (wanted_references + wanted_steps.hinted) as u64) + LEAST_FOR_PROBES;
            left = left.max(needed.min(unhinted));
        }

        // Most of a sample is left to be probes.
        let affordable_references = left.saturating_sub(rest * p).checked_div(2 * rest).unwrap_or(u64::MAX);
        let references = (wanted_references as u64).min((sample as u64 - p) / 3).min(affordable_references);
        let p = p + references;
        let beyond_vectors = left.saturating_sub(rest * p);
        let affordable_steps = beyond_vectors * LINKING_FIFTHS / 5 / rest.max(1);
        let hinted = wanted_steps.hinted.min(affordable_steps as usize);
        let steps = Steps { hinted, unhinted: hinted + wanted_steps.unhinted - wanted_steps.hinted };
        // No probe takes more than a scan while the graph grows and one at the end.
        let for_probes = (beyond_vectors - rest * hinted as u64).min(MOST_PROBES as u64 * 2 * rest);
        // Without slack nothing is reserved for the last one to run over.
        let for_probes = if has_slack { for_probes } else { 0 };
        let after_sample =
            if for_probes > 0 { rest * p + steps.total(rest as usize, hinting.unhinted) + for_probes } else { 0 };

        let directions = if spec.serves_both_directions() { 1 } else { 2 };
        let every_unknown_pair = for_sample + directions * (pairs(objects) - pairs(sample)) + CHECKS + along_the_way;
        let most_calls = (for_sample + after_sample.max(rest * p) + reserve).min(every_unknown_pair);
        Self { references: references as usize, steps, for_sample, after_sample, for_probes, most_calls, has_slack }
    }
}
