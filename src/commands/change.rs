//! `insert`, `sync` and `update`.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use super::inputs::{Inputs, Objects};
use super::labels::GivenLabels;
use crate::build::Summary;
use crate::builtin::AnyMeasure;
use crate::error::{Error, Result};
use crate::index::{Existing, Index, SyncOptions, Synced, Update};
use crate::input::Purpose;

/// Adds objects, all or none. Returns the summary, and how many objects the inputs held.
pub fn insert(index: &mut Index<AnyMeasure>, inputs: Inputs<'_>, existing: Existing) -> Result<(Summary, usize)> {
    let mut count = 0;
    // The inputs are opened under the lock, since objects without ids take numbers that are free.
    let summary = index.change(|index, lock| {
        let entries = inputs.following(index).read(index.measure(), &*index.monitor, Purpose::Insert(index))?;
        index.add(lock, entries.inspect(|_| count += 1), existing)
    })?;
    Ok((summary, count))
}

/// [Brings the index in line](Index::sync) with its inputs. With an empty list of files, those are the files of the
/// build or of the last sync, which may have moved to `root`.
pub fn sync(
    index: &mut Index<AnyMeasure>,
    mut inputs: Inputs<'_>,
    root: Option<&Path>,
    options: SyncOptions,
) -> Result<Synced> {
    if let Objects::Files(paths) = inputs.objects {
        if inputs.labels.is_some() {
            return Err(Error::invalid("a sync of files takes labels only as a file among its options"));
        }
        inputs.options.exclude.push(index.path().to_owned());
        return index.sync_files(paths, root, &inputs.options, options);
    }
    index.refresh()?;
    let before = index.clone();
    let entries = inputs.following(&before).read(before.measure(), &*before.monitor, Purpose::Plain)?;
    index.sync(entries, options)
}

/// New labels and meta, for [`update`].
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Relabelling {
    /// The objects. With no list, they are all that `labels` name.
    pub ids: Option<Vec<String>>,
    /// Their new label. An empty one takes it away.
    pub label: Option<String>,
    /// Their new meta as JSON. `null` takes it away.
    pub meta: Option<String>,
    /// A label for each, which comes before `label`. Labels by id add their ids to the objects, and an empty one
    /// takes a label away.
    pub labels: Option<GivenLabels>,
}

/// Changes labels and meta, all or none. Returns the summary, and how many objects were given something.
pub fn update(index: &mut Index<AnyMeasure>, request: Relabelling) -> Result<(Summary, usize)> {
    let Relabelling { ids, label, meta, labels } = request;
    let mut ids = match (ids, &labels) {
        (Some(ids), _) => ids,
        (None, Some(GivenLabels::InOrder(_) | GivenLabels::File(..))) => index.ids()?,
        (None, _) => vec![],
    };
    let mut own_labels = HashMap::new();
    if let Some(labels) = &labels {
        let mut to_label = ids.clone();
        if let GivenLabels::ById(pairs) = labels {
            let given = pairs.iter().filter_map(|(id, label)| Some((id.clone(), label.clone()?)));
            ids.extend(given.clone().map(|(id, _)| id));
            // An empty label takes one away, whereas `assign` would report it as missing.
            own_labels.extend(given.clone().filter(|(_, label)| label.is_empty()));
            to_label = given.filter(|(_, label)| !label.is_empty()).map(|(id, _)| id).collect();
        }
        let assigned = labels.read()?.assign(to_label.iter().cloned(), &*index.monitor)?;
        own_labels.extend(to_label.into_iter().zip(assigned).filter_map(|(id, label)| Some((id, label?))));
    }
    let mut updates = vec![];
    for id in ids {
        let label = own_labels.get(&id).or(label.as_ref()).cloned();
        if label.is_some() || meta.is_some() {
            updates.push(Update { id, label, meta: meta.clone() });
        }
    }
    let count = updates.len();
    Ok((index.update(updates)?, count))
}
