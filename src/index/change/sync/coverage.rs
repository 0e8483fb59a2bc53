//! The one rule by which a sync removes: only an object whose own source it has looked at, and has not found it in.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::builtin::External;
use crate::error::Result;
use crate::store::{Listing, ObjectMap, Source};

/// What a sync has looked at. All its paths are absolute.
#[derive(Default)]
pub(crate) struct Coverage {
    /// Whether it was handed objects in memory or through a pipe. Those stand for all that ever came that way.
    pub has_collection: bool,
    /// The folder that stored paths are relative to.
    pub home: PathBuf,
    /// The files and folders that it has read in full, or has seen to be deleted.
    pub inputs: HashSet<PathBuf>,
    /// Files and folders within those that are there, and were not read.
    pub passed_over: HashSet<PathBuf>,
    /// Inputs, links and mount points that give no file, as happens when a disk is not mounted. Each with its name.
    pub hollow: HashMap<PathBuf, String>,
    /// Where inputs that have moved were, and where they are.
    pub moves: HashMap<PathBuf, PathBuf>,
    /// The inputs by their names in ids, and the descriptors that their image and mesh files gave at the last
    /// build or sync. These are the evidence for objects whose source was not recorded.
    pub named: HashMap<PathBuf, PathBuf>,
    pub sighted: HashSet<u64>,
}

/// What a sync may conclude about a stored object that is not among its entries.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Absence<'a> {
    /// It was read from these inputs, and they no longer hold it.
    Gone,
    /// It lay within this folder, which may be a disk that is not mounted.
    Unmounted(&'a str),
    /// It came from elsewhere, or its source was not read. An entry with its content is only a copy of it.
    Elsewhere,
    /// Its source is unknown, or is missing from a place that is not among the inputs. It may have moved here.
    Untraced,
}

impl Coverage {
    pub(super) fn absence(&self, listing: &Listing<'_>, objects: &ObjectMap) -> Result<Absence<'_>> {
        let file = match listing.provenance.source {
            Source::Inserted => return Ok(Absence::Elsewhere),
            Source::Collection if self.has_collection => return Ok(Absence::Gone),
            Source::Collection => None,
            Source::File(path) => Some(self.moved(self.home.join(path))),
            Source::Unknown => self.evident_file(listing, objects)?,
        };
        let Some(file) = file else { return Ok(Absence::Untraced) };
        for place in file.ancestors() {
            if self.passed_over.contains(place) {
                break;
            } else if let Some(name) = self.hollow.get(place) {
                return Ok(Absence::Unmounted(name));
            } else if self.inputs.contains(place) {
                return Ok(Absence::Gone);
            }
        }
        Ok(if file.exists() { Absence::Elsewhere } else { Absence::Untraced })
    }

    fn moved(&self, path: PathBuf) -> PathBuf {
        under_other_start(&path, &self.moves).unwrap_or(path)
    }

    /// The file that an object of unknown source has to have come from. An id that merely looks like a path within
    /// the inputs does not show that, since any record can have one.
    fn evident_file(&self, listing: &Listing<'_>, objects: &ObjectMap) -> Result<Option<PathBuf>> {
        if self.sighted.contains(&listing.descriptor.hash) {
            return Ok(under_other_start(Path::new(listing.id), &self.named));
        }
        if let Some(recorded) = External::stored_path(objects.get(listing.descriptor)?) {
            return Ok(if recorded.ends_with(listing.id) { Some(self.moved(recorded)) } else { None });
        }
        let row = listing.id.rsplit_once(':').filter(|(_, row)| row.parse::<usize>().is_ok());
        Ok(row.and_then(|(table, _)| self.named.get(Path::new(table))).cloned())
    }
}

/// `path` with its longest start that is a key of `starts` replaced by that key's value.
fn under_other_start(path: &Path, starts: &HashMap<PathBuf, PathBuf>) -> Option<PathBuf> {
    path.ancestors().find_map(|start| {
        let rest = path.strip_prefix(start).ok()?;
        Some(starts.get(start)?.components().chain(rest.components()).collect())
    })
}
