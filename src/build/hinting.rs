//! Where an object's hint comes from, and how far a build can rely on the hints.

use crate::error::{Error, Result};
use crate::hints::{Form, Hints};
use crate::matrix::Matrix;
use crate::measure::{Measure, Oracle};
use crate::monitor::Monitor;
use crate::search::may_serve;
use crate::store::{Catalog, ObjectMap};

/// An object's hint in an index of this form: the one that it brings, or else the measure's.
pub(crate) fn hint_for<M: Measure>(
    form: &Form,
    measure: &M,
    (name, object): (&str, &M::Object),
    brought: Option<&[f32]>,
) -> Result<Option<Vec<f32>>> {
    let hint = match brought {
        Some(_) if form.is_own => {
            let error = Error::input(name, "it has a hint, and this index takes its hints from its measure");
            return Err(error.remedied("leave it out, or [build] again with hints for all objects"));
        }
        Some(hint) => Some(hint.to_vec()),
        None => (form.is_own || form.length == 0).then(|| measure.hint(object)).flatten(),
    };
    hint.iter().try_for_each(|hint| form.check(hint)).map_err(|cause| Error::input(name, cause)).map(|()| hint)
}

/// The catalog's hints, read in the way that serves best, and their quality. For that, each of the `columns`
/// is measured against every node, and says whether it is the first argument.
pub(super) fn rated(
    form: Form,
    (catalog, objects): (&Catalog, &ObjectMap),
    columns: &[(u32, bool)],
    sample: &Matrix,
    oracle: &dyn Oracle,
    monitor: &dyn Monitor,
) -> Result<(Hints, Option<f32>)> {
    let rest = sample.len() as u32..catalog.len() as u32;
    monitor.stage("rating the hints", (columns.len() * rest.len()) as u64);
    let mut scans = vec![];
    for &(node, is_first) in columns {
        let pair = |other| if is_first { (node, other) } else { (other, node) };
        let paid = oracle.distances_with_progress(&rest.clone().map(pair).collect::<Vec<_>>(), monitor)?;
        scans.push((node, [sample.row(node as usize), &paid].concat()));
    }
    let scans: Vec<_> = scans.iter().map(|(node, distances)| (*node, &distances[..])).collect();
    let read = |by_angle| {
        let mut hints = Hints::new(Form { by_angle, ..form });
        for node in 0..catalog.len() as u32 {
            hints.set(node, objects.hint(catalog.listing(node)?.hint)?.as_deref())?;
        }
        hints.rating(&scans, |_| true).map(|rating| (hints, rating))
    };
    let by_angle = read(true)?.1;
    let (mut hints, rating) = match (read(false)?, by_angle) {
        ((_, Some(plain)), Some(by_angle)) if by_angle.beats(&plain) => read(true)?,
        (plain, _) => plain,
    };
    hints.fold().map(|()| (hints, rating.map(|rating| rating.quality)))
}

pub(super) fn verdict(quality: Option<f32>) -> String {
    let Some(share) = quality else { return "the hints cannot be rated: no object tried has a near neighbour".into() };
    let consequence = if may_serve(quality) { "" } else { ", which is too little to use them" };
    format!("the hints lead to {:.0}% of what is nearest{consequence}", 100.0 * share)
}
