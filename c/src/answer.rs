//! What a query asks for, and what it gets.

use std::ffi::c_char;

use engine::{Answer, Error, QueryOptions, Result};

use crate::foreign::{Owned, items, optional_text, text};

/// What a query looks for. With none of `exact`, `recall` and `budget`, its answer is exact under a metric,
/// and has a recall of 0.99 otherwise.
#[repr(C)]
pub struct vindex_query_options {
    /// The number of neighbours. 0 is 10, or with a limit all.
    pub k: usize,
    /// The true answer. Under a measure that is no metric, that takes a call for every object.
    pub exact: bool,
    /// The share of the true answer to find, on average.
    pub recall: f64,
    /// The most calls.
    pub budget: usize,
    /// Whether `limit` counts.
    pub has_limit: bool,
    /// The largest distance, or under a similarity the least score.
    pub limit: f64,
    /// Only objects with this label, or NULL.
    pub label: *const c_char,
    /// Only objects whose meta meets all of these, such as "year>=2020".
    pub conditions: *const *const c_char,
    /// Their number.
    pub condition_count: usize,
    /// Orders by the structure of the neighbourhood too, for more of the query's own kind.
    pub rerank: bool,
    /// Takes a hint that leads to nothing as proof that nothing is there.
    pub trust_hints: bool,
}

impl vindex_query_options {
    pub(crate) unsafe fn read(&self, has_scores: bool) -> Result<QueryOptions> {
        if [self.exact, self.recall != 0.0, self.budget > 0].into_iter().filter(|&is_set| is_set).count() > 1 {
            return Err(Error::Invalid("a query has at most one of `exact`, `recall` and `budget`".into()));
        }
        let mut options = QueryOptions::default();
        options.k = Some(self.k).filter(|&k| k > 0);
        options.exact = self.exact;
        options.recall = Some(self.recall).filter(|&recall| recall != 0.0);
        options.budget = Some(self.budget).filter(|&calls| calls > 0);
        options.rerank = self.rerank;
        options.trust_hints = self.trust_hints;
        let limit = if has_scores { &mut options.at_least } else { &mut options.radius };
        *limit = self.has_limit.then_some(self.limit);
        options.label = unsafe { optional_text(self.label, "label") }?.map(str::to_owned);
        for &condition in unsafe { items(self.conditions, self.condition_count, "conditions") }? {
            options.conditions.push(unsafe { text(condition, "conditions[]") }?.parse()?);
        }
        Ok(options)
    }
}

/// One object of an answer.
#[repr(C)]
pub struct vindex_neighbor {
    /// Its id.
    pub id: *const c_char,
    /// Its label, or NULL.
    pub label: *const c_char,
    /// Its distance from the query, or under a similarity its score. NaN if it was ranked without being measured.
    pub distance: f64,
    /// From 0 to 1 in a re-ranked answer, and else NaN.
    pub relevance: f64,
}

/// The result of a query.
#[repr(C)]
pub struct vindex_answer {
    /// The nearest first, and ties in the order of input.
    pub neighbors: *const vindex_neighbor,
    /// Their number.
    pub count: usize,
    /// The calls to the measure that it took.
    pub calls: u64,
    /// Whether this is certainly the true answer.
    pub exact: bool,
    /// The objects that might have been in it, and were passed over since their pairs failed.
    pub failed: usize,
}

pub fn handed_out(answer: &Answer) -> *mut vindex_answer {
    Owned::leak(|keep| {
        let neighbor = |found: &engine::Neighbor| vindex_neighbor {
            id: keep.text(Some(&found.id)),
            label: keep.text(found.label.as_deref()),
            distance: found.measured().map_or(f64::NAN, f64::from),
            relevance: found.relevance.map_or(f64::NAN, f64::from),
        };
        let neighbors: Vec<_> = answer.neighbors.iter().map(neighbor).collect();
        vindex_answer {
            count: neighbors.len(),
            neighbors: keep.items(neighbors),
            calls: answer.calls,
            exact: answer.exact,
            failed: answer.failed,
        }
    })
}

/// Frees an answer, with all that it points to. NULL is fine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_answer_free(answer: *mut vindex_answer) {
    unsafe { Owned::free(answer) }
}
