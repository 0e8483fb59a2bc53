//! How staged objects take the places of stored ones.

use std::collections::HashSet;

use crate::build::Staged;
use crate::error::Result;
use crate::format;
use crate::measure::Node;
use crate::store::{Catalog, Details, Listing, Source};
use crate::transaction::Transaction;

/// The stored objects that a staged one is matched to. With neither, it is simply new.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Match {
    /// The object that it is a later state of. It gets that one's label and meta, unless it brings its own.
    pub predecessor: Option<Node>,
    /// An object that the measure cannot tell from it. That node stays, with its links and its values.
    pub twin: Option<Node>,
}

/// Carries out each staged object's match, and leaves in `staged` those that have to be linked. One that keeps a
/// node also keeps its hint, unless it brings another. A predecessor's node goes unless some object keeps it.
///
/// Returns the nodes that stay although their objects are now stored with another id or path.
pub(super) fn take_places(
    staged: &mut Staged,
    matches: &[Match],
    keeps_order: bool,
    stored: &Catalog,
    transaction: &mut Transaction<'_>,
) -> Result<Vec<Node>> {
    let objects = transaction.writer.objects()?;
    let kept: HashSet<_> = matches.iter().filter_map(|found| found.twin).collect();
    let mut renamed = vec![];
    for (encoded, found) in std::mem::take(&mut staged.listings).into_iter().zip(matches) {
        let mut new = Listing::decode(&encoded)?;
        if let Some(node) = found.predecessor {
            let old = stored.listing(node)?;
            if new.label.is_none() || staged.with_folder_label.contains(new.serial) {
                new.label = old.label.or(new.label);
            }
            if let details @ Details { meta: None, .. } = objects.details(new.details)?
                && let meta @ Some(_) = objects.details(old.details)?.meta
            {
                new.details = Some(transaction.writer.append(&format::encode(&Details { meta, ..details }))?);
            }
            if !kept.contains(&node) {
                transaction.remove(node);
            } else if found.twin == Some(node) && new.provenance.source == Source::Inserted {
                // Its source still holds this very object.
                new.provenance = old.provenance;
            }
        }
        let Some(node) = found.twin else {
            staged.listings.push(new.encode());
            continue;
        };
        let old = stored.listing(node)?;
        if old.descriptor.hash != new.descriptor.hash {
            renamed.push(node);
        }
        let serial = if keeps_order { old.serial } else { new.serial };
        transaction.relist(node, Listing { serial, hint: new.hint.or(old.hint), ..new }.encode());
    }
    Ok(renamed)
}
