//! What a build finds out about its measure, and the claims that it refuses.

use crate::distances::{Ledger, Reference, broken_triangle};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::measure::{Oracle, Profile};

/// Pairs that are measured in reverse.
const REVERSED_PAIRS: usize = 8;

/// Notes the share of broken triangles in the sample. Under a declared metric, one is an error.
pub(super) fn triangles(matrix: &Matrix, ledger: &Ledger<'_>, profile: &mut Profile) -> Result<()> {
    let (spec, name) = (ledger.spec(), |node: usize| ledger.meter.operands.name(node as u32));
    match profile.test_triangles(matrix.view()).filter(|_| spec.metric && !spec.stable) {
        Some([a, via, b]) => {
            Err(broken_triangle([a, via, b].map(name), [matrix.row(a)[b], matrix.row(a)[via], matrix.row(via)[b]]))
        }
        None => Ok(()),
    }
}

/// Notes how far some known pairs differ in reverse. Under a measure that is declared symmetric,
/// that is an error. Returns whether the pairs could have shown it.
pub(super) fn symmetry(ledger: &Ledger<'_>, profile: &mut Profile) -> Result<bool> {
    let (spec, meter) = (ledger.spec(), &ledger.meter);
    if spec.stable {
        profile.asymmetry = Some(0.0);
        return Ok(true);
    }
    let reference = Reference::in_table(ledger.uncommitted(), REVERSED_PAIRS, meter)?;
    // The ledger would answer from the claim that is being checked.
    let oracle: &dyn Oracle = if spec.is_symmetric() { meter } else { ledger };
    let back = oracle.distances(&reference.reversed())?;
    if let Some(difference) = reference.first_difference(&back, meter).filter(|_| spec.is_symmetric()) {
        return Err(difference.as_asymmetry(spec.metric));
    }
    profile.asymmetry =
        profile.asymmetry.into_iter().chain(reference.largest_gap(&back).map(f64::from)).reduce(f64::max);
    Ok(reference.is_telling())
}
