//! What a build finds out about its measure, and the claims that it refuses.

use crate::distances::{Ledger, TIMED_OBJECTS, broken_triangle};
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::measure::{Oracle, Profile, SCORES_REMEDY, Spec};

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
        Some(matrix) if spec.is_symmetric() || spec.is_matrix() => matrix.require_symmetry(),
        _ => Ok(()),
    }
}

/// Some objects' values with themselves, for as long as `goes_on` with the latest. A measure need not have any.
fn own_values(ledger: &Ledger<'_>, objects: usize, goes_on: impl Fn(f32) -> bool) -> Result<Vec<f32>> {
    let mut values = vec![];
    for node in 0..objects.min(OWN_PAIRS) as u32 {
        match ledger.meter.distances(&[(node, node)]) {
            Err(Error::Measure { .. }) => break,
            value => values.extend(value?),
        }
        if values.last().is_some_and(|&value| !goes_on(value)) {
            break;
        }
    }
    Ok(values)
}

/// Refuses scores that are taken for distances, and the reverse, by the pairs known among the first `objects`.
/// Under a similarity, returns some objects' scores with themselves.
pub(super) fn direction(ledger: &Ledger<'_>, objects: usize) -> Result<Vec<f32>> {
    if ledger.spec().stable {
        return Ok(vec![]);
    }
    let (values, mut others) = (ledger.spec().values(), vec![]);
    for pair in (0..objects.min(TIMED_OBJECTS) as u32).flat_map(|a| (0..a).map(move |b| (a, b))) {
        others.extend(ledger.known(pair)?.or(ledger.known((pair.1, pair.0))?));
    }
    others.sort_unstable_by(f32::total_cmp);
    let Some(&usual) = others.get(others.len() / 2) else { return Ok(vec![]) };
    let own = own_values(ledger, objects, |own| ledger.spec().similarity || own > usual)?;
    let name = ledger.meter.operands.name(0);
    match own.first().filter(|_| own.iter().all(|&own| own > usual)) {
        Some(first) if !ledger.spec().similarity => {
            let evidence = format!("{name:?} has {first} with itself, and a usual pair {usual}");
            let cause = format!("objects score higher with themselves than with others: {evidence}");
            Err(Error::invalid(cause).remedied(SCORES_REMEDY))
        }
        // Some scores are low for an object with itself, as where one shape has to fit another.
        Some(_) if own.iter().all(|&own| own == 0.0) && others.iter().all(|&other| other <= 0.0) => {
            let cause =
                format!("objects score 0 with themselves, as {name:?} does, and more with others, as distances do");
            Err(Error::invalid(cause).remedied("leave out [--similarity]"))
        }
        _ => Ok(own.into_iter().map(|own| values.turned(own)).collect()),
    }
}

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
    if ledger.spec().stable {
        profile.asymmetry = Some(0.0);
        return Ok(true);
    }
    let (largest_gap, is_telling) = ledger.test_symmetry()?;
    profile.asymmetry = profile.asymmetry.into_iter().chain(largest_gap.map(f64::from)).reduce(f64::max);
    Ok(is_telling)
}
