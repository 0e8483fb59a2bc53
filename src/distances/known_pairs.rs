//! A few known pairs, which are measured again to check a measure.
//!
//! Many measures give one value for nearly all pairs, and any measure gives 0 for copies. Pairs at
//! random would then agree under quite different measures. So the pairs are spread over the
//! *values* that occur, however few pairs have each.

use std::collections::BTreeMap;

use super::meter::Meter;
use super::table::Table;
use crate::error::{Error, Result};
use crate::measure::{Call, Measured, Node, Noise, Pair, Value, ValueKind};
use crate::store::Rows;

/// Known pairs that are measured again before other known pairs are believed.
pub(crate) const CHECKED_PAIRS: usize = 3;
/// Pairs that are measured in reverse, to see whether the measure is symmetric.
pub(super) const REVERSED_PAIRS: usize = 8;
/// Pairs that a build measures again, to see whether the measure has noise.
pub(crate) const NOISE_PAIRS: usize = 8;
/// The calls by which noise is estimated, once it has shown. They leave an error of about a tenth.
const NOISE_CALLS: usize = 64;
/// Differences below this share are taken for rounding, and not for noise.
const LEAST_NOISE: f32 = 1e-5;
/// Under more noise than this, a check would pass values that have doubled.
const MOST_NOISE_FOR_CHECKS: f32 = 0.1;
/// Rows are read until they are this many, and have shown more values than a check has pairs.
const ENOUGH_ROWS: usize = 32;
/// Two values that differ by this share of the larger are the same but for rounding.
const ROUNDING: f32 = 1e-4;
/// So are two that differ by this share of the largest value around, however near their pair is.
const FLOOR: f32 = 1e-6;

/// Some calls for each value, by its ordinal.
type ByValue = BTreeMap<u32, Vec<Call>>;

pub(crate) struct KnownPairs {
    pub calls: Vec<Call>,
    /// The largest magnitude among the values that they were chosen from.
    pub magnitude: f32,
    /// The largest of those values. If the measure has a limit of what matches, that is about here.
    pub largest: f32,
}

/// A pair whose value is not what was known.
pub(crate) struct Difference {
    pair: Pair,
    pub names: (String, String),
    /// These two are distances or scores, as the user knows them.
    pub known: f32,
    pub measured: f32,
    values: ValueKind,
}

impl Difference {
    pub fn as_change(&self) -> String {
        let Self { names: (a, b), known, measured, values, .. } = self;
        format!("the {} from {a:?} to {b:?} has changed from {known} to {measured}", values.noun())
    }

    pub fn as_asymmetry(&self, is_metric: bool) -> Error {
        let Self { names: (a, b), known, measured, .. } = self;
        let evidence = format!("{a:?} to {b:?} is {known}, and the way back is {measured}");
        if is_metric {
            Error::NotMetric(format!("it is not symmetric: {evidence}"))
        } else {
            Error::NotSymmetric(evidence)
        }
    }
}

/// Whether a pair with this value can tell measures apart. Copies and gaps cannot, and the `largest` value may be a ceiling.
pub(super) fn is_informative(value: Value, largest: Value) -> bool {
    value.0 != 0.0 && value < largest
}

/// The values of these calls, without the gaps.
pub(super) fn matches_in(calls: &[Call]) -> impl Iterator<Item = f32> {
    calls.iter().filter(|call| call.1.is_match()).map(|call| call.1.0)
}

/// All numbers below `len`, the first few from all over the range.
pub(crate) fn spread(len: usize) -> impl Iterator<Item = u32> {
    let stride = len.div_ceil(32).max(1);
    (0..stride).rev().flat_map(move |offset| (offset..len).step_by(stride)).map(|number| number as u32)
}

impl KnownPairs {
    /// These calls, among values of up to this `magnitude`, of which this is the `largest`.
    pub fn new(calls: Vec<Call>, magnitude: f32, largest: Option<f32>) -> Self {
        Self {
            magnitude: matches_in(&calls).map(f32::abs).fold(magnitude, f32::max),
            largest: matches_in(&calls).chain(largest).fold(f32::MIN, f32::max),
            calls,
        }
    }

    /// Up to `count` pairs from these rows, from near ones to the farthest, of objects that can still be measured. If
    /// some pairs are no match, one of those follows, since it alone shows that a measure now matches more.
    pub fn among(
        rows: impl Iterator<Item = Result<(Node, Vec<Measured>)>>,
        count: usize,
        meter: &Meter<'_>,
    ) -> Result<Self> {
        let mut by_value = ByValue::new();
        let mut unmatched = vec![];
        for (row, rows_read) in rows.zip(1..) {
            let (node, mut row) = row?;
            let gap = row.iter().filter(|other| other.value == Value::NO_MATCH).map(|other| other.node).min();
            unmatched.extend(gap.map(|other| (node, other)));
            row.retain(|other| other.value.is_match());
            row.sort_unstable_by_key(|other| (other.value.ordinal(), other.node));
            row.dedup_by_key(|other| other.value);
            let first_nonzero = row.iter().take_while(|other| other.value.0 == 0.0).count();
            let mut places = vec![0, first_nonzero, row.len() / 2, row.len().saturating_sub(1)];
            places.sort_unstable();
            places.dedup();
            for other in places.into_iter().filter_map(|place| row.get(place)) {
                let calls = by_value.entry(other.value.ordinal()).or_default();
                if calls.len() < count && !calls.contains(&((other.node, node), other.value)) {
                    calls.push(((node, other.node), other.value));
                }
            }
            if rows_read >= ENOUGH_ROWS && by_value.len() > count {
                break;
            }
        }
        let is_gone = |node: Node| meter.operands.confirm(node).is_err();
        let unmatched = unmatched.into_iter().find(|&(a, b)| !is_gone(a) && !is_gone(b));
        loop {
            let mut chosen = Self::spread_over(&by_value, count);
            let Some(gone) = chosen.iter().flat_map(|&((a, b), _)| [a, b]).find(|&node| is_gone(node)) else {
                chosen.extend(unmatched.map(|pair| (pair, Value::NO_MATCH)));
                return Ok(Self::new(chosen, 0.0, None));
            };
            by_value.values_mut().for_each(|calls| calls.retain(|&((a, b), _)| a != gone && b != gone));
            by_value.retain(|_, calls| !calls.is_empty());
        }
    }

    pub fn in_table(table: &Table, count: usize, meter: &Meter<'_>) -> Result<Self> {
        let nodes = table.nodes();
        let rows = spread(nodes.len()).map(|place| nodes[place as usize]).map(|node| Ok((node, table.cells(node))));
        Self::among(rows, count, meter)
    }

    /// One pair at the largest value, and the others evenly over the values between that and 0.
    fn spread_over(by_value: &ByValue, count: usize) -> Vec<Call> {
        let mut groups: Vec<_> = by_value.values().collect();
        let largest = groups.pop().map(|calls| calls[0]);
        if groups.len() > 1 {
            groups.retain(|calls| calls[0].1 != Value(0.0));
        }
        let wanted = count - 1;
        let mut chosen: Vec<_> = if groups.len() > wanted {
            (0..wanted).map(|i| groups[(4 * i + 1) * groups.len() / (4 * wanted)][0]).collect()
        } else {
            // Each value gives its first pair before any gives its second.
            let round = |round: usize| groups.iter().filter_map(move |calls| calls.get(round).copied());
            (0..wanted).flat_map(round).take(wanted).collect()
        };
        chosen.extend(largest);
        chosen
    }

    /// Up to three of a command's calls, which are in the order of paying. A measure that has gone wrong usually stays
    /// so, and the latest calls show that: the very last, the last at the largest value, and the last below it.
    /// Where those are fewer, one from the middle may show a fault that has passed.
    pub fn latest_of(calls: &[Call], meter: &Meter<'_>) -> Self {
        let largest_match = matches_in(calls).reduce(f32::max);
        let largest = Value(largest_match.unwrap_or(f32::MIN));
        let can_be_measured = |&((a, b), _): &Call| [a, b].iter().all(|&node| meter.operands.confirm(node).is_ok());
        let last = |calls: &[Call], is_wanted: &dyn Fn(Value) -> bool| {
            calls.iter().rev().copied().filter(|call| is_wanted(call.1)).find(can_be_measured)
        };
        let candidates = [
            last(calls, &|value| is_informative(value, largest)),
            last(calls, &|value| value == largest),
            last(calls, &|_| true),
            last(&calls[..calls.len() / 2], &|value| is_informative(value, largest)),
        ];
        let mut chosen = vec![];
        for call in candidates.into_iter().flatten() {
            if chosen.len() < CHECKED_PAIRS && !chosen.contains(&call) {
                chosen.push(call);
            }
        }
        Self::new(chosen, largest_match.map_or(0.0, f32::abs), largest_match)
    }

    /// Whether some pair is neither of copies nor as far apart as any.
    pub fn is_informative(&self) -> bool {
        self.matches_from_farthest().skip(1).any(|(_, value)| value.0 != 0.0)
    }

    pub fn matches_from_farthest(&self) -> impl Iterator<Item = Call> {
        self.calls.iter().rev().copied().filter(|call| call.1.is_match())
    }

    pub fn pairs(&self) -> Vec<Pair> {
        self.calls.iter().map(|&(pair, _)| pair).collect()
    }

    pub fn reversed(&self) -> Vec<Pair> {
        self.calls.iter().map(|&((a, b), _)| (b, a)).collect()
    }

    /// Measures the pairs again.
    pub fn first_change(&self, meter: &Meter<'_>) -> Result<Option<Difference>> {
        self.first_difference(&meter.values_for_check(&self.pairs())?, meter)
    }

    /// Measures the pairs of a measure that is declared symmetric the other way round. That checks the claim too,
    /// for no more calls.
    pub fn first_change_in_reverse(&self, meter: &Meter<'_>) -> Result<Option<Difference>> {
        let Some(back) = self.first_difference(&meter.values_for_check(&self.reversed())?, meter)? else {
            return Ok(None);
        };
        let there = meter.values_for_check(&[back.pair])?[0];
        if self.difference(there, back.values.value(back.measured), meter.noise()) <= ROUNDING {
            return Ok(Some(back));
        }
        Err(Difference { known: back.values.shown(there), ..back }.as_asymmetry(meter.operands.spec().metric))
    }

    /// The first pair whose `measured` value is not the known one. If nothing is known of the measure's noise, it first
    /// finds out whether that is the cause.
    pub fn first_difference(&self, measured: &[Value], meter: &Meter<'_>) -> Result<Option<Difference>> {
        let first = || self.differences(measured, meter.noise()).position(|difference| difference > ROUNDING);
        if first().is_some() && meter.operands.noise().get().is_none() {
            let noise = self.estimate_noise(meter)?;
            // A measure that has gone wrong may give anything, and must not pass for a noisy one.
            if noise.share > 0.0 && (noise.share <= MOST_NOISE_FOR_CHECKS || meter.accepts_any_noise) {
                adopt(noise, meter);
            }
        }
        let Some(place) = first() else { return Ok(None) };
        let (pair, known) = self.calls[place];
        let names = (meter.operands.name(pair.0), meter.operands.name(pair.1));
        let values = meter.operands.spec().values();
        Ok(Some(Difference {
            pair,
            names,
            known: values.shown(known),
            measured: values.shown(measured[place]),
            values,
        }))
    }

    /// How far each `measured` value is from the known one, beyond what noise explains.
    pub fn differences(&self, measured: &[Value], noise: Noise) -> impl Iterator<Item = f32> {
        let both = || self.calls.iter().zip(measured).map(|(call, &measured)| (call.1, measured));
        // Noise can take a pair across the limit of what matches, but only from near that limit, and hardly all pairs.
        let may_cross = noise.share > 0.0 && both().any(|(known, measured)| known.is_match() && measured.is_match());
        let is_near_limit = move |value: Value| self.difference(value, Value(self.largest), noise) == 0.0;
        self.calls.iter().zip(measured).map(move |(&(_, known), &measured)| {
            let has_crossed = known.is_match() != measured.is_match();
            let is_noise = has_crossed && may_cross && is_near_limit(if known.is_match() { known } else { measured });
            if is_noise { 0.0 } else { self.difference(known, measured, noise) }
        })
    }

    /// The difference as a share of the larger value; 0 if noise explains it, and 1 between a match and none.
    fn difference(&self, first: Value, second: Value, noise: Noise) -> f32 {
        if !first.is_match() || !second.is_match() {
            return f32::from(first.is_match() != second.is_match());
        }
        let (a, b) = (first.0.abs(), second.0.abs());
        let difference = (first.0 - second.0).abs();
        if difference > noise.tolerance(a.min(b)).max(FLOOR * self.magnitude) { difference / a.max(b) } else { 0.0 }
    }

    /// Finds out how much noise the measure has. That takes a call for each pair if it has none.
    pub fn learn_noise(&self, meter: &Meter<'_>) -> Result<()> {
        if matches_in(&self.calls).all(|value| value == 0.0) {
            return Ok(());
        }
        let again = meter.values_for_check(&self.pairs())?;
        let has_noise = self.differences(&again, Noise::default()).any(|difference| difference > LEAST_NOISE);
        adopt(if has_noise { self.estimate_noise(meter)? } else { Noise::default() }, meter);
        Ok(())
    }

    /// Measures the pairs twice, and if that shows a difference, many more times. The known values play no part, since
    /// they may be another measure's.
    fn estimate_noise(&self, meter: &Meter<'_>) -> Result<Noise> {
        let count = self.calls.len();
        let mut values = meter.values_for_check(&self.pairs().repeat(2))?;
        if values[..count] != values[count..] {
            values.extend(meter.values_for_check(&self.pairs().repeat(NOISE_CALLS / count - 1))?);
        }
        Ok(Noise::of((0..count).map(|pair| values.iter().copied().skip(pair).step_by(count).collect()).collect()))
    }
}

fn adopt(noise: Noise, meter: &Meter<'_>) {
    if meter.operands.noise().set(noise).is_err() || noise.share == 0.0 {
        return;
    }
    let found = format!("the measure has noise: two calls on one pair differ by about {:.3}%", 100.0 * noise.share);
    if noise.share > MOST_NOISE_FOR_CHECKS {
        meter.monitor.warning(&format!("{found}, so no answer is exact, and checks may miss a change of the measure"));
    } else if noise.blurs_answers() {
        meter.monitor.warning(&format!("{found}, so no answer is exact; each pair keeps its first value"));
    } else {
        meter.monitor.notice(&format!("{found}; each pair keeps its first value"));
    }
}
