//! Where an object came from. A sync needs that to tell an object whose source is gone from one that it never had.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::format;

/// `S` is how it holds a path: borrowed in a listing, and owned in an entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Provenance<S> {
    pub source: Source<S>,
    pub naming: Naming,
    /// For an object that is a whole file, its [`file_key`].
    pub file_key: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Source<S> {
    /// Nothing was recorded.
    #[default]
    Unknown,
    /// An insert brought it from outside the index's inputs, and the index may hold its only copy.
    Inserted,
    /// A build or a sync was handed it with all others, in memory or through a pipe.
    Collection,
    /// The file that holds it. The path is absolute, or relative to the folder around the index.
    File(S),
}

/// What an id stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Naming {
    /// The object, whatever it holds: the id was given.
    #[default]
    Own,
    /// A file, which may be renamed.
    File,
    /// A place in a file or a list, which shifts with the rows before it.
    Row,
}

impl<S> Provenance<S> {
    /// This provenance, with `source` if its own is unknown.
    pub fn or(self, source: Source<S>) -> Self {
        if let Source::Unknown = self.source { Self { source, ..self } } else { self }
    }

    /// This provenance with its path held in another way.
    pub fn map<'a, T>(&'a self, convert: impl FnOnce(&'a S) -> T) -> Provenance<T> {
        let source = match &self.source {
            Source::Unknown => Source::Unknown,
            Source::Inserted => Source::Inserted,
            Source::Collection => Source::Collection,
            Source::File(path) => Source::File(convert(path)),
        };
        Provenance { source, naming: self.naming, file_key: self.file_key }
    }
}

/// A number that a file keeps when it is renamed, and that a copy of it does not have. Inodes are used again, so
/// the time of the file's birth counts too. Where that is not kept, the time of its last change stands in.
pub(crate) fn file_key(file: &Metadata) -> u64 {
    let time = file.created().or_else(|_| file.modified()).ok();
    let time = time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    format::hash(&format::encode(&(file.ino(), time)))
}
