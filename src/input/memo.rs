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

/// A file that has changed within a tick of the clock may change again and keep its stamp.
const TICK: Duration = Duration::from_millis(20);
/// The tick of a file system that keeps no fractions of a second.
const COARSE_TICK: Duration = Duration::from_secs(2);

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
    /// A hash of everything that decides what a file is made into.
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
    /// The encoded descriptors that no commit holds yet, by the hash of their file's content.
    pending: HashMap<u64, Vec<u8>>,
    journal: Mutex<Option<File>>,
}

impl Memo {
    pub fn new(folder: &Path, usage: Use, measure: &AnyMeasure, background: Option<Background>) -> Self {
        let family = measure.spec.name.split(':').next();
        let salt = format::hash(&format::encode(&(env!("CARGO_PKG_VERSION"), family, &measure.spec.setup, background)));
        let index = if usage == Use::Adds { None } else { Index::open_stored(folder).ok() };
        let folder = Folder(folder.to_owned());
        Self {
            folder,
            usage,
            measure: measure.clone(),
            salt,
            index,
            kept: OnceLock::new(),
            sightings: Mutex::default(),
        }
    }

    /// What earlier commands have kept. It is read at the first file, when the command holds the index's lock.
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
            let pending = std::fs::read(self.folder.pending()).unwrap_or_default();
            let mut rest = &pending[..];
            while let Some(frame) = format::unframe(&mut rest) {
                kept.pending.extend(format::decode::<Pending<'_>>(frame).map(|own| (own.content, frame.to_vec())));
            }
            // A torn frame is cut off, since what is appended after it could never be read.
            if !rest.is_empty() && self.usage != Use::OnlyReads {
                let file = File::options().write(true).open(self.folder.pending());
                let _ = file.and_then(|file| file.set_len((pending.len() - rest.len()) as u64));
            }
            kept
        })
    }

    /// The object that is kept for a file, or else what `describe` makes of it, and whether the index holds it.
    pub fn describe(
        &self,
        path: &Path,
        describe: impl FnOnce() -> Result<Described, Failure>,
    ) -> Result<(Described, bool), Failure> {
        let kept = self.kept();
        let before = stamp(path, self.salt);
        let settled = before.and_then(|(stamp, is_settled)| is_settled.then_some(stamp));
        let known = settled.and_then(|stamp| kept.by_stamp.get(&stamp).copied());
        let Some(content) = known.or_else(|| Some(hash_file(path).ok()? ^ self.salt)) else {
            return Ok((describe()?, false));
        };
        let stored = self.stored(kept, content);
        let is_stored = stored.is_some();
        let earlier = stored.or_else(|| self.pending(kept, content));
        let is_new = earlier.is_none();
        let (object, thumbnail) = if let Some(earlier) = earlier { earlier } else { describe()? };
        let descriptor = self.measure.encode(&object)?;
        // A file that has changed meanwhile may not be what was hashed.
        if known.is_some() && !is_new || stamp(path, self.salt).map(|now| now.0) == before.map(|before| before.0) {
            let sighting = Sighting { stamp: settled, content, descriptor: format::hash(&descriptor) };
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
        if journal.is_none() {
            *journal = File::options().append(true).create(true).open(self.folder.pending()).ok();
        }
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
    let now = SystemTime::now();
    let file = path.metadata().ok()?;
    let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
    let changed = SystemTime::UNIX_EPOCH + Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec() as u32);
    let tick = if file.ctime_nsec() == 0 { COARSE_TICK } else { TICK };
    let is_settled = now.duration_since(changed).is_ok_and(|age| age > tick);
    let name = path.file_name()?.as_bytes();
    Some((format::hash(&format::encode(&(salt, name, file.ino(), file.len(), times))), is_settled))
}
