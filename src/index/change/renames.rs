//! Finds out whether a measure reads the names of objects.
//!
//! A program is shown a file's path, and a server also each id. Nearly all go by the content alone, so a renamed
//! object keeps its distances. But one that looks objects up by name would give others. A few known pairs tell.

use std::path::Path;

use super::next::NextCommit;
use crate::build::Staged;
use crate::distances::{CHECKED_PAIRS, Hashes, Meter, Numbered, spread};
use crate::error::Result;
use crate::index::handle::{Index, wrong_measure};
use crate::measure::Measure;
use crate::store::{Listing, Manifest, ObjectMap};

/// What the test of a change's renames has come to.
#[derive(Default)]
pub(super) struct Renames {
    pub calls: u64,
    /// Some renamed nodes, if there was no measure to test them with.
    untested: Vec<u32>,
}

impl Renames {
    pub fn note_in(&self, manifest: &mut Manifest) {
        manifest.renamed.splice(..0, self.untested.iter().copied());
        manifest.renamed.truncate(2 * CHECKED_PAIRS);
    }
}

impl<M: Measure> Index<M> {
    /// If the measure tells renamed objects from what they were, their nodes go, and they are staged as new objects.
    pub(super) fn test_renames(
        &self,
        next: &mut NextCommit,
        staged: &mut Staged,
        objects: &ObjectMap,
    ) -> Result<Renames> {
        // A measure may read a file's own name and not its folder, so each kind of rename is tested by itself.
        let (mut by_name, mut by_folder) = (vec![], vec![]);
        for &node in &next.renamed {
            let (old, new) = (self.snapshot().contents.catalog.listing(node)?, next.contents.catalog.listing(node)?);
            if Hashes::of_listing(self.spec(), objects, &new)?.shows_name {
                let keeps_name = Path::new(old.id).file_name() == Path::new(new.id).file_name();
                if keeps_name { by_folder.push(node) } else { by_name.push(node) }
            }
        }
        let mut renames = Renames::default();
        for nodes in [by_name, by_folder] {
            if !self.can_measure {
                renames.untested.extend(nodes.iter().take(CHECKED_PAIRS));
            } else if self.tells_from_before(&nodes, next, objects, &mut renames.calls)? {
                let count = nodes.len();
                let warning = format!("the measure reads names, so {count} renamed objects are measured anew");
                self.monitor.warning(&warning);
                for node in nodes {
                    let listing = Listing { serial: staged.next_serial, ..next.contents.catalog.listing(node)? };
                    staged.listings.push(listing.encode());
                    staged.next_serial += 1;
                    next.remove(node);
                }
            }
        }
        Ok(renames)
    }

    fn tells_from_before(
        &self,
        nodes: &[u32],
        next: &NextCommit,
        objects: &ObjectMap,
        calls: &mut u64,
    ) -> Result<bool> {
        let operands = Numbered { catalog: &next.contents.catalog, objects, ..self.operands(&[]) };
        let meter = Meter::new(&operands, &*self.monitor);
        let some = spread(nodes.len()).map(|place| nodes[place as usize]);
        let (difference, _) = self.measure_again(some, &next.contents.graph.removed, &meter)?;
        *calls += meter.calls();
        match difference {
            // The check that follows may have no pair left to show that this is another measure.
            Some(difference) if !self.is_same_revision() => {
                Err(wrong_measure(self.spec(), &self.own_spec, format!(" any more: {}", difference.as_change())))
            }
            difference => Ok(difference.is_some()),
        }
    }
}
