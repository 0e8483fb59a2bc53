//! What a build finds out about its measure, and the claims that it refuses.

use crate::distances::{Ledger, TIMED_OBJECTS, broken_triangle, pairs_among};
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::measure::{Ceiling, Profile, SCORES_REMEDY, Spec, Value};

/// Objects that are measured against themselves.
pub(super) const OWN_PAIRS: usize = 5;

/// Refuses claims that contradict each other, or the matrix.
pub(super) fn claims(spec: &Spec, given: Option<&Matrix>) -> Result<()> {
    if spec.similarity && spec.metric {
        return Err(
            Error::invalid("scores are no metric").remedied("beside [--similarity], use [--symmetric] for [--metric]")
        );
    } else if given.is_some_and(|matrix| matrix.is_similarity() != spec.similarity) {
        return Err(Error::invalid("of the measure and the matrix, one gives scores and the other distances"));
    }
    match given {
        Some(matrix) if spec.is_symmetric() => matrix.require_symmetry(),
        _ => Ok(()),
    }
}

/// Refuses scores that are taken for distances, and the reverse, by the pairs known among the first `objects`.
/// Under a similarity, returns some objects' scores with themselves.
pub(super) fn direction(ledger: &Ledger<'_>, objects: usize) -> Result<Vec<f32>> {
    if ledger.spec().stable {
        return Ok(vec![]);
    }
    let is_similarity = ledger.spec().similarity;
    let mut others = vec![];
    for pair in pairs_among(objects.min(TIMED_OBJECTS)) {
        others.extend(ledger.known_either_way(pair)?.filter(|value| value.is_match()));
    }
    others.sort_unstable_by_key(|value| value.ordinal());
    let Some(&usual) = others.get(others.len() / 2) else { return Ok(vec![]) };
    let mut own = vec![];
    for node in 0..objects.min(OWN_PAIRS) as u32 {
        // A measure need not compare an object with itself.
        let Some(value) = ledger.meter.value_if_any((node, node))? else { break };
        own.push(value);
        // One object that is near itself shows that these are distances.
        if !is_similarity && own.iter().any(|&own| own <= usual) {
            break;
        }
    }
    let name = ledger.meter.operands.name(0);
    let are_far_from_themselves = !own.is_empty() && own.iter().all(|&own| own > usual);
    if are_far_from_themselves && !is_similarity {
        let evidence = format!("{name:?} has {} with itself, and a usual pair {}", own[0].0, usual.0);
        let cause = format!("objects score higher with themselves than with others: {evidence}");
        return Err(Error::invalid(cause).remedied(SCORES_REMEDY));
    }
    // Some true scores are low for an object with itself too, as where one shape has to fit another.
    let look_like_distances = own.iter().all(|&own| own == Value(0.0)) && others.iter().all(|other| other.0 <= 0.0);
    if are_far_from_themselves && look_like_distances {
        let cause = format!("objects score 0 with themselves, as {name:?} does, and more with others, as distances do");
        return Err(Error::invalid(cause).remedied("leave out [--similarity]"));
    }
    Ok(own.into_iter().map(|own| ledger.spec().values().shown(own)).collect())
}

/// Notes the share of broken triangles in the sample. Under a declared metric, one is an error.
pub(super) fn triangles(matrix: &Matrix, ceiling: Ceiling, ledger: &Ledger<'_>, profile: &mut Profile) -> Result<()> {
    match profile.test_triangles(matrix.view(), ceiling, ledger.meter.noise()) {
        Some([a, via, b]) if ledger.spec().metric && !ledger.spec().stable => {
            let names = [a, via, b].map(|node| ledger.meter.operands.name(node as u32));
            Err(broken_triangle(names, [matrix.row(a)[b], matrix.row(a)[via], matrix.row(via)[b]]))
        }
        _ => Ok(()),
    }
}

/// Notes how far some known pairs differ in reverse. Under a measure that is declared symmetric,
/// that is an error. Returns whether the pairs could have shown it.
pub(super) fn symmetry(ledger: &Ledger<'_>, profile: &mut Profile) -> Result<bool> {
    if ledger.spec().stable {
        profile.asymmetry = Some(0.0);
        return Ok(true);
    }
    let found = ledger.test_symmetry()?;
    profile.asymmetry = profile.asymmetry.into_iter().chain(found.largest_difference.map(f64::from)).reduce(f64::max);
    Ok(found.is_informative)
}
