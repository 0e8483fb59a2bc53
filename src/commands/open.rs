//! Opening an index under a measure, and what the user claims of that measure.

use std::path::Path;

use crate::error::{Error, Result};
use crate::index::Index;
use crate::measure::{Calling, Measure, Spec};

/// What the user says of a measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Claims {
    /// It is symmetric and obeys the triangle inequality.
    pub metric: bool,
    /// It gives the same value both ways.
    pub symmetric: bool,
    /// It gives scores, of which more is nearer.
    pub similarity: bool,
    /// One call gives the values of both directions.
    pub both_ways: bool,
}

/// Refuses a claim that would have no effect: one that is false of a built-in measure, or one that the index with this
/// `spec` was built without.
pub fn check_claims(claims: Claims, spec: &Spec) -> Result<()> {
    let refusal = |cause: &str, remedy| Err(Error::invalid(format!("`{spec}` {cause}")).remedied(remedy));
    let undeclared = |claim: &str, remedy| {
        let cause = format!("the index's measure was not declared {claim}, which only a build can check");
        Err(Error::invalid(cause).remedied(remedy))
    };
    let lacks_metric = claims.metric && !spec.metric;
    let lacks_similarity = claims.similarity && !spec.similarity;
    if spec.is_built_in() && lacks_metric {
        refusal("is no metric: it can break the triangle inequality", "leave out [--metric]")
    } else if spec.is_built_in() && lacks_similarity {
        refusal("gives distances", "leave out [--similarity]")
    } else if spec.is_built_in() && claims.both_ways {
        refusal("gives one value for a call", "leave out [--both-ways]")
    } else if claims.both_ways && !spec.both_ways {
        undeclared("to answer both ways", "leave out [--both-ways], or build again")
    } else if lacks_metric {
        undeclared("a metric", "leave out [--metric], or build again")
    } else if claims.symmetric && !spec.is_symmetric() {
        undeclared("symmetric", "leave out [--symmetric], or build again")
    } else if lacks_similarity {
        undeclared("to give scores", "leave out [--similarity], or build again")
    } else {
        Ok(())
    }
}

/// When a handle measures three known pairs, to see that its measure is the index's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FirstCheck {
    /// When it is opened.
    AtOnce,
    /// Before its first answer, as after [`Index::open`].
    WhenNeeded,
    /// Not at all, since the index has just been built under this very measure.
    Skipped,
}

/// [`Index::open`], with a choice of when the measure is first checked.
pub fn open<M: Measure>(path: &Path, measure: M, first_check: FirstCheck) -> Result<Index<M>> {
    let index = Index::open(path, measure)?;
    match first_check {
        FirstCheck::AtOnce => index.check_once()?,
        FirstCheck::WhenNeeded => {}
        FirstCheck::Skipped => index.mark_as_checked(),
    }
    Ok(index)
}

/// The same handle, with another way to call its measure.
pub fn calling<M: Measure>(index: Index<M>, calling: Calling) -> Index<M> {
    index.calling(calling)
}
