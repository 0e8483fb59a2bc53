//! A class whose folder is renamed takes the new name, so that files which come later do not split it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::arrivals::Arrivals;
use crate::build::Staged;
use crate::error::Result;
use crate::index::change::succession::Match;
use crate::measure::Measure;
use crate::store::Listing;
use crate::transaction::Transaction;

/// The object's label, if that is the name of the folder that it lies in.
fn label_by_folder<'a>(listing: &Listing<'a>) -> Option<&'a str> {
    let folder = Path::new(listing.id).parent()?.file_name()?;
    listing.label.filter(|&label| folder == label)
}

/// Each class's new name. A class is renamed if none of its files has stayed in a folder of its name, and most
/// of them are now in one folder that no other class stays in.
pub(super) fn renamed_classes<M: Measure>(
    arrivals: &Arrivals<'_, M>,
    matches: &[Match],
) -> Result<BTreeMap<String, String>> {
    let contents = &arrivals.index.snapshot().contents;
    let mut destinations = HashMap::<_, HashMap<_, usize>>::new();
    for (arrival, found) in arrivals.list.iter().zip(matches) {
        if let Some(node) = found.predecessor
            && let Some(label) = label_by_folder(&contents.catalog.listing(node)?)
        {
            let folder = arrival.folder_label.as_deref().unwrap_or(label);
            *destinations.entry(label).or_default().entry(folder).or_default() += 1;
        }
    }
    if destinations.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut staying = HashSet::new();
    for node in contents.graph.live().filter(|&node| arrivals.unchanged.contains(node)) {
        staying.extend(label_by_folder(&contents.catalog.listing(node)?));
    }
    staying
        .extend(destinations.iter().filter(|(label, folders)| folders.contains_key(*label)).map(|(label, _)| *label));
    let mut renamed = BTreeMap::new();
    for (label, folders) in destinations.iter().filter(|(label, _)| !staying.contains(*label)) {
        let files: usize = folders.values().sum();
        let most = folders.iter().find(|&(folder, count)| 2 * count > files && !staying.contains(folder));
        renamed.extend(most.map(|(folder, _)| (label.to_string(), folder.to_string())));
    }
    Ok(renamed)
}

/// Gives the new names to the labels that objects had before this sync. One that an entry brings stays as it is.
pub(super) fn relabel<M: Measure>(
    renamed: &BTreeMap<String, String>,
    arrivals: &Arrivals<'_, M>,
    matches: &[Match],
    next: &mut Transaction<'_>,
    staged: &mut Staged,
) -> Result<()> {
    if renamed.is_empty() {
        return Ok(());
    }
    let catalog = &arrivals.index.snapshot().contents.catalog;
    let mut fixed = HashSet::new();
    for (arrival, found) in arrivals.list.iter().zip(matches) {
        let inherited = found.predecessor.map(|node| catalog.listing(node)).transpose()?.and_then(|old| old.label);
        if arrival.has_own_label || inherited.is_none() {
            fixed.insert(arrival.id.as_str());
        }
    }
    let relabelled = |listing: Listing<'_>| {
        let label = renamed.get(listing.label?)?;
        (!fixed.contains(listing.id)).then(|| Listing { label: Some(label), ..listing }.encode())
    };
    for encoded in &mut staged.listings {
        if let Some(listing) = relabelled(Listing::decode(encoded)?) {
            *encoded = listing;
        }
    }
    for node in next.contents.in_order()?.into_iter().filter(|&node| !arrivals.with_own_label.contains(node)) {
        if let Some(listing) = relabelled(next.contents.catalog.listing(node)?) {
            next.relist(node, listing);
        }
    }
    Ok(())
}
