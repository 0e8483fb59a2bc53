//! Where an object's hint comes from, and how far a build can rely on the hints.

use crate::error::{Error, Result};
use crate::hints::{Form, Hints};
use crate::matrix::Matrix;
use crate::measure::{Measure, Node, Oracle};
use crate::search::may_serve;
use crate::transaction::Transaction;

/// An object's hint in an index of this form: the one that it brings, or else the measure's.
pub(crate) fn hint_for<M: Measure>(
    form: &Form,
    measure: &M,
    name: &str,
    object: &M::Object,
    brought: Option<&[f32]>,
) -> Result<Option<Vec<f32>>> {
    let hint = match brought {
        Some(_) if form.is_own => {
            let error = Error::input(name, "it has a hint, and this index takes its hints from its measure");
            return Err(error.remedied("leave it out, or [build] again with hints for all objects"));
        }
        Some(hint) => Some(hint.to_vec()),
        None if form.is_own || form.length == 0 => measure.hint(object),
        None => None,
    };
    if let Some(hint) = &hint {
        form.check(hint).map_err(|cause| Error::input(name, cause))?;
    }
    Ok(hint)
}

/// Reads the listed objects' hints in the way that serves best, and returns their quality. For that, each of the
/// `columns` is measured against every node. Each comes with whether it is the measure's first argument.
pub(super) fn read_and_rate(
    transaction: &mut Transaction<'_>,
    columns: &[(Node, bool)],
    sample: &Matrix,
    oracle: &dyn Oracle,
) -> Result<Option<f32>> {
    let Transaction { site, writer, manifest, contents, .. } = transaction;
    let rest = sample.len() as Node..contents.catalog.len() as Node;
    site.monitor.stage("rating the hints", (columns.len() * rest.len()) as u64);
    let mut rows = vec![];
    for &(node, is_first) in columns {
        let pair = |other| if is_first { (node, other) } else { (other, node) };
        let paid = oracle.values_with_progress(&rest.clone().map(pair).collect::<Vec<_>>(), site.monitor)?;
        rows.push((node, [sample.row(node as usize), bytemuck::cast_slice(&paid)].concat()));
    }
    let rows: Vec<_> = rows.iter().map(|(node, distances)| (*node, &distances[..])).collect();
    let objects = writer.objects()?;
    let mut read = |by_angle| {
        contents.hints = Hints::new(Form { by_angle, ..manifest.hints });
        contents.take_hints(0..rest.end, &objects)?;
        contents.hints.rating(&rows, |_| true)
    };
    let rating = match (read(true)?, read(false)?) {
        (Some(by_angle), Some(plain)) if by_angle.beats(&plain) => read(true)?,
        (_, plain) => plain,
    };
    contents.hints.fold()?;
    manifest.hints = contents.hints.form;

    let quality = rating.map(|rating| rating.quality);
    let verdict = match quality {
        Some(share) => format!("the hints lead to {:.0}% of what is nearest", 100.0 * share),
        None => "the hints cannot be rated: no object tried has a near neighbour".into(),
    };
    if may_serve(quality) {
        site.monitor.notice(&verdict);
    } else {
        site.monitor.warning(&(verdict + if quality.is_some() { ", which is too little to use them" } else { "" }));
    }
    Ok(quality)
}
