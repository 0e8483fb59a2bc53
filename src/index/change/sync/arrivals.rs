//! Goes through the entries of a sync, and sets apart those that the index holds just as they are.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::build::{Entry, repeated, require_content};
use crate::distances::Hashes;
use crate::error::{Error, Result};
use crate::format;
use crate::graph::Nodes;
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::monitor::go_on;
use crate::store::{Listing, Naming, Provenance, Source};

/// An entry that is new, or differs in some way from the stored object of its id.
pub(super) struct Arrival {
    pub id: String,
    pub naming: Naming,
    pub file_key: Option<u64>,
    /// The node that has its id, or the id that it had before its input moved.
    pub namesake: Option<u32>,
    pub fingerprint: u64,
    /// The hash of its stored form.
    pub descriptor: u64,
    pub folder_label: Option<String>,
    pub has_own_label: bool,
}

pub(super) struct Arrivals<'a, M: Measure> {
    pub index: &'a Index<M>,
    /// In the order of input.
    pub list: Vec<Arrival>,
    /// The nodes whose entries are as they were, and those of them whose entries have labels of their own.
    pub unchanged: Nodes,
    pub with_own_label: Nodes,
    /// Unchanged nodes that have come from another source than the index has for them.
    pub adopted: Vec<(u32, Provenance<Arc<str>>)>,
    /// The nodes of inputs that could not be read, and the files of which nothing could be.
    unread: Nodes,
    unread_files: HashSet<Arc<str>>,
    /// For each unreadable input that nothing identifies, the node that has its place as its id.
    pub unidentified: Vec<Option<u32>>,
    /// The node of each file, by its key.
    pub by_key: HashMap<u64, u32>,
    pub reading: Option<Arc<str>>,
    /// Where each id that the index has too has come.
    places: HashMap<u32, String>,
}

impl<'a, M: Measure> Arrivals<'a, M> {
    pub fn new(index: &'a Index<M>) -> Result<Self> {
        require_content(index.spec())?;
        Ok(Self {
            index,
            list: vec![],
            unchanged: Nodes::default(),
            with_own_label: Nodes::default(),
            adopted: vec![],
            unread: Nodes::default(),
            unread_files: HashSet::new(),
            unidentified: vec![],
            by_key: index.snapshot().contents.nodes_by_file_key()?,
            reading: None,
            places: HashMap::new(),
        })
    }

    /// Takes note of an entry, and returns it if it has to be stored.
    pub fn take(&mut self, entry: Result<Entry<M::Object>>) -> Result<Option<Entry<M::Object>>> {
        let mut entry = entry?;
        let index = self.index;
        let contents = &index.snapshot().contents;
        go_on(&*index.monitor)?;
        self.reading = entry.origin.reading.take().or(self.reading.take());
        let Provenance { naming, file_key, .. } = entry.origin.provenance;
        let same_id = contents.find(&entry.id)?;
        let namesake = match (same_id, &entry.origin.former_id) {
            (None, Some(former_id)) => contents.find(former_id)?,
            _ => same_id,
        };
        let same_file = file_key.and_then(|key| self.by_key.get(&key).copied());
        if entry.origin.is_unread {
            if let (Naming::File, Source::File(path)) = (naming, entry.origin.provenance.source) {
                self.unread_files.insert(path);
            }
            match same_file.or(namesake) {
                Some(node) if naming != Naming::Row => self.unread.insert(node),
                node => self.unidentified.push(node),
            }
            return Ok(None);
        }
        if let Some(first) = same_id.and_then(|node| self.places.insert(node, entry.origin.place.clone())) {
            return Err(repeated(&entry, &first));
        }
        let encoded = index.measure().encode(&entry.object).map_err(|cause| Error::placed(&entry.id, cause))?;
        let descriptor = format::hash(&encoded);
        let has_own_label = entry.label.is_some() && !entry.origin.has_folder_label;
        if let Some(node) = same_id {
            let old = contents.catalog.listing(node)?;
            // A copy of this node's file may have been renamed to its name.
            let is_other_file = same_file.is_some() && old.provenance.file_key != file_key;
            if old.descriptor.hash == descriptor && !is_other_file && !self.brings_news(&entry, node)? {
                self.unchanged.insert(node);
                if has_own_label {
                    self.with_own_label.insert(node);
                }
                if old.provenance != entry.origin.provenance.map(|path| &**path).or(Source::Collection) {
                    self.adopted.push((node, entry.origin.provenance));
                }
                index.monitor.advance(1);
                return Ok(None);
            }
        }
        self.list.push(Arrival {
            id: entry.id.clone(),
            naming,
            file_key,
            namesake,
            fingerprint: Hashes::of_bytes(index.spec(), &entry.id, &encoded).fingerprint,
            descriptor,
            folder_label: if has_own_label { None } else { entry.label.clone() },
            has_own_label,
        });
        Ok(Some(entry))
    }

    /// Whether a stored object's input is there, and could not be read.
    pub fn is_unread(&self, node: u32, listing: &Listing<'_>) -> bool {
        self.unread.contains(node)
            || matches!(listing.provenance.source, Source::File(path) if self.unread_files.contains(path))
    }

    /// Whether it has a label, meta or a hint that its node has not.
    fn brings_news(&self, entry: &Entry<M::Object>, node: u32) -> Result<bool> {
        let snapshot = self.index.snapshot();
        let old = snapshot.contents.catalog.listing(node)?;
        if entry.label.is_some() && !entry.origin.has_folder_label && entry.label.as_deref() != old.label {
            return Ok(true);
        }
        if let Some(meta) = entry.meta_json()
            && snapshot.objects.details(old.details)?.meta != Some(meta.get())
        {
            return Ok(true);
        }
        let hint = entry.hint.as_deref().map(|hint| format::hash(bytemuck::cast_slice(hint)));
        Ok(!self.index.state.settings.no_hints && hint.is_some() && hint != old.hint.map(|old| old.hash))
    }
}
