//! Many pairs at once.

use std::ops::ControlFlow;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::error::Failure;

/// A call's results are safe only once it has returned, so it has at most so many objects.
const LONGEST_CALL: usize = 1024;
/// Fewer are not worth sharing out among threads.
const SHORTEST_SHARE: usize = 64;

pub(crate) type Report<'a> = &'a (dyn Fn(usize, Result<f64, Failure>) -> ControlFlow<()> + Sync);
pub(crate) type ReportReverse<'a> = Option<&'a (dyn Fn(usize, f64) + Sync)>;

/// Pairs to measure, and the way to hand back their distances.
pub struct Batch<'a, O> {
    pairs: &'a [(&'a O, &'a O)],
    report: Report<'a>,
    /// It is there if the measure is declared to answer both ways.
    pub(crate) reverse: ReportReverse<'a>,
}

impl<'a, O> Batch<'a, O> {
    /// A batch whose results go to `report`, for measures that wrap other measures.
    pub fn new(
        pairs: &'a [(&'a O, &'a O)],
        report: &'a (dyn Fn(usize, Result<f64, Failure>) -> ControlFlow<()> + Sync),
    ) -> Self {
        Self { pairs, report, reverse: None }
    }

    pub(crate) fn with_reverse(self, reverse: ReportReverse<'a>) -> Self {
        Self { reverse, ..self }
    }

    /// The pairs. Those of one query stand next to each other.
    pub fn pairs(&self) -> &'a [(&'a O, &'a O)] {
        self.pairs
    }

    /// Hands back the result for `pairs()[index]`, from any thread and in any order.
    /// After `Break`, start no more calls.
    pub fn report(&self, index: usize, result: Result<f64, Failure>) -> ControlFlow<()> {
        (self.report)(index, result)
    }

    /// Under a measure that answers [both ways](crate::Spec::both_ways), hands back the result for the reverse of
    /// `pairs()[index]`. Call it before [`report`](Self::report).
    pub fn report_reverse(&self, index: usize, result: f64) {
        if let Some(reverse) = self.reverse {
            reverse(index, result);
        }
    }

    /// Measures the pairs on rayon's threads. `measure` is also given each pair's index.
    pub(crate) fn one_by_one(&self, measure: impl Fn(usize, &O, &O) -> Result<f64, Failure> + Sync)
    where
        O: Sync,
    {
        let one = |(index, &(a, b)): (usize, &(&O, &O))| self.report(index, measure(index, a, b));
        let _ = match self.pairs {
            [pair] => one((0, pair)),
            pairs => pairs.par_iter().enumerate().try_for_each(one),
        };
    }

    /// Measures the pairs by calls of one object against many, on rayon's threads. Each gives a result per object,
    /// which is followed by that of the reverse if the measure answers both ways.
    pub(crate) fn one_against_many(&self, measure: impl Fn(&O, &[&O]) -> Result<Vec<f64>, Failure> + Sync)
    where
        O: Sync,
    {
        let per_pair = 1 + usize::from(self.reverse.is_some());
        let mut groups = Vec::<Vec<usize>>::new();
        let mut places = FxHashMap::default();
        for (index, &(a, _)) in self.pairs.iter().enumerate() {
            let place = *places.entry(std::ptr::from_ref(a)).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(index);
        }
        let share = self.pairs.len().div_ceil(rayon::current_num_threads()).clamp(SHORTEST_SHARE, LONGEST_CALL);
        let _ = groups.par_iter().flat_map(|group| group.par_chunks(share)).try_for_each(|call| {
            let others: Vec<_> = call.iter().map(|&index| self.pairs[index].1).collect();
            let results = measure(self.pairs[call[0]].0, &others);
            // All that has been paid for is handed back, even after a break.
            let flows: Vec<_> = match results.and_then(|results| one_each(results, per_pair * others.len())) {
                Ok(results) => {
                    let report = |(&index, results): (&usize, &[f64])| {
                        results[1..].iter().for_each(|&reverse| self.report_reverse(index, reverse));
                        self.report(index, Ok(results[0]))
                    };
                    call.iter().zip(results.chunks(per_pair)).map(report).collect()
                }
                // Any of the call's pairs may be the cause.
                Err(cause) => {
                    let text = cause.to_string();
                    let causes = std::iter::once(cause).chain(std::iter::repeat_with(|| text.as_str().into()));
                    call.iter().zip(causes).map(|(&index, cause)| self.report(index, Err(cause))).collect()
                }
            };
            flows.into_iter().try_for_each(|flow| flow)
        });
    }
}

pub(super) fn one_each(results: Vec<f64>, objects: usize) -> Result<Vec<f64>, Failure> {
    if results.len() == objects {
        Ok(results)
    } else {
        Err(format!("{} results came for {objects} objects", results.len()).into())
    }
}
