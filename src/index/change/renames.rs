//! Finds out whether a measure reads the names of objects.
//!
//! A program is shown a file's path, and a server also each id. Nearly all go by the content alone, so a renamed
//! object keeps its distances. But one that looks objects up by name would give others. A few known pairs tell.

use std::path::Path;

use crate::build::Staged;
use crate::distances::{CHECKED_PAIRS, Hashes, Meter, Numbered, spread};
use crate::error::Result;
use crate::index::handle::{Index, wrong_measure};
use crate::measure::{Measure, Node};
use crate::store::Listing;
use crate::transaction::Transaction;

impl<M: Measure> Index<M> {
    /// If the measure tells `renamed` objects from what they were, their nodes go, and they are staged as new objects.
    /// With no measure at hand, a few are noted for the next check.
    pub(super) fn test_renames(&self, renamed: &[Node], next: &mut Transaction<'_>, staged: &mut Staged) -> Result<()> {
        // A measure may read a file's own name and not its folder, so each kind of rename is tested by itself.
        let (mut by_name, mut by_folder) = (vec![], vec![]);
        let objects = next.writer.objects()?;
        for &node in renamed {
            let (old, new) = (self.snapshot().contents.catalog.listing(node)?, next.contents.catalog.listing(node)?);
            if Hashes::of_listing(self.spec(), &objects, &new)?.shows_name {
                let keeps_name = Path::new(old.id).file_name() == Path::new(new.id).file_name();
                if keeps_name { by_folder.push(node) } else { by_name.push(node) }
            }
        }
        if !self.measure.can_be_called() {
            let untested = [by_name, by_folder].into_iter().flat_map(|nodes| nodes.into_iter().take(CHECKED_PAIRS));
            next.manifest.renamed.splice(..0, untested);
            next.manifest.renamed.truncate(2 * CHECKED_PAIRS);
            return Ok(());
        }
        for nodes in [by_name, by_folder] {
            let operands = Numbered { catalog: &next.contents.catalog, objects: &objects, ..self.operands(&[]) };
            let meter = Meter::new(&operands, &*self.monitor);
            let some = spread(nodes.len()).map(|place| nodes[place as usize]);
            let (difference, _) = self.measure_again(some, &next.contents.graph.removed, &meter)?;
            next.check.calls += meter.calls();
            let Some(difference) = difference else { continue };
            // The check that follows may have no pair left to show that this is another measure.
            if !self.is_same_revision() {
                let evidence = format!(" any more: {}", difference.as_change());
                return Err(wrong_measure(self.spec(), &self.own_spec, evidence));
            }
            let count = nodes.len();
            self.monitor.warning(&format!("the measure reads names, so {count} renamed objects are measured anew"));
            for node in nodes {
                let listing = Listing { serial: next.manifest.next_serial, ..next.contents.catalog.listing(node)? };
                staged.listings.push(listing.encode());
                next.manifest.next_serial += 1;
                next.remove(node);
            }
        }
        Ok(())
    }
}
