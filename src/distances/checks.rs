//! Checks of a measure, on a few known pairs that can show a difference.
//!
//! Many measures give one value for nearly all pairs, and any measure gives 0 for copies. Pairs at
//! random would then agree under quite different measures. So the pairs are spread over the
//! *values* that occur, however few pairs have each.

use std::collections::BTreeMap;

use super::meter::Meter;
use super::table::Table;
use crate::error::{Error, Result};
use crate::graph::Link;
use crate::measure::{Call, Oracle, Pair, Values, agree, ordinal};
use crate::store::Rows;

/// Known pairs that are measured again before other known pairs are believed.
pub(crate) const CHECKED_PAIRS: usize = 3;
/// Pairs that are measured in reverse, to see whether the measure is symmetric.
pub(super) const REVERSED_PAIRS: usize = 8;
/// Rows are read until they are this many, and have shown more values than a check has pairs.
const ENOUGH_ROWS: usize = 32;
/// Differences below this share of the largest distance are rounding, however near the pair.
const NOISE: f32 = 1e-6;

/// Each value with some of its pairs, by its ordinal.
type ByValue = BTreeMap<u32, (f32, Vec<Pair>)>;

/// Known pairs to measure again.
pub(crate) struct Reference {
    pairs: Vec<Pair>,
    distances: Vec<f32>,
    /// The largest magnitude among the values that the pairs were chosen from.
    scale: f32,
}

/// A pair whose distance is not what was known.
pub(crate) struct Difference {
    pair: Pair,
    pub names: (String, String),
    /// As the user knows them.
    pub known: f32,
    pub measured: f32,
    pub values: Values,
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

/// Whether a value is neither that of copies nor the `largest`, which may be a ceiling.
pub(super) fn is_telling(value: f32, largest: f32) -> bool {
    value != 0.0 && value < largest
}

/// All numbers below `len`, the first few from all over the range.
pub(crate) fn spread(len: usize) -> impl Iterator<Item = u32> {
    let stride = len.div_ceil(32).max(1);
    (0..stride).rev().flat_map(move |offset| (offset..len).step_by(stride)).map(|number| number as u32)
}

impl Reference {
    /// Up to `count` pairs from these rows, from near ones to the farthest, of objects that can still be measured.
    pub fn among(
        rows: impl Iterator<Item = Result<(u32, Vec<Link>)>>,
        count: usize,
        meter: &Meter<'_>,
    ) -> Result<Self> {
        let mut by_value = ByValue::new();
        for (row, read) in rows.zip(1..) {
            let (node, mut links) = row?;
            links.sort_unstable_by_key(|link| (ordinal(link.distance), link.node));
            links.dedup_by_key(|link| link.distance);
            let nonzero = links.iter().take_while(|link| link.distance == 0.0).count();
            let mut places = vec![0, nonzero, links.len() / 2, links.len().saturating_sub(1)];
            places.sort_unstable();
            places.dedup();
            for link in places.into_iter().filter_map(|place| links.get(place)) {
                let (_, pairs) = by_value.entry(ordinal(link.distance)).or_insert((link.distance, vec![]));
                let is_new = pairs.len() < count && !pairs.contains(&(link.node, node));
                pairs.extend(is_new.then_some((node, link.node)));
            }
            if read >= ENOUGH_ROWS && by_value.len() > count {
                break;
            }
        }
        loop {
            let reference = Self::spread_over(&by_value, count);
            let mut nodes = reference.pairs.iter().flat_map(|&(a, b)| [a, b]);
            let Some(gone) = nodes.find(|&node| meter.operands.confirm(node).is_err()) else { return Ok(reference) };
            by_value.values_mut().for_each(|(_, pairs)| pairs.retain(|&(a, b)| a != gone && b != gone));
            by_value.retain(|_, (_, pairs)| !pairs.is_empty());
        }
    }

    pub fn in_table(table: &Table, count: usize, meter: &Meter<'_>) -> Result<Self> {
        let nodes = table.nodes();
        let rows = spread(nodes.len()).map(|place| nodes[place as usize]).map(|node| Ok((node, table.links(node))));
        Self::among(rows, count, meter)
    }

    /// One pair at the largest value, and the others evenly over the values between that and 0.
    fn spread_over(by_value: &ByValue, count: usize) -> Self {
        let mut values: Vec<_> = by_value.values().map(|(value, pairs)| (*value, pairs)).collect();
        let largest = values.pop().map(|(distance, pairs)| (pairs[0], distance));
        if values.len() > 1 {
            values.retain(|value| value.0 != 0.0);
        }
        // Each value gives its first pair before any gives its second.
        let round =
            |round: usize| values.iter().filter_map(move |(distance, pairs)| Some((*pairs.get(round)?, *distance)));
        let wanted = count - 1;
        let inner: Vec<_> = if values.len() > wanted {
            (0..wanted)
                .map(|i| values[(4 * i + 1) * values.len() / (4 * wanted)])
                .map(|(d, pairs)| (pairs[0], d))
                .collect()
        } else {
            (0..wanted).flat_map(round).take(wanted).collect()
        };
        Self::of(inner.into_iter().chain(largest), 0.0)
    }

    /// These calls, among values of a magnitude up to `scale`.
    pub fn of(calls: impl IntoIterator<Item = Call>, scale: f32) -> Self {
        let (pairs, distances): (Vec<_>, Vec<f32>) = calls.into_iter().unzip();
        let scale = distances.iter().fold(scale, |largest, value| value.abs().max(largest));
        Self { pairs, distances, scale }
    }

    /// Up to three of a run's calls, which are in the order of paying. A measure that has gone wrong usually stays
    /// so, and the latest calls show that: the very last, the last at the largest value, and the last below it.
    /// Where those are fewer, one from the middle may show a fault that has passed.
    pub fn latest_of(calls: &[Call], meter: &Meter<'_>) -> Self {
        let largest = calls.iter().fold(f32::MIN, |largest, call| call.1.max(largest));
        let can_be_measured = |&((a, b), _): &Call| [a, b].iter().all(|&node| meter.operands.confirm(node).is_ok());
        let last = |calls: &[Call], is_wanted: &dyn Fn(f32) -> bool| {
            calls.iter().rev().copied().filter(|call| is_wanted(call.1)).find(can_be_measured)
        };
        let candidates = [
            last(calls, &|value| is_telling(value, largest)),
            last(calls, &|value| value == largest),
            last(calls, &|_| true),
            last(&calls[..calls.len() / 2], &|value| is_telling(value, largest)),
        ];
        let mut chosen = vec![];
        for call in candidates.into_iter().flatten() {
            if chosen.len() < CHECKED_PAIRS && !chosen.contains(&call) {
                chosen.push(call);
            }
        }
        Self::of(chosen, largest.abs())
    }

    /// The nearest of its calls.
    pub fn first(&self) -> Option<Call> {
        self.pairs.first().copied().zip(self.distances.first().copied())
    }

    pub fn scale(&self) -> f32 {
        self.scale
    }

    /// Whether some pair is neither a copy nor as far apart as any.
    pub fn is_telling(&self) -> bool {
        self.distances.iter().rev().skip(1).any(|&distance| distance != 0.0)
    }

    pub fn reversed(&self) -> Vec<Pair> {
        self.pairs.iter().map(|&(a, b)| (b, a)).collect()
    }

    /// Measures the pairs again.
    pub fn first_change(&self, meter: &Meter<'_>) -> Result<Option<Difference>> {
        Ok(self.first_difference(&meter.distances(&self.pairs)?, meter))
    }

    /// The same for a measure that is declared symmetric: the pairs are measured the other way round,
    /// which checks the claim for no more calls.
    pub fn first_change_in_reverse(&self, meter: &Meter<'_>, is_metric: bool) -> Result<Option<Difference>> {
        let Some(back) = self.first_difference(&meter.distances(&self.reversed())?, meter) else { return Ok(None) };
        match back.values.turned(meter.distances(&[back.pair])?[0]) {
            there if agree(there, back.measured) => Ok(Some(back)),
            there => Err(Difference { known: there, ..back }.as_asymmetry(is_metric)),
        }
    }

    pub fn first_difference(&self, measured: &[f32], meter: &Meter<'_>) -> Option<Difference> {
        let place = (0..self.pairs.len())
            .find(|&place| !agree(self.distances[place], measured[place]) && self.gap(place, measured) > 0.0)?;
        let (pair, name) = (self.pairs[place], |node| meter.operands.name(node));
        let values = meter.operands.values();
        Some(Difference {
            pair,
            names: (name(pair.0), name(pair.1)),
            known: values.turned(self.distances[place]),
            measured: values.turned(measured[place]),
            values,
        })
    }

    /// The largest difference to `measured`, relative to the larger of the two; `None` with no pairs.
    pub fn largest_gap(&self, measured: &[f32]) -> Option<f32> {
        (0..self.pairs.len()).map(|place| self.gap(place, measured)).reduce(f32::max)
    }

    fn gap(&self, place: usize, measured: &[f32]) -> f32 {
        let (known, measured) = (self.distances[place], measured[place]);
        let noise = NOISE * self.scale;
        if (known - measured).abs() > noise { (known - measured).abs() / known.abs().max(measured.abs()) } else { 0.0 }
    }
}
