//! Many pairs at once.

use std::ops::ControlFlow;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::error::Failure;

/// A call's results are safe only once it has returned, so it has at most so many objects.
const LONGEST_CALL: usize = 1024;
/// Fewer are not worth sharing out among threads.
const SHORTEST_SHARE: usize = 64;

/// Pairs to measure, and the way to hand back their distances.
pub struct Batch<'a, O> {
    pairs: &'a [(&'a O, &'a O)],
    report: &'a (dyn Fn(usize, Result<f64, Failure>) -> ControlFlow<()> + Sync),
}

impl<'a, O> Batch<'a, O> {
    /// A batch whose results go to `report`, for measures that wrap other measures.
    pub fn new(
        pairs: &'a [(&'a O, &'a O)],
        report: &'a (dyn Fn(usize, Result<f64, Failure>) -> ControlFlow<()> + Sync),
    ) -> Self {
        Self { pairs, report }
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

    pub(super) fn one_by_one(&self, measure: impl Fn(&O, &O) -> Result<f64, Failure> + Sync)
    where
        O: Sync,
    {
        let _ = match self.pairs {
            [(a, b)] => self.report(0, measure(a, b)),
            pairs => pairs.par_iter().enumerate().try_for_each(|(index, (a, b))| self.report(index, measure(a, b))),
        };
    }

    /// Measures the pairs by calls of one object against many, on rayon's threads. Each gives a result per object.
    pub(crate) fn one_against_many(&self, measure: impl Fn(&O, &[&O]) -> Result<Vec<f64>, Failure> + Sync)
    where
        O: Sync,
    {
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
            match measure(self.pairs[call[0]].0, &others).and_then(|results| one_each(results, others.len())) {
                // All that has been paid for is handed back, even after a break.
                Ok(results) => {
                    let flows: Vec<_> =
                        call.iter().zip(results).map(|(&index, result)| self.report(index, Ok(result))).collect();
                    flows.into_iter().try_for_each(|flow| flow)
                }
                Err(cause) => self.report(call[0], Err(cause)),
            }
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
