//! The index as a store: its ids, labels and entries.

use std::collections::BTreeSet;

use super::handle::Index;
use crate::build::Entry;
use crate::distances::decode;
use crate::error::{Error, Result};
use crate::measure::Measure;
use crate::store::{Contents, Snapshot};

impl<M: Measure> Index<M> {
    /// Whether an object has this id.
    pub fn contains(&self, id: &str) -> Result<bool> {
        Ok(self.snapshot().contents.find(id)?.is_some())
    }

    /// The ids, in the order of input.
    pub fn ids(&self) -> Result<Vec<String>> {
        self.ids_where(&Default::default())
    }

    /// The labels that objects have.
    pub(crate) fn labels(&self) -> Result<BTreeSet<String>> {
        let Contents { graph, catalog, .. } = &self.snapshot().contents;
        let labels = graph.live().filter_map(|node| catalog.listing(node).map(|listing| listing.label).transpose());
        Ok(labels.collect::<Result<BTreeSet<_>>>()?.into_iter().map(str::to_owned).collect())
    }

    /// The entry with this id. Its object is as the measure stored it.
    pub fn get(&self, id: &str) -> Result<Option<Entry<M::Object>>> {
        self.snapshot().contents.find(id)?.map(|node| self.entry(node)).transpose()
    }

    /// All entries, in the order of input.
    pub fn entries(&self) -> Result<impl Iterator<Item = Result<Entry<M::Object>>>> {
        Ok(self.snapshot().contents.in_order()?.into_iter().map(|node| self.entry(node)))
    }

    pub(crate) fn entry(&self, node: u32) -> Result<Entry<M::Object>> {
        let Snapshot { contents, objects, manifest, .. } = self.snapshot();
        let listing = contents.catalog.listing(node)?;
        let details = objects.details(listing.details)?;
        let mut entry = Entry {
            label: listing.label.map(str::to_owned),
            hint: if manifest.hints.is_own { None } else { objects.hint(listing.hint)? },
            thumbnail: details.thumbnail.map(<[u8]>::to_vec),
            ..Entry::new(listing.id, decode(self.measure(), objects, &listing)?)
        };
        let meta = details.meta.map_or(Ok(()), |meta| entry.set_meta_json(meta));
        meta.map_err(|cause| objects.fault(listing.descriptor, cause)).map(|()| entry)
    }

    pub(crate) fn node(&self, id: &str) -> Result<u32> {
        self.snapshot().contents.find(id)?.ok_or_else(|| Error::UnknownId(id.to_owned()))
    }
}
