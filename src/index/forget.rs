//! Takes what concerns removed objects out of the places that are not per object.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use super::handle::Index;
use crate::build::Settings;
use crate::distances::{Hashes, forget_failed_pairs, forget_in_journal};
use crate::error::Result;
use crate::measure::Measure;
use crate::select::Strategy;
use crate::store::{Contents, Manifest, Source};

impl<M: Measure> Index<M> {
    /// Drops the ids of the `removed` nodes from the manifest: as vantage objects that were named, as inputs, and
    /// as the columns of a table that has a series in each. `contents` has the objects that stay.
    pub(super) fn forget_names(
        &self,
        manifest: &mut Manifest,
        contents: &Contents,
        removed: impl IntoIterator<Item = u32>,
    ) -> Result<()> {
        let mut ids = HashSet::new();
        let mut files = HashSet::new();
        for node in removed {
            let listing = self.snapshot().contents.catalog.listing(node)?;
            if contents.find(listing.id)?.is_none() {
                ids.insert(listing.id);
            }
            if let Source::File(path) = listing.provenance.source {
                files.insert(path);
            }
        }
        if ids.is_empty() {
            return Ok(());
        }
        let mut settings = Settings::read(&manifest.settings)?;
        if let Strategy::Manual(named) = &settings.strategy
            && named.iter().any(|id| ids.contains(id.as_str()))
        {
            settings.strategy = Strategy::default();
            manifest.settings = settings.spelled();
        }
        let Ok(mut reading) = manifest.reading.parse::<Value>() else { return Ok(()) };
        forget_inputs(&mut reading, &ids, files, contents)?;
        forget_columns(&mut reading, &ids);
        manifest.reading = reading.to_string();
        Ok(())
    }

    /// Clears this commit's removed objects out of the files beside it. `contents` has the objects that stay.
    pub(super) fn forget_beside_commit(&self, contents: &Contents) -> Result<()> {
        let snapshot = self.snapshot();
        let mut identities = HashSet::new();
        for node in contents.graph.removed.iter() {
            // A damaged object has no identity left.
            let hashes = Hashes::of_listing(self.spec(), &snapshot.objects, &snapshot.contents.catalog.listing(node)?);
            identities.extend(hashes.map(|hashes| hashes.identity));
        }
        if !identities.is_empty() {
            forget_in_journal(&self.folder.index_journal(), &identities)?;
            forget_in_journal(&self.folder.build_journal(), &identities)?;
            forget_failed_pairs(&self.folder.failed_pairs(), &identities)?;
        }
        Ok(())
    }
}

/// An input goes if it is a file whose last object has gone. `files` are the sources of the removed objects.
fn forget_inputs(
    reading: &mut Value,
    ids: &HashSet<&str>,
    mut files: HashSet<&str>,
    contents: &Contents,
) -> Result<()> {
    let Some(inputs) = reading.get_mut("inputs").and_then(Value::as_array_mut) else { return Ok(()) };
    let paths: HashSet<_> = inputs.iter().filter_map(|input| input["path"].as_str()).collect();
    files.retain(|file| paths.contains(file));
    for node in contents.graph.live() {
        if files.is_empty() {
            break;
        } else if let Source::File(path) = contents.catalog.listing(node)?.provenance.source {
            files.remove(path);
        }
    }
    let is_among = |names: &HashSet<&str>, name: &Value| name.as_str().is_some_and(|name| names.contains(name));
    // An id may also be the name of a folder, whose other objects stay.
    let is_file = |name: &Value| name.as_str().is_some_and(|name| Path::new(name).extension().is_some());
    inputs.retain(|input| {
        let is_gone = is_among(&files, &input["path"]) || is_among(ids, &input["name"]) && is_file(&input["name"]);
        !is_gone
    });
    Ok(())
}

/// The id of such a series is its column's name, or where there were several tables `FILE:NAME`.
fn forget_columns(reading: &mut Value, ids: &HashSet<&str>) {
    let asides = reading.pointer("/table/asides").and_then(Value::as_array);
    let has_column_of_ids = asides.is_some_and(|asides| asides.iter().any(|aside| aside["role"] == "id"));
    if reading.get("series_in").is_none_or(|series_in| series_in != "columns") || has_column_of_ids {
        return;
    }
    let endings = ids.iter().flat_map(|id| id.match_indices(':').map(|(colon, _)| &id[colon + 1..]));
    let names: HashSet<_> = ids.iter().copied().chain(endings).collect();
    if let Some(columns) = reading.pointer_mut("/table/names").and_then(Value::as_array_mut) {
        columns.retain(|name| !name.as_str().is_some_and(|name| names.contains(name)));
    }
}
