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

/// Adds objects, all or none. Returns the summary, and how many objects the inputs held.
pub fn insert(index: &mut Index<AnyMeasure>, inputs: Inputs<'_>, existing: Existing) -> Result<(Summary, usize)> {
    let before = index.clone();
    let entries = inputs.following(&before).read(before.measure(), &*before.monitor, |files| files.joining(&before))?;
    let mut count = 0;
    let summary = index.try_insert(entries.inspect(|_| count += 1), existing)?;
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
    let entries = inputs.following(&before).read(before.measure(), &*before.monitor, Ok)?;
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
    let has_list = ids.is_some();
    let mut ids = ids.unwrap_or_default();
    let mut own_labels = HashMap::new();
    if let Some(labels) = labels {
        let mut named = vec![];
        match &labels {
            GivenLabels::ById(pairs) => {
                for (id, label) in pairs {
                    match label.as_deref() {
                        Some("") => _ = own_labels.insert(id.clone(), String::new()),
                        Some(_) => named.push(id.clone()),
                        None => continue,
                    }
                    ids.push(id.clone());
                }
            }
            GivenLabels::InOrder(_) | GivenLabels::File(..) => {
                if !has_list {
                    ids = index.ids()?;
                }
                named.clone_from(&ids);
            }
        }
        let assigned = labels.read()?.assign(named.iter().cloned(), &*index.monitor)?;
        own_labels.extend(named.into_iter().zip(assigned).filter_map(|(id, label)| Some((id, label?))));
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
