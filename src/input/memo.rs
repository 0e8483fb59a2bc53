//! Spares the decoding of image files that an index has met before.
//!
//! A file's *stamp* stands for its content, and its content for its descriptor, which the index holds. Both
//! steps are kept as hashes beside the commit. They only save time: whatever is lost is worked out again.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::builtin::{AnyMeasure, Background, Object, hash_file};
use crate::error::Failure;
use crate::format;
use crate::index::Index;
use crate::measure::Measure;
use crate::store::{Folder, Sighting};

/// A file that has changed this lately may change again and keep its stamp: within a tick of the clock, or
/// on a file system that keeps no fractions of a second.
const TICKS: [Duration; 2] = [Duration::from_millis(20), Duration::from_secs(2)];

/// An object and its thumbnail.
pub type Described = (Object, Option<Vec<u8>>);

#[derive(Serialize, Deserialize)]
struct Pending<'a> {
    content: u64,
    descriptor: &'a [u8],
    thumbnail: Option<&'a [u8]>,
}

/// What a command does with what has been kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// It has all the files, so it keeps only what it sees.
    Renews,
    /// It has a few, and must not take time for the whole index.
    Adds,
    OnlyReads,
}

pub struct Memo {
    folder: Folder,
    usage: Use,
    measure: AnyMeasure,
    /// Of all that decides what a file is made into.
    salt: u64,
    index: Option<Index<AnyMeasure>>,
    kept: OnceLock<Kept>,
    sightings: Mutex<Vec<Sighting>>,
}

#[derive(Default)]
struct Kept {
    by_stamp: HashMap<u64, u64>,
    by_content: HashMap<u64, u64>,
    nodes: HashMap<u64, u32>,
    /// Encoded, by content.
    pending: HashMap<u64, Vec<u8>>,
    journal: Mutex<Option<File>>,
}

fn frames(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = bytes;
    std::iter::from_fn(move || format::unframe(&mut rest))
}

impl Memo {
    pub fn new(folder: &Path, usage: Use, measure: &AnyMeasure, background: Option<Background>) -> Self {
        let family = measure.spec.name.split(':').next();
        let salt = format::hash(&format::encode(&(env!("CARGO_PKG_VERSION"), family, &measure.spec.setup, background)));
        let index = (usage != Use::Adds).then(|| Index::open_stored(folder).ok()).flatten();
        let (folder, measure) = (Folder(folder.to_owned()), measure.clone());
        Self { folder, usage, measure, salt, index, kept: OnceLock::new(), sightings: Mutex::default() }
    }

    /// It is read at the first file, when the command holds the index's lock.
    fn kept(&self) -> &Kept {
        self.kept.get_or_init(|| {
            let mut kept = Kept::default();
            if let Some(index) = &self.index {
                for sighting in self.folder.read_sightings().into_iter().flatten() {
                    kept.by_stamp.extend(sighting.stamp.map(|stamp| (stamp, sighting.content)));
                    kept.by_content.insert(sighting.content, sighting.descriptor);
                }
                let contents = &index.snapshot().contents;
                let keyed = |node| Some((contents.catalog.listing(node).ok()?.descriptor.hash, node));
                kept.nodes = contents.graph.live().filter_map(keyed).collect();
            }
            let (pending, mut whole) = (std::fs::read(self.folder.pending()).unwrap_or_default(), 0);
            for frame in frames(&pending) {
                kept.pending.extend(format::decode::<Pending<'_>>(frame).map(|own| (own.content, frame.to_vec())));
                whole += format::frame(&[]).len() + frame.len();
            }
            // What follows a torn frame could never be read.
            if whole < pending.len() && self.usage != Use::OnlyReads {
                let _ =
                    File::options().write(true).open(self.folder.pending()).and_then(|file| file.set_len(whole as u64));
            }
            kept
        })
    }

    /// What is kept of a file and whether the index holds that, or else what `describe` makes of it.
    pub fn describe(
        &self,
        path: &Path,
        describe: impl FnOnce() -> Result<Described, Failure>,
    ) -> Result<(Described, bool), Failure> {
        let (kept, before) = (self.kept(), stamp(path, self.salt));
        let known =
            before.filter(|&(_, is_settled)| is_settled).and_then(|(stamp, _)| kept.by_stamp.get(&stamp).copied());
        let Some(content) = known.or_else(|| Some(hash_file(path).ok()? ^ self.salt)) else {
            return Ok((describe()?, false));
        };
        let stored = self.stored(kept, content);
        let (is_stored, earlier) = (stored.is_some(), stored.or_else(|| self.pending(kept, content)));
        let is_new = earlier.is_none();
        let (object, thumbnail) = earlier.map_or_else(describe, Ok)?;
        let descriptor = self.measure.encode(&object)?;
        // A file that has changed meanwhile may not be what was hashed.
        if known.is_some() && !is_new || stamp(path, self.salt).map(|now| now.0) == before.map(|before| before.0) {
            let stamp = before.filter(|&(_, is_settled)| is_settled).map(|(stamp, _)| stamp);
            let sighting = Sighting { stamp, content, descriptor: format::hash(&descriptor) };
            self.sightings.lock().unwrap_or_else(PoisonError::into_inner).push(sighting);
            if is_new && self.measure.kind.has_model() && self.usage != Use::OnlyReads {
                self.append(kept, &Pending { content, descriptor: &descriptor, thumbnail: thumbnail.as_deref() });
            }
        }
        Ok(((object, thumbnail), is_stored))
    }

    fn stored(&self, kept: &Kept, content: u64) -> Option<Described> {
        let entry = self.index.as_ref()?.entry(*kept.nodes.get(kept.by_content.get(&content)?)?).ok()?;
        Some((entry.object, entry.thumbnail))
    }

    fn pending(&self, kept: &Kept, content: u64) -> Option<Described> {
        let own: Pending<'_> = format::decode(kept.pending.get(&content)?).ok()?;
        Some((self.measure.decode(own.descriptor).ok()?, own.thumbnail.map(<[u8]>::to_vec)))
    }

    fn append(&self, kept: &Kept, pending: &Pending<'_>) {
        let mut journal = kept.journal.lock().unwrap_or_else(PoisonError::into_inner);
        *journal =
            journal.take().or_else(|| File::options().append(true).create(true).open(self.folder.pending()).ok());
        journal.take_if(|file| file.write_all(&format::frame(&format::encode(pending))).is_err());
    }

    /// Keeps what has been seen.
    pub fn finish(&self) {
        let mut sightings = std::mem::take(&mut *self.sightings.lock().unwrap_or_else(PoisonError::into_inner));
        sightings.sort_unstable();
        let _ = match self.usage {
            Use::Adds if !sightings.is_empty() => self.folder.add_sightings(&sightings),
            Use::Renews => self.folder.write_sightings(&[sightings]),
            Use::Adds | Use::OnlyReads => Ok(()),
        };
    }
}

/// A hash of all that shows a change of a file, and whether any later change would show in it.
fn stamp(path: &Path, salt: u64) -> Option<(u64, bool)> {
    let (now, file) = (SystemTime::now(), path.metadata().ok()?);
    let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
    let changed = SystemTime::UNIX_EPOCH + Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec() as u32);
    let is_settled = now.duration_since(changed).is_ok_and(|age| age > TICKS[usize::from(file.ctime_nsec() == 0)]);
    let name = path.file_name()?.as_bytes();
    Some((format::hash(&format::encode(&(salt, name, file.ino(), file.len(), times))), is_settled))
}
